// A matrix product that skips the zeros of A. Behind a ReLU, half or more of every activation and gradient is zero.
// A block of B stays in the first-level cache, and each row of A adds up the rows of it that its nonzeros pick.
#pragma once

#include <reel/cpu/gemm.hpp>

#include <bit>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// One bit of a word for each element.
inline constexpr int64_t sparse_depth = 64;
/// Fewer sums than the least could not hide the latency of a multiply-add.
inline constexpr int least_sparse_vectors = 4, most_sparse_vectors = 8;
/// Loads limit the method, so where there are registers for it, two rows of A share the rows of B that both pick.
inline constexpr int sparse_rows = vector_registers / 16;
inline constexpr int64_t sparse_block_rows = 256, sparse_block_depth = 2048;

/// The share of nonzeros in a sample of `m`, in 32nds, or 1 if neither its rows nor its columns are long and dense. The
/// sample is of the first thread's part: a line that another core has read is slow to write.
template <class T>
double sampled_density(Matrix<T> m, int threads) {
    constexpr int64_t elements = 512, samples = elements / Lanes<T>::size;
    if (m.col_step != 1) m = m.transposed();
    if (m.col_step != 1 || m.cols < Lanes<T>::size) return 1;
    const int64_t rows = ceil_div(m.rows, threads);
    int nonzeros = 0;
    for (int64_t i = 0; i < samples; ++i) {
        const T* run = m.at(i * rows / samples, i * 7 % samples * (m.cols - Lanes<T>::size) / (samples - 1));
        nonzeros += std::popcount((Lanes<T>::load(run) != 0).bits.mask());
    }
    return static_cast<double>(ceil_div(nonzeros, elements / 32)) / 32;
}

/// Asks for the cache lines of a matrix a few at a time, so that they arrive while other work goes on.
template <class T>
class Prefetcher {
public:
    /// `calls` calls cover the matrix.
    Prefetcher(Matrix<T> m, int64_t calls) : m_(m.col_step == 1 ? m : m.transposed()) {
        if (m_.col_step != 1 || m_.cols == 0) m_.rows = 0;
        runs_per_call_ = ceil_div(m_.rows, calls);
    }
    REEL_INLINE void operator()() {
        for (int64_t i = 0; i < runs_per_call_ && m_.rows > 0; ++i, --m_.rows, m_.data += m_.row_step)
            for (int64_t col = 0; col < m_.cols; col += 64 / sizeof(T)) __builtin_prefetch(m_.data + col, 0, 2);
    }

private:
    Matrix<T> m_;
    int64_t runs_per_call_;
};

/// Adds the rows of a panel that `picks` names to the rows of sums that `takers` names. Both are sets of bits.
template <int takers, class T, int rows, int vectors>
REEL_INLINE void add_picked(Lanes<T> (&sums)[rows][vectors], const T* a, uint64_t picks, const T* panel) {
    using V = Lanes<T>;
    for (; picks != 0; picks &= picks - 1) {
        const int64_t k = std::countr_zero(picks);
        const T* const b = panel + k * most_sparse_vectors * V::size;
        const V first = a[k], second = a[k + (rows - 1) * sparse_depth];
#pragma GCC unroll 8
        for (int v = 0; v < vectors; ++v) {
            V picked = V::load(b + v * V::size);
#if XSIMD_WITH_AVX512F
            if constexpr (takers == 3) asm("" : "+v"(picked.batch.data)); // or GCC loads it twice
#endif
            if constexpr (takers & 1) sums[0][v] = fma(first, picked, sums[0][v]);
            if constexpr (takers & 2) sums[1][v] = fma(second, picked, sums[1][v]);
        }
    }
}

/// c = start + a b for one block of depth. Rows of `a` are sparse_depth apart, and rows of `b` a full panel apart.
template <class T, int vectors = most_sparse_vectors>
void multiply_nonzeros(const Matrix<T>& c, const T* a, const uint64_t* nonzeros, const T* b, const Matrix<T>& start,
                       Prefetcher<T> prefetch) {
    using V = Lanes<T>;
    if constexpr (vectors > least_sparse_vectors)
        if (c.cols <= (vectors - 1) * V::size)
            return multiply_nonzeros<T, vectors - 1>(c, a, nonzeros, b, start, prefetch);
    const int64_t last_lanes = c.cols - (vectors - 1) * V::size, rows = c.rows, step = c.row_step;
    Addend<T> addend(start);
    T* to = c.data;
    for (int64_t row = 0; row < rows; row += sparse_rows, a += sparse_rows * sparse_depth, to += sparse_rows * step) {
        prefetch();
        const bool paired = sparse_rows > 1 && row + 1 < rows;
        addend.move_to(row, 1 + paired, 0);
        V sums[sparse_rows][vectors];
#pragma GCC unroll 16
        for (int i = 0; i < sparse_rows * vectors; ++i) {
            const int r = i / vectors, v = i % vectors;
            const T* const from = addend.data + r * paired * addend.row_step + v * addend.vector_step;
            sums[r][v] = load_in<vectors>(from, v, last_lanes);
        }
        const uint64_t first = nonzeros[row], second = paired ? nonzeros[row + 1] : 0;
        add_picked<1>(sums, a, first & ~second, b);
        if constexpr (sparse_rows > 1) {
            add_picked<2>(sums, a, second & ~first, b);
            add_picked<3>(sums, a, first & second, b);
        }
        // Backwards, so that a last row on its own overwrites its idle partner.
#pragma GCC unroll 16
        for (int i = sparse_rows * vectors - 1; i >= 0; --i) {
            const int r = i / vectors, v = i % vectors;
            store_in<vectors>(sums[r][v], to + r * paired * step + v * V::size, v, last_lanes);
        }
    }
}

