// The tape is these nodes, kept alive by the tensors that came from them.
#pragma once

#include <reel/core/watched.hpp>

#include <functional>
#include <memory>
#include <vector>

namespace reel::detail {

struct Node;
void destroy(Node* node) noexcept;

struct Edge {
    /// Null for an input that is not tracked.
    Ref<Node> source;
    /// Null unless a gradient reads it.
    Ref<Array> saved;
};

/// What few nodes have. The features of autograd/ set these.
struct Extras {
    /// May replace the node's whole gradient before it is used.
    std::function<void(Tensor&)> hooks;
    /// Set with them. Has them let go of what they hold.
    void (*release_hooks)(Extras&) = nullptr;
    /// Stands in for the op's gradient, and gives that of every input at once: undefined for one that has none. In a
    /// trace it may add as many booleans, for `Tracer::note_presence`.
    std::function<void(const Backward&, std::vector<Tensor>&)> gradients;
    /// Makes again a node that holds what this one would have saved.
    std::function<Ref<Node>()> recompute;
    /// The descriptor of an op that is named at run time.
    std::string name;
    Op op{};
    /// A `where` from `Tracer::mask`: its gradient exists only where its condition holds.
    bool is_mask = false;
};

/// Numbers the nodes. A thread takes numbers a block at a time, so that threads do not fight over one counter.
class Sequence {
public:
    /// Unique, and higher than `floor` and than every number that this thread took before.
    static uint64_t next(uint64_t floor) {
        if (next_ % block == 0 || next_ <= floor) skip();
        return next_++;
    }
    /// Returns a bound that is above all numbers taken so far, and below those that this thread takes next.
    static uint64_t skip() {
        next_ = blocks_taken_.fetch_add(1, std::memory_order_relaxed) * block + 1;
        return next_ - 1;
    }

private:
    static constexpr uint64_t block = 1024;
    REEL_GLOBAL static std::atomic<uint64_t> blocks_taken_ = 0;
    REEL_GLOBAL static thread_local uint64_t next_ = 0;
};

/// One recorded op, followed in memory by an Edge for each input; or a Leaf.
struct Node : Counted {
    /// Null in a Leaf.
    const Op* op;
    /// Higher than that of every node that this one depends on.
    uint64_t sequence;
    uint32_t input_count;
    /// A backward pass has dropped the saved tensors.
    bool spent = false;
    /// Of its gradient, which is f32 for f16 and bf16, so that gradients can be added.
    DType dtype;
    Shape shape;
    Attributes attributes;
    Ref<Array> saved_output;
    /// Null in most nodes. The deleter is set with it, so that only programs that use extras compile it.
    std::unique_ptr<Extras, void (*)(Extras*)> extras{nullptr, nullptr};
    Node* next_to_destroy = nullptr;

    Node(const Op* recorded, uint64_t highest_source, size_t inputs, const View& result, const Attributes& arguments)
        : op(recorded), sequence(Sequence::next(highest_source)), input_count(static_cast<uint32_t>(inputs)),
          dtype(working_dtype(result.dtype)), shape(result.shape), attributes(arguments) {}

    Extras& ensure_extras() {
        if (!extras) extras = {new Extras, [](Extras* own) { delete own; }};
        return *extras;
    }
    void drop_saved() {
        saved_output = {};
        for (Edge& edge : edges()) edge.saved = {};
    }

    void spend() {
        spent = true;
        drop_saved();
        if (!extras) return;
        extras->gradients = nullptr;
        extras->recompute = nullptr;
        // A trace calls its hooks on every run.
        if (extras->release_hooks && !tracer) extras->release_hooks(*extras);
    }

    LeanSpan<Edge> edges() { return {reinterpret_cast<Edge*>(this + 1), input_count}; }
    static size_t bytes_for(size_t inputs) { return sizeof(Node) + inputs * sizeof(Edge); }
};

/// A gradient that has memory but no values yet, so that an optimizer can update each block as soon as it is computed.
using PendingGradient = FunctionRef<const Epilogue*>;

/// What the handles of one Variable or Buffer share.
struct Leaf : Node {
    Ref<Array> value;
    /// Contiguous; null until a backward pass reaches the variable.
    Ref<Array> gradient;
    /// Set only during an effect of a trace. Whatever reads or replaces the gradient finishes it first.
    const PendingGradient* pending = nullptr;
    Flag frozen{false};
    /// Grows with each change that outdates the traces that use the variable.
    std::atomic<uint32_t> version = 0;
    bool is_buffer = false;
    std::atomic<uint32_t> handles = 1;

    explicit Leaf(Ref<Array> initial) : Node(nullptr, 0, 0, initial->view, no_attributes), value(std::move(initial)) {}

    /// In a trace, what stands for the value.
    const Ref<Array>& current_value() { return is_traced_state(*this) ? tracer->value(*this) : value; }
    void finish_gradient(const Epilogue* epilogue = nullptr) {
        if (pending) (*std::exchange(pending, nullptr))(epilogue);
    }
};

#if REEL_DEFINITIONS
/// A loop and not a recursion, because a tape may be millions of nodes deep: a node that dies while another is being
/// destroyed only joins the queue.
REEL_DEFINE void destroy(Node* node) noexcept {
    static constinit thread_local Node* queue = nullptr;
    static constinit thread_local bool draining = false;
    node->next_to_destroy = std::exchange(queue, node);
    if (std::exchange(draining, true)) return;
    while (queue) {
        Node* const dying = std::exchange(queue, queue->next_to_destroy);
        if (!dying->op) {
            delete static_cast<Leaf*>(dying);
            continue;
        }
        for (Edge& edge : dying->edges()) edge.~Edge();
        const size_t bytes = Node::bytes_for(dying->input_count);
        dying->~Node();
        deallocate(dying, bytes);
    }
    draining = false;
}
#endif

} // namespace reel::detail
