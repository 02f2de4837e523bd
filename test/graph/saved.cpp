#include "../support/matchers.hpp"
#include "reloaded.hpp"

namespace reel::testing {
namespace {

using Tensors = std::vector<Tensor>;

/// Most kinds of node, and the ops whose attributes are more than a few sizes.
struct Busy : nn::Module {
    nn::Conv2d conv = add("conv", nn::Conv2d(1, 2, 3, {.padding = 1}));
    nn::BatchNorm2d norm = add("norm", nn::BatchNorm2d(2));
    nn::Embedding table = add("table", nn::Embedding(5, 2));
    nn::LSTM lstm = add("lstm", nn::LSTM(2, 3, {.batch_first = true, .bidirectional = true}));
    nn::LayerNorm rows = add("rows", nn::LayerNorm(2));
    nn::Dense head = add("head", nn::Dense(2, 5));
    Generator noise{7};

    Busy() { to(f64); }

    Tensor operator()(const Tensor& images, const Tensor& labels) const {
        const Tensor wide = interpolate(images, {.scale_factor = 1.5, .mode = InterpolateMode::bilinear});
        const Tensor features = gelu(norm(conv(pad(wide, {1, 1, 1, 1}, {.mode = PadMode::reflect}))));
        const Tensor pooled = max_pool2d(features, 4) - avg_pool2d(features, 3, {.stride = 4, .ceil_mode = true});
        const Tensor steps = cat({transpose(flatten(pooled, 2), 1, 2), unsqueeze(table(labels), 1)}, 1);
        const Tensor attended = rows(self_attention(lstm(steps).output, 1, {.is_causal = true}) + cumsum(steps, 1));
        const auto halve = trace("halve", [](Tensor v) { return tanh(v) / 2; });
        const Tensor small = while_loop([](Tensor v) { return max(abs(v)) > 0.2; }, halve, halve(attended));
        const Tensor best =
            cond(sum(labels) > 5, [&] { return mean(small, 1); }, [&] { return sum(topk(small, 2, 1).values, 1); });
        return cross_entropy(head(dropout(best, 0.25, true, noise)), labels, {.label_smoothing = 0.1});
    }
};

Tensors batch(int number) {
    return {reshape(sin(arange(48, f64) * (number + 1)), {3, 1, 4, 4}), (arange(3) * number + 1) % 5};
}

struct Training {
    Busy model = (manual_seed(1), Busy());
    optim::AdamW adam{model.parameters(), {.lr = 0.05}};

