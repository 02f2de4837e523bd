// What the reduction ops share. Their attributes are described in primitives.hpp, and their terms in cpu/fold.hpp.
#pragma once

#include <reel/core/elementwise.hpp>
#include <reel/core/kernels.hpp>
#include <reel/core/primitives.hpp>

namespace reel::detail {

/// One bit for each axis named; none named means all.
inline uint32_t marked_axes(const char* op, const Axes& axes, int rank) {
    const uint32_t marked = axis_bits(op, axes, rank);
    return axes.empty() || rank == 0 ? (1U << rank) - 1 : marked;
}

inline int64_t marked_size(const Shape& shape, int64_t marked) {
    int64_t size = 1;
    for (int axis = 0; axis < shape.rank(); ++axis) size *= marked >> axis & 1 ? shape[axis] : 1;
    return size;
}

/// The order of axes that puts the marked ones last.
inline Axes marked_last(uint32_t marked, int rank) {
    Axes order;
    for (const uint32_t group : {~marked, marked})
        for (int axis = 0; axis < rank; ++axis)
            if (group >> axis & 1) order.push_back(axis);
    return order;
}

/// How many elements go into each result.
inline int64_t reduced_size(const Call& call) { return marked_size(call[0].shape, reduced_axes(call.attributes)); }

inline Tensor apply_reduction(const Op& op, const Tensor& x, const Axes& axes, bool keepdim, double parameter = 0) {
    const uint32_t marked = marked_axes(op.name, axes, x.rank());
    return apply(op, {&x}, {.ints = {marked, keepdim ? 0 : marked}, .reals = {parameter}});
}

/// For reductions that have no result for no elements.
inline View nonempty_layout(const Call& call, DType dtype) {
    if (reduced_size(call) == 0) fail(call.name, "cannot reduce an empty axis of ", call[0].shape);
    return reduced_layout(call, dtype);
}

inline View floating_reduced_layout(const Call& call) {
    require_floating(call.name, call[0]);
    return reduced_layout(call, call[0].dtype);
}

/// The results' shape with the reduced axes kept.
inline Shape kept_shape(const Call& call) { return reduced_shape(call[0].shape, reduced_axes(call.attributes), 0); }

/// A dtype that holds the values of the input, and also counts up to the number of reduced elements.
inline DType counting_dtype(const Call& call) {
    const DType dtype = std::max(call[0].dtype, i32);
    if (reduced_size(call) <= (dtype == f32 ? 1 << 24 : std::numeric_limits<std::int32_t>::max())) return dtype;
    return is_floating(dtype) ? f64 : i64;
}

template <class Reducer, class Term = cpu::Itself>
Folding reduction(DType dtype, const View* side = nullptr) {
    return with_compute_type(dtype, [&](auto type) { return folding_in<Reducer, Term>(type, side); });
}

/// For reductions that cannot overflow, and so need not widen u8 and boolean.
template <class Reducer, class Term = cpu::Itself>
Folding bytewise_reduction(DType dtype) {
    return dtype <= u8 ? folding_in<Reducer, Term>(std::uint8_t{}) : reduction<Reducer, Term>(dtype);
}

template <class Reducer, class Term = cpu::Itself>
Folding floating_reduction(DType dtype, const View* side = nullptr, int64_t cost = 1) {
    return with_floating_type(dtype, [&](auto type) { return folding_in<Reducer, Term>(type, side, cost); });
}

inline void reduce_input(const Call& call, const Folding& how, const View& out) {
    fold(how, out, call[0], reduced_axes(call.attributes));
}

/// Elementwise maths as one step of a kernel. `out` may be among the inputs.
template <class Maths, class... Views>
void compute(const View& out, const Views&... inputs) {
    const View* const views[] = {&inputs...};
    elementwise_kernel<Maths>({Maths::name, views, no_attributes}, out);
}

/// Borrows `number`.
inline View scalar_view(double& number) { return {{}, f64, reinterpret_cast<std::byte*>(&number)}; }

} // namespace reel::detail
