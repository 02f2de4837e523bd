// Batched matrix products over views, shared among threads.
#pragma once

#include <reel/cpu/gemm_plan.hpp>
#include <reel/cpu/reduce.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// The matrix in the last two axes of `view`.
template <class T>
Matrix<T> matrix_of(const View& view) {
    const int row = view.rank() - 2, col = view.rank() - 1;
    return {view.as<T>(), view.shape[row], view.shape[col], view.strides[row], view.strides[col]};
}

/// Where the matrix number `index` of `out` finds its operand in `view`.
inline int64_t batch_offset(const View& view, const View& out, int64_t index) {
    if (out.rank() == 2) return 0;
    int64_t offset = 0;
    for (int axis = out.rank() - 3; axis > 0; index /= out.shape[axis--])
        offset += index % out.shape[axis] * view.broadcast_stride(axis, out.rank());
    return offset + index * view.broadcast_stride(0, out.rank());
}

/// Networks are seldom trained in f64, and every program would pay for compiling its kernel.
template <class T>
inline constexpr bool skips_zeros = std::is_same_v<T, float>;

template <class T>
Problem problem_of(const Product<T>& p) {
    const auto traits = [](Matrix<T> m) {
        return Traits{m.has_dense_rows(), m.transposed().has_dense_rows(),
                      m.cols == 1 || (m.rows > 1 && m.row_step >= m.col_step)};
    };
    return {p.c.rows, p.c.cols, p.a.cols, Lanes<T>::size, traits(p.c), traits(p.a), traits(p.b)};
}

/// Computes part `index` of the plan's cut.
template <class T>
void run_piece(const Plan& plan, const Product<T>& whole, int index) {
    Product<T> p = plan.transposed ? whole.transposed() : whole;
    const auto [down, across, deep] = plan.cut;
    if (deep > 1) {
        p = p.within(share(p.a.cols, index, deep, 2));
        if (index > 0) p.bias.data = nullptr;
    } else if (down * across > 1) {
        p = p.block(share(p.c.rows, index / across, down, 2), share(p.c.cols, index % across, across, Lanes<T>::size));
    }
    if (p.c.rows == 0 || p.c.cols == 0) return;
    if (plan.method == Method::dots) return gemm_by_dots(p);
    auto gemm = gemm_by_tiles<T>;
    if constexpr (skips_zeros<T>)
        if (plan.method == Method::nonzeros) gemm = gemm_by_nonzeros<T>;
    if (p.c.has_dense_rows())
        gemm(p);
    else
        gemm_turned(gemm, p);
}

template <class T>
void matmul_floating(const View& out, const View& a, const View& b, bool transpose_b, T* bias) {
    const Matrix<T> c = matrix_of<T>(out), right = matrix_of<T>(b);
    const Product<T> first{c, matrix_of<T>(a), transpose_b ? right.transposed() : right, {bias, c.rows, c.cols, 0, 1}};
    Problem problem = problem_of(first);
    const int64_t batch = out.shape.product(0, out.rank() - 2), size = c.rows * c.cols;
    const int threads = parts_for(static_cast<int64_t>(std::min(problem.least_cycles() * batch, 1e15)), grain_cycles);
    // Threads take whole matrices when those come out nearly even, and otherwise parts of each.
    const int pieces = threads == 1 || batch % threads == 0 || batch >= 8 * int64_t{threads} ? 1 : threads;
    Plan plan = best_plan(problem, pieces, batch == 1);
    // Whether there are partial sums follows from the shapes alone, so that a loop's memory does not vary with its
    // data.
    const Scratch<T> spare(plan.cut.deep > 1 ? threads * size : 0);
    if (skips_zeros<T> && problem.least_cycles() > 4 * grain_cycles) {
        problem.a.density = sampled_density(first.a);
        problem.b.density = sampled_density(first.b);
        plan = best_plan(problem, pieces, plan.cut.deep > 1);
    }
    if (threads == 1 && batch == 1) return run_piece(plan, first, 0);

    T* const partial = plan.cut.deep > 1 ? spare.data() : nullptr;
    run_parts(threads, [&](int thread) {
        const Range matrices = share(batch, thread / pieces, threads / pieces);
        for (int64_t index = matrices.begin; index < matrices.end; ++index) {
            Product<T> p = first;
            p.c.data = partial ? partial + thread * size : c.data + index * size;
            p.a.data += batch_offset(a, out, index);
            p.b.data += batch_offset(b, out, index);
            run_piece(plan, p, thread % pieces);
        }
    });
    if (partial)
        reduce(reduction_in<Sum, Itself>(T{}), out,
               View({threads, size}, out.dtype, reinterpret_cast<std::byte*>(partial)), 1);
}

/// Each row of the result is a sum of rows of b. Sums wrap around, as they do in PyTorch.
template <class T>
void matmul_integer(const View& out, const View& a, const View& b) {
    using V = Lanes<T>;
    const Matrix<T> c = matrix_of<T>(out), left = matrix_of<T>(a), right = matrix_of<T>(b);
    parallel_for(out.numel / c.cols, grain_elements / (c.cols * left.cols), [&](Range range) {
        for (int64_t row = range.begin; row < range.end; ++row) {
            const T* const x = left.at(row % c.rows, 0) + batch_offset(a, out, row / c.rows);
            const T* const y = right.data + batch_offset(b, out, row / c.rows);
            for (int64_t col = 0; col < c.cols; col += V::size) {
                V sum = 0;
                for (int64_t k = 0; k < left.cols; ++k) sum = sum + x[k] * V::load(y + k * c.cols + col, c.cols - col);
                sum.store(c.data + row * c.cols + col, c.cols - col);
            }
        }
    });
}

/// out = a b over broadcast batch axes, for a contiguous `out` and a depth above zero.
inline void matmul(const View& out, const View& a, const View& b) {
    const DType dtype = std::max(out.dtype, i32);
    detail::with_compute_type(dtype, [&]<class T>(T) {
        if constexpr (std::is_floating_point_v<T>) {
            matmul_floating<T>(out, a, b, false, nullptr);
        } else {
            const Contiguous left(a, dtype), right(b, dtype);
            const Scratch<std::byte> widened(dtype == out.dtype ? 0 : out.numel * size_of(dtype));
            const View result(out.shape, dtype, widened.data() ? widened.data() : out.data);
            matmul_integer<T>(result, {a.shape, dtype, left.as<std::byte>()}, {b.shape, dtype, right.as<std::byte>()});
            if (widened.data()) copy(out, result);
        }
    });
}

/// out = x weight^T + bias, where the bias is contiguous or null.
inline void linear(const View& out, const View& x, const View& weight, std::byte* bias) {
    detail::with_floating_type(out.dtype,
                               [&]<class T>(T) { matmul_floating(out, x, weight, true, reinterpret_cast<T*>(bias)); });
}

} // namespace REEL_ARCH
} // namespace reel::cpu
