// Traces a document's nodes again, with no kernel run. So every layout is this build's own, and the result is a graph
// like any other.
#pragma once

#include <reel/graph/control.hpp>
#include <reel/graph/graph.hpp>
#include <reel/saved/replay_gradient.hpp>
#include <reel/saved/replay_op.hpp>
#include <reel/saved/state.hpp>

namespace reel::detail::saved {

template <class OnDemand>
class Replay {
public:
    explicit Replay(const Document& document)
        : document_(document), state_(document), replayed_(document.functions.size()) {}

    Ref<ir::Function> graph() {
        const Setting on_tape(recording, true);
        const size_t last = document_.functions.size() - 1;
        const Function& function = item(document_.functions, last);
        ir::Ports ports;
        for (const auto& [layout, tracked] : function.parameters) {
            ports.push_back({view_of(layout), tracked});
            require(ports.back().layout.dense(), "an input repeats its elements");
        }
        return trace(last, ir::Role::outermost, ports, {}, [](Flat&) {}).function;
    }

private:
    using Captures = LeanSpan<const Value>;

    ir::Recording trace(size_t place, ir::Role role, const ir::Ports& ports, Captures captures,
                        FunctionRef<Flat&> fit) {
        const Function& function = document_.functions[place];
        require(!replayed_[place] && ports.size() == function.parameters.size() && captures.size() == function.captures,
                "a function does not fit its use");
        for (const ir::Port& port : ports)
            require(!port.tracked || is_floating(port.layout.dtype), "it tracks an integer");
        const auto body = [&](LeanSpan<const Tensor> parameters, Flat& results) {
            tracer->folds_constants = false;
            Values values;
            for (const Tensor& parameter : parameters) values.push_back({parameter});
            for (const Value& capture : captures) values.push_back(capture);
            replay_nodes(place, values);
            for (const Operand& output : function.outputs) results.tensors.push_back(value_of(output, values).tensor);
            if (function.lost_gradient) lose_gradient(function, state_, values, results.tensors);
            for (const Tensor& result : results.tensors) require(result.defined(), "a result is no tensor");
        };
        ir::Recording traced = ir::trace_function(function.name, role, ports, body, fit);
        if (role <= ir::Role::call)
            require(function.input_names.size() == ports.size() &&
                        function.output_names.size() == function.outputs.size(),
                    "its inputs and outputs do not all have names");
        traced.function->input_names = function.input_names;
        traced.function->output_names = function.output_names;
        traced.function->graph.scopes = function.scopes;
        replayed_[place] = traced.function;
        return traced;
    }

    void replay_nodes(size_t place, Values& values) {
        const Function& function = document_.functions[place];
        const LeanVector<ir::Node>& recorded = ir::Recorder<>::active().graph().nodes;
        item(function.scopes, 0);
        for (const Node& node : function.nodes) {
            const size_t first = recorded.size(), first_value = values.size();
            const auto replay = [&] {
                item(function.scopes, node.scope);
                for (Value& result : replay_node(place, node, values)) values.push_back(std::move(result));
                require(values.size() - first_value == node.results.size() + node.keeps_tape, "it has other results");
                for (size_t i = 0; i < (node.kind == Kind::op ? 1 : node.results.size()); ++i) {
                    const Tensor& result = values[first_value + i].tensor;
                    const auto& [dtype, shape] = node.results[i];
                    if (result.dtype() != dtype || result.shape() != shape)
                        throw Error(joined("its result ", i, " is ", ir::type_of(result.layout()), ", not as stored"));
                }
            };
            blaming(replay, "node ", &node - function.nodes.begin(), " of ", function.name);
            for (size_t i = first; i < recorded.size(); ++i) recorded[i].scope = node.scope;
        }
    }

    Value value_of(const Operand& operand, const Values& values) const {
        Value value = operand.is_constant ? Value{item(document_.tensors, operand.index)} : item(values, operand.index);
        if (!operand.differentiable) value.tensor = value.tensor.detach();
        // It came from a variable that was made inside the trace, where only the node's own gradient ends.
        if (operand.tracked && !value.tensor.requires_grad()) {
            require(is_floating(value.tensor.dtype()), "it tracks an integer");
            value.tensor = Tensor(value.tensor.array(), Ref<ir::TapeNode>(new Leaf(value.tensor.array())));
        }
        return value;
    }

    Values replay_node(size_t caller, const Node& node, const Values& values) {
        Values inputs;
        for (const Operand& operand : node.inputs) inputs.push_back(value_of(operand, values));
        if (node.kind == Kind::op) return replay_op<OnDemand>(node, inputs);
        require(node.kind <= Kind::gradient, "it is of an unknown kind");
        Values results;
        if (node.kind < Kind::call) {
            if (Tensor result = state_.replay(node, tensors_of(inputs)); result.defined()) results.push_back({result});
            return results;
        }
        KeptTape tape;
        if (node.kind == Kind::gradient) {
            const KeptTape& given = item(inputs, 0).template hidden_as<KeptTape>();
            tape = {given.sources, replay_gradient(node, given, inputs)};
        } else {
            for (const int64_t callee : node.ints) require(static_cast<uint64_t>(callee) < caller, "it calls itself");
            require(node.ints.size() == (node.kind == Kind::call ? 1 : 2), "it has too many or too few functions");
            tape.results = node.kind == Kind::call   ? replay_call(node, inputs)
                           : node.kind == Kind::cond ? replay_cond(node, inputs)
                                                     : replay_loop(node, inputs);
        }
        for (const Tensor& result : tape.results) results.push_back({result});
        if (!node.keeps_tape) return results;
        for (size_t i = 0; i < inputs.size(); ++i)
            if (node.inputs[i].tracked) tape.sources.push_back(inputs[i].tensor.node());
        for (const uint32_t variable : node.variables) tape.sources.push_back(state_.source(variable));
        results.push_back(Value::hiding(std::move(tape)));
        return results;
    }

