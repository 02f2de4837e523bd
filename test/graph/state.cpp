// Stateful classes, the features of autograd/ and code that reads on the host, under a trace.
#include "../io/files.hpp"
#include "../support/matchers.hpp"

#include <reel/autograd/custom_elementwise.hpp>
#include <reel/xtensor.hpp>

#include <sstream>

namespace reel::testing {
namespace {

using Step = std::function<Tensor(Tensor)>;

Step maybe_traced(bool traced, const Step& f) { return traced ? Step(trace(f)) : f; }

/// `run(traced)` gives the same either way.
void check_as_eager(const std::function<std::vector<Tensor>(bool)>& run) {
    manual_seed(5);
    const std::vector<Tensor> expected = run(false);
    manual_seed(5);
    const std::vector<Tensor> found = run(true);
    REQUIRE(found.size() == expected.size());
    for (size_t i = 0; i < found.size(); ++i) CHECK_THAT(found[i], near(expected[i], 1e-5));
}

/// Runs `action` on a traced tensor.
void in_trace(const std::function<void(Tensor)>& action, const Tensor& x = ones(4)) { trace(action)(x); }

} // namespace

TEST_CASE("a schedule and a moving average step with every call, and the average can be used inside") {
    check_as_eager([](bool traced) {
        const nn::Dense net(3, 2);
        optim::SGD sgd(net.parameters(), {.lr = 0.1, .momentum = 0.9});
        optim::Schedule schedule(sgd, optim::one_cycle_lr(8));
        optim::MovingAverage average(net.parameters(), {.decay = {}});
        const Step step = maybe_traced(traced, [&](Tensor x) {
            const Tensor teacher = [&] {
                const auto averaged = average.applied();
                return net(x).detach();
            }();
            sgd.minimize(mse_loss(net(x), teacher + 1));
            schedule.step();
            average.update();
            return teacher;
        });
        std::vector<Tensor> seen;
        for (int i = 0; i < 6; ++i)
            seen.insert(seen.end(), {step(randn({4, 3})), tensor(sgd.lr()), average.values()[0]});
        CHECK(schedule.steps() == 6);
        return seen;
    });
}

TEST_CASE("users' optimizers and hooks act once in each call, and may change gradients") {
    struct Halving : optim::SGD {
        using SGD::SGD;
        void step() override {
            for (const Variable& w : parameters()) w.set_grad(w.grad() / 2);
            SGD::step();
        }
    };
    struct Counting : optim::Optimizer {
        int steps = 0;
        explicit Counting(const Variable& w) : Optimizer("Counting", {w}, 0.1) {}
        void step() override {
            if (step_is_traced()) return;
            const Variable w = parameters()[0];
            w.assign(w.value() - lr() / ++steps * w.grad());
            w.zero_grad();
        }
    };
    check_as_eager([](bool traced) {
        const Variable w(randn(3)), mirror(zeros(3));
        Halving halving({w}, {.lr = 0.1});
        Counting counting(w);
        const Step step = maybe_traced(traced, [&](Tensor x) {
            mirror.zero_grad();
            halving.minimize(sum(w * x));
            const Tensor halved = w.grad();
            halving.step();
            counting.step();
            return stack({halved, w.grad(), mirror.grad(), w.value()});
        });
        std::vector<Tensor> seen{step(randn(3)), step(randn(3))};
        register_hook(w, [&](const Tensor& gradient) { mirror.set_grad(gradient); });
        seen.push_back(step(randn(3)));
        return seen;
    });
}

TEST_CASE("metrics count every call, and are reset inside or outside") {
    metrics::Mean mean, latest;
    metrics::Accuracy accuracy;
    metrics::ConfusionMatrix confusion(2);
    const auto f = trace([&](Tensor scores, Tensor labels) {
        mean.update(sum(scores), 2);
        latest.reset();
        latest.update(scores * 2);
        accuracy.update(scores, labels);
        confusion.update(scores, labels);
    });
    for (int epoch = 0; epoch < 2; ++epoch) {
        mean.reset(), accuracy.reset(), confusion.reset();
        f(tensor({1.F, 0.F, 0.F, 1.F}, {2, 2}), tensor({0, 1}));
        f(tensor({4.F, 0.F, 2.F, 0.F}, {2, 2}), tensor({0, 1}));
        CHECK(mean.value() == 4);
        CHECK(latest.value() == 3);
        CHECK(accuracy.value() == 0.75);
        CHECK_THAT(confusion.value(), equals(tensor({2, 0, 1, 1}, {2, 2})));
    }
    CHECK(f.trace_count() == 1);
    mean = {};
    f(ones({2, 2}), tensor({0, 1}));
    CHECK(mean.value() == 4);
    CHECK_ERROR(in_trace([&](Tensor) { mean.value(); }), "metric", "between calls");
    CHECK_ERROR(in_trace([](Tensor x) { metrics::Mean().update(x); }), "metric", "make it outside");
}

TEST_CASE("optimizers that branch on the host are refused inside, and take traced losses") {
    const Variable w(tensor({3.F, -1.F}));
    optim::LBFGS lbfgs({w});
    optim::ReduceLROnPlateau plateau(lbfgs);
    optim::Schedule schedule(lbfgs, optim::step_lr(10));
    const auto loss = trace([&] { return sum(square(w - 1)); });
    CHECK_ERROR(in_trace([&](Tensor) { lbfgs.minimize(loss); }), "LBFGS", "closure");
    CHECK_ERROR(in_trace([&](Tensor) { plateau.step(1); }), "ReduceLROnPlateau", "between calls");
    CHECK_ERROR(in_trace([&](Tensor) { schedule.steps(); }), "Schedule::steps");
    lbfgs.minimize(loss);
    CHECK_THAT(w.value(), near(ones(2), 1e-4));
    CHECK(loss.trace_count() == 1);
}

TEST_CASE("checkpoints repeat their draws in a trace, around one, and when it is differentiated from outside") {
    enum Place : std::uint8_t { inside, outside, around, with_branch };
    for (const Place place : {inside, outside, around, with_branch})
        check_as_eager([&](bool traced) {
            const nn::Dense layer(6, 6);
            const Step inner = [&](Tensor x) { return tanh(dropout(layer(x))); };
            const Step block = maybe_traced(traced && place == around, [&](Tensor x) {
                if (place == with_branch) return cond(sum(x) > -100, inner, inner, x);
                return sin(dropout(checkpoint(inner, x)));
            });
            const Step step = maybe_traced(traced && place != around, [&](Tensor x) {
                const Tensor loss = sum(checkpoint(block, checkpoint(block, x)));
                return place == outside ? loss : grad(loss, {layer.weight})[0];
            });
            std::vector<Tensor> seen;
            for (int i = 0; i < 3; ++i) {
                const Tensor result = step(randn({2, 6}));
                seen.push_back(place == outside ? grad(result, {layer.weight})[0] : result);
            }
            return seen;
        });
}

TEST_CASE("checkpoints save memory in a traced step") {
    const auto memory_with = [](bool forgets) {
        const Variable w(ones(1 << 16));
        const Step block = [&](Tensor x) {
            for (int i = 0; i < 8; ++i) x = softmax(sin(x), 0);
            return x;
        };
        int64_t in_use = 0;
        register_hook(w, [&](const Tensor&) { in_use = bytes_in_use(); });
        const int64_t before = bytes_in_use();
        trace([&](Tensor x) {
            x = x * w;
            for (int i = 0; i < 8; ++i) x = forgets ? checkpoint(block, x) : block(x);
            sum(x * x).backward();
        })(ones(1 << 16));
        return in_use - before;
    };
    CHECK(2 * memory_with(true) < memory_with(false));
}

TEST_CASE("a hook that only looks sees every call's gradient, and hooks may come and go") {
    const Variable w(tensor(3.F));
    std::vector<float> seen;
    const auto step = trace([&](Tensor x) { return grad(w * x, {w})[0]; });
    step(tensor(9.F));
    const Hook doubling = register_hook(w, [](const Tensor& g) { return g * 2; });
    const Hook looking = register_hook(w, [&](const Tensor& g) { seen.push_back(g.item<float>()); });
    for (const float x : {1.F, 2.F}) CHECK(step(tensor(x)).item<float>() == 2 * x);
    doubling.remove();
    CHECK(step(tensor(5.F)).item<float>() == 5);
    looking.remove();
    step(tensor(6.F));
    CHECK(seen == std::vector{2.F, 4.F, 5.F});

    const auto inner_gradient = trace([&](Tensor x) {
        const Tensor h = w * x;
        Tensor found;
        register_hook(h, [&](const Tensor& g) { found = g; });
        (h * h).backward();
        return found;
    });
    for (const float x : {1.F, 2.F}) CHECK(inner_gradient(tensor(x)).item<float>() == 6 * x);
}

TEST_CASE("users' gradients, users' ops and derivatives of functions are traced") {
    static constexpr auto cube = custom_elementwise<"relu">([](auto x) { return x * x * x; });
    static constexpr auto product = custom_elementwise<"product">(
        [](auto a, auto b) { return a * b; }, [](auto, auto b) { return b; }, [](auto a, auto) { return a; });
    const Step f = [](Tensor x) { return product(cube(x), sin(x)); }, total = [&](Tensor x) { return sum(f(x)); };
    const Step straight_through = [](Tensor x) {
        const Tensor h = x * x, rounded = round(h.detach());
        const auto pass = [&] { return with_gradient("pass", rounded, {h}, [](const Tensor& g) { return g; }); };
        return cond(sum(x) > 0, pass, [&] { return x; });
    };
    const Step derivatives[] = {[&](Tensor x) { return jacobian(f, x); },
                                [&](Tensor x) { return jacobian(f, x, {.forward_mode = true}); },
                                [&](Tensor x) { return hessian(total, x); },
                                [&](Tensor x) { return vjp(f, x, x).product + jvp(f, x, x).product; },
                                [&](Tensor x) { return hvp(total, x, x).product; },
                                [&](Tensor x) { return jacobian(straight_through, x); }};
    for (const Step& derivative : derivatives)
        check_as_eager([&](bool traced) {
            const Step g = maybe_traced(traced, derivative);
            return std::vector{g(rand(3)), g(-rand(3))};
        });
    check_as_eager([&](bool traced) { return std::vector{hessian(maybe_traced(traced, total), rand(3))}; });
    CHECK(gradcheck(trace(f), randn(3), {.order = 2}));
    CHECK_ERROR(in_trace([&](Tensor x) { gradcheck(f, x); }), "gradcheck", "traced function instead");
}

TEST_CASE("anomaly mode looks inside a traced function, and cannot start there") {
    const auto f = trace([](Tensor x) { return log(x); });
    f(-ones(2));
    CHECK_ERROR(in_trace([](Tensor) { const DetectAnomaly guard; }), "DetectAnomaly", "around the call");
    const DetectAnomaly guard;
    CHECK_ERROR(f(-ones(2)), "`log` made a NaN");
}

TEST_CASE("initialisers and image augmentations draw anew on every call") {
    check_as_eager([](bool traced) {
        const Variable a(zeros({3, 5})), b(zeros({3, 5}));
        const Step f = maybe_traced(traced, [&](Tensor x) {
            nn::init::orthogonal(a);
            nn::init::kaiming_uniform(b);
            return image::random_flip_left_right(image::random_crop(image::pad(x, 2), 5, 5)) * sum(a * b);
        });
        std::vector<Tensor> seen;
        for (int i = 0; i < 3; ++i) {
            const Variable images(rand({4, 3, 6, 6}));
            const Tensor y = f(images);
            seen.insert(seen.end(), {y, a.value(), grad(sum(y * y), {images})[0]});
        }
        return seen;
    });
}

TEST_CASE("attention drops the weights that it drops eagerly, fused or composed") {
    for (const bool composed : {false, true})
        check_as_eager([&](bool traced) {
            const Variable qkv(randn({2, 5, 12}));
            const Step f = maybe_traced(traced, [&](Tensor mask) {
                const Tensor y = self_attention(qkv, 2, {.attn_mask = mask, .dropout_p = 0.5});
                return grad(sum(y * y), {qkv}, {.create_graph = composed})[0];
            });
            return std::vector{f(rand({5, 5}) > 0.2), f(rand({5, 5}) > 0.2)};
        });
}

TEST_CASE("traced lengths are checked on every call") {
    const NoGrad untracked;
    const nn::GRU gru(2, 3);
    const Tensor x = randn({4, 2, 2});
    const auto f = trace([&](Tensor lengths) { return gru(x, {}, lengths).output; });
    for (const Tensor& lengths : {tensor({1, 2}), tensor({4, 4}), tensor({4, 3})})
        CHECK_THAT(f(lengths), near(gru(x, {}, lengths).output));
    CHECK_ERROR(f(tensor({5, 1})), "gru", "lengths must be in [1, 4], not 5");
    CHECK(f.trace_count() == 1);
}

TEST_CASE("a mask that is traced may write, but not choose a shape") {
    const auto zero_rows = trace([](Tensor x) {
        x.set(sum(x, 1) > 3, tensor({0.F, -1.F}));
        return x;
    });
    CHECK_THAT(zero_rows(tensor({1.F, 1.F, 2.F, 2.F}, {2, 2})), equals(tensor({1.F, 1.F, 0.F, -1.F}, {2, 2})));
    CHECK_ERROR(in_trace([](Tensor x) { static_cast<void>(x[x > 0]); }), "index: cannot be traced", "where");
    CHECK_ERROR(in_trace([](Tensor x) { void(one_hot(x.to(i64))); }), "name the number of classes");
}

TEST_CASE("files, xtensor and decoders refuse a traced value, and printing shows none") {
    const TemporaryFolder folder;
    const std::string path = folder / "file";
    const nn::Dense net(2, 2);
    const io::Checkpoint state{{"net", net}};
    const std::function<void(Tensor)> readers[] = {[&](Tensor x) { io::write_npy(path, x); },
                                                   [&](Tensor x) { io::write_npz(path, {{"x", x}}); },
                                                   [&](Tensor x) { io::write_safetensors(path, {{"x", x}}); },
                                                   [](Tensor x) { void(as_xtensor<std::uint8_t>(x)); },
                                                   [](Tensor x) { void(data::text_of(x)); },
                                                   [](Tensor x) { void(data::decode_raw(x, f32)); },
                                                   [](Tensor x) { void(data::parse_example(x)); },
                                                   [](Tensor x) { void(data::from_tensor_slices(x)); }};
    for (const auto& reader : readers) CHECK_ERROR(in_trace(reader, ones(4, u8)), "cannot read a traced value");
    CHECK_ERROR(in_trace([&](Tensor) { io::save(path, net); }), "save", "between calls");
    CHECK_ERROR(in_trace([&](Tensor) { state.save(path); }), "save", "between calls");
    CHECK(folder.file_count() == 0);
    io::save(path, net);
    CHECK_ERROR(in_trace([&](Tensor) { io::load(path, net); }), "load", "between calls");
    CHECK_ERROR(in_trace([&](Tensor) { state.load(path); }), "load", "between calls");

    std::ostringstream text;
    in_trace([&](Tensor x) { text << x; });
    CHECK(text.str().starts_with("tensor(traced"));
}

TEST_CASE("weights are copied inside a trace, and weights that are loaded between calls are used") {
    const nn::Dense net(2, 2), target(2, 2), other(2, 2);
    const auto f = trace([&](Tensor x) {
        io::load_state_dict(target, io::state_dict(net));
        return target(x);
    });
    CHECK_THAT(f(ones(2)), near(net(ones(2))));
    io::load_state_dict(net, io::state_dict(other));
    CHECK_THAT(f(ones(2)), near(other(ones(2))));
    CHECK_THAT(target.weight.value(), equals(other.weight.value()));
    CHECK(f.trace_count() == 1);
}

TEST_CASE("a dataset's workers share a traced function, but no trace reads a dataset") {
    check_as_eager([](bool traced) {
        const Step noisy = maybe_traced(traced, [](Tensor i) { return i + dropout(rand(5)); });
        std::vector<Tensor> seen;
        for (const Tensor& batch : data::range(64).map(noisy, {.parallel = 4}).batch(16)) seen.push_back(batch);
        return seen;
    });
    auto cursor = data::range(3).cursor();
    CHECK_ERROR(in_trace([&](Tensor) { void(cursor.next()); }), "dataset", "pass them as arguments");
}

} // namespace reel::testing
