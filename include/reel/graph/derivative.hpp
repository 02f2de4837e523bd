// The gradient of a function is another, which is traced from the tape that the first one kept.
#pragma once

#include <reel/graph/recorder.hpp>

namespace reel::detail::ir {

/// With the kept arrays after the outputs.
inline Graph graph_giving_kept(const Function& function) {
    Graph graph = function.graph;
    for (const Kept& kept : function.kept) graph.outputs.push_back(kept.value);
    return graph;
}

/// A part of a call's hub is named by the node of the function's own tape that it stands for.
inline int64_t part_for(const Ref<TapeNode>& node) { return std::bit_cast<int64_t>(node.get()); }

inline Ref<TapeNode> node_of_part(int64_t part) {
    auto* const node = std::bit_cast<TapeNode*>(part);
    node->retain();
    return Ref<TapeNode>(node);
}

REEL_ON_DEMAND Derivative trace_derivative(const Function& function, const Seeds& seeds, Signature signature) {
    Recorder recorder("gradient", Role::derivative);
    const Setting<Tracer*> tracing(tracer, &recorder);
    LeanVector<Ref<TapeNode>> starts, targets;
    std::vector<Tensor> upstreams;
    for (const Seed& seed : seeds) {
        starts.push_back(node_of_part(seed.part));
        upstreams.push_back(recorder.parameter(seed.gradient.layout(), recording && seed.gradient.requires_grad()));
    }
    for (const Source& source : function.sources) targets.push_back(source.node);

    Derivative derivative{std::move(signature), {}};
    LeanVector<Tensor> results;
    const auto place_of = [&](const Tensor& result) {
        if (!result.defined()) return no_id;
        results.push_back(result);
        return static_cast<Id>(results.size() - 1);
    };
    for (const PartialGradient& found : partial_gradients(starts, upstreams, targets, recording)) {
        derivative.gradient_of.push_back(place_of(found.gradient));
        derivative.presence_of.push_back(place_of(Tensor(found.present)));
    }
    derivative.function = recorder.finish(results);

    Index kept;
    for (Id i = 0; i < function.kept.size(); ++i) kept[key_of(function.kept[i].array.get())] = i;
    for (const Tensor& capture : derivative.function->captures) {
        derivative.kept_of.push_back(lookup(kept, key_of(capture.array().get())));
        if (derivative.kept_of.back() == no_id && capture.is_traced()) refuse_escaped("backward");
    }
    return derivative;
}

REEL_ON_DEMAND std::shared_ptr<const Derivative> derivative_of(Function& function, const Seeds& seeds) {
    constexpr size_t most_kept = 16;
    Signature signature;
    signature.reserve(8 * seeds.size());
    signature.push_back(recording);
    for (const Seed& seed : seeds) {
        signature.push_back(seed.part);
        add_to_signature(signature, seed.gradient.layout(), recording && seed.gradient.requires_grad());
    }
    const std::lock_guard lock(function.mutex);
    for (const auto& known : function.derivatives)
        if (same_signature(known->signature, signature)) return known;
    auto traced = std::make_shared<const Derivative>(trace_derivative(function, seeds, std::move(signature)));
    if (function.derivatives.size() == most_kept) function.derivatives.pop_back();
    function.derivatives.push_back(traced);
    return traced;
}

} // namespace reel::detail::ir
