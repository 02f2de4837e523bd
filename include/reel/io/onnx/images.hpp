// The rules of convolutions, pooling and interpolation, which all see [batch, channels, height, width].
#pragma once

#include <reel/base/convolution.hpp>
#include <reel/io/onnx/step.hpp>
#include <reel/ops/resizing.hpp>

namespace reel::detail::onnx {

/// The padding after the last input that gives so many outputs: the same as before the first, if that will do.
inline int64_t end_padding(const Slide& slide, int64_t inputs, int64_t outputs, int64_t taps) {
    const int64_t least = slide.reach(outputs, taps) - inputs - slide.padding;
    return least <= slide.padding && slide.padding < least + slide.stride ? slide.padding : std::max<int64_t>(least, 0);
}

inline Value convolution(const Step& s, bool transposed) {
    const auto [down, across, groups] = Convolution::from(s.ints);
    const Sizes &image = s.shape(transposed), &kernel = s.shape(!transposed);
    Shape pads{down.padding, across.padding}, extra;
    Value x = narrowed(s[transposed]);
    for (const int axis : {2, 3}) {
        const Slide& slide = axis == 2 ? down : across;
        const int64_t inputs = image[axis], outputs = s.out.shape[axis];
        int64_t end = transposed ? slide.reach(inputs, kernel[axis]) - slide.padding - outputs
                                 : end_padding(slide, inputs, outputs, kernel[axis]);
        // ONNX Runtime is wrong for an output padding of a whole stride, for which more inputs can stand.
        if (const int64_t more = -end / slide.stride; more > 0) {
            x = node("Pad", {x, x.list({0, more}), {}, x.list(axis)});
            end += more * slide.stride;
        }
        pads.push_back(std::max<int64_t>(end, 0));
        extra.push_back(std::max<int64_t>(-end, 0));
    }
    const Value weight = narrowed(s[!transposed]), bias = narrowed(s.optional(2));
    const Attribute size("kernel_shape", {kernel[2], kernel[3]}), strides("strides", {down.stride, across.stride}),
        dilations("dilations", {down.dilation, across.dilation}), padding("pads", pads), group("group", groups);
    if (!transposed) return node("Conv", {x, weight, bias}, {size, strides, dilations, padding, group});
    return node("ConvTranspose", {x, weight, bias},
                {size, strides, dilations, padding, group, {"output_padding", extra}});
}

/// Any resizing along one axis, by a table of the inputs that each output takes.
template <class T>
Value by_taps(Value x, int axis, const AxisResizing& plan, bool takes_maxima) {
    int taps = 1;
    for (int output = 0; output < plan.outputs; ++output) taps = std::max(taps, plan.reach<T>(output).count);
    Integers positions;
    std::vector<double> weights;
    for (int output = 0; output < plan.outputs; ++output) {
        const Reach reach = plan.reach<T>(output);
        for (int tap = 0; tap < taps; ++tap) {
            const int input = reach.first + (tap < reach.count ? tap * plan.dilation : 0);
            positions.push_back(reach.count > 0 ? input : plan.inputs);
            weights.push_back(tap < reach.count ? plan.weight<T>(output, reach, input) : 0);
        }
    }
    if (plan.kind == AxisResizing::nearest) return gather(x, axis, x.long_list(positions));
    // A dilated window may hold nothing but padding.
    if (std::count(positions.begin(), positions.end(), plan.inputs) > 0)
        x = node("Pad", {x, x.list({0, 1}), x.number(-infinity), x.list(axis)});
    const Value taken = gather(x, axis, reshape(x.long_list(positions), {plan.outputs, taps}));
    if (takes_maxima) return reduce("ReduceMax", taken, axis + 1, false);
    const Shape shape = axis == 2 ? Shape(plan.outputs, taps, 1) : Shape(plan.outputs, taps);
    const Value factors = x.model->constant(copy_of(weights.data(), weights.size(), f64, shape).to(x.dtype));
    return reduce("ReduceSum", where(equals(factors, 0), 0, taken * factors), axis + 1, false);
}

/// Left out if ONNX's pooling has no such windows.
inline Value pooled(Value x, const Resizing& plan, bool takes_maxima) {
    Shape sizes, strides, dilations, pads{plan.rows.padding, plan.columns.padding};
    for (AxisResizing axis : {plan.rows, plan.columns}) {
        if (axis.kind == AxisResizing::adaptive) axis.size = axis.stride = axis.inputs / axis.outputs;
        if (axis.kind == AxisResizing::adaptive && axis.inputs % axis.outputs != 0) return {};
        const int64_t end =
            end_padding({axis.stride, axis.padding, axis.dilation}, axis.inputs, axis.outputs, axis.size);
        if (end >= axis.size || (axis.counts_padding && end > axis.padding) || axis.dilation > axis.inputs) return {};
        sizes.push_back(axis.size);
        strides.push_back(axis.stride);
        dilations.push_back(axis.dilation);
        pads.push_back(end);
    }
    const Attribute last = takes_maxima ? Attribute("dilations", dilations)
                                        : Attribute("count_include_pad", int{plan.columns.counts_padding});
    return node(takes_maxima ? "MaxPool" : "AveragePool", {x},
                {{"kernel_shape", sizes}, {"strides", strides}, {"pads", pads}, last});
}

/// Left out if Resize might sample elsewhere.
inline Value interpolated(Value x, const Resizing& plan, const Shape& shape) {
    const bool nearest = plan.columns.kind == AxisResizing::nearest, aligned = plan.columns.aligns_corners;
    for (const AxisResizing& axis : {plan.rows, plan.columns}) {
        if (!aligned && std::abs(axis.scale * axis.outputs - axis.inputs) > 1e-9) return {};
        for (int output = 0; nearest && output < axis.outputs; ++output)
            if (axis.outputs % axis.inputs != 0 ||
                axis.reach<float>(output).first != output / (axis.outputs / axis.inputs))
                return {};
    }
    const char* const grid = nearest ? "asymmetric" : aligned ? "align_corners" : "half_pixel";
    return node("Resize", {x, {}, {}, x.list(shape)},
                {{"mode", nearest ? "nearest" : "linear"},
                 {"coordinate_transformation_mode", grid},
                 {"nearest_mode", "floor"}});
}

inline Value resized(const Step& s, bool takes_maxima) {
    const Resizing plan = resizing_of(s.op.attributes);
    Value x = s[0];
    if (plan.transposed) x.model->refuse("it is a gradient; export the forward pass alone");
    const bool pools = plan.columns.kind <= AxisResizing::adaptive;
    if (x.dtype == f32)
        if (const Value y = pools ? pooled(x, plan, takes_maxima) : interpolated(x, plan, s.out.shape)) return y;
    const auto along = x.dtype == f32 ? by_taps<float> : by_taps<double>;
    return along(along(x, 2, plan.rows, takes_maxima), 3, plan.columns, takes_maxima);
}

inline constexpr Rule image_rules[] = {
    {"conv", [](const Step& s) { return convolution(s, false); }},
    {"conv_transpose", [](const Step& s) { return convolution(s, true); }},
    {"max_pool", [](const Step& s) { return resized(s, true); }},
    {"resample", [](const Step& s) { return resized(s, false); }},
};

} // namespace reel::detail::onnx
