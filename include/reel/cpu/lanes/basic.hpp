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
template <Value V>
REEL_INLINE V sign(V x) {
    return where(x < 0, -1, V(x > 0));
}

/// `x`, negated where the sign bit of `source` is set.
template <class T>
REEL_INLINE Lanes<T> times_sign_of(Lanes<T> source, LanesLike<T> x) {
    return x ^ (source & -T{0});
}

template <Value V>
REEL_INLINE V square(V x) {
    return x * x;
}

template <class T>
REEL_INLINE Lanes<T> sqrt(Lanes<T> x) {
#if XSIMD_WITH_NEON64
    if constexpr (sizeof(T) == 4) return Lanes<T>::from_bits(vsqrtq_f32(x.batch)); // xsimd's is an estimate
#endif
    return xsimd::sqrt(x.batch);
}

template <Value V>
REEL_INLINE V rsqrt(V x) {
    return 1 / sqrt(x);
}

template <Value V>
REEL_INLINE V reciprocal(V x) {
    return 1 / x;
}

template <Value V>
REEL_INLINE V clamp_min(V x, Like<V> min) {
    return maximum(min, x);
}

template <Value V>
REEL_INLINE V clamp_max(V x, Like<V> max) {
    return minimum(max, x);
}

template <Value V, class T = typename V::Element>
REEL_INLINE auto isinf(V x) {
    return abs(x) == infinity<T>;
}

template <Value V, class T = typename V::Element>
REEL_INLINE auto isfinite(V x) {
    return abs(x) < infinity<T>;
}

template <Value V, class T = typename V::Element>
REEL_INLINE V nan_to_num(V x, Like<V> nan = 0, Like<V> posinf = std::numeric_limits<T>::max(),
                         Like<V> neginf = std::numeric_limits<T>::lowest()) {
    return where(isnan(x), nan, where(x == infinity<T>, posinf, where(x == -infinity<T>, neginf, x)));
}

template <class A, class B, class V = ValueAmong<A, B>>
REEL_INLINE auto isclose(A a, B b, std::type_identity_t<V> rtol = 1e-5, std::type_identity_t<V> atol = 1e-8,
                         bool equal_nan = false) {
    const V distance = abs(a - b);
    const auto close = (a == b) | (isfinite(distance) & (distance <= atol + abs(rtol * b)));
    return equal_nan ? close | (isnan(V(a)) & isnan(V(b))) : close;
}

/// Starts from the nearer end, so that both ends are met exactly.
template <class A, class B, class W, class V = ValueAmong<A, B, W>>
REEL_INLINE V lerp(A start, B end, W weight) {
    const auto near_start = abs(V(weight)) < 0.5;
    return fma(where(near_start, weight, V(weight) - 1), V(end) - start, where(near_start, start, end));
}

} // namespace REEL_ARCH
} // namespace reel::cpu
