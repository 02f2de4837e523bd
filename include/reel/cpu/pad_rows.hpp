// Pads in one pass, a row at a time. It suits dense rows with narrow borders, and needs no planning.
#pragma once

#include <reel/cpu/slabs.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// Position i of the border before an axis shows position `front + i * step`; of the one after, `back + i * step`.
struct Margins {
    int64_t before, after, front, back, step;
};

/// For at least two axes. `out` is contiguous, and the borders hold `*value` if there is one.
template <class T>
struct RowPadding {
    const View &out, &x;
    const Margins* margins;
    const T* value;
    bool streams;

    /// Writes `positions` of the output's `axis`.
    void write(T* to, const T* from, int axis, Range positions) const {
        const Margins own = margins[axis];
        const int64_t length = x.shape[axis], step = x.strides[axis], width = out.strides[axis];
        for (int64_t position = positions.begin; position < positions.end; ++position) {
            const int64_t i = position - own.before;
            const int64_t shown = i < 0        ? own.front + position * own.step
                                  : i < length ? i
                                               : own.back + (i - length) * own.step;
            T* const target = to + position * width;
            if (value && (i < 0 || i >= length))
                fill_run(target, value, width);
            else if (axis < x.rank() - 2)
                write(target, from + shown * step, axis + 1, {0, out.shape[axis + 1]});
            else
                write_row(target, from + shown * step);
        }
    }

    REEL_INLINE void write_border(T* to, const T* row, int64_t first, int64_t count) const {
        const int64_t step = margins[x.rank() - 1].step;
        for (int64_t i = 0; i < count; ++i) {
            const T* const from = value ? value : row + first + i * step;
            if (streams)
                stream_part(reinterpret_cast<std::byte*>(to + i), reinterpret_cast<const std::byte*>(from), sizeof(T));
            else
                std::memcpy(to + i, from, sizeof(T));
        }
    }

    REEL_INLINE void write_row(T* to, const T* row) const {
        const Margins own = margins[x.rank() - 1];
        const int64_t cols = x.shape.back(), size = sizeof(T);
        write_border(to, row, own.front, own.before);
        if (streams) {
            for (int64_t col = 0; col < std::min(cols, lookahead<T>); col += 64 / size)
                prefetch(row, std::max(cols, lookahead<T>) + col, size);
            stream(reinterpret_cast<std::byte*>(to + own.before), reinterpret_cast<const std::byte*>(row), cols * size);
        } else {
            copy_run(to + own.before, row, cols);
        }
        write_border(to + own.before + cols, row, own.back, own.after);
    }
};

/// The outermost axis that is longer than 1, which threads share.
inline int shared_axis(const View& out) {
    int axis = 0;
    while (axis < out.rank() - 2 && out.shape[axis] == 1) ++axis;
    return axis;
}

inline bool pads_by_rows(const View& out, const View& x) {
    if (x.rank() < 2 || x.numel == 0 || x.strides.back() != 1) return false;
    const int64_t added = out.shape.back() - x.shape.back(), length = out.shape[shared_axis(out)];
    return added > 0 && added <= 16 && shares_evenly(length, parts_for(out.numel, grain_elements));
}

REEL_ON_DEMAND void pad_rows(const View& out, const View& x, const Margins* margins, const View* value) {
    const int axis = shared_axis(out);
    const bool streams = worth_streaming(out) && size_of(x.dtype) >= 4 && x.shape.back() >= 32;
    with_word(x.dtype, [&]<class T>(T) {
        const RowPadding<T> padding{out, x, margins, value ? value->as<T>() : nullptr, streams};
        parallel_for(out.shape[axis], grain_elements / out.strides[axis], [&](Range positions) {
            padding.write(out.as<T>(), x.as<T>(), axis, positions);
            if (streams) finish_streaming();
        });
    });
}

} // namespace REEL_ARCH
} // namespace reel::cpu
