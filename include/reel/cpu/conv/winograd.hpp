// 3x3 and 5x5 convolutions and their gradients, with a quarter and a third of the multiplications, and 4x4 to 6x6 ones
// at a stride of 2 with two fifths or fewer. The latter are four convolutions of half the size, one for each phase:
// even or odd rows and columns.
#pragma once

#include <reel/cpu/conv/direct.hpp>
#include <reel/cpu/conv/scatter.hpp>
#include <reel/cpu/conv/winograd_guard.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {
namespace conv {

/// Channels are taken in blocks of this many, so that transformed weights stay in the second-level cache.
inline constexpr int64_t winograd_block = 64, tiles_at_once = 64;

/// The sizes of the method for a layer. `taps` and `side`, which is a tile's, are those of one phase.
struct Form {
    int kernel, stride, phases, taps, side, points;

    template <class T>
    explicit Form(const Layer<T>& layer)
        : kernel(static_cast<int>(layer.weights.width)), stride(static_cast<int>(layer.down.stride)),
          phases(stride * stride), taps((kernel + stride - 1) / stride), side(taps == 5 ? 2 : 4),
          points((side + taps - 1) * (side + taps - 1)) {}

    /// How many of `depth` channels to take at a time, if each gives the weights' planes so many `elements`.
    template <class T>
    int64_t block(int64_t depth, int64_t elements) const {
        constexpr int64_t lanes = Lanes<T>::size;
        const int64_t most = std::min(winograd_block, 36 * winograd_block * winograd_block / (points * elements));
        return depth <= most ? depth : even_block(depth, most / lanes * lanes, lanes);
    }
    template <class F>
    F pick(F for_3, F for_2, F for_5) const {
        return taps == 3 ? for_3 : taps == 2 ? for_2 : for_5;
    }
    template <class T>
    Images<T> phase(const Images<T>& images, int64_t which) const {
        return images.every(stride, which / stride, which % stride);
    }
    template <class T>
    void inputs_to_planes(const Planes<T>& planes, const Images<T>& patch) const {
        (taps > 2 ? to_planes<FromInputs, T> : to_planes<FromFiveInputs, T>)(planes, patch, side);
    }
    /// The zeros that give each phase of a kernel as many taps.
    int64_t missing() const { return taps * stride - kernel; }
    Box with_missing(Box box) const {
        box.rows.end += missing();
        box.cols.end += missing();
        return box;
    }
    /// All phases of the part of x that a box of y reads, side by side and each in whole vectors.
    template <class T>
    void phases_to_planes(const Planes<T>& planes, const Images<T>& patch) const {
        for (int i = 0; i < phases; ++i)
            inputs_to_planes(planes.from(0, i * round_up(patch.channels, Lanes<T>::size)), phase(patch, i));
    }
};

template <class T>
bool winograd_pays(const Layer<T>& layer, bool backward) {
    const int64_t side = layer.weights.width, stride = layer.down.stride;
    const bool known = stride == 1 ? side == 3 || side == 5 : stride == 2 && side >= 4 && side <= 6;
    if (!known || layer.weights.height != side || layer.lanewise()) return false;
    const Form form(layer);
    const auto fits = [&](const Slide& slide) { return slide.stride == form.stride && slide.dilation == 1; };
    const int64_t inputs = layer.weights.channels, outputs = layer.y.channels / layer.groups;
    if (!fits(layer.down) || !fits(layer.across) || std::min(inputs, outputs) < 8) return false;
    // In multiplications of vectors, for one slab. Going backward each phase has tiles of its own.
    const int64_t depth = backward ? outputs : inputs, targets = std::min(backward ? inputs : outputs, winograd_block);
    const int64_t together = backward ? 1 : form.phases, vectors = ceil_div(targets, Lanes<T>::size);
    const int64_t transforms = vectors * ceil_div(depth, form.block<T>(depth, together * targets)) +
                               together * ceil_div(depth, Lanes<T>::size);
    const int64_t tiles = (backward ? Tiling(layer.x, form.side * form.stride) : Tiling(layer.y, form.side)).count;
    const int64_t tile_transform = 300, weight_transform = 250, turns = form.phases / together;
    const int64_t products = form.phases * depth * vectors;
    // Scattering puts a row of taps side by side, which fills the vectors.
    const int64_t direct = depth * side * (backward ? ceil_div(side * targets, Lanes<T>::size) : side * vectors);
    return turns * tiles * transforms * tile_transform + (tiles * form.points + weight_transform) * products <
           layer.y.pixels() * direct;
}

/// Without the last rows and columns, if no window reaches them. A tile would mix them into its results.
template <bool backward, class T>
Images<T> used_source(const Layer<T>& layer) {
    const Box all{{0, layer.y.count}, {0, layer.y.height}, {0, layer.y.width}};
    Box used = within(layer.x, layer.footprint(all));
    if constexpr (backward) {
        used.rows = outputs_meeting({0, layer.x.height}, layer.down, {0, layer.weights.height}, layer.y.height);
        used.cols = outputs_meeting({0, layer.x.width}, layer.across, {0, layer.weights.width}, layer.y.width);
    }
    return (backward ? layer.y : layer.x).part({all.images, {0, used.rows.end}, {0, used.cols.end}});
}

/// The weights as an image for each of the `sources`, with a channel for each of the `targets`.
template <bool backward, class T>
Images<T> kernels_between(const Layer<T>& layer, Range sources, Range targets, Room<T>& room) {
    const int64_t rows = sources.size(), side = layer.weights.width;
    Images<T> kernels = room.like({nullptr, rows, targets.size(), side, side, 0, 0, 0, 0});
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
    return kernels;
}

/// Going backward: which phase of the turned kernels gives a phase of x along one axis, and the part of y that so many
/// of its pixels read, in whole tiles.
struct Reading {
    int64_t kernel_phase, shift;

