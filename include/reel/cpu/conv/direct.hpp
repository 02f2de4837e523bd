// A convolution and the gradient of its weights, each as the sum that defines it.
#pragma once

#include <reel/cpu/conv/layer.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {
namespace conv {

/// The windows of a box of y, as a matrix with a row for each pixel and a column for each weight of one output.
template <class T>
class Windows {
public:
    const T* data = nullptr;
    const int64_t *of_pixels = nullptr, *of_weights = nullptr;

    [[gnu::noinline]] void look_at(const Layer<T>& layer, Range inputs, Range outputs, const Box& box) {
        Images<T> x = padded_part(layer.x.part(inputs), layer.footprint(box), room_);
        const int64_t depth = layer.lanewise() ? layer.weights.channels : x.channels;
        if constexpr (std::is_same_v<T, float>)
            if (layer.spreads()) x = spread_groups(x, depth, layer.y.channels / layer.groups, outputs, copies_);
        data = x.data;
        of_pixels = pixels_.of({box.cols.size(), layer.across.stride * x.col_step},
                               {box.rows.size(), layer.down.stride * x.row_step}, {x.count, x.image_step});
        of_weights = weights_.of({layer.weights.width, layer.across.dilation * x.col_step},
                                 {layer.weights.height, layer.down.dilation * x.row_step}, {depth, x.channels / depth});
    }

private:
    Room<T> room_, copies_;
    Offsets<T> pixels_, weights_;
};

/// How many channels of the weights to take at a time.
template <class T>
int64_t depth_block(const Layer<T>& layer) {
    constexpr int64_t depth = 640, lanes = Lanes<T>::size;
    return even_block(layer.weights.channels, std::max<int64_t>(depth / layer.taps() / lanes, 1) * lanes, lanes);
}

/// The `wanted` pixels, or fewer if they would span so many small images that wide padding made their copy large.
template <class T>
int64_t box_limit(const Layer<T>& layer, Range inputs, int64_t wanted) {
    if (layer.spreads()) wanted = std::min<int64_t>(wanted, 256);
    if (layer.down.padding + layer.across.padding <= 0) return wanted;
    const int64_t padded = layer.footprint({{0, 1}, {0, layer.y.height}, {0, layer.y.width}}).size();
    const int64_t images = packed_b_bytes / sizeof(T) / inputs.size() / padded;
    return std::min(wanted, std::max<int64_t>(images, 1) * layer.y.height * layer.y.width);
}

/// y = bias + windows x weights, for one slab.
template <class T>
[[gnu::noinline]] void gather(const Layer<T>& layer, Range outputs, Region region) {
    const int64_t channels = layer.weights.channels, block = depth_block(layer);
    const Scratch<T> packed(block * layer.taps() * round_up(outputs.size(), Lanes<T>::size));
    Windows<T> windows;
    Offsets<T> places;
    for (int64_t first = 0; first < channels; first += block) {
        const Range depths = up_to(channels, first, block), inputs = layer.inputs_of(outputs, depths);
        const Panels<T> weights(layer.weights_of(outputs, depths), false, packed.data());
        const int64_t fitting =
            packed_b_bytes / 4 / sizeof(T) / inputs.size() / layer.down.stride / layer.across.stride;
        region(box_limit(layer, inputs, std::clamp<int64_t>(fitting, 60, 1024)), [&](const Box& box) {
            const Images<T> y = layer.y.part(outputs).part(box);
            windows.look_at(layer, inputs, outputs, box);
            Ahead<T> ahead(layer.elements());
            ahead.add_companions(y, layer.epilogue);
            ahead.add(layer.x.part(inputs).part(within(layer.x, layer.footprint(box))), true);
            ahead.add(y, true);
            multiply<T>({y.pixels(), depths.size() * layer.taps(), windows.data, windows.of_pixels, windows.of_weights,
                         y.data, places.of_pixels(y), first > 0, layer.lanewise(),
                         layer.bias ? layer.bias + outputs.begin : nullptr, ahead.over(y.pixels())},
                        weights, outputs.size());
            if (depths.end == channels) layer.finish(y);
        });
    }
}

template <class T>
void direct_forward(const Layer<T>& layer) {
    // Small weights make a wide slab, so that x is read once.
    const int64_t panels = packed_b_bytes / 4 / sizeof(T) / tile_cols<T> / (layer.weights.channels * layer.taps());
    const Slabs slabs(layer, layer.y.channels, std::max<int64_t>(panels, 1) * tile_cols<T>);
    share_pixels(layer, slabs, layer.y.pixels(), layer.y.width, [&](Range outputs, Range pixels) {
        gather(layer, outputs, Pixels{layer.y.height, layer.y.width, pixels});
    });
}

/// gradient = windows^T x y, for one piece of the weights and a region that is not empty.
template <class T>
[[gnu::noinline]] void correlate(const Layer<T>& layer, const WeightPiece<T>& piece, Region region) {
    const Matrix<T>& gradient = piece.gradient;
    const int64_t step = round_up(gradient.cols, Lanes<T>::size);
    const Scratch<T> sums(gradient.rows * step);
    Windows<T> windows;
    Offsets<T> places;
    Room<T> copy, panel;
    bool adds = false;
    const Range inputs = layer.inputs_of(piece.outputs, piece.depths);
    const int64_t wanted = std::clamp<int64_t>(first_level_bytes / sizeof(T) / step, 128, 400);
    region(box_limit(layer, inputs, wanted), [&](const Box& box) {
        // As the right factor, y must be a matrix that the caches take well.
        Images<T> y = layer.y.part(piece.outputs).part(box);
        Ahead<T> ahead(layer.elements());
        ahead.add(layer.x.part(inputs).part(within(layer.x, layer.footprint(box))), true);
        ahead.add(y, true);
        if (!y.has_dense_channels() || !y.joins_images() || (!layer.lanewise() && !steps_well<T>(y.pixel_step()))) {
            const Images<T> source = std::exchange(y, copy.like(y));
            copy_images(y, source);
        }
        windows.look_at(layer, inputs, piece.outputs, box);
        multiply<T>({gradient.rows, y.pixels(), windows.data, windows.of_weights, windows.of_pixels, sums.data(),
                     places.of({gradient.rows, step}), std::exchange(adds, true), layer.lanewise(), nullptr,
                     ahead.over(gradient.rows)},
                    y.run(0, 0, y.pixels()), panel);
    });
    copy_matrix<T>(gradient, {sums.data(), gradient.rows, gradient.cols, step, 1});
}

template <class T>
void direct_weights(const Layer<T>& layer) {
    const Slabs slabs(layer, layer.y.channels, tile_cols<T>);
    share_weights<T>(layer, slabs, depth_block(layer), layer.y.pixels(),
                     [&](const WeightPiece<T>& piece, Range pixels) {
                         correlate(layer, piece, Pixels{layer.y.height, layer.y.width, pixels});
                     });
}

} // namespace conv
} // namespace REEL_ARCH
} // namespace reel::cpu
