// Names a graph's nodes and values for people and for other programs.
#pragma once

#include <reel/graph/function.hpp>

namespace reel::detail::ir {

inline uint64_t key_of_text(std::string_view text) { return std::hash<std::string_view>()(text); }

/// Hands out names that all differ: the second "a" is "a_1", and the third "a_2".
class UniqueNames {
public:
    std::string take(const std::string& wanted) {
        // Names with equal hashes count as equal, which at worst adds a number.
        uint32_t& asked = asked_[key_of_text(wanted)];
        if (asked++ == 0) return wanted;
        for (;; ++asked) {
            std::string name = wanted + '_' + std::to_string(asked - 1);
            if (asked_.try_emplace(key_of_text(name), 1).second) return name;
        }
    }

private:
    Index asked_;
};

/// What a node does: an op's id, such as "tanh.gradient", an effect's name, or such as "while_loop".
inline std::string action_of(const Node& node) {
    constexpr const char* writes[] = {"assign", "set_gradient", "add_to_gradient", "replace_gradient"};
    switch (node.kind) {
    case Kind::op: return id_of(*node.op);
    case Kind::fused: return node.fused->name;
    case Kind::read_value: return "read";
    case Kind::read_gradient: return "read_gradient";
    case Kind::write: return node.inputs.empty() ? "clear_gradient" : writes[static_cast<int>(node.write)];
    case Kind::effect: return node.effect->name;
    case Kind::call: return "call";
    case Kind::cond: return "cond";
    case Kind::loop: return "while_loop";
    default: return "gradient";
    }
}

/// The same, but an op without its variant, and a call as the function that it calls.
inline std::string title_of(const Node& node) {
    if (node.kind == Kind::op) return node.op->name;
    return node.kind == Kind::call ? node.functions[0]->name : action_of(node);
}

/// Scopes and functions keep the names that users gave them, which may hold any character.
struct Names {
    /// The scope and then what it does, or the function that it calls: "fc1/linear", "fc1/linear_1".
    LeanVector<std::string> nodes;
    /// A node's first output has its name, and the others add ":1", ":2". Constants are "constant", "constant_1".
    LeanVector<std::string> values;
};

/// Inputs past `input_names` are "input0", "input1". Graphs that share `taken` share no name.
inline Names names_in(const Graph& graph, LeanSpan<const std::string> input_names, UniqueNames& taken) {
    Names names{{}, LeanVector<std::string>(graph.values.size())};
    for (size_t i = 0; i < graph.inputs.size(); ++i)
        names.values[graph.inputs[i]] = taken.take(i < input_names.size() ? input_names[i] : joined("input", i));
    for (const Node& node : graph.nodes) {
        std::string wanted = graph.scopes[node.scope];
        if (!wanted.empty()) wanted += '/';
        wanted += title_of(node);
        names.nodes.push_back(taken.take(wanted));
        const std::string& name = names.nodes.back();
        for (size_t i = 0; i < node.outputs.size(); ++i)
            names.values[node.outputs[i]] = i == 0 ? name : taken.take(name + ':' + std::to_string(i));
    }
    for (Id id = 0; id < graph.values.size(); ++id)
        if (graph.values[id].constant) names.values[id] = taken.take("constant");
    return names;
}

} // namespace reel::detail::ir
