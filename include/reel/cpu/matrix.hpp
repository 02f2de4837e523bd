// A strided matrix, and the one copy between two of them. Packing for matmul and every gather of an operand use it.
#pragma once

#include <reel/cpu/interleave.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

template <class T>
struct Matrix {
    T* data;
    int64_t rows, cols, row_step, col_step;

    T* at(int64_t row, int64_t col) const { return data + row * row_step + col * col_step; }
    Matrix transposed() const { return {data, cols, rows, col_step, row_step}; }
    Matrix block(Range row_range, Range col_range) const {
        return {at(row_range.begin, col_range.begin), row_range.size(), col_range.size(), row_step, col_step};
    }
    /// Turned if need be, so that its rows are dense. Either they or its columns must be.
    Matrix by_memory() const { return col_step == 1 ? *this : transposed(); }
    /// Whether a row can be read with vector loads.
    bool has_dense_rows() const { return col_step == 1 || cols == 1; }
};

template <class T>
Matrix<T> rows_of(const Matrix<T>& m, Range rows) {
    return m.block(rows, {0, m.cols});
}

/// Calls `f(T{})` with a type of the size of `dtype`, for code that only moves elements. There is none for f16 and
/// bf16, which would lengthen every build.
template <class F>
decltype(auto) with_word(DType dtype, F&& f) {
    if (is_half(dtype)) detail::refuse_half("dtype", dtype);
    const int64_t size = size_of(dtype);
    return size == 4 ? f(float{}) : size == 8 ? f(double{}) : f(std::byte{});
}

/// The C library's copy is the faster from this many bytes on, since it need not read the lines that it overwrites.
inline constexpr size_t long_run_bytes = 4096;

template <class T>
REEL_INLINE void copy_run(T* to, const T* from, int64_t count) {
    if constexpr (sizeof(T) >= 4) {
        if (count * sizeof(T) < long_run_bytes) {
            int64_t i = 0;
            for (; i + Lanes<T>::size < count; i += Lanes<T>::size) Lanes<T>::load(from + i).store(to + i);
            if (i < count) Lanes<T>::load_first(from + i, count - i).store_first(to + i, count - i);
            return;
        }
    }
    std::memcpy(to, from, count * sizeof(T));
}

template <class T>
void add_runs(T* to, const T* a, const T* b, int64_t count) {
    using V = Lanes<T>;
    for (int64_t i = 0; i < count; i += V::size)
        (V::load(a + i, count - i) + V::load(b + i, count - i)).store(to + i, count - i);
}

template <class T>
REEL_INLINE void fill_run(T* to, const T* from, int64_t count) {
    if constexpr (sizeof(T) >= 4) {
        T value;
        std::memcpy(&value, from, sizeof(T));
        for (int64_t i = 0; i < count; i += Lanes<T>::size) Lanes<T>(value).store(to + i, count - i);
    } else {
        std::memset(to, static_cast<int>(*from), count);
    }
}

template <int size>
struct Reversed {
    static constexpr int lane(int i) { return size - 1 - i; }
};

/// Of two vectors that overlap by one element, so that nothing is read past the last that is wanted.
template <int size>
struct EverySecond {
    static constexpr int lane(int i) { return 2 * i + (2 * i >= size); }
};

/// Copies elements that lie `step` apart to a dense run of at least one vector. The step is -1 or 2.
template <class T>
REEL_INLINE void shuffle_run(T* to, const T* from, int64_t step, int64_t count) {
    using V = Lanes<T>;
    for (int64_t next = 0; next < count; next += V::size) {
        const int64_t i = std::min(next, count - V::size);
        if (step < 0) {
            const V values = V::load(from - i - (V::size - 1));
            V::template shuffle<Reversed<V::size>>(values, values).store(to + i);
        } else {
            V::template shuffle<EverySecond<V::size>>(V::load(from + 2 * i), V::load(from + 2 * i + V::size - 1))
                .store(to + i);
        }
    }
}

/// Copies at least eight bytes, reading backwards.
inline void reverse_bytes(std::byte* to, const std::byte* from, int64_t count) {
    for (int64_t next = 0; next < count; next += 8) {
        const int64_t i = std::min(next, count - 8);
        uint64_t word = 0;
        std::memcpy(&word, from - i - 7, 8);
        word = __builtin_bswap64(word);
        std::memcpy(to + i, &word, 8);
    }
}

/// The hardware does not fetch ahead of code that comes back to each line many times, so such code asks this far ahead.
template <class T>
inline constexpr int64_t lookahead = 2048 / sizeof(T);

/// How far ahead to ask when reading `count` runs side by side that lie `step` apart. Short runs make one stream.
template <class T>
int64_t lead_of(int64_t count, int64_t step) {
    return step <= lookahead<T> ? std::max(lookahead<T>, count * step) : lookahead<T> / 4;
}

