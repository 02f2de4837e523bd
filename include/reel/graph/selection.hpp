// Finds inputs and outputs by name, and makes the function that has only some of them.
#pragma once

#include <reel/graph/names.hpp>

namespace reel::detail::ir {

/// Some of a function's inputs, or some of its outputs.
REEL_ON_DEMAND class Choice {
public:
    /// `kind` is what messages call one of the `names`.
    Choice(const Function& function, const char* kind, const LeanVector<std::string>& names)
        : chosen(names.size()), function_(function), kind_(kind), names_(names) {
        for (uint32_t i = 0; i < names.size(); ++i) positions_[key_of_text(names[i])] = i;
    }

    uint32_t position_of(const std::string& name) const {
        const uint32_t likely = lookup(positions_, key_of_text(name));
        if (likely != no_id && names_[likely] == name) return likely;
        constexpr uint32_t most_listed = 20;
        std::string known;
        for (uint32_t i = 0; i < names_.size(); ++i) {
            if (names_[i] == name) return i;
            if (i <= most_listed) known += i == most_listed ? ", ..." : joined(i ? ", \"" : "\"", names_[i], "\"");
        }
        fail(function_.name, "there is no ", kind_, " \"", name, "\"; there are: ", known.empty() ? "none" : known);
    }

    uint32_t choose_once(const std::string& name) {
        const uint32_t position = position_of(name);
        if (std::exchange(chosen[position], true))
            fail(function_.name, "the ", kind_, " \"", name, "\" comes twice; each may be used once");
        return position;
    }

    LeanVector<bool> chosen;

private:
    const Function& function_;
    const char* kind_;
    const LeanVector<std::string>& names_;
    Index positions_;
};

/// It keeps every effect, and can be differentiated as `whole` can.
REEL_ON_DEMAND Ref<Function> make_selection(const Function& whole, const LeanVector<bool>& inputs,
                                            const LeanVector<bool>& outputs) {
    Ref<Function> part(new Function);
    part->name = whole.name;
    part->consequences = whole.consequences;
    part->expanded_nodes = whole.expanded_nodes;
    part->nesting = whole.nesting;
    Graph& graph = part->graph;
    graph.values = whole.graph.values;
    graph.scopes = whole.graph.scopes;

    // For each value, the name of a missing input that it depends on.
    const LeanVector<const std::string*> lacks(graph.values.size());
    const LeanVector<Id> new_positions(inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
        if (!inputs[i]) {
            lacks[whole.graph.inputs[i]] = &whole.input_names[i];
            continue;
        }
        new_positions[i] = static_cast<Id>(graph.inputs.size());
        graph.inputs.push_back(whole.graph.inputs[i]);
        part->input_names.push_back(whole.input_names[i]);
        part->tracks_parameter.push_back(whole.tracks_parameter[i]);
    }
    for (const Node& node : whole.graph.nodes) {
        const std::string* missing = nullptr;
        for (const Id id : node.inputs) missing = missing ? missing : lacks[id];
        if (!missing) graph.nodes.push_back(node);
        if (missing && consequences_of(node).any)
            fail(whole.name, "input \"", *missing, "\" is not among the feeds, but the graph's ", action_of(node),
                 " depends on it, and effects happen in every run; feed it");
        for (const Id id : node.outputs) lacks[id] = missing;
    }

    bool differentiable = false;
    for (size_t i = 0; i < outputs.size(); ++i) {
        if (!outputs[i]) continue;
        if (const std::string* missing = lacks[whole.graph.outputs[i]])
            fail(whole.name, "input \"", *missing, "\" is not among the feeds, but output \"", whole.output_names[i],
                 "\" depends on it; feed it, or fetch only other outputs");
        graph.outputs.push_back(whole.graph.outputs[i]);
        part->output_names.push_back(whole.output_names[i]);
        part->output_tapes.push_back(whole.output_tapes[i]);
        differentiable |= static_cast<bool>(whole.output_tapes[i]);
    }
    for (const auto& [node, input] : whole.sources)
        if (input == no_id || inputs[input])
            part->sources.push_back({node, input == no_id ? no_id : new_positions[input]});
    for (const Kept& kept : whole.kept)
        if (differentiable && !lacks[kept.value]) part->kept.push_back(kept);
    return part;
}

/// The same, made once for each choice.
REEL_ON_DEMAND Ref<Function> selection_of(const Ref<Function>& whole, const LeanVector<bool>& inputs,
                                          const LeanVector<bool>& outputs) {
    constexpr size_t most_kept = 16;
    Signature left_out;
    for (size_t i = 0; i < inputs.size() + outputs.size(); ++i)
        if (!(i < inputs.size() ? inputs[i] : outputs[i - inputs.size()])) left_out.push_back(i);
    if (left_out.empty()) return whole;
    const std::lock_guard lock(whole->mutex);
    for (const Selection& known : whole->selections)
        if (same_signature(known.signature, left_out)) return known.function;
    const Ref<Function> part = make_selection(*whole, inputs, outputs);
    if (whole->selections.size() == most_kept) whole->selections.pop_back();
    whole->selections.push_back({std::move(left_out), part});
    return part;
}

} // namespace reel::detail::ir
