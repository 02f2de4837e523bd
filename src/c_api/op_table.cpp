// The ops of docs/ops.md, each through its public front. A struct of options is spread out into attributes.
#include "ops.hpp"

#include <reel/reel.hpp>

namespace reel::c_api {

using In = const Tensor&;
using Sizes = const Shape&;
using List = const Tensors&;
using Int = int64_t;
using MaybeDType = std::optional<DType>;

// The fronts that share a struct of options.
template <Tensor (*Convolve)(In, In, In, const ConvOptions&)>
Tensor convolution(In x, In weight, In bias, Sizes stride, const Padding& padding, Sizes dilation, Int groups) {
    return Convolve(x, weight, bias, {stride, padding, dilation, groups});
}
template <Tensor (*Convolve)(In, In, In, const ConvTransposeOptions&)>
Tensor transposed(In x, In weight, In bias, Sizes stride, Sizes padding, Sizes extra, Int groups, Sizes dilation) {
    return Convolve(x, weight, bias, {stride, padding, extra, groups, dilation});
}
template <Tensor (*Pool)(In, Sizes, const MaxPoolOptions&)>
Tensor max_pool(In x, Sizes kernel, Sizes stride, Sizes padding, Sizes dilation, bool ceil_mode) {
    return Pool(x, kernel, {stride, padding, dilation, ceil_mode});
}
template <Tensor (*Pool)(In, Sizes, const AvgPoolOptions&)>
Tensor avg_pool(In x, Sizes kernel, Sizes stride, Sizes padding, bool ceil_mode, bool count_include_pad) {
    return Pool(x, kernel, {stride, padding, ceil_mode, count_include_pad});
}
template <Tensor (*Spread)(In, Sizes, VarianceOptions)>
Tensor spread(In x, Sizes axes, double correction, bool keepdim) {
    return Spread(x, axes, {correction, keepdim});
}
template <Tensor (*Loss)(In, In, const LossOptions&)>
Tensor loss(In input, In target, In weight, Reduction reduction) {
    return Loss(input, target, {reduction, weight});
}

// clang-format off
#define UNARY(name) NamedOp::unary(#name "(x)", reel::name)
#define BINARY(name) NamedOp::binary(#name "(a, b)", reel::name)
#define REDUCTION(name) \
    NamedOp(#name "(x, axes=[], keepdim=false)", static_cast<Tensor (*)(In, Sizes, bool)>(reel::name))

LeanSpan<const NamedOp> all_ops() {
    static const NamedOp ops[] = {
        // Creation
        {"zeros(shape, dtype=f32)", +[](Sizes shape, DType dtype) { return zeros(shape, dtype); }},
        {"ones(shape, dtype=f32)", +[](Sizes shape, DType dtype) { return ones(shape, dtype); }},
        {"full(shape, value, dtype=none)",
         +[](Sizes shape, Scalar value, MaybeDType dtype) { return full(shape, value, dtype); }},
        {"zeros_like(x, dtype=none)", zeros_like}, {"ones_like(x, dtype=none)", ones_like},
        {"full_like(x, value, dtype=none)", full_like},
        {"arange(start=0, stop, step=1, dtype=none)", +[](Scalar start, Scalar stop, Scalar step, MaybeDType dtype) {
            return arange(start, stop, step, dtype); }},
        {"linspace(start, end, steps, dtype=f32)", +[](double start, double end, Int steps, DType dtype) {
            return linspace(start, end, steps, dtype); }},
        {"logspace(start, end, steps, base=10, dtype=f32)",
         +[](double start, double end, Int steps, double base, DType dtype) {
            return logspace(start, end, steps, base, dtype); }},
        {"eye(rows, cols=none, dtype=f32)", +[](Int rows, std::optional<Int> cols, DType dtype) {
            return eye(rows, cols.value_or(rows), dtype); }},
        {"meshgrid(vectors..., indexing=ij)", meshgrid}, {"one_hot(labels, num_classes=-1)", one_hot},

        // Random draws
        {"rand(shape, dtype=f32)", +[](Sizes shape, DType dtype) { return rand(shape, dtype); }},
        {"randn(shape, dtype=f32)", +[](Sizes shape, DType dtype) { return randn(shape, dtype); }},
        {"rand_like(x, dtype=none)", +[](In x, MaybeDType dtype) { return rand_like(x, dtype); }},
        {"randn_like(x, dtype=none)", +[](In x, MaybeDType dtype) { return randn_like(x, dtype); }},
        {"randint(low=0, high, shape, dtype=i64)", +[](Int low, Int high, Sizes shape, DType dtype) {
            return randint(low, high, shape, dtype); }},
        {"randint_like(x, low=0, high, dtype=none)", +[](In x, Int low, Int high, MaybeDType dtype) {
            return randint_like(x, low, high, dtype); }},
        {"uniform(low, high, shape, dtype=f32)", +[](double low, double high, Sizes shape, DType dtype) {
            return uniform(low, high, shape, dtype); }},
        {"normal(mean, std)", +[](In mean, In deviation) { return normal(mean, deviation); }},
        {"trunc_normal(shape, mean=0, std=1, a=-2, b=2, dtype=f32)",
         +[](Sizes shape, double mean, double deviation, double a, double b, DType dtype) {
            return trunc_normal(shape, {mean, deviation, a, b, dtype}); }},
        {"bernoulli(probabilities)", +[](In x) { return bernoulli(x); }},
        {"randperm(n, dtype=i64)", +[](Int n, DType dtype) { return randperm(n, dtype); }},
        {"multinomial(weights, num_samples, replacement=false)",
         +[](In x, Int n, bool again) { return multinomial(x, n, again); }},
        {"dropout(x, p=0.5, training=true)", +[](In x, double p, bool training) { return dropout(x, p, training); }},

        // Elementwise
        BINARY(add), BINARY(sub), BINARY(mul), BINARY(div), BINARY(floor_divide), BINARY(remainder), BINARY(fmod),
        BINARY(pow), BINARY(minimum), BINARY(maximum), BINARY(hypot), BINARY(logaddexp), BINARY(xlogy), BINARY(atan2),
        BINARY(eq), BINARY(ne), BINARY(lt), BINARY(le), BINARY(gt), BINARY(ge), BINARY(logical_and), BINARY(logical_or),
        BINARY(logical_xor), BINARY(bitwise_and), BINARY(bitwise_or), BINARY(bitwise_xor), BINARY(bitwise_left_shift),
        BINARY(bitwise_right_shift),
        UNARY(neg), UNARY(square), UNARY(abs), UNARY(sign), UNARY(floor), UNARY(ceil), UNARY(round), UNARY(trunc),
        UNARY(sqrt), UNARY(rsqrt), UNARY(reciprocal), UNARY(exp), UNARY(exp2), UNARY(expm1), UNARY(log), UNARY(log2),
        UNARY(log10), UNARY(log1p), UNARY(sin), UNARY(cos), UNARY(tan), UNARY(asin), UNARY(acos), UNARY(atan),
        UNARY(sinh), UNARY(cosh), UNARY(tanh), UNARY(asinh), UNARY(acosh), UNARY(atanh), UNARY(erf), UNARY(erfc),
        UNARY(erfinv), UNARY(isnan), UNARY(isinf), UNARY(isfinite), UNARY(logical_not), UNARY(bitwise_not),
        {"clamp(x, min, max)", +[](In x, In low, In high) { return clamp(x, low, high); }},
        {"clamp_min(x, min)", clamp_min}, {"clamp_max(x, max)", clamp_max}, {"lerp(start, end, weight)", lerp},
        {"nan_to_num(x, nan=0, posinf=none, neginf=none)", nan_to_num}, {"where(condition, a, b)", where},
        {"isclose(a, b, rtol=1e-5, atol=1e-8, equal_nan=false)", isclose},

        // Activations
        UNARY(relu), UNARY(relu6), UNARY(hardsigmoid), UNARY(hardswish), UNARY(sigmoid), UNARY(log_sigmoid),
        UNARY(silu), UNARY(mish), UNARY(selu), {"leaky_relu(x, negative_slope=0.01)", leaky_relu},
        {"hardtanh(x, min=-1, max=1)", hardtanh}, {"gelu(x, approximate=none)", gelu}, {"elu(x, alpha=1)", elu},
        {"softplus(x, beta=1, threshold=20)", softplus}, {"glu(x, axis=-1)", glu},

        // Reductions, and along one axis
        REDUCTION(sum), REDUCTION(prod), REDUCTION(mean), REDUCTION(max), REDUCTION(min), REDUCTION(amax),
        REDUCTION(amin), REDUCTION(argmax), REDUCTION(argmin), REDUCTION(any), REDUCTION(all), REDUCTION(count_nonzero),
        REDUCTION(logsumexp), REDUCTION(median),
        {"var(x, axes=[], correction=1, keepdim=false)", spread<var>},
        {"std(x, axes=[], correction=1, keepdim=false)", spread<stddev>},
        {"norm(x, p=2, axes=[], keepdim=false)",
         +[](In x, double p, Sizes axes, bool keep) { return norm(x, p, axes, keep); }},
        {"normalize(x, p=2, axes=1, eps=1e-12)",
         +[](In x, double p, Sizes axes, double eps) { return normalize(x, p, axes, eps); }},
        {"softmax(x, axis)", softmax}, {"log_softmax(x, axis)", log_softmax},
        {"cumsum(x, axis)", cumsum}, {"cumprod(x, axis)", cumprod},
        {"argsort(x, axis=-1, descending=false)", +[](In x, Int axis, bool down) { return argsort(x, axis, down); }},
        {"sort(x, axis=-1, descending=false)", +[](In x, Int axis, bool down) {
            const auto [values, indices] = sort(x, axis, down);
            return Tensors{values, indices}; }},
        {"topk(x, k, axis=-1, largest=true)", +[](In x, Int k, Int axis, bool largest) {
            const auto [values, indices] = topk(x, k, axis, largest);
            return Tensors{values, indices}; }},

        // Shapes
        {"reshape(x, shape)", reshape}, {"unflatten(x, axis, sizes)", unflatten},
        {"flatten(x, first=0, last=-1)", flatten},
        {"squeeze(x, axes=[])", +[](In x, Sizes axes) { return axes.empty() ? squeeze(x) : squeeze(x, axes); }},
        {"unsqueeze(x, axis)", unsqueeze}, {"permute(x, order)", permute},
        {"transpose(x, axis, other_axis)", transpose},
        {"movedim(x, from, to)", movedim}, {"expand(x, shape)", expand}, {"broadcast_to(x, shape)", broadcast_to},
        {"slice(x, axis, start, stop=none, step=1)", +[](In x, Int axis, Int start, std::optional<Int> stop, Int step) {
            return slice(x, axis, start, stop.value_or(INT64_MAX), step); }},
        {"narrow(x, axis, start, length)", narrow}, {"select(x, axis, index)", select},
        {"split(x, sizes, axis=0)", +[](In x, const std::vector<Int>& sizes, Int axis) {
            return sizes.size() == 1 ? split(x, sizes[0], axis) : split(x, sizes, axis); }},
        {"chunk(x, count, axis=0)", chunk}, {"unbind(x, axis=0)", unbind},
        {"to(x, dtype)",
         +[](In x, DType dtype) { return x.to(dtype); }}, UNARY(contiguous), UNARY(detach), UNARY(trace),
        {"cat(tensors..., axis=0)", +[](List all, Int axis) { return cat(all, axis); }},
        {"stack(tensors..., axis=0)", +[](List all, Int axis) { return stack(all, axis); }},
        {"flip(x, axes)", flip}, {"roll(x, shifts, axes=[])", roll}, {"repeat(x, counts)", repeat},
        {"tile(x, counts)", tile},
        {"repeat_interleave(x, count, axis=none)", +[](In x, Int count, std::optional<Int> axis) {
            return repeat_interleave(x, count, axis); }},
        {"pad(x, amounts, mode=constant, value=0)", +[](In x, Sizes amounts, PadMode mode, Scalar value) {
            return pad(x, amounts, {mode, value}); }},
        {"tril(x, offset=0)", tril}, {"triu(x, offset=0)", triu}, {"diag(x, offset=0)", diag},
        {"diagonal(x, offset=0, row_axis=0, col_axis=1)", diagonal},
        {"diag_embed(x, offset=0, row_axis=-2, col_axis=-1)", diag_embed},

        // Indexing
        {"gather(x, axis, index)", gather}, {"take_along_dim(x, index, axis=none)", take_along_dim},
        {"scatter(x, axis, index, source)", scatter}, {"scatter_add(x, axis, index, source)", scatter_add},
        {"index_select(x, axis, index)", index_select}, {"masked_fill(x, mask, value)", masked_fill},
        {"index_add(x, axis, index, source, alpha=1)", +[](In x, Int axis, In index, In source, Scalar alpha) {
            return index_add(x, axis, index, source, {alpha}); }},
        {"embedding(indices, weight)", +[](In indices, In weight) { return embedding(indices, weight); }},

        // Products
        {"matmul(a, b)", matmul}, {"linear(x, weight, bias=none)", linear}, {"dot(a, b)", dot}, {"outer(a, b)", outer},
        {"mv(matrix, vector)", mv}, {"mm(a, b)", mm}, {"bmm(a, b)", bmm},
        {"tensordot(a, b, a_axes, b_axes)",
         +[](In a, In b, Sizes of_a, Sizes of_b) { return tensordot(a, b, of_a, of_b); }},
        {"einsum(equation, operands...)", +[](std::string_view equation, List all) { return einsum(equation, all); }},
        {"cosine_similarity(a, b, axis=1, eps=1e-8)",
         +[](In a, In b, Int axis, double eps) { return cosine_similarity(a, b, axis, eps); }},
        {"scaled_dot_product_attention(query, key, value, attn_mask=none, dropout_p=0, is_causal=false, scale=none, "
         "enable_gqa=false)",
         +[](In q, In k, In v, In mask, double p, bool causal, std::optional<double> scale, bool grouped) {
            return scaled_dot_product_attention(q, k, v, AttentionOptions{mask, p, causal, scale, grouped}); }},
        {"self_attention(qkv, heads, attn_mask=none, dropout_p=0, is_causal=false, scale=none)",
         +[](In qkv, Int heads, In mask, double p, bool causal, std::optional<double> scale) {
            return self_attention(qkv, heads, {mask, p, causal, scale}); }},

        // Convolutions, pooling and norms
        {"conv1d(x, weight, bias=none, stride=1, padding=0, dilation=1, groups=1)", convolution<conv1d>},
        {"conv2d(x, weight, bias=none, stride=1, padding=0, dilation=1, groups=1)", convolution<conv2d>},
        {"conv_transpose1d(x, weight, bias=none, stride=1, padding=0, output_padding=0, groups=1, dilation=1)",
         transposed<conv_transpose1d>},
        {"conv_transpose2d(x, weight, bias=none, stride=1, padding=0, output_padding=0, groups=1, dilation=1)",
         transposed<conv_transpose2d>},
        {"max_pool1d(x, kernel_size, stride=[], padding=0, dilation=1, ceil_mode=false)", max_pool<max_pool1d>},
        {"max_pool2d(x, kernel_size, stride=[], padding=0, dilation=1, ceil_mode=false)", max_pool<max_pool2d>},
        {"avg_pool1d(x, kernel_size, stride=[], padding=0, ceil_mode=false, count_include_pad=true)",
         avg_pool<avg_pool1d>},
        {"avg_pool2d(x, kernel_size, stride=[], padding=0, ceil_mode=false, count_include_pad=true)",
         avg_pool<avg_pool2d>},
        {"adaptive_max_pool1d(x, output_size)", adaptive_max_pool1d},
        {"adaptive_max_pool2d(x, output_size)", adaptive_max_pool2d},
        {"adaptive_avg_pool1d(x, output_size)", adaptive_avg_pool1d},
        {"adaptive_avg_pool2d(x, output_size)", adaptive_avg_pool2d},
        {"interpolate(x, size=[], scale_factor=[], mode=nearest, align_corners=false)",
         +[](In x, Sizes size, ScaleFactor factor, InterpolateMode mode, bool align) {
            return interpolate(x, {size, factor, mode, align}); }},
        {"batch_norm(x, running_mean, running_var, weight=none, bias=none, eps=1e-5)",
         +[](In x, In mean, In variance, In weight, In bias, double eps) {
            return batch_norm(x, mean, variance, weight, bias, {.eps = eps}); }},
        {"layer_norm(x, normalized_shape, weight=none, bias=none, eps=1e-5)", layer_norm},
        {"group_norm(x, num_groups, weight=none, bias=none, eps=1e-5)", group_norm},
        {"rms_norm(x, normalized_shape, weight=none, eps=none)", rms_norm},

        // Recurrence
        {"lstm(x, h=none, c=none, lengths=none, weights..., num_layers=1, bias=true, batch_first=false, dropout=0, "
         "bidirectional=false)",
         +[](In x, In h, In c, In lengths, List weights, Int layers, bool bias, bool batch_first, double p, bool both) {
            const auto [output, state] = lstm(x, {h, c}, weights, {layers, bias, batch_first, p, both}, lengths);
            return Tensors{output, state.h, state.c}; }},
        {"gru(x, h=none, lengths=none, weights..., num_layers=1, bias=true, batch_first=false, dropout=0, "
         "bidirectional=false)",
         +[](In x, In h, In lengths, List weights, Int layers, bool bias, bool batch_first, double p, bool both) {
            const auto [output, last] = gru(x, h, weights, {layers, bias, batch_first, p, both}, lengths);
            return Tensors{output, last}; }},
        {"lstm_cell(x, h, c, weight_ih, weight_hh, bias_ih=none, bias_hh=none)",
         +[](In x, In h, In c, In weight_ih, In weight_hh, In bias_ih, In bias_hh) {
            const LSTMState next = lstm_cell(x, {h, c}, weight_ih, weight_hh, bias_ih, bias_hh);
            return Tensors{next.h, next.c}; }},
        {"gru_cell(x, h, weight_ih, weight_hh, bias_ih=none, bias_hh=none)", gru_cell},

        // Losses
        {"l1_loss(input, target, weight=none, reduction=mean)", loss<l1_loss>},
        {"mse_loss(input, target, weight=none, reduction=mean)", loss<mse_loss>},
        {"binary_cross_entropy(probabilities, target, weight=none, reduction=mean)", loss<binary_cross_entropy>},
        {"huber_loss(input, target, weight=none, reduction=mean, delta=1)",
         +[](In x, In y, In weight, Reduction how, double delta) {
            return huber_loss(x, y, {how, delta, weight}); }},
        {"smooth_l1_loss(input, target, reduction=mean, beta=1)", +[](In x, In y, Reduction how, double beta) {
            return smooth_l1_loss(x, y, {how, beta}); }},
        {"binary_cross_entropy_with_logits(logits, target, weight=none, pos_weight=none, reduction=mean)",
         +[](In x, In y, In weight, In positive, Reduction how) {
            return binary_cross_entropy_with_logits(x, y, {how, weight, positive}); }},
        {"kl_div(log_probabilities, target, reduction=mean, log_target=false)",
         +[](In x, In y, Reduction how, bool log_target) {
            return kl_div(x, y, {how, log_target}); }},
        {"nll_loss(log_probabilities, labels, weight=none, ignore_index=-100, reduction=mean)",
         +[](In x, In y, In weight, Int ignored, Reduction how) { return nll_loss(x, y, {ignored, how, weight}); }},
        {"cross_entropy(logits, target, weight=none, ignore_index=-100, reduction=mean, label_smoothing=0)",
         +[](In x, In y, In weight, Int ignored, Reduction how, double smoothing) {
            return cross_entropy(x, y, {ignored, how, weight, smoothing}); }},
    };
    return ops;
}
// clang-format on

} // namespace reel::c_api
