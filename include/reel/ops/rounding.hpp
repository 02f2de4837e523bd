// Rounding to whole numbers. The dtype stays, and the gradient is zero.
#pragma once

#include <reel/core/tensor.hpp>

namespace reel {

[[nodiscard]] Tensor floor(const Tensor& x);
[[nodiscard]] Tensor ceil(const Tensor& x);
/// Halves go to the even neighbour.
[[nodiscard]] Tensor round(const Tensor& x);
[[nodiscard]] Tensor trunc(const Tensor& x);

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/core/formula.hpp>

namespace reel {
namespace detail {

struct Rounding : Elementwise<1, Typing::floating_only> {
    static constexpr auto gradient = flat_gradient;
};

struct Floor : Rounding {
    static constexpr const char* name = "floor";
    static auto value(auto x) { return floor(x); }
};

struct Ceil : Rounding {
    static constexpr const char* name = "ceil";
    static auto value(auto x) { return ceil(x); }
};

struct Round : Rounding {
    static constexpr const char* name = "round";
    static auto value(auto x) { return round(x); }
};

struct Trunc : Rounding {
    static constexpr const char* name = "trunc";
    static auto value(auto x) { return trunc(x); }
};

template <class Maths>
Tensor rounded(const Tensor& x) {
    return is_floating(x.dtype()) || x.dtype() == boolean ? elementwise<Maths>(&x) : x;
}

} // namespace detail

REEL_BEGIN_OPS(Rounding)
REEL_OP(Tensor) floor(const Tensor& x) { return detail::rounded<detail::Floor>(x); }
REEL_OP(Tensor) ceil(const Tensor& x) { return detail::rounded<detail::Ceil>(x); }
REEL_OP(Tensor) round(const Tensor& x) { return detail::rounded<detail::Round>(x); }
REEL_OP(Tensor) trunc(const Tensor& x) { return detail::rounded<detail::Trunc>(x); }
REEL_END_OPS(Rounding)

} // namespace reel
#endif
