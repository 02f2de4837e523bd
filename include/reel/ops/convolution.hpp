#pragma once

#include <reel/core/tensor.hpp>

namespace reel {

/// Zeros around an image: a number for all axes, one for each, "valid" for none, or "same" for a result of its size.
struct Padding {
    template <detail::Integer... Integers>
        requires(sizeof...(Integers) > 0)
    Padding(Integers... amount) : amounts(amount...) {}
    Padding(const Shape& each) : amounts(each) {}
    Padding(const char* name) : amounts(0), same(std::string_view(name) == "same") {
        if (!same && std::string_view(name) != "valid")
            detail::fail("padding", "must be numbers, \"same\" or \"valid\", not \"", name, "\"");
    }

    Shape amounts;
    bool same = false;
};

/// Each size is one number for all axes, or one for each.
struct ConvOptions {
    Shape stride = 1;
    Padding padding = 0;
    Shape dilation = 1;
    int64_t groups = 1;
};

struct ConvTransposeOptions {
    Shape stride = 1, padding = 0, output_padding = 0;
    int64_t groups = 1;
    Shape dilation = 1;
};

/// For x [batch, inputs, length] or [inputs, length], weight [outputs, inputs / groups, size] and bias [outputs].
[[nodiscard]] Tensor conv1d(const Tensor& x, const Tensor& weight, const Tensor& bias = {},
                            const ConvOptions& options = {});
/// The same with a height and a width.
[[nodiscard]] Tensor conv2d(const Tensor& x, const Tensor& weight, const Tensor& bias = {},
                            const ConvOptions& options = {});
/// The gradient of a convolution in its input. The weight is [inputs, outputs / groups, size].
[[nodiscard]] Tensor conv_transpose1d(const Tensor& x, const Tensor& weight, const Tensor& bias = {},
                                      const ConvTransposeOptions& options = {});
[[nodiscard]] Tensor conv_transpose2d(const Tensor& x, const Tensor& weight, const Tensor& bias = {},
                                      const ConvTransposeOptions& options = {});

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/ops/convolution_op.hpp>
#include <reel/ops/matmul.hpp>

namespace reel {
namespace detail {

/// Keeps the products of sizes, strides and dilations far from overflow.
inline constexpr int64_t max_convolution_step = int64_t{1} << 24;

/// An option's value along one of `axes`.
REEL_ON_DEMAND int64_t option_along(const char* op, const char* name, const Shape& values, int axis, int axes,
                                    int least) {
    if (values.rank() != 1 && values.rank() != axes)
        fail(op, name, " must be one number", axes > 1 ? " or two" : "", ", not ", values);
    const int64_t value = values[values.rank() > 1 ? axis : 0];
    if (value < least || value > max_convolution_step) fail(op, name, " must be in [", least, ", 2^24], not ", value);
    return value;
}

REEL_ON_DEMAND void require_convolvable(const char* op, int axes, bool transposed, const Tensor& x,
                                        const Tensor& weight, const Tensor& bias, int64_t groups) {
    const char* const extent = axes == 1 ? "length]" : "height, width]";
    const char* const channels = transposed ? "[inputs, outputs / groups, " : "[outputs, inputs / groups, ";
    if (x.rank() != axes + 1 && x.rank() != axes + 2)
        fail(op, "the input must be [batch, channels, ", extent, " or [channels, ", extent, ", not ", x.shape());
    if (weight.rank() != axes + 2 || weight.numel() == 0)
        fail(op, "the weight must be ", channels, extent, " and not empty, but it is ", weight.shape());
    if (groups < 1 || weight.size(0) % groups != 0)
        fail(op, "groups must be a divisor of the first size of the weight ", weight.shape(), ", not ", groups);
    const int64_t wide = weight.size(1) * groups, inputs = transposed ? weight.size(0) : wide;
    if (x.size(-axes - 1) != inputs)
        fail(op, "the input ", x.shape(), " has ", x.size(-axes - 1), " channels, but the weight ", weight.shape(),
             " with groups = ", groups, " needs ", inputs,
             x.size(-1) == inputs ? "; move the channels forward with movedim?" : "");
    if (x.shape().product(x.rank() - axes, x.rank()) == 0) fail(op, "the input ", x.shape(), " has no pixels");
    require_floating(op, x.layout());
    require_same_dtype(op, x, weight);
    if (!bias.defined()) return;
    const Shape outputs = transposed ? wide : weight.size(0);
    if (bias.shape() != outputs)
        fail(op, "the bias must be ", outputs, " for the weight ", weight.shape(), ", not ", bias.shape());
    require_same_dtype(op, bias, weight);
}

/// The checks and the change of rank that all fronts share. `resolve(axis, size, taps, slide)` completes the slide
/// along an axis, and gives the result's size there.
template <Unknown unknown, class Options, class F>
Tensor convolve_along(const char* op, int axes, const Tensor& x, const Tensor& weight, const Tensor& bias,
                      const Options& options, const F& resolve) {
    constexpr bool transposed = unknown == Unknown::x;
    require_convolvable(op, axes, transposed, x, weight, bias, options.groups);
    Convolution how{.down = {}, .across = {}, .groups = options.groups};
    Shape extent{1, 1};
    for (int axis = 0; axis < axes; ++axis) {
        Slide& slide = axis + 1 < axes ? how.down : how.across;
        slide.stride = option_along(op, "stride", options.stride, axis, axes, 1);
        slide.dilation = option_along(op, "dilation", options.dilation, axis, axes, 1);
        const int64_t size = x.size(axis - axes), taps = weight.size(axis - axes);
        if (size > max_elements / slide.stride || taps > max_elements / slide.dilation)
            fail(op, "the stride ", options.stride, " and dilation ", options.dilation,
                 " span more than 2^56 positions");
        extent[axis - axes] = resolve(axis, size, taps, slide);
    }
    const bool batched = x.rank() == axes + 2;
    const auto as_images = [&](const Tensor& tensor) {
        const Shape shape = axes == 1 ? tensor.shape().inserted(tensor.rank() - 1, 1) : tensor.shape();
        return tensor.rank() == 4 ? tensor : reshape(tensor, shape.rank() == 3 ? shape.inserted(0, 1) : shape);
    };
    const Tensor images = as_images(x), kernel = as_images(weight);
    Tensor result = convolve<unknown>(transposed ? kernel : images, transposed ? images : kernel, how, extent, bias);
    if (x.rank() == 4) return result;
    const Shape shape = axes == 1 ? result.shape().erased(2) : result.shape();
    return reshape(result, batched ? shape : shape.erased(0));
}

REEL_ON_DEMAND Tensor conv(const char* op, int axes, const Tensor& x, const Tensor& weight, const Tensor& bias,
                           const ConvOptions& options) {
    return convolve_along<Unknown::y>(
        op, axes, x, weight, bias, options, [&](int axis, int64_t size, int64_t taps, Slide& slide) {
            const int64_t window = slide.reach(1, taps);
            if (options.padding.same) {
                if (slide.stride != 1) fail(op, "padding \"same\" needs a stride of 1, not ", options.stride);
                slide.padding = (window - 1) / 2;
                return size;
            }
            slide.padding = option_along(op, "padding", options.padding.amounts, axis, axes, 0);
            if (size + 2 * slide.padding < window)
                fail(op, "the kernel ", weight.shape(), " spans ", window, " positions, but the input ", x.shape(),
                     " has ", size + 2 * slide.padding, " with its padding; pad more, or use a smaller kernel");
            return (size + 2 * slide.padding - window) / slide.stride + 1;
        });
}

REEL_ON_DEMAND Tensor conv_transpose(const char* op, int axes, const Tensor& x, const Tensor& weight,
                                     const Tensor& bias, const ConvTransposeOptions& options) {
    return convolve_along<Unknown::x>(
        op, axes, x, weight, bias, options, [&](int axis, int64_t size, int64_t taps, Slide& slide) {
            slide.padding = option_along(op, "padding", options.padding, axis, axes, 0);
            const int64_t extra = option_along(op, "output_padding", options.output_padding, axis, axes, 0);
            if (extra >= std::max(slide.stride, slide.dilation))
                fail(op, "output_padding ", options.output_padding, " must be less than the stride ", options.stride,
                     " or the dilation ", options.dilation);
            const int64_t whole = slide.reach(size, taps) + extra;
            if (whole <= 2 * slide.padding)
                fail(op, "a padding of ", slide.padding, " at each end leaves nothing of ", whole,
                     " positions; pad less");
            return whole - 2 * slide.padding;
        });
}

} // namespace detail

REEL_BEGIN_OPS(Convolution)
REEL_OP(Tensor) conv1d(const Tensor& x, const Tensor& weight, const Tensor& bias, const ConvOptions& options) {
    return detail::conv("conv1d", 1, x, weight, bias, options);
}
REEL_OP(Tensor) conv2d(const Tensor& x, const Tensor& weight, const Tensor& bias, const ConvOptions& options) {
    return detail::conv("conv2d", 2, x, weight, bias, options);
}
REEL_OP(Tensor) conv_transpose1d(const Tensor& x, const Tensor& weight, const Tensor& bias,
                                 const ConvTransposeOptions& options) {
    return detail::conv_transpose("conv_transpose1d", 1, x, weight, bias, options);
}
REEL_OP(Tensor) conv_transpose2d(const Tensor& x, const Tensor& weight, const Tensor& bias,
                                 const ConvTransposeOptions& options) {
    return detail::conv_transpose("conv_transpose2d", 2, x, weight, bias, options);
}
REEL_END_OPS(Convolution)

} // namespace reel
#endif
