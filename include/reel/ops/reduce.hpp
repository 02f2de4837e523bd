// Reductions over one axis, several, or by default all. With `keepdim` the reduced axes stay, with size 1.
#pragma once

#include <reel/core/tensor.hpp>

namespace reel {

/// Integers and booleans give i64.
[[nodiscard]] Tensor sum(const Tensor& x, const Axes& axes = {}, bool keepdim = false);
[[nodiscard]] Tensor mean(const Tensor& x, const Axes& axes = {}, bool keepdim = false);
/// The values alone, as PyTorch's `amax`: NaN wins, and ties share the gradient.
[[nodiscard]] Tensor max(const Tensor& x, const Axes& axes = {}, bool keepdim = false);
/// The position of the first maximum, as i64. Over several axes it counts through them in row-major order.
[[nodiscard]] Tensor argmax(const Tensor& x, const Axes& axes = {}, bool keepdim = false);

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/core/primitives.hpp>
#include <reel/ops/arithmetic.hpp>
#include <reel/ops/compare.hpp>

namespace reel {
namespace detail {

/// One bit for each axis named; none named means all.
inline uint32_t marked_axes(const char* op, const Axes& axes, int rank) {
    uint32_t marked = 0;
    for (const int64_t axis : axes) {
        const uint32_t bit = 1U << wrap_axis(op, axis, rank);
        if (marked & bit) fail(op, axes, " names an axis twice");
        marked |= bit;
    }
    return axes.empty() || rank == 0 ? (1U << rank) - 1 : marked;
}

inline int64_t marked_size(const Shape& shape, int64_t marked) {
    int64_t size = 1;
    for (int axis = 0; axis < shape.rank(); ++axis) size *= marked >> axis & 1 ? shape[axis] : 1;
    return size;
}

inline Tensor apply_reduction(const Op& op, const Tensor& x, const Axes& axes, bool keepdim) {
    const uint32_t marked = marked_axes(op.name, axes, x.rank());
    return apply(op, {&x}, {.ints = {marked, keepdim ? 0 : marked}});
}

inline View extremum_layout(const Call& call, DType dtype) {
    if (marked_size(call[0].shape, call.attributes.ints[0]) == 0)
        fail(call.name, "cannot reduce an empty axis of ", call[0].shape);
    return reduced_layout(call, dtype);
}

inline constexpr Op max_op{.name = "max",
                           .rule = [](const Call& call) { return extremum_layout(call, call[0].dtype); },
                           .cpu = reduce_kernel<cpu::Max>,
                           .gradient =
                               [](const Backward& b, int) {
                                   const Tensor x = b.input(0), top = with_reduced_axes(b.output(), b);
                                   const Tensor winners =
                                       ((x == top) + (x != x)).to(x.dtype()); // NOLINT(misc-redundant-expression): NaN
                                   return with_reduced_axes(b.upstream, b) /
                                          sum_marked(winners, static_cast<uint32_t>(b.attributes.ints[0]), 0) * winners;
                               },
                           .reads = {reads_first | reads_output}};

inline constexpr Op argmax_op{.name = "argmax",
                              .rule = [](const Call& call) { return extremum_layout(call, i64); },
                              .cpu =
                                  [](const Call& call, const View& out) {
                                      const View& x = call[0];
                                      Sizes shape, strides;
                                      for (const int reduced : {0, 1})
                                          for (int axis = 0; axis < x.rank(); ++axis) {
                                              if ((call.attributes.ints[0] >> axis & 1) != reduced) continue;
                                              shape.push_back(x.shape[axis]);
                                              strides.push_back(x.strides[axis]);
                                          }
                                      cpu::argmax(out, x.restrided(shape, strides));
                                  }};

} // namespace detail

REEL_DEFINE Tensor sum(const Tensor& x, const Axes& axes, bool keepdim) {
    return apply_reduction(detail::sum_op, x, axes, keepdim);
}
REEL_DEFINE Tensor max(const Tensor& x, const Axes& axes, bool keepdim) {
    return apply_reduction(detail::max_op, x, axes, keepdim);
}
REEL_DEFINE Tensor argmax(const Tensor& x, const Axes& axes, bool keepdim) {
    return apply_reduction(detail::argmax_op, x, axes, keepdim);
}

REEL_DEFINE Tensor mean(const Tensor& x, const Axes& axes, bool keepdim) {
    detail::require_floating("mean", x.layout());
    const uint32_t marked = detail::marked_axes("mean", axes, x.rank());
    return detail::sum_marked(x, marked, keepdim ? 0 : marked) / detail::marked_size(x.shape(), marked);
}

} // namespace reel
#endif
