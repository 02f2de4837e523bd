// Replays the gradient of a branch, loop or call. The node was traced afresh, and may have its sources in another
// order.
#pragma once

#include <reel/saved/lost_gradient.hpp>
#include <reel/saved/state.hpp>
#include <reel/saved/value.hpp>

namespace reel::detail::saved {

/// The sources and results of a node that keeps a tape, in the order of the file.
struct KeptTape {
    LeanVector<Ref<ir::TapeNode>> sources;
    ir::Tensors results;
};

/// For each of the file's sources, its place among the hub's, or `no_id`. Both may have one several times.
REEL_ON_DEMAND LeanVector<ir::Id> places_among(LeanSpan<const Edge> edges, const KeptTape& tape) {
    ir::Index first;
    const LeanVector<ir::Id> next(edges.size());
    for (auto i = static_cast<ir::Id>(edges.size()); i-- > 0;) {
        next[i] = ir::lookup(first, edges[i].source->sequence);
        first[edges[i].source->sequence] = i;
    }
    LeanVector<ir::Id> places;
    for (const Ref<ir::TapeNode>& source : tape.sources) {
        require(!!source, "its tape has a source that is not tracked");
        places.push_back(ir::lookup(first, source->sequence));
        if (places.back() != ir::no_id) first[source->sequence] = next[places.back()];
    }
    for (const auto& [sequence, left] : first) require(left == ir::no_id, "its tape has other sources");
    return places;
}

/// A gradient for each source, and then for each whether it was reached.
REEL_ON_DEMAND ir::Tensors replay_gradient(const Node& node, const KeptTape& tape, const Values& inputs) {
    const size_t count = tape.sources.size();
    require(node.ints.size() + 1 == inputs.size() && node.results.size() == 2 * count, "it does not fit its tape");
    Ref<ir::TapeNode> hub;
    ir::Seeds seeds;
    for (size_t i = 0; i < node.ints.size(); ++i) {
        const Tensor& seed = inputs[i + 1].tensor;
        const Ref<ir::TapeNode>& part = item(tape.results, node.ints[i]).node();
        if (!part) continue;
        require(seed.shape() == part->shape && seed.dtype() == part->dtype, "a gradient does not fit its result");
        hub = part->edges()[0].source;
        seeds.push_back({part->attributes.ints[0], seed});
    }
    const Setting on_tape(recording, node.keeps_tape);
    std::vector<Tensor> given;
    if (hub) {
        const Tensor list(Holding<ir::Seeds>::make(ir::no_elements(), std::move(seeds)));
        hub->extras->gradients(Backward(hub, *hub, list), given);
    }
    const LeanVector<ir::Id> places = places_among(hub ? hub->edges() : LeanSpan<Edge>(), tape);
    ir::Tensors results(2 * count);
    for (size_t i = 0; i < count; ++i) {
        const ir::TapeNode& source = *tape.sources[i];
        const bool found = places[i] != ir::no_id;
        results[i] = found ? given[places[i]] : expand(zeros({}, source.dtype), source.shape);
        results[count + i] = found ? given[given.size() / 2 + places[i]] : zeros({}, boolean);
    }
    return results;
}

/// Makes the results refuse to be differentiated.
template <class OnDemand>
void lose_gradient(const Function& function, const LoadedState<OnDemand>& state, const Values& values,
                   const ir::Tensors& results) {
    LeanVector<Ref<ir::TapeNode>> sources;
    // A view, so that a tensor which only the lost gradient used is captured too.
    for (const Value& input : LeanSpan<const Value>(values).first(function.parameters.size() + function.captures))
        if (input.tensor.requires_grad()) sources.push_back(expand(input.tensor, input.tensor.shape()).node());
    for (const uint32_t variable : function.variables) sources.push_back(state.source(variable));
    const Ref<ir::TapeNode> joint = ir::node_over(lost_gradient_op<>, sources, ir::no_elements());
    for (size_t i = 0; i < results.size(); ++i)
        if (function.outputs[i].differentiable && is_floating(results[i].dtype()))
            results[i] =
                Tensor(results[i].array(), ir::node_over(lost_gradient_op<>, {&joint, 1}, results[i].layout()));
}

} // namespace reel::detail::saved
