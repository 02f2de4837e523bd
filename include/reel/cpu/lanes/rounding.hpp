// Rounding of floating-point lanes to whole numbers.
#pragma once

#include <reel/cpu/lanes/basic.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// Without SSE4.1 xsimd rounds through integers, which loses the sign of zero.
template <class T>
REEL_INLINE Lanes<T> with_zero_sign_of(Lanes<T> x, LanesLike<T> rounded) {
    return XSIMD_WITH_SSE4_1 ? rounded : rounded | (x & -T{0});
}

template <class T>
REEL_INLINE Lanes<T> floor(Lanes<T> x) {
    return with_zero_sign_of(x, xsimd::floor(x.batch));
}

template <class T>
REEL_INLINE Lanes<T> ceil(Lanes<T> x) {
    return with_zero_sign_of(x, xsimd::ceil(x.batch));
}

template <class T>
REEL_INLINE Lanes<T> trunc(Lanes<T> x) {
    return with_zero_sign_of(x, xsimd::trunc(x.batch));
}

/// Halves go to the even neighbour.
template <class T>
REEL_INLINE Lanes<T> round(Lanes<T> x) {
    return with_zero_sign_of(x, xsimd::nearbyint(x.batch));
}

} // namespace REEL_ARCH
} // namespace reel::cpu
