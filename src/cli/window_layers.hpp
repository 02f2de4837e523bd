// Kur's convolutions and pools.
#pragma once

#include "layers.hpp"

#include <reel/nn/convolution.hpp>
#include <reel/ops/pad.hpp>
#include <reel/ops/pooling.hpp>

namespace reel::cli::layers {

/// Where a convolution or a pool looks.
struct Window {
    Shape size, strides, padding;
    /// For `pad`: "same" puts the odd element at the end, which no op's padding can. Empty if there is none.
    Shape uneven;

    Window(const Node& extent, const Node& node, const Tensor& example, const char* usual_border)
        : size(sizes(extent)) {
        const int axes = size.rank();
        if (axes > 2) extent.fail("more than two axes are a feature of Kur's that reel lacks");
        if (example.rank() != axes + 2)
            extent.fail("a size of ", size, " needs an input of [batch, ", axes == 1 ? "length" : "height, width",
                        ", channels], but it is ", batched(example.shape().erased(0)),
                        example.rank() == axes + 1         ? "; `expand: -1` adds a channel"
                        : axes == 1 && example.rank() == 4 ? "; images need two sizes, as in [3, 3]"
                                                           : "");
        const Node steps = option(node, "strides"), border = option(node, "border");
        strides = steps.given() ? sizes(steps) : Shape(1);
        if (!steps.is_list() && axes == 2) strides.push_back(strides[0]);
        if (strides.rank() != axes) steps.fail("must be one number, or a list as long as the size, ", size);
        const bool same = (border.given() ? border.as_choice({"same", "valid"}) : usual_border) == "same";
        bool even = true;
        for (int axis = 0; axis < axes; ++axis) {
            const int64_t length = example.size(axis + 1), stride = strides[axis];
            const int64_t total = same ? std::max<int64_t>((length - 1) / stride * stride + size[axis] - length, 0) : 0;
            if (length + total < size[axis])
                extent.fail("a size of ", size, " does not fit into the input, ", batched(example.shape().erased(0)));
            padding.push_back(total / 2);
            uneven = uneven.inserted(0, total - total / 2).inserted(0, total / 2);
            even = even && total % 2 == 0;
        }
        (even ? uneven : padding) = even ? Shape() : Shape(0);
    }

    Tensor channels_first(const Tensor& x, double filling = 0) const {
        const Tensor moved = movedim(x.to(f32), -1, 1);
        return uneven.empty() ? moved : pad(moved, uneven, {.value = filling});
    }
};

inline Layer convolution(const Node& node, const Tensor& example) {
    node.allow_keys({"kernels", "size", "strides", "border"}, {"separable", "highway", "bias"});
    const Window window(node["size"], node, example, "same");
    const int64_t channels = example.size(-1), kernels = node["kernels"].as_integer(1, largest);
    const nn::ConvLayerOptions options{.stride = window.strides, .padding = window.padding};
    const auto use = [&](const auto& layer) {
        return unary([=](const Tensor& x) { return movedim(layer(window.channels_first(x)), 1, -1); }, layer);
    };
    return window.size.rank() == 1 ? use(nn::Conv1d(channels, kernels, window.size, options))
                                   : use(nn::Conv2d(channels, kernels, window.size, options));
}

inline Layer pool(const Node& node, const Tensor& example) {
    const Window window(main_argument(node, {"size", "strides", "type", "border"}), node, example, "valid");
    const Node type = option(node, "type");
    const bool line = window.size.rank() == 1;
    if (!type.given() || type.as_choice({"max", "average"}) == "max")
        return unary([=](const Tensor& x) {
            return movedim((line ? max_pool1d : max_pool2d)(window.channels_first(x, -HUGE_VAL), window.size,
                                                            {.stride = window.strides, .padding = window.padding}),
                           1, -1);
        });
    const auto average = [=](const Tensor& x) {
        return movedim((line ? avg_pool1d : avg_pool2d)(
                           window.channels_first(x), window.size,
                           {.stride = window.strides, .padding = window.padding, .count_include_pad = false}),
                       1, -1);
    };
    if (window.uneven.empty()) return unary(average);
    const Tensor share_inside = average(ones(example.shape().erased(0).inserted(0, 1)));
    return unary([=](const Tensor& x) { return average(x) / share_inside.to(x.device()); });
}

} // namespace reel::cli::layers
