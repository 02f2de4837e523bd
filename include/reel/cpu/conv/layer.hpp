// The three arrays of one convolution, any of which may be the result, and how the work on them is shared.
#pragma once

#include <reel/base/convolution.hpp>
#include <reel/cpu/conv/product.hpp>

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

    int64_t taps() const { return weights.height * weights.width; }
    bool depthwise() const { return groups > 1 && groups == x.channels && groups == y.channels; }

    /// The channels of x that `outputs`, which are of one group or depthwise, see through `depths` of their weights.
    Range inputs_of(Range outputs, Range depths) const {
        return depthwise() ? outputs : shifted(depths, outputs.begin / (y.channels / groups) * weights.channels);
    }
    /// The weights of those channels, with a column for each output.
    Matrix<T> weights_of(Range outputs, Range depths) const {
        return {weights.at(outputs.begin, 0, 0) + depths.begin * taps(), depths.size() * taps(), outputs.size(), 1,
                weights.channels * taps()};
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
        const int64_t columns = depthwise() ? y.channels : y.channels / groups;
        const double steps = static_cast<double>(y.pixels()) * static_cast<double>(weights.channels * taps() + 4) *
                             static_cast<double>(ceil_div(columns, Lanes<T>::size) * y.channels / columns);
        return parts_for(static_cast<int64_t>(std::min(steps, 1e15)), 16384);
    }
};

/// Cuts channels into slabs of about equal width, none of which crosses from one group into the next.
struct Slabs {
    int64_t groups, in_group, width;

    template <class T>
    Slabs(const Layer<T>& layer, int64_t channels, int64_t most)
        : groups(layer.depthwise() ? 1 : layer.groups), in_group(channels / groups),
          width(even_block(in_group, most, most % Lanes<T>::size == 0 ? Lanes<T>::size : 1)) {}

    int64_t count() const { return groups * ceil_div(in_group, width); }
    Range operator[](int64_t slab) const {
        const int64_t each = ceil_div(in_group, width);
        return shifted(up_to(in_group, slab % each * width, width), slab / each * in_group);
    }
};

/// Calls `f(channels, pixels)` on pieces that cover `images`. Each thread takes a consecutive share of all slabs'
/// pixels, and so prepares the weights of as few slabs as can be.
template <class T>
void share_pixels(const Slabs& slabs, const Images<T>& images, int parts, FunctionRef<Range, Range> f) {
    const int64_t pixels = images.pixels(), total = slabs.count() * pixels;
    const int64_t unit = total >= images.width * parts * 4 ? images.width : 1;
    run_parts(parts, [&](int part) {
        const Range own = share(total, part, parts, unit);
        for (int64_t slab = own.begin / pixels; own.size() > 0 && slab * pixels < own.end; ++slab)
            f(slabs[slab], overlap(shifted(own, -slab * pixels), {0, pixels}));
    });
}

/// The windows of a box of y, as a matrix with a row for each pixel and a column for each weight of one output.
template <class T>
class Windows {
public:
    const T* data = nullptr;
    const int64_t *of_pixels = nullptr, *of_weights = nullptr;

    [[gnu::noinline]] void look_at(const Layer<T>& layer, Range inputs, const Box& box) {
        const Images<T> x = padded_part(layer.x.part(inputs), layer.footprint(box), room_);
        data = x.data;
        of_pixels = pixels_.of({box.cols.size(), layer.across.stride * x.col_step},
                               {box.rows.size(), layer.down.stride * x.row_step}, {x.count, x.image_step});
        of_weights = weights_.of({layer.weights.width, layer.across.dilation * x.col_step},
                                 {layer.weights.height, layer.down.dilation * x.row_step},
                                 {layer.depthwise() ? 1 : x.channels, 1});
    }

    /// How many pixels a box may have, if what they read of so many channels is to fit in `bytes`.
    static int64_t pixels_in(int64_t bytes, const Layer<T>& layer, int64_t channels) {
        const int64_t pixels = bytes / int64_t{sizeof(T)} / channels / layer.down.stride / layer.across.stride;
        return std::clamp<int64_t>(pixels, 60, 1024);
    }

private:
    Room<T> room_;
    Offsets<T> pixels_, weights_;
};

/// How many channels' weights make up about `depth` elements.
template <class T>
int64_t channels_in(int64_t depth, const Layer<T>& layer) {
    const int64_t channels = std::max<int64_t>(depth / layer.taps(), 1);
    return std::max(channels / Lanes<T>::size, int64_t{1}) * Lanes<T>::size;
}

} // namespace conv
} // namespace REEL_ARCH
} // namespace reel::cpu
