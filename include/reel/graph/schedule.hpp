// Tells which nodes of a graph can run as its inputs arrive.
#pragma once

#include <reel/graph/uses.hpp>

namespace reel::detail::ir {

/// A node waits for its inputs. Effects also wait for each other, and readers and writers of variables keep their
/// order. All calls of `arrive` together take time in proportion to the graph.
REEL_ON_DEMAND class Schedule {
public:
    explicit Schedule(const Graph& graph)
        : uses(graph), graph_(graph), waiting_(graph.nodes.size()), followers_(graph.nodes.size()),
          arrived_(graph.values.size()) {
        for (uint32_t i = 0; i < graph.nodes.size(); ++i) {
            waiting_[i] = 1; // for the first call
            for (const Id id : graph.nodes[i].inputs) waiting_[i] += !graph.values[id].constant;
        }
        order_effects();
    }

    /// Gives the nodes that these inputs let run, in the graph's order.
    LeanVector<uint32_t> arrive(const LeanVector<Id>& inputs) {
        LeanVector<uint32_t> ready;
        last_inputs_ = inputs;
        last_relieved_ = {};
        const auto relieve = [&](LeanSpan<const uint32_t> nodes) {
            for (const uint32_t node : nodes) {
                last_relieved_.push_back(node);
                if (--waiting_[node] == 0) ready.push_back(node);
            }
        };
        for (uint32_t i = 0; calls_ == 0 && i < waiting_.size(); ++i) relieve({&i, 1});
        ++calls_;
        for (const Id id : inputs) {
            arrived_[id] = true;
            relieve(uses.readers(id));
        }
        for (size_t i = 0; i < ready.size(); ++i) { // NOLINT(modernize-loop-convert): it grows
            for (const Id id : graph_.nodes[ready[i]].outputs) relieve(uses.readers(id));
            relieve(followers_[ready[i]]);
        }
        std::sort(ready.begin(), ready.end());
        return ready;
    }

    /// Takes back the last `arrive`.
    void undo() {
        --calls_;
        for (const Id id : last_inputs_) arrived_[id] = false;
        for (const uint32_t node : last_relieved_) ++waiting_[node];
    }

    bool has(Id id) const {
        const uint32_t producer = uses.producer(id);
        return producer == no_id ? arrived_[id] || graph_.values[id].constant : waiting_[producer] == 0;
    }

    /// The position of an input that a value is waiting for.
    uint32_t awaited_by(Id value) const {
        const LeanVector<uint32_t> of_value(graph_.values.size()), of_node(graph_.nodes.size());
        for (uint32_t i = 0; i < graph_.inputs.size(); ++i) of_value[graph_.inputs[i]] = i;
        for (uint32_t i = 0; i < graph_.nodes.size(); ++i) {
            if (waiting_[i] == 0) continue;
            for (const Id id : graph_.nodes[i].inputs)
                if (!has(id)) of_node[i] = of_value[id];
            for (const Id id : graph_.nodes[i].outputs) of_value[id] = of_node[i];
            for (const uint32_t follower : followers_[i]) of_node[follower] = of_node[i];
        }
        return of_value[value];
    }

    const Uses uses;

private:
    void order_effects() {
        uint32_t last_effect = no_id, last_change = no_id, last_change_of_any = no_id;
        Index last_write, function_reads;
        LeanVector<uint32_t> readers;
        for (uint32_t i = 0; i < graph_.nodes.size(); ++i) {
            const Node& node = graph_.nodes[i];
            const auto wait_for = [&](uint32_t earlier) {
                if (earlier == no_id) return;
                followers_[earlier].push_back(i);
                ++waiting_[i];
            };
            const Consequences consequences = consequences_of(node);
            if (consequences.any) wait_for(std::exchange(last_effect, i));
            if (consequences.changes_values || consequences.changes_gradients) {
                for (const uint32_t reader : std::exchange(readers, {})) wait_for(reader);
                last_change = (node.variable ? last_write[key_of(node.variable.get())] : last_change_of_any) = i;
            } else if (uses_variables(node, function_reads)) {
                wait_for(node.variable ? lookup(last_write, key_of(node.variable.get())) : last_change);
                wait_for(last_change_of_any);
                readers.push_back(i);
            }
        }
    }

    static bool uses_variables(const Node& node, Index& known) {
        bool found = static_cast<bool>(node.variable);
        for (const Ref<Function>& function : node.functions) {
            if (!function) continue;
            const auto [entry, is_new] = known.try_emplace(key_of(function.get()), 0);
            uint32_t& answer = entry->second;
            for (size_t i = 0; is_new && !answer && i < function->graph.nodes.size(); ++i)
                answer = uses_variables(function->graph.nodes[i], known);
            found |= answer != 0;
        }
        return found;
    }

    const Graph& graph_;
    /// For each node, how many things it waits for, and the nodes that wait for it other than through its outputs.
    LeanVector<uint32_t> waiting_;
    LeanVector<LeanVector<uint32_t>> followers_;
    LeanVector<bool> arrived_;
    size_t calls_ = 0;
    LeanVector<uint32_t> last_inputs_, last_relieved_;
};

} // namespace reel::detail::ir
