// The convolution and its two gradients as ops on images. The gradients of each are the other two.
#pragma once

#include <reel/core/primitives.hpp>
#include <reel/cpu/convolution.hpp>
#include <reel/cuda/convolution.hpp>

namespace reel::detail {

/// The attributes end with the result's height and width.
REEL_ON_DEMAND Convolution convolution_in(const Attributes& attributes) {
    const Sizes& n = attributes.ints;
    return {{n[0], n[1], n[2]}, {n[3], n[4], n[5]}, n[6]};
}

/// The inputs are the two arrays that are known, in the order x, weights, y. `like` ends as the result's shape does.
template <Unknown unknown>
Tensor convolve(const Tensor& first, const Tensor& second, const Convolution& how, const Shape& like,
                const Tensor& bias = {});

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
    kernel(x, weights, y, call.inputs.size() > 2 ? &call[2] : nullptr, convolution_in(call.attributes), call.epilogue);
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
                           convolution_in(b.attributes), b.input_shape(input), {});
}

template <Unknown unknown>
inline constinit const Op convolution_op{.name = unknown == Unknown::x ? "conv_transpose" : "conv",
                                         .rule = convolution_layout<unknown>,
                                         .cpu = run_convolution<unknown, cpu::convolve<unknown>>,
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
