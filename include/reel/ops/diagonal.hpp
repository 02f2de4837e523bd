// Diagonals and triangles of matrices. An offset above 0 is above the main diagonal.
#pragma once

#include <reel/ops/shape.hpp>

namespace reel {

/// A view of the diagonal of two axes. They go away, and the diagonal is the last axis.
[[nodiscard]] Tensor diagonal(const Tensor& x, int64_t offset = 0, int64_t row_axis = 0, int64_t col_axis = 1);
/// Matrices of zeros, along the given axes of the result, with the last axis of `x` as their diagonal.
[[nodiscard]] Tensor diag_embed(const Tensor& x, int64_t offset = 0, int64_t row_axis = -2, int64_t col_axis = -1);
/// The matrix with a vector as its diagonal, or the diagonal of a matrix.
[[nodiscard]] Tensor diag(const Tensor& x, int64_t offset = 0);
/// The sum of a matrix's diagonal.
[[nodiscard]] Tensor trace(const Tensor& x);
/// Keeps what is on and below the diagonal of the last two axes; the rest is zero.
[[nodiscard]] Tensor tril(const Tensor& x, int64_t offset = 0);
/// Keeps what is on and above it.
[[nodiscard]] Tensor triu(const Tensor& x, int64_t offset = 0);

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/cpu/rearrange.hpp>
#include <reel/cuda/rearrange.hpp>

namespace reel {
namespace detail {

/// `where` holds the offset and the two axes.
inline View diagonal_view(const View& x, const Sizes& where) {
    const int64_t row_axis = where[1], col_axis = where[2];
    const int64_t offset = std::clamp(where[0], -x.shape[row_axis], x.shape[col_axis]);
    const int64_t row = std::max<int64_t>(-offset, 0), col = std::max<int64_t>(offset, 0);
    Sizes shape, strides;
    for (int axis = 0; axis < x.rank(); ++axis) {
        if (axis == row_axis || axis == col_axis) continue;
        shape.push_back(x.shape[axis]);
        strides.push_back(x.strides[axis]);
    }
    shape.push_back(std::min(x.shape[row_axis] - row, x.shape[col_axis] - col));
    strides.push_back(x.strides[row_axis] + x.strides[col_axis]);
    return x.restrided(shape, strides, row * x.strides[row_axis] + col * x.strides[col_axis]);
}

using DiagonalWindow = Window<diagonal_view, true>;

inline Attributes diagonal_of(const char* op, int rank, int64_t offset, int64_t row_axis, int64_t col_axis) {
    const int rows = wrap_real_axis(op, row_axis, rank), cols = wrap_real_axis(op, col_axis, rank);
    if (rows == cols) fail(op, "needs two different axes, but ", row_axis, " and ", col_axis, " are the same");
    return {.ints = {offset, rows, cols}};
}

inline Tensor embed_diagonal(const char* op, const Tensor& x, int64_t offset, int64_t row_axis, int64_t col_axis) {
    if (x.rank() == 0) fail(op, "a scalar has no axes");
    require_rank_fits(op, x.rank() + 1);
    if (offset < -max_elements || offset > max_elements) fail(op, "an offset of ", offset, " needs too many elements");
    const Attributes where = diagonal_of(op, x.rank() + 1, offset, row_axis, col_axis);
    const int64_t side = x.shape().back() + std::abs(offset);
    Shape shape;
    for (int axis = 0, next = 0; axis <= x.rank(); ++axis)
        shape.push_back(axis == where.ints[1] || axis == where.ints[2] ? side : x.shape()[next++]);
    Tensor result = zeros_after(x, shape);
    DiagonalWindow::write(result, x, where);
    return result;
}

/// The attribute is the offset.
template <bool lower>
inline constinit const Op triangle_op = on_any_device(
    {.name = lower ? "tril" : "triu",
     .rule =
         [](const Call& call) {
             if (call[0].rank() < 2) fail(call.name, "needs at least 2 axes, but the shape is ", call[0].shape);
             const bool turned = !call[0].contiguous && cpu::transposed_matrices(call[0]).contiguous;
             return turned ? same_as_first(call) : View(call[0].shape, call[0].dtype);
         },
     .cpu =
         [](const Call& call, const View& out) {
             const int64_t offset = std::clamp(call.attributes.ints[0], -max_elements, max_elements);
             REEL_ON_GPU(out.device, cuda::keep_triangle(out, call[0], offset + lower, lower));
             cpu::keep_triangle(out, call[0], offset + lower, lower);
         },
     .gradient = [](const Backward& b, int) { return (lower ? tril : triu)(b.upstream, b.attributes.ints[0]); }});

} // namespace detail

REEL_BEGIN_OPS(Diagonal)
REEL_OP(Tensor) diagonal(const Tensor& x, int64_t offset, int64_t row_axis, int64_t col_axis) {
    return detail::DiagonalWindow::read(x, detail::diagonal_of("diagonal", x.rank(), offset, row_axis, col_axis));
}

REEL_OP(Tensor) diag_embed(const Tensor& x, int64_t offset, int64_t row_axis, int64_t col_axis) {
    return detail::embed_diagonal("diag_embed", x, offset, row_axis, col_axis);
}

REEL_OP(Tensor) diag(const Tensor& x, int64_t offset) {
    if (x.rank() == 1) return detail::embed_diagonal("diag", x, offset, 0, 1);
    if (x.rank() != 2) detail::fail("diag", "needs a vector or a matrix, but the shape is ", x.shape());
    return diagonal(x, offset);
}

REEL_OP(Tensor) trace(const Tensor& x) {
    if (x.rank() != 2) detail::fail("trace", "needs a matrix, but the shape is ", x.shape());
    return detail::sum_marked(diagonal(x), 1, 1);
}

REEL_OP(Tensor) tril(const Tensor& x, int64_t offset) {
    return detail::apply(detail::triangle_op<true>, {&x}, {.ints = offset});
}

REEL_OP(Tensor) triu(const Tensor& x, int64_t offset) {
    return detail::apply(detail::triangle_op<false>, {&x}, {.ints = offset});
}
REEL_END_OPS(Diagonal)

} // namespace reel
#endif
