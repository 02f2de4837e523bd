// A node of the tape has one result. A hub has several: each is a part, whose gradient joins a list that the hub is
// given when the pass reaches it.
#pragma once

#include <reel/core/tape.hpp>
#include <reel/graph/function.hpp>

namespace reel::detail::ir {

/// The gradient that flows into one part.
struct Seed {
    int64_t part;
    Tensor gradient;
};

using Seeds = LeanVector<Seed>;
using Gradients = std::function<void(const Backward&, std::vector<Tensor>&)>;

/// Of an array that is there only to hold an object.
inline View no_elements() { return {0, f32}; }

inline Seeds& seeds_in(const Tensor& list) { return *Holding<Seeds>::object_in(*list.array()); }

inline void add_seed(const Backward& b, Tensor& list) {
    Seeds& seeds = seeds_in(list);
    seeds.push_back({b.attributes.ints[0], b.upstream});
}

inline constexpr Op part_op{.name = "result",
                            .rule = nullptr,
                            .gradient =
                                [](const Backward& b, int) {
                                    Tensor list(Holding<Seeds>::make(no_elements(), {}));
                                    add_seed(b, list);
                                    return list;
                                },
                            .add_gradient = add_seed};
REEL_EXPORT inline constexpr Op hub_op{.name = "traced function", .rule = nullptr};
inline constexpr Op identity_op{.name = "argument", .rule = nullptr, .gradient = pass_upstream};

/// A node that saves nothing. A source may be null.
inline Ref<TapeNode> node_over(const Op& op, LeanSpan<const Ref<TapeNode>> sources, const View& result,
                               const Attributes& attributes = no_attributes) {
    uint64_t highest = 0;
    for (const Ref<TapeNode>& source : sources)
        if (source) highest = std::max(highest, source->sequence);
    void* const memory = allocate(TapeNode::bytes_for(sources.size()));
    Ref<TapeNode> node(new (memory) TapeNode(&op, highest, sources.size(), result, attributes));
    for (size_t i = 0; i < sources.size(); ++i) new (&node->edges()[i]) Edge{sources[i], {}};
    return node;
}

/// `gradients` finds the seeds with `seeds_in(b.upstream)`.
inline Ref<TapeNode> hub_over(LeanSpan<const Ref<TapeNode>> sources, Gradients gradients) {
    Ref<TapeNode> hub = node_over(hub_op, sources, no_elements());
    hub->ensure_extras().gradients = std::move(gradients);
    return hub;
}

inline Ref<TapeNode> part_of(const Ref<TapeNode>& hub, int64_t part, const View& layout) {
    return node_over(part_op, {&hub, 1}, layout, {.ints = part});
}

struct PartialGradient {
    /// Undefined if the pass did not reach the target.
    Tensor gradient;
    Ref<Array> present;
};

/// Takes `upstreams` from the nodes `starts` to `targets`, and no further. The tape stays as it is.
REEL_ON_DEMAND LeanVector<PartialGradient> partial_gradients(LeanSpan<const Ref<TapeNode>> starts,
                                                             const std::vector<Tensor>& upstreams,
                                                             LeanSpan<const Ref<TapeNode>> targets, bool create_graph) {
    const Tensor top(new_array(0, f32),
                     hub_over(starts, [&](const Backward&, std::vector<Tensor>& given) { given = upstreams; }));
    std::vector<Tensor> aims;
    for (const Ref<TapeNode>& target : targets) aims.emplace_back(Ref<Array>(), target);
    Pass pass("backward", top, top.detach(), create_graph);
    pass.aim_at(aims, true);
    pass.run(true);
    LeanVector<PartialGradient> found;
    for (const Ref<TapeNode>& target : targets) {
        const Pass::Stop& stop = pass.stops[target->sequence];
        found.push_back({create_graph ? stop.gradient : stop.gradient.detach(), stop.present});
    }
    return found;
}

} // namespace reel::detail::ir
