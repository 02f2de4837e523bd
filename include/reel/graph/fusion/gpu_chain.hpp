// The node that runs a chain of elementwise ops on a GPU.
#pragma once
#ifdef REEL_CUDA

#include <reel/core/elementwise.hpp>
#include <reel/cuda/chain.hpp>
#include <reel/graph/function.hpp>

namespace reel::detail::ir {

REEL_ON_DEMAND struct GpuChain final : Fused {
    const cuda::Chain chain;

    GpuChain(std::span<const cuda::Chain::Link> links, std::span<const View* const> operands)
        : Fused("elementwise chain", Effect::Variables::untouched), chain(links, operands) {}
    void run(LeanSpan<const View* const> operands) const override { chain.run(operands); }
};

/// `members` are positions of nodes, in order. Each computes in `dtype_of(member)`. If `leaves(value)`, other nodes
/// need it.
template <class OnDemand = void>
Node gpu_chain(const Graph& graph, const LeanVector<uint32_t>& members, const auto& dtype_of, const auto& leaves) {
    Node fused{.kind = Kind::fused, .scope = graph.nodes[members.back()].scope};
    LeanVector<Id> results;
    const auto place_in = [](const LeanVector<Id>& ids, Id id) -> size_t {
        return std::find(ids.begin(), ids.end(), id) - ids.begin();
    };
    const auto is_in = [&](const LeanVector<Id>& ids, Id id) { return place_in(ids, id) < ids.size(); };
    for (const uint32_t member : members) {
        for (const Id id : graph.nodes[member].inputs)
            if (!is_in(results, id) && !is_in(fused.inputs, id)) fused.inputs.push_back(id);
        results.push_back(graph.nodes[member].outputs[0]);
    }

    std::vector<cuda::Chain::Link> links;
    for (const uint32_t member : members) {
        const Node& node = graph.nodes[member];
        const Id result = node.outputs[0];
        const DType dtype = dtype_of(member);
        links.push_back(
            {node.op->name, node.op->loops->printed_in(dtype), dtype, graph.layout(result).dtype, {}, leaves(result)});
        for (const Id id : node.inputs)
            links.back().arguments.push_back(is_in(results, id) ? fused.inputs.size() + place_in(results, id)
                                                                : place_in(fused.inputs, id));
        if (links.back().is_output) fused.outputs.push_back(result);
    }

    std::vector<const View*> operands;
    for (const LeanVector<Id>* ids : {&fused.inputs, &fused.outputs})
        for (const Id id : *ids) operands.push_back(&graph.layout(id));
    fused.fused = Ref<Fused>(new GpuChain<OnDemand>(links, operands));
    return fused;
}

} // namespace reel::detail::ir

#endif
