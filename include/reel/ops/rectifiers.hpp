// Activations made of straight or nearly straight pieces. Only `relu`, `relu6` and `hardtanh` take integers.
#pragma once

#include <reel/core/tensor.hpp>

namespace reel {

[[nodiscard]] Tensor relu(const Tensor& x);
[[nodiscard]] Tensor leaky_relu(const Tensor& x, double negative_slope = 0.01);
/// x clamped to [0, 6].
[[nodiscard]] Tensor relu6(const Tensor& x);
/// For integers the bounds are truncated.
[[nodiscard]] Tensor hardtanh(const Tensor& x, double min = -1, double max = 1);
/// relu6(x + 3) / 6
[[nodiscard]] Tensor hardsigmoid(const Tensor& x);
/// x hardsigmoid(x)
[[nodiscard]] Tensor hardswish(const Tensor& x);

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/core/formula.hpp>
#include <reel/ops/arithmetic.hpp>
#include <reel/ops/clamp.hpp>
#include <reel/ops/compare.hpp>

namespace reel {
namespace detail {

/// The result is above zero where the input is, so the input need not be kept.
struct Relu : Formula<Relu, 1, Typing::same_but_not_boolean, Bending::piecewise_linear> {
    static constexpr const char* name = "relu";
    static auto value(auto x) { return relu(x); }
    static auto backward(First, auto upstream, auto y) { return where(y <= 0, 0, upstream); }
    static constexpr std::uint8_t reads[3] = {reads_output};
    static Tensor gradient(const Backward& b, int) { return SteppedSlope<Relu, First>::of(b.upstream, b.output()); }
};

struct LeakyRelu : Formula<LeakyRelu, 2, Typing::floating, Bending::piecewise_linear> {
    static constexpr const char* name = "leaky_relu";
    static constexpr size_t tensors = 1;
    static auto value(auto x, auto slope) { return leaky_relu(x, slope); }
    static auto backward(First, auto upstream, auto x, auto slope) { return where(x > 0, upstream, upstream * slope); }
};

struct Hardsigmoid : Formula<Hardsigmoid, 1, Typing::floating_only, Bending::piecewise_linear> {
    static constexpr const char* name = "hardsigmoid";
    static auto value(auto x) { return hardsigmoid(x); }
    static auto backward(First, auto upstream, auto x) { return where(abs(x) < 3, upstream * (1.0 / 6), 0); }
};

struct Hardswish : Function<Hardswish, reads_first, Typing::floating_only> {
    static constexpr const char* name = "hardswish";
    static constexpr int64_t cost = 2;
    static auto value(auto x) { return hardswish(x); }
    static auto backward(const auto& upstream, const auto& x) {
        return where(x <= -3, 0, where(x >= 3, upstream, upstream * (x * (1.0 / 3) + 0.5)));
    }
};

REEL_ON_DEMAND inline constinit const Op hardtanh_op = Between::op("hardtanh");
REEL_ON_DEMAND inline constinit const Op relu6_op = Between::op("relu6");

REEL_ON_DEMAND Tensor bounded(const Op& op, const Tensor& x, double min, double max) {
    if (min > max) fail(op.name, "the lower bound ", min, " is above the upper bound ", max);
    if (is_floating(x.dtype())) return apply(op, {&x, Operand(min).get(), Operand(max).get()});
    if (x.dtype() == boolean) fail(op.name, "is not defined for boolean; convert with .to(i64)");
    if (!(min >= -0x1p63 && max < 0x1p63))
        fail(op.name, "the bounds ", min, " and ", max, " are out of the range of ", x.dtype());
    return apply_bounds(op, &x, Operand(static_cast<int64_t>(min)).get(), Operand(static_cast<int64_t>(max)).get());
}

} // namespace detail

REEL_BEGIN_OPS(Rectifiers)
REEL_OP(Tensor) relu(const Tensor& x) { return detail::elementwise<detail::Relu>(&x); }
REEL_OP(Tensor) leaky_relu(const Tensor& x, double negative_slope) {
    return detail::with_parameters<detail::LeakyRelu>(x, negative_slope);
}
REEL_OP(Tensor) relu6(const Tensor& x) { return detail::bounded(detail::relu6_op<>, x, 0, 6); }
REEL_OP(Tensor) hardtanh(const Tensor& x, double min, double max) {
    return detail::bounded(detail::hardtanh_op<>, x, min, max);
}
REEL_OP(Tensor) hardsigmoid(const Tensor& x) { return detail::elementwise<detail::Hardsigmoid>(&x); }
REEL_OP(Tensor) hardswish(const Tensor& x) { return detail::elementwise<detail::Hardswish>(&x); }
REEL_END_OPS(Rectifiers)

} // namespace reel
#endif
