// Turns one trace into a model of fixed shapes.
#pragma once

#include <reel/graph/simplify.hpp>
#include <reel/io/onnx/activations.hpp>
#include <reel/io/onnx/images.hpp>
#include <reel/io/onnx/layers.hpp>
#include <reel/io/onnx/losses.hpp>
#include <reel/io/onnx/reductions.hpp>
#include <reel/io/onnx/selections.hpp>

namespace reel::detail::onnx {

/// Null if there is none.
inline const Rule* rule_for(const Op& op) {
    using Rules = LeanSpan<const Rule>;
    const std::string wanted = joined(" ", id_of(op), " ");
    for (const Rules& family :
         {Rules(elementwise_rules), Rules(activation_rules), Rules(shape_rules), Rules(selection_rules),
          Rules(reduction_rules), Rules(loss_rules), Rules(layer_rules), Rules(image_rules)})
        for (const Rule& rule : family)
            if ((' ' + std::string(rule.ops) + ' ').find(wanted) != std::string::npos) return &rule;
    return nullptr;
}

/// What a layer would call a variable that is input `i` of the op.
inline const char* role_of(std::string_view op, size_t i) {
    constexpr const char* roles[] = {"variable", "weight", "bias", "running_mean", "running_var"};
    constexpr const char* recurrent_roles[] = {"weight_ih", "weight_hh", "bias_ih", "bias_hh"};
    if ((op == "lstm" || op == "gru") && i >= first_weight) return recurrent_roles[i % weights_per_direction];
    if (op == "embedding" || (op == "conv_transpose" && i == 0)) return roles[1];
    const bool is_layer = op == "linear" || op.starts_with("conv") || op.ends_with("_norm");
    return roles[is_layer && i < std::size(roles) ? i : 0];
}

class Translator {
public:
    bool narrows = false;
    /// Of variables and buffers, by their values. The others are named after the scope that first uses them.
    std::unordered_map<const Array*, std::string> names;

    Model operator()(const ir::Function& function) {
        if (function.expanded_nodes >= ir::max_nodes)
            fail(exporter, "with its calls written out, the graph has ", ir::max_nodes, " nodes or more");
        require_no_effects(function.graph);
        Model model;
        model.narrows = narrows;
        model_ = &model;
        Values inputs;
        for (const ir::Id id : function.graph.inputs)
            inputs.push_back(model.add_input(function.graph.layout(id).dtype, function.graph.layout(id).shape));
        add_results(function, call(function, inputs, {}));
        prune(model);
        return model;
    }

private:
    /// First, since an op that only training needs would otherwise be blamed.
    static void require_no_effects(const ir::Graph& graph) {
        for (const ir::Node& node : graph.nodes) {
            for (const Ref<ir::Function>& function : node.functions)
                if (function && function->consequences.any) require_no_effects(function->graph);
            const std::string_view effect = node.kind == ir::Kind::effect ? node.effect->name : "";
            // The trace has already followed a change of mode.
            if (node.kind != ir::Kind::write && (effect.empty() || effect == "set_mode")) continue;
            const std::string& scope = graph.scopes[node.scope];
            fail(exporter, "an ONNX model only computes its outputs, but this ",
                 effect == "random_key"       ? "draws random numbers"
                 : !effect.empty()            ? joined("runs \"", effect, "\" on each call")
                 : node.write == Write::value ? "changes a variable or a buffer"
                                              : "changes a gradient",
                 scope.empty() ? "" : joined(" in \"", scope, "\""),
                 "; call eval(), and export the forward pass alone");
        }
    }

    void add_results(const ir::Function& function, const Values& results) {
        for (size_t i = 0; i < results.size(); ++i)
            model_->add_result(results[i], function.graph.layout(function.graph.outputs[i]).shape);
    }

    /// Adds the function's nodes to the graph that is being built.
    Values call(const ir::Function& function, LeanSpan<const Value> arguments, const std::string& outer_scope) {
        ir::Graph graph = function.graph;
        ir::remove_dead_nodes(graph);
        Values values(graph.values.size());
        for (size_t i = 0; i < arguments.size(); ++i) values[graph.inputs[i]] = arguments[i];
        const auto values_of = [&](const LeanVector<ir::Id>& ids) {
            Values all;
            for (const ir::Id id : ids) {
                if (const Ref<Array>& constant = graph.values[id].constant)
                    values[id] = model_->constant(Tensor(constant));
                if (values[id].id < 0) model_->refuse("it is part of a gradient; export the forward pass alone");
                all.push_back(values[id]);
            }
            return all;
        };
        for (const ir::Node& node : graph.nodes) {
            const std::string scope = joined_path(outer_scope, graph.scopes[node.scope]);
            model_->origin = joined_path(scope, node.op ? id_of(*node.op) : "gradient");
            const Values results = add(graph, node, values_of(node.inputs), scope);
            for (size_t i = 0; i < results.size(); ++i) values[node.outputs[i]] = results[i];
        }
        return values_of(graph.outputs);
    }

