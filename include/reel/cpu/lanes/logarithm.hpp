// Logarithms and inverse hyperbolic functions of lanes.
#pragma once

#include <reel/cpu/lanes/exponential.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// (2 atanh(s) / s - 2) / z for z = s^2 in [0, 0.04].
inline constexpr Polynomial<3, 8> log_polynomial{{0.66666716f, 0.39979017f, 0.29955605f},
                                                 {0.6666666666666666, 0.400000000000078, 0.2857142856733919,
                                                  0.22222223037807243, 0.18181738454723026, 0.15388834677801916,
                                                  0.1321036048513262, 0.13604015707124079}};

/// log(1 + f) = 2 atanh(f / (2 + f)), for f in [-0.25, 0.5].
template <class T>
REEL_INLINE Lanes<T> log1p_near_zero(Lanes<T> f) {
    const Lanes<T> s = f / (2 + f), z = s * s;
    return fma(s, fma(z, log_polynomial(z), -f), f);
}

template <class T>
REEL_INLINE Lanes<T> log(Lanes<T> x) {
    const Normalized<T> parts(x);
    return fma(parts.exponent, std::numbers::ln2, log1p_near_zero(parts.mantissa - 1));
}

template <class T>
REEL_INLINE Lanes<T> log2(Lanes<T> x) {
    const Normalized<T> parts(x);
    return fma(log1p_near_zero(parts.mantissa - 1), std::numbers::log2e, parts.exponent);
}

/// log10(2) comes in two parts, so that powers of ten give whole numbers.
template <class T>
REEL_INLINE Lanes<T> log10(Lanes<T> x) {
    constexpr T high = by_precision<T>(0x1.344p-2, 0x1.34413509f4p-2),
                low = by_precision<T>(4.605038981195214e-06, 8.241712586023572e-13);
    const Normalized<T> parts(x);
    return fma(parts.exponent, high,
               fma(log1p_near_zero(parts.mantissa - 1), std::numbers::log10e, parts.exponent * low));
}

template <class T>
REEL_INLINE Lanes<T> log1p(Lanes<T> x) {
    const Normalized<T> parts(1 + x);
    // The mantissa again from x, without the rounding of 1 + x.
    const Lanes<T> scale = power_of_two(-parts.exponent);
    const Lanes<T> f = where(abs(parts.exponent) < 60, fma(x, scale, scale - 1), parts.mantissa - 1);
    return where(abs(x) < 0x1p-60, x, fma(parts.exponent, std::numbers::ln2, log1p_near_zero(f)));
}

/// log(1 + f) for f in [0, 1]; it spares `log1p` the exponents.
template <class T>
REEL_INLINE Lanes<T> log1p_of_fraction(Lanes<T> f) {
    const auto upper = f > 0.5;
    return log1p_near_zero(where(upper, fma(f, 0.5, -0.5), f)) + where(upper, std::numbers::ln2, 0);
}

template <class A, class B, class V = ValueAmong<A, B>>
REEL_INLINE V xlogy(A x, B y) {
    return where((V(x) == 0) & ~isnan(V(y)), 0, x * log(V(y)));
}

template <class A, class B, class V = ValueAmong<A, B>>
REEL_INLINE V logaddexp(A a, B b) {
    return maximum(V(a), b) + log1p_of_fraction(exp(where(a == b, 0, -abs(a - b)))); // equal infinities included
}

template <class T>
REEL_INLINE Lanes<T> asinh(Lanes<T> x) {
    const Lanes<T> size = abs(x), z = x * x;
    const auto huge = size > 0x1p60;
    return times_sign_of(x, log1p(where(huge, size, size + z / (1 + sqrt(z + 1)))) + where(huge, std::numbers::ln2, 0));
}

template <class T>
REEL_INLINE Lanes<T> acosh(Lanes<T> x) {
    const Lanes<T> excess = where(x < 1, not_a_number<T>, x - 1);
    const auto huge = x > 0x1p60;
    return log1p(where(huge, x, excess + sqrt(excess * (x + 1)))) + where(huge, std::numbers::ln2, 0);
}

template <class T>
REEL_INLINE Lanes<T> atanh(Lanes<T> x) {
    const Lanes<T> size = abs(x);
    return times_sign_of(x, 0.5 * log1p(2 * size / (1 - size)));
}

} // namespace REEL_ARCH
} // namespace reel::cpu
