// The inner loop of every op that reads or writes at positions which an index tensor gives.
#pragma once

#include <reel/cpu/walk.hpp>

namespace reel::cpu {

/// The positions along an axis. An index is checked as it is used.
struct IndexRange {
    const char* op;
    int64_t length;
    /// Whether a negative index counts from the end.
    bool wraps;

    REEL_INLINE int64_t position(int64_t index) const {
        return __builtin_expect(static_cast<uint64_t>(index) < static_cast<uint64_t>(length), 1) ? index
                                                                                                 : wrapped(index);
    }

private:
    REEL_INLINE int64_t wrapped(int64_t index) const {
        if (!wraps || index >= 0 || index < -length) refuse(op, index, length);
        return index + length;
    }
    [[noreturn, gnu::cold, gnu::noinline]] static void refuse(const char* op, int64_t index, int64_t length) {
        detail::fail(op, "index ", index, " is out of range for an axis of size ", length);
    }
};

/// Bytes within which scattered accesses are quick enough without prefetching.
inline constexpr int64_t nearby_bytes = 2 << 20;

/// Element p of a selection is the element of `base` at p, moved by `step` elements for each unit of `index` at p.
struct Selection {
    /// Of the selection's shape. It does not move along `axis`.
    View base;
    /// i64, and broadcasts to the selection.
    View index;
    int axis;
    int64_t step;
    IndexRange range;
    /// Whether what is taken should be written past the caches.
    bool streams = false;
    /// Whether the indices are too many for the caches, so that the loop should ask ahead for what it reads in order.
    bool fetches = index.bytes() >= nearby_bytes;

