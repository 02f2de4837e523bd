// A selection is the part of a tensor that an index tensor picks. Taking one, writing to one and adding to one are each
// other's gradients.
#pragma once

#include <reel/ops/compare.hpp>
#include <reel/ops/selection_kernels.hpp>
#include <reel/ops/shape.hpp>

#if REEL_DEFINITIONS
namespace reel::detail {

inline void require_indices(const char* op, const Tensor& index) {
    if (index.dtype() != i64 && index.dtype() != i32)
        fail(op, "indices must be i64 or i32, not ", index.dtype(), "; convert with .to(i64)");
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

REEL_ON_DEMAND Tensor take_upstream(const Backward& b);
REEL_ON_DEMAND Tensor upstream_among_zeros(const Backward& b);
REEL_ON_DEMAND void add_upstream(const Backward& b, Tensor& total);
REEL_ON_DEMAND Tensor upstream_not_overwritten(const Backward& b);

// Each op below comes under the name that the user called, for the kernel's messages.

REEL_ON_DEMAND constexpr Op take_op(const char* name) {
    return {.name = name,
            .rule = selection_layout,
            .cpu = take_kernel,
            .cuda = REEL_IF_CUDA(take_kernel),
            .gradient = [](const Backward& b, int) { return upstream_among_zeros(b); },
            .reads = {reads_second},
            .add_gradient = add_upstream};
}

REEL_ON_DEMAND constexpr Op put_adding_op(const char* name, decltype(Op::cpu) kernel = put_adding_kernel) {
    return {.name = name,
            .rule = put_layout,
            .cpu = kernel,
            .cuda = REEL_IF_CUDA(kernel),
            .gradient = [](const Backward& b, int input) { return input == 0 ? b.upstream : take_upstream(b); },
            .reads = {reads_nothing, reads_nothing, reads_second}};
}

REEL_ON_DEMAND constexpr Op put_op(const char* name) {
    return {.name = name,
            .rule = put_layout,
            .cpu = put_kernel,
            .cuda = REEL_IF_CUDA(put_kernel),
            .gradient = [](const Backward& b,
                           int input) { return input == 0 ? upstream_not_overwritten(b) : take_upstream(b); },
            .reads = {reads_second, reads_nothing, reads_second},
            .reuses_upstream = true};
}

REEL_ON_DEMAND inline constinit const Op gather_op = take_op("gather");
REEL_ON_DEMAND inline constinit const Op scatter_add_op = put_adding_op("scatter_add");
REEL_ON_DEMAND inline constinit const Op scatter_onto_zeros_op =
    with_variant(put_adding_op("scatter_add", put_onto_zeros_kernel), "onto_zeros");
REEL_ON_DEMAND inline constinit const Op scatter_op = put_op("scatter");

/// A view of the shape in the attributes, for an op that reads none of its elements.
inline constexpr Op stand_in_op{.name = "stand_in", .rule = [](const Call& call) {
                                    Sizes strides;
                                    strides.resize(call.attributes.ints.rank());
                                    return call[0].restrided(call.attributes.ints, strides);
                                }};

template <class>
Tensor take_upstream(const Backward& b) {
    const Tensor index = b.input(1);
    return apply(gather_op<>, {&b.upstream, &index}, b.attributes);
}

template <class>
Tensor upstream_among_zeros(const Backward& b) {
    const Tensor index = b.input(1), like = b.upstream.detach();
    const Tensor unread = like.numel() > 0 ? apply(stand_in_op, {&like}, {.ints = b.input_shape(0)})
                                           : zeros_after(like, b.input_shape(0));
    return apply(scatter_onto_zeros_op<>, {&unread, &index, &b.upstream}, b.attributes);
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
