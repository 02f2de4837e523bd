// What the elementary functions are made of. Each is an argument reduction and a polynomial, good to a few units in
// the last place, in which no lane's result depends on another lane.
#pragma once

#include <reel/cpu/lanes/basic.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

template <class T>
inline constexpr int fraction_bits = std::numeric_limits<T>::digits - 1;

template <class T>
constexpr T by_precision(double for_f32, double for_f64) {
    return static_cast<T>(sizeof(T) == 4 ? for_f32 : for_f64);
}

/// Coefficients from the constant term up. The higher terms go in two chains, which halves the latency; the lowest in
/// one, which rounds less.
template <class T, int terms>
REEL_INLINE Lanes<T> polynomial(Lanes<T> x, const T (&c)[terms]) {
    const Lanes<T> xx = x * x;
    Lanes<T> high = c[terms - 1], low = c[terms - 2];
    int next = terms - 3;
#pragma GCC unroll 16
    for (; next >= 4; next -= 2) {
        high = fma(high, xx, c[next]);
        low = fma(low, xx, c[next - 1]);
    }
    Lanes<T> sum = fma(high, x, low);
#pragma GCC unroll 4
    for (; next >= 0; --next) sum = fma(sum, x, c[next]);
    return sum;
}

/// Coefficients that interpolate a function at the Chebyshev nodes of an interval.
template <int f32_terms, int f64_terms>
struct Polynomial {
    float singles[f32_terms];
    double doubles[f64_terms];

    template <class T>
    REEL_INLINE Lanes<T> operator()(Lanes<T> x) const {
        if constexpr (sizeof(T) == 4)
            return polynomial(x, singles);
        else
            return polynomial(x, doubles);
    }
};

/// Adding this to a number of a quarter its size or less rounds that to an integer, which the low bits then hold.
template <class T>
inline constexpr T rounder = 3 * static_cast<T>(uint64_t{1} << (fraction_bits<T> - 1));

/// Lanes of the unsigned integers with the same bits.
template <class T>
REEL_INLINE auto bits_of(Lanes<T> x) {
    return Lanes<UnsignedFor<T>>::from_bits(x.native()).native();
}

/// `x` kept within bounds that are not NaN. A NaN stays, since the instructions then give their second operand.
template <class T>
REEL_INLINE Lanes<T> at_least(Lanes<T> x, LanesLike<T> bound) {
    return xsimd::max(bound.batch, x.batch);
}
template <class T>
REEL_INLINE Lanes<T> at_most(Lanes<T> x, LanesLike<T> bound) {
    return xsimd::min(bound.batch, x.batch);
}

#if defined(__FP_FAST_FMA) || defined(__FMA__) || XSIMD_WITH_AVX512F || XSIMD_WITH_NEON64
inline constexpr bool has_fma = true;
#else
inline constexpr bool has_fma = false;
#endif

/// a b + c where c cancels most of the product, whose rounding error therefore matters.
template <class T>
REEL_INLINE Lanes<T> cancelling_fma(Lanes<T> a, LanesLike<T> b, LanesLike<T> c) {
    if constexpr (has_fma) {
        return fma(a, b, c);
    } else { // Dekker's product, from halves that multiply exactly
        const auto upper_half = [](Lanes<T> x) {
            const Lanes<T> spread = x * by_precision<T>(0x1p12 + 1, 0x1p27 + 1);
            return spread - (spread - x);
        };
        const Lanes<T> a1 = upper_half(a), a2 = a - a1, b1 = upper_half(b), b2 = b - b1, product = a * b;
        return (c + product) + (a1 * b1 - product + a1 * b2 + a2 * b1 + a2 * b2);
    }
}

/// 2^n, for whole n that give a normal number.
template <class T>
REEL_INLINE Lanes<T> power_of_two(Lanes<T> n) {
    constexpr T bias = std::numeric_limits<T>::max_exponent - 1;
    return Lanes<T>::from_bits(bits_of(n + (rounder<T> + bias)) << fraction_bits<T>);
}

/// x 2^n, for whole n of up to nearly twice that size.
template <class T>
REEL_INLINE Lanes<T> scaled(Lanes<T> x, LanesLike<T> n) {
#if XSIMD_WITH_AVX512F
    if constexpr (sizeof(T) == 4)
        return Lanes<T>::from_bits(_mm512_maskz_scalef_ps(0xffff, x.batch, n.batch));
    else
        return Lanes<T>::from_bits(_mm512_maskz_scalef_pd(0xff, x.batch, n.batch));
#else
    const Lanes<T> half = fma(n, 0.5, rounder<T>) - rounder<T>;
    return x * power_of_two(half) * power_of_two(n - half);
#endif
}

/// mantissa 2^exponent, with the mantissa in [0.75, 1.5). The exponent is log2 x also for 0, infinity, NaN and x < 0.
template <class T>
struct Normalized {
    Lanes<T> mantissa, exponent;

    REEL_INLINE explicit Normalized(Lanes<T> x) {
        using V = Lanes<T>;
#if XSIMD_WITH_AVX512F
        constexpr auto sign = static_cast<_MM_MANTISSA_SIGN_ENUM>(3); // NaN below zero, and 1 for -0
        if constexpr (sizeof(T) == 4) {
            mantissa = V::from_bits(_mm512_maskz_getmant_ps(0xffff, x.batch, _MM_MANT_NORM_p75_1p5, sign));
            exponent =
                V::from_bits(_mm512_maskz_getexp_ps(0xffff, x.batch) - _mm512_maskz_getexp_ps(0xffff, mantissa.batch));
        } else {
            mantissa = V::from_bits(_mm512_maskz_getmant_pd(0xff, x.batch, _MM_MANT_NORM_p75_1p5, sign));
            exponent =
                V::from_bits(_mm512_maskz_getexp_pd(0xff, x.batch) - _mm512_maskz_getexp_pd(0xff, mantissa.batch));
        }
#else
        constexpr int shift = fraction_bits<T>;
        const auto denormal = x < std::numeric_limits<T>::min();
        const auto bits = bits_of(where(denormal, x * 0x1p60, x));
        const auto field = (bits + (bits_of(V(1)) - bits_of(V(0.75)))) >> shift;
        mantissa = V::from_bits(bits - (field << shift) + bits_of(V(1)));
        constexpr T offset = rounder<T> + (std::numeric_limits<T>::max_exponent - 1);
        exponent = V::from_bits(field | bits_of(V(rounder<T>))) - where(denormal, offset + 60, offset);
        exponent = where(x > 0, where(x < infinity<T>, exponent, x), where(x == 0, -infinity<T>, not_a_number<T>));
#endif
    }
};

/// `result`, but from the C library in the lanes that are `hard`. Those are rare.
template <class T, class... Arguments>
[[gnu::noinline, gnu::cold]] Lanes<T> redone(Lanes<T> result, typename Lanes<T>::Mask hard, auto function,
                                             Arguments... arguments) {
    auto values = result.native();
    for (int lane = 0; lane < Lanes<T>::size; ++lane)
        if (hard.bits.get(lane)) values[lane] = function(arguments.native()[lane]...);
    return Lanes<T>::from_bits(values);
}

} // namespace REEL_ARCH
} // namespace reel::cpu
