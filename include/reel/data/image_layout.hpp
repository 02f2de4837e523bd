// Tells which axes of a tensor are an image's height, width and channels.
#pragma once

#include <reel/core/tensor.hpp>

namespace reel::image {

/// [..., C, H, W], [..., H, W, C] or [..., H, W]. Any axes before those count the images.
enum class Layout : std::uint8_t { from_shape, channels_first, channels_last, no_channels };

struct LayoutOptions {
    Layout layout = Layout::from_shape;
};

} // namespace reel::image

#if REEL_DEFINITIONS
#include <reel/core/primitives.hpp>
#include <reel/cpu/image_planes.hpp>

namespace reel::detail {

inline cpu::ImageAxes image_axes(const char* op, const Tensor& x, image::Layout layout) {
    using enum image::Layout;
    constexpr int64_t most_channels = 4;
    const Sizes& shape = x.layout().shape;
    const int rank = x.rank();
    if (rank < 2) fail(op, "an image has a height and a width, but the shape is ", x.shape(), "; reshape it");
    if (rank == 2 || layout == no_channels) return {rank - 2, cpu::ImageAxes::none};
    if (layout == from_shape && shape.back() <= most_channels) {
        if (shape[rank - 3] <= most_channels)
            fail(op, x.shape(),
                 " may have its channels first or last; give the option .layout = "
                 "image::Layout::channels_first or channels_last");
        layout = channels_last;
    }
    return layout == channels_last ? cpu::ImageAxes{rank - 3, rank - 1} : cpu::ImageAxes{rank - 2, rank - 3};
}

/// An image op's first attributes are the axes of height and channels, and the result's height and width.
inline cpu::ImageAxes image_axes(const Attributes& attributes) {
    return {static_cast<int>(attributes.ints[0]), static_cast<int>(attributes.ints[1])};
}

inline View resized_images(const Call& call) {
    return image_axes(call.attributes).resized(call[0], call.attributes.ints[2], call.attributes.ints[3]);
}

/// A `key` is the op's second input.
inline Tensor apply_to_images(const Op& op, const Tensor& x, const Attributes& attributes, const Tensor& key = {}) {
    const bool fits = x.numel() == 0 || image_axes(attributes).has_dense_rows(x.layout());
    const Tensor dense = fits ? Tensor() : contiguous(x), *const inputs[] = {fits ? &x : &dense, &key};
    return apply(op, LeanSpan(inputs, key.defined() ? 2 : 1), attributes, Overwrite::nothing);
}

/// The attributes of `b`, for a result of its input's size.
inline Attributes back_to_input_size(const Backward& b) {
    Attributes back = b.attributes;
    back.ints[2] = b.input_shape(0)[image_axes(back).height];
    back.ints[3] = b.input_shape(0)[image_axes(back).width()];
    return back;
}

} // namespace reel::detail
#endif
