// Runs the nodes that hold functions. One that is differentiated runs on a real tape, with a hub for each branch or
// pass that it takes, so the values of each pass are kept, and its gradient node is a plain backward pass.
#pragma once

#include <reel/graph/call.hpp>

namespace reel::detail::ir {

struct Tape {
    LeanVector<Ref<TapeNode>> sources;
    /// The nodes of the outputs.
    LeanVector<Ref<TapeNode>> results = {};
};

inline void require_predicate(const char* op, const View& predicate) {
    if (predicate.numel != 1)
        fail(op, "the condition must be one element, but its shape is ", predicate.shape,
             "; reduce it with any or all, or choose element by element with where");
}

inline bool is_true(const Tensor& predicate) {
    const View& layout = predicate.layout();
    const bool at_hand = layout.dtype == boolean && !layout.device.is_cuda() && !predicate.is_traced() && !tracer;
    return at_hand ? *layout.as<bool>() : predicate.item<bool>();
}

REEL_ON_DEMAND Tensors run_loop(const Node& node, LeanSpan<const Tensor> inputs) {
    const auto& [condition, body] = node.functions;
    const size_t count = body->parameter_count();
    const auto arguments_with = [&](LeanSpan<const Tensor> captures) {
        Tensors arguments(count);
        for (const Tensor& capture : captures) arguments.push_back(capture);
        return arguments;
    };
    const Tensors asked = arguments_with(inputs.subspan(count, condition->captures.size()));
    Tensors values = arguments_with(inputs.subspan(count + condition->captures.size()));
    std::copy_n(inputs.begin(), count, values.begin());
    for (;;) {
        std::swap_ranges(asked.begin(), asked.begin() + count, values.begin());
        const bool goes_on = is_true(call(condition, asked)[0]);
        std::swap_ranges(asked.begin(), asked.begin() + count, values.begin());
        if (!goes_on) break;
        const Tensors next = call(body, values);
        std::move(next.begin(), next.end(), values.begin());
    }
    values.resize(count);
    return values;
}

REEL_ON_DEMAND Tensors run_gradient(const Graph& graph, const Node& node, const Tape& tape,
                                    LeanSpan<const Tensor> upstreams) {
    LeanVector<Ref<TapeNode>> starts;
    for (const uint32_t seed : node.seeds) starts.push_back(tape.results[seed]);
    const auto found = partial_gradients(starts, {upstreams.begin(), upstreams.end()}, tape.sources, recording);
    Tensors outputs;
    for (size_t i = 0; i < found.size(); ++i) {
        const View& like = graph.layout(node.outputs[i]);
        const Tensor& gradient = found[i].gradient;
        outputs.push_back(laid_out(gradient.defined() ? gradient : zeros(like.shape, like.dtype, like.device), like));
    }
    for (const PartialGradient& each : found) outputs.push_back(full({}, each.gradient.defined()));
    return outputs;
}

template <class>
Tensors run_control(const Graph& graph, const Node& node, Tensors inputs) {
    const Setting on_tape(recording, node.keeps_tape);
    const Tape* const given = node.kind == Kind::gradient ? Holding<Tape>::object_in(*inputs[0].array()) : nullptr;
    Tape tape;
    if (node.keeps_tape) {
        if (given) tape.sources = given->sources;
        for (const uint32_t i : node.tracked) {
            inputs[i] = Tensor(inputs[i].array(), Ref<TapeNode>(new Leaf(inputs[i].array())));
            tape.sources.push_back(inputs[i].node());
        }
        for (const Ref<TapeNode>& source : node.outer) tape.sources.push_back(source);
    }

    const LeanSpan<const Tensor> all(inputs);
    Tensors outputs;
    if (node.kind == Kind::call) {
        outputs = call(node.functions[0], all);
    } else if (node.kind == Kind::cond) {
        const size_t first = node.functions[0]->graph.inputs.size();
        outputs = is_true(all[0]) ? call(node.functions[0], all.subspan(1, first))
                                  : call(node.functions[1], all.subspan(1 + first));
    } else {
        outputs = given ? run_gradient(graph, node, *given, all.subspan(1)) : run_loop(node, all);
    }

    if (!node.keeps_tape) return outputs;
    for (const Tensor& output : outputs) tape.results.push_back(output.node());
    outputs.push_back(Tensor(Holding<Tape>::make(no_elements(), std::move(tape))));
    return outputs;
}

} // namespace reel::detail::ir
