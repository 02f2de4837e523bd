// Exponentials of lanes.
#pragma once

#include <reel/cpu/lanes/basic.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// For x <= 0, where a result too small to be a normal number may as well be zero.
template <class T>
REEL_INLINE Lanes<T> exp_of_negative(Lanes<T> x) {
    return xsimd::exp(x.batch);
}

/// xsimd's gives up a little short of both ends of the range; there the half is squared.
template <class T>
REEL_INLINE Lanes<T> exp(Lanes<T> x) {
    const auto extreme = abs(x) > (sizeof(T) == 4 ? 87 : 708);
    const Lanes<T> y = xsimd::exp(where(extreme, x * 0.5, x).batch);
    return where(extreme, y * y, y);
}

template <class T>
Lanes<T> expm1(Lanes<T> x) {
    return xsimd::expm1(x.batch);
}

template <class T>
Lanes<T> tanh(Lanes<T> x) {
    return xsimd::tanh(x.batch);
}

} // namespace REEL_ARCH
} // namespace reel::cpu
