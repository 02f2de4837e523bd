// Kur's layers that only rearrange.
#pragma once

#include "layers.hpp"

namespace reel::cli::layers {

inline Layer identity() {
    return unary([](const Tensor& x) { return x; });
}

inline Layer flatten(const Node& node, const Tensor&) {
    node.allow_keys({});
    return unary([](const Tensor& x) { return x.rank() == 1 ? unsqueeze(x, 1) : reel::flatten(x, 1); });
}

inline Layer expand(const Node& node, const Tensor& example) {
    const int64_t axis = axis_after_batch(main_argument(node, {"dimension"}), example.rank());
    return unary([=](const Tensor& x) { return unsqueeze(x, axis); });
}

inline Layer squeeze(const Node& node, const Tensor& example) {
    const int64_t axis = axis_after_batch(main_argument(node, {"dimension"}), example.rank() - 1);
    if (example.size(axis) != 1)
        node.fail("that axis of ", batched(example.shape().erased(0)), " has a size other than 1");
    return unary([=](const Tensor& x) { return reel::squeeze(x, axis); });
}

inline Layer transpose(const Node& node, const Tensor& example) {
    const Node stated = main_argument(node, {"axes", "include_batch"});
    Axes axes = sizes(stated, 0);
    if (!option(node, "include_batch").bool_or(false)) {
        for (int i = 0; i < axes.rank(); ++i) ++axes[i];
        axes = axes.inserted(0, 0);
    }
    if (axes[0] != 0) stated.fail("moving the batch axis is a feature of Kur's that reel lacks");
    bool complete = axes.rank() == example.rank();
    for (int axis = 0; axis < example.rank(); ++axis) complete = complete && std::ranges::count(axes, axis) == 1;
    if (!complete)
        stated.fail("must name each axis of ", batched(example.shape().erased(0)),
                    " once; 0 is the first after the batch");
    return unary([=](const Tensor& x) { return permute(x, axes); });
}

inline Layer repeat(const Node& node, const Tensor&) {
    const int64_t count = main_argument(node, {"count"}).as_integer(1, largest);
    return unary([=](const Tensor& x) { return reel::expand(unsqueeze(x, 1), x.shape().inserted(1, count)); });
}

/// Around the layers of `parallel`: the steps become samples, and then steps again.
inline Layer fold_steps() {
    return unary([](const Tensor& x) { return reel::flatten(x, 0, 1); });
}
inline Layer unfold_steps(int64_t steps) {
    return unary([=](const Tensor& x) { return reshape(x, x.shape().erased(0).inserted(0, steps).inserted(0, -1)); });
}

} // namespace reel::cli::layers
