// Folds elementwise ops into the product, convolution or norm that they follow: an activation, its gradient, a bias, a
// residual sum.
#pragma once

#include <reel/graph/fusion/followed_op.hpp>
#include <reel/graph/uses.hpp>

#include <optional>

namespace reel::detail::ir {

/// A fused node takes the first op's place, so the followers' other inputs must be known by then.
template <class OnDemand = void>
class EpilogueFusion {
public:
    explicit EpilogueFusion(Graph& graph)
        : graph_(graph), uses_(graph), nodes_(std::exchange(graph.nodes, {})), placed_(nodes_.size()),
          changes_before_(nodes_.size() + 1), originals_(graph.values.size()), needs_(graph.values.size()) {
        for (Id id = 0; id < originals_.size(); ++id) originals_[id] = id;
        for (size_t i = 0; i < nodes_.size(); ++i) {
            const Node& node = nodes_[i];
            changes_before_[i + 1] = changes_before_[i] + consequences_of(node).changes_values;
            if (only_reshapes(node))
                originals_[node.outputs[0]] = originals_[node.inputs[0]];
            else
                for (const Id id : node.inputs) ++needs_[originals_[id]];
        }
        for (const Id id : graph.outputs) ++needs_[originals_[id]];
    }

    void run() {
        for (now_ = 0; now_ < nodes_.size(); ++now_) {
            if (placed_[now_]) continue;
            find_chain();
            chain_.size() > 1 ? place_chain() : place(now_);
        }
    }

private:
    using Extent = Follower::Extent;

    /// Of those that it looks through.
    static constexpr int most_views = 4;

    bool only_reshapes(const Node& node) const {
        if (!node.is_view()) return false;
        const View &from = graph_.layout(node.inputs[0]), &to = graph_.layout(node.outputs[0]);
        return from.contiguous && to.contiguous && from.numel == to.numel && from.dtype == to.dtype;
    }

    Id output_of(size_t link) const { return nodes_[chain_[link]].outputs[0]; }

    /// Which node of the chain gives the value, if any.
    std::optional<size_t> link_of(Id id) const {
        for (size_t link = 0; link < chain_.size(); ++link)
            if (output_of(link) == originals_[id]) return link;
        return {};
    }

    void find_chain() {
        chain_.resize(0);
        if (!runs_epilogue(graph_, nodes_[now_])) return;
        for (uint32_t next = now_; next != no_id && chain_.size() <= most_followers;) {
            chain_.push_back(next);
            next = follower_of(nodes_[next].outputs[0]);
        }
    }

    uint32_t follower_of(Id id, int views = 0) const {
        for (const uint32_t reader : uses_.readers(id)) {
            if (placed_[reader]) continue;
            const Node& node = nodes_[reader];
            if (can_follow(node)) return reader;
            if (views == most_views || !only_reshapes(node)) continue;
            if (const uint32_t found = follower_of(node.outputs[0], views + 1); found != no_id) return found;
        }
        return no_id;
    }

    bool can_follow(const Node& node) const {
        if (node.kind != Kind::op || !is_elementwise(*node.op)) return false;
        const View &out = graph_.layout(node.outputs[0]), &result = graph_.layout(output_of(0));
        if (out.dtype != result.dtype || out.numel != result.numel || !lie_alike(out, result)) return false;
        return std::all_of(node.inputs.begin(), node.inputs.end(),
                           [&](Id id) { return extent_of(id, out) && (link_of(id) || can_be_known(id)); });
    }

    /// For as many elements.
    static bool lie_alike(const View& a, const View& b) {
        return a.contiguous ? b.contiguous : a.shape == b.shape && a.strides == b.strides;
    }

    /// Empty if a follower that gives `out` cannot read the value as it is.
    std::optional<Extent> extent_of(Id id, const View& out) const {
        const View &x = graph_.layout(id), &result = graph_.layout(output_of(0));
        // A boolean may be a condition, which loops do not take as a number.
        if (x.numel == 1 && (x.dtype == out.dtype || x.literal) && x.dtype != boolean && !link_of(id))
            return Extent::number;
        if (x.dtype != out.dtype) return {};
        if (x.numel == out.numel && lie_alike(x, out)) return Extent::whole;
        const bool is_row = x.numel > 1 && result.contiguous && x.contiguous && x.numel == x.shape.back() &&
                            x.numel == result.shape.back();
        return is_row ? std::optional(Extent::row) : std::nullopt;
    }

