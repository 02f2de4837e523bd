// Running sums and products, and the product that ends one. Integers and booleans give i64.
#pragma once

#include <reel/core/tensor.hpp>

namespace reel {

/// Both accumulate f32 in f64.
[[nodiscard]] Tensor cumsum(const Tensor& x, int64_t axis);
[[nodiscard]] Tensor cumprod(const Tensor& x, int64_t axis);
/// Over one axis, several, or by default all.
[[nodiscard]] Tensor prod(const Tensor& x, const Axes& axes = {}, bool keepdim = false);

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/core/creation.hpp>
#include <reel/core/reduction.hpp>
#include <reel/cpu/scan.hpp>
#include <reel/cuda/scan.hpp>
#include <reel/ops/join.hpp>
#include <reel/ops/rearrange.hpp>
#include <reel/ops/reduce.hpp>
#include <reel/ops/shape.hpp>

namespace reel {
namespace detail {

/// A scan's attributes are its axis, and whether it runs backward.
inline Attributes reversed_scan(const Attributes& scan) { return {.ints = {scan.ints[0], 1 - scan.ints[1]}}; }

inline Tensor apply_scan(const Op& op, const Tensor& x, int64_t axis) {
    return apply(op, {&x}, {.ints = {wrap_axis(op.name, axis, x.rank()), 0}});
}

inline View scan_layout(const Call& call) { return cpu::laid_out_like(call[0], call[0].shape, total_dtype(call[0])); }

template <class Step>
cpu::ScanLoop floating_scan(DType dtype) {
    return dtype == f32 ? cpu::scan_loop<Step, float> : cpu::scan_loop<Step, double>;
}

inline void run_scan(cpu::ScanLoop loop, const Call& call, const View& out) {
    cpu::scan(loop, out, call[0], *call.inputs.back(), static_cast<int>(call.attributes.ints[0]),
              call.attributes.ints[1] != 0);
}

#ifdef REEL_CUDA
template <cuda::Scan kind>
void scan_on_gpu(const Call& call, const View& out) {
    cuda::scan(kind, out, call[0], *call.inputs.back(), static_cast<int>(call.attributes.ints[0]),
               call.attributes.ints[1] != 0);
}
#endif

template <class Reducer>
struct Running {
    template <class T>
    static constexpr T start = Reducer::template identity<T>;
    template <class V>
    REEL_INLINE static V step(V& state, V x, V) {
        return state = Reducer::combine(state, x);
    }
};

template <class Reducer>
void running_kernel(const Call& call, const View& out) {
    using Step = Running<Reducer>;
    run_scan(out.dtype == i64 ? cpu::scan_loop<Step, int64_t> : floating_scan<Step>(out.dtype), call, out);
}

REEL_ON_DEMAND inline constinit const Op cumsum_op{
    .name = "cumsum",
    .rule = scan_layout,
    .cpu = running_kernel<cpu::Sum>,
    .cuda = REEL_IF_CUDA(scan_on_gpu<cuda::running_sum>),
    .gradient = [](const Backward& b, int) { return apply(cumsum_op<>, {&b.upstream}, reversed_scan(b.attributes)); }};

/// Moves the elements one place on along `axis`, and puts `first` in the gap.
REEL_ON_DEMAND Tensor delayed(const Tensor& x, int64_t axis, double first) {
    if (x.rank() == 0 || x.numel() == 0) return full_like(x, first);
    Shape gap = x.shape();
    gap[axis] = 1;
    return cat({full(gap, first, x.dtype(), x.device()), slice(x, axis, 0, -1)}, axis);
}

/// y[i] = x[i] + factor[i] y[i - 1], or backward, its adjoint: y[i] = x[i] + factor[i + 1] y[i + 1]. Gradients of
/// products are made of these. They need no division, and so are right at zeros, to any order.
template <bool backward>
struct Recurrence {
    template <class T>
    static constexpr T start = 0;
    template <class V>
    REEL_INLINE static V step(V& state, V x, V factor) {
        const auto y = backward ? x + state : x + factor * state;
        state = backward ? factor * y : y;
        return y;
    }
};

REEL_ON_DEMAND inline constinit const Op recurrence_op{
    .name = "cumprod",
    .rule = scan_layout,
    .cpu =
        [](const Call& call, const View& out) {
            run_scan(call.attributes.ints[1] ? floating_scan<Recurrence<true>>(out.dtype)
                                             : floating_scan<Recurrence<false>>(out.dtype),
                     call, out);
        },
    .cuda = REEL_IF_CUDA(scan_on_gpu<cuda::recurrence>),
    .gradient =
        [](const Backward& b, int input) {
            const Tensor factors = b.input(1);
            Tensor adjoint = apply(recurrence_op<>, {&b.upstream, &factors}, reversed_scan(b.attributes));
            if (input == 0) return adjoint;
            const int64_t axis = b.attributes.ints[0];
            return b.attributes.ints[1] ? b.output() * delayed(adjoint, axis, 0)
                                        : adjoint * delayed(b.output(), axis, 0);
        },
    .reads = {reads_second, reads_second | reads_output},
    .variant = "recurrence"};

REEL_ON_DEMAND inline constinit const Op cumprod_op{.name = "cumprod",
                                                    .rule = scan_layout,
                                                    .cpu = running_kernel<cpu::Times>,
                                                    .cuda = REEL_IF_CUDA(scan_on_gpu<cuda::running_product>),
                                                    .gradient =
                                                        [](const Backward& b, int) {
                                                            const Tensor x = b.input(0);
                                                            return delayed(b.output(), b.attributes.ints[0], 1) *
                                                                   apply(recurrence_op<>, {&b.upstream, &x},
                                                                         reversed_scan(b.attributes));
                                                        },
                                                    .reads = {reads_first | reads_output}};

/// For each element, the product of the others that it is reduced with.
REEL_ON_DEMAND Tensor product_of_others(const Tensor& x, uint32_t marked) {
    const Shape order = marked_last(marked, x.rank());
    const Tensor moved = permute(x, order);
    const int64_t length = marked_size(x.shape(), marked);
    const Tensor rows = reshape(moved, {x.numel() / length, length});
    const Tensor before = delayed(cumprod(rows, 1), 1, 1), after = flip(delayed(cumprod(flip(rows, 1), 1), 1, 1), 1);
    Axes places;
    for (int axis = 0; axis < x.rank(); ++axis) places.push_back(axis);
    return movedim(reshape(before * after, moved.shape()), places, order);
}

struct OneIfZero {
    REEL_INLINE static auto value(auto x, auto, auto) { return where(x == 0, 1, x); }
};

struct Zero {
    REEL_INLINE static auto value(auto x, auto, auto) { return x == 0; }
};

/// One reduction, for first-order gradients.
template <class Reducer, class Term>
inline constinit const Op prod_part_op = on_any_device(
    {.name = "prod",
     .rule = floating_reduced_layout,
     .cpu = [](const Call& call,
               const View& out) { reduce_input(call, floating_reduction<Reducer, Term>(out.dtype), out); },
     .variant = std::is_same_v<Term, Zero> ? "count_zeros" : "without_zeros"});

/// From the number of zeros and the product of the rest.
struct ProdGradient : Elementwise<4, Typing::floating> {
    static constexpr const char* name = "prod";
    static constexpr const char* variant = "gradient";
    static auto value(auto x, auto zeros, auto rest, auto upstream) {
        return upstream * where(zeros == 0, rest / x, where((x == 0) & (zeros == 1), rest, 0));
    }
};

REEL_ON_DEMAND Tensor prod_gradient(const Backward& b, int) {
    const Tensor x = b.input(0), upstream = with_reduced_axes(b.upstream, b);
    const uint32_t axes = reduced_axes(b.attributes);
    if (x.numel() == 0) return upstream * x;
    if (recording) return upstream * product_of_others(x, axes);
    const Tensor zeros = apply(prod_part_op<cpu::Sum, Zero>, {&x}, {.ints = {axes, 0}}),
                 rest = apply(prod_part_op<cpu::Times, OneIfZero>, {&x}, {.ints = {axes, 0}});
    return elementwise<ProdGradient>(&x, &zeros, &rest, &upstream);
}

REEL_ON_DEMAND inline constinit const Op prod_op =
    on_any_device({.name = "prod",
                   .rule = [](const Call& call) { return reduced_layout(call, total_dtype(call[0])); },
                   .cpu = total_kernel<cpu::Times>,
                   .gradient = prod_gradient,
                   .reads = {reads_first}});

} // namespace detail

REEL_BEGIN_OPS(Scan)
REEL_OP(Tensor) cumsum(const Tensor& x, int64_t axis) { return apply_scan(detail::cumsum_op<>, x, axis); }
REEL_OP(Tensor) cumprod(const Tensor& x, int64_t axis) { return apply_scan(detail::cumprod_op<>, x, axis); }
REEL_OP(Tensor) prod(const Tensor& x, const Axes& axes, bool keepdim) {
    return apply_reduction(detail::prod_op<>, x, axes, keepdim);
}
REEL_END_OPS(Scan)

} // namespace reel
#endif
