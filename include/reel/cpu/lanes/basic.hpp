// Functions of lanes that take an instruction or a few.
#pragma once

#include <reel/cpu/lanes/vector.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

template <class T>
inline constexpr T infinity = std::numeric_limits<T>::infinity();
template <class T>
inline constexpr T not_a_number = std::numeric_limits<T>::quiet_NaN();

template <class T>
REEL_INLINE Lanes<T> abs(Lanes<T> x) {
    if constexpr (std::is_floating_point_v<T>)
        return x & ~Lanes<T>(-T{0});
    else
        return where(x < 0, -x, x);
}

/// 0 for NaN.
template <class T>
REEL_INLINE Lanes<T> sign(Lanes<T> x) {
    return where(x < 0, -1, Lanes<T>(x > 0));
}

/// `x`, negated where the sign bit of `source` is set.
template <class T>
REEL_INLINE Lanes<T> times_sign_of(Lanes<T> source, LanesLike<T> x) {
    return x ^ (source & -T{0});
}

template <class T>
REEL_INLINE Lanes<T> square(Lanes<T> x) {
    return x * x;
}

template <class T>
REEL_INLINE Lanes<T> sqrt(Lanes<T> x) {
    return xsimd::sqrt(x.batch);
}

template <class T>
REEL_INLINE Lanes<T> rsqrt(Lanes<T> x) {
    return 1 / sqrt(x);
}

template <class T>
REEL_INLINE Lanes<T> reciprocal(Lanes<T> x) {
    return 1 / x;
}

template <class T>
REEL_INLINE Lanes<T> clamp_min(Lanes<T> x, LanesLike<T> min) {
    return maximum(min, x);
}

template <class T>
REEL_INLINE Lanes<T> clamp_max(Lanes<T> x, LanesLike<T> max) {
    return minimum(max, x);
}

template <class T>
REEL_INLINE auto isinf(Lanes<T> x) {
    return abs(x) == infinity<T>;
}

template <class T>
REEL_INLINE auto isfinite(Lanes<T> x) {
    return abs(x) < infinity<T>;
}

template <class T>
REEL_INLINE Lanes<T> nan_to_num(Lanes<T> x, LanesLike<T> nan = 0, LanesLike<T> posinf = std::numeric_limits<T>::max(),
                                LanesLike<T> neginf = std::numeric_limits<T>::lowest()) {
    return where(isnan(x), nan, where(x == infinity<T>, posinf, where(x == -infinity<T>, neginf, x)));
}

template <class A, class B, class V = LanesAmong<A, B>>
REEL_INLINE auto isclose(A a, B b, std::type_identity_t<V> rtol = 1e-5, std::type_identity_t<V> atol = 1e-8,
                         bool equal_nan = false) {
    const V distance = abs(a - b);
    const auto close = (a == b) | (isfinite(distance) & (distance <= atol + abs(rtol * b)));
    return equal_nan ? close | (isnan(V(a)) & isnan(V(b))) : close;
}

/// Starts from the nearer end, so that both ends are met exactly.
template <class A, class B, class W, class V = LanesAmong<A, B, W>>
REEL_INLINE V lerp(A start, B end, W weight) {
    const auto near_start = abs(V(weight)) < 0.5;
    return fma(where(near_start, weight, V(weight) - 1), V(end) - start, where(near_start, start, end));
}

} // namespace REEL_ARCH
} // namespace reel::cpu
