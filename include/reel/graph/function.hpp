// A finished trace: its graph, the tape on which it was traced, and what has been derived from them so far.
// Nodes hold functions and functions hold nodes, so both are defined here.
#pragma once

#include <reel/graph/guards.hpp>
#include <reel/graph/lookup.hpp>

#include <mutex>

namespace reel::detail::ir {

inline constexpr size_t max_nodes = 2'000'000;
/// Of branches, loops and calls within each other.
inline constexpr int max_nesting = 32;

struct Function;
void destroy(Function* function) noexcept;

struct Node {
    Kind kind;
    LeanVector<Id> inputs = {}, outputs = {};
    /// For each input, whether a gradient flows to it.
    LeanVector<bool> differentiable = {};
    /// A position in the graph's `scopes`.
    uint32_t scope = 0;

    const Op* op = nullptr;
    Attributes attributes = {};
    /// With `first`, the first output may take the memory of the first input.
    Overwrite overwrite = Overwrite::nothing;
    /// Not 0 in an op that is computed again on purpose, to save memory.
    uint32_t round = 0;

    /// The Leaf that is read or written.
    Ref<TapeNode> variable = {};
    Write write = Write::value;
    Ref<Effect> effect = {};
    Ref<Fused> fused = {};
    Ref<Function> functions[2] = {};

    /// A call, cond, loop or gradient that is to be differentiated runs on a real tape, which is its last output. Its
    /// sources are those of the tape that it was given, if any, then the inputs `tracked`, then `outer`.
    bool keeps_tape = false;
    LeanVector<uint32_t> tracked = {}, seeds = {};
    /// Variables and tracked constants that its functions use.
    LeanVector<Ref<TapeNode>> outer = {};

    bool is_view() const { return kind == Kind::op && !op->cpu; }
    /// Whether it works on views. Other nodes take and give whole arrays.
    bool is_kernel() const { return kind == Kind::op || kind == Kind::fused; }
    Leaf& leaf() const { return static_cast<Leaf&>(*variable); }
};

/// The nodes are in the order in which they run.
struct Graph {
    /// Each is an input, a constant or the output of one node; or, after a pass, is no longer used.
    LeanVector<Value> values;
    LeanVector<Node> nodes;
    LeanVector<Id> inputs, outputs;
    /// Paths of name scopes, from the start of the function.
    LeanVector<std::string> scopes;

    Id add_value(Value value) {
        values.push_back(std::move(value));
        return static_cast<Id>(values.size() - 1);
    }
    /// Keeps the nodes for which `keeps(node, place)` is true. `place` is where it will then be, after the earlier
    /// ones.
    template <class F>
    void keep_nodes(const F& keeps) {
        size_t count = 0;
        for (Node& node : nodes) {
            if (!keeps(node, count)) continue;
            if (&nodes[count] != &node) nodes[count] = std::move(node);
            ++count;
        }
        while (nodes.size() > count) nodes.pop_back();
    }
    const View& layout(Id id) const { return values[id].layout; }
};

/// Removes the nodes at whose positions `gone` is true.
inline void remove_nodes(Graph& graph, const LeanVector<bool>& gone) {
    graph.keep_nodes([&](const Node& node, size_t) { return !gone[&node - graph.nodes.begin()]; });
}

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
