// Calls a function on real tensors. If they are tracked, the call is one hub on the tape. Its gradient is a call too,
// and so can be differentiated in turn.
#pragma once

#include <reel/graph/derivative.hpp>
#include <reel/graph/optimize.hpp>
#include <reel/graph/program.hpp>

namespace reel::detail::ir {

REEL_DEFINE void destroy(Function* function) noexcept {
    for (const auto& program : function->programs) delete program.load();
    delete function;
}

REEL_ON_DEMAND const Program& program_of(Function& function, bool keeps) {
    std::atomic<const Program*>& known = function.programs[keeps];
    if (const Program* program = known.load(std::memory_order_acquire)) return *program;
    const std::lock_guard lock(function.mutex);
    if (known) return *known;
    const Span span(Activity::tracing, "optimize");
    Graph graph = keeps ? graph_giving_kept(function) : function.graph;
    optimize(graph);
    return *(known = new Program(std::move(graph)));
}

/// `outer_hub`: in a derivative, the call whose tape its sources are on.
REEL_ON_DEMAND Tensors call(const Ref<Function>& function, LeanSpan<const Tensor> inputs,
                            const Ref<TapeNode>& outer_hub = {});

REEL_ON_DEMAND void differentiate_call(Function& function, const Tensors& kept, const Backward& b,
                                       std::vector<Tensor>& gradients) {
    if (tracer)
        fail("backward", "a trace cannot go back through a traced call that was made outside it; make the call inside");
    Seeds& seeds = seeds_in(b.upstream);
    for (Seed& seed : seeds)
        if (!seed.gradient.layout().dense()) seed.gradient = contiguous(seed.gradient);
    const std::shared_ptr<const Derivative> derivative = derivative_of(function, seeds);
    Tensors inputs;
    inputs.reserve(derivative->function->graph.inputs.size());
    for (Seed& seed : seeds) inputs.push_back(std::move(seed.gradient));
    for (size_t i = 0; i < derivative->kept_of.size(); ++i) {
        const Tensor& capture = derivative->function->captures[i];
        const Id place = derivative->kept_of[i];
        inputs.push_back(Tensor(place == no_id ? capture.array() : kept[place].array(),
                                recording && capture.node()
                                    ? part_of(b.node(), part_for(capture.node()), capture.layout())
                                    : Ref<TapeNode>()));
    }
    const Tensors results = call(derivative->function, inputs, b.node());
    gradients.resize(function.sources.size());
    for (size_t i = 0; i < gradients.size(); ++i) {
        const Id place = derivative->gradient_of[i], presence = derivative->presence_of[i];
        if (place != no_id && (presence == no_id || *results[presence].layout().as<bool>()))
            gradients[i] = std::move(results[place]);
    }
}

template <class>
Tensors call(const Ref<Function>& function, LeanSpan<const Tensor> inputs, const Ref<TapeNode>& outer_hub) {
    LeanVector<Ref<TapeNode>> sources;
    if (recording) sources.reserve(function->sources.size());
    bool tracked = false;
    for (size_t i = 0; recording && i < function->sources.size(); ++i) {
        const auto& [node, input] = function->sources[i];
        sources.push_back(input != no_id ? inputs[input].node()
                          : outer_hub    ? part_of(outer_hub, part_for(node), View(node->shape, node->dtype))
                                         : node);
        tracked |= static_cast<bool>(sources.back());
    }
    Tensors outputs;
    program_of(*function, tracked).run(inputs, outputs);
    if (!tracked) return outputs;

    const size_t count = function->graph.outputs.size();
    Tensors kept;
    kept.reserve(outputs.size() - count);
    for (Tensor& array : LeanSpan<Tensor>(outputs).subspan(count)) kept.push_back(std::move(array));
    outputs.resize(count);
    const Ref<TapeNode> hub =
        hub_over(sources, [function, kept = std::move(kept)](const Backward& b, std::vector<Tensor>& gradients) {
            differentiate_call(*function, kept, b, gradients);
        });
    for (size_t i = 0; i < count; ++i)
        if (const Ref<TapeNode>& node = function->output_tapes[i])
            outputs[i] = Tensor(outputs[i].array(), part_of(hub, part_for(node), outputs[i].layout()));
    return outputs;
}

} // namespace reel::detail::ir
