// Describes a call's selection to the kernels of each device. The inputs are a tensor, an index and the values to put,
// which have the dtype of the tensor and broadcast to the selection.
#pragma once

#include <reel/ops/picking.hpp>
#include <reel/ops/window.hpp>

#if REEL_DEFINITIONS
#include <reel/cpu/selection.hpp>
#include <reel/cuda/put.hpp>

namespace reel::detail {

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
    cpu::Selection selection{picking.base(x, given),
                             given,
                             static_cast<int>(picking.axis),
                             even_step(x, picking.axes),
                             {call.name, picking.length(x.shape), picking.wraps}};
    View& index = selection.index;
    const bool uneven = selection.step < 0;
    const Scratch<int64_t> own(uneven || given.dtype != i64 ? given.numel : 0);
    if (own.data()) cpu::copy(index = View(given.shape, i64, reinterpret_cast<std::byte*>(own.data())), given);
    if (uneven) {
        cpu::to_offsets(own.data(), given.numel, x, picking.axes, selection.range);
        selection.step = 1;
        selection.range.length = x.dense() ? x.numel : max_elements;
    }
    if (!picking.each) index = picking.spread(index, selection.base.rank());
    f(selection);
}

inline View values_to_put(const Call& call, const Sizes& shape) {
    Sizes strides = shape;
    for (int axis = 0; axis < shape.rank(); ++axis) strides[axis] = call[2].broadcast_stride(axis, shape.rank());
    return call[2].restrided(shape, strides);
}

inline void put_with(cpu::SelectionLoop loop, const Call& call, const View& out) {
    with_selection(call, out, [&](const cpu::Selection& to) {
        const View source = values_to_put(call, to.base.shape);
        if (out.data != call[0].data && Picking::from(call.attributes).keeps_axes())
            return cpu::copy_and_put(loop, out, call[0], to, source);
        start_from_first(call, out);
        cpu::put(loop, to, source);
    });
}

#ifdef REEL_CUDA
inline cuda::Selection selection_on_gpu(const Call& call, const View& x) {
    const Picking picking = Picking::from(call.attributes);
    const View base = picking.base(x, call[1]);
    return {call.name,    x, base, picking.spread(call[1], base.rank()), static_cast<int>(picking.axis), picking.axes,
            picking.wraps};
}

REEL_ON_DEMAND void put_on_gpu(cuda::Access access, const Call& call, const View& out, bool onto_zeros) {
    if (!onto_zeros) start_from_first(call, out);
    const cuda::Selection to = selection_on_gpu(call, out);
    cuda::put(access, to, values_to_put(call, to.base.shape), Picking::from(call.attributes).distinct, onto_zeros);
}
#endif

REEL_ON_DEMAND void take_kernel(const Call& call, const View& out) {
    REEL_ON_GPU(out.device, cuda::take(out, selection_on_gpu(call, call[0])));
    with_selection(call, call[0], [&](const cpu::Selection& from) { cpu::take(out, from); });
}

REEL_ON_DEMAND void put_kernel(const Call& call, const View& out) {
    REEL_ON_GPU(out.device, put_on_gpu(cuda::writes, call, out, false));
    const auto loop_for = []<class T>(T) -> cpu::SelectionLoop { return cpu::selection_loop<cpu::Write, T>; };
    put_with(cpu::with_word(out.dtype, loop_for), call, out);
}

REEL_ON_DEMAND void put_adding_kernel(const Call& call, const View& out) {
    REEL_ON_GPU(out.device, put_on_gpu(cuda::adds, call, out, false));
    const auto loop_for = []<class T>(T) -> cpu::SelectionLoop { return cpu::selection_loop<cpu::Increase, T>; };
    put_with(with_type(out.dtype, loop_for), call, out);
}

/// The first input stands for zeros, and is not read.
REEL_ON_DEMAND void put_onto_zeros_kernel(const Call& call, const View& out) {
    REEL_ON_GPU(out.device, put_on_gpu(cuda::adds, call, out, true));
    zero_elements(out);
    const View* const inputs[] = {&out, &call[1], &call[2]};
    put_adding_kernel({call.name, inputs, call.attributes}, out);
}

} // namespace reel::detail
#endif
