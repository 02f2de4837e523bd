// Activations of lanes, with the defaults of the public ops.
#pragma once

#include <reel/base/approximate.hpp>
#include <reel/cpu/lanes/error_function.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

template <Value V>
REEL_INLINE V relu(V x) {
    return where(x < 0, 0, x);
}

template <Value V>
REEL_INLINE V leaky_relu(V x, Like<V> negative_slope = 0.01) {
    return where(x > 0, x, x * negative_slope);
}

template <Value V>
REEL_INLINE V hardtanh(V x, Like<V> min = -1, Like<V> max = 1) {
    return clamp(x, min, max);
}

template <Value V>
REEL_INLINE V relu6(V x) {
    return hardtanh(x, 0, 6);
}

template <Value V>
REEL_INLINE V hardsigmoid(V x) {
    return relu6(x + 3) / 6;
}

template <Value V>
REEL_INLINE V hardswish(V x) {
    return x * relu6(x + 3) / 6;
}

template <Value V>
REEL_INLINE V sigmoid(V x) {
    return 1 / (1 + exp(-x));
}

/// A sigmoid for an argument that was itself rounded, so that rounding it once more, to take base 2, loses little. For
/// any value type.
REEL_INLINE auto gate_of(const auto& x) { return sigmoid(x); }
template <class T>
REEL_INLINE Lanes<T> gate_of(Lanes<T> x) {
    return 1 / (1 + exp2(x * -std::numbers::log2e));
}

template <Value V>
REEL_INLINE V silu(V x) {
    return x / (1 + exp(-x));
}

template <Value V>
REEL_INLINE V log_sigmoid(V x) {
    return at_most(x, 0) - log1p_of_fraction(exp(-abs(x)));
}

template <Value V>
REEL_INLINE V softplus(V x, Like<V> beta = 1, Like<V> threshold = 20) {
    const V z = x * beta;
    return where(z > threshold, x, (0 - log_sigmoid(-z)) / beta);
}

template <Value V>
REEL_INLINE V elu(V x, Like<V> alpha = 1) {
    return where(x < 0, alpha * expm1(x), x);
}

inline constexpr double selu_alpha = 1.6732632423543772, selu_scale = 1.0507009873554805;

template <Value V>
REEL_INLINE V selu(V x) {
    return selu_scale * elu(x, selu_alpha);
}

/// Past this, tanh(softplus(x)) is 1.
inline constexpr int mish_limit = 20;

/// tanh(log(1 + e)), for any value type.
REEL_INLINE auto mish_gate(const auto& e) {
    const auto n = e * (e + 2);
    return n / (n + 2);
}

template <Value V>
REEL_INLINE V mish(V x) {
    return x * mish_gate(exp(at_most(x, mish_limit)));
}

/// The tanh form of gelu is x sigmoid(linear x + cubic x^3).
inline constexpr double gelu_linear = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi,
                        gelu_cubic = 0.044715 * gelu_linear;

/// For any value type.
REEL_INLINE auto gelu_gate(const auto& x) { return sigmoid(x * (gelu_linear + gelu_cubic * (x * x))); }
template <class T>
REEL_INLINE Lanes<T> gelu_gate(Lanes<T> x) {
    return 1 / (1 + exp2(x * fma(x * x, -gelu_cubic * std::numbers::log2e, -gelu_linear * std::numbers::log2e)));
}

template <Value V>
REEL_INLINE V gelu(V x, Approximate approximate = Approximate::none) {
    return x * (approximate == Approximate::tanh ? gelu_gate(x) : normal_cdf(x));
}

} // namespace REEL_ARCH
} // namespace reel::cpu
