// Copies that reverse, rotate or blank parts of a tensor.
#pragma once

#include <reel/cpu/walk.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// Reverses the axes whose bits are set.
inline void flip(const View& out, const View& x, int64_t axes) {
    Sizes strides = x.strides;
    int64_t offset = 0;
    for (int axis = 0; axis < x.rank(); ++axis) {
        if (!(axes >> axis & 1)) continue;
        offset += (x.shape[axis] - 1) * strides[axis];
        strides[axis] = -strides[axis];
    }
    copy(out, x.restrided(x.shape, strides, offset));
}

/// Rotates each axis from `axis` on by its shift, which is less than its size.
inline void roll(const View& out, const View& x, const Sizes& shifts, int axis = 0) {
    while (axis < x.rank() && shifts[axis] == 0) ++axis;
    if (axis == x.rank()) return copy(out, x);
    const int64_t shift = shifts[axis], rest = x.shape[axis] - shift;
    roll(out.narrowed(axis, shift, rest), x.narrowed(axis, 0, rest), shifts, axis + 1);
    roll(out.narrowed(axis, 0, shift), x.narrowed(axis, rest, shift), shifts, axis + 1);
}

/// In row r of each matrix, keeps the columns before `r + edge`, or else the others, and writes zeros to the rest.
/// `out` is contiguous.
inline void keep_triangle(const View& out, const View& x, int64_t edge, bool before) {
    if (!x.contiguous) copy(out, x);
    const int64_t rows = x.shape[x.rank() - 2], cols = x.shape.back(), size = size_of(x.dtype), width = cols * size;
    parallel_for(x.numel / cols, grain_elements / cols, [&](Range range) {
        for (int64_t i = range.begin, row = i % rows; i < range.end; ++i, row = row + 1 < rows ? row + 1 : 0) {
            const int64_t begin = i * width, middle = begin + std::clamp<int64_t>(row + edge, 0, cols) * size;
            const Range left{begin, middle}, right{middle, begin + width};
            const Range kept = before ? left : right, blank = before ? right : left;
            if (x.contiguous) std::memcpy(out.data + kept.begin, x.data + kept.begin, kept.size());
            std::memset(out.data + blank.begin, 0, blank.size());
        }
    });
}

} // namespace REEL_ARCH
} // namespace reel::cpu
