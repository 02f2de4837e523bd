// Signs, the lesser or greater of two values, and bounds. NaN in any input gives NaN, except in `sign`.
#pragma once

#include <reel/core/operand.hpp>

#include <optional>

namespace reel {

[[nodiscard]] Tensor abs(const Tensor& x);
/// -1, 0 or 1; 0 for NaN.
[[nodiscard]] Tensor sign(const Tensor& x);

/// Equal values share the gradient.
[[nodiscard]] Tensor minimum(const Operand& a, const Operand& b);
[[nodiscard]] Tensor maximum(const Operand& a, const Operand& b);

/// `max` wins where the bounds cross. On a bound, `x` gets no gradient if that is a number, and half if it is a tensor.
[[nodiscard]] Tensor clamp(const Tensor& x, const Operand& min, const Operand& max);
[[nodiscard]] Tensor clamp_min(const Tensor& x, const Operand& min);
[[nodiscard]] Tensor clamp_max(const Tensor& x, const Operand& max);
/// `none` leaves one side open.
[[nodiscard]] Tensor clamp(const Tensor& x, const Operand& min, std::nullopt_t);
[[nodiscard]] Tensor clamp(const Tensor& x, std::nullopt_t, const Operand& max);
/// Without it, std::clamp would be the better match under `using namespace std`.
template <std::convertible_to<Tensor> T>
[[nodiscard]] Tensor clamp(const T& x, const T& min, const T& max) {
    return clamp(x, Operand(min), Operand(max));
}

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/core/formula.hpp>

namespace reel {
namespace detail {

struct Abs : Formula<Abs, 1, Typing::same_but_not_boolean, Bending::piecewise_linear> {
    static constexpr const char* name = "abs";
    static auto value(auto x) { return abs(x); }
    static auto backward(First, auto upstream, auto x) { return upstream * sign(x); }
};

struct Sign : Elementwise<1, Typing::same> {
    static constexpr const char* name = "sign";
    static auto value(auto x) { return sign(x); }
    static constexpr auto gradient = flat_gradient;
};

/// The part of `upstream` for a candidate: none where it `loses`, and half where it `ties`.
REEL_INLINE auto share_of(auto upstream, auto loses, auto ties) {
    return where(loses, 0, where(ties, upstream * 0.5, upstream));
}

struct Minimum : Formula<Minimum, 2, Typing::same, Bending::piecewise_linear> {
    static constexpr const char* name = "minimum";
    static auto value(auto a, auto b) { return minimum(a, b); }
    static auto backward(First, auto upstream, auto a, auto b) { return share_of(upstream, a > b, a == b); }
    static constexpr bool symmetric = true;
};

struct Maximum : Formula<Maximum, 2, Typing::same, Bending::piecewise_linear> {
    static constexpr const char* name = "maximum";
    static auto value(auto a, auto b) { return maximum(a, b); }
    static auto backward(First, auto upstream, auto a, auto b) { return share_of(upstream, a < b, a == b); }
    static constexpr bool symmetric = true;
};

struct Clamp : Formula<Clamp, 3, Typing::same_but_not_boolean, Bending::piecewise_linear> {
    static constexpr const char* name = "clamp";
    static auto value(auto x, auto min, auto max) { return clamp(x, min, max); }
    static auto backward(First, auto upstream, auto x, auto min, auto max) {
        return share_of(upstream, (x < min) | (x > max), ((x == min) | (x == max)) & (min < max));
    }
    static auto backward(Second, auto upstream, auto x, auto min, auto max) {
        return share_of(upstream, ~(((x < min) & (min <= max)) | ((x == min) & (min < max))), x == min);
    }
    static auto backward(Third, auto upstream, auto x, auto min, auto max) {
        return where(max < min, upstream, backward(Second(), upstream, -x, -max, -min));
    }
};

/// Bounds that are numbers have other gradients than tensors, on the same loops for the values.
template <class Maths, class Values, size_t arity>
// NOLINTNEXTLINE(bugprone-crtp-constructor-accessibility): all static
struct NumberBounds : Formula<Maths, arity, Typing::same_but_not_boolean, Bending::piecewise_linear> {
    static constexpr const char* gradient_variants[1] = {"numbers.gradient"};
    static constexpr size_t tensors = 1;
    static constexpr Op op(const char* op_name, const char* op_variant = nullptr) {
        Op op = op_of<Values>(op_name, op_variant);
        op.gradient = Maths::gradient;
        return op;
    }
};

/// The result is between the bounds where the input is, so the input need not be kept.
struct Between : NumberBounds<Between, Clamp, 3> {
    static constexpr const char* name = "clamp";
    static constexpr Op op(const char* op_name, const char* op_variant = nullptr) {
        Op op = NumberBounds::op(op_name, op_variant);
        op.reads[0] = reads_output | reads_second | reads_third;
        return op;
    }
    static Tensor gradient(const Backward& b, int) {
        return SteppedSlope<Between, First>::of(b.upstream, b.output(), b.input(1), b.input(2));
    }
    static auto backward(First, auto upstream, auto x, auto min, auto max) {
        return where((x > min) & (x < max), upstream, 0);
    }
};

struct Above : NumberBounds<Above, Maximum, 2> {
    static constexpr const char* name = "clamp_min";
    static auto backward(First, auto upstream, auto x, auto min) { return where(x > min, upstream, 0); }
};

struct Below : NumberBounds<Below, Minimum, 2> {
    static constexpr const char* name = "clamp_max";
    static auto backward(First, auto upstream, auto x, auto max) { return where(x < max, upstream, 0); }
};

REEL_ON_DEMAND inline constinit const Op clamp_to_numbers_op = Between::op("clamp", "numbers");
REEL_ON_DEMAND inline constinit const Op clamp_min_op = op_of<Maximum>("clamp_min");
REEL_ON_DEMAND inline constinit const Op clamp_min_to_number_op = Above::op("clamp_min", "numbers");
REEL_ON_DEMAND inline constinit const Op clamp_max_op = op_of<Minimum>("clamp_max");
REEL_ON_DEMAND inline constinit const Op clamp_max_to_number_op = Below::op("clamp_max", "numbers");

inline bool is_number(const Operand& bound) { return bound.get()->layout().literal; }

/// Applies an op that picks one of its inputs. A number that the result cannot hold would wrap around.
template <class... Tensors>
Tensor apply_bounds(const Op& op, const Tensors*... inputs) {
    const View* const views[] = {&inputs->layout()...};
    const DType dtype = promoted_dtype(views);
    for (const View* view : views)
        if (view->literal && view->dtype == i64 && !holds(dtype, *view))
            fail(op.name, "the bound ", *view->as<int64_t>(), " is out of the range of ", dtype,
                 "; convert with .to(i64)");
    return apply(op, {inputs...});
}

} // namespace detail

REEL_BEGIN_OPS(Clamp)
REEL_OP(Tensor) abs(const Tensor& x) { return detail::elementwise<detail::Abs>(&x); }
REEL_OP(Tensor) sign(const Tensor& x) { return detail::elementwise<detail::Sign>(&x); }
REEL_OP(Tensor) minimum(const Operand& a, const Operand& b) {
    return detail::apply_bounds(detail::elementwise_op<detail::Minimum>, a.get(), b.get());
}
REEL_OP(Tensor) maximum(const Operand& a, const Operand& b) {
    return detail::apply_bounds(detail::elementwise_op<detail::Maximum>, a.get(), b.get());
}

REEL_OP(Tensor) clamp(const Tensor& x, const Operand& min, const Operand& max) {
    using namespace detail;
    return apply_bounds(is_number(min) && is_number(max) ? clamp_to_numbers_op<> : elementwise_op<Clamp>, &x, min.get(),
                        max.get());
}

REEL_OP(Tensor) clamp_min(const Tensor& x, const Operand& min) {
    using namespace detail;
    return apply_bounds(is_number(min) ? clamp_min_to_number_op<> : clamp_min_op<>, &x, min.get());
}

REEL_OP(Tensor) clamp_max(const Tensor& x, const Operand& max) {
    using namespace detail;
    return apply_bounds(is_number(max) ? clamp_max_to_number_op<> : clamp_max_op<>, &x, max.get());
}

REEL_OP(Tensor) clamp(const Tensor& x, const Operand& min, std::nullopt_t) { return clamp_min(x, min); }
REEL_OP(Tensor) clamp(const Tensor& x, std::nullopt_t, const Operand& max) { return clamp_max(x, max); }
REEL_END_OPS(Clamp)

} // namespace reel
#endif
