// Activations of lanes, with the defaults of the public ops.
#pragma once

#include <reel/base/approximate.hpp>
#include <reel/cpu/lanes/error_function.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

template <class T>
REEL_INLINE Lanes<T> relu(Lanes<T> x) {
    return where(x < 0, 0, x);
}

template <class T>
REEL_INLINE Lanes<T> leaky_relu(Lanes<T> x, LanesLike<T> negative_slope = 0.01) {
    return where(x > 0, x, x * negative_slope);
}

template <class T>
REEL_INLINE Lanes<T> hardtanh(Lanes<T> x, LanesLike<T> min = -1, LanesLike<T> max = 1) {
    return clamp(x, min, max);
}

template <class T>
REEL_INLINE Lanes<T> relu6(Lanes<T> x) {
    return hardtanh(x, 0, 6);
}

template <class T>
REEL_INLINE Lanes<T> hardsigmoid(Lanes<T> x) {
    return relu6(x + 3) / 6;
}

template <class T>
REEL_INLINE Lanes<T> hardswish(Lanes<T> x) {
    return x * relu6(x + 3) / 6;
}

template <class T>
REEL_INLINE Lanes<T> sigmoid(Lanes<T> x) {
    return 1 / (1 + exp(-x));
}

template <class T>
REEL_INLINE Lanes<T> silu(Lanes<T> x) {
    return x / (1 + exp(-x));
}

template <class T>
REEL_INLINE Lanes<T> log_sigmoid(Lanes<T> x) {
    return at_most(x, 0) - log1p_of_fraction(exp(-abs(x)));
}

template <class T>
REEL_INLINE Lanes<T> softplus(Lanes<T> x, LanesLike<T> beta = 1, LanesLike<T> threshold = 20) {
    const Lanes<T> z = x * beta;
    return where(z > threshold, x, (0 - log_sigmoid(-z)) / beta);
}

template <class T>
REEL_INLINE Lanes<T> elu(Lanes<T> x, LanesLike<T> alpha = 1) {
    return where(x < 0, alpha * expm1(x), x);
}

inline constexpr double selu_alpha = 1.6732632423543772, selu_scale = 1.0507009873554805;

template <class T>
REEL_INLINE Lanes<T> selu(Lanes<T> x) {
    return selu_scale * elu(x, selu_alpha);
}

/// Past this, tanh(softplus(x)) is 1.
inline constexpr int mish_limit = 20;

/// tanh(log(1 + e)), for any value type.
REEL_INLINE auto mish_gate(const auto& e) {
    const auto n = e * (e + 2);
    return n / (n + 2);
}

template <class T>
REEL_INLINE Lanes<T> mish(Lanes<T> x) {
    return x * mish_gate(exp(at_most(x, mish_limit)));
}

/// The tanh form of gelu is x sigmoid(linear x + cubic x^3).
inline constexpr double gelu_linear = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi,
                        gelu_cubic = 0.044715 * gelu_linear;

/// For any value type.
REEL_INLINE auto gelu_gate(const auto& x) { return sigmoid(x * (gelu_linear + gelu_cubic * (x * x))); }

template <class T>
REEL_INLINE Lanes<T> gelu(Lanes<T> x, Approximate approximate = Approximate::none) {
    return x * (approximate == Approximate::tanh ? gelu_gate(x) : normal_cdf(x));
}

} // namespace REEL_ARCH
} // namespace reel::cpu
