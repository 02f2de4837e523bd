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

/// The last bit that a count can name.
template <class T>
inline constexpr int top_bit = 8 * sizeof(T) - 1;

/// A count outside [0, top_bit] shifts all bits out.
template <class T>
REEL_INLINE Lanes<T> shifted_left(Lanes<T> x, Lanes<T> count) {
    using Words = Lanes<std::make_unsigned_t<T>>;
    const Lanes<T> valid = count & top_bit<T>;
    const auto bits = Words::from_bits(x.native()).native() << Words::from_bits(valid.native()).native();
    return where(count == valid, Lanes<T>::from_bits(bits), 0);
}

template <class T>
REEL_INLINE Lanes<T> shifted_right(Lanes<T> x, Lanes<T> count) {
    const Lanes<T> valid = count & top_bit<T>;
    return where(count == valid, Lanes<T>::from_bits(x.native() >> valid.native()), where(x < 0, -1, 0));
}

} // namespace REEL_ARCH
} // namespace reel::cpu
