// A convolution and its two gradients, each as the sum that defines it.
#pragma once

#include <reel/cpu/conv/layer.hpp>
#include <reel/cpu/reduce.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {
namespace conv {

/// y = bias + windows x weights.
template <class T>
void direct_forward(const Layer<T>& layer) {
    const int64_t channels = layer.weights.channels;
    const int64_t block = even_block(channels, channels_in(640, layer), Lanes<T>::size);
    // Small weights make a wide slab, so that x is read once.
    const int64_t panels = packed_b_bytes / 4 / sizeof(T) / tile_cols<T> / (channels * layer.taps());
    const Slabs slabs(layer, layer.y.channels, std::max<int64_t>(panels, 1) * tile_cols<T>);
    share_pixels(slabs, layer.y, layer.parts(), [&](Range outputs, Range pixels) {
        const Scratch<T> packed(block * layer.taps() * round_up(outputs.size(), Lanes<T>::size));
        Windows<T> windows;
        Offsets<T> places;
        for (int64_t first = 0; first < channels; first += block) {
            const Range depths = up_to(channels, first, block), inputs = layer.inputs_of(outputs, depths);
            const Panels<T> weights(layer.weights_of(outputs, depths), false, packed.data());
            const int64_t most = Windows<T>::pixels_in(packed_b_bytes / 4, layer, inputs.size());
            for_boxes(layer.y.height, layer.y.width, pixels, most, [&](const Box& box) {
                const Images<T> y = layer.y.part(outputs).part(box);
                windows.look_at(layer, inputs, box);
                multiply<T>({y.pixels(), depths.size() * layer.taps(), windows.data, windows.of_pixels,
                             windows.of_weights, y.data, places.of_pixels(y), first > 0, layer.depthwise(),
                             layer.bias ? layer.bias + outputs.begin : nullptr},
                            weights, outputs.size());
            });
        }
    });
}

/// Calls `f(outputs, depths, pixels, gradient)` on pieces that cover the weights' gradient, which `f` writes through a
/// layer of its own. If pieces are few, each is a sum that threads share by `pixels`, which count up to `count`.
template <class T>
void share_weights(const Layer<T>& layer, const Slabs& slabs, int64_t block, int64_t count,
                   FunctionRef<Range, Range, Range, const Matrix<T>&> f) {
    const int parts = layer.parts();
    const int64_t channels = layer.weights.channels, blocks = ceil_div(channels, block),
                  pieces = slabs.count() * blocks;
    int sharers = 1;
    while (pieces * sharers % parts != 0 && pieces * sharers < 4 * parts && sharers < count) ++sharers;
    const int64_t size = layer.y.channels * channels * layer.taps();
    const Scratch<T> partial(sharers > 1 ? sharers * size : 0);
    run_parts(parts, [&](int part) {
        const Range tasks = share(pieces * sharers, part, parts);
        for (int64_t task = tasks.begin; task < tasks.end; ++task) {
            const int sharer = static_cast<int>(task / pieces);
            const Range outputs = slabs[task % pieces / blocks], depths = up_to(channels, task % blocks * block, block);
            Matrix<T> gradient = layer.weights_of(outputs, depths);
            if (sharers > 1) gradient.data = partial.data() + sharer * size + (gradient.data - layer.weights.data);
            f(outputs, depths, share(count, sharer, sharers), gradient);
        }
    });
    if (sharers == 1) return;
    const auto view = [](const Shape& shape, T* data) {
        return View(shape, dtype_of<T>, reinterpret_cast<std::byte*>(data));
    };
    reduce(reduction_in<Sum, Itself>(T{}), view(size, layer.weights.data), view({sharers, size}, partial.data()), 1);
}

/// weights = windows^T x y.
template <class T>
void direct_weights(const Layer<T>& layer) {
    const int64_t block = even_block(layer.weights.channels, channels_in(640, layer), Lanes<T>::size);
    const Slabs slabs(layer, layer.y.channels, tile_cols<T>);
    share_weights<T>(layer, slabs, block, layer.y.pixels(),
                     [&](Range outputs, Range depths, Range pixels, const Matrix<T>& gradient) {
                         const Range inputs = layer.inputs_of(outputs, depths);
                         const int64_t step = round_up(outputs.size(), Lanes<T>::size);
                         const Scratch<T> sums(gradient.rows * step);
                         Windows<T> windows;
                         Offsets<T> places;
                         Room<T> copy, panel;
                         bool adds = false;
                         const int64_t most = std::clamp<int64_t>(first_level_bytes / sizeof(T) / step, 128, 400);
                         for_boxes(layer.y.height, layer.y.width, pixels, most, [&](const Box& box) {
                             Images<T> y = layer.y.part(outputs).part(box);
                             if (!y.has_dense_channels() || !y.joins_images() ||
                                 (!layer.depthwise() && !steps_well<T>(y.pixel_step()))) {
                                 const Images<T> source = std::exchange(y, copy.like(y));
                                 copy_images(y, source);
                             }
                             windows.look_at(layer, inputs, box);
                             multiply<T>({gradient.rows, y.pixels(), windows.data, windows.of_weights,
                                          windows.of_pixels, sums.data(), places.of({gradient.rows, step}),
                                          std::exchange(adds, true), layer.depthwise()},
                                         y.run(0, 0, y.pixels()), panel);
                         });
                         copy_matrix<T>(gradient, {sums.data(), gradient.rows, gradient.cols, step, 1});
                     });
}

} // namespace conv
} // namespace REEL_ARCH
} // namespace reel::cpu
