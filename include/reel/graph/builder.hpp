// Gives tensors their places in a graph, and turns the graph into a function.
#pragma once

#include <reel/core/name_scope.hpp>
#include <reel/graph/escapes.hpp>

namespace reel::detail::ir {

enum class Role : std::uint8_t { outermost, derivative, call, branch, loop };

class Builder {
public:
    /// All but the outermost may use tensors of another trace.
    Builder(std::string name, Role role) : role_(role) {
        function_->name = std::move(name);
        graph().scopes.push_back({});
    }

    Graph& graph() const { return function_->graph; }
    uint32_t number() const { return number_; }
    /// Whether the node was there before this trace began.
    bool is_outer(const TapeNode& node) const { return node.sequence < start_; }

    /// A new input of the function. Its layout is dense.
    Tensor parameter(const View& layout, bool tracked) {
        Tensor value = new_value(layout);
        parameters_.push_back(value.array()->value);
        function_->tracks_parameter.push_back(tracked);
        if (!tracked) return value;
        const Ref<TapeNode> leaf(new Leaf(value.array()));
        parameter_leaves_.push_back({leaf, static_cast<Id>(parameters_.size() - 1)});
        // Hooks that the function registers must not sit on the leaf, where its derivatives end.
        return tracked_by(value, node_over(identity_op, {&leaf, 1}, layout));
    }
    /// Whether `backward()` has left a gradient with a parameter, from which no graph can pass it on.
    bool backward_reached_a_parameter() const {
        return std::any_of(parameter_leaves_.begin(), parameter_leaves_.end(),
                           [](const Source& leaf) { return static_cast<Leaf&>(*leaf.node).gradient.get(); });
    }

    void add_input(Node& node, const Tensor& x) {
        const TapeNode* const tape = recording ? x.node().get() : nullptr;
        const Id id = id_of(x, tape);
        node.inputs.push_back(id);
        node.differentiable.push_back(tape && (is_outer(*tape) || tape->sequence == traced_[id].sequence));
    }
    Tensor add_output(Node& node, const View& layout) {
        Tensor value = new_value(layout);
        node.outputs.push_back(value.array()->value);
        return value;
    }
    /// Turns an array that nothing has been written to into a traced one.
    void adopt_output(Node& node, const Tensor& x, int64_t offset = 0) {
        if (x.array()->owned_bytes) deallocate_elements(x.layout(), std::exchange(x.array()->owned_bytes, 0));
        x.array()->owner = {};
        node.outputs.push_back(adopt(x.array(), offset));
        if (x.node()) tracked_by(x, x.node());
    }
    /// Makes `node` the one through which gradients reach whatever computed `value`.
    Tensor tracked_by(const Tensor& value, const Ref<TapeNode>& node) {
        traced_[value.array()->value].sequence = node->sequence;
        scope_of_tape_[node->sequence] = current_scope();
        return Tensor(value.array(), node);
    }

    void append(Node node) {
        if (graph().nodes.size() >= max_nodes)
            fail("trace", "a graph has at most ", max_nodes, " nodes; write a long loop with while_loop");
        node.scope = current_scope();
        function_->consequences.add(consequences_of(node));
        size_t size = function_->expanded_nodes + 1;
        for (const Ref<Function>& callee : node.functions) {
            if (!callee) continue;
            size += callee->expanded_nodes;
            function_->nesting = std::max(function_->nesting, callee->nesting + 1);
        }
        require_nesting(function_->nesting);
        function_->expanded_nodes = std::min(size, max_nodes);
        graph().nodes.push_back(std::move(node));
    }

    static void require_nesting(int depth) {
        if (depth > max_nesting)
            fail("trace", "branches, loops and calls nest at most ", max_nesting,
                 " deep; does a function call itself?");
    }

    /// The nodes that follow are named after the one whose gradient they compute.
    void name_after(const TapeNode* node) { differentiated_ = node ? lookup(scope_of_tape_, node->sequence) : no_id; }

    Ref<Function> build(LeanSpan<const Tensor> results) {
        for (const Tensor& result : results)
            graph().outputs.push_back(id_of(result, recording ? result.node().get() : nullptr));
        graph().inputs = parameters_;
        for (const Id id : capture_ids_) graph().inputs.push_back(id);
        function_->output_tapes.resize(results.size());
        if (recording && find_sources(results)) {
            keep_live_arrays();
        } else {
            function_->sources = {};
        }
        traced_ = {};
        return std::move(function_);
    }

protected:
    Function& function() const { return *function_; }

    const Role role_;

    /// `made` are the variables and buffers that were made inside the trace.
    REEL_ON_DEMAND void refuse_escapes(LeanSpan<const Tensor> results, LeanSpan<const Ref<TapeNode>> made) const {
        Census<> census(number_, traced_.size(), start_);
        for (const Tensor& result : results) census.count(result);
        for (const Source& parameter : parameter_leaves_) census.count(parameter.node);
        for (const Ref<TapeNode>& leaf : made) census.count(leaf);
        census.count(graph());
        if (!census.is_complete()) return;
        for (const Ref<TapeNode>& leaf : made)
            if (static_cast<Leaf&>(*leaf).handles > 0)
                fail("trace", "a variable, buffer or layer, of shape ", leaf->shape,
                     ", is made inside the function and outlives it, "
                     "but every call would make it anew; make it before the first call");
        for (Id id = 0; id < traced_.size(); ++id)
            if (const Ref<Array>& array = traced_[id].array;
                array && array->view.numel > 0 && array->references() > 1 + census.holders_of(id))
                fail("trace", "the function stores a tensor of shape ", array->view.shape,
                     " outside itself, which later calls would not do; "
                     "return it, or keep it in a Variable, an nn::Buffer or a metric");
    }

private:
    struct Traced {
        /// Null for a constant or a capture.
        Ref<Array> array = {};
        /// Of its node of the tape, or 0.
        uint64_t sequence = 0;
    };

