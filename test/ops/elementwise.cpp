// Elementwise ops: what the table of ops cannot reach.
#include "../support/matchers.hpp"

#include <reel/cpu/lanes.hpp>

#include <algorithm>
#include <cmath>
#include <sstream>

namespace reel::testing {
namespace {

constexpr int64_t least = std::numeric_limits<int64_t>::min(), greatest = std::numeric_limits<int64_t>::max();

Tensor longs(const std::vector<int64_t>& values) { return tensor(values); }

/// Repeated to 67 elements or more, so that both whole vectors and a tail see each value.
Tensor long_run(const Tensor& x) { return flatten(expand(x, {67, x.numel()})); }

Tensor slope_at(float x, const auto& f) {
    const Variable v(full(67, x));
    return grad(sum(f(v)), {v})[0];
}

/// Runs one generic function on a tensor and on lanes.
void check_on_lanes(const auto& f) {
    using V = cpu::Lanes<double>;
    const std::vector<double> xs{-2.5, -0.75, 0, 0.25, 1.5, 7};
    std::vector<double> results;
    results.reserve(xs.size());
    for (const double x : xs) results.push_back(V(f(V(x))).first());
    CHECK_THAT(tensor(results), near(f(tensor(xs)).to(f64), 1e-15));
}

} // namespace

TEST_CASE("integers divide toward minus infinity, and fmod toward zero") {
    for (const DType dtype : {i32, i64}) {
        const auto of = [&](const std::vector<int64_t>& values) { return long_run(longs(values)).to(dtype); };
        CHECK_THAT(floor_divide(of({7, -7}), 2), equals(of({3, -4})));
        CHECK_THAT(of({7, -7}) % 2, equals(of({1, 1})));
        CHECK_THAT(of({7, -7}) % -2, equals(of({-1, -1})));
        CHECK_THAT(fmod(of({7, -7}), 2), equals(of({1, -1})));
    }
}

TEST_CASE("integer division is exact beyond 2^53, and the least integer over -1 wraps around") {
    const int64_t odd = (int64_t{1} << 53) + 1;
    const Tensor x = long_run(longs({odd, greatest, least, 5}));
    CHECK(equal(floor_divide(x, 3), long_run(longs({odd / 3, greatest / 3, least / 3 - 1, 1}))));
    CHECK(equal(x % 2, long_run(longs({1, 1, 0, 1}))));
    CHECK(equal(floor_divide(x, -1), long_run(longs({-odd, -greatest, least, -5}))));
    CHECK(equal(floor_divide(odd - 2, longs({odd - 2, odd - 1, odd, greatest})), longs({1, 0, 0, 0})));
    CHECK(equal(fmod(x, -1), zeros(x.shape(), i64)));
    CHECK(equal(round(x), x));
    const Tensor least_i32 = full(67, std::numeric_limits<std::int32_t>::min(), i32);
    CHECK(equal(floor_divide(least_i32, -1), least_i32));
    CHECK(equal(least_i32 % -1, zeros(67, i32)));
}

TEST_CASE("integer division by zero is an error, wherever the zero is") {
    CHECK_ERROR(floor_divide(arange(3), 0), "floor_divide", "division by zero", "i64");
    CHECK_ERROR(5 % (arange(100'000) - 99'999), "remainder", "division by zero", "[100000]");
    CHECK_ERROR(fmod(ones(3, u8), 256), "fmod", "division by zero", "u8");
    Tensor x = arange(3);
    CHECK_ERROR(x %= arange(3), "remainder", "division by zero");
    CHECK_THAT(x, equals(arange(3)));
}

TEST_CASE("clamp leaves a side open for none") {
    const Variable x(tensor({-2.F, 2.F}));
    CHECK_THAT(clamp(x, 0, none).detach(), equals(tensor({0.F, 2.F})));
    CHECK_THAT(clamp(x, none, ones(2)).detach(), equals(tensor({-2.F, 1.F})));
}

TEST_CASE("elementwise refusals name the op that was called") {
    CHECK_ERROR(zeros(2) >= zeros(3), "ge: ", "[2] and [3]");
    CHECK_ERROR(zeros(2) < zeros(3), "lt: ", "[2] and [3]");
    CHECK_ERROR(clamp_min(zeros(2), zeros(3)), "clamp_min: ", "[2]", "[3]");
    CHECK_ERROR(clamp(zeros(2, u8), -1, 100), "clamp: ", "-1", "u8");
    CHECK_ERROR(clamp_max(zeros(2, i32), greatest), "clamp_max: ", "9223372036854775807", "i32");
    CHECK_ERROR(minimum(300, zeros(2, u8)), "minimum: ", "300", "u8");
    CHECK_ERROR(hardtanh(zeros(2), 2, 1), "hardtanh: ", "bound 2", "bound 1");
    CHECK_ERROR(hardtanh(arange(2), 0, 1e30), "hardtanh: ", "1e+30", "i64");
    CHECK_ERROR(relu6(zeros(2, boolean)), "relu6: ", "boolean");
    CHECK_ERROR(gelu(arange(2)), "gelu: ", "i64", ".to(f32)");
    CHECK_ERROR(softplus(arange(2)), "softplus: ", "i64");
    CHECK_ERROR(floor(zeros(2, boolean)), "floor: ", "boolean");
    CHECK_ERROR(zeros(2) & 1, "bitwise_and: ", "f32");
    CHECK_ERROR(glu(zeros({4, 3})), "glu: ", "[4, 3]", "odd");
    CHECK_ERROR(glu(zeros(4), 1), "glu: ", "axis 1");
    CHECK_ERROR(allclose(zeros(2), zeros(3)), "allclose: ", "[2]", "[3]");
    CHECK_ERROR(isclose(zeros(2), 0, -1), "isclose: ", "rtol = -1");
}

TEST_CASE("gelu and the logistic loss saturate without NaN") {
    for (const Approximate form : {Approximate::none, Approximate::tanh}) {
        const auto f = [=](const Tensor& x) { return gelu(x, form); };
        CHECK_THAT(f(long_run(tensor({12.F, -20.F}))), equals(long_run(tensor({12.F, 0.F}))));
        CHECK_THAT(slope_at(12, f), equals(ones(67)));
        CHECK_THAT(slope_at(-20, f), equals(zeros(67)));
    }
    CHECK_THAT(log_sigmoid(long_run(tensor({-300.F, 300.F}))), equals(long_run(tensor({-300.F, 0.F}))));
    CHECK_THAT(slope_at(300, [](const Tensor& x) { return softplus(x); }), equals(ones(67)));
}

TEST_CASE("second derivatives of piecewise linear ops are zero, and not missing") {
    const Variable x(tensor({-2.F, 0.5F, 4.F}));
    for (const Tensor& y :
         {abs(x), clamp(x, 0, 1), maximum(x, 1), leaky_relu(x), hardsigmoid(x), fmod(7, x), nan_to_num(x)}) {
        const Tensor slope = grad(sum(y), {x}, {.create_graph = true})[0];
        CHECK_THAT(grad(sum(slope), {x})[0], equals(zeros(3)));
    }
}

TEST_CASE("rows shorter than a vector broadcast and transpose") {
    for (const DType dtype : {u8, f32, f64})
        for (int64_t cols = 2; cols <= 17; ++cols) {
            CAPTURE(dtype, cols);
            const int64_t rows = 1031;
            const Tensor index = reshape(arange(rows * cols), {rows, cols}), x = index.to(dtype);
            const auto plus = [&](const Tensor& other) { return equals((index + other).to(dtype)); };
            CHECK_THAT(x + arange(cols).to(dtype), plus(index % cols));
            CHECK_THAT(x + reshape(arange(rows), {rows, 1}).to(dtype), plus(floor_divide(index, cols)));
            CHECK_THAT(x + transpose(contiguous(transpose(x, 0, 1)), 0, 1), plus(index));
        }
}

TEST_CASE("results too large for the caches are whole") {
    const int64_t rows = 1031, cols = 4099;
    const Tensor x = reshape(arange(rows * cols, f64), {rows, cols});
    const auto holds = [&](const Tensor& y, const auto& expected) {
        const std::vector<double> values = y.to_vector<double>();
        const double* value = values.data();
        bool right = true;
        for (int64_t i = 0; i < rows * cols; ++i) right &= value[i] == static_cast<double>(expected(i));
        return right;
    };
    CHECK(holds(x * 3, [](int64_t i) { return 3 * i; }));
    CHECK(holds(x + arange(cols, f64), [](int64_t i) { return i + i % cols; }));
    CHECK(equal(x - transpose(contiguous(transpose(x, 0, 1)), 0, 1), zeros(x.shape(), f64)));
}

TEST_CASE("a generic function gives the same on lanes as on tensors") {
    check_on_lanes(
        [](auto x) { return x * sigmoid(abs(x)) + softplus(x) + softplus(x, 2, 3) + elu(x) + leaky_relu(x); });
    check_on_lanes([](auto x) { return gelu(x) + gelu(x, Approximate::tanh) + hardtanh(x) + selu(x) + hardswish(x); });
    check_on_lanes([](auto x) { return clamp(x, 0, 1) + minimum(1, x) + clamp_min(x, 0) + lerp(1, x, 0.3) + sign(x); });
    check_on_lanes(
        [](auto x) { return pow(x, 2) + pow(2, x) + pow(abs(x), 1.5) + atan2(1, x) + hypot(x, 2) + xlogy(x, 3); });
    check_on_lanes([](auto x) { return x % 2 + fmod(x, 2) + floor_divide(x, 2) + round(x) + logaddexp(x, 0); });
    check_on_lanes([](auto x) { return where((x > 0) & ~(x > 1), 1, x) + x * (x < 0) + nan_to_num(log(x), 3, 4, 5); });
    check_on_lanes([](auto x) { return logical_xor(gt(x, 0), isclose(x, 7)) | !isfinite(div(1, x)); });
    check_on_lanes([](auto x) { return x *= add(neg(x), 2); });
}

TEST_CASE("activation layers pass their settings on") {
    const Tensor x = tensor({-3.F, -0.5F, 0.25F, 7.F});
    CHECK_THAT(nn::GELU()(x), equals(gelu(x)));
    CHECK_THAT(nn::GELU(Approximate::tanh)(x), equals(gelu(x, Approximate::tanh)));
    CHECK_THAT(nn::ELU(2)(x), equals(elu(x, 2)));
    CHECK_THAT(nn::LeakyReLU(0.5)(x), equals(leaky_relu(x, 0.5)));
    CHECK_THAT(nn::Softplus(2, 3)(x), equals(softplus(x, 2, 3)));
    CHECK_THAT(nn::Hardtanh(-2, 3)(x), equals(hardtanh(x, -2, 3)));
    CHECK_THAT(nn::GLU(0)(reshape(x, {2, 2})), equals(glu(reshape(x, {2, 2}), 0)));
    const nn::Sequential chain{nn::SiLU(),  nn::Mish(),        nn::SELU(),      nn::Hardswish(),
                               nn::ReLU6(), nn::Hardsigmoid(), nn::LogSigmoid()};
    CHECK_THAT(chain(x), equals(log_sigmoid(hardsigmoid(relu6(hardswish(selu(mish(silu(x)))))))));
}

} // namespace reel::testing

TEST_CASE("calls on numbers keep their meaning beside the ops of the same names") {
    using namespace reel;
    using namespace std;
    STATIC_CHECK(is_same_v<decltype(abs(-3) + clamp(5, 0, 1) + (7 % 2 | 4) + !2), int>);
    STATIC_CHECK(
        is_same_v<decltype(atan2(1., 2) + hypot(3, 4) + remainder(5, 3) + fmod(1.F, 2) + lerp(0., 1., 0.5)), double>);
    STATIC_CHECK(is_same_v<decltype(isnan(round(2.5))), bool>);
    const Tensor x = arange(3);
    CHECK(equal(clamp(x, x, x), x));
    ostringstream text;
    text << !x;
    CHECK(text.str().starts_with("tensor([ true, false, false]"));
}
