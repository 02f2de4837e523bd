// Sorting and selection. Equal elements keep their order, NaN is greater than any number, and -0 equals 0.
#pragma once

#include <reel/core/tensor.hpp>

namespace reel {

struct Sorted {
    Tensor values;
    /// Where each value was along the axis, as i64.
    Tensor indices;
};

[[nodiscard]] Sorted sort(const Tensor& x, int64_t axis = -1, bool descending = false);
[[nodiscard]] Tensor argsort(const Tensor& x, int64_t axis = -1, bool descending = false);
/// The first `k` of a sort. They are in order whatever `sorted` says.
[[nodiscard]] Sorted topk(const Tensor& x, int64_t k, int64_t axis = -1, bool largest = true, bool sorted = true);
/// The lower of two middle values; NaN wins. Over named axes the gradient goes to the element that a sort puts in the
/// middle; with none named, ties share it.
[[nodiscard]] Tensor median(const Tensor& x, const Axes& axes = {}, bool keepdim = false);

// A flag in the place of the axis would be taken for it.
Sorted sort(const Tensor& x, std::same_as<bool> auto descending) = delete;
Tensor argsort(const Tensor& x, std::same_as<bool> auto descending) = delete;
Sorted topk(const Tensor& x, int64_t k, std::same_as<bool> auto largest, bool sorted = true) = delete;

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/core/reduction.hpp>
#include <reel/cpu/sort.hpp>
#include <reel/cuda/sort.hpp>
#include <reel/ops/gather.hpp>
#include <reel/ops/reduce.hpp>
#include <reel/ops/shape.hpp>

namespace reel {
namespace detail {

inline View order_layout(const Call& call) {
    Sizes shape = call[0].shape;
    if (!shape.empty()) shape.back() = call.attributes.ints[2];
    return {shape, i64};
}

REEL_ON_DEMAND void order_kernel(const Call& call, const View& out) {
    using enum cpu::Order;
    const auto order = static_cast<cpu::Order>(call.attributes.ints[0]);
    const int64_t first = call.attributes.ints[1];
    REEL_ON_GPU(out.device, cuda::order_rows(out, call[0], order == descending, order == nan_wins, first));
    cpu::order_rows(out, call[0], order, first);
}

/// The positions of some ranks along the last axis. Its attributes are the order, the first rank and their number.
REEL_ON_DEMAND inline constinit const Op order_op =
    on_any_device({.name = "argsort", .rule = order_layout, .cpu = order_kernel});

REEL_ON_DEMAND Tensor order_of_rows(const Tensor& rows, cpu::Order order, int64_t first, int64_t count) {
    return apply(order_op<>, {&rows}, {.ints = {static_cast<int>(order), first, count}});
}

/// `gather` along the last axis, for an order, which has no position twice.
REEL_ON_DEMAND Tensor in_order(const Tensor& rows, const Tensor& order) {
    if (rows.rank() == 0) return gather(rows, -1, order);
    const int last = rows.rank() - 1;
    return apply(gather_op<>, {&rows, &order},
                 Picking{.axes = 1 << last, .axis = last, .each = true, .distinct = true});
}

/// Trades `axis` with the last, and so undoes itself.
inline Tensor with_last(const Tensor& x, int axis) { return axis + 1 >= x.rank() ? x : transpose(x, axis, -1); }

inline int64_t length_along(const Tensor& x, int axis) { return x.rank() ? x.shape()[axis] : 1; }

inline cpu::Order direction(bool descending) { return descending ? cpu::Order::descending : cpu::Order::ascending; }

REEL_ON_DEMAND Sorted first_of_sort(const Tensor& x, int axis, bool descending, int64_t count) {
    const Tensor rows = contiguous(with_last(x, axis)), indices = order_of_rows(rows, direction(descending), 0, count);
    return {with_last(in_order(rows, indices), axis), with_last(indices, axis)};
}

/// Its first input, which is one of the elements of its second. All that equal it share the gradient.
REEL_ON_DEMAND inline constinit const Op tied_median_op{.name = "median",
                                                        .rule = [](const Call& call) { return call[0]; },
                                                        .gradient =
                                                            [](const Backward& b, int) {
                                                                const Tensor x = b.input(1);
                                                                return share_among_ties(b.upstream, x, b.input(0),
                                                                                        (1U << x.rank()) - 1);
                                                            },
                                                        .reads = {reads_nothing, reads_first | reads_second},
                                                        .variant = "ties"};

/// With the marked axes merged into one, which comes last.
REEL_ON_DEMAND Tensor median_of_marked(const Tensor& x, uint32_t marked) {
    const int64_t length = marked_size(x.shape(), marked);
    Shape shape = reduced_shape(x.shape(), marked, marked);
    shape.push_back(length);
    const Tensor rows = contiguous(reshape(permute(x, marked_last(marked, x.rank())), shape));
    return in_order(rows, order_of_rows(rows, cpu::Order::nan_wins, (length - 1) / 2, 1));
}

} // namespace detail

REEL_BEGIN_OPS(Sort)
REEL_OP(Sorted) sort(const Tensor& x, int64_t axis, bool descending) {
    const int along = detail::wrap_axis("sort", axis, x.rank());
    return detail::first_of_sort(x, along, descending, detail::length_along(x, along));
}

REEL_OP(Tensor) argsort(const Tensor& x, int64_t axis, bool descending) {
    using namespace detail;
    const int along = wrap_axis("argsort", axis, x.rank());
    return with_last(order_of_rows(with_last(x, along), direction(descending), 0, length_along(x, along)), along);
}

REEL_OP(Sorted) topk(const Tensor& x, int64_t k, int64_t axis, bool largest, bool) {
    const int along = detail::wrap_axis("topk", axis, x.rank());
    const int64_t length = detail::length_along(x, along);
    if (k < 0 || k > length)
        detail::fail("topk", "k must be in [0, ", length, "] for axis ", axis, " of ", x.shape(), ", not ", k);
    return detail::first_of_sort(x, along, largest, k);
}

REEL_OP(Tensor) median(const Tensor& x, const Axes& axes, bool keepdim) {
    using namespace detail;
    const uint32_t marked = marked_axes("median", axes, x.rank());
    if (marked_size(x.shape(), marked) == 0) {
        if (axes.empty() && is_floating(x.dtype())) return mean(x, axes, keepdim); // NaN
        fail("median", "cannot reduce an empty axis of ", x.shape());
    }
    const Shape shape = reduced_shape(x.shape(), marked, keepdim ? 0 : marked);
    if (!axes.empty()) return reshape(median_of_marked(x, marked), shape);
    const Tensor middle = reshape(median_of_marked(x.detach(), marked), shape);
    return apply(tied_median_op<>, {&middle, &x});
}
REEL_END_OPS(Sort)

} // namespace reel
#endif
