// How a convolution's kernel moves over an image, as every device's code sees it.
#pragma once

#include <reel/base/shape.hpp>

namespace reel::detail {

/// Along one axis, tap t of output position p reads input position `p * stride + t * dilation - padding`. Any position
/// outside the input holds zero, so the sizes of the two images imply the padding at the far end.
struct Slide {
    int64_t stride = 1, padding = 0, dilation = 1;

    /// How many input positions lie from the first tap of the first output to the last tap of the last.
    int64_t reach(int64_t outputs, int64_t taps) const { return (outputs - 1) * stride + (taps - 1) * dilation + 1; }
};

struct Convolution {
    Slide down, across;
    int64_t groups = 1;

    /// From an op's attributes, which start with these numbers.
    static Convolution from(const Sizes& n) { return {{n[0], n[1], n[2]}, {n[3], n[4], n[5]}, n[6]}; }
};

/// A convolution ties x [batch, inputs, ...], weights [outputs, inputs / groups, ...] and y [batch, outputs, ...].
/// Computing y is the convolution itself. Computing x or the weights, from a gradient in place of y, gives theirs.
enum class Unknown : std::uint8_t { x, weights, y };

/// The strides of [batch, channels, height, width] with the channels innermost.
inline Sizes channels_last(const Sizes& shape) { return {shape.product(1, 4), 1, shape[3] * shape[1], shape[1]}; }

} // namespace reel::detail
