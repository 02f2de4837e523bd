// Smooth activations, and through the includes all others. Only `sigmoid` takes integers.
#pragma once

#include <reel/base/approximate.hpp>
#include <reel/core/tensor.hpp>
#include <reel/ops/rectifiers.hpp>
#include <reel/ops/trigonometry.hpp>

namespace reel {

[[nodiscard]] Tensor sigmoid(const Tensor& x);
[[nodiscard]] Tensor log_sigmoid(const Tensor& x);
/// x sigmoid(x)
[[nodiscard]] Tensor silu(const Tensor& x);
[[nodiscard]] Tensor gelu(const Tensor& x, Approximate approximate = Approximate::none);
/// log(1 + exp(beta x)) / beta, and x itself where beta x is above `threshold`.
[[nodiscard]] Tensor softplus(const Tensor& x, double beta = 1, double threshold = 20);
/// x tanh(softplus(x))
[[nodiscard]] Tensor mish(const Tensor& x);
/// x above zero, and alpha (exp(x) - 1) below.
[[nodiscard]] Tensor elu(const Tensor& x, double alpha = 1);
[[nodiscard]] Tensor selu(const Tensor& x);
/// The first half along `axis` times the sigmoid of the second.
[[nodiscard]] Tensor glu(const Tensor& x, int64_t axis = -1);

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/core/formula.hpp>
#include <reel/ops/arithmetic.hpp>
#include <reel/ops/compare.hpp>
#include <reel/ops/error_function.hpp>
#include <reel/ops/exponential.hpp>
#include <reel/ops/join.hpp>
#include <reel/ops/shape.hpp>

namespace reel {
namespace detail {

struct Sigmoid : Function<Sigmoid, reads_output> {
    static constexpr const char* name = "sigmoid";
    static auto value(auto x) { return sigmoid(x); }
    static auto backward(const auto& upstream, const auto& y) { return upstream * (1 - y) * y; }
};

struct LogSigmoid : Function<LogSigmoid, reads_first, Typing::floating_only> {
    static constexpr const char* name = "log_sigmoid";
    static constexpr int64_t cost = 8;
    static auto value(auto x) { return log_sigmoid(x); }
    static auto backward(const auto& upstream, const auto& x) { return upstream * sigmoid(-x); }
};

struct Silu : Function<Silu, reads_first, Typing::floating_only> {
    static constexpr const char* name = "silu";
    static auto value(auto x) { return silu(x); }
    static auto backward(const auto& upstream, const auto& x) {
        const auto gate = sigmoid(x);
        return upstream * gate * (1 + x * (1 - gate));
    }
};

// The lanes' functions of these names are more precise, and share their work.
REEL_ON_DEMAND Tensor normal_cdf(const Tensor& x) { return 0.5 * erfc(x * (-std::numbers::sqrt2 / 2)); }
REEL_ON_DEMAND Tensor gaussian(const Tensor& x, double rate) { return exp(-rate * x * x); }

struct Gelu : Function<Gelu, reads_first, Typing::floating_only> {
    static constexpr const char* name = "gelu";
    static constexpr int64_t cost = 8;
    static auto value(auto x) { return gelu(x); }
    static auto backward(const auto& upstream, const auto& x) {
        constexpr double peak = std::numbers::inv_sqrtpi / std::numbers::sqrt2;
        return upstream * (normal_cdf(x) + x * (peak * gaussian(x, 0.5)));
    }
};

struct TanhGelu : Function<TanhGelu, reads_first, Typing::floating_only> {
    static constexpr const char* name = "gelu";
    static constexpr const char* variant = "tanh";
    static constexpr const char* gradient_variants[1] = {"tanh.gradient"};
    static auto value(auto x) { return gelu(x, Approximate::tanh); }
    static auto backward(const auto& upstream, const auto& x) {
        const auto gate = cpu::gelu_gate(x);
        return upstream * (gate + x * (gate * (1 - gate)) * (cpu::gelu_linear + 3 * cpu::gelu_cubic * (x * x)));
    }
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

struct Mish : Function<Mish, reads_first, Typing::floating_only> {
    static constexpr const char* name = "mish";
    static auto value(auto x) { return mish(x); }
    static auto backward(const auto& upstream, const auto& x) {
        const auto saturated = x > cpu::mish_limit;
        const auto e = exp(where(saturated, cpu::mish_limit, x)), gate = cpu::mish_gate(e), sum = e * (e + 2) + 2;
        return upstream * (gate + x * where(saturated, 0, 4 * e * (e + 1) / (sum * sum)));
    }
};

struct Elu : Formula<Elu, 2, Typing::floating> {
    static constexpr const char* name = "elu";
    static constexpr int64_t cost = 4;
    static constexpr size_t tensors = 1;
    static auto value(auto x, auto alpha) { return elu(x, alpha); }
    static auto backward(First, const auto& upstream, const auto& x, const auto& alpha) {
        // The inner `where` keeps an overflow, which is not selected, out of the second derivative.
        return where(x > 0, upstream, upstream * alpha * exp(where(x >= 0, 0, x)));
    }
};

struct Selu : Function<Selu, reads_first, Typing::floating_only> {
    static constexpr const char* name = "selu";
    static auto value(auto x) { return selu(x); }
    static auto backward(const auto& upstream, const auto& x) {
        return cpu::selu_scale * Elu::backward(First(), upstream, x, cpu::selu_alpha);
    }
};

struct Glu : Elementwise<2, Typing::floating_only> {
    static constexpr const char* name = "glu";
    static constexpr int64_t cost = 4;
    static auto value(auto x, auto gate) { return x * sigmoid(gate); }
    static auto backward(First, const auto& upstream, const auto&, const auto& gate) {
        return upstream * sigmoid(gate);
    }
    static auto backward(Second, const auto& upstream, const auto& x, const auto& gate) {
        const auto open = sigmoid(gate);
        return upstream * x * (open * (1 - open));
    }
};

/// Half 0 or 1 along the axis in the attributes.
REEL_ON_DEMAND View half_of(const View& x, const Attributes& attributes, int half) {
    const auto axis = static_cast<int>(attributes.ints[0]);
    return x.narrowed(axis, half * x.shape[axis] / 2, x.shape[axis] / 2);
}

/// Of the input and the upstream gradient. It writes each half of the result in its place.
REEL_ON_DEMAND inline constinit const Op glu_gradient_op =
    on_any_device({.name = "glu",
                   .rule = [](const Call& call) { return View(call[0].shape, call[0].dtype); },
                   .cpu =
                       [](const Call& call, const View& out) {
                           const View values = half_of(call[0], call.attributes, 0),
                                      gate = half_of(call[0], call.attributes, 1);
                           const View* const inputs[] = {&call[1], &values, &gate};
                           const Call on_halves{call.name, inputs, no_attributes};
                           elementwise_kernel<Slope<Glu, First>>(on_halves, half_of(out, call.attributes, 0));
                           elementwise_kernel<Slope<Glu, Second>>(on_halves, half_of(out, call.attributes, 1));
                       },
                   .variant = "gradient"});

template <class Maths = Glu>
Tensor glu_gradient(const Backward& b, int) {
    const Tensor x = b.input(0);
    if (!recording) return apply(glu_gradient_op<>, {&x, &b.upstream}, b.attributes);
    const int64_t axis = b.attributes.ints[0], size = x.shape()[axis];
    const Tensor values = slice(x, axis, 0, size / 2), gate = slice(x, axis, size / 2, size);
    return cat(
        {Maths::backward(First(), b.upstream, values, gate), Maths::backward(Second(), b.upstream, values, gate)},
        axis);
}

REEL_ON_DEMAND inline constinit const Op glu_op =
    on_any_device({.name = "glu",
                   .rule =
                       [](const Call& call) {
                           const View half = half_of(call[0], call.attributes, 0), *const inputs[] = {&half};
                           return elementwise_layout({call.name, inputs, no_attributes}, Glu::typing);
                       },
                   .cpu =
                       [](const Call& call, const View& out) {
                           const View values = half_of(call[0], call.attributes, 0),
                                      gate = half_of(call[0], call.attributes, 1);
                           const View* const inputs[] = {&values, &gate};
                           elementwise_kernel<Glu>({call.name, inputs, no_attributes}, out);
                       },
                   .gradient = glu_gradient,
                   .reads = {reads_first}});

} // namespace detail

REEL_BEGIN_OPS(Activations)
REEL_OP(Tensor) sigmoid(const Tensor& x) { return detail::elementwise<detail::Sigmoid>(&x); }
REEL_OP(Tensor) log_sigmoid(const Tensor& x) { return detail::elementwise<detail::LogSigmoid>(&x); }
REEL_OP(Tensor) silu(const Tensor& x) { return detail::elementwise<detail::Silu>(&x); }
REEL_OP(Tensor) mish(const Tensor& x) { return detail::elementwise<detail::Mish>(&x); }
REEL_OP(Tensor) selu(const Tensor& x) { return detail::elementwise<detail::Selu>(&x); }

REEL_OP(Tensor) gelu(const Tensor& x, Approximate approximate) {
    return approximate == Approximate::tanh ? detail::elementwise<detail::TanhGelu>(&x)
                                            : detail::elementwise<detail::Gelu>(&x);
}

REEL_OP(Tensor) softplus(const Tensor& x, double beta, double threshold) {
    return detail::with_parameters<detail::Softplus>(x, beta, threshold);
}

REEL_OP(Tensor) elu(const Tensor& x, double alpha) { return detail::with_parameters<detail::Elu>(x, alpha); }

REEL_OP(Tensor) glu(const Tensor& x, int64_t axis) {
    const int place = detail::wrap_real_axis("glu", axis, x.rank());
    const int64_t size = x.shape()[place];
    if (size % 2 != 0)
        detail::fail("glu", "axis ", axis, " of ", x.shape(), " has an odd size, which cannot be halved");
    return apply(detail::glu_op<>, {&x}, {.ints = place});
}
REEL_END_OPS(Activations)

} // namespace reel
#endif
