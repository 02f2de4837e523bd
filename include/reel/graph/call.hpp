// Calls a function on real tensors. If they are tracked, the call is one hub on the tape. Its gradient is a call too,
// of a function that is traced from the tape that the first one kept, and so it can be differentiated in turn.
#pragma once

#include <reel/graph/optimize.hpp>
#include <reel/graph/program.hpp>
#include <reel/graph/recorder.hpp>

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
    Graph graph = function.graph;
    for (size_t i = 0; keeps && i < function.kept.size(); ++i) graph.outputs.push_back(function.kept[i].value);
    optimize(graph);
    return *(known = new Program(std::move(graph)));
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
    Tensors results;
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

/// `outer_hub`: in a derivative, the call whose tape its sources are on.
REEL_ON_DEMAND Tensors call(const Ref<Function>& function, LeanSpan<const Tensor> inputs,
                            const Ref<TapeNode>& outer_hub = {});

REEL_ON_DEMAND void differentiate_call(Function& function, const Tensors& kept, const Backward& b,
                                       std::vector<Tensor>& gradients) {
    if (tracer)
        fail("backward", "a trace cannot go back through a traced call that was made outside it; make the call inside");
    Seeds& seeds = seeds_in(b.upstream);
    for (Seed& seed : seeds) seed.gradient = densified(seed.gradient);
    const std::shared_ptr<const Derivative> derivative = derivative_of(function, seeds);
    Tensors inputs;
    for (const Seed& seed : seeds) inputs.push_back(seed.gradient);
    for (size_t i = 0; i < derivative->kept_of.size(); ++i) {
        const Tensor& capture = derivative->function->captures[i];
        const Id place = derivative->kept_of[i];
        inputs.push_back(
            Tensor(place == no_id ? capture.array() : kept[place].array(),
                   capture.node() ? part_of(b.node(), part_for(capture.node()), capture.layout()) : Ref<TapeNode>()));
    }
    const Tensors results = call(derivative->function, inputs, b.node());
    gradients.resize(function.sources.size());
    for (size_t i = 0; i < gradients.size(); ++i) {
        const Id place = derivative->gradient_of[i], presence = derivative->presence_of[i];
        if (place != no_id && (presence == no_id || *results[presence].layout().as<bool>()))
            gradients[i] = results[place];
    }
}

template <class>
Tensors call(const Ref<Function>& function, LeanSpan<const Tensor> inputs, const Ref<TapeNode>& outer_hub) {
    LeanVector<Ref<TapeNode>> sources;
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
