// What a traced function captures: changes between calls give a new trace, and changes by the function are errors.
#include "../support/matchers.hpp"

#include <thread>

namespace reel::testing {
namespace {

float number(const Tensor& x) { return x.item<float>(); }

} // namespace

TEST_CASE("a captured tensor that is rebound gives a new trace, however it was used") {
    Tensor scale = tensor(2.F);
    const std::function<Tensor(Tensor)> uses[] = {
        [&](Tensor x) { return x * scale; },
        [&](Tensor x) { return x * (scale + 0); },
        [&](Tensor x) { return x * reshape(scale, 1); },
        [&](Tensor x) { return x * scale.item<float>(); },
        [&](Tensor) { return scale; },
        [&](Tensor x) { return cond(x > 0, [&] { return x * scale; }, [&] { return x; }); },
        [&](Tensor x) { return trace("named", [&](Tensor y) { return y * scale; })(x); }};
    const Variable one(tensor(1.F));
    for (const auto& use : uses) {
        const auto f = trace(use), other = trace(use);
        for (const float value : {2.F, 3.F}) {
            scale = tensor(value);
            for (int call = 0; call < 2; ++call) CHECK(number(f(one.value())) == value);
            // Neither other graphs nor their tapes pass for holders.
            CHECK(number(other(Tensor(one))) == value);
        }
        scale += 1;
        CHECK(number(f(one.value())) == 4);
        CHECK(f.trace_count() == 3);
    }
}

TEST_CASE("a captured predicate, or a tensor that points in turn to others, is followed") {
    const std::vector choices{tensor(true), tensor(false)};
    Tensor chosen;
    const auto f = trace([&](Tensor x) { return cond(chosen, [&] { return x; }, [&] { return -x; }); });
    for (int i = 0; i < 6; ++i) {
        chosen = choices[i % 2];
        CHECK(number(f(tensor(1.F))) == (i % 2 ? -1 : 1));
    }
    CHECK(f.trace_count() == 2);
}

TEST_CASE("eager use of a captured tensor, and constants that the function makes or caches, need no new trace") {
    const Tensor x = randn({4, 3});
    const nn::Sequential net{nn::Dense(3, 2), nn::Tanh()};
    Tensor cached;
    const auto f = trace([&] {
        if (!cached.defined()) cached = ones(2) * 3;
        const nn::Sequential local{nn::ReLU(), nn::Tanh()};
        return std::tuple{local(net(x)) * cached, zeros(3), x};
    });
    for (int i = 0; i < 3; ++i) {
        const Tensor expected = tanh(relu(net(x))), found = std::get<0>(f());
        CHECK_THAT(found, near(expected * 3));
        sum(found).backward();
    }
    CHECK(f.trace_count() == 1);
    cached = ones(2);
    CHECK_THAT(std::get<0>(f()), near(tanh(relu(net(x)))));
}

TEST_CASE("nothing writes to a captured tensor, and stale ones are let go") {
    Tensor table = ones(1 << 18);
    Tensor result = trace([&] { return table; })();
    result += 1;
    CHECK(number(sum(table)) == 1 << 18);

    const auto f = trace([&](Tensor x) {
        Tensor steps = table;
        for (int i = 0; i < 100; ++i) steps = steps + 1;
        return x + sum(steps);
    });
    const int64_t before = bytes_in_use();
    for (int i = 0; i < 5; ++i) {
        table = zeros(1 << 18);
        CHECK(number(f(tensor(0.F))) == 100 << 18);
    }
    CHECK(bytes_in_use() < before + (3 << 20));
}

TEST_CASE("a function that stores a value outside itself is refused") {
    const Variable w(tensor(2.F));
    Tensor kept = zeros({});
    std::vector<Tensor> history;
    CHECK_ERROR(trace([&](Tensor x) { kept += x; })(tensor(1.F)), "stores a tensor", "nn::Buffer");
    CHECK_ERROR(kept + 1, "outside the traced function");
    CHECK_ERROR(number(kept), "outside the traced function");
    CHECK_ERROR(trace([&](Tensor x) { return kept = w * x; })(tensor(1.F)), "stores a tensor");
    CHECK_ERROR(trace([&](Tensor x) { history.push_back((w * x).detach()); })(tensor(1.F)), "stores a tensor");
    const auto saved_too = [&](Tensor x) {
        kept = tanh(w * x);
        return cond(x > 0, [&] { return kept * w; }, [&] { return kept; });
    };
    CHECK_ERROR(trace(saved_too)(tensor(1.F)), "stores a tensor");

    Tensor count = zeros({});
    CHECK_ERROR(trace([&](Tensor x) { return x * (count = count + 1); })(tensor(1.F)), "rebinds a captured tensor");
    CHECK_ERROR(trace([&] { count += 1; })(), "rebinds a captured tensor");
    CHECK_FALSE(w.has_grad());
}

TEST_CASE("a variable or layer that is made inside the function may not outlive it") {
    std::optional<nn::Dense> layer;
    const auto lazy = [&](Tensor x) { return (layer ? *layer : layer.emplace(2, 2))(x); };
    CHECK_ERROR(trace(lazy)(ones(2)), "made inside", "before the first call");
    std::optional<nn::Buffer> buffer;
    CHECK_ERROR(trace([&] { buffer.emplace(zeros(2)); })(), "made inside");

    const auto local = trace([](Tensor x) {
        const Variable v(x), fixed(tensor(3.F));
        (v * v * fixed).backward();
        return v.grad() + fixed.grad();
    });
    for (const float x : {1.F, 2.F}) CHECK(number(local(tensor(x))) == 6 * x + x * x);
    CHECK(local.trace_count() == 1);
}

TEST_CASE("a generator that the function makes starts afresh on each call, unless it is kept") {
    std::optional<Generator> kept;
    const auto f = trace([&] { return std::pair{rand(3, Generator(7)), rand(3, kept ? *kept : kept.emplace(7))}; });
    const Generator twin(7);
    for (int i = 0; i < 3; ++i) {
        const auto [fresh, next] = f();
        CHECK_THAT(fresh, equals(rand(3, Generator(7))));
        CHECK_THAT(next, equals(rand(3, twin)));
    }
}

TEST_CASE("a generator that is replaced gives a new trace") {
    Generator generator(0);
    const auto f = trace([&] { return rand(3, generator); });
    for (const uint64_t seed : {1, 2, 1}) {
        generator = Generator(seed);
        const Generator twin(seed);
        for (int i = 0; i < 2; ++i) CHECK_THAT(f(), equals(rand(3, twin)));
    }
    CHECK(f.trace_count() == 3);
}

TEST_CASE("variables, buffers and modules that are replaced or extended give a new trace") {
    Variable w(tensor(1.F));
    std::vector<nn::Buffer> buffers{nn::Buffer(tensor(0.F))};
    nn::Sequential net{nn::ReLU()};
    nn::ModuleList<> list;
    nn::LeakyReLU last(0.5);
    const auto eager = [&](Tensor x) {
        x = net(x * w + buffers[0].value());
        for (const auto& layer : list) x = layer(x);
        return last(-x);
    };
    const auto f = trace(eager);
    const Variable old = w;
    const std::function<void()> changes[] = {[] {},
                                             [&] { w = Variable(tensor(2.F)); },
                                             [&] { buffers = std::vector{nn::Buffer(tensor(1.F))}; },
                                             [&] { net.append(nn::Tanh()); },
                                             [&] { net = nn::Sequential{nn::Sigmoid()}; },
                                             [&] { list.append(nn::Tanh()); },
                                             [&] { last = nn::LeakyReLU(0.25); }};
    for (const auto& change : changes) {
        change();
        for (int call = 0; call < 2; ++call) CHECK_THAT(f(tensor(1.F)), near(eager(tensor(1.F))));
    }
    CHECK(f.trace_count() == std::size(changes));

    cuda::set_precision(cuda::Precision::tf32);
    f(tensor(1.F));
    cuda::set_precision(cuda::Precision::f32);
    CHECK(f.trace_count() == std::size(changes) + 1);
}

TEST_CASE("threads may trace functions that capture one tensor") {
    const Tensor shared = full(4, 2.F);
    std::atomic<int> right = 0;
    std::vector<std::jthread> threads;
    threads.reserve(3);
    for (int t = 0; t < 3; ++t)
        threads.emplace_back([&] {
            for (int i = 0; i < 200; ++i)
                right += number(trace([&](Tensor x) { return sum(x * shared); })(ones(4))) == 8;
        });
    threads.clear();
    CHECK(right == 600);
}

} // namespace reel::testing
