// The passes, in their order. Each takes time in proportion to the graph.
#pragma once

#include <reel/graph/fusion/chains.hpp>
#include <reel/graph/fusion/embedded_recurrence.hpp>
#include <reel/graph/fusion/epilogues.hpp>
#include <reel/graph/fusion/pooled_gradients.hpp>
#include <reel/graph/fusion/turning.hpp>
#include <reel/graph/fusion/updates.hpp>
#include <reel/graph/simplify.hpp>
#include <reel/graph/untape.hpp>

namespace reel::detail::ir {

REEL_ON_DEMAND void optimize(Graph& graph) {
    remove_dead_nodes(graph);
    // Inlining a function shows the differentiated calls within it.
    constexpr int most_rounds = 4;
    for (int round = 0; round < most_rounds && has_calls(graph); ++round) {
        untape_calls(graph);
        inline_calls(graph);
        remove_dead_nodes(graph);
    }
    fold_constants(graph);
    merge_common_nodes(graph);
    remove_dead_nodes(graph);
    fuse_embedded_recurrences(graph);
    fuse_pooled_gradients(graph);
    remove_dead_nodes(graph);
    turn_activations(graph);
    fuse_updates(graph);
    fuse_epilogues(graph);
    remove_dead_nodes(graph);
    fuse_chains(graph);
}

} // namespace reel::detail::ir
