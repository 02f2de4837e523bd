// Exponentials and hyperbolic functions of lanes.
#pragma once

#include <reel/cpu/lanes/toolkit.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// ln 2 as the sum of a short number, whose products with exponents are exact, and the rest.
template <class T>
inline constexpr T ln2_high = by_precision<T>(0x1.62ep-1, 0x1.62e42fefa2p-1);
template <class T>
inline constexpr T ln2_low = by_precision<T>(3.1946184945309415e-05, 7.371002565167799e-13);

/// Beyond this size e^x is 0 or infinite.
template <class T>
inline constexpr T exp_limit = by_precision<T>(120, 800);

/// (e^r - 1 - r) / r^2 on [-0.348, 0.348].
inline constexpr Polynomial<6, 11> exp_polynomial{
    {0.5f, 0.16666667f, 0.041666463f, 0.0083333105f, 0.0013934011f, 0.00019891391f},
    {0.5000000000000002, 0.1666666666666667, 0.041666666666639145, 0.0083333333333259, 0.0013888888901611278,
     0.00019841269875637497, 2.4801563303904924e-05, 2.755725436822675e-06, 2.7577108936481065e-07,
     2.510564479145537e-08, 1.495887049781955e-09}};

template <class T>
REEL_INLINE Lanes<T> expm1_near_zero(Lanes<T> r) {
    return fma(r * r, exp_polynomial(r), r);
}

/// x = n ln 2 + high + low, where n is whole and `high` is exact. x is within `exp_limit`.
template <class T>
struct ExpArgument {
    Lanes<T> n, high, low;

    REEL_INLINE explicit ExpArgument(Lanes<T> x)
        : n(fma(x, std::numbers::log2e, rounder<T>) - rounder<T>), high(fma(n, -ln2_high<T>, x)), low(n * -ln2_low<T>) {
    }
    /// e^x / 2^n - 1
    REEL_INLINE Lanes<T> excess() const { return expm1_near_zero(high + low); }
};

template <class T>
REEL_INLINE Lanes<T> exp(Lanes<T> x) {
    const ExpArgument<T> reduced(at_most(at_least(x, -exp_limit<T>), exp_limit<T>));
    return scaled(1 + reduced.excess(), reduced.n);
}

/// For x <= 0, where a result too small to be a normal number may as well be zero.
template <class T>
REEL_INLINE Lanes<T> exp_of_negative(Lanes<T> x) {
    const ExpArgument<T> reduced(x);
    const Lanes<T> power = power_of_two(reduced.n);
    return where(x < by_precision<T>(-87, -708), 0, fma(reduced.excess(), power, power));
}

/// (2^r - 1) / r on [-0.5, 0.5].
inline constexpr Polynomial<6, 12> exp2_polynomial{
    {0.693147188f, 0.240226508f, 0.0555035711f, 0.00961808256f, 0.00133908634f, 0.000154531629f},
    {0.6931471805599453, 0.24022650695910072, 0.055504108664821625, 0.00961812910762848, 0.001333355814640647,
     0.00015403530393370734, 1.5252733841556773e-05, 1.3215486808705563e-06, 1.0178057087733941e-07,
     7.0548973041554995e-09, 4.4558179083360645e-10, 2.5729324177362305e-11}};

/// x = n + r, where n is whole and r is at most a half. `scaled` can take n.
template <class T>
struct Exp2Argument {
    Lanes<T> n, r;

    REEL_INLINE explicit Exp2Argument(Lanes<T> x) {
#if XSIMD_WITH_AVX512DQ
        if constexpr (sizeof(T) == 4)
            r = Lanes<T>::from_bits(_mm512_maskz_reduce_ps(__mmask16{0xffff}, x.batch, _MM_FROUND_NO_EXC));
        else
            r = Lanes<T>::from_bits(_mm512_maskz_reduce_pd(__mmask8{0xff}, x.batch, _MM_FROUND_NO_EXC));
        n = x - r;
#else
        x = at_most(at_least(x, -1.5 * exp_limit<T>), 1.5 * exp_limit<T>);
        n = (x + rounder<T>)-rounder<T>;
        r = x - n;
#endif
    }
};

template <class T>
REEL_INLINE Lanes<T> exp2(Lanes<T> x) {
    const auto [n, r] = Exp2Argument<T>(x);
    return scaled(fma(r, exp2_polynomial(r), 1), n);
}

/// (e^x - 1) 2^shift, for x >= -40.
template <class T>
REEL_INLINE Lanes<T> scaled_expm1(Lanes<T> x, int shift) {
    const ExpArgument<T> reduced(at_most(x, exp_limit<T>));
    return scaled(reduced.excess() + (1 - power_of_two(at_least(-reduced.n, -60))),
                  shift ? reduced.n + shift : reduced.n);
}

template <class T>
REEL_INLINE Lanes<T> expm1(Lanes<T> x) {
    return where(x == 0, x, scaled_expm1(at_least(x, -40), 0));
}

template <class T>
REEL_INLINE Lanes<T> sinh(Lanes<T> x) {
    const Lanes<T> size = abs(x), half = scaled_expm1(size, -1), bounded = at_most(half, 0x1p60);
    return where(size < 0x1p-30, x, times_sign_of(x, half + bounded / fma(bounded, 2, 1)));
}

template <class T>
REEL_INLINE Lanes<T> cosh(Lanes<T> x) {
    const ExpArgument<T> reduced(at_most(abs(x), exp_limit<T>));
    const Lanes<T> half = scaled(1 + reduced.excess(), reduced.n - 1);
    return half + 0.25 / half;
}

template <class T>
REEL_INLINE Lanes<T> tanh(Lanes<T> x) {
    const auto [n, r] = Exp2Argument<T>(at_most(abs(x), 20) * (2 * std::numbers::log2e));
    const Lanes<T> power = power_of_two(n), e = fma(r * exp2_polynomial(r), power, power - 1);
    return times_sign_of(x, e / (e + 2));
}

} // namespace REEL_ARCH
} // namespace reel::cpu
