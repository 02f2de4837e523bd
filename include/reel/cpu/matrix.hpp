// A strided matrix, and the one copy between two of them. Packing for matmul and every gather of an operand use it.
#pragma once

#include <reel/cpu/lanes.hpp>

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
    /// Whether a row can be read with vector loads.
    bool has_dense_rows() const { return col_step == 1 || cols == 1; }
};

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

/// `to` has dense rows and `from` dense columns.
template <class T>
void copy_transposing(Matrix<T> to, Matrix<T> from) {
    constexpr int64_t size = Lanes<T>::size;
    for (int64_t col = 0; col < to.cols; col += size) {
        const int64_t cols = to.cols - col;
        for (int64_t row = 0; row < to.rows; row += size) {
            const int64_t rows = to.rows - row;
            const T* source = from.data + row + col * from.col_step;
            T* target = to.data + row * to.row_step + col;
            Lanes<T> square[size];
            // Past an edge the last line is read or written again, which keeps both loops free of branches.
#pragma GCC unroll 16
            for (int64_t i = 0; i < size; ++i) {
                square[i] = Lanes<T>::load(source, rows);
                if (i + 1 < cols) source += from.col_step;
            }
            transpose_registers(square);
            target += (std::min(rows, size) - 1) * to.row_step;
#pragma GCC unroll 16
            for (int64_t i = size - 1; i >= 0; --i) {
                square[i].store(target, cols);
                if (i > 0 && i < rows) target -= to.row_step;
            }
        }
    }
}

/// Copies bit patterns, so T only needs to have the elements' size.
template <class T>
void copy_matrix(Matrix<T> to, Matrix<T> from) {
    if (to.cols == 1 || (to.col_step != 1 && to.row_step == 1)) {
        to = to.transposed();
        from = from.transposed();
    }
    if constexpr (sizeof(T) >= 4) {
        constexpr int64_t size = Lanes<T>::size;
        if (to.col_step == 1 && from.col_step <= 1) {
            for (int64_t row = 0; row < to.rows; ++row) {
                const T* source = from.at(row, 0);
                T* target = to.at(row, 0);
                T first;
                std::memcpy(&first, source, sizeof(T));
                for (int64_t col = 0; col < to.cols; col += size)
                    (from.col_step ? Lanes<T>::load(source + col, to.cols - col) : first)
                        .store(target + col, to.cols - col);
            }
            return;
        }
        if (to.col_step == 1 && from.row_step == 1 &&
            std::min(to.rows, size) * std::min(to.cols, size) >= size * size / 8)
            return copy_transposing(to, from);
    } else if (to.col_step == 1 && from.col_step == 1) {
        for (int64_t row = 0; row < to.rows; ++row) std::memcpy(to.at(row, 0), from.at(row, 0), to.cols);
        return;
    }
    for (int64_t row = 0; row < to.rows; ++row)
        for (int64_t col = 0; col < to.cols; ++col) std::memcpy(to.at(row, col), from.at(row, col), sizeof(T));
}

} // namespace REEL_ARCH
} // namespace reel::cpu
