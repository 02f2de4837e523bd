// Copies that reverse, rotate or blank parts of a tensor.
#pragma once

#include <reel/cpu/join.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// Reverses the axes whose bits are set.
inline View flipped(const View& x, int64_t axes) {
    Sizes strides = x.strides;
    int64_t offset = 0;
    for (int axis = 0; axis < x.rank(); ++axis) {
        if (!(axes >> axis & 1)) continue;
        offset += (x.shape[axis] - 1) * strides[axis];
        strides[axis] = -strides[axis];
    }
    return x.restrided(x.shape, strides, offset);
}

inline void roll_from(int axis, const View& out, const View& x, const Sizes& shifts, bool streams) {
    while (axis < x.rank() && shifts[axis] == 0) ++axis;
    if (axis == x.rank()) return copy(out, x, streams);
    const int64_t shift = shifts[axis], rest = x.shape[axis] - shift;
    roll_from(axis + 1, out.narrowed(axis, shift, rest), x.narrowed(axis, 0, rest), shifts, streams);
    roll_from(axis + 1, out.narrowed(axis, 0, shift), x.narrowed(axis, rest, shift), shifts, streams);
}

/// With one shift, and memory that is dense and laid out alike, the two ends of each row trade places.
inline void roll_rows(const View& out, const View& x, int axis, int64_t shift) {
    const int64_t cols = x.shape[axis] * x.strides[axis], moved = shift * x.strides[axis];
    const View rows(Sizes{x.numel / cols, cols}, x.dtype, x.data);
    const View tail = rows.narrowed(1, cols - moved, moved), head = rows.narrowed(1, 0, cols - moved);
    const View* const ends[] = {&tail, &head};
    join(View(rows.shape, out.dtype, out.data), 1, ends);
}

/// Rotates each axis by its shift, which is less than its size. `out` is dense.
inline void roll(const View& out, const View& x, const Sizes& shifts) {
    const auto shifted = [](int64_t shift) { return shift != 0; };
    if (x.strides == out.strides && std::count_if(shifts.begin(), shifts.end(), shifted) == 1) {
        const auto axis = static_cast<int>(std::find_if(shifts.begin(), shifts.end(), shifted) - shifts.begin());
        return roll_rows(out, x, axis, shifts[axis]);
    }
    const int outer = out.numel < grain_elements ? -1 : static_cast<int>(out.memory_order().back());
    if (outer < 0 || shifts[outer] != 0) return roll_from(0, out, x, shifts, worth_streaming(out));
    write_in_slabs(out, outer, {&x},
                   [&](const View& place, Range slab) { roll_from(0, place, slab_of(x, outer, slab), shifts, false); });
}

inline View transposed_matrices(const View& x) {
    Sizes shape = x.shape, strides = x.strides;
    std::swap(shape[x.rank() - 2], shape[x.rank() - 1]);
    std::swap(strides[x.rank() - 2], strides[x.rank() - 1]);
    return x.restrided(shape, strides);
}

/// In row r of each matrix, keeps the columns before `r + edge`, or else the others, and writes zeros to the rest.
/// `out` is contiguous, or its transpose is.
inline void keep_triangle(const View& out, const View& x, int64_t edge, bool before) {
    if (!out.contiguous) return keep_triangle(transposed_matrices(out), transposed_matrices(x), 1 - edge, !before);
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
