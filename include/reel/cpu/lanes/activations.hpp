// Activations of lanes, with the defaults of the public ops.
#pragma once

#include <reel/cpu/lanes/logarithm.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

template <class T>
REEL_INLINE Lanes<T> relu(Lanes<T> x) {
    return where(x < 0, 0, x);
}

template <class T>
REEL_INLINE Lanes<T> sigmoid(Lanes<T> x) {
    return 1 / (1 + exp(-x));
}

template <class T>
Lanes<T> log_sigmoid(Lanes<T> x) {
    return minimum(x, 0) - log1p(exp(-abs(x)));
}

template <class T>
Lanes<T> softplus(Lanes<T> x, LanesLike<T> beta = 1, LanesLike<T> threshold = 20) {
    return where(x * beta > threshold, x, -log_sigmoid(-x * beta) / beta);
}

} // namespace REEL_ARCH
} // namespace reel::cpu
