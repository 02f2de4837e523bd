// The gradient of the weights behind max pooling, where y is zero except at the maxima. Each of those adds its window
// of x to one output's weights, with vectors along the window's rows.
#pragma once

#include <reel/cpu/conv/layer.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {
namespace conv {

/// Of a window, at once.
inline constexpr int pooled_vectors = 5;

/// More channels fill the vectors of the dense methods, and Winograd's saves as much as this.
inline bool pooled_weights_pay(const detail::Convolution& how, const View& weights, const View& y, const View& pooled) {
    constexpr int64_t lanes = masks_are_free ? 16 : 8;
    const int64_t channels = weights.shape[1], height = weights.shape[2], length = weights.shape[3] * channels;
    if (y.dtype != f32 || y.numel == 0 || weights.numel == 0 || how.groups > 1 || how.across.dilation > 1 ||
        channels >= 8)
        return false;
    // A vector that is not aligned takes the time of two multiplications.
    const int64_t cost = 2 * round_up(height * ceil_div(length, lanes), pooled_vectors);
    const int64_t dense_cost = ceil_div(y.shape[1], lanes) * height * length;
    return static_cast<double>(pooled.shape.product(1, 4)) * static_cast<double>(cost) <
           static_cast<double>(y.shape.product(2, 4)) * static_cast<double>(dense_cost);
}

/// The nonzeros of y, as [images, count, channels], and the pixel of its image at which each lies.
template <class T>
struct Pooled {
    const T* values;
    const std::int32_t* pixels;
    int64_t count;
};

/// Adds one image's share to `sums`, which is [outputs, rows of a window, whole vectors]. `window` is the first.
template <int together, class T>
[[gnu::noinline]] void add_windows(T* sums, int64_t outputs, const Images<T>& window, const int64_t* corners,
                                   Pooled<T> maxima) {
    using V = Lanes<T>;
    const int64_t length = window.width * window.channels, in_row = ceil_div(length, V::size),
                  vectors = window.height * in_row;
    for (int64_t first = 0; first < vectors; first += together) {
        const T* from[together];
        int64_t lanes[together];
#pragma GCC unroll 8
        for (int v = 0; v < together; ++v) {
            const int64_t vector = std::min(first + v, vectors - 1), col = vector % in_row * V::size;
            from[v] = window.at(0, vector / in_row, 0) + col;
            lanes[v] = std::min(V::size, length - col);
        }
        for (int64_t output = 0; output < outputs; ++output) {
            V own[together];
#pragma GCC unroll 8
            for (V& sum : own) sum = 0;
            for (int64_t at = output, end = maxima.count * outputs; at < end; at += outputs) {
                const int64_t corner = corners[maxima.pixels[at]];
                const V value = maxima.values[at];
#pragma GCC unroll 8
                for (int v = 0; v < together; ++v)
                    own[v] = fma(value, V::load_first(from[v] + corner, lanes[v]), own[v]);
            }
            T* const to = sums + (output * vectors + first) * V::size;
#pragma GCC unroll 8
            for (int v = 0; v < together; ++v)
                if (first + v < vectors) (V::load(to + v * V::size) + own[v]).store(to + v * V::size);
        }
    }
}

/// For one channel, whose windows' rows would each fill little of a vector: `count` rows, `apart`, become channels.
template <class T>
Images<T> rows_as_channels(Images<T> images, int64_t count, int64_t apart) {
    images.channels = count;
    images.channel_step = apart * images.row_step;
    images.height -= (count - 1) * apart;
    return images;
}

/// Only the sizes of the layer's y count. x must be finite, or the zeros would matter.
template <class T>
void pooled_weights(const Layer<T>& layer, const Pooled<T>& maxima) {
    const bool stacks = layer.x.channels == 1 && layer.weights.height < 8;
    const Images<T> y = layer.y,
                    weights = stacks ? rows_as_channels(layer.weights, layer.weights.height, 1) : layer.weights;
    const int64_t step = round_up(weights.width * weights.channels, Lanes<T>::size), each = weights.height * step,
                  size = y.channels * each;
    const auto add = each <= 2 * Lanes<T>::size ? add_windows<2, T> : add_windows<pooled_vectors, T>;
    const int parts = static_cast<int>(std::min<int64_t>(layer.parts(), y.count));
    const Scratch<T> partial(parts * size);
    run_parts(parts, [&](int part) {
        const Scratch<T> sums(size);
        clear(sums.data(), sums.data() + size);
        Room<T> padded, packed;
        Offsets<T> corners;
        const Range own = share(y.count, part, parts);
        for (int64_t image = own.begin; image < own.end; ++image) {
            Images<T> x =
                padded_part(layer.x, layer.footprint({{image, image + 1}, {0, y.height}, {0, y.width}}), padded);
            if (stacks) x = rows_as_channels(x, weights.channels, layer.down.dilation);
            if (!x.has_dense_channels() || x.col_step != x.channels) {
                const Images<T> source = std::exchange(x, packed.like(x));
                copy_images(x, source);
            }
            Images<T> window = x.part({{0, 1}, {0, weights.height}, {0, weights.width}});
            window.row_step *= layer.down.dilation;
            const int64_t first = image * maxima.count * y.channels;
            add(sums.data(), y.channels, window,
                corners.of({y.width, layer.across.stride * x.col_step}, {y.height, layer.down.stride * x.row_step}),
                {maxima.values + first, maxima.pixels + first, maxima.count});
        }
        copy_run(&partial[part * size], sums.data(), size);
    });
    for (int part = 1; part < parts; ++part) add_runs(partial.data(), partial.data(), &partial[part * size], size);
    copy_images(weights, {partial.data(), y.channels, weights.channels, weights.height, weights.width, each, 1, step,
                          weights.channels});
}

/// Writes out y, whose channels are last.
template <class T>
void spread(const Images<T>& y, const Pooled<T>& maxima) {
    clear(y.data, y.at(y.count, 0, 0));
    for (int64_t at = 0, each = maxima.count * y.channels; at < y.count * each; ++at)
        y.at(at / each, 0, maxima.pixels[at])[at % y.channels] += maxima.values[at];
}

} // namespace conv
} // namespace REEL_ARCH
} // namespace reel::cpu
