// Reductions over the lanes of one register.
#pragma once

#include <reel/cpu/lanes/vector.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

template <int distance>
struct Partner {
    static constexpr int lane(int i) { return i ^ distance; }
};

/// Combines all lanes with `Reducer::combine`, and leaves the result in every lane.
template <class Reducer, class T, int distance = Lanes<T>::size / 2>
REEL_INLINE Lanes<T> across(Lanes<T> x) {
    if constexpr (distance == 0)
        return x;
    else
        return across<Reducer, T, distance / 2>(
            Reducer::combine(x, Lanes<T>::template shuffle<Partner<distance>>(x, x)));
}

struct Sum {
    template <class T>
    static constexpr T identity = 0;
    REEL_INLINE static auto combine(auto a, auto b) { return a + b; }
};

struct Max {
    template <class T>
    static constexpr T identity =
        std::is_integral_v<T> ? std::numeric_limits<T>::min() : -std::numeric_limits<T>::infinity();
    REEL_INLINE static auto combine(auto a, auto b) { return maximum(a, b); }
};

} // namespace REEL_ARCH
} // namespace reel::cpu
