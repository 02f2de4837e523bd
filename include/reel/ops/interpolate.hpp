#pragma once

#include <reel/core/tensor.hpp>

namespace reel {

/// `linear` is for one axis and `bilinear` for two.
enum class InterpolateMode : std::uint8_t { nearest, linear, bilinear };

/// One factor for all axes, or one for each: `2`, `{1.5, 2}`.
struct ScaleFactor {
    ScaleFactor() = default;
    ScaleFactor(double both) : count(1), factors{both, both} {}
    ScaleFactor(double height, double width) : count(2), factors{height, width} {}
    int count = 0;
    double factors[2] = {};
};

struct InterpolateOptions {
    /// Give one of these two. A scaled size is rounded down.
    Shape size = {};
    ScaleFactor scale_factor = {};
    InterpolateMode mode = InterpolateMode::nearest;
    /// The centres of the corner elements stay in place, and not their outer edges.
    bool align_corners = false;
};

/// Resizes the last axis of [batch, channels, length], or the last two of [batch, channels, height, width].
[[nodiscard]] Tensor interpolate(const Tensor& x, const InterpolateOptions& options);

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/ops/resizing.hpp>

namespace reel {

REEL_BEGIN_OPS(Interpolate)
REEL_OP(Tensor) interpolate(const Tensor& x, const InterpolateOptions& options) {
    using namespace detail;
    constexpr const char* op = "interpolate";
    const int axes = x.rank() - 2, factors = options.scale_factor.count;
    const bool nearest = options.mode == InterpolateMode::nearest;
    if (axes != 1 && axes != 2)
        fail(op, "the input must be [batch, channels, length] or [batch, channels, height, width], but is ", x.shape());
    if (!nearest && (options.mode == InterpolateMode::linear) != (axes == 1))
        fail(op, "the mode for an input of shape ", x.shape(), " is nearest or ", axes == 1 ? "linear" : "bilinear");
    if (nearest && options.align_corners) fail(op, "align_corners is for the modes linear and bilinear");
    if (options.size.empty() == (factors == 0)) fail(op, "give either size or scale_factor");
    if (factors > axes) fail(op, "scale_factor must be one number for an input of shape ", x.shape());

    ResizingCall call(op, x, axes);
    for (int i = 0; i < axes; ++i) {
        AxisResizing& axis = call.axis(i);
        const double factor = options.scale_factor.factors[i], inputs = axis.inputs, scaled = inputs * factor;
        if (factors && !(scaled >= 1 && scaled <= INT32_MAX))
            fail(op, "scale_factor ", factor, " turns a size of ", inputs, " into ", scaled,
                 ", which must be from 1 to 2^31 - 1");
        axis.kind = nearest ? AxisResizing::nearest : AxisResizing::linear;
        axis.outputs = factors ? static_cast<int>(scaled) : call.option("size", options.size, i, 1);
        axis.aligns_corners = options.align_corners;
        if (options.align_corners)
            axis.scale = axis.outputs > 1 ? (inputs - 1) / (axis.outputs - 1) : 0;
        else
            axis.scale = factors ? 1 / factor : inputs / axis.outputs;
    }
    return call.resample();
}
REEL_END_OPS(Interpolate)

} // namespace reel
#endif
