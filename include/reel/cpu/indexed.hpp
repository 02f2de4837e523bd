// Reads and writes at positions that an index tensor gives.
#pragma once

#include <reel/cpu/walk.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// The positions along an axis. An index is checked as it is used.
struct IndexRange {
    const char* op;
    int64_t length;
    /// Whether a negative index counts from the end.
    bool wraps;

    REEL_INLINE int64_t position(int64_t index) const {
        const int64_t wrapped = index + (index >> 63 & (wraps ? length : 0));
        if (static_cast<uint64_t>(wrapped) >= static_cast<uint64_t>(length)) refuse(op, index, length);
        return wrapped;
    }
    [[noreturn, gnu::cold, gnu::noinline]] static void refuse(const char* op, int64_t index, int64_t length) {
        detail::fail(op, "index ", index, " is out of range for an axis of size ", length);
    }
};

/// Element p of a selection is the element of `base` at p, moved by `step` elements for each unit of `index` at p.
struct Selection {
    /// Of the selection's shape. It does not move along `axis`.
    View base;
    /// i64, and broadcasts to the selection.
    View index;
    int axis;
    int64_t step;
    IndexRange range;
};

/// Turns indices, which count through the marked axes of `x` in row-major order, into distances in memory.
inline void to_offsets(int64_t* indices, int64_t count, const View& x, int64_t axes, IndexRange range) {
    parallel_for(count, grain_elements / 4, [&](Range own) {
        for (int64_t i = own.begin; i < own.end; ++i) {
            int64_t rest = range.position(indices[i]), offset = 0;
            for (int axis = x.rank(); axis-- > 0;) {
                if (!(axes >> axis & 1)) continue;
                offset += rest % x.shape[axis] * x.strides[axis];
                rest /= x.shape[axis];
            }
            indices[i] = offset;
        }
    });
}

template <class T>
Matrix<T> matrix_of(const Patch& patch, int operand) {
    const Operand& x = patch.operands[operand];
    return {reinterpret_cast<T*>(x.data), patch.rows, patch.cols, x.row_step, x.col_step};
}

using TakeLoop = void (*)(const Patch&, int64_t step, IndexRange range);

/// Moves bit patterns, so T only needs to have the elements' size.
template <class T>
void take_patch(const Patch& patch, int64_t step, IndexRange range) {
    const Matrix<T> out = matrix_of<T>(patch, 0), base = matrix_of<T>(patch, 1);
    const Matrix<int64_t> index = matrix_of<int64_t>(patch, 2);
    for (int64_t row = 0; row < out.rows; ++row) {
        T* const to = out.at(row, 0);
        const T* const from = base.at(row, 0);
        const int64_t* const at = index.at(row, 0);
        if (index.col_step == 0 && base.col_step == 1) {
            copy_run(to, from + range.position(*at) * step, out.cols);
            continue;
        }
        for (int64_t col = 0; col < out.cols; ++col)
            std::memcpy(to + col, from + col * base.col_step + range.position(at[col * index.col_step]) * step,
                        sizeof(T));
    }
}

/// `out` is dense.
inline void take(const View& out, const Selection& from) {
    const auto loop = with_word(out.dtype, []<class T>(T) -> TakeLoop { return take_patch<T>; });
    const View* const inputs[] = {&from.base, &from.index};
    Walk(out, inputs).run(false, grain_elements / 2, [&](const Patch& patch) { loop(patch, from.step, from.range); });
}

/// Writes or adds the elements whose positions are in `own`.
using PutLoop = void (*)(const Patch&, int64_t step, IndexRange range, Range own);

template <class T, bool adds>
REEL_INLINE void put_one(T* to, const T* from) {
    if constexpr (!adds)
        std::memcpy(to, from, sizeof(T));
    else if constexpr (detail::Integer<T>)
        *to = static_cast<T>(static_cast<uint64_t>(*to) + static_cast<uint64_t>(*from)); // so that overflow wraps
    else
        *to = static_cast<T>(*to + *from);
}

template <class T, bool adds>
REEL_INLINE void put_run(T* to, const T* from, int64_t count) {
    if constexpr (!adds) {
        copy_run(to, from, count);
    } else if constexpr (sizeof(T) >= 4) {
        using V = Lanes<T>;
        for (int64_t i = 0; i < count; i += V::size)
            (V::load(to + i, count - i) + V::load(from + i, count - i)).store(to + i, count - i);
    } else {
        for (int64_t i = 0; i < count; ++i) put_one<T, adds>(to + i, from + i);
    }
}

template <class T, bool adds>
void put_patch(const Patch& patch, int64_t step, IndexRange range, Range own) {
    const Matrix<T> base = matrix_of<T>(patch, 1), source = matrix_of<T>(patch, 3);
    const Matrix<int64_t> index = matrix_of<int64_t>(patch, 2);
    for (int64_t row = 0; row < base.rows; ++row) {
        T* const to = base.at(row, 0);
        const T* const from = source.at(row, 0);
        const int64_t* const at = index.at(row, 0);
        if (index.col_step == 0 && base.col_step == 1 && source.col_step == 1) {
            const int64_t position = range.position(*at);
            if (position >= own.begin && position < own.end) put_run<T, adds>(to + position * step, from, base.cols);
            continue;
        }
        for (int64_t col = 0; col < base.cols; ++col) {
            const int64_t position = range.position(at[col * index.col_step]);
            if (position >= own.begin && position < own.end)
                put_one<T, adds>(to + col * base.col_step + position * step, from + col * source.col_step);
        }
    }
}

/// Every element is written by one thread and in the order of the indices, so the threads do not affect the result.
/// `source` has the selection's shape.
inline void put(PutLoop loop, const Selection& to, const View& source) {
    if (source.numel == 0) return;
    // Threads take parts of another axis if those lie apart in memory. Failing that, if an index stands for a run of
    // elements, they take ranges of positions.
    int parts = parts_for(source.numel, grain_elements), cut = -1;
    int64_t widest = 0;
    for (int axis = 0; axis < source.rank(); ++axis) {
        const int64_t extent = source.shape[axis] * to.base.strides[axis];
        if (source.shape[axis] >= parts && extent > widest) {
            widest = extent;
            cut = axis;
        }
    }
    const bool runs = to.index.numel * 8 <= source.numel && to.range.length >= 4 * parts;
    if (widest < (runs ? 1024 : 16) * parts) cut = -1;
    if (cut < 0 && !runs) parts = 1;

    run_parts(parts, [&](int part) {
        const auto own = [&](const View& x) {
            if (cut < 0 || parts == 1 || x.shape[cut] == 1) return x;
            const Range range = share(source.shape[cut], part, parts);
            return x.narrowed(cut, range.begin, range.size());
        };
        const View base = own(to.base), index = own(to.index), values = own(source);
        View order = base; // the loops follow the memory that is written
        order.strides[to.axis] = to.step;
        const Range positions = cut < 0 ? share(to.range.length, part, parts) : Range{0, to.range.length};
        const View* const operands[] = {&base, &index, &values};
        Walk(order, operands).run(false, detail::max_elements, [&](const Patch& patch) {
            loop(patch, to.step, to.range, positions);
        });
    });
}

} // namespace REEL_ARCH
} // namespace reel::cpu
