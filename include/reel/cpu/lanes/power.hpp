// Powers of lanes.
#pragma once

#include <reel/cpu/lanes/exponential.hpp>
#include <reel/cpu/lanes/rounding.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// (2 atanh(s) / s - 2 - 2 z / 3) / z^2 for z = s^2 in [0, 0.04].
inline constexpr Polynomial<3, 8> precise_log_polynomial{{0.4000004f, 0.28554234f, 0.23356189f},
                                                         {0.39999999999999997, 0.28571428571435636, 0.22222222218517385,
                                                          0.18181818920691084, 0.15384543159505473, 0.13337155343891088,
                                                          0.11653325572378419, 0.1219181334216037}};

/// A number of more than one lane's precision, as the sum of a rounded value and what the rounding left.
template <class T>
struct Precise {
    Lanes<T> high, low;

    REEL_INLINE static Precise product(Lanes<T> a, Lanes<T> b) {
        const Lanes<T> rounded = a * b;
        return {rounded, cancelling_fma(a, b, -rounded)};
    }
    /// `larger` is that, or zero.
    REEL_INLINE static Precise sum(Lanes<T> larger, Lanes<T> smaller) {
        const Lanes<T> rounded = larger + smaller;
        return {rounded, (larger - rounded) + smaller};
    }
};

/// exp(y log x) multiplies the error of the logarithm by up to 709, so it needs ten more bits.
template <class T>
REEL_INLINE Precise<T> precise_log(Lanes<T> x) {
    using V = Lanes<T>;
    using P = Precise<T>;
    constexpr T two_thirds = T{2} / 3, two_thirds_low = by_precision<T>(-0x1p-24 / 3, 0x1p-53 / 3);
    const Normalized<T> parts(x);
    // log(1 + f) = 2 s + 2 s^3 / 3 + s^5 (...), where s = f / (2 + f)
    const V f = parts.mantissa - 1;
    const P divisor = P::sum(2, f);
    const V inverse = 1 / divisor.high, s = f * inverse;
    const V s_low = (cancelling_fma(-s, divisor.high, f) - s * divisor.low) * inverse;
    const P z = P::product(s, s), cube = P::product(z.high, s), second = P::product(cube.high, two_thirds);
    const V rest = second.low + fma(z.low, s, cube.low) * two_thirds + 2 * s_low * fma(z.high, z.high + 1, 1) +
                   cube.high * fma(z.high, precise_log_polynomial(z.high), two_thirds_low);
    const P one_term = P::sum(parts.exponent * ln2_high<T>, 2 * s), two_terms = P::sum(one_term.high, second.high);
    const P all = P::sum(two_terms.high, fma(parts.exponent, ln2_low<T>, rest) + (one_term.low + two_terms.low));
    return {where(isfinite(parts.exponent), all.high, parts.exponent), all.low};
}

/// x^y for x >= 0, to little more than half a unit in the last place, so that powers that fit are exact.
template <class T>
REEL_INLINE Lanes<T> pow_of_positive(Lanes<T> x, Lanes<T> y) {
    const Precise<T> logarithm = precise_log(x), exponent = Precise<T>::product(y, logarithm.high);
    const ExpArgument<T> reduced(at_most(at_least(exponent.high, -exp_limit<T>), exp_limit<T>));
    const Lanes<T> low = reduced.low + where(abs(exponent.high) < exp_limit<T>, fma(y, logarithm.low, exponent.low), 0);
    const Lanes<T> r = reduced.high + low;
    const auto linear = Precise<T>::sum(1, reduced.high);
    return scaled(linear.high + fma(r * r, exp_polynomial(r), linear.low + low), reduced.n);
}

/// With the C library's special cases.
template <class T>
Lanes<T> real_pow(Lanes<T> x, Lanes<T> y) {
    const Lanes<T> size = where(abs(x) == 1, 1, pow_of_positive(abs(x), y)), half = y * 0.5;
    const auto whole = trunc(y) == y, odd = whole & (trunc(half) != half);
    const auto undefined = isnan(y) | ((x < 0) & (x > -infinity<T>)&~whole);
    return where((x == 1) | (y == 0), 1, where(undefined, not_a_number<T>, where(odd, times_sign_of(x, size), size)));
}

/// The exponents that people use most, which need no logarithm.
inline bool is_small_power(double y) { return y == 0.5 || y == -0.5 || (y == std::floor(y) && y >= -2 && y <= 4); }

template <class T>
REEL_INLINE Lanes<T> small_pow(Lanes<T> x, std::type_identity_t<T> y) {
    if (y >= 2) return y == 3 ? x * x * x : y == 2 ? x * x : (x * x) * (x * x);
    if (y <= -1) return 1 / (y == -1 ? x : x * x);
    if (y < 0) return rsqrt(x);
    return y == 0 ? 1 : y == 1 ? x : sqrt(x);
}

/// By squaring. Overflow wraps around, and a negative power of anything but 1 and -1 is 0.
template <class T>
Lanes<T> integer_pow(Lanes<T> x, Lanes<T> y) {
    Lanes<T> result = where((y < 0) & (x != 1) & (x != -1), 0, 1);
    for (Lanes<T> bits = where(y < 0, y & 1, y); (bits != 0).any();
         bits = Lanes<T>::from_bits(bits.native() >> 1), x = x * x)
        result = where((bits & 1) == 0, result, result * x);
    return result;
}

template <class A, class B, class V = ValueAmong<A, B>>
REEL_INLINE V pow(A x, B y) {
    if constexpr (std::is_integral_v<typename V::Element>)
        return integer_pow(V(x), V(y));
    else if constexpr (detail::Number<B>)
        return is_small_power(y) ? small_pow(x, y) : real_pow(x, V(y));
    else
        return real_pow(V(x), y);
}

/// Sides whose squares would overflow or vanish are scaled first.
template <class A, class B, class V = LanesAmong<A, B>>
REEL_INLINE V hypot(A a, B b) {
    using T = typename V::Element;
    constexpr T limit = by_precision<T>(0x1p50, 0x1p500), factor = by_precision<T>(0x1p100, 0x1p600);
    const V longer = at_least(abs(V(a)), abs(V(b)));
    const auto huge = longer > limit, tiny = longer < 1 / limit;
    const V scale = where(huge, 1 / factor, where(tiny, factor, 1)), x = a * scale, y = b * scale;
    return where(isinf(V(a)) | isinf(V(b)), infinity<T>,
                 sqrt(fma(x, x, y * y)) * where(huge, factor, where(tiny, 1 / factor, 1)));
}

} // namespace REEL_ARCH
} // namespace reel::cpu
