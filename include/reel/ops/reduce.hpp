// Reductions over one axis, several, or by default all. With `keepdim` the reduced axes stay, with size 1.
#pragma once

#include <reel/ops/clamp.hpp>

namespace reel {

/// Integers and booleans give i64.
[[nodiscard]] Tensor sum(const Tensor& x, const Axes& axes = {}, bool keepdim = false);
[[nodiscard]] Tensor mean(const Tensor& x, const Axes& axes = {}, bool keepdim = false);
/// The values alone: NaN wins, and ties share the gradient.
[[nodiscard]] Tensor max(const Tensor& x, const Axes& axes = {}, bool keepdim = false);
[[nodiscard]] Tensor min(const Tensor& x, const Axes& axes = {}, bool keepdim = false);
/// The same as `max` and `min`.
[[nodiscard]] Tensor amax(const Tensor& x, const Axes& axes = {}, bool keepdim = false);
[[nodiscard]] Tensor amin(const Tensor& x, const Axes& axes = {}, bool keepdim = false);
/// The position of the first maximum or NaN, as i64. Over several axes it counts through them in row-major order.
[[nodiscard]] Tensor argmax(const Tensor& x, const Axes& axes = {}, bool keepdim = false);
[[nodiscard]] Tensor argmin(const Tensor& x, const Axes& axes = {}, bool keepdim = false);
/// Whether some element, or every one, is not zero. The result is boolean, but u8 stays u8, as in PyTorch.
[[nodiscard]] Tensor any(const Tensor& x, const Axes& axes = {}, bool keepdim = false);
[[nodiscard]] Tensor all(const Tensor& x, const Axes& axes = {}, bool keepdim = false);
[[nodiscard]] Tensor count_nonzero(const Tensor& x, const Axes& axes = {}, bool keepdim = false);

namespace detail {
template <class T>
concept TensorOrVariable = std::is_same_v<T, Tensor> || std::is_same_v<T, Variable>;
}

/// `maximum` and `minimum`. They are templates so that `0` and `{}` remain axes, and so as to outrank `std::max`.
template <detail::TensorOrVariable T>
[[nodiscard]] Tensor max(const T& a, const T& b) {
    return maximum(a, b);
}
template <detail::TensorOrVariable A, detail::TensorOrVariable B>
[[nodiscard]] Tensor max(const A& a, const B& b) {
    return maximum(a, b);
}
template <detail::TensorOrVariable T>
[[nodiscard]] Tensor min(const T& a, const T& b) {
    return minimum(a, b);
}
template <detail::TensorOrVariable A, detail::TensorOrVariable B>
[[nodiscard]] Tensor min(const A& a, const B& b) {
    return minimum(a, b);
}

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/core/reduction.hpp>
#include <reel/ops/arithmetic.hpp>
#include <reel/ops/compare.hpp>

namespace reel {
namespace detail {

/// Whether `x` is the element that a reduction chose, or its equal. Where there is a NaN, a NaN was chosen.
struct Tied {
    REEL_INLINE static auto value(auto x, auto chosen, auto) { return (x == chosen) | isnan(x); }
};

REEL_ON_DEMAND inline constinit const Op count_ties_op = on_any_device(
    {.name = "max",
     .rule = [](const Call& call) { return reduced_layout(call, call[0].dtype); },
     .cpu = [](const Call& call,
               const View& out) { reduce_input(call, floating_reduction<cpu::Sum, Tied>(out.dtype, &call[1]), out); },
     .variant = "count_ties"});

struct ShareOfTies : Elementwise<3, Typing::floating> {
    static constexpr const char* name = "max";
    static constexpr const char* variant = "gradient";
    template <class V>
    static V value(V x, V chosen, V share) {
        return V(Tied::value(x, chosen, 0)) * share;
    }
    static constexpr std::uint8_t reads[3] = {reads_nothing, reads_nothing, reads_first | reads_second};
    REEL_ON_DEMAND static Tensor gradient(const Backward& b, int) {
        const Tensor x = b.input(0), chosen = b.input(1);
        return elementwise<ShareOfTies>(&x, &chosen, &b.upstream);
    }
};

/// Shares `upstream` evenly among the elements of `x` that equal `chosen`. Both have the reduced axes, or no axes.
REEL_ON_DEMAND Tensor share_among_ties(const Tensor& upstream, const Tensor& x, const Tensor& chosen, uint32_t axes) {
    const Tensor values = x.detach(), target = chosen.detach();
    const Tensor share = upstream / apply(count_ties_op<>, {&values, &target}, {.ints = {axes, 0}});
    return elementwise<ShareOfTies>(&values, &target, &share);
}

template <class Reducer>
void extremum_kernel(const Call& call, const View& out) {
    reduce_input(call, bytewise_reduction<Reducer>(out.dtype), out);
}

template <class Reducer>
constexpr Op extremum_op(const char* name) {
    return on_any_device({.name = name,
                          .rule = [](const Call& call) { return nonempty_layout(call, call[0].dtype); },
                          .cpu = extremum_kernel<Reducer>,
                          .gradient =
                              [](const Backward& b, int) {
                                  return share_among_ties(with_reduced_axes(b.upstream, b), b.input(0),
                                                          with_reduced_axes(b.output(), b), reduced_axes(b.attributes));
                              },
                          .reads = {reads_first | reads_output}});
}

REEL_ON_DEMAND inline constinit const Op max_op = extremum_op<cpu::Max>("max");
REEL_ON_DEMAND inline constinit const Op amax_op = extremum_op<cpu::Max>("amax");
REEL_ON_DEMAND inline constinit const Op min_op = extremum_op<cpu::Min>("min");
REEL_ON_DEMAND inline constinit const Op amin_op = extremum_op<cpu::Min>("amin");

struct PositionIfTied {
    template <class V>
    REEL_INLINE static V value(V x, V chosen, V position) {
        return where(Tied::value(x, chosen, 0), position, cpu::Min::identity<typename V::Element>);
    }
};

template <class Reducer>
void position_kernel(const Call& call, const View& out) {
    const Ref<Array> chosen = new_array(kept_shape(call), call[0].dtype, out.device);
    extremum_kernel<Reducer>(call, chosen->view);
    const View positions(reduced_shape(call[0].shape, ~reduced_axes(call.attributes), 0), i64);
    Folding how = reduction<cpu::Min, PositionIfTied>(counting_dtype(call), &chosen->view);
    how.positions = &positions;
    reduce_input(call, how, out);
}

inline View position_layout(const Call& call) { return nonempty_layout(call, i64); }

REEL_ON_DEMAND inline constinit const Op argmax_op =
    on_any_device({.name = "argmax", .rule = position_layout, .cpu = position_kernel<cpu::Max>});
REEL_ON_DEMAND inline constinit const Op argmin_op =
    on_any_device({.name = "argmin", .rule = position_layout, .cpu = position_kernel<cpu::Min>});

struct Nonzero {
    REEL_INLINE static auto value(auto x, auto, auto) { return x != 0; }
};

/// `Reducer` on zeros and ones.
template <class Reducer, int empty>
struct Truth : Reducer {
    template <class T>
    static constexpr T identity = empty;
};

template <class Reducer>
constexpr Op truth_op(const char* name) {
    return on_any_device(
        {.name = name,
         .rule = [](const Call& call) { return reduced_layout(call, call[0].dtype == u8 ? u8 : boolean); },
         .cpu = [](const Call& call,
                   const View& out) { reduce_input(call, bytewise_reduction<Reducer, Nonzero>(call[0].dtype), out); }});
}

REEL_ON_DEMAND inline constinit const Op any_op = truth_op<Truth<cpu::Max, 0>>("any");
REEL_ON_DEMAND inline constinit const Op all_op = truth_op<Truth<cpu::Min, 1>>("all");

REEL_ON_DEMAND void count_nonzero_kernel(const Call& call, const View& out) {
    reduce_input(call, reduction<cpu::Sum, Nonzero>(counting_dtype(call)), out);
}

REEL_ON_DEMAND inline constinit const Op count_nonzero_op =
    on_any_device({.name = "count_nonzero",
                   .rule = [](const Call& call) { return reduced_layout(call, i64); },
                   .cpu = count_nonzero_kernel});

} // namespace detail

REEL_BEGIN_OPS(Reduce)
REEL_OP(Tensor) sum(const Tensor& x, const Axes& axes, bool keepdim) {
    return apply_reduction(detail::sum_op, x, axes, keepdim);
}
REEL_OP(Tensor) max(const Tensor& x, const Axes& axes, bool keepdim) {
    return apply_reduction(detail::max_op<>, x, axes, keepdim);
}
REEL_OP(Tensor) min(const Tensor& x, const Axes& axes, bool keepdim) {
    return apply_reduction(detail::min_op<>, x, axes, keepdim);
}
REEL_OP(Tensor) amax(const Tensor& x, const Axes& axes, bool keepdim) {
    return apply_reduction(detail::amax_op<>, x, axes, keepdim);
}
REEL_OP(Tensor) amin(const Tensor& x, const Axes& axes, bool keepdim) {
    return apply_reduction(detail::amin_op<>, x, axes, keepdim);
}
REEL_OP(Tensor) argmax(const Tensor& x, const Axes& axes, bool keepdim) {
    return apply_reduction(detail::argmax_op<>, x, axes, keepdim);
}
REEL_OP(Tensor) argmin(const Tensor& x, const Axes& axes, bool keepdim) {
    return apply_reduction(detail::argmin_op<>, x, axes, keepdim);
}
REEL_OP(Tensor) any(const Tensor& x, const Axes& axes, bool keepdim) {
    return apply_reduction(detail::any_op<>, x, axes, keepdim);
}
REEL_OP(Tensor) all(const Tensor& x, const Axes& axes, bool keepdim) {
    return apply_reduction(detail::all_op<>, x, axes, keepdim);
}
REEL_OP(Tensor) count_nonzero(const Tensor& x, const Axes& axes, bool keepdim) {
    return apply_reduction(detail::count_nonzero_op<>, x, axes, keepdim);
}

REEL_OP(Tensor) mean(const Tensor& x, const Axes& axes, bool keepdim) {
    detail::require_floating("mean", x.layout());
    const uint32_t marked = detail::marked_axes("mean", axes, x.rank());
    const Tensor total = detail::sum_marked(x, marked, keepdim ? 0 : marked);
    const int64_t count = detail::marked_size(x.shape(), marked);
    // 0 / 0 is NaN too, but would make a NaN of the second gradient in the upstream.
    return count > 0 ? total / count : total + std::numeric_limits<double>::quiet_NaN();
}
REEL_END_OPS(Reduce)

} // namespace reel
#endif
