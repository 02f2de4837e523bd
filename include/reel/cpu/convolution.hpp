// Convolutions over views: picks the method for each.
#pragma once

#include <reel/cpu/conv/folding.hpp>
#include <reel/cpu/conv/pooled.hpp>
#include <reel/cpu/conv/winograd.hpp>
#include <reel/cpu/matmul.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {
namespace conv {

/// False too if the sum overflows.
template <class T>
bool is_finite(const View& x) {
    T total = 0;
    reduce(reduction_in<Sum, Itself>(total), View({}, x.dtype, reinterpret_cast<std::byte*>(&total)), x, 0b1111);
    return std::isfinite(total);
}

/// At a stride of 1, x is the convolution of y with each kernel turned by half a circle. That stores each sum once,
/// where scattering would store every product.
template <class T>
void depthwise_backward(const Layer<T>& layer) {
    const int64_t taps = layer.taps(), count = layer.x.channels * taps;
    const Scratch<T> turned(count);
    for (int64_t first = 0; first < count; first += taps)
        for (int64_t tap = 0; tap < taps; ++tap) turned[first + tap] = layer.weights.data[first + taps - 1 - tap];
    Layer<T> mirror = layer;
    std::swap(mirror.x, mirror.y);
    mirror.weights.data = turned.data();
    mirror.down.padding = layer.down.reach(1, layer.weights.height) - 1 - layer.down.padding;
    mirror.across.padding = layer.across.reach(1, layer.weights.width) - 1 - layer.across.padding;
    direct_forward(mirror);
}

/// Whether the layer multiplies a matrix of pixels, which has no gaps, by the weights.
template <class T>
bool is_pointwise(const Layer<T>& layer) {
    const auto plain = [](const Slide& slide) { return slide.stride == 1 && slide.padding == 0; };
    const auto dense = [](const Images<T>& images) {
        return images.has_dense_channels() && images.joins_images() && images.pixel_step() == images.channels;
    };
    return layer.taps() == 1 && layer.groups == 1 && plain(layer.down) && plain(layer.across) && dense(layer.x) &&
           dense(layer.y) && layer.x.pixels() == layer.y.pixels();
}

template <detail::Unknown unknown, class T>
void pointwise(const Layer<T>& layer) {
    const Matrix<T> x = layer.x.run(0, 0, layer.x.pixels()), y = layer.y.run(0, 0, x.rows);
    const Matrix<T> weights{layer.weights.data, y.cols, x.cols, x.cols, 1};
    const auto product = [&](const Matrix<T>& c, const Matrix<T>& a, const Matrix<T>& b) {
        run_product<T>({c, a, b, {layer.bias, c.rows, c.cols, 0, 1}, &arithmetic_of<T>, layer.epilogue});
    };
    if (unknown == detail::Unknown::y) return product(y, x, weights.transposed());
    unknown == detail::Unknown::x ? product(x, y, weights) : product(weights, y.transposed(), x);
}

/// Only f32 has the faster methods: f64 is used for its precision, and would double the time that they take to compile.
template <detail::Unknown unknown, class T>
void solve(const Layer<T>& layer, const View& x) {
    constexpr bool fast = std::is_same_v<T, float>;
    if constexpr (fast)
        if (is_pointwise(layer)) return pointwise<unknown>(layer);
    if constexpr (unknown == detail::Unknown::y) {
        if constexpr (fast) {
            if (winograd_pays(layer, false)) return winograd<false>(layer);
            if (const int64_t pixels = best_folding(layer); pixels > 1 && is_finite<T>(x))
                return folded_forward(layer, pixels);
        }
        direct_forward(layer);
    } else if constexpr (unknown == detail::Unknown::x) {
        if constexpr (fast) {
            if (winograd_pays(layer, true)) return winograd<true>(layer);
            if (layer.depthwise() && layer.down.stride * layer.across.stride == 1) return depthwise_backward(layer);
        }
        direct_backward(layer);
    } else {
        if constexpr (fast) {
            if (winograd_pays(layer, false)) return winograd_weights(layer);
            if (const int64_t pixels = best_folding(layer); pixels > 1) return folded_weights(layer, pixels);
        }
        direct_weights(layer);
    }
}

} // namespace conv

/// Computes one of x, the weights and y from the other two. As a result, x or y must be channels-last, and the weights
/// contiguous. `bias` and `epilogue` may be null.
template <detail::Unknown unknown>
void convolve(const View& x, const View& weights, const View& y, const View* bias, const detail::Convolution& how,
              const detail::Epilogue* epilogue) {
    if (y.numel == 0) return fill_zeros(weights);
    const Contiguous dense_weights(weights), dense_bias(bias ? *bias : View(0, x.dtype));
    detail::with_floating_type(x.dtype, [&]<class T>(T) {
        using Images = conv::Images<T>;
        const Images kernels = Images::of(View(weights.shape, x.dtype, dense_weights.as<std::byte>()));
        conv::solve<unknown, T>(
            {how, Images::of(x), kernels, Images::of(y), bias ? dense_bias.as<T>() : nullptr, epilogue}, x);
    });
}

/// The gradient of the weights for a y of that shape which is zero except for the `pooled` values at their `positions`.
/// Both are channels-last.
template <class T = float>
void pooled_weight_gradient(const View& x, const View& weights, const Sizes& y_shape, const View& pooled,
                            const View& positions, const detail::Convolution& how) {
    using Images = conv::Images<T>;
    const Images sizes{nullptr, y_shape[0], y_shape[1], y_shape[2], y_shape[3], 0, 0, 0, 0};
    conv::Layer<T> layer{how, Images::of(x), Images::of(weights), sizes, nullptr};
    const conv::Pooled<T> maxima{pooled.as<T>(), positions.as<std::int32_t>(), pooled.shape.product(2, 4)};
    if (conv::is_finite<T>(x)) return conv::pooled_weights(layer, maxima);
    const Scratch<T> y(sizes.pixels() * sizes.channels);
    conv::spread(layer.y = sizes.laid_in(y.data(), sizes.channels), maxima);
    conv::solve<detail::Unknown::weights>(layer, x);
}

} // namespace REEL_ARCH
} // namespace reel::cpu
