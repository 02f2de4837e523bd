// Pooling over the last axis of [batch, channels, length], or the last two of [batch, channels, height, width]. The
// batch may be left out. A size is one number for all axes, or one for each: `3`, `{3, 2}`.
#pragma once

#include <reel/core/tensor.hpp>

namespace reel {

struct MaxPoolOptions {
    /// The default is the kernel's size.
    Shape stride = {};
    Shape padding = 0, dilation = 1;
    /// Keeps a last window that reaches past the end.
    bool ceil_mode = false;
};

struct AvgPoolOptions {
    /// The default is the kernel's size.
    Shape stride = {};
    Shape padding = 0;
    /// Keeps a last window that reaches past the end.
    bool ceil_mode = false;
    /// Whether the zeros of the padding count in the divisor.
    bool count_include_pad = true;
};

/// NaN wins. Of equal elements the first gets the gradient.
[[nodiscard]] Tensor max_pool1d(const Tensor& x, const Shape& kernel_size, const MaxPoolOptions& options = {});
[[nodiscard]] Tensor max_pool2d(const Tensor& x, const Shape& kernel_size, const MaxPoolOptions& options = {});
[[nodiscard]] Tensor avg_pool1d(const Tensor& x, const Shape& kernel_size, const AvgPoolOptions& options = {});
[[nodiscard]] Tensor avg_pool2d(const Tensor& x, const Shape& kernel_size, const AvgPoolOptions& options = {});

/// With windows that cover the input evenly and give that size.
[[nodiscard]] Tensor adaptive_max_pool1d(const Tensor& x, const Shape& output_size);
[[nodiscard]] Tensor adaptive_max_pool2d(const Tensor& x, const Shape& output_size);
[[nodiscard]] Tensor adaptive_avg_pool1d(const Tensor& x, const Shape& output_size);
[[nodiscard]] Tensor adaptive_avg_pool2d(const Tensor& x, const Shape& output_size);

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/cpu/max_pool.hpp>
#include <reel/ops/arithmetic.hpp>
#include <reel/ops/resizing.hpp>

namespace reel {
namespace detail {

REEL_ON_DEMAND Tensor max_pool_gradient(const Backward& b, int);

/// Carries values between the outputs and where their maxima lay, which the second input notes.
REEL_ON_DEMAND inline constinit const Op follow_maxima_op{
    .name = "max_pool",
    .rule = resized_layout,
    .cpu =
        [](const Call& call, const View& out) {
            cpu::follow_maxima(out, call[0], call[1], resizing_of(call.attributes), call.epilogue);
        },
    .cuda = REEL_IF_CUDA([](const Call& call, const View& out) {
        cuda::resize(cuda::noted_elements, out, call[0], &call[1], resizing_of(call.attributes));
    }),
    .gradient = max_pool_gradient<>,
    .reads = {reads_second},
    .takes_epilogue = true,
    .variant = "gradient"};

REEL_ON_DEMAND inline constinit const Op max_pool_op{
    .name = "max_pool",
    .rule = resized_layout,
    .cpu = [](const Call& call,
              const View& out) { cpu::max_pool(out, call[0], call[1], resizing_of(call.attributes)); },
    .cuda = REEL_IF_CUDA([](const Call& call, const View& out) {
        cuda::resize(cuda::maxima, out, call[0], &call[1], resizing_of(call.attributes));
    }),
    .gradient = max_pool_gradient<>,
    .reads = {reads_second},
    .byproducts = 1};

template <class OnDemand>
Tensor max_pool_gradient(const Backward& b, int) {
    const Tensor positions = b.input(1);
    return resize_back(follow_maxima_op<OnDemand>, b, &positions);
}

REEL_ON_DEMAND Tensor pool_maxima(ResizingCall call) {
    return call.run([](const Tensor& images, const Attributes& attributes) {
        const Resizing plan = resizing_of(attributes);
        const Shape shape(images.size(0), images.size(1), plan.rows.outputs, plan.columns.outputs);
        const Tensor positions(new_array(recording && images.requires_grad() ? shape : Shape(0),
                                         images.dtype() == f32 ? i32 : i64, images.device()));
        return apply(max_pool_op<>, {&images, &positions}, attributes);
    });
}

/// `Options` are those of either kind of pooling.
template <class Options>
ResizingCall sliding_windows(const char* op, const Tensor& x, int axes, const Shape& kernel, const Options& options) {
    ResizingCall call(op, x, axes);
    for (int i = 0; i < axes; ++i) {
        AxisResizing& axis = call.axis(i);
        axis.size = call.option("kernel_size", kernel, i, 1);
        axis.stride = options.stride.empty() ? axis.size : call.option("stride", options.stride, i, 1);
        axis.padding = call.option("padding", options.padding, i, 0);
        if constexpr (std::is_same_v<Options, MaxPoolOptions>)
            axis.dilation = call.option("dilation", options.dilation, i, 1);
        else
            axis.counts_padding = options.count_include_pad;
        if (axis.padding > axis.size / 2)
            fail(op, "padding ", options.padding, " is more than half of kernel_size ", kernel);
        const int64_t extent = int64_t{axis.size - 1} * axis.dilation + 1, start = int64_t{axis.inputs} + axis.padding;
        const int64_t room = start + axis.padding - extent + (options.ceil_mode ? axis.stride - 1 : 0);
        if (room < 0)
            fail(op, "a window spans ", extent, " but the input, ", x.shape(), ", has ", start + axis.padding,
                 " there with its padding; use a smaller kernel or a larger input");
        // No window starts in the padding at the end.
        const int64_t outputs = std::min(room, start - 1) / axis.stride + 1;
        axis.outputs = call.option("the result's size", outputs, i, 1);
    }
    return call;
}

inline ResizingCall adaptive_windows(const char* op, const Tensor& x, int axes, const Shape& output_size) {
    ResizingCall call(op, x, axes);
    for (int i = 0; i < axes; ++i) {
        call.axis(i).kind = AxisResizing::adaptive;
        call.axis(i).outputs = call.option("output_size", output_size, i, 0);
    }
    return call;
}

REEL_ON_DEMAND Tensor pool_adaptive_means(const char* op, const Tensor& x, int axes, const Shape& output_size) {
    ResizingCall call = adaptive_windows(op, x, axes, output_size);
    const bool whole = call.axis(0).outputs == 1 && call.axis(axes - 1).outputs == 1;
    const int leading = x.rank() - axes;
    const int64_t area = x.shape().product(leading, x.rank());
    // A plain sum need not turn row-major planes, and on a GPU it shares a large one among more than a warp.
    if (!whole || !(x.device().is_cuda() ? area > 4096 : x.layout().contiguous)) return call.resample();
    return sum_floating(x, ((1U << axes) - 1) << leading, 0) / area;
}

} // namespace detail

REEL_BEGIN_OPS(Pooling)
REEL_OP(Tensor) max_pool1d(const Tensor& x, const Shape& kernel_size, const MaxPoolOptions& options) {
    return detail::pool_maxima(detail::sliding_windows("max_pool1d", x, 1, kernel_size, options));
}
REEL_OP(Tensor) max_pool2d(const Tensor& x, const Shape& kernel_size, const MaxPoolOptions& options) {
    return detail::pool_maxima(detail::sliding_windows("max_pool2d", x, 2, kernel_size, options));
}
REEL_OP(Tensor) avg_pool1d(const Tensor& x, const Shape& kernel_size, const AvgPoolOptions& options) {
    return detail::sliding_windows("avg_pool1d", x, 1, kernel_size, options).resample();
}
REEL_OP(Tensor) avg_pool2d(const Tensor& x, const Shape& kernel_size, const AvgPoolOptions& options) {
    return detail::sliding_windows("avg_pool2d", x, 2, kernel_size, options).resample();
}
REEL_OP(Tensor) adaptive_max_pool1d(const Tensor& x, const Shape& output_size) {
    return detail::pool_maxima(detail::adaptive_windows("adaptive_max_pool1d", x, 1, output_size));
}
REEL_OP(Tensor) adaptive_max_pool2d(const Tensor& x, const Shape& output_size) {
    return detail::pool_maxima(detail::adaptive_windows("adaptive_max_pool2d", x, 2, output_size));
}
REEL_OP(Tensor) adaptive_avg_pool1d(const Tensor& x, const Shape& output_size) {
    return detail::pool_adaptive_means("adaptive_avg_pool1d", x, 1, output_size);
}
REEL_OP(Tensor) adaptive_avg_pool2d(const Tensor& x, const Shape& output_size) {
    return detail::pool_adaptive_means("adaptive_avg_pool2d", x, 2, output_size);
}
REEL_END_OPS(Pooling)

} // namespace reel
#endif
