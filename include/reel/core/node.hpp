// The tape is these nodes, kept alive by the tensors that came from them.
#pragma once

#include <reel/core/array.hpp>
#include <reel/core/op.hpp>

namespace reel::detail {

struct Node;
void destroy(Node* node) noexcept;

struct Edge {
    /// Null for an input that is not tracked.
    Ref<Node> source;
    /// Null unless a gradient reads it.
    Ref<Array> saved;
};

/// One recorded op, followed in memory by an Edge for each input; or a Leaf.
struct Node : Counted {
    /// Null in a Leaf.
    const Op* op;
    /// Higher than that of every node that this one depends on.
    uint64_t sequence = next_sequence();
    uint32_t input_count;
    /// A backward pass has dropped the saved tensors.
    bool spent = false;
    DType dtype;
    Shape shape;
    Attributes attributes;
    Ref<Array> saved_output;
    Node* next_to_destroy = nullptr;

    Node(const Op* recorded, size_t inputs, const View& result, const Attributes& arguments)
        : op(recorded), input_count(static_cast<uint32_t>(inputs)), dtype(result.dtype), shape(result.shape),
          attributes(arguments) {}

    std::span<Edge> edges() { return {reinterpret_cast<Edge*>(this + 1), input_count}; }
    static size_t bytes_for(size_t inputs) { return sizeof(Node) + inputs * sizeof(Edge); }

private:
    static uint64_t next_sequence() {
        static constinit std::atomic<uint64_t> count = 0;
        return count.fetch_add(1, std::memory_order_relaxed);
    }
};

/// What the handles of one Variable share.
struct Leaf : Node {
    Ref<Array> value;
    /// Contiguous; null until a backward pass reaches the variable.
    Ref<Array> gradient;

    explicit Leaf(Ref<Array> initial) : Node(nullptr, 0, initial->view, no_attributes), value(std::move(initial)) {}
};

#if REEL_DEFINITIONS
/// A loop and not a recursion, because a tape may be millions of nodes deep.
REEL_DEFINE void destroy(Node* node) noexcept {
    while (node) {
        Node* const dying = std::exchange(node, node->next_to_destroy);
        if (!dying->op) {
            delete static_cast<Leaf*>(dying);
            continue;
        }
        for (Edge& edge : dying->edges()) {
            if (Node* source = edge.source.leak(); source && source->release())
                source->next_to_destroy = std::exchange(node, source);
            edge.~Edge();
        }
        const size_t bytes = Node::bytes_for(dying->input_count);
        dying->~Node();
        deallocate(dying, bytes);
    }
}
#endif

} // namespace reel::detail