    Reading(const Form& form, const Slide& slide, int64_t phase)
        : kernel_phase(form.stride - 1 - (phase + slide.padding) % form.stride),
          shift((phase + slide.padding) / form.stride + 1 - form.taps) {}

    Range of(const Form& form, int64_t first_tile, int64_t pixels) const {
        return shifted({0, round_up(pixels, form.side) + form.taps - 1}, first_tile * form.side + shift);
    }
};

/// Computes some channels of y, or with `backward` of x, which is the convolution of y with the weights turned.
template <bool backward, class T>
class Winograd {
public:
    Winograd(const Layer<T>& layer, const Tiling& tiling, Range targets)
        : layer_(layer), form_(layer), tiling_(tiling), targets_(targets), together_(backward ? 1 : form_.phases) {}

    void fill(Range tiles) {
        const int64_t depth = (backward ? layer_.y : layer_.x).channels / layer_.groups;
        const Range all = backward ? layer_.outputs_of(targets_) : layer_.inputs_of(targets_, {0, depth});
        const int64_t block = form_.block<T>(depth, together_ * targets_.size());
        const int turns = form_.phases / together_;
        UnevenTiles<T> uneven(tiling_, tiles);
        for (int64_t first = all.begin; first < all.end; first += block) {
            const Range sources = up_to(all.end, first, block);
            const Range taps = shifted({0, form_.kernel + form_.missing()}, backward ? -form_.missing() : 0);
            const Images<T> kernels = padded_part(kernels_between<backward>(layer_, sources, targets_, kernel_room_),
                                                  {{0, sources.size()}, taps, taps}, padded_room_);
            const Images<T> source = used_source<backward>(layer_).part(sources);
            for (int turn = 0; turn < turns; ++turn) {
                const Planes<T> weights = weight_planes(kernels, turn);
                Pixels{tiling_.rows, tiling_.cols, tiles}(tiles_at_once, [&](const Box& box) {
                    const Images<T> result = (backward ? layer_.x : layer_.y).part(targets_).part(tiling_.inside(box));
                    add_product(result, source, weights, box, turn, first > all.begin);
                    if (sources.end == all.end && turn + 1 == turns) uneven.judge(result, layer_);
                });
            }
        }
        if (uneven.any()) (backward ? scatter<T> : gather<T>)(layer_, targets_, uneven);
    }

private:
    Reading down(int turn) const { return {form_, layer_.down, turn / form_.stride}; }
    Reading across(int turn) const { return {form_, layer_.across, turn % form_.stride}; }