    Graph step() {
        const auto once = [&](Tensor images, Tensor labels) {
            Tensor loss = model(images, labels);
            adam.zero_grad();
            loss.backward();
            optim::clip_grad_norm(model.parameters(), 1);
            adam.step();
            return loss;
        };
        return trace(once, {.name = "step", .inputs = {"images", "labels"}, .outputs = {"loss"}})
            .graph(batch(0)[0], batch(0)[1]);
    }
};

void check_same_state(const nn::Module& found, const nn::Module& expected) {
    const auto all = io::state_dict(found);
    for (const auto& [name, value] : io::state_dict(expected)) CHECK_THAT(all.at(name), equals(value));
}

} // namespace

TEST_CASE("a saved training step goes on exactly where it was") {
    Training training;
    const Graph step = training.step();
    for (int i = 0; i < 2; ++i) (void)step(batch(i));
    training.adam.set_lr(0.02);
    const Graph loaded = reloaded(step, training.model), again = reloaded(loaded);
    CHECK(loaded.name() == "step");
    CHECK(loaded.inputs()[1].name == "labels");
    CHECK(loaded.outputs()[0].name == "loss");
    CHECK(detail::joined(loaded).find("gradients/lstm") != std::string::npos);
    for (int i = 2; i < 6; ++i) {
        const Tensor loss = step(batch(i))[0];
        CHECK_THAT(loaded(batch(i))[0], equals(loss));
        CHECK_THAT(again(batch(i))[0], equals(loss));
    }
    check_same_state(io::state_of(again), training.model);
    CHECK(io::state_of(loaded).parameters().size() == training.model.parameters().size());
    CHECK(io::state_of(loaded).named_buffers().size() == 3);

    const auto before = io::state_dict(io::state_of(loaded));
    io::optimizers_of(loaded).at(0)->set_lr(0);
    (void)loaded(batch(0));
    CHECK_THAT(io::state_dict(io::state_of(loaded)).at("head.bias"), equals(before.at("head.bias")));
}

TEST_CASE("a file of version 1 still runs, with any number of threads") {
    const std::filesystem::path stored = std::filesystem::path(REEL_TEST_SOURCES) / "step-v1.reel";
    if (std::getenv("REEL_WRITE_FIXTURE")) { // NOLINT(concurrency-mt-unsafe)
        Training training;
        (void)training.step()(batch(0));
        io::save(stored, training.step(), training.model);
    }
    for (const int count : {1, 3}) {
        const Threads threads(count);
        const Graph step = io::load_graph(stored);
        Tensors losses;
        for (int i = 1; i < 4; ++i) losses.push_back(step(batch(i))[0]);
        CHECK_THAT(stack(losses), near(tensor({1.57585159391639, 1.55400641391015, 1.71784818485555}), 1e-9));
    }
}

TEST_CASE("another program runs a saved graph, and saves its progress") {
    const char* const program = std::getenv("REEL_RUN_SAVED"); // NOLINT(concurrency-mt-unsafe)
    if (!program) SKIP("needs the path of run-saved in REEL_RUN_SAVED");
    const TemporaryFolder folder;
    Training training;
    const Graph step = training.step();
    io::save(folder / "step", step, training.model);
    for (int i = 0; i < 2; ++i) {
        io::write_safetensors(folder / "in", {{"images", batch(i)[0]}, {"labels", batch(i)[1]}});
        const std::string command = detail::joined(std::filesystem::path(program), " ", folder / "step", " ",
                                                   folder / "in", " ", folder / "out");
        REQUIRE(std::system(command.c_str()) == 0); // NOLINT(concurrency-mt-unsafe,bugprone-command-processor)
        CHECK_THAT(io::read_safetensors(folder / "out").at("loss"), equals(step(batch(i))[0]));
    }
    check_same_state(io::state_of(io::load_graph(folder / "step")), training.model);
}

TEST_CASE("every optimizer keeps its groups, options and state") {
    const auto check = [&]<class Optimizer>(Optimizer*, const typename Optimizer::Options& options) {
        const Variable a(randn(3)), b(randn(100)), unused(randn(2));
        Optimizer optimizer({{{a, unused}, options}, {{b}, {.lr = 0.01}}});
        const auto once = [&] {
            Tensor loss = sum(square(a)) * mean(sin(b));
            optimizer.minimize(loss);
            return loss;
        };
        const Graph step = trace(once).graph();
        for (int i = 0; i < 3; ++i) (void)step();
        const Graph loaded = reloaded(step);
        for (int i = 0; i < 4; ++i) CHECK_THAT(loaded()[0], equals(step()[0]));
        CHECK(io::optimizers_of(loaded).at(0)->group_count() == 2);
    };
    using namespace optim;
    check(static_cast<SGD*>(nullptr), {0.1, 0.9, 0, 0.1, true, true});
    check(static_cast<SGD*>(nullptr), {0.1, 0.9, 0.5});
    check(static_cast<Adam*>(nullptr), {0.1, {0.5, 0.2}, 0.1, 0.2, true, true});
    check(static_cast<AdamW*>(nullptr), {0.1, {0.5, 0.2}, 0.1, 0.2, true, true});
    check(static_cast<RMSprop*>(nullptr), {0.1, 0.5, 0.1, 0.2, 0.3, true, true});
    check(static_cast<Adagrad*>(nullptr), {0.1, 0.2, 0.3, 0.4, 0.5, true});
    check(static_cast<Adadelta*>(nullptr), {0.5, 0.6, 0.1, 0.2, true});
}

TEST_CASE("a loaded graph has state of its own, is trained from outside, and is called in other traces") {
    const nn::Sequential model{nn::Dense(3, 4), nn::Tanh(), nn::Dense(4, 1)};
    const Tensor x = randn({5, 3});
    const Graph loaded = reloaded(trace([&](Tensor v) { return model(v); }).graph(x), model);
    optim::SGD original(model.parameters(), {.lr = 0.1}), own(io::state_of(loaded).parameters(), {.lr = 0.1});
    const auto step = trace([&](Tensor v) { own.minimize(mean(square(loaded(v)[0])) + mean(loaded(v * 2)[0])); });
    for (int i = 0; i < 3; ++i) {
        original.minimize(mean(square(model(x))) + mean(model(x * 2)));
        CHECK_FALSE(allclose(loaded(x)[0], model(x)));
        step(x);
        CHECK_THAT(loaded(x)[0], near(model(x), 1e-5));
    }
    const Graph both = reloaded(step.graph(x));
    step(x);
    (void)both(x);
    CHECK_THAT(io::state_dict(io::state_of(both)).at("0.weight"),
               equals(io::state_dict(io::state_of(loaded)).at("0.weight")));
    CHECK_ERROR(loaded(Variable(x)), "tracked");

    const Graph twin = reloaded(loaded), pair = trace([&](Tensor v) { return loaded(v)[0] + twin(v)[0]; }).graph(x);
    CHECK(io::state_dict(io::state_of(pair)).contains("0.weight_1"));
}

TEST_CASE("gradients that are piling up, frozen variables and seeds survive") {
    const Variable a(tensor(1.0)), b(tensor(2.0));
    optim::SGD sgd({a, b}, {.lr = 0.5});
    const auto once = [&](Tensor due) {
        Generator fresh(3);
        (a * b * rand({}, f64, fresh)).backward();
        cond(
            due,
            [&] {
                b.freeze();
                sgd.step();
                b.unfreeze();
                sgd.zero_grad();
            },
            [] {});
        return stack({a.value(), b.value(), a.grad(), randn({}, f64)});
    };
    const Graph step = trace(once).graph(tensor(true));
    (void)step(tensor(false));
    const Graph loaded = reloaded(step);
    for (const bool due : {false, true, false, true}) {
        manual_seed(due);
        const Tensor expected = step(tensor(due))[0];
        manual_seed(due);
        CHECK_THAT(loaded(tensor(due))[0], equals(expected));
    }
    CHECK(io::state_of(loaded).named_parameters().at(1).first == "variables.1");
}

TEST_CASE("constants keep their dtypes and repeats, and a shared function is stored once") {
    const Tensor repeated = expand(tensor({1, 2, 3}), {100'000, 3}),
                 gapped = transpose(randn({6, 200})[Slice(none, none, 2)], 0, 1);
    const auto long_one = trace("long", [](Tensor v) {
        for (int i = 0; i < 100; ++i) v = sin(v);
        return v;
    });
    const auto f = [&](Tensor x) {
        for (int i = 0; i < 100; ++i) x = long_one(x);
        return std::tuple{x * repeated, x + gapped, gapped.to(bf16), zeros({0, 2}), gapped > 0};
    };
    const Tensor x = rand(3);
    const Graph graph = trace(f).graph(x);
    const TemporaryFolder folder;
    io::save(folder / "graph", graph);
    CHECK(file_size(folder / "graph") < 12'000);
    const Tensors expected = graph(x), found = io::load_graph(folder / "graph")(x);
    for (size_t i = 0; i < expected.size(); ++i) {
        CHECK(found[i].dtype() == expected[i].dtype());
        CHECK(equal(found[i].to(f64), expected[i].to(f64)));
    }
}

TEST_CASE("ops that few samples of the op table reach are saved") {
    const nn::GRU gru(4, 2, {.bidirectional = true});
    const auto rare = [&](Tensor x) {
        const Tensor p = sigmoid(x), whole = x.to(i64);
        const Tensor total =
            binary_cross_entropy(p, p * p) + binary_cross_entropy_with_logits(x, p, {.pos_weight = p}) +
            smooth_l1_loss(x, p, {.beta = 0}) + sum(lerp(x, p, p)) + sum(gru(x).output) +
            sum(scaled_dot_product_attention(x, x, x, {.attn_mask = matmul(p, transpose(p, 1, 2)), .dropout_p = 0.5}));
        return std::tuple{total, grad(total, {x})[0], isclose(whole, whole * 2, 0, 0)};
    };
    const Tensor x = Variable(randn({2, 3, 4}));
    const Graph graph = trace(rare).graph(x);
    manual_seed(1);
    const Tensors expected = graph(x);
    manual_seed(1);
    const Tensors found = reloaded(graph)(x);
    for (size_t i = 0; i < expected.size(); ++i) CHECK_THAT(found[i], equals(expected[i]));
}

TEST_CASE("image ops and their gradients are saved") {
    const Generator own(2);
    const image::RandomOptions random{image::Layout::channels_first, own};
    const auto augment = [&](Tensor x) {
        const Tensor cropped = image::random_crop(image::pad(x, 2, {.value = 1}), 7, 8, random);
        const Tensor y = image::resize(image::random_flip_left_right(image::flip_up_down(cropped), random), 5, 11);
        return std::tuple{y, grad(sum(square(y)), {x})[0], image::resize(x.to(u8), 3, 4)};
    };
    const Tensor x = Variable(rand({2, 3, 6, 7}) * 255);
    const Graph graph = trace(augment).graph(x);
    const Tensors found = reloaded(graph)(x), expected = graph(x);
    for (size_t i = 0; i < expected.size(); ++i) CHECK_THAT(found[i], equals(expected[i]));
}

TEST_CASE("a gradient that needs C++ is refused, and never replaced by another") {
    const Variable w(tensor(2.0)), x(tensor(3.0));
    const Tensor outside = w * 5;
    const auto custom = [](const Tensor& v) {
        return with_gradient("half", v.detach() * 1, {v}, [](const Tensor& upstream) { return upstream / 2; });
    };
    const std::function<Tensor(Tensor)> functions[] = {
        [&](Tensor v) { return v + custom(v * w); }, [&](Tensor v) { return v * w + v * outside; },
        [&](Tensor v) { return cond(v > 0, [&] { return custom(v * w) + v; }, [&] { return v; }); },
        [&](Tensor v) {
            const Tensor y = v * w;
            register_hook(y, [](const Tensor& gradient) { return -gradient; });
            return y * v;
        }};
    for (const auto& f : functions) {
        CAPTURE(&f - functions);
        const Tensor y = reloaded(reloaded(trace(f).graph(Tensor(x))))(x)[0];
        CHECK_THAT(y, equals(f(x)));
        CHECK_ERROR(y.backward(), "no gradient", "custom gradient");
    }
    const Graph scaled = reloaded(trace([&](Tensor v) { return v * outside; }).graph(Tensor(x)));
    CHECK(grad(scaled(x)[0], {x})[0].item<double>() == 10);
    // Inside the trace it has become ops, unless a branch or a loop holds it.
    const auto slope = [&](int which) {
        return trace([&](Tensor v) { return grad(functions[which](v), {v})[0]; }).graph(Tensor(x));
    };
    CHECK(reloaded(slope(0))(x.value())[0].item<double>() == 2);
    CHECK_ERROR(reloaded(slope(2)), "save", "custom gradient");
}

TEST_CASE("what no file can hold is named, and the old file stays") {
    const TemporaryFolder folder;
    write_file(folder / "graph", "old");
    const Variable w(ones(300));
    const auto save = [&](auto f) { io::save(folder / "graph", trace(f).graph()); };

    summary::Writer log(folder / "log");
    CHECK_ERROR(save([&] { log.scalar("total", sum(w)); }), "save", "graph", "runs C++");
    struct Own : optim::SGD {
        using SGD::SGD;
    } own({w});
    CHECK_ERROR(save([&] { own.minimize(sum(w)); }), "optimizer of your own");
    std::optional<optim::Adam> adam(std::in_place, std::vector{w});
    const Graph orphan = trace([&] { adam->minimize(sum(w)); }).graph(), reads = trace([&] { return w * 2; }).graph();
    adam.reset();
    CHECK_ERROR(io::save(folder / "graph", orphan), "Adam", "has ended");
    {
        const FileSizeLimit limit(1000);
        CHECK_ERROR(io::save(folder / "graph", reads), "cannot write");
    }
    w.to(f64);
    CHECK_ERROR(io::save(folder / "graph", reads), "f32[300]", "f64[300]");
    CHECK(read_file(folder / "graph") == "old");
    CHECK(folder.file_count() == 2);
}

TEST_CASE("a graph of 100,000 nodes is saved and loaded") {
    const auto chain = [](Tensor x) {
        for (int i = 0; i < 100'000; ++i) x = x + i;
        return x;
    };
    const Graph loaded = reloaded(trace(chain).graph(tensor(0)));
    CHECK(loaded.node_count() == 100'000);
    CHECK(loaded(tensor(1))[0].item<int64_t>() == 4'999'950'001);
}

} // namespace reel::testing
