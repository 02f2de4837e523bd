// 3x3 and 5x5 convolutions and their gradients, with a quarter and a third of the multiplications.
#pragma once

#include <reel/cpu/conv/direct.hpp>
#include <reel/cpu/conv/scatter.hpp>
#include <reel/cpu/conv/winograd_guard.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {
namespace conv {

/// Channels are taken in blocks of this many, so that transformed weights stay in the second-level cache.
inline constexpr int64_t winograd_block = 64, tiles_at_once = 64;

/// `tiled` is x for its gradient, and else y.
template <class T>
bool winograd_pays(const Layer<T>& layer, const Images<T>& tiled) {
    const int64_t side = layer.weights.width;
    const auto plain = [](const Slide& slide) { return slide.stride == 1 && slide.dilation == 1; };
    if ((side != 3 && side != 5) || layer.weights.height != side || !plain(layer.down) || !plain(layer.across))
        return false;
    const int64_t inputs = std::min(layer.weights.channels, winograd_block);
    const int64_t outputs = std::min(layer.y.channels / layer.groups, winograd_block);
    if (std::min(inputs, outputs) < 8) return false;
    // In multiplications of vectors, for one block.
    constexpr int64_t tile_transform = 300, weight_transform = 250;
    const int64_t vectors = ceil_div(outputs, Lanes<T>::size), transforms = vectors + ceil_div(inputs, Lanes<T>::size);
    const int64_t tiles = Tiling(tiled, side).count;
    return tiles * transforms * tile_transform + (tiles * points + weight_transform) * inputs * vectors <
           layer.y.pixels() * layer.taps() * inputs * vectors;
}

/// Transforms weights to planes with a row for each of the `sources` and a column for each of the `targets`.
template <bool backward, class T>
Planes<T> weight_planes(const Layer<T>& layer, Range sources, Range targets, Room<T>& room, Room<T>& spare) {
    const int64_t rows = sources.size(), cols = targets.size(), side = layer.weights.width;
    Images<T> kernels = spare.like({nullptr, rows, cols, side, side, 0, 0, 0, 0});
    if constexpr (backward) {
        for (int64_t k = 0; k < rows; ++k) layer.copy_taps(kernels.at(k, 0, 0), sources.begin + k, targets);
        // Turned by half a circle.
        kernels.data = kernels.at(0, side - 1, side - 1);
        kernels.row_step *= -1;
        kernels.col_step *= -1;
    } else {
        const Range depths = shifted({0, rows}, sources.begin % layer.weights.channels);
        copy_matrix(kernels.run(0, 0, kernels.pixels()), layer.weights_of(targets, depths));
    }
    const Planes<T> planes(room, rows, cols);
    side == 3 ? to_planes<Evaluate<3>>(planes, kernels) : to_planes<Evaluate<5>>(planes, kernels);
    return planes;
}

/// Computes y, or with `backward` x, which is the convolution of y with the weights turned.
template <bool backward, class T>
void winograd(const Layer<T>& layer) {
    const Images<T>&source = backward ? layer.y : layer.x, &target = backward ? layer.x : layer.y;
    const int64_t taps = layer.weights.width;
    const auto padding = [&](const Slide& slide) { return backward ? taps - 1 - slide.padding : slide.padding; };
    const auto collect = taps == 3 ? from_planes<Collect<4>, T> : from_planes<Collect<2>, T>;
    const Tiling tiling(target, taps);
    const int64_t depth = source.channels / layer.groups, block = even_block(depth, winograd_block, Lanes<T>::size);
    const Slabs slabs(layer, target.channels, winograd_block);
    share_pixels(layer, slabs, tiling.count, tiling.cols, [&](Range targets, Range tiles) {
        const Range all = backward ? layer.outputs_of(targets) : layer.inputs_of(targets, {0, depth});
        Room<T> weight_room, plane_room, spare;
        Offsets<T> rows, depths;
        UnevenTiles<T> uneven(tiling, tiles);
        for (int64_t first = all.begin; first < all.end; first += block) {
            const Range sources = up_to(all.end, first, block);
            const Planes<T> weights = weight_planes<backward>(layer, sources, targets, weight_room, spare);
            Pixels{tiling.rows, tiling.cols, tiles}(tiles_at_once, [&](const Box& box) {
                const int64_t count = box.size();
                Planes<T> planes(plane_room, count, std::max(block, targets.size()), 1);
                const Box patch = tiling.patch(box, padding(layer.down), padding(layer.across));
                to_planes<FromInputs>(planes, padded_part(source.part(sources), patch, spare), tiling.side);
                // Each product takes the place of the plane before, which is done with and still in cache.
                const int64_t* const places = rows.of({count, planes.row_step});
                const Images<T> result = target.part(targets).part(tiling.inside(box));
                Ahead<T> ahead(layer.elements());
                ahead.add(result, false);
                ahead.add_companions(result, layer.epilogue);
                ahead.add(source.part(sources).part(within(source, patch)), true);
                Ahead<T>* const fetching = ahead.over(points * count);
                const bool are_vectors = sources.size() == Lanes<T>::size && planes.row_step == Lanes<T>::size;
                for (int point = 0; point < points; ++point)
                    if (are_vectors)
                        multiply_vectors(planes[point - 1], planes[point], weights[point], count, fetching);
                    else
                        multiply_whole<T>({.rows = count,
                                           .depth = sources.size(),
                                           .a = planes[point],
                                           .a_rows = places,
                                           .a_depths = depths.of({block, 1}),
                                           .c = planes[point - 1],
                                           .c_rows = places,
                                           .ahead = fetching},
                                          weights[point], weights.row_step);
                planes.data = planes[-1];
                collect(result, planes, first > all.begin, layer.bias ? layer.bias + targets.begin : nullptr);
                if (sources.end == all.end) uneven.judge(result, layer);
            });
        }
        if (uneven.any()) (backward ? scatter<T> : gather<T>)(layer, targets, uneven);
    });
}

template <class T>
void winograd_weights(const Layer<T>& layer) {
    const int64_t taps = layer.weights.width;
    const Tiling tiling(layer.y, taps);
    const auto evaluate = taps == 3 ? to_planes<Evaluate<4>, T> : to_planes<Evaluate<2>, T>;
    const auto collect = taps == 3 ? from_planes<Collect<3>, T> : from_planes<Collect<5>, T>;
    const Slabs slabs(layer, layer.y.channels, winograd_block);
    const int64_t block = even_block(layer.weights.channels, winograd_block, Lanes<T>::size);
    share_weights<T>(layer, slabs, block, tiling.count, [&](const WeightPiece<T>& piece, Range tiles) {
        const Images<T> x = layer.x.part(layer.inputs_of(piece.outputs, piece.depths)), y = layer.y.part(piece.outputs);
        Room<T> sum_room, x_room, y_room, spare;
        Offsets<T> channels, depths, places;
        const Planes<T> sums(sum_room, x.channels, y.channels);
        bool adds = false;
        Pixels{tiling.rows, tiling.cols, tiles}(tiles_at_once, [&](const Box& box) {
            const int64_t count = box.size();
            const Planes<T> inputs(x_room, count, x.channels), outputs(y_room, count, y.channels);
            const Box patch = tiling.patch(box, layer.down.padding, layer.across.padding);
            to_planes<FromInputs>(inputs, padded_part(x, patch, spare), tiling.side);
            evaluate(outputs, padded_part(y, tiling.whole(box), spare), tiling.side);
            Ahead<T> ahead(layer.elements());
            ahead.add(x.part(within(x, patch)), true);
            ahead.add(y.part(tiling.inside(box)), true);
            Ahead<T>* const fetching = ahead.over(points * x.channels);
            for (int point = 0; point < points; ++point)
                multiply_whole<T>({x.channels, count, inputs[point], channels.of({x.channels, 1}),
                                   depths.of({count, inputs.row_step}), sums[point],
                                   places.of({x.channels, sums.row_step}), adds, false, nullptr, fetching},
                                  outputs[point], outputs.row_step);
            adds = true;
        });
        const Images<T> kernels = spare.like({nullptr, x.channels, y.channels, taps, taps, 0, 0, 0, 0});
        collect(kernels, sums, false, nullptr);
        if (is_even(kernels)) return copy_matrix(piece.gradient, kernels.run(0, 0, kernels.pixels()));
        correlate(layer, piece, [&](int64_t most, FunctionRef<const Box&> f) { tiling.cover(tiles, most, f); });
    });
}

} // namespace conv
} // namespace REEL_ARCH
} // namespace reel::cpu