/// A block of A, cut by depth, with a word that marks the nonzeros in each row of each cut.
template <class T>
class MarkedBlock {
public:
    static constexpr int64_t marks_bytes = sparse_block_rows * sparse_block_depth / 8;
    static constexpr int64_t most_bytes = marks_bytes + sparse_block_rows * sparse_block_depth * sizeof(T);

    MarkedBlock(Matrix<T> a, std::byte* memory)
        : rows_(a.rows), marks_(reinterpret_cast<uint64_t*>(memory)),
          values_(reinterpret_cast<T*>(memory + marks_bytes)) {
        for (int64_t k = 0; k < a.cols; k += sparse_depth) {
            const Matrix<T> cut = a.block({0, a.rows}, up_to(a.cols, k, sparse_depth));
            copy_matrix<T>({values(k), cut.rows, cut.cols, sparse_depth, 1}, cut);
            for (int64_t row = 0; row < a.rows; ++row) {
                uint64_t bits = 0;
                for (int64_t i = 0; i < cut.cols; i += Lanes<T>::size)
                    bits |= (Lanes<T>::load(values(k) + row * sparse_depth + i, cut.cols - i) != 0).bits.mask() << i;
                marks(k)[row] = bits;
            }
        }
    }
    T* values(int64_t k) const { return values_ + k * rows_; }
    uint64_t* marks(int64_t k) const { return marks_ + k / sparse_depth * rows_; }

private:
    int64_t rows_;
    uint64_t* marks_;
    T* values_;
};

/// Copies a block of B to a panel, pads its rows with zeros, and tells whether all of it is finite.
template <class T>
bool pack_finite(T* panel, Matrix<T> b) {
    using V = Lanes<T>;
    constexpr int64_t width = most_sparse_vectors * V::size;
    if (!b.has_dense_rows()) {
        const Matrix<T> turned{panel, b.rows, b.cols, width, 1};
        copy_matrix(turned, std::exchange(b, turned));
    }
    V total = 0; // infinity or NaN anywhere makes it one too; so does overflow, which is only a false alarm
    for (int64_t row = 0; row < b.rows; ++row) {
        V sum = 0;
        for (int64_t col = 0; col < b.cols; col += V::size) {
            const V values = V::load(b.at(row, 0) + col, b.cols - col);
            values.store(panel + row * width + col);
            sum = sum + values;
        }
        total = total + sum;
    }
    return std::isfinite(across<Sum>(total).first());
}

/// Gives up, with false, if B is not finite: zero times infinity is NaN, and must not be skipped. With `adds`,
/// the result is added to c: a second level of sums keeps a long product accurate.
template <class T>
bool multiply_sparse_block(const Product<T>& p, bool adds) {
    constexpr int64_t lanes = Lanes<T>::size, width = most_sparse_vectors * lanes;
    const int64_t rows = p.c.rows, cols = p.c.cols, depth = p.a.cols;
    const auto panels = static_cast<int>(ceil_div(cols, width));
    constexpr int64_t panels_bytes = (sparse_depth + sparse_block_rows) * width * sizeof(T);
    static_assert(panels_bytes + MarkedBlock<T>::most_bytes <= packing_bytes);
    // Partial sums stay out of c, whose rows may be far apart and share few cache sets.
    T *const panel = workspace_at<T>(0), *const partial = panel + sparse_depth * width;
    const MarkedBlock<T> a(p.a, workspace_at<std::byte>(panels_bytes));
    const auto b_block = [&](int index, int64_t k) __attribute__((noinline)) {
        if (index == panels) return p.b.block({0, 0}, {0, 0});
        return p.b.block(up_to(depth, k, sparse_depth), share(cols, index, panels, lanes));
    };
    for (int index = 0; index < panels; ++index) {
        const Product<T> part = p.block({0, rows}, share(cols, index, panels, lanes));
        const Matrix<T> sums{partial, rows, part.c.cols, width, 1};
        for (int64_t k = 0; k < depth; k += sparse_depth) {
            if (!pack_finite(panel, b_block(index, k))) return false;
            const bool last = k + sparse_depth >= depth;
            const Prefetcher<T> next(last ? b_block(index + 1, 0) : b_block(index, k + sparse_depth),
                                     ceil_div(rows, sparse_rows));
            multiply_nonzeros(last && !adds ? part.c : sums, a.values(k), a.marks(k), panel, k > 0 ? sums : part.bias,
                              next);
        }
        for (int64_t row = 0; adds && row < rows; ++row)
            for (int64_t col = 0; col < sums.cols; col += lanes) {
                T* const total = part.c.at(row, col);
                const int64_t left = sums.cols - col;
                (Lanes<T>::load(total, left) + Lanes<T>::load(sums.at(row, col))).store(total, left);
            }
    }
    return true;
}

/// Needs dense rows in c, and a depth above zero.
template <class T>
void gemm_by_nonzeros(const Product<T>& p) {
    if (p.c.cols <= (least_sparse_vectors - 1) * Lanes<T>::size) return gemm_by_tiles(p);
    const int64_t block_rows = even_block(p.c.rows, sparse_block_rows, 16), depth = p.a.cols;
    const int64_t block_depth = even_block(depth, sparse_block_depth, sparse_depth);
    for (int64_t row = 0; row < p.c.rows; row += block_rows) {
        const Product<T> band = p.block(up_to(p.c.rows, row, block_rows), {0, p.c.cols});
        bool finite = true;
        for (int64_t k = 0; k < depth && finite; k += block_depth)
            finite = multiply_sparse_block(band.within(up_to(depth, k, block_depth)), k > 0);
        finite ? band.finish(band.c) : gemm_by_tiles(band);
    }
}

} // namespace REEL_ARCH
} // namespace reel::cpu
