// A selection is the part of a tensor that an index tensor picks. Taking one, writing to one and adding to one are each
// other's gradients.
#pragma once

#include <reel/ops/compare.hpp>
#include <reel/ops/picking.hpp>
#include <reel/ops/shape.hpp>

#if REEL_DEFINITIONS
#include <reel/cpu/selection.hpp>

namespace reel::detail {

inline void require_indices(const char* op, const Tensor& index) {
    if (index.dtype() != i64 && index.dtype() != i32)
        fail(op, "indices must be i64 or i32, not ", index.dtype(), "; convert with .to(i64)");
}

/// The distance in memory between positions of the indexed axes, or -1 if it is not the same throughout.
inline int64_t even_step(const View& x, int64_t axes) {
    int64_t step = 0, count = 1;
    for (int axis = x.rank(); axis-- > 0;) {
        if (!(axes >> axis & 1) || x.shape[axis] == 1) continue;
        if (count == 1) step = x.strides[axis];
        if (x.strides[axis] != step * count) return -1;
        count *= x.shape[axis];
    }
    return step;
}

/// Calls `f` with the selection of `x` that the call's second input picks.
inline void with_selection(const Call& call, const View& x, FunctionRef<const cpu::Selection&> f) {
    const Picking picking = Picking::from(call.attributes);
    const View& given = call[1];
    const Sizes shape = picking.shape(x, given);
    const auto axis = static_cast<int>(picking.axis);
    cpu::Selection selection{x.restrided(shape, picking.arranged(x.strides, 0)),
                             given,
                             axis,
                             even_step(x, picking.axes),
                             {call.name, picking.length(x.shape), picking.wraps}};
    selection.base.strides[axis] = 0;
    View& index = selection.index;
    const bool uneven = selection.step < 0;
    const Scratch<int64_t> own(uneven || given.dtype != i64 ? given.numel : 0);
    if (own.data()) cpu::copy(index = View(given.shape, i64, reinterpret_cast<std::byte*>(own.data())), given);
    if (uneven) {
        cpu::to_offsets(own.data(), given.numel, x, picking.axes, selection.range);
        selection.step = 1;
        selection.range.length = x.dense() ? x.numel : max_elements;
    }
    if (!picking.each) {
        Sizes sizes, strides;
        for (int i = 0; i < shape.rank(); ++i) {
            sizes.push_back(i == axis ? shape[i] : 1);
            strides.push_back(index.rank() > 0 ? index.strides[0] : 0);
        }
        index = index.restrided(sizes, strides);
    }
    f(selection);
}

/// The kernel, which checks the indices, does not run for an empty result.
inline void require_positions(const Call& call) {
    if (call[1].numel > 0 && Picking::from(call.attributes).length(call[0].shape) == 0)
        fail(call.name, "every index is out of range for an axis of size 0, in ", call[0].shape);
}

inline View selection_layout(const Call& call) {
    require_positions(call);
    const Picking picking = Picking::from(call.attributes);
    const View& x = call[0];
    const View out(picking.shape(x, call[1]), x.dtype);
    if (x.contiguous || picking.each || !picking.keeps_axes() || !x.dense()) return out;
    // It lies in memory as `x` does, so that the two are walked together.
    Sizes strides = out.strides;
    int64_t extent = x.shape[picking.axis] == 1 ? out.shape[picking.axis] : 1;
    strides[picking.axis] = 1;
    for (const int64_t axis : x.memory_order()) strides[axis] = std::exchange(extent, extent * out.shape[axis]);
    return out.restrided(out.shape, strides);
}

inline View put_layout(const Call& call) {
    require_positions(call);
    return same_as_first(call);
}

/// The third input has the dtype of the first, and broadcasts to the selection.
inline void put_with(cpu::SelectionLoop loop, const Call& call, const View& out) {
    with_selection(call, out, [&](const cpu::Selection& to) {
        Sizes strides = to.base.shape;
        for (int axis = 0; axis < strides.rank(); ++axis)
            strides[axis] = call[2].broadcast_stride(axis, strides.rank());
        const View source = call[2].restrided(to.base.shape, strides);
        if (out.data != call[0].data && Picking::from(call.attributes).keeps_axes())
            return cpu::copy_and_put(loop, out, call[0], to, source);
        start_from_first(call, out);
        cpu::put(loop, to, source);
    });
}

REEL_ON_DEMAND Tensor take_upstream(const Backward& b);
REEL_ON_DEMAND void add_upstream(const Backward& b, Tensor& total);
REEL_ON_DEMAND Tensor upstream_not_overwritten(const Backward& b);

// Each op below comes under the name that the user called, for the kernel's messages.

REEL_ON_DEMAND constexpr Op take_op(const char* name) {
    return {.name = name,
            .rule = selection_layout,
            .cpu =
                [](const Call& call, const View& out) {
                    with_selection(call, call[0], [&](const cpu::Selection& from) { cpu::take(out, from); });
                },
            .gradient =
                [](const Backward& b, int) {
                    Tensor total = zero_gradient(b);
                    add_upstream(b, total);
                    return total;
                },
            .reads = {reads_second},
            .add_gradient = add_upstream};
}

REEL_ON_DEMAND constexpr Op put_adding_op(const char* name) {
    return {.name = name,
            .rule = put_layout,
            .cpu =
                [](const Call& call, const View& out) {
                    const auto loop_for = []<class T>(T) -> cpu::SelectionLoop {
                        return cpu::selection_loop<cpu::Increase, T>;
                    };
                    put_with(with_type(out.dtype, loop_for), call, out);
                },
            .gradient = [](const Backward& b, int input) { return input == 0 ? b.upstream : take_upstream(b); },
            .reads = {reads_nothing, reads_nothing, reads_second}};
}

REEL_ON_DEMAND constexpr Op put_op(const char* name) {
    return {.name = name,
            .rule = put_layout,
            .cpu =
                [](const Call& call, const View& out) {
                    const auto loop_for = []<class T>(T) -> cpu::SelectionLoop {
                        return cpu::selection_loop<cpu::Write, T>;
                    };
                    put_with(cpu::with_word(out.dtype, loop_for), call, out);
                },
            .gradient = [](const Backward& b,
                           int input) { return input == 0 ? upstream_not_overwritten(b) : take_upstream(b); },
            .reads = {reads_second, reads_nothing, reads_second},
            .reuses_upstream = true};
}

REEL_ON_DEMAND inline constinit const Op gather_op = take_op("gather");
REEL_ON_DEMAND inline constinit const Op scatter_add_op = put_adding_op("scatter_add");
REEL_ON_DEMAND inline constinit const Op scatter_op = put_op("scatter");

template <class>
Tensor take_upstream(const Backward& b) {
    const Tensor index = b.input(1);
    return apply(gather_op<>, {&b.upstream, &index}, b.attributes);
}

template <class>
void add_upstream(const Backward& b, Tensor& total) {
    const Tensor index = b.input(1);
    total = apply(scatter_add_op<>, {&total, &index, &b.upstream}, b.attributes, Overwrite::first);
}

template <class>
Tensor upstream_not_overwritten(const Backward& b) {
    const Tensor index = b.input(1), zero = zeros({}, b.upstream.dtype());
    return apply(scatter_op<>, {&b.upstream, &index, &zero}, b.attributes, Overwrite::first);
}

/// `value` in `dtype`. A number must fit.
inline Tensor as_element(const char* op, const Operand& value, DType dtype) {
    const View& view = value.get()->layout();
    if (view.literal && view.dtype != boolean)
        require_representable(op, view.dtype == f64 ? Scalar(*view.as<double>()) : Scalar(*view.as<int64_t>()), dtype);
    return value.get()->to(dtype);
}

} // namespace reel::detail
#endif
