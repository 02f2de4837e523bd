#pragma once

#include <reel/core/tensor.hpp>

namespace reel {

[[nodiscard]] Tensor tanh(const Tensor& x);
[[nodiscard]] Tensor sigmoid(const Tensor& x);
[[nodiscard]] Tensor relu(const Tensor& x);

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/core/creation.hpp>
#include <reel/core/elementwise.hpp>
#include <reel/ops/arithmetic.hpp>

namespace reel {
namespace detail {

struct Tanh : Function<Tanh, reads_output> {
    static constexpr const char* name = "tanh";
    static auto value(auto x) { return tanh(x); }
    static auto backward(const auto& upstream, const auto& y) { return upstream * (1 - y * y); }
};

struct Sigmoid : Function<Sigmoid, reads_output> {
    static constexpr const char* name = "sigmoid";
    static auto value(auto x) { return 1 / (1 + exp(-x)); }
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
    static auto value(auto x) { return where(x < 0, 0, x); }
    static constexpr std::uint8_t reads[3] = {reads_output};
    static Tensor gradient(const Backward& b, int) {
        const Tensor y = b.output();
        return elementwise<ReluGradient>(&b.upstream, &y);
    }
};

} // namespace detail

REEL_DEFINE Tensor tanh(const Tensor& x) { return detail::elementwise<detail::Tanh>(&x); }
REEL_DEFINE Tensor sigmoid(const Tensor& x) { return detail::elementwise<detail::Sigmoid>(&x); }
REEL_DEFINE Tensor relu(const Tensor& x) { return detail::elementwise<detail::Relu>(&x); }

} // namespace reel
#endif
