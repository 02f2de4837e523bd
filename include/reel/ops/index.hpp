// NumPy's indexing: `x[...]`, `x.index(...)` and `x.set(...)`, which core/tensor.hpp declares.
#pragma once

#include <reel/core/index.hpp>
#include <reel/core/operand.hpp>

namespace reel {
namespace detail {

Tensor read_at(const Tensor& x, LeanSpan<const TensorIndex> index);
void write_at(Tensor& x, LeanSpan<const TensorIndex> index, const Operand& given);

} // namespace detail

template <class>
Tensor Tensor::operator[](const TensorIndex& index) const {
    return detail::read_at(*this, {&index, 1});
}
template <class>
Tensor Tensor::operator[](std::initializer_list<TensorIndex> index) const {
    return detail::read_at(*this, index);
}
template <class>
Tensor Tensor::index(const std::vector<TensorIndex>& entries) const {
    return detail::read_at(*this, entries);
}

template <class>
void Tensor::set(const TensorIndex& index, const Operand& value) & {
    detail::write_at(*this, {&index, 1}, value);
}
template <class>
void Tensor::set(std::initializer_list<TensorIndex> index, const Operand& value) & {
    detail::write_at(*this, index, value);
}
template <class>
void Tensor::set(const std::vector<TensorIndex>& index, const Operand& value) & {
    detail::write_at(*this, index, value);
}

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/ops/index_plan.hpp>
#include <reel/ops/mask.hpp>
#include <reel/ops/rearrange.hpp>

#include <bit>

namespace reel::detail {

/// Positions in two axes as positions in the two together. The attribute is the size of the second.
REEL_ON_DEMAND constexpr Op combine_op(const char* name) {
    return on_any_device(
        {.name = name,
         .rule = [](const Call& call) { return View(broadcast_shapes(call.name, call[0].shape, call[1].shape), i64); },
         .cpu =
             [](const Call& call, const View& out) {
                 const int64_t length = call.attributes.ints[0];
                 REEL_ON_GPU(out.device, cuda::combine_positions(out, call[0], call[1],
                                                                 {cuda::faults(out.device, call.name), length, true}));
                 cpu::combine_positions(out, call[0], call[1], {call.name, length, true});
             },
         .placement = Placement::numbers_stay,
         .variant = "positions"});
}

REEL_ON_DEMAND inline constinit const Op index_op = take_op("index");
REEL_ON_DEMAND inline constinit const Op index_positions_op = combine_op("index");
REEL_ON_DEMAND inline constinit const Op set_positions_op = combine_op("set");

/// The tensors of an index as one list of positions in the axes that they cover.
struct Picked {
    Tensor positions;
    Picking picking{.axes = 0, .axis = 0, .wraps = true, .distinct = true};
    /// Of the positions before they were made a list, and of the result.
    Shape index_shape, shape;

