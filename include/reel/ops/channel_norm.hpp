// The op behind batch norm and group norm.
#pragma once

#include <reel/ops/channel_order.hpp>
#include <reel/ops/normalizing.hpp>

#if REEL_DEFINITIONS
#include <reel/cpu/channel_norm.hpp>
#include <reel/cuda/channel_norm.hpp>

namespace reel::detail {

/// The input in an order that the kernels take, and the attributes.
struct ChannelCall {
    enum Entry : std::uint8_t { channels_last, groups, fixed };
    Attributes attributes;
    Tensor x;

    /// With no groups it is batch norm.
    REEL_ON_DEMAND ChannelCall(const Tensor& input, int64_t group_count, double eps, bool is_fixed, double momentum = 0)
        : attributes{{int{has_channels_last(input.layout())}, group_count, int{is_fixed}}, {eps, momentum}},
          x(in_channel_order(input, attributes.ints[channels_last] != 0)) {}

    static ChannelNorm plan(const Call& call) {
        const Sizes &shape = call[0].shape, &ints = call.attributes.ints;
        const int64_t area = shape.product(2, shape.rank()), run = ints[channels_last] ? 1 : area;
        const bool whole_batch = ints[groups] == 0;
        return {.slices = whole_batch ? 1 : shape[0],
                .rows = (whole_batch ? shape[0] : 1) * (area / run),
                .channels = shape[1],
                .run = run,
                .groups = whole_batch ? shape[1] : ints[groups],
                .eps = call.attributes.reals[0],
                .fixed = ints[fixed] != 0,
                .epilogue = call.epilogue};
    }
};

template <auto kernel>
void channel_norm_gradient_with(const Call& call, const View& out) {
    kernel(out, call[0], call[1], call[2], call[3], call[4], call[5], call[6], ChannelCall::plan(call));
}

/// Of upstream, x, weight, means and variances. It also fills the gradients of weight and bias.
template <bool grouped, class = void>
inline constinit const Op channel_norm_gradient_op{
    .name = grouped ? "group_norm" : "batch_norm",
    .rule = same_layout,
    .cpu = channel_norm_gradient_with<cpu::channel_norm_gradient<>>,
    .cuda = REEL_IF_CUDA(channel_norm_gradient_with<cuda::channel_norm_gradient>),
    .byproducts = 2,
    .takes_epilogue = true,
    .variant = "gradient"};

/// In plain ops, on the input as [batch, groups, channels of a group, the rest].
REEL_ON_DEMAND void plain_channel_gradients(const Backward& b, const Tensor& means, const Tensor& variances,
                                            LeanSpan<Tensor> gradients) {
    const Tensor x = b.input(0), weight = b.input(1);
    const int64_t channels = x.size(1), given = b.attributes.ints[ChannelCall::groups],
                  groups = given ? given : channels;
    const Shape shape(x.size(0), groups, given ? channels / given : 1, x.shape().product(2, x.rank()));
    const auto per_channel = [&](const Tensor& values) { return reshape(values, {groups, shape[2], 1}); };
    const Tensor input = reshape(x, shape), upstream = reshape(b.upstream, shape);
    const bool fixed = b.attributes.ints[ChannelCall::fixed] != 0;
    const double eps = b.attributes.reals[0];

    PlainNorm plain{given ? 0b1100U : 0b1101U, (given ? 1 : shape[0]) * shape[2] * shape[3], true};
    if (fixed) {
        plain.scale = rsqrt(per_channel(variances) + eps);
        plain.normal = (input + -1 * per_channel(means)) * plain.scale;
    } else {
        plain.standardize(input, eps);
    }
    const Tensor g = weight.numel() > 0 ? upstream * per_channel(weight) : upstream;
    if (b.tracked(0)) gradients[0] = reshape(fixed ? g * plain.scale : plain.gradient(g), x.shape());
    if (b.tracked(1)) gradients[1] = reshape(sum_floating(upstream * plain.normal, 0b1001, 0), channels);
    if (b.tracked(2)) gradients[2] = reshape(sum_floating(upstream, 0b1001, 0), channels);
}

template <class OnDemand = void>
void channel_norm_gradients(const Backward& b, LeanSpan<Tensor> gradients) {
    const int last = static_cast<int>(gradients.size()) - 1;
    const Tensor means = b.input(last - 1), variances = b.input(last);
    if (recording) return plain_channel_gradients(b, means, variances, gradients);
    if (b.upstream.numel() == 0) return zero_gradients(b, gradients);
    const Tensor upstream = in_channel_order(b.upstream, b.attributes.ints[ChannelCall::channels_last] != 0);
    const Tensor x = b.input(0), weight = b.input(1);
    for (const int input : {1, 2}) gradients[input] = parameter_gradient(b, input);
    const Op& op = b.attributes.ints[ChannelCall::groups] ? channel_norm_gradient_op<true, OnDemand>
                                                          : channel_norm_gradient_op<false, OnDemand>;
    gradients[0] = apply(op, {&upstream, &x, &weight, &means, &variances, &gradients[1], &gradients[2]}, b.attributes);
}

template <auto kernel>
void channel_norm_with(const Call& call, const View& out) {
    const size_t count = call.inputs.size();
    const auto run = [&](const RunningUpdate* update) {
        kernel(out, call[0], call[1], call[2], call[count - 2], call[count - 1], ChannelCall::plan(call), update);
    };
    if (count == 5) return run(nullptr);
    const RunningUpdate update{call[3], call[4], call[5], call[6], call[7], call[8], call.attributes.reals[1]};
    run(&update);
}

/// Of x, weight, bias, perhaps the six tensors of a RunningUpdate, means and variances.
REEL_ON_DEMAND constexpr Op channel_norm_op(const char* name, const char* variant, std::uint8_t byproducts) {
    return {.name = name,
            .rule = same_layout,
            .cpu = channel_norm_with<cpu::channel_norm<>>,
            .cuda = REEL_IF_CUDA(channel_norm_with<cuda::channel_norm>),
            .gradients = channel_norm_gradients<>,
            .reads = {reads_all_but_bias, reads_all_but_bias, reads_all_but_bias},
            .byproducts = byproducts,
            .takes_epilogue = true,
            .variant = variant};
}

REEL_ON_DEMAND inline constinit const Op batch_norm_op = channel_norm_op("batch_norm", nullptr, 0);
REEL_ON_DEMAND inline constinit const Op training_batch_norm_op = channel_norm_op("batch_norm", "training", 2);
REEL_ON_DEMAND inline constinit const Op updating_batch_norm_op = channel_norm_op("batch_norm", "updating", 5);
REEL_ON_DEMAND inline constinit const Op group_norm_op = channel_norm_op("group_norm", nullptr, 2);

} // namespace reel::detail
#endif
