// A file holds no C++. Where a gradient needs some, a loaded graph refuses to be differentiated.
#pragma once

#include <reel/graph/function.hpp>
#include <reel/graph/hub.hpp>

namespace reel::detail::saved {

/// On the tape, it stands between a function's results and all its sources.
REEL_ON_DEMAND inline constinit const Op lost_gradient_op{
    .name = "loaded graph", .rule = nullptr, .gradient = [](const Backward&, int) -> Tensor {
        fail("backward", "this loaded graph has no gradient: it was traced with a custom gradient, a hook or a tracked "
                         "tensor from outside, which no file can hold");
    }};

/// A variable's own hooks run outside any function but the outermost.
REEL_ON_DEMAND bool loses_gradient(const ir::Function& function, bool is_outermost) {
    ir::Index seen;
    for (const auto& [source, input] : function.sources) {
        seen[source->sequence];
        if (input == ir::no_id && is_outermost && source->extras && source->extras->hooks) return true;
    }
    // A tracked constant leads to a tape that the graph knows nothing of.
    const ir::Graph& graph = function.graph;
    for (const ir::Node& node : graph.nodes)
        for (size_t i = 0; i < node.inputs.size() && !function.sources.empty(); ++i)
            if (node.differentiable[i] && graph.values[node.inputs[i]].constant) return true;
    LeanVector<ir::TapeNode*> pending;
    const auto reach = [&](const Ref<ir::TapeNode>& node) {
        if (node && seen.try_emplace(node->sequence).second) pending.push_back(node.get());
    };
    for (size_t i = 0; i < graph.outputs.size(); ++i) {
        if (function.output_tapes[i] && graph.values[graph.outputs[i]].constant) return true;
        reach(function.output_tapes[i]);
    }
    while (!pending.empty()) {
        ir::TapeNode& node = *pending.back();
        pending.pop_back();
        const Extras* const extras = node.extras.get();
        if (node.op == &lost_gradient_op<> ||
            (extras && (extras->hooks || (extras->gradients && node.op != &ir::hub_op))))
            return true;
        for (const Edge& edge : node.edges()) reach(edge.source);
    }
    return false;
}

} // namespace reel::detail::saved
