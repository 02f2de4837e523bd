// Takes out of tensors and ops what depends on this build, this machine or its threads.
#pragma once

#include <reel/graph/function.hpp>
#include <reel/ops/recurrent_op.hpp>
#include <reel/ops/resizing.hpp>
#include <reel/saved/document.hpp>

namespace reel::detail::saved {

inline void require_on_host(const View& layout) {
    if (layout.device.is_cuda())
        fail("graph", "works on ", layout.device,
             ", but a file holds graphs for the CPU; move the model and the "
             "inputs with .to(Device::cpu()), and trace again");
}

/// The same order in memory and the same repeats.
REEL_ON_DEMAND Tensor without_gaps(const Tensor& x) {
    require_on_host(x.layout());
    const View own = without_repeats(x.layout());
    if (own.dense()) return x;
    Sizes strides = own.strides;
    int64_t extent = 1;
    for (const int64_t axis : own.memory_order()) strides[axis] = std::exchange(extent, extent * own.shape[axis]);
    Tensor copy(new_array(own.shape, own.dtype));
    View& view = copy.array()->view;
    cpu::copy(view = view.restrided(own.shape, strides), own);
    return expand(copy, x.shape());
}

REEL_ON_DEMAND void describe_op(const ir::Node& traced, Node& node) {
    const std::string_view name = traced.op->name, variant = traced.op->variant ? traced.op->variant : "";
    if (variant.starts_with("custom"))
        fail(name, "is an op of your own, whose code no file can hold; write it in reel's ops");
    node.op = id_of(*traced.op);
    node.overwrites = traced.overwrite == Overwrite::first;
    node.round = traced.round;
    Attributes attributes = traced.attributes;
    // The input that only this build's kernels understand, and which the loader wants from the forward op.
    const Operand* private_input = nullptr;
    if (name == "cat") {
        // Less the table of starts, and the attribute that goes with it.
        std::move(node.inputs.begin() + 1, node.inputs.end(), node.inputs.begin());
        node.inputs.pop_back();
        attributes.ints.resize(1);
    } else if (name == "max_pool" || name == "resample") {
        Resizing plan = resizing_of(attributes);
        integers_of(plan, [&](int64_t number) { node.ints.push_back(number); });
        attributes = {{}, {plan.rows.scale, plan.columns.scale}};
        if (!variant.empty()) private_input = &node.inputs[1];
    } else if (name == "lstm" || name == "gru") {
        const RecurrentLayer layer = layer_of(attributes);
        attributes = {{layer.directions, +layer.batch_major, +layer.saves}};
        if (variant.empty())
            node.results[1].shape = {};
        else
            private_input = &node.inputs[input_count_of(layer)];
    }
    if (private_input && private_input->is_constant)
        fail(name, "its gradient is in the graph, but it ran before the trace; call it inside the traced function");
    for (const int64_t number : attributes.ints) node.ints.push_back(number);
    std::copy_n(attributes.reals, std::size(node.reals), node.reals);
}

} // namespace reel::detail::saved
