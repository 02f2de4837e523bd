#pragma once

#include <reel/core/op.hpp>

namespace reel::detail {

/// How an index picks from a tensor.
struct Picking {
    /// A bit for each indexed axis. An index counts through them together, in row-major order.
    int64_t axes;
    /// The axis of the selection along which the indices run.
    int64_t axis;
    /// The index has an entry for each element of the selection, as in gather; else it is a list, as in index_select.
    bool each = false;
    /// A negative index counts from the end.
    bool wraps = false;
    /// No two elements of the selection are the same one of the tensor.
    bool distinct = false;

    static Picking from(const Attributes& a) {
        return {a.ints[0], a.ints[1], a.ints[2] != 0, a.ints[3] != 0, a.ints[4] != 0};
    }
    operator Attributes() const { return {.ints = {axes, axis, +each, +wraps, +distinct}}; }

    /// Whether each axis of the selection stands for the same axis of the tensor.
    bool keeps_axes() const { return axes == int64_t{1} << axis; }
    /// `entries` for the axes that are not indexed, with `entry` at `axis`.
    Sizes arranged(const Sizes& entries, int64_t entry) const {
        Sizes others;
        for (int i = 0; i < entries.rank(); ++i)
            if (!(axes >> i & 1)) others.push_back(entries[i]);
        return others.inserted(static_cast<int>(axis), entry);
    }
    Sizes shape(const View& x, const View& index) const { return each ? index.shape : arranged(x.shape, index.numel); }
    /// `x` with the selection's shape, and no movement along `axis`.
    View base(const View& x, const View& index) const {
        View result = x.restrided(shape(x, index), arranged(x.strides, 0));
        result.strides[axis] = 0;
        return result;
    }
    /// `index` so that it broadcasts to a selection of `rank` axes.
    View spread(const View& index, int rank) const {
        if (each) return index;
        Sizes sizes, strides;
        for (int i = 0; i < rank; ++i) {
            sizes.push_back(i == axis ? index.numel : 1);
            strides.push_back(index.rank() > 0 ? index.strides[0] : 0);
        }
        return index.restrided(sizes, strides);
    }
    int64_t length(const Sizes& shape) const {
        int64_t result = 1;
        for (int i = 0; i < shape.rank(); ++i) result *= axes >> i & 1 ? shape[i] : 1;
        return result;
    }
};

} // namespace reel::detail
