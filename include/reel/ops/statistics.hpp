// Variance, standard deviation and logsumexp, over one axis, several, or by default all.
#pragma once

#include <reel/core/tensor.hpp>

namespace reel {

struct VarianceOptions {
    /// The squared deviations are divided by their number less this.
    double correction = 1;
    bool keepdim = false;
};

[[nodiscard]] Tensor var(const Tensor& x, const Axes& axes = {}, VarianceOptions options = {});
[[nodiscard]] Tensor stddev(const Tensor& x, const Axes& axes = {}, VarianceOptions options = {});
/// Write `reel::std`: alone, the name is also the namespace's.
[[nodiscard]] Tensor std(const Tensor& x, const Axes& axes = {}, VarianceOptions options = {});
/// log(sum(exp(x))) without overflow. Integers give f32.
[[nodiscard]] Tensor logsumexp(const Tensor& x, const Axes& axes = {}, bool keepdim = false);

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/core/reduction.hpp>
#include <reel/cpu/softmax_lines.hpp>
#include <reel/ops/math.hpp>
#include <reel/ops/reduce.hpp>

namespace reel {
namespace detail {

struct Deviation {
    REEL_INLINE static auto value(auto x, auto center, auto) { return x - center; }
};

struct SquaredDeviation {
    REEL_INLINE static auto value(auto x, auto center, auto) { return (x - center) * (x - center); }
};

struct MeanFromOrigin : Elementwise<3, Typing::floating> {
    static constexpr const char* name = "var";
    static auto value(auto origin, auto deviations, auto count) { return origin + deviations / count; }
};

struct VarianceGradient : Elementwise<3, Typing::floating> {
    static constexpr const char* name = "var";
    static constexpr const char* variant = "gradient";
    static auto value(const auto& x, const auto& center, const auto& scale) { return (x - center) * scale; }
};

/// Two passes in f64. The mean is measured from the first element, so that equal elements give exactly zero.
template <bool root>
void variance_kernel(const Call& call, const View& out) {
    const View& x = call[0];
    double count = static_cast<double>(reduced_size(call));
    double freedom = count == 0 ? 0 : std::max(count - call.attributes.reals[0], 0.0);
    const Shape shape = kept_shape(call);
    const Ref<Array> centers = new_array(shape, f64, out.device), totals = new_array(shape, f64, out.device);
    const View &center = centers->view, &total = totals->view;
    if (count > 0) {
        const View origin = x.restrided(shape, x.strides);
        reduce_input(call, folding_in<cpu::Sum, Deviation>(double{}, &origin), center);
        compute<MeanFromOrigin>(center, origin, center, scalar_view(count));
    }
    reduce_input(call, folding_in<cpu::Sum, SquaredDeviation>(double{}, &center), total);
    compute<Div>(total, total, scalar_view(freedom));
    if (root) compute<Sqrt>(total, total);
    copy_elements(View(shape, out.dtype, out.data, out.device), total);
}

template <bool root>
Tensor variance_gradient(const Backward& b, int) {
    const Tensor x = b.input(0);
    const uint32_t axes = reduced_axes(b.attributes);
    const int64_t count = marked_size(x.shape(), axes);
    const double freedom = static_cast<double>(count) - b.attributes.reals[0];
    Tensor upstream = b.upstream;
    if (root) {
        const Tensor y = b.output(), flat = y == 0;
        upstream = where(flat, 0, upstream / where(flat, 1, 2 * y));
    }
    upstream = with_reduced_axes(upstream, b);
    const Tensor center = sum_marked(x, axes, 0) / count;
    using Limits = std::numeric_limits<double>;
    if (freedom <= 0) return upstream * where(x == center, Limits::quiet_NaN(), Limits::infinity());
    return fused<VarianceGradient>(x, center, upstream * (2 / freedom));
}

template <bool root>
inline constinit const Op variance_op = on_any_device({.name = root ? "std" : "var",
                                                       .rule = floating_reduced_layout,
                                                       .cpu = variance_kernel<root>,
                                                       .gradient = variance_gradient<root>,
                                                       .reads = {root ? reads_first | reads_output : reads_first}});

struct UnshiftedLog : Elementwise<2, Typing::floating> {
    static constexpr const char* name = "logsumexp";
    static constexpr int64_t cost = 4;
    static auto value(auto total, auto top) { return where(isinf(top), top, log(total) + top); }
};

struct LogSumExpGradient : Elementwise<3, Typing::floating> {
    static constexpr const char* name = "logsumexp";
    static constexpr const char* variant = "gradient";
    static constexpr int64_t cost = 4;
    static auto value(const auto& x, const auto& y, const auto& upstream) { return upstream * exp(x - y); }
};

REEL_ON_DEMAND inline constinit const Op logsumexp_op = on_any_device(
    {.name = "logsumexp",
     .rule = [](const Call& call) { return reduced_layout(call, std::max(call[0].dtype, f32)); },
     .cpu =
         [](const Call& call, const View& out) {
             const View total(kept_shape(call), out.dtype, out.data, out.device);
             const Ref<Array> top = new_array(total.shape, out.dtype, out.device);
             reduce_input(call, floating_reduction<cpu::Max>(out.dtype), top->view);
             reduce_input(call, floating_reduction<cpu::Sum, cpu::ShiftedExp>(out.dtype, &top->view, 4), total);
             compute<UnshiftedLog>(total, total, top->view);
         },
     .gradient =
         [](const Backward& b, int) {
             return fused<LogSumExpGradient>(b.input(0), with_reduced_axes(b.output(), b),
                                             with_reduced_axes(b.upstream, b));
         },
     .reads = {reads_first | reads_output}});

} // namespace detail

REEL_BEGIN_OPS(Statistics)
REEL_OP(Tensor) var(const Tensor& x, const Axes& axes, VarianceOptions options) {
    return apply_reduction(detail::variance_op<false>, x, axes, options.keepdim, options.correction);
}
REEL_OP(Tensor) stddev(const Tensor& x, const Axes& axes, VarianceOptions options) {
    return apply_reduction(detail::variance_op<true>, x, axes, options.keepdim, options.correction);
}
REEL_OP(Tensor) logsumexp(const Tensor& x, const Axes& axes, bool keepdim) {
    return apply_reduction(detail::logsumexp_op<>, x, axes, keepdim);
}

REEL_OP(Tensor) std(const Tensor& x, const Axes& axes, VarianceOptions options) { return stddev(x, axes, options); }
REEL_END_OPS(Statistics)

} // namespace reel
#endif
