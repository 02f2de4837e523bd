// Other shapes for the same elements. All but a flatten of scattered memory are views and cost no copy.
#pragma once

#include <reel/core/primitives.hpp>

#include <limits>

namespace reel {

/// Merges the axes from `first` to `last`, both included.
[[nodiscard]] Tensor flatten(const Tensor& x, int64_t first = 0, int64_t last = -1);
/// Splits `axis` into several. One size may be -1, for whatever is left.
[[nodiscard]] Tensor unflatten(const Tensor& x, int64_t axis, const Shape& sizes);
/// Drops the axes of size 1: all of them, or those among `axes`.
[[nodiscard]] Tensor squeeze(const Tensor& x);
[[nodiscard]] Tensor squeeze(const Tensor& x, const Axes& axes);
/// Adds an axis of size 1, which is `axis` of the result.
[[nodiscard]] Tensor unsqueeze(const Tensor& x, int64_t axis);
/// Axis i of the result is axis `order[i]` of `x`.
[[nodiscard]] Tensor permute(const Tensor& x, const Axes& order);
[[nodiscard]] Tensor transpose(const Tensor& x, int64_t axis, int64_t other_axis);
/// Moves the axes `from` to the positions `to`; the others keep their order.
[[nodiscard]] Tensor movedim(const Tensor& x, const Axes& from, const Axes& to);
/// As Python's `start:stop:step` along `axis`: negative bounds count from the end, and bounds are clipped.
[[nodiscard]] Tensor slice(const Tensor& x, int64_t axis, int64_t start,
                           int64_t stop = std::numeric_limits<int64_t>::max(), int64_t step = 1);
/// The part at `index` along `axis`, which goes away.
[[nodiscard]] Tensor select(const Tensor& x, int64_t axis, int64_t index);
/// `length` positions along `axis`. A negative `start` counts from the end.
[[nodiscard]] Tensor narrow(const Tensor& x, int64_t axis, int64_t start, int64_t length);
[[nodiscard]] Tensor broadcast_to(const Tensor& x, const Shape& shape);

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/ops/window.hpp>

namespace reel {
namespace detail {

inline constexpr Op permute_op{.name = "permute",
                               .rule =
                                   [](const Call& call) {
                                       const Sizes& order = call.attributes.ints;
                                       Sizes shape = order, strides = order;
                                       for (int axis = 0; axis < order.rank(); ++axis) {
                                           shape[axis] = call[0].shape[order[axis]];
                                           strides[axis] = call[0].strides[order[axis]];
                                       }
                                       return call[0].restrided(shape, strides);
                                   },
                               .gradient =
                                   [](const Backward& b, int) {
                                       const Sizes& order = b.attributes.ints;
                                       Sizes inverse = order;
                                       for (int axis = 0; axis < order.rank(); ++axis) inverse[order[axis]] = axis;
                                       return permute(b.upstream, inverse);
                                   }};

inline void require_rank_fits(const char* op, int rank) {
    if (rank > max_rank)
        fail(op, "the result would have ", rank, " axes, but a tensor has at most ", max_rank, " axes");
}

/// Python's `start:stop:step`, for a positive step.
inline Cut slice_cut(int axis, int64_t length, int64_t start, int64_t stop, int64_t step) {
    const auto clipped = [&](int64_t bound) {
        return std::clamp<int64_t>(bound < 0 ? bound + length : bound, 0, length);
    };
    const int64_t first = clipped(start), span = clipped(stop) - first, count = span > 0 ? (span - 1) / step + 1 : 0;
    return {axis, first, count, count > 1 ? step : 1};
}

inline Cut select_cut(const char* op, const Shape& shape, int axis, int64_t index) {
    const int64_t length = shape[axis];
    if (index < -length || index >= length)
        fail(op, "index ", index, " is out of range for axis ", axis, " of ", shape);
    return {axis, index < 0 ? index + length : index, 1, 0};
}

inline Tensor squeeze_marked(const Tensor& x, uint32_t axes) {
    Shape shape;
    for (int axis = 0; axis < x.rank(); ++axis)
        if (x.shape()[axis] != 1 || !(axes >> axis & 1)) shape.push_back(x.shape()[axis]);
    return apply(reshape_op, {&x}, {.ints = shape});
}

inline constexpr Op broadcast_op{.name = "broadcast_to", .rule = expand_op.rule, .gradient = pass_upstream};

} // namespace detail

REEL_BEGIN_OPS(Shape)
REEL_OP(Tensor) flatten(const Tensor& x, int64_t first, int64_t last) {
    const int begin = detail::wrap_axis("flatten", first, x.rank()),
              end = detail::wrap_axis("flatten", last, x.rank()) + 1;
    if (begin >= end) detail::fail("flatten", "the first axis, ", first, ", comes after the last, ", last);
    if (x.rank() == 0) return reshape(x, 1);
    if (begin + 1 == end) return x;
    Shape shape;
    for (int axis = 0; axis < x.rank(); ++axis)
        if (axis <= begin || axis >= end)
            shape.push_back(axis == begin ? x.shape().product(begin, end) : x.shape()[axis]);
    return reshape(x, shape);
}

REEL_OP(Tensor) unflatten(const Tensor& x, int64_t axis, const Shape& sizes) {
    const int along = detail::wrap_real_axis("unflatten", axis, x.rank());
    detail::require_rank_fits("unflatten", x.rank() - 1 + sizes.rank());
    const int64_t length = x.shape()[along], open = std::count(sizes.begin(), sizes.end(), -1);
    int64_t known = 1;
    bool valid = !sizes.empty() && open <= 1;
    for (const int64_t size : sizes)
        valid = valid && (size == -1 || (size >= 0 && !__builtin_mul_overflow(known, size, &known)));
    if (!valid || (open ? known == 0 || length % known != 0 : known != length))
        detail::fail("unflatten", "axis ", axis, " of ", x.shape(), " does not split into ", sizes);
    Shape shape = x.shape().erased(along);
    for (int i = 0; i < sizes.rank(); ++i) shape = shape.inserted(along + i, sizes[i] < 0 ? length / known : sizes[i]);
    return reshape(x, shape);
}

REEL_OP(Tensor) squeeze(const Tensor& x) { return detail::squeeze_marked(x, ~0U); }

REEL_OP(Tensor) squeeze(const Tensor& x, const Axes& axes) {
    return detail::squeeze_marked(x, detail::axis_bits("squeeze", axes, x.rank()));
}

REEL_OP(Tensor) unsqueeze(const Tensor& x, int64_t axis) {
    detail::require_rank_fits("unsqueeze", x.rank() + 1);
    const int position = detail::wrap_axis("unsqueeze", axis, x.rank() + 1);
    return detail::apply(detail::reshape_op, {&x}, {.ints = x.shape().inserted(position, 1)});
}

REEL_OP(Tensor) permute(const Tensor& x, const Axes& order) {
    detail::Attributes attributes;
    uint32_t seen = 0;
    for (const int64_t axis : order) {
        attributes.ints.push_back(detail::wrap_axis("permute", axis, x.rank()));
        seen |= 1U << attributes.ints.back();
    }
    if (order.rank() != x.rank() || seen + 1 != 1U << x.rank())
        detail::fail("permute", order, " does not name each axis of ", x.shape(), " once");
    return detail::apply(detail::permute_op, {&x}, attributes);
}

REEL_OP(Tensor) transpose(const Tensor& x, int64_t axis, int64_t other_axis) {
    const int first = detail::wrap_axis("transpose", axis, x.rank()),
              second = detail::wrap_axis("transpose", other_axis, x.rank());
    detail::Attributes order;
    for (int i = 0; i < x.rank(); ++i) order.ints.push_back(i == first ? second : i == second ? first : i);
    return detail::apply(detail::permute_op, {&x}, order);
}

REEL_OP(Tensor) movedim(const Tensor& x, const Axes& from, const Axes& to) {
    if (from.rank() != to.rank()) detail::fail("movedim", from, " and ", to, " must name equally many axes");
    const uint32_t moved = detail::axis_bits("movedim", from, x.rank()),
                   taken = detail::axis_bits("movedim", to, x.rank());
    detail::Attributes order;
    for (int axis = 0, next = 0; axis < x.rank(); ++axis) {
        while (moved >> next & 1) ++next;
        order.ints.push_back(taken >> axis & 1 ? 0 : next++);
    }
    for (int i = 0; i < from.rank(); ++i)
        order.ints[detail::wrap_axis("movedim", to[i], x.rank())] = detail::wrap_axis("movedim", from[i], x.rank());
    return detail::apply(detail::permute_op, {&x}, order);
}

REEL_OP(Tensor) slice(const Tensor& x, int64_t axis, int64_t start, int64_t stop, int64_t step) {
    const int along = detail::wrap_real_axis("slice", axis, x.rank());
    detail::require_positive("slice", "the step", step);
    return detail::cut(x, detail::slice_cut(along, x.shape()[along], start, stop, step));
}

REEL_OP(Tensor) select(const Tensor& x, int64_t axis, int64_t index) {
    const int along = detail::wrap_real_axis("select", axis, x.rank());
    return detail::cut(x, detail::select_cut("select", x.shape(), along, index));
}

REEL_OP(Tensor) narrow(const Tensor& x, int64_t axis, int64_t start, int64_t length) {
    const int along = detail::wrap_real_axis("narrow", axis, x.rank());
    const int64_t size = x.shape()[along], first = start < 0 ? start + size : start;
    if (first < 0 || length < 0 || length > size - first)
        detail::fail("narrow", length, " positions from ", start, " do not lie within axis ", axis, " of ", x.shape());
    return detail::cut(x, {along, first, length});
}

REEL_OP(Tensor) broadcast_to(const Tensor& x, const Shape& shape) {
    return detail::apply(detail::broadcast_op, {&x}, {.ints = shape});
}
REEL_END_OPS(Shape)

} // namespace reel
#endif
