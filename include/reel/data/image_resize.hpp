#pragma once

#include <reel/data/image_layout.hpp>

namespace reel::image {

/// PyTorch's modes. `nearest` takes the pixel under each result's corner, and `nearest_exact` that under its centre.
enum class Interpolation : std::uint8_t { bilinear, nearest, nearest_exact };

struct ResizeOptions {
    Interpolation mode = Interpolation::bilinear;
    /// Whether bilinear shrinking averages all the pixels that a result covers, as Pillow does.
    bool antialias = true;
    Layout layout = Layout::from_shape;
};

/// The dtype stays. Bilinear takes u8, f32 and f64; the nearest modes take any.
[[nodiscard]] Tensor resize(const Tensor& x, int64_t height, int64_t width, const ResizeOptions& options = {});

} // namespace reel::image

namespace reel::detail {

/// Resizes the top left `rows` x `cols` of a decoded u8 [C, H, W], which may end inside its last pixels. The result is
/// contiguous, which costs nothing here, and spares a batch the sorting of the channels.
Tensor resize_decoded(const Tensor& x, double rows, double cols, int64_t height, int64_t width);

} // namespace reel::detail

#if REEL_DEFINITIONS
#include <reel/cpu/resize.hpp>

namespace reel {
namespace detail {

/// The last attribute is the filter.
template <bool adjoint>
void resize_kernel(const Call& call, const View& out) {
    const View &x = call[0], &source = adjoint ? out : x, &resized = adjoint ? x : out;
    const cpu::ImageAxes axes = image_axes(call.attributes);
    const auto filter = static_cast<cpu::Filter>(call.attributes.ints.back());
    const cpu::Stretch down{source.shape[axes.height], resized.shape[axes.height], filter};
    const cpu::Stretch across{source.shape[axes.width()], resized.shape[axes.width()], filter};
    if (!adjoint && filter < cpu::Filter::linear)
        return cpu::with_word(x.dtype, [&]<class T>(T) { cpu::resize_nearest<T>(out, x, axes, down, across); });
    if (x.dtype == u8) return cpu::resize_filtered<std::uint8_t>(out, x, axes, down, across, adjoint);
    with_floating_type(x.dtype, [&]<class T>(T) { cpu::resize_filtered<T>(out, x, axes, down, across, adjoint); });
}

template <bool adjoint>
Tensor apply_resize(const Tensor& x, const Attributes& attributes);

/// Resizing is linear, so it and its adjoint are each other's gradients.
template <bool adjoint>
inline constinit const Op image_resize_op{
    .name = "image::resize",
    .rule = resized_images,
    .cpu = resize_kernel<adjoint>,
    .gradient = [](const Backward& b, int) { return apply_resize<!adjoint>(b.upstream, back_to_input_size(b)); },
    .variant = adjoint ? "adjoint" : nullptr};

template <bool adjoint>
Tensor apply_resize(const Tensor& x, const Attributes& attributes) {
    return apply_to_images(image_resize_op<adjoint>, x, attributes);
}

REEL_BEGIN_OPS(ResizeDecoded)
REEL_OP(Tensor) resize_decoded(const Tensor& x, double rows, double cols, int64_t height, int64_t width) {
    if (height == x.size(1) && width == x.size(2)) return x;
    Tensor result(new_array({x.size(0), height, width}, u8));
    constexpr cpu::Filter filter = cpu::Filter::antialiased;
    cpu::resize_filtered<std::uint8_t>(result.layout(), x.layout(), {.height = 1, .channel = 0},
                                       {x.size(1), height, filter, rows}, {x.size(2), width, filter, cols}, false);
    return result;
}
REEL_END_OPS(ResizeDecoded)

} // namespace detail

namespace image {

REEL_BEGIN_OPS(Resize)
REEL_OP(Tensor) resize(const Tensor& x, int64_t height, int64_t width, const ResizeOptions& options) {
    using namespace detail;
    const char* const op = "image::resize";
    const cpu::ImageAxes axes = image_axes(op, x, options.layout);
    const int64_t rows = x.shape()[axes.height], cols = x.shape()[axes.width()];
    if (std::min({height, width, rows, cols}) < 1)
        fail(op, "sizes must be positive, but ", rows, " x ", cols, " pixels are to become ", height, " x ", width);
    const bool bilinear = options.mode == Interpolation::bilinear;
    if (bilinear && x.dtype() != u8 && !is_floating(x.dtype()))
        fail(op, "bilinear needs u8, f32 or f64, not ", x.dtype(),
             "; for labels use .mode = image::Interpolation::nearest");
    if (height == rows && width == cols) return reshape(x, x.shape());
    using enum cpu::Filter;
    const cpu::Filter filter = bilinear                                 ? (options.antialias ? antialiased : linear)
                               : options.mode == Interpolation::nearest ? nearest
                                                                        : nearest_exact;
    return apply_resize<false>(x, {.ints = {axes.height, axes.channel, height, width, static_cast<int>(filter)}});
}
REEL_END_OPS(Resize)

} // namespace image
} // namespace reel
#endif
