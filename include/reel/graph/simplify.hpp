// The passes that only remove work.
#pragma once

#include <reel/core/name_scope.hpp>
#include <reel/graph/function.hpp>
#include <reel/graph/layouts.hpp>
#include <reel/graph/uses.hpp>

#include <cstring>

namespace reel::detail::ir {

/// Drops the nodes that nothing needs, and the tapes that nothing differentiates.
inline void remove_dead_nodes(Graph& graph) {
    const LeanVector<bool> needed(graph.values.size());
    for (const Id id : graph.outputs) needed[id] = true;
    const LeanVector<bool> dead(graph.nodes.size());
    for (size_t i = graph.nodes.size(); i-- > 0;) {
        Node& node = graph.nodes[i];
        if (node.keeps_tape && !needed[node.outputs.back()]) {
            node.keeps_tape = false;
            node.outputs.pop_back();
        }
        dead[i] = !consequences_of(node).any &&
                  std::none_of(node.outputs.begin(), node.outputs.end(), [&](Id id) { return needed[id]; });
        for (const Id id : node.inputs) needed[id] |= !dead[i];
    }
    remove_nodes(graph, dead);
}

/// Which value stands for each, for a pass that goes through the nodes in order.
class Renaming {
public:
    Id operator[](Id id) const { return id < names_.size() && names_[id] != no_id ? names_[id] : id; }
    void rename(Id from, Id to) {
        while (names_.size() <= from) names_.push_back(no_id);
        names_[from] = to;
    }
    void apply_to(const LeanVector<Id>& ids) const {
        for (Id& id : ids) id = (*this)[id];
    }

private:
    LeanVector<Id> names_;
};

inline bool has_calls(const Graph& graph) {
    return std::any_of(graph.nodes.begin(), graph.nodes.end(),
                       [](const Node& node) { return node.kind == Kind::call; });
}

/// Puts the nodes of small functions in the place of their calls, so that other passes see across them.
inline void inline_calls(Graph& graph) {
    constexpr size_t most_nodes = 4096;
    if (!has_calls(graph)) return;
    Renaming results;
    for (Node& call : std::exchange(graph.nodes, {})) {
        results.apply_to(call.inputs);
        if (call.kind != Kind::call || call.keeps_tape || call.functions[0]->expanded_nodes > most_nodes) {
            graph.nodes.push_back(std::move(call));
            continue;
        }
        Graph callee = call.functions[0]->graph;
        remove_dead_nodes(callee);
        inline_calls(callee);
        Renaming own;
        for (Id id = 0; id < callee.values.size(); ++id) own.rename(id, graph.add_value(callee.values[id]));
        for (size_t i = 0; i < call.inputs.size(); ++i) own.rename(callee.inputs[i], call.inputs[i]);
        const auto first_scope = static_cast<uint32_t>(graph.scopes.size());
        for (const std::string& scope : callee.scopes)
            graph.scopes.push_back(joined_path(graph.scopes[call.scope], scope));
        for (Node& node : callee.nodes) {
            own.apply_to(node.inputs);
            own.apply_to(node.outputs);
            node.scope += first_scope;
            graph.nodes.push_back(std::move(node));
        }
        for (size_t i = 0; i < call.outputs.size(); ++i) results.rename(call.outputs[i], own[callee.outputs[i]]);
    }
    results.apply_to(graph.outputs);
}

/// An op on constants runs while it is traced. This finds those whose inputs became constants when calls were inlined.
inline void fold_constants(Graph& graph) {
    const Setting untraced(tracer, nullptr);
    const auto is_constant = [&](Id id) { return static_cast<bool>(graph.values[id].constant); };
    graph.keep_nodes([&](Node& node, size_t) {
        if (node.kind == Kind::write && node.inputs.size() == 2 && is_constant(node.inputs[1])) {
            const bool happens = *graph.layout(node.inputs[1]).as<bool>();
            node.inputs.pop_back();
            return happens;
        }
        if (node.kind != Kind::op || node.outputs.size() > 1 ||
            !std::all_of(node.inputs.begin(), node.inputs.end(), is_constant))
            return true;
        const LeanVector<Tensor> inputs(node.inputs.size());
        LeanVector<const Tensor*> pointers;
        for (size_t i = 0; i < inputs.size(); ++i)
            pointers.push_back(&(inputs[i] = Tensor(graph.values[node.inputs[i]].constant)));
        const Tensor result = apply(*node.op, pointers, node.attributes, Overwrite::nothing);
        graph.values[node.outputs[0]] = {result.layout(), result.array()};
        return false;
    });
}

inline uint64_t mixed(uint64_t hash, uint64_t word) { return (std::rotl(hash, 23) ^ word) * 0x9E3779B97F4A7C15; }

/// Each C++ number in an expression is a constant of its own, until this makes equal ones the same.
inline Renaming merge_numbers(const Graph& graph) {
    Renaming same;
    Index seen;
    for (Id id = 0; id < graph.values.size(); ++id) {
        const Value& value = graph.values[id];
        if (!value.constant || !value.layout.literal || value.layout.device.is_cuda()) continue;
        const auto bits_of = [](const View& number) {
            uint64_t bits = 0;
            std::memcpy(&bits, number.data, number.bytes());
            return bits;
        };
        const uint64_t bits = bits_of(value.layout);
        const Id first = seen.try_emplace(mixed(static_cast<uint64_t>(value.layout.dtype), bits), id).first->second;
        if (same_layout(graph.layout(first), value.layout) && bits_of(graph.layout(first)) == bits)
            same.rename(id, first);
    }
    return same;
}

inline bool same_work(const Graph& graph, const Node& a, const Node& b) {
    const auto same_bits = [](double x, double y) { return std::bit_cast<uint64_t>(x) == std::bit_cast<uint64_t>(y); };
    const auto same_output = [&](Id x, Id y) { return same_layout(graph.layout(x), graph.layout(y)); };
    const Attributes &first = a.attributes, &second = b.attributes;
    return a.op == b.op && a.round == b.round && first.ints == second.ints &&
           std::equal(std::begin(first.reals), std::end(first.reals), second.reals, same_bits) &&
           std::equal(a.inputs.begin(), a.inputs.end(), b.inputs.begin(), b.inputs.end()) &&
           std::equal(a.outputs.begin(), a.outputs.end(), b.outputs.begin(), b.outputs.end(), same_output);
}

/// The input that an op's result is sure to equal, or `no_id`.
inline Id passed_on(const Graph& graph, const Node& node) {
    if (node.op == &lay_out_op) return node.inputs[0];
    if (!is_op(node, "where")) return no_id;
    const Value& condition = graph.values[node.inputs[0]];
    if (!condition.constant || condition.layout.numel != 1 || condition.layout.device.is_cuda()) return no_id;
    return node.inputs[*condition.layout.as<bool>() ? 1 : 2];
}

/// An op is a function of its inputs and attributes alone, a random one too, so it need not run twice.
inline void merge_common_nodes(Graph& graph) {
    Renaming same = merge_numbers(graph);
    Index seen;
    graph.keep_nodes([&](const Node& node, size_t place) {
        same.apply_to(node.inputs);
        if (node.kind != Kind::op) return true;
        if (const Id input = passed_on(graph, node);
            input != no_id && same_layout(graph.layout(input), graph.layout(node.outputs[0]))) {
            same.rename(node.outputs[0], input);
            return false;
        }
        uint64_t hash = key_of(node.op) + node.round;
        for (const Id id : node.inputs) hash = mixed(hash, id);
        for (const int64_t number : node.attributes.ints) hash = mixed(hash, number);
        for (const double number : node.attributes.reals) hash = mixed(hash, std::bit_cast<uint64_t>(number));
        const auto [entry, is_new] = seen.try_emplace(hash, place);
        if (is_new || !same_work(graph, graph.nodes[entry->second], node)) return true;
        for (size_t i = 0; i < node.outputs.size(); ++i)
            same.rename(node.outputs[i], graph.nodes[entry->second].outputs[i]);
        return false;
    });
    same.apply_to(graph.outputs);
}

} // namespace reel::detail::ir
