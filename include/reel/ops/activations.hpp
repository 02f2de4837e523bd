#pragma once

#include <reel/core/tensor.hpp>

namespace reel {

[[nodiscard]] Tensor tanh(const Tensor& x);
[[nodiscard]] Tensor sigmoid(const Tensor& x);
[[nodiscard]] Tensor relu(const Tensor& x);
[[nodiscard]] Tensor log_sigmoid(const Tensor& x);
/// log(1 + exp(beta x)) / beta, and x itself where beta x is above `threshold`.
[[nodiscard]] Tensor softplus(const Tensor& x, double beta = 1, double threshold = 20);

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/core/formula.hpp>
#include <reel/ops/arithmetic.hpp>
#include <reel/ops/compare.hpp>

namespace reel {
namespace detail {

struct Tanh : Function<Tanh, reads_output> {
    static constexpr const char* name = "tanh";
    static auto value(auto x) { return tanh(x); }
    static auto backward(const auto& upstream, const auto& y) { return upstream * (1 - y * y); }
};

struct Sigmoid : Function<Sigmoid, reads_output> {
    static constexpr const char* name = "sigmoid";
    static auto value(auto x) { return sigmoid(x); }
    static auto backward(const auto& upstream, const auto& y) { return upstream * (1 - y) * y; }
};

/// An op of its own, so that second derivatives through relu are zero and not missing.
struct ReluGradient : Elementwise<2, Typing::floating> {
    static constexpr const char* name = "relu";
    static auto value(auto upstream, auto y) { return where(y <= 0, 0, upstream); }
    static constexpr std::uint8_t reads[3] = {reads_second};
    static Tensor gradient(const Backward& b, int input) {
        if (input == 1) return zeros(b.upstream.shape(), b.upstream.dtype());
        const Tensor y = b.input(1);
        return elementwise<ReluGradient>(&b.upstream, &y);
    }
};

struct Relu : Elementwise<1, Typing::same_but_not_boolean> {
    static constexpr const char* name = "relu";
    static auto value(auto x) { return relu(x); }
    static constexpr std::uint8_t reads[3] = {reads_output};
    static Tensor gradient(const Backward& b, int) {
        const Tensor y = b.output();
        return elementwise<ReluGradient>(&b.upstream, &y);
    }
};

struct LogSigmoid : Function<LogSigmoid, reads_first, Typing::floating_only> {
    static constexpr const char* name = "log_sigmoid";
    static auto value(auto x) { return log_sigmoid(x); }
    static auto backward(const auto& upstream, const auto& x) { return upstream * sigmoid(-x); }
};

struct Softplus : Formula<Softplus, 3, Typing::floating> {
    static constexpr const char* name = "softplus";
    static constexpr int64_t cost = 8;
    static constexpr size_t tensors = 1;
    static auto value(auto x, auto beta, auto threshold) { return softplus(x, beta, threshold); }
    static auto backward(First, const auto& upstream, const auto& x, const auto& beta, const auto& threshold) {
        return where(x * beta > threshold, upstream, upstream * sigmoid(x * beta));
    }
};

/// For a function of a floating-point `x` with real parameters.
template <class Maths, class... Reals>
Tensor with_parameters(const Tensor& x, Reals... parameters) {
    require_floating(Maths::name, x.layout());
    return elementwise<Maths>(&x, Operand(parameters).get()...);
}

} // namespace detail

REEL_DEFINE Tensor tanh(const Tensor& x) { return detail::elementwise<detail::Tanh>(&x); }
REEL_DEFINE Tensor sigmoid(const Tensor& x) { return detail::elementwise<detail::Sigmoid>(&x); }
REEL_DEFINE Tensor relu(const Tensor& x) { return detail::elementwise<detail::Relu>(&x); }
REEL_DEFINE Tensor log_sigmoid(const Tensor& x) { return detail::elementwise<detail::LogSigmoid>(&x); }
REEL_DEFINE Tensor softplus(const Tensor& x, double beta, double threshold) {
    return detail::with_parameters<detail::Softplus>(x, beta, threshold);
}

} // namespace reel
#endif
