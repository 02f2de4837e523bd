// Norms over the last axes, whose sizes `normalized_shape` repeats. A weight or bias has that shape, or is `{}`.
#pragma once

#include <reel/core/tensor.hpp>

#include <optional>

namespace reel {

/// `(x - mean) / sqrt(variance + eps) * weight + bias`.
[[nodiscard]] Tensor layer_norm(const Tensor& x, const Shape& normalized_shape, const Tensor& weight = {},
                                const Tensor& bias = {}, double eps = 1e-5);
/// `x / sqrt(mean(x * x) + eps) * weight`. The default `eps` is the epsilon of the dtype.
[[nodiscard]] Tensor rms_norm(const Tensor& x, const Shape& normalized_shape, const Tensor& weight = {},
                              std::optional<double> eps = {});

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/cpu/layer_norm.hpp>
#include <reel/cuda/layer_norm.hpp>
#include <reel/ops/normalizing.hpp>

namespace reel {
namespace detail {

/// The attributes of the ops below.
struct RowNorm {
    int64_t length, axes;
    bool centres;
    double eps;

    static RowNorm of(const Attributes& a) { return {a.ints[0], a.ints[1], a.ints[2] != 0, a.reals[0]}; }
    Attributes attributes() const { return {{length, axes, int{centres}}, {eps}}; }
};

template <auto kernel>
void layer_norm_with(const Call& call, const View& out) {
    const RowNorm norm = RowNorm::of(call.attributes);
    kernel(out, call[0], call[1], call[2], call[3], norm.length, norm.eps, norm.centres);
}

template <auto kernel>
void layer_norm_gradient_with(const Call& call, const View& out) {
    const RowNorm norm = RowNorm::of(call.attributes);
    kernel(out, call[0], call[1], call[2], call[3], call[4], call[5], norm.length, norm.centres, call.epilogue);
}

/// Of upstream, x, weight and statistics. It also fills the gradients of weight and bias.
REEL_ON_DEMAND inline constinit const Op layer_norm_gradient_op{
    .name = "layer_norm",
    .rule = same_layout,
    .cpu = layer_norm_gradient_with<cpu::layer_norm_gradient<>>,
    .cuda = REEL_IF_CUDA(layer_norm_gradient_with<cuda::layer_norm_gradient>),
    .byproducts = 2,
    .takes_epilogue = true,
    .variant = "gradient"};

REEL_ON_DEMAND void layer_norm_gradients(const Backward& b, LeanSpan<Tensor> gradients) {
    const Tensor x = b.input(0), weight = b.input(1);
    if (recording) {
        const RowNorm norm = RowNorm::of(b.attributes);
        PlainNorm plain{((1U << norm.axes) - 1) << (x.rank() - norm.axes), norm.length, norm.centres};
        plain.standardize(x, norm.eps);
        if (b.tracked(0)) gradients[0] = plain.gradient(weight.numel() > 0 ? b.upstream * weight : b.upstream);
        if (b.tracked(1)) gradients[1] = b.upstream * plain.normal;
        gradients[2] = b.upstream;
        return;
    }
    if (x.numel() == 0) return zero_gradients(b, gradients);
    const Tensor upstream = contiguous(b.upstream), statistics = b.input(3);
    for (const int input : {1, 2}) gradients[input] = parameter_gradient(b, input);
    gradients[0] = apply(layer_norm_gradient_op<>, {&upstream, &x, &weight, &statistics, &gradients[1], &gradients[2]},
                         b.attributes);
}

/// The last input gets the statistics of each row.
REEL_ON_DEMAND inline constinit const Op layer_norm_op{
    .name = "layer_norm",
    .rule = same_layout,
    .cpu = layer_norm_with<cpu::layer_norm<>>,
    .cuda = REEL_IF_CUDA(layer_norm_with<cuda::layer_norm>),
    .gradients = layer_norm_gradients<>,
    .reads = {reads_all_but_bias, reads_all_but_bias, reads_all_but_bias},
    .byproducts = 1};

REEL_ON_DEMAND Tensor normalize_last_axes(const char* op, const Tensor& x, const Shape& shape, const Tensor& weight,
                                          const Tensor& bias, double eps, bool centres) {
    const int leading = x.rank() - shape.rank();
    if (shape.empty() || leading < 0 || !std::equal(shape.begin(), shape.end(), x.shape().begin() + leading))
        fail(op, "normalized_shape ", shape, " must be the last sizes of the input, which is ", x.shape());
    NormArguments checked(op, x, shape, eps);
    const Tensor *const factors = checked("weight", weight), *const offsets = checked("bias", bias);
    const bool tracked = recording && (x.requires_grad() || weight.requires_grad() || bias.requires_grad());
    const Tensor rows = contiguous(x);
    const Tensor statistics = new_like(x, {tracked ? x.shape().product(0, leading) : 0, 2});
    const RowNorm norm{shape.product(0, shape.rank()), shape.rank(), centres, eps};
    return apply(layer_norm_op<>, {&rows, factors, offsets, &statistics}, norm.attributes());
}

} // namespace detail

REEL_BEGIN_OPS(LayerNorm)
REEL_OP(Tensor)
layer_norm(const Tensor& x, const Shape& normalized_shape, const Tensor& weight, const Tensor& bias, double eps) {
    return detail::normalize_last_axes("layer_norm", x, normalized_shape, weight, bias, eps, true);
}

REEL_OP(Tensor) rms_norm(const Tensor& x, const Shape& normalized_shape, const Tensor& weight,
                         std::optional<double> eps) {
    const double epsilon = eps.value_or(x.dtype() == f64 ? 0x1p-52 : 0x1p-23);
    return detail::normalize_last_axes("rms_norm", x, normalized_shape, weight, {}, epsilon, false);
}
REEL_END_OPS(LayerNorm)

} // namespace reel
#endif
