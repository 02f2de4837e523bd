// Logarithms of lanes.
#pragma once

#include <reel/cpu/lanes/exponential.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// xsimd's misreads the exponent of a denormal double, so those are scaled up first.
template <class T>
REEL_INLINE Lanes<T> log(Lanes<T> x) {
    if constexpr (sizeof(T) == 4) {
        return xsimd::log(x.batch);
    } else {
        const auto denormal = x < std::numeric_limits<T>::min();
        const Lanes<T> y = xsimd::log(where(denormal, x * 0x1p54, x).batch);
        return where(denormal, y - 54 * std::numbers::ln2, y);
    }
}

template <class T>
Lanes<T> log1p(Lanes<T> x) {
    return xsimd::log1p(x.batch);
}

template <class X, class Y, class V = LanesAmong<X, Y>>
REEL_INLINE V xlogy(X x, Y y) {
    return where((V(x) == 0) & ~isnan(V(y)), 0, x * log(V(y)));
}

} // namespace REEL_ARCH
} // namespace reel::cpu
