#include "../support/matchers.hpp"

#include <catch2/generators/catch_generators.hpp>

namespace reel::testing {
namespace {

using Inputs = std::vector<Tensor>;

Tensor squared_length(const Tensor& x) { return sum(x * x); }

} // namespace

TEST_CASE("vjp, jvp and jacobian agree with the derivative of tanh(A x)") {
    const Tensor a = randn({4, 3}, f64), x = randn(3, f64), u = randn(4, f64), v = randn(3, f64);
    const auto f = [&](const Tensor& in) { return tanh(matmul(a, in)); };
    const Tensor expected = reshape(1 - f(x) * f(x), {4, 1}) * a;
    CHECK_THAT(jacobian(f, x), near(expected, 1e-12));
    CHECK_THAT(jacobian(f, x, {.forward_mode = true}), near(expected, 1e-12));
    const auto [output, pulled] = vjp(f, x, u);
    CHECK_THAT(output, equals(f(x)));
    CHECK_THAT(pulled, near(matmul(u, expected), 1e-12));
    CHECK_THAT(jvp(f, x, v).product, near(matmul(expected, v), 1e-12));
    CHECK_FALSE((output.requires_grad() || pulled.requires_grad()));
}

TEST_CASE("the hessian of x A x is A plus its transpose") {
    const Tensor a = randn({3, 3}, f64), x = randn(3, f64), v = randn(3, f64), expected = a + transpose(a, 0, 1);
    const auto f = [&](const Tensor& in) { return matmul(in, matmul(a, in)); };
    CHECK_THAT(hessian(f, x), near(expected, 1e-12));
    CHECK_THAT(hvp(f, x, v).product, near(matmul(expected, v), 1e-12));
    CHECK_THAT(jacobian([&](const Tensor& in) { return jacobian(f, in); }, x), near(expected, 1e-12));
    CHECK_THAT(hessian([](const Tensor& in) { return sum(in); }, x), equals(zeros({3, 3}, f64)));
}

TEST_CASE("several inputs get a block each, with zeros for one that is unused") {
    const auto f = [](const Inputs& in) { return in[0] * in[0] * in[1]; };
    const Inputs point{tensor({1.F, 2.F}), tensor(3.F), ones({1, 3}, f64)};
    const Inputs blocks = jacobian(f, point, {.forward_mode = GENERATE(false, true)});
    CHECK_THAT(blocks[0], equals(tensor({6.F, 0.F, 0.F, 12.F}, {2, 2})));
    CHECK_THAT(blocks[1], equals(tensor({1.F, 4.F})));
    CHECK_THAT(blocks[2], equals(zeros({2, 1, 3}, f64)));
    CHECK_THAT(jvp(f, point, {ones(2), tensor(10.F), ones({1, 3})}).product, equals(tensor({16.F, 52.F})));
    CHECK_THAT(vjp(f, {point[0], point[0]}, ones(2)).product[1], equals(tensor({1.F, 4.F})));

    const auto second = hessian([&](const Inputs& in) { return sum(f(in)); }, point);
    CHECK_THAT(second[0][1], equals(tensor({2.F, 4.F})));
    CHECK_THAT(second[1][1], equals(tensor(0.F)));
    CHECK(second[2][0].shape() == Shape{1, 3, 2});
}

TEST_CASE("empty and constant functions have derivatives of the right shape") {
    const bool forward_mode = GENERATE(false, true);
    CHECK(jacobian([](const Tensor& x) { return x * 2; }, ones({0, 2}), {.forward_mode = forward_mode}).shape() ==
          Shape{0, 2, 0, 2});
    CHECK_THAT(jacobian([](const Tensor&) { return ones(3); }, ones(2), {.forward_mode = forward_mode}),
               equals(zeros({3, 2})));
    CHECK_THAT(jacobian([](const Tensor& x) { return x; }, ones(2), {.forward_mode = forward_mode}), equals(eye(2)));
}

TEST_CASE("derivatives touch no gradient and no tape outside, and work under NoGrad") {
    const Variable w(tensor({1.F, 2.F}));
    const Tensor h = w * w;
    CHECK_THAT(vjp([&](const Tensor& x) { return sum(x * h); }, h).product, equals(h.detach()));
    CHECK_FALSE(w.has_grad());
    sum(h).backward();
    const NoGrad guard;
    CHECK_THAT(hessian(squared_length, w), equals(2 * eye(2)));
    CHECK_FALSE((w * 2).requires_grad());
}

TEST_CASE("with create_graph, derivatives are differentiable in the point, the vector and captured tensors") {
    const auto all = [](const Inputs& in) {
        const auto f = [&](const Tensor& x) { return sin(x * in[1]) * sum(x); };
        const auto total = [&](const Tensor& x) { return squared_length(f(x)); };
        return cat({vjp(f, in[0], in[2], {.create_graph = true}).product,
                    jvp(f, in[0], in[2], {.create_graph = true}).product,
                    hvp(total, in[0], in[2], {.create_graph = true}).product,
                    flatten(jacobian(f, in[0], {.create_graph = true})),
                    flatten(jacobian(f, in[0], {.create_graph = true, .forward_mode = true})),
                    flatten(hessian(total, in[0], {.create_graph = true}))});
    };
    CHECK(gradcheck(all, {randn(2), randn(2), randn(2)}));
}

TEST_CASE("derivatives refuse what does not fit") {
    const auto same = [](const Tensor& x) { return x; };
    CHECK_ERROR(vjp(same, ones(2)), "vjp", "[2]");
    CHECK_ERROR(vjp(same, ones(2), ones(3)), "vjp", "[2]", "[3]");
    CHECK_ERROR(jvp(same, ones(2), ones(1)), "jvp", "[2]", "[1]");
    CHECK_ERROR(hessian(same, ones(2)), "hessian", "single number", "[2]");
    CHECK_ERROR(jacobian(same, arange(2)), "jacobian", "i64");
    CHECK_ERROR(jacobian([](const Tensor& x) { return x > 0; }, ones(2)), "jacobian", "boolean");
    CHECK_ERROR(jacobian(same, ones(20'000'000)), "out of memory");
}

} // namespace reel::testing