    /// Whether the value is known now, or would be after a few nodes that cost nothing and may come earlier.
    bool can_be_known(Id id, int views = 0) const {
        const uint32_t position = uses_.producer(id);
        if (position == no_id || placed_[position]) return true;
        const Node& node = nodes_[position];
        if (node.is_view()) return views < most_views && can_be_known(node.inputs[0], views + 1);
        return node.kind == Kind::read_value && changes_before_[position] == changes_before_[now_];
    }

    void place(uint32_t position) {
        if (position == no_id || std::exchange(placed_[position], true)) return;
        if (nodes_[position].is_view()) place(uses_.producer(nodes_[position].inputs[0]));
        graph_.nodes.push_back(std::move(nodes_[position]));
    }

    void place_chain() {
        const Node& first = nodes_[now_];
        Node fused{.kind = Kind::fused, .inputs = first.inputs, .scope = first.scope};
        for (const uint32_t position : LeanSpan<const uint32_t>(chain_).subspan(1))
            for (const Id id : nodes_[position].inputs) {
                if (link_of(id)) continue;
                place(uses_.producer(id));
                fused.inputs.push_back(id);
            }
        // A result that only the next link takes lies in the memory of that link's result.
        uint32_t memory_of[most_followers + 1];
        for (size_t link = 0; link < chain_.size(); ++link) {
            memory_of[link] = static_cast<uint32_t>(fused.inputs.size() + fused.outputs.size());
            if (link + 1 == chain_.size() || needs_[output_of(link)] > 1) fused.outputs.push_back(output_of(link));
        }
        Epilogue costs{{}, static_cast<int>(fused.outputs.size()) - 1};
        for (const Id id : LeanSpan<const Id>(first.outputs).subspan(1)) fused.outputs.push_back(id);
        LeanVector<Follower> followers = followers_in(memory_of, costs);
        fused.fused = Ref<Fused>(
            new FollowedOp<OnDemand>(first, graph_.layout(output_of(0)), memory_of[0], std::move(followers), costs));
        for (const uint32_t position : chain_) placed_[position] = true;
        graph_.nodes.push_back(std::move(fused));
    }

    /// Adds what they cost to `costs`.
    LeanVector<Follower> followers_in(const uint32_t* memory_of, Epilogue& costs) const {
        LeanVector<Follower> followers;
        auto next_input = static_cast<uint32_t>(nodes_[now_].inputs.size());
        for (size_t link = 1; link < chain_.size(); ++link) {
            const Node& node = nodes_[chain_[link]];
            const View& out = graph_.layout(output_of(link));
            Follower follower{node.op->loops->in(out.dtype), 1, {memory_of[link]}};
            for (const Id id : node.inputs) {
                const std::optional<size_t> source = link_of(id);
                const Extent extent = extent_of(id, out).value_or(Extent::whole);
                follower.extents[follower.count] = extent;
                follower.operands[follower.count++] = source ? memory_of[*source] : next_input++;
                costs.companions += !source && extent == Extent::whole;
            }
            costs.additions += node.op->loops->cost;
            followers.push_back(follower);
        }
        return followers;
    }

    Graph& graph_;
    const Uses uses_;
    const LeanVector<Node> nodes_;
    /// Whether the new graph has the node, alone or in a chain.
    const LeanVector<bool> placed_;
    const LeanVector<uint32_t> changes_before_;
    /// The result of a reshape is its input under another name. Needs are counted for the original.
    const LeanVector<Id> originals_;
    const LeanVector<uint32_t> needs_;
    uint32_t now_ = 0;
    /// The positions of an op and its followers.
    LeanVector<uint32_t> chain_;
};

/// It leaves reshapes of values that no longer exist, which nothing needs: remove dead nodes next.
REEL_ON_DEMAND void fuse_epilogues(Graph& graph) { EpilogueFusion<>(graph).run(); }

} // namespace reel::detail::ir
