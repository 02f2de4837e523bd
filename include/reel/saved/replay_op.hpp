#pragma once

#include <reel/io/weights.hpp>
#include <reel/saved/catalogue.hpp>

namespace reel::detail::saved {

/// Checks and applies an op. Gives its result and its by-products.
template <class OnDemand>
Values replay_op(const Node& node, const Values& inputs) {
    const auto found = Catalogue<OnDemand>::ops().find(node.op);
    if (found == Catalogue<OnDemand>::ops().end()) fail(node.op, "is an unknown op; the file may need a newer reel");
    OpCall call{*found->second.op, node, inputs};
    tracer->round = node.round;
    Values results(1);
    blaming([&] { results[0].tensor = found->second.check(call); }, node.op);
    const Tensor result = results[0].tensor.detach();
    for (const Tensor& byproduct : LeanSpan<Tensor>(call.inputs).subspan(call.inputs.size() - call.op.byproducts)) {
        // Without a result no kernel runs to fill it.
        const bool unfilled = result.numel() == 0 && byproduct.numel() > 0;
        results.push_back({unfilled ? zeros_after(byproduct, byproduct.shape()) : byproduct});
    }
    if (!call.hides_byproduct) return results;
    for (Tensor& input : call.inputs) input = input.detach();
    results.back() = Value::hiding(Forward{&call.op, call.attributes, call.inputs, result});
    return results;
}

} // namespace reel::detail::saved
