// Records the nodes that hold functions, and their gradients.
#pragma once

#include <reel/graph/assignments.hpp>
#include <reel/graph/control_nodes.hpp>
#include <reel/graph/structure.hpp>

#include <optional>

namespace reel::detail::ir {

/// A tensor that a node is to give, or a source of its tape.
struct Port {
    View layout;
    bool tracked = false;
};

using Ports = LeanVector<Port>;

/// The sources of a node's tape as the trace sees them.
struct TracedSources {
    LeanVector<Ref<TapeNode>> nodes;
    Ports gradients;

    void add(const Ref<TapeNode>& node, const View& like) {
        View layout(node->shape, node->dtype, nullptr, like.device);
        nodes.push_back(node);
        gradients.push_back(
            {like.dense() && like.shape == layout.shape ? layout.restrided(like.shape, like.strides) : layout, true});
    }
};

REEL_ON_DEMAND void record_gradient(const Tensor& tape, const TracedSources& sources, const Seeds& seeds,
                                    std::vector<Tensor>& gradients);

/// Adds a call, cond, loop or gradient to the trace that is under way. A gradient starts from the `sources` of the node
/// that it belongs to.
REEL_ON_DEMAND Tensors record_node(Node node, LeanSpan<const Tensor> inputs, const Ports& results,
                                   TracedSources sources = {}) {
    Recorder<>& recorder = Recorder<>::active();
    for (uint32_t i = 0; i < inputs.size(); ++i) {
        recorder.add_input(node, inputs[i]);
        if (!recording || !inputs[i].requires_grad()) continue;
        node.tracked.push_back(i);
        sources.add(inputs[i].node(), inputs[i].layout());
    }
    Index listed;
    for (const Ref<Function>& function : node.functions)
        for (size_t i = 0; function && recording && i < function->sources.size(); ++i) {
            const auto& [source, input] = function->sources[i];
            if (input != no_id || !listed.try_emplace(source->sequence).second) continue;
            if (!recorder.root().is_outer(*source))
                fail("trace", "a gradient inside a branch, loop body or named function depends on a tracked tensor "
                              "that the body does not use; compute it outside");
            node.outer.push_back(source);
            sources.add(source, source->op ? results[0].layout : static_cast<Leaf&>(*source).value->view);
        }

    Tensors outputs;
    for (const Port& result : results) {
        outputs.push_back(recorder.add_output(node, result.layout));
        node.keeps_tape |= result.tracked && recording && !sources.nodes.empty();
    }
    if (node.keeps_tape) {
        const Tensor tape = recorder.add_output(node, no_elements());
        const Ref<TapeNode> hub =
            hub_over(sources.nodes, [tape, sources](const Backward& b, std::vector<Tensor>& given) {
                record_gradient(tape, sources, seeds_in(b.upstream), given);
            });
        recorder.tracked_by(tape, hub);
        for (uint32_t i = 0; i < results.size(); ++i)
            if (results[i].tracked) outputs[i] = recorder.tracked_by(outputs[i], part_of(hub, i, results[i].layout));
    }
    recorder.add_node(std::move(node));
    return outputs;
}

template <class>
void record_gradient(const Tensor& tape, const TracedSources& sources, const Seeds& seeds,
                     std::vector<Tensor>& gradients) {
    if (!tracer) refuse_escaped("backward");
    Node node{.kind = Kind::gradient};
    Tensors inputs;
    inputs.push_back(tape);
    for (const Seed& seed : seeds) {
        node.seeds.push_back(static_cast<uint32_t>(seed.part));
        inputs.push_back(seed.gradient);
    }
    Ports results = sources.gradients;
    for (size_t i = 0; i < sources.nodes.size(); ++i) results.push_back({View({}, boolean)});
    const Tensors outputs = record_node(std::move(node), inputs, results, sources);
    gradients.assign(outputs.begin(), outputs.end());
}

inline Ports outputs_of(const Function& function) {
    Ports ports;
    for (size_t i = 0; i < function.graph.outputs.size(); ++i)
        ports.push_back({function.graph.layout(function.graph.outputs[i]), !!function.output_tapes[i]});
    return ports;
}

inline Ports ports_for(LeanSpan<const Tensor> tensors) {
    Ports ports;
    for (const Tensor& x : tensors) ports.push_back({x.layout(), recording && x.requires_grad()});
    return ports;
}

/// A function as it comes from its trace.
struct Recording {
    /// Null if `backward()` reached a parameter.
    Ref<Function> function;
    /// Its results, without their tensors.
    Flat form;
    LeanVector<Ref<TapeNode>> spent_outside = {};
    /// Whether it is the same function wherever the enclosing trace calls it.
    bool is_closed = true;
};

/// `fit(results)` may check and replace the results while they can still be traced.
REEL_ON_DEMAND Recording trace_function(std::string name, Role role, const Ports& parameters, Body body,
                                        FunctionRef<Flat&> fit) {
    Recorder recorder(std::move(name), role);
    const Setting<Tracer*> tracing(tracer, &recorder);
    const size_t switches = recorder.switch_count();
    std::optional<OuterAssignments<>> assignments;
    if (role >= Role::branch) assignments.emplace(recorder.number());
    Recording traced;
    {
        Tensors arguments;
        for (const Port& port : parameters) arguments.push_back(recorder.parameter(port.layout, port.tracked));
        body(arguments, traced.form);
    }
    fit(traced.form);
    Tensors results = std::move(traced.form.tensors);
    if (recorder.backward_reached_a_parameter()) return traced;
    traced.function = recorder.finish(std::exchange(results, {}));
    if (assignments) assignments->refuse_any(role == Role::branch ? "cond" : "while_loop");
    recorder.guard_constants(*traced.function);
    traced.spent_outside = std::move(recorder.spent_outside);
    traced.is_closed = traced.function->captures.empty() && traced.spent_outside.empty() && !recorder.asked_outside &&
                       recorder.switch_count() == switches;
    return traced;
}

/// `inputs` are those of the node that come before the captures.
REEL_ON_DEMAND Tensors record_functions(Kind kind, LeanSpan<const Recording> parts, Tensors inputs,
                                        const Ports& results) {
    Node node{.kind = kind};
    for (size_t i = 0; i < parts.size(); ++i) {
        node.functions[i] = parts[i].function;
        for (const Tensor& capture : parts[i].function->captures) inputs.push_back(capture);
    }
    Tensors outputs = record_node(std::move(node), inputs, results);
    for (const Recording& part : parts)
        for (const Ref<TapeNode>& spent : part.spent_outside)
            if (tracer->may_spend(spent)) spent->spend();
    return outputs;
}

} // namespace reel::detail::ir
