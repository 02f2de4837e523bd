// Trigonometric functions of lanes.
#pragma once

#include <reel/cpu/lanes/basic.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

template <class T>
Lanes<T> sin(Lanes<T> x) {
    return xsimd::sin(x.batch);
}

template <class T>
Lanes<T> cos(Lanes<T> x) {
    return xsimd::cos(x.batch);
}

} // namespace REEL_ARCH
} // namespace reel::cpu
