// Convolutions over views: picks the method for each.
#pragma once

#include <reel/cpu/conv/winograd.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// Computes one of x, the weights and y from the other two. x or y must be channels-last as a result, and the weights
/// contiguous. `bias` may be null.
template <detail::Unknown unknown>
void convolve(const View& x, const View& weights, const View& y, const View* bias, const detail::Convolution& how) {
    using detail::Unknown;
    if (y.numel == 0) return fill_zeros(weights);
    const Contiguous dense_weights(weights), dense_bias(bias ? *bias : View(0, x.dtype));
    detail::with_floating_type(x.dtype, [&]<class T>(T) {
        using Images = conv::Images<T>;
        const conv::Layer<T> layer{how, Images::of(x),
                                   Images::of(View(weights.shape, x.dtype, dense_weights.as<std::byte>())),
                                   Images::of(y), bias ? dense_bias.as<T>() : nullptr};
        if constexpr (std::is_same_v<T, float>)
            if (conv::winograd_pays(layer)) {
                if constexpr (unknown == Unknown::weights)
                    return conv::winograd_weights(layer);
                else
                    return conv::winograd<unknown == Unknown::x>(layer);
            }
        if constexpr (unknown == Unknown::y) conv::direct_forward(layer);
        if constexpr (unknown == Unknown::x) conv::direct_backward(layer);
        if constexpr (unknown == Unknown::weights) conv::direct_weights(layer);
    });
}

} // namespace REEL_ARCH
} // namespace reel::cpu
