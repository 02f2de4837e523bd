// The three arrays of one convolution, any of which may be the result, and how the work on them is shared.
#pragma once

#include <reel/base/convolution.hpp>
#include <reel/cpu/conv/product.hpp>
#include <reel/cpu/conv/spreading.hpp>
#include <reel/cpu/reduce.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {
namespace conv {

using detail::Slide;

/// y is the convolution of x with the weights, which are contiguous.
template <class T>
struct Layer : detail::Convolution {
    Images<T> x, weights, y;
    /// Is added to the result, if that is x or y. It may be null.
    T* bias;
    /// Takes the result, if that is x or y. It may be null too.
    const detail::Epilogue* epilogue = nullptr;

    /// Hands a part of the result, whose channels are last, to the epilogue.
    [[gnu::noinline]] void finish(const Images<T>& part) const {
        if (!epilogue) return;
        const auto hand = [&](T* data, int64_t runs, int64_t length, int64_t step) {
            if (length == step) length *= std::exchange(runs, 1);
            epilogue->run({reinterpret_cast<std::byte*>(data), runs, length, step});
        };
        if (part.joins_images()) return hand(part.data, part.pixels(), part.channels, part.pixel_step());
        for (int64_t image = 0; image < part.count; ++image)
            for (int64_t row = 0; row < part.height; ++row)
                hand(part.at(image, row, 0), part.width, part.channels, part.col_step);
    }

    int64_t elements() const { return x.pixels() * x.channels + y.pixels() * y.channels; }
    int64_t taps() const { return weights.height * weights.width; }
    bool depthwise() const { return groups > 1 && groups == x.channels && groups == y.channels; }
    /// Whether each lane has a group of its own to read, so that slabs may cross groups.
    bool lanewise() const { return depthwise() || spreads(); }
    bool spreads() const {
        return std::is_same_v<T, float> && groups > 1 && !depthwise() &&
               2 * std::max(x.channels, y.channels) <= groups * Lanes<T>::size;
    }
    /// Of the one side, the channels of all the groups that hold `wanted` channels of the other.
    Range groups_of(Range wanted, int64_t their_side, int64_t own_side) const {
        const int64_t theirs = their_side / groups, own = own_side / groups;
        return {wanted.begin / theirs * own, ceil_div(wanted.end, theirs) * own};
    }

    /// The channels of x that `outputs`, which are of one group or lanewise, see through `depths` of their weights.
    Range inputs_of(Range outputs, Range depths) const {
        const Range all = groups_of(outputs, y.channels, x.channels);
        return lanewise() ? all : shifted(depths, all.begin);
    }
    /// The weights of those channels, with a column for each output.
    Matrix<T> weights_of(Range outputs, Range depths) const {
        return {weights.at(outputs.begin, 0, 0) + depths.begin * taps(), depths.size() * taps(), outputs.size(), 1,
                weights.channels * taps()};
    }
    /// The channels of y that see `inputs`, which are of one group or lanewise.
    Range outputs_of(Range inputs) const { return groups_of(inputs, x.channels, y.channels); }
    /// Copies the weights between one output and `inputs`, tap after tap. If lanewise, that is an output of the first
    /// input, and the others take the one in the same place of their group.
    void copy_taps(T* to, int64_t output, Range inputs) const {
        const int64_t count = inputs.size();
        if (spreads()) {
            const int64_t each = y.channels / groups;
            for (int64_t i = 0, input = inputs.begin; i < count; ++i, ++input) {
                const T* const from = weights.at(input / weights.channels * each + output % each, 0, 0) +
                                      input % weights.channels * taps();
                for (int64_t tap = 0; tap < taps(); ++tap) to[tap * count + i] = from[tap];
            }
            return;
        }
        copy_matrix<T>({to, taps(), count, count, 1},
                       {weights.at(output, 0, 0) + inputs.begin % weights.channels * taps(), taps(), count, 1, taps()});
    }
    /// The part of x, with its padding, that a box of y reads.
    Box footprint(const Box& box) const {
        const auto along = [](Range range, const Slide& slide, int64_t taps) {
            return shifted({0, slide.reach(range.size(), taps)}, range.begin * slide.stride - slide.padding);
        };
        return {box.images, along(box.rows, down, weights.height), along(box.cols, across, weights.width)};
    }

