// The rules of activations. Where ONNX's own operator takes only f32, f64 gets a formula.
#pragma once

#include <reel/io/onnx/elementwise.hpp>

namespace reel::detail::onnx {

/// ONNX Runtime would fuse a Sigmoid of f64 with a product, into an op that it lacks.
inline Value sigmoid(Value x) { return x.dtype == f32 ? node("Sigmoid", {x}) : 1 / (exp(-x) + 1); }
inline Value silu(Value x) { return x * sigmoid(x); }
inline Value relu(Value x) { return is_floating(x.dtype) ? node("Relu", {x}) : maximum(x, 0); }
inline Value softplus(Value x) { return maximum(x, 0) + log1p(exp(-abs(x))); }
inline Value mish(Value x) { return x * node("Tanh", {softplus(x)}); }

inline Value hardsigmoid(Value x) {
    if (x.dtype == f32) return node("HardSigmoid", {x}, {{"alpha", 1.0 / 6}, {"beta", 0.5}});
    return node("Clip", {x + 3, x.number(0), x.number(6)}) / 6;
}
inline Value hardswish(Value x) { return x * hardsigmoid(x); }

inline Value elu(Value x, double alpha) {
    return x.dtype == f32 ? node("Elu", {x}, {{"alpha", alpha}}) : where(x > 0, x, alpha * expm1(x));
}
inline Value selu(Value x) {
    return x.dtype == f32 ? node("Selu", {x}) : 1.0507009873554805 * elu(x, 1.6732632423543772);
}

inline Value leaky_relu(const Step& s) {
    const Value x = in(s);
    return x.dtype == f32 ? node("LeakyRelu", {x}, {{"alpha", parameter(s, 1)}}) : where(x > 0, x, x * in(s, 1));
}

inline Value bounded_softplus(const Step& s) {
    const Value x = in(s), beta = in(s, 1), scaled = x * beta;
    return where(scaled > in(s, 2), x, softplus(scaled) / beta);
}

inline Value gelu(Value x) { return x * (in_f32("Erf", x / std::numbers::sqrt2) + 1) * 0.5; }

inline Value tanh_gelu(Value x) {
    constexpr double slope = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
    return x * (node("Tanh", {(x + x * x * x * 0.044715) * slope}) + 1) * 0.5;
}

inline Value glu(const Step& s) {
    const int64_t axis = s.ints[0], half = s.out.shape[axis];
    return slice(s[0], axis, 0, half) * sigmoid(slice(s[0], axis, half, 2 * half));
}

inline Value along_axis(const char* type, const Step& s) {
    if (s.out.rank() == 0) return reshape(node(type, {reshape(s[0], 1)}), {});
    return node(type, {s[0]}, {{"axis", s.ints[0]}});
}

inline constexpr Rule activation_rules[] = {
    {"relu", of_input<relu>},
    {"leaky_relu", leaky_relu},
    {"hardsigmoid", of_input<hardsigmoid>},
    {"hardswish", of_input<hardswish>},
    {"sigmoid", of_input<sigmoid>},
    {"log_sigmoid", of_input<log_sigmoid>},
    {"silu", of_input<silu>},
    {"mish", of_input<mish>},
    {"softplus", bounded_softplus},
    {"elu", [](const Step& s) { return elu(in(s), parameter(s, 1)); }},
    {"selu", of_input<selu>},
    {"gelu", of_input<gelu>},
    {"gelu.tanh", of_input<tanh_gelu>},
    {"glu", glu},
    {"softmax", [](const Step& s) { return along_axis("Softmax", s); }},
    {"log_softmax", [](const Step& s) { return along_axis("LogSoftmax", s); }},
};

} // namespace reel::detail::onnx
