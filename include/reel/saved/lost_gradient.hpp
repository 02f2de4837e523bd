// A file holds no C++. Where a gradient needs some, a loaded graph refuses to be differentiated.
#pragma once

#include <reel/graph/function.hpp>
#include <reel/graph/hub.hpp>

namespace reel::detail::saved {

/// On the tape, it stands between a function's results and all its sources.
REEL_ON_DEMAND REEL_EXPORT inline constinit const Op lost_gradient_op{
    .name = "loaded graph", .rule = nullptr, .gradient = [](const Backward&, int) -> Tensor {
        fail("backward", "this loaded graph has no gradient: it was traced with a custom gradient, a hook or a tracked "
                         "tensor from outside, which no file can hold");
    }};

/// Such a constant leads to a tape that the graph knows nothing of.
REEL_ON_DEMAND bool tracks_a_constant(const ir::Function& function) {
    const ir::Graph& graph = function.graph;
    for (const ir::Node& node : graph.nodes)
        for (size_t i = 0; i < node.inputs.size(); ++i)
            if (node.differentiable[i] && graph.values[node.inputs[i]].constant) return true;
    for (size_t i = 0; i < graph.outputs.size(); ++i)
        if (function.output_tapes[i] && graph.values[graph.outputs[i]].constant) return true;
    return false;
}

REEL_ON_DEMAND bool loses_gradient(const ir::Function& function, bool is_outermost, bool has_variables) {
    if (function.sources.empty()) return false;
    // That tape may end at a variable of the graph, but at none of its inputs.
    if ((has_variables || !is_outermost) && tracks_a_constant(function)) return true;
    ir::Index seen;
    for (const auto& [source, input] : function.sources) {
        seen[source->sequence];
        // A variable's own hooks run outside any function but the outermost.
        if (input == ir::no_id && is_outermost && source->extras && source->extras->hooks) return true;
    }
    LeanVector<ir::TapeNode*> pending;
    const auto reach = [&](const Ref<ir::TapeNode>& node) {
        if (node && seen.try_emplace(node->sequence).second) pending.push_back(node.get());
    };
    for (const Ref<ir::TapeNode>& output : function.output_tapes) reach(output);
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
