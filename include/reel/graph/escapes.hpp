// Finds what a traced function has left behind outside itself, which later calls would not bring up to date. A traced
// array has escaped if it has more holders than the trace can account for.
#pragma once

#include <reel/graph/function.hpp>
#include <reel/graph/hub.hpp>

namespace reel::detail::ir {

REEL_ON_DEMAND class Census {
public:
    /// Of the trace with that number, whose tape starts at `first_sequence`.
    Census(uint32_t trace, size_t values, uint64_t first_sequence)
        : trace_(trace), first_sequence_(first_sequence), holders_(values) {}

    /// False if the tape has users' own functions, which may hold anything.
    bool is_complete() const { return complete_; }
    long holders_of(Id value) const { return holders_[value]; }

    void count(const Tensor& x) {
        count(x.array());
        count(x.node());
    }

    void count(const Ref<TapeNode>& top) {
        LeanVector<TapeNode*> pending;
        const auto reach = [&](const Ref<TapeNode>& node) {
            if (node && node->sequence >= first_sequence_ && is_new(node.get())) pending.push_back(node.get());
        };
        for (reach(top); !pending.empty();) {
            TapeNode& node = *pending.back();
            pending.pop_back();
            if (const Extras* const extras = node.extras.get(); extras && node.op != &hub_op)
                complete_ &= !extras->hooks && !extras->gradients && !extras->recompute;
            count(node.saved_output);
            for (const Edge& edge : node.edges()) {
                count(edge.saved);
                reach(edge.source);
            }
            if (node.op) continue;
            count(static_cast<Leaf&>(node).value);
            count(static_cast<Leaf&>(node).gradient);
        }
    }

    /// What the functions in its nodes hold.
    void count(const Graph& graph) {
        for (const Node& node : graph.nodes)
            for (const Ref<Function>& function : node.functions) {
                if (!function || !is_new(function.get())) continue;
                for (const Tensor& capture : function->captures) count(capture);
                for (const Kept& kept : function->kept) count(kept.array);
                for (const Ref<TapeNode>& tape : function->output_tapes) count(tape);
                for (const Source& source : function->sources) count(source.node);
                count(function->graph);
            }
    }

private:
    void count(const Ref<Array>& array) {
        if (array && array->trace == trace_) ++holders_[array->value];
    }
    bool is_new(const void* address) { return seen_.try_emplace(key_of(address)).second; }

    uint32_t trace_;
    uint64_t first_sequence_;
    LeanVector<long> holders_;
    Index seen_;
    bool complete_ = true;
};

} // namespace reel::detail::ir
