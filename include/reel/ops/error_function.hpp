// The error function, its complement and its inverse. Integers give f32.
#pragma once

#include <reel/core/tensor.hpp>

namespace reel {

[[nodiscard]] Tensor erf(const Tensor& x);
/// 1 - erf(x), precise for large x.
[[nodiscard]] Tensor erfc(const Tensor& x);
[[nodiscard]] Tensor erfinv(const Tensor& x);

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/core/elementwise.hpp>
#include <reel/ops/arithmetic.hpp>
#include <reel/ops/exponential.hpp>

namespace reel {
namespace detail {

inline constexpr double erf_slope_at_zero = 2 * std::numbers::inv_sqrtpi;

struct Erf : Function<Erf, reads_first> {
    static constexpr const char* name = "erf";
    static constexpr int64_t cost = 8;
    static auto value(auto x) { return erf(x); }
    static auto backward(const auto& upstream, const auto& x) { return erf_slope_at_zero * exp(-(x * x)) * upstream; }
};

struct Erfc : Function<Erfc, reads_first> {
    static constexpr const char* name = "erfc";
    static constexpr int64_t cost = 8;
    static auto value(auto x) { return erfc(x); }
    static auto backward(const auto& upstream, const auto& x) { return -erf_slope_at_zero * exp(-(x * x)) * upstream; }
};

struct Erfinv : Function<Erfinv, reads_output> {
    static constexpr const char* name = "erfinv";
    static constexpr int64_t cost = 8;
    static auto value(auto x) { return erfinv(x); }
    static auto backward(const auto& upstream, const auto& y) {
        return (1 / erf_slope_at_zero) * exp(y * y) * upstream;
    }
};

} // namespace detail

REEL_BEGIN_OPS(ErrorFunction)
REEL_OP(Tensor) erf(const Tensor& x) { return detail::elementwise<detail::Erf>(&x); }
REEL_OP(Tensor) erfc(const Tensor& x) { return detail::elementwise<detail::Erfc>(&x); }
REEL_OP(Tensor) erfinv(const Tensor& x) { return detail::elementwise<detail::Erfinv>(&x); }
REEL_END_OPS(ErrorFunction)

} // namespace reel
#endif