    /// With a row for each source of each phase.
    Planes<T> weight_planes(const Images<T>& kernels, int turn) {
        const auto evaluate =
            form_.pick(to_planes<Evaluate<3>, T>, to_planes<EvaluateAtFive<2>, T>, to_planes<Evaluate<5>, T>);
        const Planes<T> planes(weight_room_, form_.points, together_ * kernels.count, kernels.channels);
        for (int i = 0; i < together_; ++i) {
            const int64_t phase = backward ? down(turn).kernel_phase * form_.stride + across(turn).kernel_phase : i;
            evaluate(planes.from(i * kernels.count, 0), form_.phase(kernels, phase), form_.taps);
        }
        return planes;
    }

    void add_product(const Images<T>& whole, const Images<T>& source, const Planes<T>& weights, const Box& box,
                     int turn, bool adds) {
        const Images<T> result = backward ? form_.phase(whole, turn) : whole;
        const int64_t count = Tiling(result, form_.side).count, step = round_up(source.channels, Lanes<T>::size);
        if (count == 0) return;
        Planes<T> planes(plane_room_, form_.points, count, std::max(together_ * step, targets_.size()), 1);
        const Box patch = backward ? Box{box.images, down(turn).of(form_, box.rows.begin, result.height),
                                         across(turn).of(form_, box.cols.begin, result.width)}
                                   : form_.with_missing(layer_.footprint(tiling_.whole(box)));
        const Images<T> padded = padded_part(source, patch, spare_);
        backward ? form_.inputs_to_planes(planes, padded) : form_.phases_to_planes(planes, padded);

        // Each product takes the place of the plane before, which is done with and still in cache.
        const int64_t* const places = rows_.of({count, planes.row_step});
        Ahead<T> ahead(layer_.elements());
        ahead.add(whole, false);
        ahead.add_companions(whole, layer_.epilogue);
        ahead.add(source.part(within(source, patch)), true);
        Ahead<T>* const fetching = ahead.over(form_.points * count);
        const bool are_vectors = source.channels == Lanes<T>::size && planes.row_step == Lanes<T>::size;
        for (int point = 0; point < form_.points; ++point)
            if (are_vectors)
                multiply_vectors(planes[point - 1], planes[point], weights[point], count, fetching);
            else
                multiply_whole<T>({.rows = count,
                                   .depth = together_ * source.channels,
                                   .a = planes[point],
                                   .a_rows = places,
                                   .a_depths = depths_.of({source.channels, 1}, {together_, step}),
                                   .c = planes[point - 1],
                                   .c_rows = places,
                                   .ahead = fetching},
                                  weights[point], weights.row_step);
        planes.data = planes[-1];
        const auto collect =
            form_.pick(from_planes<Collect<4>, T>, from_planes<CollectFromFive<4>, T>, from_planes<Collect<2>, T>);
        collect(result, planes, adds, layer_.bias ? layer_.bias + targets_.begin : nullptr);
    }

