// A call that is differentiated once, in the same graph, needs no tape: it gives its kept arrays to a call of its
// derivative. Both can then be inlined, so naming a function costs no time.
#pragma once

#include <reel/core/creation.hpp>
#include <reel/graph/derivative.hpp>
#include <reel/graph/simplify.hpp>
#include <reel/graph/uses.hpp>

namespace reel::detail::ir {

REEL_ON_DEMAND class Untaping {
public:
    explicit Untaping(Graph& graph) : graph_(graph) {}

    void run() {
        const Uses uses(graph_);
        const LeanVector<Node> nodes = std::exchange(graph_.nodes, {});
        // For each call that has lost its tape, where its kept arrays start among the values.
        Index first_kept;
        const auto is_last_order = [&](uint32_t reader) {
            return nodes[reader].kind == Kind::gradient && !nodes[reader].keeps_tape;
        };
        for (Node& node : nodes) {
            const Id tape = node.kind == Kind::gradient                  ? node.inputs[0]
                            : node.kind == Kind::call && node.keeps_tape ? node.outputs.back()
                                                                         : no_id;
            if (node.kind == Kind::gradient && first_kept.contains(tape)) {
                add_gradient(nodes[uses.producer(tape)], first_kept[tape], node);
            } else if (node.kind == Kind::call && tape != no_id && !uses.is_output(tape) &&
                       std::all_of(uses.readers(tape).begin(), uses.readers(tape).end(), is_last_order)) {
                first_kept[tape] = static_cast<Id>(graph_.values.size());
                add_forward(node);
            } else {
                graph_.nodes.push_back(std::move(node));
            }
        }
    }

private:
    void add_call(const Node& replaced, const Function& like, Graph graph, LeanVector<Id> inputs,
                  LeanVector<Id> outputs) {
        Ref<Function> function(new Function);
        function->graph = std::move(graph);
        function->consequences = like.consequences;
        function->expanded_nodes = like.expanded_nodes;
        function->name = like.name;
        function->output_tapes.resize(outputs.size());
        graph_.nodes.push_back({.kind = Kind::call,
                                .inputs = std::move(inputs),
                                .outputs = std::move(outputs),
                                .scope = replaced.scope,
                                .functions = {std::move(function)}});
    }

    void add_forward(const Node& call) {
        const Function& function = *call.functions[0];
        LeanVector<Id> outputs = call.outputs;
        outputs.pop_back();
        for (const Kept& kept : function.kept) outputs.push_back(graph_.add_value({function.graph.layout(kept.value)}));
        add_call(call, function, graph_giving_kept(function), call.inputs, std::move(outputs));
    }

    void add_gradient(const Node& call, Id first_kept, const Node& gradient) {
        Function& function = *call.functions[0];
        Seeds seeds;
        LeanVector<Id> inputs, outputs;
        for (size_t i = 0; i < gradient.seeds.size(); ++i) {
            inputs.push_back(gradient.inputs[i + 1]);
            seeds.push_back({part_for(function.output_tapes[gradient.seeds[i]]),
                             Tensor(Ref<Array>(new Array([&] { return graph_.layout(inputs.back()); })))});
        }
        const Setting first_order(recording, false);
        const std::shared_ptr<const Derivative> derivative = derivative_of(function, seeds);
        const Function& backward = *derivative->function;
        for (size_t i = 0; i < backward.captures.size(); ++i) {
            const Id place = derivative->kept_of[i];
            const Tensor& capture = backward.captures[i];
            inputs.push_back(place != no_id ? first_kept + place
                                            : graph_.add_value({capture.layout(), capture.array()}));
        }
        for (const Id id : backward.graph.outputs) outputs.push_back(graph_.add_value({backward.graph.layout(id)}));
        add_call(gradient, backward, backward.graph, std::move(inputs), outputs);

        const LeanVector<Id> own_sources = sources_in(function, call);
        for (size_t i = 0; i < own_sources.size(); ++i) {
            const Id place = own_sources[i] == no_id ? no_id : derivative->gradient_of[own_sources[i]];
            const Id presence = place == no_id ? no_id : derivative->presence_of[own_sources[i]];
            const Id result = gradient.outputs[i], is_present = gradient.outputs[own_sources.size() + i];
            const View like = graph_.layout(result);
            give(gradient, result,
                 place != no_id ? outputs[place] : constant(zeros(like.shape, like.dtype, like.device)));
            give(gradient, is_present, presence != no_id ? outputs[presence] : constant(full({}, place != no_id)));
        }
    }

    /// For each source of the call's tape, its place among those of the function, if it has one.
    static LeanVector<Id> sources_in(const Function& function, const Node& call) {
        Index by_input, by_node;
        for (Id i = 0; i < function.sources.size(); ++i) {
            const auto& [node, input] = function.sources[i];
            (input != no_id ? by_input[input] : by_node[node->sequence]) = i;
        }
        LeanVector<Id> places;
        for (const uint32_t input : call.tracked) places.push_back(lookup(by_input, input));
        for (const Ref<TapeNode>& node : call.outer) places.push_back(lookup(by_node, node->sequence));
        return places;
    }

    Id constant(const Tensor& x) { return graph_.add_value({x.layout(), x.array()}); }

    /// Makes `result`, whose layout later nodes rely on, hold `value`.
    void give(const Node& replaced, Id result, Id value) {
        Node node{.kind = Kind::op, .scope = replaced.scope, .op = &lay_out_op};
        node.attributes.ints = graph_.layout(result).strides;
        node.inputs.push_back(value);
        node.outputs.push_back(result);
        graph_.nodes.push_back(std::move(node));
    }

    Graph& graph_;
};

REEL_ON_DEMAND void untape_calls(Graph& graph) { Untaping<>(graph).run(); }

} // namespace reel::detail::ir
