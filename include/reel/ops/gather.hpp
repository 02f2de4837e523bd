// Reads and writes along one axis, at positions that a tensor of i64 or i32 gives.
#pragma once

#include <reel/core/operand.hpp>

#include <optional>

namespace reel {

/// `result[i][j] = x[index[i][j]][j]` for axis 0. On the other axes `index` may be shorter than `x`.
[[nodiscard]] Tensor gather(const Tensor& x, int64_t axis, const Tensor& index);
/// As gather, but the other axes broadcast and a negative index counts from the end. Without an axis, `x` is flattened.
[[nodiscard]] Tensor take_along_dim(const Tensor& x, const Tensor& index, std::optional<int64_t> axis = {});
/// `x` with `result[index[i][j]][j] = source[i][j]` for axis 0. Of repeated indices the last wins.
[[nodiscard]] Tensor scatter(const Tensor& x, int64_t axis, const Tensor& index, const Operand& source);
/// The same with `+=`, in the order of the indices.
[[nodiscard]] Tensor scatter_add(const Tensor& x, int64_t axis, const Tensor& index, const Operand& source);

/// The parts of `x` at the positions along `axis` that the vector `index` lists.
[[nodiscard]] Tensor index_select(const Tensor& x, int64_t axis, const Tensor& index);

struct IndexAddOptions {
    /// Multiplies the source.
    Scalar alpha = 1;
};

/// `x` with part i of `source` added at position `index[i]` along `axis`.
[[nodiscard]] Tensor index_add(const Tensor& x, int64_t axis, const Tensor& index, const Tensor& source,
                               const IndexAddOptions& options = {});

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/ops/arithmetic.hpp>
#include <reel/ops/selection.hpp>

namespace reel {
namespace detail {

REEL_ON_DEMAND inline constinit const Op take_along_op = take_op("take_along_dim");
REEL_ON_DEMAND inline constinit const Op index_select_op = take_op("index_select");
REEL_ON_DEMAND inline constinit const Op index_add_op = put_adding_op("index_add");

/// These ops take a scalar for a vector of one.
inline Tensor with_axis(const Tensor& x) { return x.rank() == 0 ? reshape(x, 1) : x; }
inline Tensor shaped_as(Tensor result, const Tensor& x) { return x.rank() == 0 ? reshape(result, {}) : result; }

/// Whether `index` has the rank of `x`, and is no longer on any axis but `free_axis`.
inline bool lies_within(const Shape& index, const Shape& x, int free_axis) {
    bool fits = index.rank() == x.rank();
    for (int axis = 0; fits && axis < x.rank(); ++axis) fits = axis == free_axis || index[axis] <= x[axis];
    return fits;
}

inline Picking picking_each(const char* op, const Tensor& x, int64_t axis, const Tensor& index) {
    const int along = wrap_axis(op, axis, x.rank());
    require_indices(op, index);
    if (!lies_within(index.shape(), x.shape(), along))
        fail(op, "the index, of shape ", index.shape(), ", must have the rank of ", x.shape(),
             " and be no longer except along axis ", axis);
    return {.axes = int64_t{1} << along, .axis = along, .each = true};
}

inline Picking picking_listed(const char* op, const Tensor& x, int64_t axis, const Tensor& index) {
    const int along = wrap_axis(op, axis, x.rank());
    require_indices(op, index);
    if (index.rank() > 1) fail(op, "the index must be a vector, but its shape is ", index.shape());
    return {.axes = int64_t{1} << along, .axis = along};
}

inline void require_source_dtype(const char* op, const Tensor& x, const Tensor& source) {
    if (source.dtype() != x.dtype())
        fail(op, "the source is ", source.dtype(), " but the tensor is ", x.dtype(), "; convert with .to(", x.dtype(),
             ")");
}

REEL_ON_DEMAND Tensor scatter_with(const Op& op, const Tensor& x, int64_t axis, const Tensor& index,
                                   const Operand& source) {
    const Tensor target = with_axis(x), at = with_axis(index);
    const bool number = source.get()->layout().literal;
    Tensor values = number ? as_element(op.name, source, x.dtype()) : with_axis(*source.get());
    require_source_dtype(op.name, x, values);
    if (index.numel() == 0 && (at.rank() != target.rank() || !lies_within(at.shape(), values.shape(), -1))) {
        wrap_axis(op.name, axis, x.rank());
        return x;
    }
    const Picking picking = picking_each(op.name, target, axis, at);
    if (!number && !lies_within(at.shape(), values.shape(), -1))
        fail(op.name, "the index, of shape ", index.shape(), ", must have the rank of the source, ",
             source.get()->shape(), ", and be no longer");
    for (int i = 0; i < values.rank(); ++i)
        if (values.shape()[i] != at.shape()[i]) values = cut(values, {i, 0, at.shape()[i]});
    return shaped_as(apply(op, {&target, &at, &values}, picking), x);
}

} // namespace detail

REEL_BEGIN_OPS(Gather)
REEL_OP(Tensor) gather(const Tensor& x, int64_t axis, const Tensor& index) {
    using namespace detail;
    const Tensor from = with_axis(x), at = with_axis(index);
    if (index.numel() == 0 && !lies_within(at.shape(), from.shape(), wrap_axis("gather", axis, x.rank())))
        return reshape(cut(from, {0, 0, 0}), index.shape());
    return shaped_as(apply(gather_op<>, {&from, &at}, picking_each("gather", from, axis, at)), index);
}

REEL_OP(Tensor) take_along_dim(const Tensor& x, const Tensor& index, std::optional<int64_t> axis) {
    using namespace detail;
    const char* const op = take_along_op<>.name;
    if (!axis) return take_along_dim(flatten(x), flatten(index), 0);
    const int along = wrap_real_axis(op, *axis, x.rank());
    require_indices(op, index);
    Shape from_shape = x.shape(), at_shape = index.shape();
    bool fits = index.rank() == x.rank();
    for (int i = 0; fits && i < x.rank(); ++i) {
        if (i == along) continue;
        if (from_shape[i] == 1) from_shape[i] = at_shape[i];
        if (at_shape[i] == 1) at_shape[i] = from_shape[i];
        fits = from_shape[i] == at_shape[i];
    }
    if (!fits)
        fail(op, "the index, of shape ", index.shape(), ", must have the rank of ", x.shape(),
             " and broadcast with it except along axis ", *axis);
    const Tensor from = from_shape == x.shape() ? x : expand(x, from_shape), at = expand(index, at_shape);
    return apply(take_along_op<>, {&from, &at},
                 Picking{.axes = int64_t{1} << along, .axis = along, .each = true, .wraps = true});
}

REEL_OP(Tensor) scatter(const Tensor& x, int64_t axis, const Tensor& index, const Operand& source) {
    return detail::scatter_with(detail::scatter_op<>, x, axis, index, source);
}

REEL_OP(Tensor) scatter_add(const Tensor& x, int64_t axis, const Tensor& index, const Operand& source) {
    return detail::scatter_with(detail::scatter_add_op<>, x, axis, index, source);
}

REEL_OP(Tensor) index_select(const Tensor& x, int64_t axis, const Tensor& index) {
    using namespace detail;
    const Picking picking = picking_listed("index_select", x, axis, index);
    if (x.rank() == 0 && index.numel() != 1) fail("index_select", "a scalar takes one index, not ", index.numel());
    const Tensor from = with_axis(x);
    return shaped_as(apply(index_select_op<>, {&from, &index}, picking), x);
}

REEL_OP(Tensor) index_add(const Tensor& x, int64_t axis, const Tensor& index, const Tensor& source,
                          const IndexAddOptions& options) {
    using namespace detail;
    const Picking picking = picking_listed("index_add", x, axis, index);
    require_source_dtype("index_add", x, source);
    const Tensor target = with_axis(x);
    Tensor values = with_axis(source);
    const Shape expected = picking.shape(target.layout(), index.layout());
    if (values.shape() != expected)
        fail("index_add", "the source must have shape ", expected, " for ", index.numel(), " indices along axis ", axis,
             " of ", x.shape(), ", but has ", source.shape());
    if (options.alpha.real() != 1) values = values * as_element("index_add", options.alpha, x.dtype());
    return shaped_as(apply(index_add_op<>, {&target, &index, &values}, picking), x);
}
REEL_END_OPS(Gather)

} // namespace reel
#endif