    /// How many threads the work repays.
    int parts() const {
        const int64_t sets = lanewise() ? 1 : groups, vectors = sets * ceil_div(y.channels / sets, Lanes<T>::size);
        const double steps =
            static_cast<double>(y.pixels() * vectors) * static_cast<double>(weights.channels * taps() + 4);
        return parts_for(static_cast<int64_t>(std::min(steps, 1e15)), 16384);
    }
};

/// Cuts channels into slabs of about equal width, none of which crosses from one group into the next.
struct Slabs {
    int64_t groups, in_group, width;

    template <class T>
    Slabs(const Layer<T>& layer, int64_t channels, int64_t most)
        : groups(layer.lanewise() ? 1 : layer.groups), in_group(channels / groups),
          // The copies of a few rows of spread pixels should fit the first-level cache.
          width(layer.spreads() ? std::min(in_group, 2 * Lanes<T>::size)
                                : even_block(in_group, most, most % Lanes<T>::size == 0 ? Lanes<T>::size : 1)) {}

    int64_t count() const { return groups * ceil_div(in_group, width); }
    Range operator[](int64_t slab) const {
        const int64_t each = ceil_div(in_group, width);
        return shifted(up_to(in_group, slab % each * width, width), slab / each * in_group);
    }
};

/// Calls `f(channels, pixels)` on pieces that cover all slabs of so many pixels, in rows of `width`. Each thread takes
/// a consecutive share of the vectors, and so prepares the weights of as few slabs as can be.
template <class T>
void share_pixels(const Layer<T>& layer, const Slabs& slabs, int64_t pixels, int64_t width,
                  FunctionRef<Range, Range> f) {
    const int parts = layer.parts();
    const int64_t unit = slabs.count() * pixels >= width * parts * 4 ? width : 1, units = pixels / unit;
    const auto vectors_of = [&](int64_t slab) { return ceil_div(slabs[slab].size(), Lanes<T>::size); };
    int64_t total = 0;
    for (int64_t slab = 0; slab < slabs.count(); ++slab) total += vectors_of(slab) * units;
    run_parts(parts, [&](int part) {
        Range own = share(total, part, parts);
        for (int64_t slab = 0; own.end > 0; ++slab) {
            const int64_t vectors = vectors_of(slab);
            const Range here = overlap({own.begin / vectors, own.end / vectors}, {0, units});
            if (here.size() > 0) f(slabs[slab], {here.begin * unit, here.end * unit});
            own = shifted(own, -vectors * units);
        }
    });
}

/// Where the gradient of `weights_of(outputs, depths)` goes.
template <class T>
struct WeightPiece {
    Range outputs, depths;
    Matrix<T> gradient;
};

/// Calls `f(piece, pixels)` on pieces of the weights, each a slab by `block` channels. If the pieces do not share out
/// evenly, several threads each sum a part of the `pixels` for one, and their results are added.
template <class T>
void share_weights(const Layer<T>& layer, const Slabs& slabs, int64_t block, int64_t pixels,
                   FunctionRef<const WeightPiece<T>&, Range> f) {
    const int parts = layer.parts();
    const int64_t channels = layer.weights.channels, blocks = ceil_div(channels, block),
                  pieces = slabs.count() * blocks;
    int sharers = 1;
    while (pieces * sharers % parts != 0 && pieces * sharers / 4 < parts && sharers < pixels) ++sharers;
    const int64_t size = layer.y.channels * channels * layer.taps();
    const Scratch<T> partial(sharers > 1 ? sharers * size : 0);
    run_parts(parts, [&](int part) {
        const Range tasks = share(pieces * sharers, part, parts);
        for (int64_t task = tasks.begin; task < tasks.end; ++task) {
            const int sharer = static_cast<int>(task / pieces);
            const Range outputs = slabs[task % pieces / blocks], depths = up_to(channels, task % blocks * block, block);
            Matrix<T> gradient = layer.weights_of(outputs, depths);
            if (sharers > 1) gradient.data = partial.data() + sharer * size + (gradient.data - layer.weights.data);
            f({outputs, depths, gradient}, share(pixels, sharer, sharers));
        }
    });
    if (sharers == 1) return;
    const auto view = [](const Shape& shape, T* data) {
        return View(shape, dtype_of<T>, reinterpret_cast<std::byte*>(data));
    };
    reduce(reduction_in<Sum, Itself>(T{}), view(size, layer.weights.data), view({sharers, size}, partial.data()), 1);
}

} // namespace conv
} // namespace REEL_ARCH
} // namespace reel::cpu
