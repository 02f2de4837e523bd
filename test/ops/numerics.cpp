// Points where a plain formula overflows, loses its digits or has no slope. Expected values are PyTorch's.
#include "../support/matchers.hpp"

#include <catch2/generators/catch_generators.hpp>

#include <cmath>
#include <numbers>

namespace reel::testing {
namespace {

/// Checks f and its slope at 67 copies of x, so in the vector body and in the tail, fused and recorded.
void check_point(Tensor (*f)(const Tensor&), double x, double value, double slope) {
    for (const DType dtype : floating_dtypes)
        for (const bool create_graph : {false, true}) {
            CAPTURE(x, dtype, create_graph);
            const Variable input(full(67, x, dtype));
            const Tensor output = f(input);
            CHECK_THAT(output, near(full(67, value, dtype)));
            CHECK_THAT(grad(sum(output), {input}, {.create_graph = create_graph})[0], near(full(67, slope, dtype)));
        }
}

Tensor gradient_at(const Tensor& x, Tensor (*f)(const Tensor&)) {
    const Variable input(x);
    return grad(sum(f(input)), {input})[0];
}

} // namespace

TEST_CASE("negation turns the sign of zero") {
    for (const DType dtype : floating_dtypes) CHECK_THAT(1 / -zeros(67, dtype), equals(full(67, -inf, dtype)));
}

TEST_CASE("the logarithm of a denormal double") {
    CHECK_THAT(log(full(67, 0x1p-1060, f64)), near(full(67, -1060 * std::numbers::ln2, f64), 1e-15));
}

TEST_CASE("powers and roots at zero") {
    check_point([](const Tensor& x) { return pow(x, 0); }, 0, 1, 0);
    check_point([](const Tensor& x) { return pow(x, 1); }, 0, 0, 1);
    check_point([](const Tensor& x) { return pow(x, 2); }, 0, 0, 0);
    check_point([](const Tensor& x) { return pow(x, 2.5); }, 0, 0, 0);
    check_point([](const Tensor& x) { return pow(x, 0.5); }, 0, 0, inf);
    check_point([](const Tensor& x) { return pow(x, -1); }, 0, inf, -inf);
    check_point([](const Tensor& y) { return pow(0, y); }, 0, 1, 0);
    check_point([](const Tensor& y) { return pow(0, y); }, -1, inf, -inf);
    check_point(sqrt, 0, 0, inf);
    check_point(log, 0, -inf, inf);
}

TEST_CASE("pow of two tensors at zero, a negative base and infinity") {
    const Variable x(tensor({0., 0., 0., 0., -2., 2., inf})), y(tensor({0., 1., 2., -1., 2., 0., 0.}));
    const Tensor power = pow(x, y);
    sum(power).backward();
    CHECK_THAT(power, equals(tensor({1., 0., 0., inf, 4., 1., 1.})));
    CHECK_THAT(x.grad(), equals(tensor({0., 1., 0., -inf, -4., 0., 0.})));
    CHECK_THAT(y.grad(), near(tensor({0., 0., 0., -inf, nan, std::numbers::ln2, inf}), 1e-15));
}

TEST_CASE("the gradient of a quotient does not overflow in the divisor's square") {
    const Variable divisor(tensor(1e25F));
    (tensor(1e30F) / divisor).backward();
    CHECK_THAT(divisor.grad(), Holds(Plain({}, -1e-20), f32, {1e-6}));
}

TEST_CASE("activations saturate without NaN") {
    for (const double far : {300., 1000., inf}) {
        check_point(sigmoid, far, 1, 0);
        check_point(sigmoid, -far, 0, 0);
        check_point(tanh, far / 3, 1, 0);
        check_point(tanh, -far / 3, -1, 0);
    }
}

TEST_CASE("relu is flat at zero and passes NaN on") {
    check_point(relu, 0, 0, 0);
    check_point(relu, -inf, 0, 0);
    check_point(relu, inf, inf, 1);
    check_point(relu, nan, nan, 1);
}

TEST_CASE("tied maxima share the gradient") {
    const auto top = [](const Tensor& x) { return max(x, -1); };
    CHECK_THAT(gradient_at(tensor({4.F, 9.F, 9.F, 1.F}), top), equals(tensor({0.F, .5F, .5F, 0.F})));
    CHECK_THAT(gradient_at(tensor({-inf, -inf, 1., 2.}, {2, 2}), top), equals(tensor({.5, .5, 0., 1.}, {2, 2})));
    CHECK_THAT(gradient_at(ones(67), top), near(full(67, 1. / 67)));
}

TEST_CASE("max and argmax find NaN in each place") {
    const int64_t length = GENERATE(3, 67);
    for (int64_t place = 0; place < length; ++place) {
        const Tensor x = where(arange(length) == place, nan, arange(length));
        CHECK(std::isnan(max(x).item<float>()));
        CHECK(argmax(x).item<int64_t>() == place);
    }
}

TEST_CASE("where does not hide a NaN gradient from the branch that it drops") {
    const auto guarded_log = [](const Tensor& x) { return where(x > 0, log(x), 0); };
    check_point(guarded_log, 0, 0, nan);
    check_point(guarded_log, 4, std::log(4.), 0.25);
}

TEST_CASE("softmax takes huge and masked logits") {
    CHECK_THAT(softmax(full(67, 1000.), 0), near(full(67, 1. / 67)));
    CHECK_THAT(log_softmax(full(67, -1e30), 0), near(full(67, -std::log(67.))));
    CHECK_THAT(softmax(tensor({-inf, -inf}), 0), equals(tensor({nan, nan})));

    const DType dtype = GENERATE(f32, f64);
    const auto of = [&](std::initializer_list<double> values) { return tensor(values).to(dtype); };
    const Tensor masked = of({-inf, 0, 0});
    CHECK_THAT(softmax(masked, 0), equals(of({0, .5, .5})));
    CHECK_THAT(gradient_at(masked, [](const Tensor& x) { return softmax(x, 0) * tensor({1, 2, 3}); }),
               near(of({0, -.25, .25})));
    CHECK_THAT(gradient_at(masked, [](const Tensor& x) { return select(log_softmax(x, 0), 0, 1); }),
               near(of({0, .5, -.5})));
    CHECK_THAT(gradient_at(masked, [](const Tensor& x) { return cross_entropy(x, tensor(1)); }),
               near(of({0, -.5, .5})));
}

TEST_CASE("masked logits take no share of a long row") {
    const Tensor kept = arange(67) % 2 == 1, logits = where(kept, 0, -inf);
    CHECK_THAT(softmax(logits, 0), near(kept / 33));
    CHECK_THAT(gradient_at(logits, [](const Tensor& x) { return softmax(x, 0) * arange(67); }),
               near(kept * (arange(67) - 33) / 33, 1e-5));
}

TEST_CASE("a layer norm made of ops keeps its digits far from zero") {
    const auto standardized = [](const Tensor& x) {
        return (x - mean(x, -1, true)) * rsqrt(var(x, -1, {.correction = 0, .keepdim = true}) + 1e-5);
    };
    const Tensor row = tensor({30000.F, 30001.F, 30002.F}), expected = tensor({-1.22474F, 0.F, 1.22474F});
    for (const Shape& counts : {Shape{1}, Shape{67}, Shape{67, 1}})
        CHECK_THAT(standardized(tile(row, counts)), near(tile(expected, counts), 1e-5));
}

TEST_CASE("cross_entropy of a confidently wrong model is finite") {
    const Variable logits(tensor({1000.F, -1000.F, 0.F}, {1, 3}));
    const Tensor loss = cross_entropy(logits, tensor({1}));
    loss.backward();
    CHECK_THAT(loss, equals(tensor(2000.F)));
    CHECK_THAT(logits.grad(), equals(tensor({1.F, -1.F, 0.F}, {1, 3})));
}

TEST_CASE("cross_entropy leaves ignored labels out, and is zero if all are") {
    const int64_t rows = GENERATE(2, 67);
    const Variable logits(zeros({rows, 4}));
    CHECK_THAT(cross_entropy(logits, where(arange(rows) % 2 == 0, 1, -100)), near(tensor(1.386294F)));
    const Tensor loss = cross_entropy(logits, full(rows, -100));
    CHECK_THAT(loss, equals(tensor(0.F)));
    CHECK_THAT(grad(loss, {logits}, {.create_graph = GENERATE(false, true)})[0], equals(zeros({rows, 4})));
}

TEST_CASE("sums stay exact past 2^24 terms along every axis") {
    const Tensor x = ones({18'000'000, 2});
    CHECK_THAT(sum(x, 0), equals(full(2, 18e6)));
    CHECK_THAT(sum(transpose(x, 0, 1), 1), equals(full(2, 18e6)));
    CHECK_THAT(sum(reshape(x, {2, -1}), 1), equals(full(2, 18e6)));
    CHECK_THAT(sum(x), equals(tensor(36e6F)));
    CHECK_THAT(mean(x, 0), equals(ones(2)));
}

TEST_CASE("the mean of millions of inexact terms keeps its digits") {
    const Shape shape = GENERATE(Shape{4'000'000, 1}, Shape{1'000'000, 3}, Shape{4000, 1100});
    CHECK_THAT(mean(full(shape, 0.1), 0), Holds(Plain(shape[1], 0.1), f32, {1e-5}));
}

TEST_CASE("sums over nothing are zero") {
    CHECK_THAT(sum(zeros({0, 3}), 0), equals(zeros(3)));
    CHECK_THAT(matmul(zeros({2, 0}), zeros({0, 3})), equals(zeros({2, 3})));
}

} // namespace reel::testing
