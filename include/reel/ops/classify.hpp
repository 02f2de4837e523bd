// Tests for NaN and infinity.
#pragma once

#include <reel/core/operand.hpp>

namespace reel {

[[nodiscard]] Tensor isnan(const Tensor& x);
[[nodiscard]] Tensor isinf(const Tensor& x);
[[nodiscard]] Tensor isfinite(const Tensor& x);

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/core/formula.hpp>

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

template <class Maths>
Tensor classify(const Tensor& x, bool of_integers) {
    return is_floating(x.dtype()) ? elementwise<Maths>(&x) : full(x.shape(), of_integers);
}

} // namespace detail

REEL_DEFINE Tensor isnan(const Tensor& x) { return detail::classify<detail::IsNan>(x, false); }
REEL_DEFINE Tensor isinf(const Tensor& x) { return detail::classify<detail::IsInf>(x, false); }
REEL_DEFINE Tensor isfinite(const Tensor& x) { return detail::classify<detail::IsFinite>(x, true); }

} // namespace reel
#endif
