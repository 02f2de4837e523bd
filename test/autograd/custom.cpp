// Users' own functions and elementwise ops, and the checker that they use on them.
#include "../support/matchers.hpp"

#include <reel/autograd/custom_elementwise.hpp>

#include <catch2/generators/catch_generators.hpp>

#include <cmath>

namespace reel::testing {
namespace {

using Inputs = std::vector<Tensor>;

Tensor cube(const Tensor& x) {
    return with_gradient("cube", pow(x.detach(), 3), {x}, [=](const Tensor& upstream) { return 3 * x * x * upstream; });
}

/// As if by another library: no op of reel's sees the numbers.
Tensor by_hand(const Tensor& x, double (*f)(double)) {
    std::vector<double> values = x.to_vector<double>();
    for (double& value : values) value = f(value);
    return tensor(values, x.shape()).to(x.dtype());
}

Tensor exp_by_hand(const Tensor& x) {
    return with_gradient("exp_by_hand", by_hand(x, std::exp), {x},
                         [](const Tensor& upstream, const Tensor& y) { return upstream * y; });
}

constexpr auto swish = custom_elementwise<"swish">([](auto x) { return x * sigmoid(x); });
constexpr auto snake = custom_elementwise<"snake">(
    [](auto x, auto a) { return x + square(sin(a * x)) / a; }, [](auto x, auto a) { return 1 + sin(2 * a * x); },
    [](auto x, auto a) { return (x * sin(2 * a * x) - square(sin(a * x)) / a) / a; });
constexpr auto blend = custom_elementwise<"blend">([](auto a, auto b, auto t) { return where(t > 0, a * t, exp(b)); });

} // namespace

TEST_CASE("a user's function has the gradients that it was given, to any order") {
    CHECK(gradcheck(cube, randn({2, 3}), {.order = 3}));
    CHECK(gradcheck(exp_by_hand, randn({2, 3}), {.order = 3}));

    const Variable w(tensor({0.4F, 1.7F}));
    const Tensor rounded = with_gradient("straight_through", round(w), {w}, [](const Tensor& g) { return g; });
    sum(rounded * rounded).backward();
    CHECK_THAT(w.grad(), equals(tensor({0.F, 4.F})));
    CHECK_FALSE(cube(ones(2)).requires_grad());
    const NoGrad guard;
    CHECK_FALSE(cube(w).requires_grad());
}

TEST_CASE("a user's function of several inputs runs its gradient once, and the tape undoes broadcasting") {
    const Variable a(ones({2, 1})), b(full(3, 2., f64)), unused(ones(4));
    int calls = 0;
    const Tensor x = a, y = b;
    const auto backward = [=, &calls](const Tensor& upstream) {
        ++calls;
        return std::tuple{upstream * y, upstream * x, Tensor(), Tensor()};
    };
    sum(with_gradient("product", x * y, {a, b, unused, arange(2)}, backward)).backward();
    CHECK(calls == 1);
    CHECK_THAT(a.grad(), equals(full({2, 1}, 6.)));
    CHECK_THAT(b.grad(), equals(full(3, 2., f64)));
    CHECK_THAT(unused.grad(), equals(zeros(4)));
}

TEST_CASE("a user's gradient of the wrong form is an error that names the function") {
    const Variable w(ones(2));
    const auto same = [](const Tensor& upstream) { return upstream; };
    CHECK_ERROR(sum(with_gradient("mine", ones(2), {w, w}, same)).backward(), "mine", "2 inputs", "returned 1");
    CHECK_ERROR(sum(with_gradient("mine", ones(3), {w}, same)).backward(), "mine", "[3]", "[2]");
    CHECK_ERROR(with_gradient("mine", Tensor(), {w}, same), "mine", "undefined");
    const Tensor y = sum(with_gradient(std::string("named ") + "at run time", ones(2), {w}, same));
    y.backward();
    CHECK_ERROR(grad(y, {w}), "already freed");
}

TEST_CASE("a gradient that was computed off the tape refuses to be differentiated") {
    const auto twice = [](const Tensor& x) {
        const auto doubled = [](const Tensor& t) { return by_hand(t, [](double v) { return 2 * v; }); };
        return with_gradient("twice", doubled(x), {x}, doubled);
    };
    const Variable w(tensor(3.));
    const Tensor slope = grad(twice(w), {w}, {.create_graph = true})[0];
    CHECK(slope.item<double>() == 2);
    CHECK_ERROR((slope + w).backward(), "twice", "no gradient of its own");
    CHECK_ERROR(jvp(twice, ones(2), ones(2)), "twice");
}

TEST_CASE("a long chain of users' functions is freed without recursion, and a pass frees what they captured") {
    const Variable w(tensor(1.));
    Tensor y = w;
    for (int i = 0; i < 200'000; ++i) y = cube(y);
    y = {};

    const auto captured = std::make_shared<int>();
    y = with_gradient("holds", w, {w}, [captured](const Tensor& upstream) { return upstream; });
    CHECK(captured.use_count() == 2);
    y.backward();
    CHECK(captured.use_count() == 1);
}

TEST_CASE("a user's elementwise op equals its composition on any layout and dtype") {
    const DType dtype = GENERATE(f32, f64);
    const int64_t rows = GENERATE(0, 1, 1000);
    const Tensor x = transpose(randn({67, rows}, dtype), 0, 1), a = rand(67, dtype) + 1;
    CHECK_THAT(swish(x), near(x / (1 + exp(-x))));
    CHECK_THAT(snake(x, a), near(x + pow(sin(a * x), 2) / a));
    CHECK_THAT(snake(x, 2), near(x + pow(sin(2 * x), 2) / 2));
    CHECK_THAT(blend(a, 0.5, x), near(where(x > 0, a * x, std::exp(0.5))));
    CHECK_THAT(swish(arange(3)), near(swish(arange(3, f32))));
    CHECK_ERROR(snake(x, ones(5)), "snake", "[5]");
}

TEST_CASE("a user's elementwise op has gradients of any order, given or not") {
    const Tensor x = randn({2, 3}), a = rand(3) + 1;
    CHECK(gradcheck(swish, x, {.order = 3}));
    CHECK(gradcheck([](const Inputs& in) { return snake(in[0], in[1]); }, {x, a}, {.order = 2}));
    CHECK(gradcheck([](const Tensor& in) { return snake(in, 0.3); }, x, {.order = 2}));
    CHECK(gradcheck([](const Inputs& in) { return blend(in[0], in[1], in[2]); }, {a, tensor(0.5), x}, {.order = 2}));
    CHECK(gradcheck([](const Tensor& in) { return blend(in, in, in); }, x, {.order = 2}));

    const Variable w(x);
    sum(swish(w)).backward();
    CHECK_THAT(w.grad(), near(grad(sum(silu(w)), {w})[0]));
}

TEST_CASE("gradcheck finds a wrong, a missing and a wrong second gradient") {
    const auto wrong = [](const Inputs& in) {
        return with_gradient("wrong", in[1] * 2, {in[1]}, [](const Tensor& g) { return g * tensor({2., 2.5}); });
    };
    const Inputs point{arange(2), ones(2)};
    CHECK_ERROR(gradcheck(wrong, point), "gradcheck", "order 1", "element 1 of input 1", "2.5");
    CHECK_FALSE(gradcheck(wrong, point, {.raise_exception = false}));
    CHECK_ERROR(gradcheck([](const Tensor& x) { return detach(x * 2); }, ones(1)), "is 0", "give 2");
    CHECK_ERROR(gradcheck([](const Tensor& x) { return sqrt(x); }, zeros(1)), "gradcheck");

    const auto first_only = [](const Tensor& x) {
        return with_gradient("square", x * x, {x}, [x = x.detach()](const Tensor& g) { return 2 * x * g; });
    };
    CHECK(gradcheck(first_only, ones(2)));
    CHECK_ERROR(gradcheck(first_only, ones(2), {.order = 2}), "order 2");
    CHECK_ERROR(gradcheck(cube, arange(2)), "no floating-point input");
    CHECK_ERROR(gradcheck([](const Tensor& x) { return x.to(f32); }, ones(2)), "f64", "f32");
    CHECK_ERROR(gradcheck(cube, ones(2), {.eps = 0}), "eps");
}

TEST_CASE("gradcheck takes a model's parameters, and leaves them as they were") {
    const nn::Sequential model{nn::Dense(3, 4), nn::Tanh(), nn::Dense(4, 2)};
    const Tensor x = randn({5, 3}, f64);
    const auto output = [&] { return model(x); };
    CHECK_ERROR(gradcheck(output, model.parameters()), "f32", ".to(f64)");
    model.to(f64);
    const Tensor before = output().detach();
    CHECK(gradcheck(output, model.parameters(), {.order = 2}));
    CHECK_THAT(output(), equals(before));
    CHECK_FALSE(model.parameters()[0].has_grad());
}

TEST_CASE("an elementwise lambda may ignore inputs, give a number or a comparison, and assign to its parameters") {
    constexpr auto constant = custom_elementwise<"constant">([](auto) { return 1.5; });
    constexpr auto step = custom_elementwise<"step">([](auto x) { return x > 0; }, [](auto) { return 2; });
    constexpr auto second = custom_elementwise<"second">([](auto, auto y) { return y; });
    constexpr auto grown = custom_elementwise<"grown">([](auto x, auto y) { return sin(x += y); });
    const Variable w(tensor({-1.F, 2.F}));
    CHECK_THAT(constant(w), equals(full(2, 1.5)));
    CHECK_THAT(grad(sum(constant(w)), {w})[0], equals(zeros(2)));
    CHECK_THAT(step(w), equals(tensor({0.F, 1.F})));
    CHECK_THAT(grad(sum(step(w)), {w})[0], equals(full(2, 2.)));
    const auto both = [&](const Inputs& x) { return second(x[0], x[1]) * grown(x[0], x[1]) * grown(0.5, x[0]); };
    CHECK(gradcheck(both, {randn(3), randn({2, 1})}, {.order = 2}));
}

TEST_CASE("gradcheck takes generic lambdas, and lists of one") {
    const Variable w(randn(3, f64));
    CHECK(gradcheck([](const auto& x) { return sin(x); }, randn(3)));
    CHECK(gradcheck([](const auto& x) { return x.front() * x.back(); }, {randn(3), randn(3)}));
    CHECK(gradcheck([](const Inputs& x) { return sin(x[0]); }, {randn(3)}));
    CHECK(gradcheck([&] { return sin(w); }, {w}));
}

} // namespace reel::testing