/// One stage of a transpose: the upper and the lower of two rows trade blocks of `distance` lanes.
template <int size, int distance, bool lower>
struct Trade {
    static constexpr int lane(int i) { return (i & distance ? size + i - distance : i) + (lower ? distance : 0); }
};

template <class T, int distance = Lanes<T>::size / 2>
REEL_INLINE void transpose_registers(Lanes<T>* rows) {
    constexpr int size = Lanes<T>::size;
#pragma GCC unroll 16
    for (int i = 0; i < size; ++i) {
        if (i & distance) continue;
        const Lanes<T> upper = rows[i], lower = rows[i + distance];
        rows[i] = Lanes<T>::template shuffle<Trade<size, distance, false>>(upper, lower);
        rows[i + distance] = Lanes<T>::template shuffle<Trade<size, distance, true>>(upper, lower);
    }
    if constexpr (distance > 1) transpose_registers<T, distance / 2>(rows);
}

/// Up to one square of vectors. Past an edge the last line is read or written again, which saves branches.
template <class T>
REEL_INLINE void transpose_square(T* to, int64_t to_step, const T* from, int64_t from_step, int64_t rows,
                                  int64_t cols) {
    constexpr int64_t size = Lanes<T>::size;
    Lanes<T> square[size];
#pragma GCC unroll 16
    for (int64_t i = 0; i < size; ++i) {
        square[i] = Lanes<T>::load_first(from, rows);
        __builtin_prefetch(from + (from_step < lookahead<T> / 4 ? lead_of<T>(size, from_step) : 0));
        from += i + 1 < cols ? from_step : 0;
    }
    transpose_registers(square);
    to += (rows - 1) * to_step;
#pragma GCC unroll 16
    for (int64_t i = size - 1; i >= 0; --i) {
        square[i].store_first(to, cols);
        to -= i > 0 && i < rows ? to_step : 0;
    }
}

/// `to` has dense rows and `from` dense columns.
template <class T>
void copy_transposing(Matrix<T> to, Matrix<T> from) {
    constexpr int64_t size = Lanes<T>::size;
    // Follows the memory of the wider of the two, which is the less likely to be in cache.
    const bool along_rows = to.row_step > from.col_step;
    for (int64_t outer = 0; outer < (along_rows ? to.rows : to.cols); outer += size)
        for (int64_t inner = 0; inner < (along_rows ? to.cols : to.rows); inner += size) {
            const int64_t row = along_rows ? outer : inner, col = along_rows ? inner : outer;
            transpose_square(to.at(row, col), to.row_step, from.at(row, col), from.col_step,
                             std::min(size, to.rows - row), std::min(size, to.cols - col));
        }
}

template <class T>
void copy_one_by_one(Matrix<T> to, Matrix<T> from) {
    const int64_t cols = to.cols, to_step = to.col_step, from_step = from.col_step;
    for (int64_t row = 0; row < to.rows; ++row) {
        T* target = to.at(row, 0);
        const T* source = from.at(row, 0);
#pragma GCC unroll 4
        for (int64_t col = 0; col < cols; ++col)
            std::memcpy(target + col * to_step, source + col * from_step, sizeof(T));
    }
}

/// Copies bit patterns, so T only needs to have the elements' size.
template <class T>
void copy_matrix(Matrix<T> to, Matrix<T> from) {
    if constexpr (sizeof(T) >= 4)
        if (to.col_step == 1 && to.row_step == to.cols &&
            interleaves<T>(to.rows, to.cols, from.row_step, from.col_step))
            return interleave(to.data, from.data, to.rows, to.cols, from.row_step, from.col_step);
    // A few columns go faster one after the other than as many short rows.
    const bool narrow = to.cols <= (sizeof(T) == 1 ? 8 : 4) && to.rows >= 4 * to.cols;
    if (to.cols == 1 || narrow || (to.col_step != 1 && to.row_step == 1)) {
        to = to.transposed();
        from = from.transposed();
    }
    if (to.col_step != 1) return copy_one_by_one(to, from);
    const auto each_row = [=](auto run) {
        for (int64_t row = 0; row < to.rows; ++row) run(to.at(row, 0), from.at(row, 0), to.cols);
    };
    if (from.col_step == 1) return each_row([](auto... run) { copy_run(run...); });
    if (from.col_step == 0) return each_row([](auto... run) { fill_run(run...); });
    if constexpr (sizeof(T) >= 4) {
        constexpr int64_t size = Lanes<T>::size;
        if (to.cols >= size && (from.col_step == -1 || from.col_step == 2))
            return each_row(
                [&](T* target, const T* source, int64_t count) { shuffle_run(target, source, from.col_step, count); });
        if (from.row_step == 1 && std::min(to.rows, size) * std::min(to.cols, size) >= size * size / 4)
            return copy_transposing(to, from);
    } else if (to.cols >= 8 && from.col_step == -1) {
        return each_row(reverse_bytes);
    }
    copy_one_by_one(to, from);
}

} // namespace REEL_ARCH
} // namespace reel::cpu
