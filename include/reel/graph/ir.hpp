// A graph: values with fixed layouts, and nodes in the order in which they run.
#pragma once

#include <reel/core/effect.hpp>
#include <reel/runtime/lean_vector.hpp>

namespace reel::detail::ir {

using Id = uint32_t;
inline constexpr Id no_id = ~Id{0};
using TapeNode = detail::Node;

struct Function;
void destroy(Function* function) noexcept;

struct Value {
    /// Its `data` means nothing, except in a constant.
    View layout;
    Ref<Array> constant = {};
    /// In the result of an op that has no kernel: how many bytes past that op's input it starts.
    int64_t offset = 0;
};

/// Work that a pass has put in the place of several nodes.
class Fused : public Counted {
public:
    Fused(const char* what, Effect::Variables touches) : name(what), variables(touches) {}
    Fused(const Fused&) = delete;
    Fused& operator=(const Fused&) = delete;
    virtual ~Fused() = default;

    /// The node's inputs, then its outputs. Several threads may run it at once.
    virtual void run(LeanSpan<const View* const> operands) const = 0;

    const char* const name;
    const Effect::Variables variables;
};

inline void destroy(Fused* fused) noexcept { delete fused; }

enum class Kind : std::uint8_t {
    /// The outputs are the op's result and by-products.
    op,
    fused,
    read_value,
    /// Zeros if there is none.
    read_gradient,
    /// The inputs are what is written, if anything, and then perhaps a boolean without which nothing happens.
    write,
    effect,
    /// The inputs are those of the function.
    call,
    /// The inputs are the predicate, and then those of each branch.
    cond,
    /// The functions are the condition and the body. The inputs are the loop's values, and then what each captures.
    loop,
    /// The inputs are the tape of a node that keeps one, and gradients for that node's outputs `seeds`. The outputs are
    /// a gradient for each of that node's sources, and then for each a boolean that tells whether it was reached.
    gradient
};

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

/// What running something may do besides giving its outputs.
struct Consequences {
    bool any = false, changes_values = false, changes_gradients = false;

    void add(const Consequences& other) {
        any |= other.any;
        changes_values |= other.changes_values;
        changes_gradients |= other.changes_gradients;
    }
};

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

/// Whether a kernel could tell the two apart only by their elements.
inline bool same_layout(const View& a, const View& b) {
    return a.dtype == b.dtype && a.device == b.device && a.shape == b.shape && a.literal == b.literal &&
           (a.contiguous ? b.contiguous : a.strides == b.strides);
}

} // namespace reel::detail::ir