    /// Only the recording of the node itself depends on whether it keeps a tape.
    static ir::Tensors record(ir::Kind kind, const Node& node, LeanSpan<const ir::Recording> parts, Captures leading,
                              const ir::Ports& results) {
        const Setting on_tape(recording, node.keeps_tape);
        return ir::record_functions(kind, parts, tensors_of(leading), results);
    }

    /// The ports of the first inputs, which it makes dense.
    static ir::Ports ports_for(const Function& function, const Values& inputs) {
        ir::Ports ports;
        for (size_t i = 0; i < function.parameters.size(); ++i) {
            Tensor& x = item(inputs, i).tensor;
            x = ir::densified(x);
            ports.push_back({x.layout(), function.parameters[i].tracked});
        }
        return ports;
    }

    ir::Tensors replay_call(const Node& node, const Values& inputs) {
        const Function& function = document_.functions[node.ints[0]];
        const ir::Ports ports = ports_for(function, inputs);
        const Captures all(inputs);
        ir::Recording callee{replayed_[node.ints[0]], {}};
        if (!callee.function) {
            callee = trace(node.ints[0], ir::Role::call, ports, all.subspan(ports.size()), [](Flat&) {});
        } else {
            const ir::Function& shared = *callee.function;
            require(function.captures == 0 && shared.input_names.size() == ports.size() &&
                        shared.output_names.size() == shared.graph.outputs.size() &&
                        (!node.keeps_tape || shared.sources.size() <= ports.size() + node.variables.size()),
                    "a function does not fit its use");
            for (size_t i = 0; i < ports.size(); ++i) inputs[i].tensor = ir::fitted_input(shared, i, inputs[i].tensor);
        }
        return record(ir::Kind::call, node, {&callee, 1}, all.first(ports.size()), ir::outputs_of(*callee.function));
    }

    /// What each of the node's two functions captures, after its first `count` inputs.
    Captures captures_of(const Node& node, const Values& inputs, size_t count, int which) const {
        const size_t first = document_.functions[node.ints[0]].captures;
        require(count + first <= inputs.size(), "it has too few inputs");
        return which == 0 ? Captures(inputs).subspan(count, first) : Captures(inputs).subspan(count + first);
    }

    ir::Tensors replay_cond(const Node& node, const Values& inputs) {
        Tensor& predicate = item(inputs, 0).tensor;
        ir::require_predicate("cond", predicate.layout());
        predicate = predicate.detach();
        ir::Recording parts[2];
        parts[0] = trace(node.ints[0], ir::Role::branch, {}, captures_of(node, inputs, 1, 0),
                         [](Flat& first) { ir::fit_first_branch(first); });
        const ir::Ports ports = ir::outputs_of(*parts[0].function);
        parts[1] = trace(node.ints[1], ir::Role::branch, {}, captures_of(node, inputs, 1, 1), [&](Flat& second) {
            require(second.tensors.size() == ports.size(), "its branches give other results");
            ir::fit_second_branch(second, parts[0].form, ports);
        });
        for (size_t i = 0; i < ports.size(); ++i) ports[i].tracked |= !!parts[1].function->output_tapes[i];
        return record(ir::Kind::cond, node, parts, Captures(inputs).first(1), ports);
    }

    ir::Tensors replay_loop(const Node& node, const Values& inputs) {
        const ir::Ports ports = ports_for(document_.functions[node.ints[1]], inputs);
        const size_t count = ports.size();
        ir::Recording parts[2];
        parts[1] = trace(node.ints[1], ir::Role::loop, ports, captures_of(node, inputs, count, 1),
                         [&](Flat& next) { ir::fit_next_values(next, ports); });
        parts[0] = trace(node.ints[0], ir::Role::loop, ports, captures_of(node, inputs, count, 0), [](Flat& answer) {
            require(answer.tensors.size() == 1, "its condition does not give one tensor");
            ir::require_predicate("while_loop", answer.tensors[0].layout());
        });
        for (size_t i = 0; i < count; ++i)
            ports[i].tracked = inputs[i].tensor.requires_grad() || parts[1].function->output_tapes[i];
        return record(ir::Kind::loop, node, parts, Captures(inputs).first(count), ports);
    }

    const Document& document_;
    const LoadedState<OnDemand> state_;
    const LeanVector<Ref<ir::Function>> replayed_;
};

} // namespace reel::detail::saved
