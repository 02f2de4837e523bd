// Which node gives each value and which nodes read it, for passes that match patterns.
#pragma once

#include <reel/graph/function.hpp>

#include <string_view>

namespace reel::detail::ir {

/// Nodes are named by their positions in the graph as it was when this was made.
class Uses {
public:
    explicit Uses(const Graph& graph)
        : producers_(graph.values.size()), starts_(graph.values.size() + 2), is_output_(graph.values.size()) {
        for (uint32_t& producer : producers_) producer = no_id;
        for (const Node& node : graph.nodes)
            for (const Id id : node.inputs) ++starts_[id + 2];
        for (size_t i = 2; i < starts_.size(); ++i) starts_[i] += starts_[i - 1];
        readers_.resize(starts_.back());
        for (uint32_t i = 0; i < graph.nodes.size(); ++i) {
            for (const Id id : graph.nodes[i].inputs) readers_[starts_[id + 1]++] = i;
            for (const Id id : graph.nodes[i].outputs) producers_[id] = i;
        }
        for (const Id id : graph.outputs) is_output_[id] = true;
    }

    /// `no_id` for an input or a constant.
    uint32_t producer(Id id) const { return producers_[id]; }
    /// In order. A node that reads the value twice comes twice, and a view is a reader too.
    LeanSpan<const uint32_t> readers(Id id) const {
        return {readers_.data() + starts_[id], starts_[id + 1] - starts_[id]};
    }
    bool is_output(Id id) const { return is_output_[id]; }
    /// `no_id` unless one node alone needs the value, once.
    uint32_t sole_reader(Id id) const { return readers(id).size() == 1 && !is_output(id) ? readers(id)[0] : no_id; }

private:
    LeanVector<uint32_t> producers_, starts_, readers_;
    LeanVector<bool> is_output_;
};

/// Knowing an op by its names, and not its address, makes no program compile its kernel.
inline bool is_named(const Node& node, std::string_view name) { return node.kind == Kind::op && node.op->name == name; }
inline bool is_op(const Node& node, std::string_view name, std::string_view variant = "") {
    return is_named(node, name) && (node.op->variant ? node.op->variant : "") == variant;
}

} // namespace reel::detail::ir