    Values add(const ir::Graph& graph, const ir::Node& node, Values inputs, const std::string& scope) {
        switch (node.kind) {
        case ir::Kind::op: return {add_op({graph, node, std::move(inputs)}, scope)};
        case ir::Kind::read_value: return {read(node.leaf(), graph.layout(node.outputs[0]))};
        case ir::Kind::call: return call(*node.functions[0], inputs, joined_path(scope, node.functions[0]->name));
        case ir::Kind::cond: return add_branches(node, inputs, scope);
        case ir::Kind::loop: return add_loop(node, inputs, scope);
        case ir::Kind::effect: return {};
        default: model_->refuse("a model holds no gradients; export the forward pass alone");
        }
    }

    Value read(const Leaf& leaf, const View& traced) {
        const Tensor value(leaf.value);
        if (value.dtype() != traced.dtype)
            fail(exporter, "a variable was converted to ", value.dtype(),
                 " after the graph was traced; trace it again");
        const auto known = names.find(leaf.value.get());
        return model_->constant(value, known == names.end() ? unnamed : known->second);
    }

    Value add_op(const Step& s, const std::string& scope) {
        for (size_t i = 0; i < s.inputs.size(); ++i)
            if (s[i].symbol().name == unnamed) s[i].symbol().name = joined_path(scope, role_of(s.op.op->name, i));
        for (size_t i = 1; i < s.op.outputs.size(); ++i)
            model_->scratch_bytes += s.graph.layout(s.op.outputs[i]).bytes();
        if (s.out.numel == 0) return model_->constant(Tensor(new_array(s.out.shape, s.out.dtype)));
        const auto [entry, is_new] = rules_.try_emplace(s.op.op);
        if (is_new) entry->second = rule_for(*s.op.op);
        if (!entry->second)
            model_->refuse("ONNX has no such op; write it with other ops, or leave it out of the exported function");
        return entry->second->translate(s).to(s.out.dtype);
    }

    static Value as_condition(Value x) { return reshape(x.to(boolean), {}); }

    /// Adds the node, with the outputs of its first body from `first` on.
    Values add_control(const char* type, const Values& inputs, std::vector<Graph> bodies, size_t first) {
        Values outputs;
        model_->add_node(type, inputs);
        for (const Port& port : LeanSpan<const Port>(bodies[0].outputs).subspan(first))
            outputs.push_back(model_->add_output(model_->symbols[port.symbol].dtype));
        model_->graph.nodes.back().bodies = std::move(bodies);
        return outputs;
    }

    Values add_branches(const ir::Node& node, LeanSpan<const Value> inputs, const std::string& scope) {
        std::vector<Graph> branches;
        size_t next = 1;
        for (const Ref<ir::Function>& branch : node.functions) {
            const size_t count = branch->graph.inputs.size();
            const auto fill = [&] { add_results(*branch, call(*branch, inputs.subspan(next, count), scope)); };
            branches.push_back(model_->nested(fill));
            next += count;
        }
        model_->origin = joined_path(scope, "cond");
        return add_control("If", {as_condition(inputs[0])}, std::move(branches), 0);
    }

    /// Loop asks its condition at the end of each pass, so it is also asked once before.
    Values add_loop(const ir::Node& node, LeanSpan<const Value> inputs, const std::string& scope) {
        const ir::Function &condition = *node.functions[0], &body = *node.functions[1];
        const size_t count = body.parameter_count(), asked = count + condition.captures.size();
        const auto goes_on = [&](Values values) {
            values.insert(values.end(), inputs.begin() + count, inputs.begin() + asked);
            return as_condition(call(condition, values, scope)[0]);
        };
        const auto fill = [&] {
            model_->add_input(i64, {});
            model_->add_input(boolean, {});
            Values values;
            for (size_t i = 0; i < count; ++i)
                values.push_back(model_->add_input(inputs[i].dtype, body.graph.layout(body.graph.inputs[i]).shape));
            values.insert(values.end(), inputs.begin() + asked, inputs.end());
            const Values next = call(body, values, scope);
            model_->add_result(goes_on(next), {});
            add_results(body, next);
        };
        Values first(inputs.begin(), inputs.begin() + count);
        first.insert(first.begin(), {Value(), goes_on(first)});
        std::vector<Graph> bodies;
        bodies.push_back(model_->nested(fill));
        model_->origin = joined_path(scope, "while_loop");
        return add_control("Loop", first, std::move(bodies), 1);
    }

    static constexpr const char* unnamed = "variable";

    Model* model_ = nullptr;
    std::unordered_map<const Op*, const Rule*> rules_;
};

} // namespace reel::detail::onnx
