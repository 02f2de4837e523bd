#include "../support/matchers.hpp"

#include <thread>

namespace reel::testing {
namespace {

nn::Sequential small_net() {
    manual_seed(3);
    return {nn::Dense(3, 8), nn::BatchNorm1d(8), nn::Tanh(), nn::Dropout(0.25), nn::Dense(8, 2)};
}

void check_same_state(const nn::Module& traced, const nn::Module& eager) {
    for (size_t i = 0; i < eager.parameters().size(); ++i) {
        CHECK_THAT(traced.parameters()[i].value(), near(eager.parameters()[i].value(), 1e-5));
        CHECK_THAT(traced.parameters()[i].grad(), near(eager.parameters()[i].grad(), 1e-5));
        CHECK(traced.parameters()[i].has_grad() == eager.parameters()[i].has_grad());
    }
    for (size_t i = 0; i < eager.named_buffers().size(); ++i)
        CHECK_THAT(traced.named_buffers()[i].second.value(), near(eager.named_buffers()[i].second.value(), 1e-5));
}

} // namespace

TEST_CASE("every call of a traced step is one eager step") {
    const auto train = [](bool traced) {
        const nn::Sequential net = small_net();
        optim::SGD sgd(net.parameters(), {.lr = 0.05, .momentum = 0.9});
        const auto step = [&](Tensor x, Tensor y) {
            const Tensor loss = mse_loss(net(x), y);
            sgd.zero_grad();
            loss.backward();
            optim::clip_grad_norm(net.parameters(), 0.5);
            sgd.step();
            return loss;
        };
        const auto fast = trace(step);
        std::vector<Tensor> losses;
        for (int i = 0; i < 6; ++i) {
            const Tensor x = randn({5, 3}), y = randn({5, 2});
            losses.push_back((traced ? fast(x, y) : step(x, y)).detach());
        }
        CHECK(fast.trace_count() == (traced ? 1 : 0));
        return std::pair(net, stack(losses));
    };
    const auto [eager, eager_losses] = train(false);
    const auto [traced, traced_losses] = train(true);
    CHECK_THAT(traced_losses, near(eager_losses, 1e-5));
    check_same_state(traced, eager);
}

TEST_CASE("the trace of a matrix is still an op") { CHECK(trace(Variable(eye(3))).item<float>() == 3); }

TEST_CASE("the rate and the step count are read on every call") {
    const Variable w(tensor(1.F)), v(tensor(1.F)), u(tensor(1.F));
    optim::SGD sgd({w}, {.lr = 0.1});
    const auto step = trace([&] { sgd.minimize(w * 1); });
    step();
    sgd.set_lr(0.01);
    step();
    CHECK_THAT(w.value(), near(tensor(0.89F)));
    CHECK(step.trace_count() == 1);

    optim::Adam traced({v}, {.lr = 0.1}), eager({u}, {.lr = 0.1});
    const auto adam_step = trace([&] { traced.minimize(v * v); });
    for (int i = 0; i < 5; ++i) {
        adam_step();
        eager.minimize(u * u);
    }
    CHECK_THAT(v.value(), near(u.value()));
    CHECK_ERROR(trace([&] { sgd.set_lr(1); })(), "set_lr", "between steps");
}

TEST_CASE("reading a traced value is an error that points to cond, and changes nothing") {
    const Variable w(tensor(1.F));
    const auto f = trace([&](Tensor x) {
        w.assign(w + 1);
        return sum(x).item<float>() > 0 ? 2 * x : -x;
    });
    CHECK_ERROR(f(ones(2)), "item", "cond");
    CHECK(w.item<float>() == 1);
    CHECK_THAT(trace([](Tensor x) { return x * (tensor(2.F) + 1).item<float>(); })(ones(2)), equals(full(2, 3.F)));
}

TEST_CASE("a trace draws what the eager run draws, and follows the mode") {
    const nn::Dropout drop(0.5);
    const auto f = trace([&](Tensor x) { return drop(x); });
    const Tensor x = ones(64);
    manual_seed(5);
    const Tensor first = drop(x), second = drop(x);
    manual_seed(5);
    CHECK_THAT(f(x), equals(first));
    CHECK_THAT(f(x), equals(second));
    drop.eval();
    CHECK_THAT(f(x), equals(x));
    drop.train();
    CHECK(sum(f(x) == 0).item<int>() > 0);
    CHECK(f.trace_count() == 2);

    const auto seeded = trace([] { return rand(3, Generator(7)); });
    for (int call = 0; call < 2; ++call) CHECK_THAT(seeded(), equals(rand(3, Generator(7))));
}

TEST_CASE("modes that the function sets are set by every call") {
    const nn::Dropout drop(0.5);
    const auto evaluate = trace([&](Tensor x) {
        drop.eval();
        return drop(x);
    });
    for (int call = 0; call < 2; ++call) {
        drop.train();
        CHECK_THAT(evaluate(ones(9)), equals(ones(9)));
        CHECK_FALSE(drop.is_training());
    }
    CHECK(evaluate.trace_count() == 1);
}

TEST_CASE("each signature has its trace, in a bounded cache") {
    const auto average = trace([](Tensor x) { return mean(x); });
    CHECK(average(tensor({2.F, 4.F})).item<float>() == 3);
    CHECK(average(tensor({3.F, 6.F, 9.F})).item<float>() == 6);
    CHECK(average(tensor({3., 6., 9.})).dtype() == f64);
    const auto in_use = [] { return memory_stats().reserved_bytes - memory_stats().cached_bytes; };
    int64_t halfway = 0;
    for (int length = 1; length <= 10'000; ++length) {
        if (average(ones(length)).item<float>() != 1) FAIL(length);
        if (length == 5000) halfway = in_use();
    }
    CHECK(in_use() <= halfway + 4096);
}

TEST_CASE("no later call changes a result, an argument or a value that was taken from a variable") {
    const Variable w(ones(3));
    optim::SGD sgd({w}, {.lr = 1});
    const auto step = trace([&](Tensor x) {
        const Tensor before = w.value();
        sgd.minimize(sum(w * x));
        x += 1;
        return std::tuple{before, x, slice(x * 2, 0, 1), w.value()};
    });
    const Tensor x = ones(3);
    const auto [before, more, part, after] = step(x);
    const Tensor gradient = w.grad();
    step(full(3, 5.F));
    CHECK_THAT(x, equals(ones(3)));
    CHECK_THAT(before, equals(ones(3)));
    CHECK_THAT(more, equals(full(3, 2.F)));
    CHECK_THAT(part, equals(full(2, 4.F)));
    CHECK_THAT(after, equals(zeros(3)));
    CHECK_THAT(gradient, equals(ones(3)));
}

TEST_CASE("gradients accumulate over calls, and frozen or converted variables are seen") {
    const Variable a(tensor(2.F)), b(tensor(3.F));
    const auto f = trace([&] { (a * b).backward(); });
    f();
    f();
    CHECK(a.grad().item<float>() == 6);
    b.freeze();
    f();
    CHECK_FALSE(b.has_grad());
    a.to(f64);
    f();
    CHECK_THAT(a.grad(), equals(tensor(12.)));
}

TEST_CASE("a traced function is differentiated from outside, to any order") {
    const Variable w(tensor({0.5, -1.5})), x(tensor({2., 0.25}));
    const auto plain = [&](Tensor v) { return std::pair{sum(tanh(w * v) * v), exp(v.detach()) * v * v}; };
    const auto traced = trace(plain);
    const auto orders = [&](const auto& f) {
        const auto [a, b] = f(x * 1);
        std::vector<Tensor> all;
        Tensor y = a * sum(b);
        for (int order = 0; order < 3; ++order) {
            const std::vector<Tensor> g = grad(y, {w, x}, {.create_graph = true});
            all.push_back(cat(g).detach());
            y = sum(g[0] * g[1]);
        }
        return stack(all);
    };
    for (int call = 0; call < 2; ++call) CHECK_THAT(orders(traced), near(orders(plain), 1e-12));

    sum(traced(x * 1).second).backward();
    CHECK_FALSE(w.has_grad());
    CHECK(x.has_grad());
    const NoGrad no_grad;
    CHECK_FALSE(traced(x * 1).first.requires_grad());
}

TEST_CASE("users' gradients and hooks act once, inside or outside") {
    const Variable w(tensor(3.F));
    register_hook(w, [](const Tensor& g) { return g * 2; });
    const auto f = trace([&](Tensor x) {
        const Tensor h = w * x, scale = x * 10;
        return with_gradient("scaled", h, {h}, [scale](const Tensor& g) { return g * scale; });
    });
    for (const float x : {1.F, 2.F}) CHECK(grad(f(tensor(x)), {w})[0].item<float>() == 20 * x * x);
    CHECK(trace([&](Tensor x) { return grad(f(x), {w})[0]; })(tensor(2.F)).item<float>() == 80);
}

TEST_CASE("backward() to a tracked argument reaches the variables behind it") {
    const Variable w(tensor(3.F));
    const auto f = trace([](Tensor x) { (x * x).backward(); });
    f(w * 2);
    f(w);
    CHECK(w.grad().item<float>() == 24 + 6);
    CHECK_ERROR(f.graph(w * 2), "tracked argument");
}

TEST_CASE("arguments and results may be structures, and other arguments are part of the signature") {
    struct Result {
        std::vector<Tensor> parts;
        Tensor absent;
        int count;
    };
    const auto f = trace([](const std::vector<Tensor>& xs, double scale, const std::string& how) {
        return Result{{xs[0] * scale, how == "sum" ? xs[0] + xs[1] : xs[1]}, {}, 7};
    });
    const std::vector xs{ones(2), full(2, 3.F)};
    CHECK_THAT(f(xs, 2., std::string("sum")).parts[1], equals(full(2, 4.F)));
    const Result result = f(xs, 5., std::string("last"));
    CHECK_THAT(result.parts[0], equals(full(2, 5.F)));
    CHECK_THAT(result.parts[1], equals(xs[1]));
    CHECK((!result.absent.defined() && result.count == 7));

    const auto flat = trace([](Tensor x) { return reshape(x, -1) + 0; });
    const Tensor square = reshape(arange(4), {2, 2});
    for (const Tensor& x : {square, transpose(square, 0, 1), expand(square[0], {2, 2})})
        CHECK_THAT(flat(x), equals(reshape(x, -1)));
}

TEST_CASE("a named function is one node of its caller's graph") {
    const Variable w(tensor(2.F));
    const auto cube = trace("cube", [&](Tensor x) { return w * x * x * x; });
    const auto twice = trace([&](Tensor x) { return cube(cube(x)); });
    {
        const NoGrad no_grad;
        CHECK(twice.graph(tensor(1.F)).node_count() == 2);
        CHECK(twice(tensor(1.F)).item<float>() == 16);
        CHECK(cube.trace_count() == 1);
    }
    CHECK(grad(twice(tensor(1.F)), {w})[0].item<float>() == 32);
    CHECK(trace([&](Tensor x) { return grad(twice(x), {w})[0]; })(tensor(1.F)).item<float>() == 32);

    const Graph graph = cube.graph(tensor(1.F));
    CHECK(trace([&](Tensor x) { return graph(x + 1)[0]; })(tensor(1.F)).item<float>() == 16);
    CHECK_ERROR(graph(ones(2)), "cube", "input0", "f32[]", "f32[2]");
    CHECK_ERROR(graph(w), "no gradient");
}

TEST_CASE("a step that calls named functions trains as it does eagerly") {
    const auto train = [](bool traced) {
        const nn::Sequential net = small_net();
        const Variable unused(ones(2)), scale(ones({2, 5}));
        std::vector<Variable> all = net.parameters();
        all.insert(all.end(), {unused, scale});
        optim::SGD sgd(all, {.lr = 0.05, .weight_decay = 0.1});
        const auto model = [&](Tensor x, Tensor factor, Tensor) { return std::pair{net(x) * factor, unused * 2}; };
        const auto inner = trace("model", model);
        const auto outer = trace("outer", [&](Tensor x) { return inner(x, transpose(scale, 0, 1), unused * 3).first; });
        const auto plain = [&](Tensor x) { return model(x, transpose(scale, 0, 1), unused * 3).first; };
        const auto step = [&](const auto& f, Tensor x) {
            const Tensor first = f(x);
            sgd.minimize(sum(first) + sum(square(f(x * 2))));
        };
        const auto fast = trace([&](Tensor x) { step(outer, x); });
        for (int i = 0; i < 3; ++i) traced ? fast(randn({5, 3})) : step(plain, randn({5, 3}));
        CHECK_FALSE(unused.has_grad());
        Tensor values = zeros(0);
        for (const Variable& parameter : all) values = cat({values, flatten(parameter.value())});
        return values;
    };
    CHECK_THAT(train(true), near(train(false), 1e-4));
}

TEST_CASE("a trace never uses an optimizer that has gone") {
    const Variable w(tensor(1.F));
    auto sgd = std::make_unique<optim::SGD>(std::vector{w}, optim::SGDOptions{.lr = 1});
    const auto step = trace([&] { sgd->minimize(w * 1); });
    step();
    const Graph graph = step.graph();
    sgd = std::make_unique<optim::SGD>(std::vector{w}, optim::SGDOptions{.lr = 10});
    step();
    CHECK(w.item<float>() == -10);
    CHECK_ERROR(graph(), "SGD", "trace again");
    CHECK_ERROR(trace([&] { optim::SGD({w}, {.lr = 1}).minimize(w * 1); })(), "SGD", "make it outside");
}

TEST_CASE("an error in a kernel leaves the function usable, and threads share one") {
    const auto loss = trace([](Tensor x, Tensor y) { return cross_entropy(x, y); });
    CHECK_ERROR(loss(zeros({1, 2}), tensor({5})), "cross_entropy");
    std::atomic<int> wrong = 0;
    const auto work = [&](int64_t label) {
        const Tensor x = tensor({0.F, 1.F}, {1, 2}), y = tensor({label});
        for (int i = 0; i < 2000; ++i) wrong += loss(x, y).item<float>() != cross_entropy(x, y).item<float>();
    };
    std::thread other(work, 0);
    work(1);
    other.join();
    CHECK(wrong == 0);
}

TEST_CASE("a long graph writes in place, and a steady call takes no memory from the system") {
    const auto fill = trace([](Tensor x) {
        for (int64_t i = 0; i < 25'000; ++i) x.set(i + 1, x[i] + 1);
        return x;
    });
    CHECK_THAT(slice(fill(zeros(1 << 20)), 0, 0, 25'001), equals(arange(25'001, f32)));
    const int64_t before = memory_stats().system_allocations;
    CHECK(sum(fill(ones(1 << 20)) > 1).item<int>() == 25'000);
    CHECK(memory_stats().system_allocations <= before + 4);
}

} // namespace reel::testing
