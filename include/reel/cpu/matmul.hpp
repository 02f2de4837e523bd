// Batched matrix products: picks the method and the orientation from estimated costs, and shares the work out.
#pragma once

#include <reel/cpu/gemm.hpp>
#include <reel/cpu/walk.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// Cycles of work that are worth a thread of their own.
inline constexpr int64_t grain_cycles = 4096;

template <class T>
struct Method {
    void (*run)(const Product<T>&);
    bool transposed;
    double cycles;
};

/// The cheaper of tiles and dot products for `p` as it is oriented, in rough cycles of a core with two multipliers.
template <class T>
Method<T> best_method(const Product<T>& p, bool transposed) {
    constexpr double lanes = Lanes<T>::size, turn = 4 / lanes; // to transpose one element
    const auto rows = static_cast<double>(p.c.rows), cols = static_cast<double>(p.c.cols),
               depth = static_cast<double>(p.a.cols);
    const auto vectors = [](int64_t count) { return static_cast<double>(ceil_div(count, Lanes<T>::size)); };
    const bool turned = !p.c.has_dense_rows();
    const double tiles = std::max(rows, 2.0) * depth * std::max(vectors(p.c.cols), 1.5) / 2 +
                         (p.b.has_dense_rows() ? 0 : depth * std::max(cols, lanes / 2) * turn) +
                         (p.a.has_dense_rows() ? 0 : rows * depth * turn / 2) +
                         (turned ? rows * cols * turn + 100 : 0) + rows * vectors(p.c.cols);
    const double dots = std::max(rows, 4.0) * cols * (vectors(p.a.cols) * 0.8 + 6);
    if (p.c.cols <= 8 && dots < tiles && p.a.has_dense_rows() && p.b.transposed().has_dense_rows())
        return {gemm_by_dots<T>, transposed, dots};
    return {turned ? gemm_by_turned_tiles<T> : gemm_by_tiles<T>, transposed, tiles};
}

/// How many of `parts` threads stand side by side along the columns. Each reads its rows of A and packs its columns of
/// B. Cutting rows is preferred, because the optimizer and elementwise ops cut there too.
inline int column_parts(int64_t rows, int64_t cols, int64_t depth, int64_t col_unit, int parts) {
    int best = 1;
    int64_t least = std::numeric_limits<int64_t>::max();
    for (int across = 1; across <= parts; ++across) {
        if (parts % across) continue;
        const int64_t m = round_up(ceil_div(rows, parts / across), 2),
                      n = std::min(cols, round_up(ceil_div(cols, across), col_unit));
        const int64_t cost = m * n * depth / 8 + depth * (m + 2 * n) + (across > 1 ? 4 * m * n : 0);
        if (cost < least) {
            least = cost;
            best = across;
        }
    }
    return best;
}

/// The matrix in the last two axes of `view`.
template <class T>
Matrix<T> matrix_of(const View& view) {
    const int row = view.rank() - 2, col = view.rank() - 1;
    return {view.as<T>(), view.shape[row], view.shape[col], view.strides[row], view.strides[col]};
}

/// Where the matrix number `index` of `out` finds its operand in `view`.
inline int64_t batch_offset(const View& view, const View& out, int64_t index) {
    int64_t offset = 0;
    for (int axis = out.rank() - 3; axis >= 0; index /= out.shape[axis--])
        offset += index % out.shape[axis] * view.broadcast_stride(axis, out.rank());
    return offset;
}

template <class T>
void matmul_floating(const View& out, const View& a, const View& b, bool transpose_b, T* bias) {
    const Matrix<T> c = matrix_of<T>(out);
    const Product<T> first{
        c, matrix_of<T>(a), transpose_b ? matrix_of<T>(b).transposed() : matrix_of<T>(b), {bias, c.rows, c.cols, 0, 1}};
    const Method<T> straight = best_method(first, false), transposed = best_method(first.transposed(), true);
    const Method<T> method = transposed.cycles < straight.cycles ? transposed : straight;

    const int64_t batch = out.shape.product(0, out.rank() - 2);
    const int threads =
        parts_for(static_cast<int64_t>(std::min(method.cycles * static_cast<double>(batch), 1e15)), grain_cycles);
    if (threads == 1 && batch == 1) return method.run(method.transposed ? first.transposed() : first);

    // Threads take whole matrices when those come out nearly even, and otherwise parts of each.
    const int pieces = batch % threads == 0 || batch >= 8 * int64_t{threads} ? 1 : threads;
    const int64_t rows = method.transposed ? c.cols : c.rows, cols = method.transposed ? c.rows : c.cols;
    const int across = column_parts(rows, cols, first.a.cols, Lanes<T>::size, pieces);
    // No two threads write to one cache line of the result.
    const int64_t row_unit = method.transposed && rows >= 32 * int64_t{pieces} ? 16 : 2;
    run_parts(threads, [&](int thread) {
        const int piece = thread % pieces;
        const Range matrices = share(batch, thread / pieces, threads / pieces);
        const Range row_range = share(rows, piece / across, pieces / across, row_unit);
        const Range col_range = share(cols, piece % across, across, Lanes<T>::size);
        if (row_range.size() == 0 || col_range.size() == 0) return;
        for (int64_t index = matrices.begin; index < matrices.end; ++index) {
            Product<T> p = first;
            p.c.data += index * c.rows * c.cols;
            p.a.data += batch_offset(a, out, index);
            p.b.data += batch_offset(b, out, index);
            method.run((method.transposed ? p.transposed() : p).block(row_range, col_range));
        }
    });
}

/// Sums wrap around, as they do in PyTorch.
template <class T>
void matmul_integer(const View& out, const View& a, const View& b) {
    const Matrix<T> c = matrix_of<T>(out), left = matrix_of<T>(a), right = matrix_of<T>(b);
    parallel_for(out.numel / c.cols, grain_cycles / (c.cols * left.cols), [&](Range range) {
        for (int64_t row = range.begin; row < range.end; ++row) {
            const T* x = left.at(row % c.rows, 0) + batch_offset(a, out, row / c.rows);
            const T* y = right.data + batch_offset(b, out, row / c.rows);
            T* sums = c.data + row * c.cols;
            std::fill_n(sums, c.cols, T{0});
            for (int64_t k = 0; k < left.cols; ++k, x += left.col_step, y += right.row_step)
                for (int64_t col = 0; col < c.cols; ++col) sums[col] += *x * y[col * right.col_step];
        }
    });
}

/// out = a b over broadcast batch axes, for a contiguous `out` and a depth above zero.
inline void matmul(const View& out, const View& a, const View& b) {
    if (out.dtype == u8)
        matmul_integer<std::uint8_t>(out, a, b);
    else if (out.dtype == i32)
        matmul_integer<uint32_t>(out, a, b);
    else if (out.dtype == i64)
        matmul_integer<uint64_t>(out, a, b);
    else
        detail::with_floating_type(out.dtype, [&]<class T>(T) { matmul_floating<T>(out, a, b, false, nullptr); });
}

/// out = x weight^T + bias, where the bias is contiguous or null.
inline void linear(const View& out, const View& x, const View& weight, std::byte* bias) {
    detail::with_floating_type(out.dtype,
                               [&]<class T>(T) { matmul_floating(out, x, weight, true, reinterpret_cast<T*>(bias)); });
}

} // namespace REEL_ARCH
} // namespace reel::cpu
