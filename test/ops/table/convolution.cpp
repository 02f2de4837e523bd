#include "../harness/row.hpp"

#include <reel/ops/convolution.hpp>

#include <algorithm>

namespace reel::testing {
namespace {

struct Options {
    Shape kernel, stride, padding, dilation, output_padding;
};

Options draw_options(Draw& d, int axes) {
    Options o;
    const bool three_by_three = d.one_in(3);
    for (int axis = 0; axis < axes; ++axis) {
        o.kernel.push_back(three_by_three ? 3 : d.integer(1, 5));
        o.stride.push_back(three_by_three ? 1 : d.pick({1, 1, 2, 2, 3}));
        o.padding.push_back(d.pick({0, 0, 1, 1, 2, 4}));
        o.dilation.push_back(three_by_three ? 1 : d.pick({1, 1, 1, 2, 3}));
        o.output_padding.push_back(d.integer(0, std::max(o.stride.back(), o.dilation.back()) - 1 + d.mistake()));
    }
    return o;
}

template <int axes, bool transposed, bool same = false>
void layer(Draw& d) {
    const Options o = draw_options(d, axes);
    const Shape sizes = d.sizes(axes + 2);
    const bool depthwise = d.one_in(5);
    // Long sums would only make the test slow, so channels beyond these go to the batch.
    const int64_t channels = std::clamp<int64_t>(sizes[1], 1, 70),
                  groups = depthwise ? channels : d.pick({1, 1, 1, 2, 3});
    const int64_t inputs = detail::ceil_div(channels, groups);
    const int64_t outputs =
        depthwise ? d.pick({1, 1, 2}) : std::min<int64_t>(d.pick({1, 3, 6, 16, 21, 40}), 4 * channels);
    Shape shape{sizes[0] * (sizes[1] > 0) * std::max<int64_t>(sizes[1] / 400, 1), groups * inputs + d.mistake()};
    Shape weight = transposed ? Shape(groups * inputs, outputs) : Shape(groups * outputs, inputs);
    for (int axis = 0; axis < axes; ++axis) {
        const int64_t window = (o.kernel[axis] - 1) * o.dilation[axis] + 1, spare = window - 2 * o.padding[axis];
        const int64_t least =
            transposed ? 1 + detail::ceil_div(std::max<int64_t>(1 - spare, 0), o.stride[axis]) : spare;
        if (sizes[2 + axis] == 0) shape[0] = 0;
        shape.push_back(std::max({sizes[2 + axis], same ? 1 : least, int64_t{1}}));
        weight.push_back(o.kernel[axis]);
    }
    d.tensor("x", shape[0] == 1 && d.flag() ? shape.erased(0) : shape);
    d.tensor("weight", weight);
    d.one_in(3) ? d.none("bias") : d.tensor("bias", groups * outputs + d.mistake());
    d.set("stride", same ? Shape(1 + d.mistake()) : o.stride);
    d.set("padding", o.padding);
    d.set("output_padding", o.output_padding);
    d.set("dilation", o.dilation);
    d.set("groups", groups);
}

/// From medium sizes on, these take Winograd's method.
void many_channels(Draw& d) {
    const Shape sizes = d.sizes(2);
    const int64_t count = sizes[0] * sizes[1], side = count > 1000 ? 24 : 3;
    const int64_t inputs = count > 1000 ? d.integer(16, 70) : d.integer(1, 3),
                  outputs = count > 1000 ? d.integer(16, 70) : d.integer(1, 3);
    const int64_t height = d.integer(side / 2, side), width = d.integer(side / 2, side);
    d.tensor("x", {std::min<int64_t>(count, 2), inputs, height, width});
    const int64_t taps = d.pick({3, 3, 5});
    d.tensor("weight", {outputs, inputs, taps, taps});
    d.flag() ? d.none("bias") : d.tensor("bias", outputs);
}

ConvOptions options(const Arguments& a, const Padding& padding) {
    return {a.shape("stride"), padding, a.shape("dilation"), a.integer("groups")};
}

ConvTransposeOptions transposed_options(const Arguments& a) {
    return {a.shape("stride"), a.shape("padding"), a.shape("output_padding"), a.integer("groups"), a.shape("dilation")};
}

Row summed(Row row) {
    row.ulps(16);
    if (row.name.find("2d") != std::string::npos)
        row.ulps(96).differs(
            "Winograd's method rounds a huge weight also where it meets only padding",
            "weight.shape[2:] in ((3, 3), (4, 4), (5, 5)) and weight.shape[1] >= 8 and weight.double().abs() == 2**14");
    return row.shares_sums()
        .differs("integers are refused", "not x.is_floating_point()")
        .differs("a bias of another dtype is refused", "bias is not None and bias.dtype != x.dtype")
        .differs("PyTorch's methods disagree on whether padding multiplies an infinite weight", "~weight.isfinite()");
}

Rows rows() {
    return {
        summed(row("conv1d", CALL(conv1d(a["x"], a["weight"], a["bias"], options(a, a.shape("padding")))),
                   "F.conv1d(x, weight, bias, stride, padding, dilation, groups)", layer<1, false>)),
        summed(row("conv2d", CALL(conv2d(a["x"], a["weight"], a["bias"], options(a, a.shape("padding")))),
                   "F.conv2d(x, weight, bias, stride, padding, dilation, groups)", layer<2, false>)),
        summed(row("conv2d to the same size", CALL(conv2d(a["x"], a["weight"], a["bias"], options(a, "same"))),
                   "F.conv2d(x, weight, bias, stride, 'same', dilation, groups)", layer<2, false, true>)),
        summed(row("conv2d of many channels", CALL(conv2d(a["x"], a["weight"], a["bias"], {.padding = "same"})),
                   "F.conv2d(x, weight, bias, 1, 'same')", many_channels)),
        summed(row("conv_transpose1d", CALL(conv_transpose1d(a["x"], a["weight"], a["bias"], transposed_options(a))),
                   "F.conv_transpose1d(x, weight, bias, stride, padding, output_padding, groups, dilation)",
                   layer<1, true>)),
        summed(row("conv_transpose2d", CALL(conv_transpose2d(a["x"], a["weight"], a["bias"], transposed_options(a))),
                   "F.conv_transpose2d(x, weight, bias, stride, padding, output_padding, groups, dilation)",
                   layer<2, true>)),
    };
}

const Family family(rows);

} // namespace
} // namespace reel::testing