    /// `checked` refuses bad positions here, and not only when they are used.
    Picked(const Op& combine, const IndexPlan& plan, Device device, bool checked) {
        int placed = -1;
        for (const auto [tensor, axis] : plan.picks()) {
            const bool mask = tensor->dtype() == boolean;
            const int end = axis + (mask ? std::max(tensor->rank(), 1) : 1);
            // The picked axes stay where they were if no other lies between them, and else come first.
            const int others_before = axis - std::popcount(static_cast<uint64_t>(picking.axes));
            if (mask || tensor->rank() > 0) placed = placed < 0 || placed == others_before ? others_before : max_rank;
            picking.axes |= (int64_t{1} << end) - (int64_t{1} << axis);
            picking.distinct &= mask;

            Tensor own = mask ? true_positions(combine.name, *tensor) : tensor->to(i64);
            if (!positions.defined() && (mask || (plan.picks().size() == 1 && !checked))) {
                positions = std::move(own);
                continue;
            }
            if (!positions.defined()) positions = zeros({}, i64);
            positions = apply(combine, {&positions, &own}, {.ints = plan.shape.product(axis, end)});
        }
        picking.axis = placed < 0 || placed == max_rank ? 0 : placed;
        index_shape = positions.shape();
        // A scalar on the CPU, such as a loop's counter, goes with any device, but as a list it would not.
        if (index_shape.rank() == 0 && !positions.device().is_cuda()) positions = positions.to(device);
        if (index_shape.rank() != 1) positions = reshape(positions, positions.numel());
        shape = picking.arranged(plan.shape, 0).erased(static_cast<int>(picking.axis));
        require_rank_fits(combine.name, shape.rank() + index_shape.rank());
        for (int i = 0; i < index_shape.rank(); ++i)
            shape = shape.inserted(static_cast<int>(picking.axis) + i, index_shape[i]);
    }
};

REEL_ON_DEMAND Tensor view_of(const Tensor& x, const IndexPlan& plan) {
    Tensor view = cut(x, plan.cuts());
    if (plan.added) view = reshape(view, plan.shape);
    return plan.reversed ? apply(flip_op<>, {&view}, {.ints = plan.reversed}) : view;
}

/// `value` with no more axes than `shape`, which it must broadcast to.
inline Tensor fitted_value(Tensor value, const Shape& shape) {
    Shape own = value.shape();
    while (own.rank() > shape.rank() && own[0] == 1) own = own.erased(0);
    if (!broadcasts_to(own, shape))
        fail("set", "a value of shape ", value.shape(), " does not broadcast to the indexed part, of shape ", shape);
    return own.rank() == value.rank() ? std::move(value) : reshape(value, own);
}

/// Undoes the new axes and the reversals of the plan's view on a value that broadcasts to it, and writes that.
REEL_ON_DEMAND void write_view(Tensor& x, const IndexPlan& plan, Tensor value) {
    const int missing = plan.shape.rank() - value.rank();
    if (plan.reversed >> missing) value = apply(flip_op<>, {&value}, {.ints = plan.reversed >> missing});
    if (plan.added >> missing) value = squeeze_marked(value, plan.added >> missing);
    write_cut(x, plan.cuts(), value);
}

/// Whether each position of a list does not come again later.
REEL_ON_DEMAND Tensor is_last_use(const Tensor& positions, int64_t length) {
    const Picking listed{.axes = 1, .axis = 0};
    const Tensor order = arange(positions.numel(), i64, positions.device()), unused = zeros_after(positions, length);
    const Tensor last = apply(scatter_op<>, {&unused, &positions, &order}, listed, Overwrite::first);
    return apply(index_op<>, {&last, &positions}, listed) == order;
}

/// A value that a later one overwrites has no gradient.
REEL_ON_DEMAND inline constinit const Op set_repeating_op = [] {
    Op op = with_variant(put_op("set"), "repeating");
    op.gradient = [](const Backward& b, int input) {
        if (input == 0) return upstream_not_overwritten(b);
        const Picking picking = Picking::from(b.attributes);
        const Tensor all = take_upstream(b), kept = is_last_use(b.input(1), picking.length(b.upstream.shape()));
        Shape shape = kept.shape();
        while (shape.rank() < all.rank() - picking.axis) shape.push_back(1);
        return where(reshape(kept, shape), all, 0);
    };
    return op;
}();
REEL_ON_DEMAND inline constinit const Op set_op = with_variant(put_op("set"), "distinct");

/// For an index whose one tensor is a traced mask: needs no count of the picked places, if they all get one value.
REEL_ON_DEMAND bool write_masked(Tensor& x, const IndexPlan& plan, const Tensor& given) {
    const auto [mask, axis] = plan.picks()[0];
    if (plan.picks().size() > 1 || mask->dtype() != boolean || !mask->is_traced()) return false;
    const int covered = std::max(mask->rank(), 1), after = plan.shape.rank() - axis - covered;
    if (given.rank() > after && given.size(-after - 1) != 1) return false;
    const Picking picking{.axes = ((int64_t{1} << covered) - 1) << axis, .axis = axis};
    const Tensor value = fitted_value(given, picking.arranged(plan.shape, 1));
    Shape spread = value.shape(), flags = mask->shape();
    for (int i = 1; i < covered && value.rank() > after; ++i) spread = spread.inserted(value.rank() - after, 1);
    while (flags.rank() < covered + after) flags.push_back(1);
    x = where(reshape(*mask, flags), reshape(value, spread), x);
    return true;
}

REEL_ON_DEMAND void write_picked(Tensor& x, const IndexPlan& plan, Tensor value) {
    if (write_masked(x, plan, value)) return;
    const Picked picked(set_positions_op<>, plan, x.device(), true);
    value = fitted_value(std::move(value), picked.shape);
    const int after = picked.shape.rank() - picked.index_shape.rank() - static_cast<int>(picked.picking.axis);
    if (picked.index_shape.rank() != 1 && value.rank() > after)
        value = reshape(expand(value, picked.shape), picked.picking.arranged(plan.shape, picked.positions.numel()));
    const Op& op = picked.picking.distinct ? set_op<> : set_repeating_op<>;
    x = apply(op, {&x, &picked.positions, &value}, picked.picking, Overwrite::first);
}

REEL_BEGIN_OPS(Index)
REEL_OP(Tensor) read_at(const Tensor& x, LeanSpan<const TensorIndex> index) {
    const IndexPlan plan("index", x.shape(), index);
    if (plan.view_is_whole() && plan.picks().empty()) return reshape(x, x.shape()); // with a gradient of its own
    const bool unshared = x.array()->unshared();
    Tensor view = view_of(x, plan);
    if (plan.picks().empty()) {
        // In `x.set(i, x[i - 1] + 1)` a view would still hold the memory, and `set` would have to copy all of it.
        const bool small = view.layout().bytes() <= 16384 && view.numel() * 16 <= x.numel();
        return unshared && small ? copy_as(view, view.dtype()) : view;
    }
    const Picked picked(index_positions_op<>, plan, x.device(), false);
    Tensor part = apply(index_op<>, {&view, &picked.positions}, picked.picking);
    return picked.index_shape.rank() == 1 ? part : reshape(part, picked.shape);
}

REEL_OP(void) write_at(Tensor& x, LeanSpan<const TensorIndex> index, const Operand& given) {
    const IndexPlan plan("set", x.shape(), index);
    Tensor value = as_element("set", given, x.dtype());
    if (plan.picks().empty()) return write_view(x, plan, fitted_value(std::move(value), plan.shape));
    if (!plan.view_is_whole()) {
        Tensor part = view_of(x, plan);
        write_picked(part, plan, std::move(value));
        return write_view(x, plan, std::move(part));
    }
    const Tensor& first = *plan.picks()[0].tensor;
    if (first.dtype() == boolean && first.rank() == x.rank() && value.rank() == 0)
        x = where(first, value, x);
    else
        write_picked(x, plan, std::move(value));
}
REEL_END_OPS(Index)

} // namespace reel::detail
#endif
