// The convolution and its two gradients as ops on images. The gradients of each are the other two.
#pragma once

#include <reel/core/primitives.hpp>
#include <reel/cpu/convolution.hpp>
#include <reel/cuda/convolution.hpp>

namespace reel::detail {

/// The inputs are the two arrays that are known, in the order x, weights, y. `like` ends as the result's shape does.
template <Unknown unknown>
Tensor convolve(const Tensor& first, const Tensor& second, const Convolution& how, const Shape& like,
                const Tensor& bias = {});

/// The attributes end with the result's height and width.
template <Unknown unknown>
View convolution_layout(const Call& call) {
    const Sizes &first = call[0].shape, &second = call[1].shape, &n = call.attributes.ints;
    const int64_t groups = n[6], height = n[7], width = n[8];
    if (unknown == Unknown::weights) return View({second[1], first[1] / groups, height, width}, call[0].dtype);
    const int64_t batch = unknown == Unknown::y ? first[0] : second[0];
    const int64_t channels = unknown == Unknown::y ? second[0] : first[1] * groups;
    const View images({batch, channels, height, width}, call[0].dtype);
    return images.restrided(images.shape, channels_last(images.shape));
}

template <Unknown unknown, auto kernel>
void run_convolution(const Call& call, const View& out) {
    const View &x = unknown == Unknown::x ? out : call[0], &y = unknown == Unknown::y ? out : call[1];
    const View& weights = unknown == Unknown::weights ? out : call[unknown == Unknown::y];
    kernel(x, weights, y, call.inputs.size() > 2 ? &call[2] : nullptr, Convolution::from(call.attributes.ints),
           call.epilogue);
}

/// In a graph, the gradient of the weights may be given the maxima of y and their positions. The attributes then go on
/// with the height and width of y.
template <Unknown unknown>
void run_convolution_on_cpu(const Call& call, const View& out) {
    if constexpr (unknown == Unknown::weights)
        if (const Sizes& n = call.attributes.ints; call.inputs.size() > 2)
            return cpu::pooled_weight_gradient(call[0], out, {call[1].shape[0], call[1].shape[1], n[9], n[10]}, call[1],
                                               call[2], Convolution::from(n));
    run_convolution<unknown, cpu::convolve<unknown>>(call, out);
}

template <Unknown unknown>
Tensor convolution_gradient(const Backward& b, int input) {
    constexpr uint32_t all_but_channels = 0b1101;
    if (input == 2) return sum_floating(b.upstream, all_but_channels, all_but_channels);
    // The upstream takes the unknown's place, and this input becomes the unknown.
    const int wanted = input + (input >= static_cast<int>(unknown)), known = 3 - wanted - static_cast<int>(unknown);
    const Tensor other = b.input(1 - input);
    const bool upstream_first = static_cast<int>(unknown) < known;
    constexpr decltype(&convolve<Unknown::x>) solvers[] = {convolve<Unknown::x>, convolve<Unknown::weights>,
                                                           convolve<Unknown::y>};
    return solvers[wanted](upstream_first ? b.upstream : other, upstream_first ? other : b.upstream,
                           Convolution::from(b.attributes.ints), b.input_shape(input), {});
}

template <Unknown unknown>
inline constinit const Op convolution_op{.name = unknown == Unknown::x ? "conv_transpose" : "conv",
                                         .rule = convolution_layout<unknown>,
                                         .cpu = run_convolution_on_cpu<unknown>,
                                         .cuda = REEL_IF_CUDA(run_convolution<unknown, cuda::convolve<unknown>>),
                                         .gradient = convolution_gradient<unknown>,
                                         .reads = {reads_second, reads_first},
                                         .takes_epilogue = unknown != Unknown::weights,
                                         .variant = unknown == Unknown::weights ? "weights" : nullptr};

template <Unknown unknown>
Tensor convolve(const Tensor& first, const Tensor& second, const Convolution& how, const Shape& like,
                const Tensor& bias) {
    const auto& [down, across, groups] = how;
    const Tensor* const inputs[] = {&first, &second, &bias};
    return apply(convolution_op<unknown>, {inputs, bias.defined() ? 3U : 2U},
                 {.ints = {down.stride, down.padding, down.dilation, across.stride, across.padding, across.dilation,
                           groups, like[-2], like[-1]}},
                 Overwrite::nothing);
}

} // namespace reel::detail
