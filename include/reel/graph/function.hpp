// A finished trace: its graph, the tape on which it was traced, and what has been derived from them so far.
#pragma once

#include <reel/graph/guards.hpp>
#include <reel/graph/lookup.hpp>

#include <mutex>

namespace reel::detail::ir {

inline constexpr size_t max_nodes = 2'000'000;
/// Of branches, loops and calls within each other.
inline constexpr int max_nesting = 32;

/// A place where the function's tape meets the world: an input, or without one a variable or a tracked constant.
struct Source {
    Ref<TapeNode> node;
    Id input = no_id;
};

/// A traced array that the function's gradients may read.
struct Kept {
    Id value;
    Ref<Array> array;
};

/// A function from gradients at some nodes of another's tape to those of its sources.
struct Derivative {
    Signature signature;
    Ref<Function> function;
    /// For each source, the outputs that give its gradient and whether it has one. `no_id`: none, and always.
    LeanVector<Id> gradient_of = {}, presence_of = {};
    /// For each capture, its place among the other's kept arrays, or `no_id` for a constant.
    LeanVector<Id> kept_of = {};
};

/// A function with only some of another's inputs and outputs.
struct Selection {
    Signature signature;
    Ref<Function> function;
};

class Program;

struct Function : Counted {
    std::string name;
    Graph graph;
    LeanVector<std::string> input_names, output_names;
    /// For each parameter, whether it was traced as tracked. No gradient need reach it.
    LeanVector<bool> tracks_parameter;
    /// Tensors of the enclosing trace. They are the last inputs.
    LeanVector<Tensor> captures;
    Consequences consequences;
    Guards guards;
    /// With those of the functions that it calls, up to `max_nodes`.
    size_t expanded_nodes = 0;
    int nesting = 0;

    /// For each output, its node of the tape, if a gradient can flow from it. If none can, the next two are empty.
    LeanVector<Ref<TapeNode>> output_tapes;
    LeanVector<Source> sources;
    LeanVector<Kept> kept;

    /// Guards the rest.
    std::mutex mutex;
    /// The second gives the kept arrays after the outputs.
    std::atomic<const Program*> programs[2] = {};
    LeanVector<std::shared_ptr<const Derivative>> derivatives;
    LeanVector<Selection> selections;

    size_t parameter_count() const { return graph.inputs.size() - captures.size(); }
};

inline Consequences consequences_of(const Node& node) {
    using enum Effect::Variables;
    Consequences all;
    if (node.kind == Kind::write) all = {true, node.write == Write::value, node.write != Write::value};
    if (node.kind == Kind::effect) all = {true, node.effect->variables != untouched, node.effect->variables == unknown};
    if (node.kind == Kind::fused && node.fused->variables == updated) all = {true, true, true};
    for (const Ref<Function>& function : node.functions)
        if (function) all.add(function->consequences);
    return all;
}

} // namespace reel::detail::ir
