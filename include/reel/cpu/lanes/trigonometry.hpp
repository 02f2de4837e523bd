// Trigonometric functions of lanes, and their inverses.
#pragma once

#include <reel/cpu/lanes/toolkit.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// (sin(r) / r - 1) / z and (cos(r) - 1 + z / 2) / z^2 for z = r^2 in [0, 0.81] (f32) or [0, 0.68] (f64).
inline constexpr Polynomial<4, 6> sin_polynomial{{-0.16666667f, 0.00833333f, -0.00019839234f, 2.715436e-06f},
                                                 {-0.16666666666666663, 0.008333333333329454, -0.00019841269834612187,
                                                  2.755731504507871e-06, -2.5050922347866597e-08,
                                                  1.5903770764362526e-10}};
inline constexpr Polynomial<3, 6> cos_polynomial{{0.04166666f, -0.0013887881f, 2.4469067e-05f},
                                                 {0.041666666666666664, -0.0013888888888886463, 2.4801587297422898e-05,
                                                  -2.7557316610161385e-07, 2.087601520334265e-09,
                                                  -1.137364941932601e-11}};
/// (atan(t) / t - 1) / z for z = t^2 in [0, 1].
inline constexpr Polynomial<9, 20> atan_polynomial{
    {-0.3333333f, 0.1999974f, -0.14278568f, 0.110337645f, -0.0865688f, 0.06250169f, -0.03587154f, 0.013507771f,
     -0.0023869972f},
    {-0.3333333333333333,    0.1999999999999753,    -0.14285714285384132,    0.11111111093490827,
     -0.09090908590891934,   0.07692298971033217,   -0.06666564699289104,    0.05881506877793656,
     -0.052579733342841106,  0.04737749579527779,   -0.04260356632601652,    0.03749486812535247,
     -0.031277189066996385,  0.023696731580048622,  -0.015535152475414177,   0.008368931178450162,
     -0.0034958859739163094, 0.0010496035084968515, -0.00019996189377901382, 1.806195461861215e-05}};
/// (asin(s) / s - 1) / z for z = s^2 in [0, 0.25].
inline constexpr Polynomial<5, 13> asin_polynomial{
    {0.16666673f, 0.07498855f, 0.04500138f, 0.026554542f, 0.038085025f},
    {0.16666666666666669, 0.07499999999998433, 0.04464285714635543, 0.030381944138531247, 0.02237217294214989,
     0.017352392720869973, 0.013971212973552933, 0.011479177415184906, 0.01032281435018578, 0.005457506718640358,
     0.01740087944269402, -0.014851887071247204, 0.028757851367421566}};

/// An angle as a count of quarter turns, and the sine and cosine of what is left.
template <class T>
class Angle {
    using V = Lanes<T>;

public:
    REEL_INLINE explicit Angle(V x) : turns_(fma(x, 2 / std::numbers::pi, rounder<T>)) {
        const V n = turns_ - rounder<T>;
        V r = cancelling_fma(n, by_precision<T>(-0x1.921fb6p0, -0x1.921fb54442d18p0), x);
        r = cancelling_fma(n, by_precision<T>(0x1.777a5cp-25, -0x1.1a62633145c07p-54), r);
        r = fma(n, by_precision<T>(0x1.ee59dap-50, 0x1.f1976b7ed8fbcp-110), r);
        const V z = r * r;
        sine_ = where(x == 0, x, fma(r * z, sin_polynomial(z), r));
        cosine_ = fma(z, fma(z, cos_polynomial(z), -0.5), 1);
    }

    /// The sine, `quarters` of a turn further on.
    REEL_INLINE V sine(int quarters) const {
        const V turns = quarters ? turns_ + quarters : turns_;
        return times_sign_of(V::from_bits(bits_of(turns) << (8 * sizeof(T) - 2)), where(is_odd(turns), cosine_, sine_));
    }
    REEL_INLINE V tangent() const {
        const auto odd = is_odd(turns_);
        return where(odd, -cosine_, sine_) / where(odd, sine_, cosine_);
    }

    /// Three parts of pi / 2 do not reduce the largest angles; those go to `function`.
    REEL_INLINE static V checked(V x, V result, T (*function)(T)) {
        const auto huge = abs(x) > by_precision<T>(0x1p20, 0x1p46);
        return huge.any() ? redone(result, huge, function, x) : result;
    }

private:
    REEL_INLINE static auto is_odd(V turns) {
        return times_sign_of(V::from_bits(bits_of(turns) << (8 * sizeof(T) - 1)), 1) < 0;
    }

    V turns_, sine_, cosine_;
};

template <class T>
REEL_INLINE Lanes<T> sin(Lanes<T> x) {
    return Angle<T>::checked(x, Angle<T>(x).sine(0), [](T angle) { return std::sin(angle); });
}

template <class T>
REEL_INLINE Lanes<T> cos(Lanes<T> x) {
    return Angle<T>::checked(x, Angle<T>(x).sine(1), [](T angle) { return std::cos(angle); });
}

template <class T>
REEL_INLINE Lanes<T> tan(Lanes<T> x) {
    return Angle<T>::checked(x, Angle<T>(x).tangent(), [](T angle) { return std::tan(angle); });
}

/// asin |x| up to 0.5; above it, acos |x| / 2.
template <class T>
REEL_INLINE Lanes<T> reduced_asin(Lanes<T> x) {
    const Lanes<T> size = abs(x), z = where(size > 0.5, fma(size, -0.5, 0.5), x * x),
                   s = where(size > 0.5, sqrt(z), size);
    return fma(s * z, asin_polynomial(z), s);
}

template <class T>
REEL_INLINE Lanes<T> asin(Lanes<T> x) {
    const Lanes<T> angle = reduced_asin(x);
    return times_sign_of(x, where(abs(x) > 0.5, fma(angle, -2, std::numbers::pi / 2), angle));
}

template <class T>
REEL_INLINE Lanes<T> acos(Lanes<T> x) {
    const Lanes<T> angle = times_sign_of(x, reduced_asin(x));
    return where(abs(x) > 0.5, fma(angle, 2, where(x < 0, std::numbers::pi, 0)), std::numbers::pi / 2 - angle);
}

/// atan t for t in [0, 1], or where the slope is `steep`, atan(1 / t).
template <class T>
REEL_INLINE Lanes<T> reduced_atan(Lanes<T> t, typename Lanes<T>::Mask steep) {
    const Lanes<T> z = t * t, angle = fma(t * z, atan_polynomial(z), t);
    return where(steep, std::numbers::pi / 2 - angle, angle);
}

template <class T>
REEL_INLINE Lanes<T> atan(Lanes<T> x) {
    const Lanes<T> size = abs(x);
    return times_sign_of(x, reduced_atan(where(size > 1, 1 / size, size), size > 1));
}

template <class A, class B, class V = LanesAmong<A, B>>
REEL_INLINE V atan2(A y, B x) {
    const V rise = abs(V(y)), run = abs(V(x));
    const auto steep = rise > run;
    const V slope = where(steep, run, rise) / where(steep, rise, run);
    const V angle = reduced_atan(where(rise == run, V(run > 0), slope), steep); // two zeros or two infinities included
    return times_sign_of(V(y), where(times_sign_of(V(x), 1) < 0, std::numbers::pi - angle, angle));
}

} // namespace REEL_ARCH
} // namespace reel::cpu
