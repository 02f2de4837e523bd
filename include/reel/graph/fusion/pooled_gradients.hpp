// The gradient of max pooling is mostly zeros. What follows it can work on the few values and their positions instead.
#pragma once

#include <reel/cpu/conv/pooled.hpp>
#include <reel/graph/uses.hpp>
#include <reel/ops/resizing.hpp>

namespace reel::detail::ir {

template <class OnDemand = void>
class PooledGradientFusion {
public:
    explicit PooledGradientFusion(Graph& graph) : graph_(graph), uses_(graph) {}

    void run() {
        for (Node& node : graph_.nodes) {
            if (!is_op(node, "max_pool", "gradient") || graph_.layout(node.outputs[0]).device.is_cuda()) continue;
            // With dilation, a window may lie in the padding, and have no position.
            const Resizing plan = resizing_of(node.attributes);
            if (!plan.transposed || plan.rows.dilation * plan.columns.dilation > 1 || put_after_relu(node)) continue;
            for (const uint32_t reader : uses_.readers(node.outputs[0]))
                bypass(node, graph_.nodes[reader], plan.channels_last);
        }
    }

private:
    /// If a ReLU came before the pooling, its gradient needs only the maxima. The two nodes trade places.
    bool put_after_relu(Node& spread) {
        const uint32_t next = uses_.sole_reader(spread.outputs[0]), source = uses_.producer(spread.inputs[1]);
        if (next == no_id || source == no_id) return false;
        Node& relu = graph_.nodes[next];
        const Node& pooling = graph_.nodes[source];
        if (!is_op(relu, "relu", "gradient") || !is_op(pooling, "max_pool") || relu.inputs[1] != pooling.inputs[0] ||
            !same_layout(graph_.layout(relu.outputs[0]), graph_.layout(spread.outputs[0])))
            return false;
        const Id upstream = spread.inputs[0], result = relu.outputs[0];
        relu.inputs[0] = upstream;
        relu.inputs[1] = pooling.outputs[0];
        spread.inputs[0] = relu.outputs[0] = graph_.add_value({graph_.layout(pooling.outputs[0])});
        spread.outputs[0] = result;
        std::swap(spread, relu);
        return true;
    }

    /// For the gradients of a convolution's bias and weights.
    void bypass(const Node& spread, Node& reader, bool channels_last) const {
        constexpr int64_t all_but_channels = 0b1101;
        if (is_op(reader, "sum", "floating") && reader.attributes.ints[0] == all_but_channels)
            reader.inputs[0] = spread.inputs[0];
        if (!is_op(reader, "conv", "weights") || reader.inputs[1] != spread.outputs[0] || !channels_last) return;
        const View &y = graph_.layout(reader.inputs[1]), &pooled = graph_.layout(spread.inputs[0]);
        if (!cpu::conv::pooled_weights_pay(Convolution::from(reader.attributes.ints), graph_.layout(reader.outputs[0]),
                                           y, pooled))
            return;
        reader.attributes.ints.push_back(y.shape[2]);
        reader.attributes.ints.push_back(y.shape[3]);
        reader.inputs[1] = spread.inputs[0];
        reader.inputs.push_back(spread.inputs[1]);
    }

    Graph& graph_;
    const Uses uses_;
};

/// Remove dead nodes next.
REEL_ON_DEMAND void fuse_pooled_gradients(Graph& graph) { PooledGradientFusion<>(graph).run(); }

} // namespace reel::detail::ir