    bool is_far() const { return range.length * step > nearby_bytes / size_of(base.dtype); }
};

inline namespace REEL_ARCH {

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

// What is done with a selected element, or a dense run of them, and its partner in the other tensor. Take and Write
// move bit patterns, so T only needs to have the elements' size. A run's partners are dense, or one repeated element.

struct Take {
    template <class T>
    REEL_INLINE static void one(T* selected, T* other) {
        std::memcpy(other, selected, sizeof(T));
    }
    template <class T>
    REEL_INLINE static void run(T* selected, T* other, int64_t, int64_t count) {
        copy_run(other, selected, count);
    }
};

struct Write {
    template <class T>
    REEL_INLINE static void one(T* selected, T* other) {
        std::memcpy(selected, other, sizeof(T));
    }
    template <class T>
    REEL_INLINE static void run(T* selected, T* other, int64_t step, int64_t count) {
        step ? copy_run(selected, other, count) : fill_run(selected, other, count);
    }
};

struct Increase {
    template <class T>
    REEL_INLINE static void one(T* selected, T* other) {
        if constexpr (detail::Integer<T>) // unsigned, so that overflow wraps
            *selected = static_cast<T>(static_cast<uint64_t>(*selected) + static_cast<uint64_t>(*other));
        else
            *selected = static_cast<T>(*selected + *other);
    }
    template <class T>
    REEL_INLINE static void run(T* selected, T* other, int64_t step, int64_t count) {
        if constexpr (sizeof(T) >= 4) {
            using V = Lanes<T>;
            for (int64_t i = 0; i < count; i += V::size)
                (V::load(selected + i, count - i) + (step ? V::load(other + i, count - i) : V(*other)))
                    .store(selected + i, count - i);
        } else {
            for (int64_t i = 0; i < count; ++i) one(selected + i, other + i * step);
        }
    }
};

/// Takes a patch of the base, the index and the other tensor, after one operand that only orders the loops. Of runs, it
/// does those whose positions are in `own`.
using SelectionLoop = void (*)(const Patch&, const Selection&, Range own);

template <class Action, class T>
void selection_loop(const Patch& patch, const Selection& selection, Range own) {
    const Matrix<T> base = matrix_of<T>(patch, 1), other = matrix_of<T>(patch, 3);
    const Matrix<int64_t> index = matrix_of<int64_t>(patch, 2);
    const IndexRange range = selection.range;
    const int64_t step = selection.step, rows = base.rows, cols = base.cols;
    constexpr int64_t size = sizeof(T), rows_ahead = 16, cols_ahead = 96, run_ahead = 512;
    const bool far = selection.is_far();
    if (index.col_step == 0) {
        const bool dense = base.col_step == 1 && other.col_step <= 1 && cols > 4;
        const bool streams = selection.streams && dense && other.row_step == cols && cols * size >= 64;
        const int64_t first_cols = std::min(cols, base.col_step == 1 ? 512 / size : 1);
        for (int64_t row = 0; row < rows; ++row) {
            if (far && row + rows_ahead < rows) {
                const int64_t next = *index.at(row + rows_ahead, 0);
                for (int64_t col = 0; col < first_cols; col += 64 / size)
                    prefetch(base.at(row + rows_ahead, col), next, step * size);
                prefetch(base.at(row + rows_ahead, first_cols - 1), next, step * size);
            }
            const int64_t position = range.position(*index.at(row, 0));
            if (position < own.begin || position >= own.end) continue;
            T* const selected = base.at(row, 0) + position * step;
            if (streams)
                stream(reinterpret_cast<std::byte*>(other.at(row, 0)), reinterpret_cast<std::byte*>(selected),
                       cols * size);
            else if (dense)
                Action::run(selected, other.at(row, 0), other.col_step, cols);
            else
                for (int64_t col = 0; col < cols; ++col)
                    Action::one(selected + col * base.col_step, other.at(row, col));
        }
        return;
    }
    // When every row picks from the same elements, a band of columns at a time keeps those in the cache.
    const bool shared = base.row_step == 0 && base.col_step == 1;
    const int64_t band = shared ? std::max<int64_t>(64, (32 << 10) / size / range.length) : cols;
    const bool banded = band < cols;
    const bool flat = base.col_step == 0 && step == 1 && index.col_step == 1 && other.col_step == 1;
    // Rows that take from neighbouring elements share their cache lines, and each asks for a part of the next ones.
    const bool neighbours = std::is_same_v<Action, Take> && selection.fetches && base.row_step == 1 &&
                            base.col_step == 0 && range.length <= 4 * cols;
    const int64_t portion = ceil_div(range.length, 64 / size);
    for (int64_t first = 0; first < cols; first += band)
        for (int64_t row = 0; row < rows; ++row) {
            T *const selected = base.at(row, first), *const partners = other.at(row, first);
            const int64_t *const at = index.at(row, first), count = std::min(band, cols - first);
            const auto visit = [&](int64_t col) {
                Action::one(selected + col * base.col_step + range.position(at[col * index.col_step]) * step,
                            partners + col * other.col_step);
            };
            for (int64_t col = 0; banded && row + rows_ahead / 2 < rows && col < count; col += 8) {
                prefetch(index.at(row + rows_ahead / 2, first + col), 0, 0);
                prefetch(other.at(row + rows_ahead / 2, first + col), 0, 0);
            }
            if (neighbours)
                prefetch_runs(patch.operands[1], row + 128 / size + row % (64 / size) * portion * step, portion, step,
                              1);
            int64_t col = 0;
            for (; far && !banded && col + cols_ahead < count; ++col) {
                prefetch(selected + (col + cols_ahead) * base.col_step, at[(col + cols_ahead) * index.col_step],
                         step * size);
                visit(col);
            }
            for (; flat && selection.fetches && col + 8 <= count; col += 8) {
                prefetch(at + col, run_ahead, sizeof(int64_t));
                prefetch(partners + col, run_ahead, size);
                prefetch(selected + col, run_ahead, size);
#pragma GCC unroll 8
                for (int64_t i = col; i < col + 8; ++i) Action::one(selected + range.position(at[i]), partners + i);
            }
            if (flat) {
#pragma GCC unroll 4
                for (; col < count; ++col) Action::one(selected + range.position(at[col]), partners + col);
            }
            for (; col < count; ++col) visit(col);
        }
}

} // namespace REEL_ARCH
} // namespace reel::cpu
