// Traced calls on a GPU: they give what eager code gives, as one launch of a graph.
#include "../../samples/models/char_lstm.hpp"
#include "../../samples/models/gpt.hpp"
#include "../autograd/program.hpp"
#include "emulator/emulator.hpp"

#include <catch2/generators/catch_generators.hpp>

#include <latch>
#include <thread>

#include <dlfcn.h>

namespace reel::testing {
namespace {

using emulator::Trouble;
using programs::Tensors;

constexpr Device gpu = Device::cuda(), cpu = Device::cpu();

cuda::LaunchStats launches_of(const auto& f) {
    const cuda::LaunchStats before = cuda::launch_stats();
    f();
    const cuda::LaunchStats now = cuda::launch_stats();
    return {now.singles - before.singles, now.graphs - before.graphs, now.graphs_built - before.graphs_built,
            now.updated_nodes - before.updated_nodes};
}

template <class F>
F* of_emulator(const char* name) {
    if (cuda::device_name() != "emulator") SKIP("only the emulator can do this");
    return reinterpret_cast<F*>(dlsym(RTLD_DEFAULT, name));
}

enum class Kind : std::uint8_t { mlp, convolution, lstm, attention };

nn::Sequential model_of(Kind kind) {
    manual_seed(1);
    nn::Sequential model;
    if (kind == Kind::mlp) model = {nn::Dense(70, 72), nn::ReLU(), nn::Dropout(0.25), nn::Dense(72, 6)};
    if (kind == Kind::convolution)
        model = {nn::Conv2d(2, 4, 3), nn::BatchNorm2d(4), nn::ReLU(), nn::Flatten(), nn::Dense(36, 6)};
    if (kind == Kind::lstm) model = models::CharLstm(6, 4, 8);
    if (kind == Kind::attention) model = models::Gpt(6, 4, 8, 2, 1);
    model.to(gpu);
    return model;
}

std::pair<Tensor, Tensor> batch_for(Kind kind) {
    const Tensor x = kind == Kind::mlp           ? randn({8, 70})
                     : kind == Kind::convolution ? randn({8, 2, 5, 5})
                                                 : randint(6, {2, 4});
    return {x.to(gpu), randint(6, {8}).to(gpu)};
}

/// A step with all that must be read anew on every call.
struct Training {
    nn::Sequential model;
    optim::Adam adam{model.parameters(), {.lr = 0.01}};
    optim::Schedule schedule{adam, optim::warmup_lr(3, optim::cosine_lr(40))};
    std::function<Tensor(const Tensor&, const Tensor&)> step = [this](const Tensor& x, const Tensor& y) {
        const Tensor loss = cross_entropy(model(x), y);
        adam.zero_grad();
        loss.backward();
        optim::clip_grad_norm(model.parameters(), 0.5);
        adam.step();
        schedule.step();
        return loss.detach();
    };

    Training(Kind kind, bool traced) : model(model_of(kind)) {
        if (traced) step = trace(step);
    }
    Training(const Training&) = delete;
    Training& operator=(const Training&) = delete;