    const Layer<T>& layer_;
    Form form_;
    const Tiling& tiling_;
    Range targets_;
    /// The phases that one product sums over.
    int together_;
    Room<T> kernel_room_, padded_room_, weight_room_, plane_room_, spare_;
    Offsets<T> rows_, depths_;
};

template <bool backward, class T>
void winograd(Layer<T> layer) {
    const Form form(layer);
    Room<T> room;
    if (backward && form.phases > 1 && !layer.y.has_dense_channels()) {
        // Once, and not for each phase.
        const Images<T> given = std::exchange(layer.y, room.like(layer.y));
        parallel_for(given.count, ceil_div(grain_elements, given.channels * given.height * given.width),
                     [&](Range images) {
                         const Box box{images, {0, given.height}, {0, given.width}};
                         copy_images(layer.y.part(box), given.part(box));
                     });
    }
    const Images<T>& target = backward ? layer.x : layer.y;
    const Tiling tiling(target, backward ? form.side * form.stride : form.side);
    share_pixels(layer, Slabs(layer, target.channels, winograd_block), tiling.count, tiling.cols,
                 [&](Range targets, Range tiles) { Winograd<backward, T>(layer, tiling, targets).fill(tiles); });
}

template <class T>
void winograd_weights(const Layer<T>& layer) {
    const Form form(layer);
    const Tiling tiling(layer.y, form.side);
    const auto evaluate =
        form.pick(to_planes<Evaluate<4>, T>, to_planes<EvaluateAtFive<4>, T>, to_planes<Evaluate<2>, T>);
    const auto collect =
        form.pick(from_planes<Collect<3>, T>, from_planes<CollectFromFive<2>, T>, from_planes<Collect<5>, T>);
    const Slabs slabs(layer, layer.y.channels, winograd_block);
    const int64_t block = form.block<T>(layer.weights.channels, form.phases * slabs.width);
    share_weights<T>(layer, slabs, block, tiling.count, [&](const WeightPiece<T>& piece, Range tiles) {
        const Images<T> x = used_source<false>(layer).part(layer.inputs_of(piece.outputs, piece.depths)),
                        y = layer.y.part(piece.outputs);
        const int64_t rows = form.phases * x.channels, step = round_up(x.channels, Lanes<T>::size);
        Room<T> sum_room, x_room, y_room, spare;
        Offsets<T> channels, depths, places;
        const Planes<T> sums(sum_room, form.points, rows, y.channels);
        bool adds = false;
        Pixels{tiling.rows, tiling.cols, tiles}(tiles_at_once, [&](const Box& box) {
            const int64_t count = box.size();
            const Planes<T> inputs(x_room, form.points, count, form.phases * step),
                outputs(y_room, form.points, count, y.channels);
            const Box patch = form.with_missing(layer.footprint(tiling.whole(box)));
            form.phases_to_planes(inputs, padded_part(x, patch, spare));
            evaluate(outputs, padded_part(y, tiling.whole(box), spare), tiling.side);
            Ahead<T> ahead(layer.elements());
            ahead.add(x.part(within(x, patch)), true);
            ahead.add(y.part(tiling.inside(box)), true);
            Ahead<T>* const fetching = ahead.over(form.points * rows);
            for (int point = 0; point < form.points; ++point)
                multiply_whole<T>({rows, count, inputs[point], channels.of({x.channels, 1}, {form.phases, step}),
                                   depths.of({count, inputs.row_step}), sums[point], places.of({rows, sums.row_step}),
                                   adds, false, nullptr, fetching},
                                  outputs[point], outputs.row_step);
            adds = true;
        });
        const Images<T> kernels = spare.like({nullptr, x.channels, y.channels, form.kernel, form.kernel, 0, 0, 0, 0});
        bool even = true;
        for (int i = 0; i < form.phases; ++i) {
            collect(form.phase(kernels, i), sums.from(i * x.channels, 0), false, nullptr);
            even = even && is_even<2>(form.phase(kernels, i));
        }
        if (even) return copy_matrix(piece.gradient, kernels.run(0, 0, kernels.pixels()));
        correlate(layer, piece, [&](int64_t most, FunctionRef<const Box&> f) { tiling.cover(tiles, most, f); });
    });
}

} // namespace conv
} // namespace REEL_ARCH
} // namespace reel::cpu
