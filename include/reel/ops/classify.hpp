// Tests for NaN, infinity and closeness.
#pragma once

#include <reel/core/operand.hpp>

#include <optional>

namespace reel {

[[nodiscard]] Tensor isnan(const Tensor& x);
[[nodiscard]] Tensor isinf(const Tensor& x);
[[nodiscard]] Tensor isfinite(const Tensor& x);
/// By default the infinities become the greatest and the least finite number of the dtype.
[[nodiscard]] Tensor nan_to_num(const Tensor& x, double nan = 0, std::optional<double> posinf = {},
                                std::optional<double> neginf = {});

/// |a - b| <= atol + rtol |b|. An infinity is close only to itself.
[[nodiscard]] Tensor isclose(const Operand& a, const Operand& b, double rtol = 1e-5, double atol = 1e-8,
                             bool equal_nan = false);
[[nodiscard]] bool allclose(const Operand& a, const Operand& b, double rtol = 1e-5, double atol = 1e-8,
                            bool equal_nan = false);

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/core/formula.hpp>
#include <reel/ops/compare.hpp>

namespace reel {
namespace detail {

struct IsNan : Elementwise<1, Typing::classification> {
    static constexpr const char* name = "isnan";
    static auto value(auto x) { return isnan(x); }
};

struct IsInf : Elementwise<1, Typing::classification> {
    static constexpr const char* name = "isinf";
    static auto value(auto x) { return isinf(x); }
};

struct IsFinite : Elementwise<1, Typing::classification> {
    static constexpr const char* name = "isfinite";
    static auto value(auto x) { return isfinite(x); }
};

/// The slope of `nan_to_num`, which needs none of the replacements.
struct Finite : Formula<Finite, 1, Typing::floating, Bending::piecewise_linear> {
    static constexpr const char* name = "nan_to_num";
    static auto backward(First, auto upstream, auto x) { return upstream * isfinite(x); }
};

struct NanToNum : Elementwise<4, Typing::floating> {
    static constexpr const char* name = Finite::name;
    static auto value(auto x, auto nan, auto posinf, auto neginf) { return nan_to_num(x, nan, posinf, neginf); }
    static constexpr std::uint8_t reads[3] = {reads_first};
    REEL_ON_DEMAND static Tensor gradient(const Backward& b, int input) { return Finite::gradient(b, input); }
};

/// The tolerances are reals, so integers are promoted to f32.
template <bool equal_nan>
struct IsClose : Elementwise<4, Typing::classification> {
    static constexpr const char* name = "isclose";
    static auto value(auto a, auto b, auto rtol, auto atol) { return isclose(a, b, rtol, atol, equal_nan); }
};

struct ClosenessOps {
    Op exact, tolerant, tolerant_of_nan;

    REEL_ON_DEMAND explicit constexpr ClosenessOps(const char* name)
        : exact(op_of<Equal>(name, "exact")), tolerant(op_of<IsClose<false>>(name)),
          tolerant_of_nan(op_of<IsClose<true>>(name, "equal_nan")) {}
};

REEL_ON_DEMAND inline constinit const ClosenessOps isclose_ops("isclose");
REEL_ON_DEMAND inline constinit const ClosenessOps allclose_ops("allclose");

REEL_ON_DEMAND Tensor closeness(const ClosenessOps& ops, const Operand& a, const Operand& b, double rtol, double atol,
                                bool equal_nan) {
    const Op& op = equal_nan ? ops.tolerant_of_nan : ops.tolerant;
    if (!(rtol >= 0 && atol >= 0))
        fail(op.name, "the tolerances must be 0 or more, not rtol = ", rtol, " and atol = ", atol);
    if (rtol == 0 && atol == 0 && !is_floating(a.get()->dtype()) && !is_floating(b.get()->dtype()))
        return apply(ops.exact, {a.get(), b.get()});
    return apply(op, {a.get(), b.get(), Operand(rtol).get(), Operand(atol).get()});
}

template <class Maths>
Tensor classify(const Tensor& x, bool of_integers) {
    return is_floating(x.dtype()) ? elementwise<Maths>(&x) : full_like(x, of_integers, boolean);
}

} // namespace detail

REEL_BEGIN_OPS(Classify)
REEL_OP(Tensor) isnan(const Tensor& x) { return detail::classify<detail::IsNan>(x, false); }
REEL_OP(Tensor) isinf(const Tensor& x) { return detail::classify<detail::IsInf>(x, false); }
REEL_OP(Tensor) isfinite(const Tensor& x) { return detail::classify<detail::IsFinite>(x, true); }

REEL_OP(Tensor) nan_to_num(const Tensor& x, double nan, std::optional<double> posinf, std::optional<double> neginf) {
    if (!is_floating(x.dtype())) return x;
    const double greatest = x.dtype() == f32 ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max();
    return detail::with_parameters<detail::NanToNum>(x, nan, posinf.value_or(greatest), neginf.value_or(-greatest));
}

REEL_OP(Tensor) isclose(const Operand& a, const Operand& b, double rtol, double atol, bool equal_nan) {
    return detail::closeness(detail::isclose_ops<>, a, b, rtol, atol, equal_nan);
}

REEL_OP(bool) allclose(const Operand& a, const Operand& b, double rtol, double atol, bool equal_nan) {
    return !detail::contains("allclose", detail::closeness(detail::allclose_ops<>, a, b, rtol, atol, equal_nan), false);
}
REEL_END_OPS(Classify)

} // namespace reel
#endif