    Tensors state() const {
        Tensors all;
        for (const auto& [name, value] : io::state_dict(model)) all.push_back(value);
        return all;
    }
};

/// `run(traced)` gives the tensors to compare.
void check_as_eager(const auto& run, double tolerance = 1e-5) {
    const Tensors expected = run(false), found = run(true);
    REQUIRE(found.size() == expected.size());
    for (size_t i = 0; i < found.size(); ++i) {
        CAPTURE(i);
        REQUIRE_THAT(found[i].detach().to(cpu), near(expected[i].detach().to(cpu), tolerance));
    }
}

void append(Tensors& all, const Tensors& more) { all.insert(all.end(), more.begin(), more.end()); }

/// The losses, which all stay alive, and then the model. `between(training, i)` runs before each step.
Tensors trained(Kind kind, bool traced, int steps, const auto& between) {
    Training training(kind, traced);
    Tensors all;
    for (int i = 0; i < steps; ++i) {
        const auto [x, y] = batch_for(kind);
        between(training, i);
        all.push_back(training.step(x, y));
    }
    append(all, training.state());
    return all;
}

Tensors trained(Kind kind, bool traced, int steps) {
    return trained(kind, traced, steps, [](Training&, int) {});
}

struct WithCudnn {
    WithCudnn() { cuda::set_convolutions(cuda::Convolutions::cudnn); }
    ~WithCudnn() { cuda::set_convolutions(cuda::Convolutions::automatic); }
};

/// While tracing: has every call run `f` here, while the launches before it are still put off.
void amid_launches(const auto& f) {
    detail::run_on_every_call("meddle", detail::Effect::Variables::untouched, nullptr, {}, [f](auto) { f(); });
}

/// Elementwise ops of several dtypes and layouts, with products, sums and draws between them.
Tensors random_program(unsigned seed, const Tensors& inputs) {
    Random random(seed);
    Tensors m(inputs.begin(), inputs.begin() + 3);
    const Tensor &row = inputs[3], &number_on_host = inputs[4], &counts = inputs[5];
    for (int i = 0; i < 12; ++i) {
        const Tensor a = m[random.integer(0, 2)], b = m[random.integer(0, 2)];
        Tensor& x = m[random.integer(0, 2)];
        switch (random.integer(0, 11)) {
        case 0: x = a * b + row; break;
        case 1: x = tanh(a - 0.5 * b); break;
        case 2: x = where(a > b, a, 0.25); break;
        case 3: x = sigmoid(a) * (b < 0.1); break;
        case 4: x = a * number_on_host + unsqueeze(row, 1); break;
        case 5: x = relu(a) + (counts * 3 + 1 > 7) * counts; break;
        case 6: x += transpose(sin(a), 0, 1); break;
        case 7: x = a - mean(b); break;
        case 8: x = matmul(tanh(a), b) / 8; break;
        case 9: x = a * rand_like(b); break;
        case 10: x = clamp(a, -1, 1) + select(b, 1, 1); break;
        default: x = a * b - b * a + cos(a);
        }
    }
    return m;
}

} // namespace

TEST_CASE("a traced step is one launch, and trains as the eager one does") {
    const Kind kind = GENERATE(Kind::mlp, Kind::convolution, Kind::lstm, Kind::attention);
    CAPTURE(kind);
    const WithCudnn cudnn;
    check_as_eager([&](bool traced) { return trained(kind, traced, 12); });

    Training training(kind, true);
    const auto [x, y] = batch_for(kind);
    const auto steps = [&](int count) {
        for (int i = 0; i < count; ++i) training.step(x, y);
    };
    steps(10);
    const int64_t allocations = cuda::memory_stats().system_allocations;
    const cuda::LaunchStats steady = launches_of([&] { steps(4); });
    CHECK(cuda::memory_stats().system_allocations == allocations);
    CHECK(steady.graphs_built == 0);
    // Whether cuDNN's recurrent layers can be captured depends on its version.
    if (kind == Kind::lstm && cuda::device_name() != "emulator") return;
    CHECK(steady.graphs == 4);
    CHECK(steady.singles == 0);
#if __has_builtin(__builtin_clear_padding) // without it, the padding in a kernel's arguments counts as a change
    // The optimizer's numbers change, and so do the keys of dropout and the places of batch norm's statistics.
    CHECK(steady.updated_nodes <= 4 * (kind == Kind::mlp ? 3 : kind == Kind::convolution ? 6 : 1));
#endif
}

TEST_CASE("a graph follows whatever happens between its launches") {
    const Kind kind = GENERATE(Kind::mlp, Kind::convolution);
    const WithCudnn cudnn;
    check_as_eager([&](bool traced) {
        Random random(7);
        Tensors kept;
        const auto meddle = [&](Training& training, int) {
            const Variable weight = training.model.parameters()[0];
            switch (random.integer(0, 8)) {
            case 0: weight.assign(weight.value() * 0.5); break;
            case 1: append(kept, training.state()); break; // so that no parameter can be updated in place
            case 2: kept.push_back(weight.has_grad() ? weight.grad() : weight.value()); break;
            case 3: training.adam.minimize(sum(training.model(batch_for(kind).first))); break;
            case 4: cuda::release_cached_memory(); break;
            case 5: kept.push_back(randn({8, 72}, f32, gpu)); break;
            case 6: training.adam.set_momentum(random.real() * 0.9); break;
            case 7: cuda::set_precision(random.one_in(2) ? cuda::Precision::tf32 : cuda::Precision::f32); break;
            default: cuda::set_graphs(random.one_in(2));
            }
            if (random.one_in(2)) cuda::set_graphs(true);
        };
        Tensors all;
        const cuda::LaunchStats launches = launches_of([&] { all = trained(kind, traced, 50, meddle); });
        CHECK((traced ? launches.graphs > 25 && launches.graphs < 50 : launches.graphs == 0));
        cuda::set_precision(cuda::Precision::f32);
        cuda::set_graphs(true);
        append(all, kept);
        return all;
    });
}

TEST_CASE("two traces take turns, and one is differentiated from outside") {
    check_as_eager([](bool traced) {
        Training training(Kind::mlp, traced);
        std::function<Tensor(const Tensor&)> scores = [&](const Tensor& x) { return training.model(x); };
        if (traced) scores = trace(scores);
        Tensors all;
        for (int i = 0; i < 8; ++i) {
            const auto [x, y] = batch_for(Kind::mlp);
            const cuda::LaunchStats launches = launches_of([&] {
                const Tensor before = scores(x);
                all.push_back(training.step(x, y));
                append(all, grad(sum(before), {training.model.parameters()[0]}));
                all.push_back(before);
            });
            if (traced && i > 3) CHECK(launches.graphs == 3);
        }
        return all;
    });
}

TEST_CASE("branches, loops, hooks and copies to the host cut a call into several graphs") {
    check_as_eager(
        [](bool traced) {
            manual_seed(2);
            const Variable w(randn({8, 8}, f32, gpu));
            Tensors all;
            register_hook(w, [&](const Tensor& gradient) { all.push_back(gradient.to(cpu)); });
            std::function<Tensor(const Tensor&, const Tensor&)> f = [&](const Tensor& x, const Tensor& passes) {
                const Tensor h = matmul(x, w);
                const Tensor chosen = cond(sum(x) > 0, [&] { return matmul(h, h); }, [&] { return h - mean(h); });
                const auto [y, left] = while_loop(
                    [](const Tensor&, const Tensor& count) { return count > 0; },
                    [&](const Tensor& a, const Tensor& count) { return std::tuple{tanh(matmul(a, w)), count - 1}; },
                    chosen, passes);
                sum(y).backward();
                return matmul((y.to(cpu) * 2).to(gpu), y);
            };
            if (traced) f = trace(f);
            const cuda::LaunchStats launches = launches_of([&] {
                for (int i = 0; i < 10; ++i) {
                    const Tensor y = f(randn({8, 8}, f32, gpu), tensor(i % 4));
                    all.push_back(y);
                }
            });
            CHECK((launches.graphs > 10) == traced);
            return all;
        },
        1e-3);
}

TEST_CASE("a loop's counter, which is on the CPU, indexes a tensor on a GPU") {
    const auto f = [](const Tensor& x) {
        const auto pass = [](const Tensor& i, Tensor y) {
            y.set(i, y[i - 1] + y[{i, i}]);
            return std::tuple{i + 1, y};
        };
        const Tensor y = std::get<1>(while_loop([](const Tensor& i, const Tensor&) { return i < 3; }, pass, 0, x));
        return cat({y, grad(sum(y * y), {x})[0]}, 0);
    };
    const Tensor x = reshape(arange(9, f32), {3, 3}), expected = f(Variable(x)).detach();
    CHECK_THAT(f(Variable(x.to(gpu))).detach().to(cpu), equals(expected));
    CHECK_THAT(trace(f)(Variable(x.to(gpu))).detach().to(cpu), equals(expected));
    CHECK_ERROR(x.to(gpu)[tensor(3)].to(cpu), "index", "3");
}

TEST_CASE("a bad label in a graph is thrown, changes no parameter, and leaves the graph usable") {
    Training training(Kind::mlp, true);
    const auto [x, y] = batch_for(Kind::mlp);
    for (int i = 0; i < 5; ++i) training.step(x, y);
    const Tensor before = training.state()[0].to(cpu);
    training.step(x, y + 6);
    CHECK_ERROR((training.step(x, y), cuda::synchronize()), "cross_entropy");
    CHECK_THAT(training.state()[0].to(cpu), equals(before));
    CHECK(launches_of([&] { training.step(x, y); }).graphs == 1);
    CHECK(!equal(training.state()[0].to(cpu), before));

    const auto divide = trace([](const Tensor& a) { return floor_divide(7, a - 1) + 1; });
    CHECK_ERROR(divide(ones(4, i64, gpu)).to(cpu), "floor_divide");
}

TEST_CASE("what a call did before it ran out of memory stays done") {
    const nn::Buffer count(zeros({}, f32, gpu));
    const auto greedy = trace([&](const Tensor& x) {
        count.assign(count.value() + sum(x));
        return expand(x, {int64_t{1} << 40, 4}) * count.value();
    });
    for (int i = 0; i < 4; ++i) CHECK_ERROR(greedy(ones(4, f32, gpu)), "out of memory");
    CHECK(count.item<float>() == 16);
}

TEST_CASE("threads call one trace, add to one gradient and prefetch at once") {
    const Variable w(ones({8, 70}, f32, gpu));
    const auto add_gradient = [&](const Tensor& x) { sum(matmul(x * w, transpose(x, 0, 1))).backward(); };
    const auto traced = trace(add_gradient);
    const Tensor rows = randint(3, {240, 70}).to(f32);
    const auto pass = [&](const auto& f) {
        for (const Tensor& x : data::from_tensor_slices(rows).batch(8).prefetch_to(gpu)) f(x);
    };
    pass(add_gradient);
    const Tensor once = w.grad().to(cpu);
    const cuda::LaunchStats launches = launches_of([&] {
        const std::jthread first([&] { pass(traced); }), second([&] { pass(traced); });
        pass(add_gradient);
    });
    CHECK(launches.graphs > 0);
    CHECK_THAT(w.grad().to(cpu), equals(4 * once));
}

TEST_CASE("another thread gets no memory, and adds to no gradient, that a launch still to come will write") {
    const Variable w(ones(64, f32, gpu));
    const auto add_gradient = [&](const Tensor& x) { sum(cumsum(cumsum(x * w, 0), 0)).backward(); };
    const Tensor x = ones(64, f32, gpu);
    add_gradient(x);
    const Tensor once = w.grad().to(cpu);
    Tensors sevens;
    std::jthread other;
    const auto meddle = [&] {
        std::jthread([&] {
            for (int i = 0; i < 200; ++i) sevens.push_back(full(64, 7, f32, gpu));
        }).join();
        other = std::jthread(add_gradient, x);
        std::this_thread::sleep_for(std::chrono::milliseconds(50)); // time for it to go wrong
    };
    trace([&](const Tensor& a) {
        add_gradient(a);
        amid_launches(meddle);
    })(x);
    other.join();
    CHECK_THAT(w.grad().to(cpu), equals(3 * once));
    for (const Tensor& seven : sevens) REQUIRE(seven.to_vector<float>() == std::vector<float>(64, 7));
}

TEST_CASE("another thread overwrites no tensor that a launch still to come will read") {
    const Variable w(ones(64, f32, gpu));
    optim::SGD sgd({w}, {.lr = 0.5});
    Tensor snapshot = w.value();
    trace([&](const Tensor& x) {
        sgd.minimize(sum(w * x));
        amid_launches([&] { std::jthread([&] { snapshot += 10; }).join(); });
    })(ones(64, f32, gpu));
    CHECK_THAT(w.value().to(cpu), equals(full(64, 0.5)));
    CHECK_THAT(snapshot.to(cpu), equals(full(64, 11.0)));
}

TEST_CASE("another thread reuses its memory while a call puts off its launches") {
    const Tensor x = ones(3000, f32, gpu);
    int64_t allocations = -1;
    const auto work = [&] {
        const int64_t before = cuda::memory_stats().system_allocations;
        Tensor y = x;
        for (int i = 0; i < 100; ++i) y = y + x;
        allocations = cuda::memory_stats().system_allocations - before;
        return y;
    };
    Tensor total;
    trace([&](const Tensor& a) {
        amid_launches([&] { std::jthread([&] { total = work(); }).join(); });
        return a + a;
    })(x);
    CHECK(allocations <= 2);
    CHECK_THAT(total.to(cpu), equals(full(3000, 101.0)));
}

TEST_CASE("two threads' calls add to gradients on two GPUs, in opposite orders") {
    if (cuda::device_count() < 2) SKIP("there is only one GPU");
    const Variable w[] = {Variable(ones(8, f32, Device::cuda(0))), Variable(ones(8, f32, Device::cuda(1)))};
    std::latch halfway(2);
    const auto add_gradients = [&](int first) {
        trace([&](const Tensor& a, const Tensor& b) {
            sum(a * w[first]).backward();
            amid_launches([&] { halfway.arrive_and_wait(); });
            sum(b * w[1 - first]).backward();
        })(full(8, 2, f32, Device::cuda(first)), full(8, 3, f32, Device::cuda(1 - first)));
    };
    {
        const std::jthread other(add_gradients, 1);
        add_gradients(0);
    }
    for (const Variable& one : w) CHECK_THAT(one.grad().to(cpu), equals(full(8, 5.0)));
}

TEST_CASE("where the driver or a library refuses a graph, the launches are made one by one") {
    auto* const emulate = of_emulator<void(Trouble)>("emulate_trouble");
    // A library's call that cannot be captured is never tried again, so each trouble has a product of its own.
    int64_t depth = 80;
    for (const Trouble trouble : {Trouble::instantiation, Trouble::updates, Trouble::launches,
                                  Trouble::library_reclusters, Trouble::library_allocates, Trouble::library_uploads}) {
        CAPTURE(trouble, ++depth);
        emulate(trouble);
        const auto f = [](const Tensor& a) {
            const Tensor b = a - mean(a), c = matmul(b, transpose(a, 0, 1));
            return c - mean(c);
        };
        const auto traced = trace(f);
        Tensors kept;
        cuda::LaunchStats last;
        for (int i = 0; i < 12; ++i) {
            const Tensor x = kept.emplace_back(randn({8, depth}, f32, gpu));
            last = launches_of([&] { kept.push_back(traced(x)); });
            CHECK_THAT(kept.back().to(cpu), near(f(x).to(cpu)));
        }
        CHECK(last.graphs_built == 0);
        CHECK(last.graphs == (trouble >= Trouble::library_allocates ? 2 : 0));
    }
    emulate(Trouble::none);
}

TEST_CASE("a trace keeps no memory of the GPU, and its graphs end with it") {
    auto* const executables = of_emulator<int64_t()>("emulated_executables");
    const Tensor x = randn({8, 70}, f32, gpu);
    const int64_t before = executables();
    cuda::release_cached_memory();
    const int64_t reserved = cuda::memory_stats().reserved_bytes;
    {
        const auto f = trace([](const Tensor& a) { return matmul(a - mean(a), transpose(a, 0, 1)); });
        for (int i = 0; i < 4; ++i) f(x);
        CHECK(executables() == before + 1);
        cuda::release_cached_memory();
        CHECK(cuda::memory_stats().reserved_bytes == reserved);
        CHECK(launches_of([&] { f(x), f(x); }).graphs_built == 1);
    }
    CHECK(executables() == before);
}

TEST_CASE("elementwise ops that feed each other are one kernel, which rounds as they do") {
    const int64_t length = GENERATE(1, 1000, 1001);
    const auto f = [](const Tensor& a, const Tensor& b) { return a * b - 1 + a * a; };
    const Tensor a = randn(length, f32, gpu), b = 1 / a;
    Tensor fused;
    CHECK(launches_of([&] { fused = trace(f)(a, b); }).singles == 1);
    CHECK_THAT(fused.to(cpu), equals(f(a, b).to(cpu)));
}

TEST_CASE("a chain with more operands than a kernel takes is cut") {
    const auto f = [](const Tensors& all) {
        Tensor total = all[0];
        for (const Tensor& x : all) total = total * x + 1;
        return total;
    };
    const Tensors all = unbind(rand({30, 8}, f32, gpu), 0);
    Tensor fused;
    CHECK(launches_of([&] { fused = trace(f)(all); }).singles <= 7);
    CHECK_THAT(fused.to(cpu), equals(f(all).to(cpu)));
}

TEST_CASE("random programs and their gradients are the same traced on a GPU and eager on the CPU") {
    for (unsigned seed = 0; seed < programs::program_count(4); ++seed) {
        CAPTURE(seed);
        const int64_t side = seed % 2 ? 8 : 5;
        const auto f = [&](const Tensors& inputs) {
            Tensors m = random_program(seed, inputs);
            append(m, grad(sum(m[0] * m[1] + m[2] + inputs[0]), {inputs[0]}));
            return m;
        };
        check_as_eager(
            [&](bool traced) {
                const std::function<Tensors(const Tensors&)> run =
                    traced ? trace(f) : std::function<Tensors(const Tensors&)>(f);
                const Device device = traced ? gpu : cpu;
                manual_seed(seed);
                Tensors all;
                for (int call = 0; call < 4; ++call) {
                    const auto matrix = [&] { return randn({side, side}, f64).to(device); };
                    append(all, run({Variable(matrix()), matrix(), transpose(matrix(), 0, 1), randn(side).to(device),
                                     randn({}, f64), randint(5, {side, side}).to(device)}));
                }
                return all;
            },
            1e-9);
    }
}

} // namespace reel::testing
