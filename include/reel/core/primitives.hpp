// The ops that the tape itself needs: copy, add, sum, expand and reshape. Their gradients are again among them.
#pragma once

#include <reel/core/tensor.hpp>

#include <cstring>

namespace reel {

/// The same values in row-major order in memory. No op needs it.
[[nodiscard]] Tensor contiguous(const Tensor& x);
/// One size may be -1, for whatever is left. A view where the memory allows.
[[nodiscard]] Tensor reshape(const Tensor& x, const Shape& shape);
/// A view that repeats `x` along new leading axes and axes of size 1. A size of -1 keeps that of `x`.
[[nodiscard]] Tensor expand(const Tensor& x, const Shape& shape);

namespace detail {

/// A copy in new memory.
Tensor copy_as(const Tensor& x, DType dtype);
/// For code that reads the elements itself: on the CPU, contiguous and untracked. It waits for a GPU.
Tensor readable(const Tensor& x);
/// Unlike `equal`, NaN equals itself, and the dtypes must agree.
REEL_ON_DEMAND bool bitwise_equal(const Tensor& a, const Tensor& b) {
    if (a.array().get() == b.array().get()) return true;
    if (a.dtype() != b.dtype() || a.shape() != b.shape()) return false;
    return a.numel() == 0 || std::memcmp(readable(a).layout().data, readable(b).layout().data, a.layout().bytes()) == 0;
}

/// For what has no counterpart on a GPU.
inline void require_on_cpu(const char* op, const Tensor& x) {
    if (x.device().is_cuda())
        fail(op, "works on the CPU, but its input is on ", x.device(), "; move it with .to(Device::cpu())");
}
/// For an op whose result's shape depends on the elements of `x`.
inline void require_known_shape(const char* op, const Tensor& x, const char* cause, const char* advice) {
    if (x.is_traced())
        fail(op, "cannot be traced, since the result's shape depends on ", cause, ", and a trace has fixed shapes; ",
             advice);
}
/// `total + x`, reusing the memory of `total` if it can.
void accumulate(Tensor& total, const Tensor& x);
/// Sums over the axes whose bits are set in `reduced`; those also set in `dropped` leave the shape.
Tensor sum_marked(const Tensor& x, uint32_t reduced, uint32_t dropped);
/// The same for f32 and f64 alone, so that gradients bring no kernel for integers into a program.
Tensor sum_floating(const Tensor& x, uint32_t reduced, uint32_t dropped);
/// Untracked, in the dtype and on the device of `like`. An op makes them, so that no graph stores them.
Tensor zeros_after(const Tensor& like, const Shape& shape);
/// Undoes the broadcasting of `shape` to that of `x`.
Tensor sum_to(const Tensor& x, const Shape& shape);

} // namespace detail
} // namespace reel

#if REEL_DEFINITIONS
#include <reel/core/elementwise.hpp>
#include <reel/core/kernels.hpp>
#include <reel/core/transfer.hpp>