    Id add_value(Value value, Ref<Array> array = {}) {
        traced_.push_back({std::move(array)});
        return graph().add_value(std::move(value));
    }

    Id adopt(const Ref<Array>& array, int64_t offset) {
        // Rules compute the start of a view from this. No memory is there.
        array->view.data = std::bit_cast<std::byte*>(uint64_t{1} << 62);
        array->trace = number_;
        return array->value = add_value({array->view, {}, offset}, array);
    }

    Tensor new_value(const View& layout) {
        const Ref<Array> array(new Array([&] { return layout; }));
        adopt(array, 0);
        return Tensor(array);
    }

    Id id_of(const Tensor& x, const TapeNode* tape) {
        const View& layout = x.layout();
        if (x.array()->trace == number_) return x.array()->value;
        if (role_ == Role::outermost && x.is_traced()) refuse_escaped("trace");
        if (tape && !is_outer(*tape)) tape = nullptr;
        if (role_ != Role::outermost && (x.is_traced() || tape)) return capture(tape ? x : x.detach());
        const Ref<Array> constant = tracer->stand_in_for(x.array());
        const auto [entry, is_new] = constants_.try_emplace(key_of(constant.get()), 0);
        return is_new ? entry->second = add_value({layout, constant}) : entry->second;
    }

    Id capture(const Tensor& x) {
        const uint64_t key = x.node() ? key_of(x.node().get()) : key_of(x.array().get());
        LeanVector<Tensor>& captures = function_->captures;
        const uint32_t known = lookup(captured_, key);
        if (known != no_id && captures[known].array().get() == x.array().get()) return capture_ids_[known];
        captured_[key] = static_cast<uint32_t>(captures.size());
        captures.push_back(x);
        capture_ids_.push_back(add_value({x.layout()}));
        return capture_ids_.back();
    }

    uint32_t current_scope() {
        LeanVector<std::string>& scopes = graph().scopes;
        std::string path = scope_path();
        if (!first_scope_.empty() && path.starts_with(first_scope_)) path.erase(0, first_scope_.size() + 1);
        if (differentiated_ != no_id) {
            path += path.empty() ? "gradients" : "/gradients";
            if (!scopes[differentiated_].empty()) (path += '/') += scopes[differentiated_];
        }
        if (path != scopes.back()) scopes.push_back(std::move(path));
        return static_cast<uint32_t>(scopes.size() - 1);
    }

    enum Reach : uint32_t { nowhere = 0, a_source = 1, a_freed_node = 2 };

    /// Gives whether any result has a tape that leads out of the function, and that no pass has freed.
    bool find_sources(LeanSpan<const Tensor> results) {
        Index reach;
        for (const Source& leaf : parameter_leaves_) {
            reach[leaf.node->sequence] = a_source;
            function_->sources.push_back(leaf);
        }
        bool any = false;
        for (size_t i = 0; i < results.size(); ++i) {
            if (!results[i].node() || reach_of(results[i].node(), reach) != a_source) continue;
            function_->output_tapes[i] = results[i].node();
            any = true;
        }
        return any;
    }

    uint32_t reach_of(const Ref<TapeNode>& top, Index& reach) {
        LeanVector<const Ref<TapeNode>*> pending;
        for (pending.push_back(&top); !pending.empty();) {
            const Ref<TapeNode>& node = *pending.back();
            const size_t height = pending.size();
            uint32_t found = lookup(reach, node->sequence);
            // A derivative ends at its function's sources, which the trace around that may have freed since.
            const bool is_freed = node->spent && role_ != Role::derivative;
            if (found == no_id) found = is_freed ? a_freed_node : is_outer(*node) ? add_source(node) : no_id;
            if (found == no_id) {
                found = nowhere;
                for (const Edge& edge : node->edges()) {
                    if (!edge.source) continue;
                    const uint32_t below = lookup(reach, edge.source->sequence);
                    below == no_id ? pending.push_back(&edge.source) : void(found |= below);
                }
            }
            if (pending.size() > height) continue;
            reach[node->sequence] = found;
            pending.pop_back();
        }
        return lookup(reach, top->sequence);
    }

    Reach add_source(const Ref<TapeNode>& node) {
        const uint32_t capture = lookup(captured_, key_of(node.get()));
        function_->sources.push_back({node, capture == no_id ? no_id : static_cast<Id>(parameters_.size() + capture)});
        return a_source;
    }

    /// What the tape saved is alive, and so is what users' own gradients captured.
    void keep_live_arrays() {
        for (Id id = 0; id < traced_.size(); ++id)
            if (traced_[id].array && !traced_[id].array->unique()) function_->kept.push_back({id, traced_[id].array});
        for (size_t i = 0; i < capture_ids_.size(); ++i)
            function_->kept.push_back({capture_ids_[i], function_->captures[i].array()});
    }

    Ref<Function> function_{new Function};
    const uint32_t number_ = traces_begun++ % ~uint32_t{0} + 1;
    const uint64_t start_ = Sequence::skip();
    const std::string first_scope_ = scope_path();
    LeanVector<Traced> traced_;
    LeanVector<Id> parameters_, capture_ids_;
    LeanVector<Source> parameter_leaves_;
    Index constants_, captured_, scope_of_tape_;
    uint32_t differentiated_ = no_id;
};

} // namespace reel::detail::ir
