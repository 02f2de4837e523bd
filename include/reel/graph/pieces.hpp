// Runs a graph a piece at a time, and keeps each value until its last use.
#pragma once

#include <reel/graph/call.hpp>
#include <reel/graph/uses.hpp>

namespace reel::detail::ir {

REEL_ON_DEMAND class Pieces {
public:
    Pieces(const Graph& graph, const Uses& uses)
        : graph_(graph), values_(graph.values.size()), uses_left_(graph.values.size()) {
        for (Id id = 0; id < graph.values.size(); ++id) {
            values_[id] = Tensor(graph.values[id].constant);
            uses_left_[id] = static_cast<uint32_t>(uses.readers(id).size());
        }
        for (const Id id : graph.outputs) ++uses_left_[id];
    }

    /// `x` has the input's layout.
    void give(Id input, const Tensor& x) {
        if (uses_left_[input] > 0) values_[input] = x;
    }

    /// Once for each time that the value is an output of the graph.
    Tensor take(Id output) { return --uses_left_[output] > 0 ? values_[output] : std::move(values_[output]); }

    /// The nodes are in order, and all else that they read is there. They are optimised as a graph of their own.
    void run(const LeanVector<uint32_t>& nodes) {
        Graph piece;
        Index local;
        LeanVector<Id> made, results;
        Tensors inputs, outputs;
        for (const uint32_t position : nodes) {
            Node node = graph_.nodes[position];
            for (Id& id : node.inputs) {
                const auto [entry, is_new] = local.try_emplace(id, piece.values.size());
                if (is_new) piece.add_value(graph_.values[id]);
                if (is_new && !graph_.values[id].constant) {
                    piece.inputs.push_back(entry->second);
                    inputs.push_back(values_[id]);
                }
                take(std::exchange(id, entry->second));
            }
            for (Id& id : node.outputs) {
                made.push_back(id);
                id = local[made.back()] = piece.add_value(graph_.values[made.back()]);
            }
            const std::string& scope = graph_.scopes[node.scope];
            if (piece.scopes.empty() || piece.scopes.back() != scope) piece.scopes.push_back(scope);
            node.scope = static_cast<uint32_t>(piece.scopes.size() - 1);
            piece.nodes.push_back(std::move(node));
        }
        for (const Id id : made) {
            if (uses_left_[id] == 0) continue;
            piece.outputs.push_back(local[id]);
            results.push_back(id);
        }
        optimize(piece);
        Program(std::move(piece)).run(inputs, outputs);
        for (size_t i = 0; i < results.size(); ++i) values_[results[i]] = std::move(outputs[i]);
    }

private:
    const Graph& graph_;
    Tensors values_;
    LeanVector<uint32_t> uses_left_;
};

} // namespace reel::detail::ir