namespace reel {
namespace detail {

inline Tensor pass_upstream(const Backward& b, int) { return b.upstream; }

inline constexpr Op copy_op = on_any_device(
    {.name = "to",
     .rule = [](const Call& call) { return View(call[0].shape, static_cast<DType>(call.attributes.ints[0])); },
     .cpu = [](const Call& call, const View& out) { copy_elements(out, call[0]); },
     .gradient = pass_upstream,
     .only_copies = true,
     .variant = "contiguous"});

/// The result lies in memory as the input does, which spares a transposition.
inline constexpr Op cast_op{.name = "to",
                            .rule =
                                [](const Call& call) {
                                    View out = copy_op.rule(call);
                                    lay_out_like(call.inputs, out);
                                    return out;
                                },
                            .cpu = copy_op.cpu,
                            .cuda = copy_op.cuda,
                            .gradient = pass_upstream,
                            .only_copies = true};

struct Add : Elementwise<2, Typing::same> {
    static constexpr const char* name = "add";
    static constexpr bool keeps_booleans = false;
    static auto value(auto a, auto b) { return a + b; }
    static constexpr auto gradient = pass_upstream;
};

inline Shape without_ones(const Shape& sizes, const Shape& entries) {
    Sizes result;
    for (int axis = 0; axis < sizes.rank(); ++axis)
        if (sizes[axis] != 1) result.push_back(entries[axis]);
    return result;
}

/// Its input is contiguous, or differs from the result only by axes of size 1.
inline constexpr Op reshape_op{
    .name = "reshape",
    .rule =
        [](const Call& call) {
            const View& x = call[0];
            const Sizes& shape = call.attributes.ints;
            if (x.contiguous) return View(shape, x.dtype, x.data);
            const Sizes kept = without_ones(x.shape, x.strides);
            Sizes strides = shape;
            for (int axis = 0, next = 0; axis < shape.rank(); ++axis)
                if (shape[axis] != 1) strides[axis] = kept[next++];
            return x.restrided(shape, strides);
        },
    .gradient = [](const Backward& b, int) { return reshape(b.upstream, b.input_shape(0)); }};

inline constexpr Op expand_op{
    .name = "expand",
    .rule =
        [](const Call& call) {
            const View& x = call[0];
            Sizes shape = call.attributes.ints, strides = shape;
            bool fits = shape.rank() >= x.rank();
            for (int axis = 0, own = x.rank() - shape.rank(); fits && axis < shape.rank(); ++axis, ++own) {
                if (own >= 0 && shape[axis] == -1) shape[axis] = x.shape[own];
                fits = own < 0 || x.shape[own] == 1 || x.shape[own] == shape[axis];
                strides[axis] = x.broadcast_stride(axis, shape.rank());
            }
            if (!fits)
                fail(call.name, x.shape, " does not broadcast to ", call.attributes.ints, "; only sizes of 1 can grow");
            return x.restrided(shape, strides);
        },
    .gradient = pass_upstream};

/// A reduction's attributes are two sets of axes: the reduced, and those of them that are dropped.
inline Shape reduced_shape(const Shape& shape, int64_t reduced, int64_t dropped) {
    Sizes result;
    for (int axis = 0; axis < shape.rank(); ++axis)
        if (!(dropped >> axis & 1)) result.push_back(reduced >> axis & 1 ? 1 : shape[axis]);
    return result;
}

inline View reduced_layout(const Call& call, DType dtype) {
    return {reduced_shape(call[0].shape, call.attributes.ints[0], call.attributes.ints[1]), dtype};
}

/// Puts back the axes that the reduction of `b` dropped, so that `x` broadcasts against its input.
inline Tensor with_reduced_axes(const Tensor& x, const Backward& b) {
    return x.rank() == 0 ? x : reshape(x, reduced_shape(b.input_shape(0), b.attributes.ints[0], 0));
}

inline uint32_t reduced_axes(const Attributes& attributes) { return static_cast<uint32_t>(attributes.ints[0]); }

/// Integers and booleans are summed and multiplied in i64.
inline DType total_dtype(const View& x) { return std::max(x.dtype, i64); }

template <class Reducer>
void total_kernel(const Call& call, const View& out) {
    const auto in = [](auto type) { return folding_in<Reducer, cpu::Itself>(type); };
    fold(out.dtype == i64 ? in(int64_t{}) : with_floating_type(out.dtype, in), out, call[0],
         reduced_axes(call.attributes));
}

inline constexpr Op sum_op{
    .name = "sum",
    .rule = [](const Call& call) { return reduced_layout(call, total_dtype(call[0])); },
    .cpu = total_kernel<cpu::Sum>,
    .cuda = REEL_IF_CUDA(total_kernel<cpu::Sum>),
    .gradient = [](const Backward& b, int) { return expand(with_reduced_axes(b.upstream, b), b.input_shape(0)); }};

inline constexpr Op floating_sum_op =
    on_any_device({.name = "sum",
                   .rule = sum_op.rule,
                   .cpu =
                       [](const Call& call, const View& out) {
                           const auto in = [](auto type) { return folding_in<cpu::Sum, cpu::Itself>(type); };
                           fold(with_floating_type(out.dtype, in), out, call[0], reduced_axes(call.attributes));
                       },
                   .gradient = sum_op.gradient,
                   .variant = "floating"});

/// The attributes are the shape. Of its input it takes only the dtype and the device.
inline constexpr Op zeros_op =
    on_any_device({.name = "zeros",
                   .rule = [](const Call& call) { return View(call.attributes.ints, call[0].dtype); },
                   .cpu = [](const Call&, const View& out) { zero_elements(out); },
                   .only_copies = true});

REEL_DEFINE Tensor zeros_after(const Tensor& like, const Shape& shape) {
    const Setting off(recording, false);
    return apply(zeros_op, {&like}, {.ints = shape});
}

REEL_DEFINE Tensor copy_as(const Tensor& x, DType dtype) {
    return apply(copy_op, {&x}, {.ints = static_cast<int>(dtype)});
}

REEL_DEFINE Tensor readable(const Tensor& x) {
    require_readable("read", x);
    const Setting unwatched(watcher, nullptr);
    return contiguous(x.detach().to(Device::cpu()));
}

REEL_DEFINE void accumulate(Tensor& total, const Tensor& x) {
    total = apply(elementwise_op<Add>, {&total, &x}, no_attributes, Overwrite::first);
}

REEL_DEFINE Tensor sum_marked(const Tensor& x, uint32_t reduced, uint32_t dropped) {
    return apply(sum_op, {&x}, {.ints = {reduced, dropped}});
}

REEL_DEFINE Tensor sum_floating(const Tensor& x, uint32_t reduced, uint32_t dropped) {
    return apply(floating_sum_op, {&x}, {.ints = {reduced, dropped}});
}

REEL_DEFINE Tensor sum_to(const Tensor& x, const Shape& shape) {
    const int added = x.rank() - shape.rank();
    bool broadcast = added >= 0;
    const uint32_t dropped = broadcast ? (1U << added) - 1 : 0;
    uint32_t reduced = dropped;
    for (int axis = 0; broadcast && axis < shape.rank(); ++axis) {
        if (shape[axis] == x.shape()[added + axis]) continue;
        broadcast = shape[axis] == 1;
        reduced |= 1U << (added + axis);
    }
    if (!broadcast) fail("backward", "a gradient of shape ", x.shape(), " does not fit an input of shape ", shape);
    return sum_floating(is_floating(x.dtype()) ? x : x.to(f64), reduced, dropped);
}

} // namespace detail

REEL_DEFINE Tensor Tensor::to(DType dtype) const {
    return dtype == this->dtype() ? *this : detail::apply(detail::cast_op, {this}, {.ints = static_cast<int>(dtype)});
}

REEL_DEFINE Tensor Tensor::to(Device device) const {
    detail::require_available(device);
#ifdef REEL_CUDA
    if (device != this->device()) return detail::transferred(layout().dense() ? *this : contiguous(*this), device);
#endif
    return *this;
}

REEL_DEFINE void Tensor::read(void* elements, DType dtype) const {
    detail::require_readable("item or to_vector", *this);
    REEL_ON_GPU(device(), detach().to(Device::cpu()).read(elements, dtype));
    cpu::copy(detail::View(shape(), dtype, static_cast<std::byte*>(elements)), layout());
}

REEL_DEFINE Tensor contiguous(const Tensor& x) { return x.layout().contiguous ? x : detail::copy_as(x, x.dtype()); }

REEL_DEFINE Tensor reshape(const Tensor& x, const Shape& shape) {
    if (x.shape() == shape && !x.requires_grad()) return x; // a tracked result has a gradient of its own
    detail::Attributes attributes{.ints = shape};
    Shape& sizes = attributes.ints;
    const int64_t open = std::find(shape.begin(), shape.end(), -1) - shape.begin();
    if (open < shape.rank()) sizes[open] = 1;
    if (std::any_of(sizes.begin(), sizes.end(), [](int64_t size) { return size < 0; }))
        detail::fail("reshape", shape, " has a negative size other than a single -1");
    const int64_t known = detail::View(sizes, x.dtype()).numel;
    if (open < shape.rank() ? known == 0 || x.numel() % known != 0 : known != x.numel())
        detail::fail("reshape", x.shape(), " has ", x.numel(), " elements, which do not ",
                     known == 0 && x.numel() == 0 ? "determine " : "fit ", shape);
    if (open < shape.rank()) sizes[open] = x.numel() / known;
    if (x.layout().contiguous || detail::without_ones(sizes, sizes) == detail::without_ones(x.shape(), x.shape()))
        return detail::apply(detail::reshape_op, {&x}, attributes);
    return reshape(contiguous(x), sizes);
}

REEL_DEFINE Tensor expand(const Tensor& x, const Shape& shape) {
    return x.shape() == shape && !x.requires_grad() ? x : detail::apply(detail::expand_op, {&x}, {.ints = shape});
}

} // namespace reel
#endif
