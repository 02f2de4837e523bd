// Powers of lanes.
#pragma once

#include <reel/cpu/lanes/logarithm.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

template <class T>
T power(T base, T exponent) {
    if constexpr (std::is_floating_point_v<T>) {
        return std::pow(base, exponent);
    } else {
        if (exponent < 0 && base != 1 && base != -1) return 0;
        std::make_unsigned_t<T> result = 1, factor = base; // unsigned, so that overflow wraps
        for (auto bits = static_cast<decltype(factor)>(exponent); bits != 0; bits >>= 1, factor *= factor)
            if (bits & 1) result *= factor;
        return static_cast<T>(result);
    }
}

template <class X, class Y, class V = LanesAmong<X, Y>>
V pow(X x, Y y) {
    typename V::Element bases[V::size], exponents[V::size];
    V(x).store(bases);
    V(y).store(exponents);
    for (int64_t i = 0; i < V::size; ++i) bases[i] = power(bases[i], exponents[i]);
    return V::load(bases);
}

} // namespace REEL_ARCH
} // namespace reel::cpu
