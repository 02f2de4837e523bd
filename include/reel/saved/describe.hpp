// Turns a graph, as it was traced, into a document. It names no op's descriptor, so that saving compiles no kernel.
#pragma once

#include <reel/graph/subgraphs.hpp>
#include <reel/io/weights.hpp>
#include <reel/saved/inventory.hpp>
#include <reel/saved/lost_gradient.hpp>
#include <reel/saved/optimizers.hpp>
#include <reel/saved/portable.hpp>

#include <typeinfo>

namespace reel::detail::saved {

template <class OnDemand>
class Describer {
public:
    static Document describe(const ir::Function& graph, const nn::Module& model) {
        Describer describer(graph);
        describer.add_variables(model);
        for (optim::Optimizer* optimizer : describer.used_.optimizers.items) describer.add_optimizer(*optimizer);
        for (const ir::Function* function : describer.used_.functions.items)
            describer.add_function(*function, function == &graph);
        return std::move(describer.document_);
    }

private:
    explicit Describer(const ir::Function& graph) : used_(graph) {}

    uint32_t add_tensor(const Tensor& x) {
        const auto [entry, is_new] = tensors_.try_emplace(ir::key_of(x.array().get()), document_.tensors.size());
        if (is_new) document_.tensors.push_back(without_gaps(x));
        return entry->second;
    }

    void add_variables(const nn::Module& model) {
        for (const Leaf* leaf : used_.leaves.items) {
            Variable variable{{}, leaf->is_buffer, leaf->frozen.bit()->on};
            variable.tensors.push_back(add_tensor(Tensor(leaf->value)));
            if (leaf->gradient) variable.tensors.push_back(add_tensor(Tensor(leaf->gradient)));
            frozen_flags_[ir::key_of(leaf->frozen.bit().get())] = static_cast<uint32_t>(document_.variables.size());
            document_.variables.push_back(std::move(variable));
        }
        const auto name = [&](const std::string& given, const Leaf& leaf) {
            if (given.size() > max_name_bytes) fail(given, "a name may have ", max_name_bytes, " bytes at most");
            const uint32_t place = used_.leaves.find(&leaf);
            if (place != ir::no_id && document_.variables[place].name.empty()) document_.variables[place].name = given;
        };
        for (const auto& [given, parameter] : model.named_parameters()) name(given, parameter.leaf());
        for (const auto& [given, buffer] : model.named_buffers()) name(given, buffer.leaf());
        for (size_t i = 0; i < document_.variables.size(); ++i) name(used_.name_of(i), *used_.leaves.items[i]);
    }

    void add_optimizer(optim::Optimizer& optimizer) {
        Optimizer record;
        const auto list = [&](StateArchive& archive) {
            for_each_optimizer([&]<class Known>(const char* kind, Known*) {
                if (typeid(optimizer) != typeid(Known)) return;
                record.kind = kind;
                for (auto& [parameters, options] : static_cast<Known&>(optimizer).groups()) {
                    exchange_options(archive, record.groups.size(), options);
                    record.groups.push_back({});
                    for (const auto& each : parameters) record.groups.back().push_back(used_.leaves.find(&each.leaf()));
                }
            });
            require(!record.kind.empty(), "the graph steps an optimizer of your own, whose code no file can hold; "
                                          "step it outside the traced function");
            optimizer.exchange(archive);
        };
        for (const auto& [key, x] : StateMap<>::gather(list)) {
            record.keys.push_back(key);
            record.tensors.push_back(static_cast<uint32_t>(document_.tensors.size()));
            document_.tensors.push_back(without_gaps(x));
        }
        if (record.groups.size() > max_optimizer_groups)
            fail(record.kind, "a file holds ", max_optimizer_groups, " groups at most, not ", record.groups.size());
        document_.optimizers.push_back(std::move(record));
    }

    int64_t add_generator(const Generator& generator) {
        if (!generator.own_stream()) return -1;
        const auto [entry, is_new] = streams_.try_emplace(ir::key_of(generator.own_stream()), streams_.size());
        const auto [seed, draws, stage_keys] = generator.state();
        if (is_new) document_.generators.push_back({seed, draws, stage_keys});
        return entry->second;
    }

    /// False for one that means nothing without the modules: a switch between training and evaluation.
    bool describe_effect(const Effect& effect, Node& node) {
        const auto set = [&](Kind kind, std::initializer_list<int64_t> ints) {
            node.kind = kind;
            for (const int64_t number : ints) node.ints.push_back(number);
            return true;
        };
        if (const auto* const step = dynamic_cast<const OptimizerStep*>(&effect))
            return set(Kind::step, {used_.optimizers.find(&step->optimizer)});
        if (const auto* const draw = dynamic_cast<const KeyDraw*>(&effect))
            return set(Kind::draw_key, {add_generator(draw->generator)});
        if (const auto* const seeding = dynamic_cast<const Reseeding*>(&effect))
            return seeding->applies() &&
                   set(Kind::reseed, {add_generator(seeding->generator), static_cast<int64_t>(seeding->seed)});
        const auto* const mode = dynamic_cast<const ir::ModeSwitch*>(&effect);
        if (!mode)
            fail(effect.name, "runs C++ on every call, which no file can hold; move it out of the traced function");
        const uint32_t variable = ir::lookup(frozen_flags_, ir::key_of(mode->bit.get()));
        return variable != ir::no_id && set(Kind::freeze, {variable, mode->on});
    }

    void describe_access(const ir::Graph& graph, const ir::Node& traced, Node& node) const {
        using enum ir::Kind;
        node.kind = traced.kind == write        ? Kind::write
                    : traced.kind == read_value ? Kind::read_value
                                                : Kind::read_gradient;
        node.ints.push_back(used_.leaves.find(traced.variable.get()));
        if (traced.kind == write) node.ints.push_back(static_cast<int>(traced.write));
        const auto& values = traced.kind == write ? traced.inputs : traced.outputs;
        if (!values.empty()) ir::require_as_traced(traced.leaf(), graph.layout(values[0]));
    }

    void describe_control(const ir::Node& traced, Node& node) const {
        using enum ir::Kind;
        node.kind = traced.kind == call   ? Kind::call
                    : traced.kind == cond ? Kind::cond
                    : traced.kind == loop ? Kind::loop
                                          : Kind::gradient;
        node.keeps_tape = traced.keeps_tape;
        for (const Ref<ir::Function>& callee : traced.functions)
            if (callee) node.ints.push_back(used_.functions.find(callee.get()));
        for (const uint32_t seed : traced.seeds) node.ints.push_back(seed);
        for (const uint32_t input : traced.tracked) node.inputs[input].tracked = true;
        for (const Ref<ir::TapeNode>& source : traced.outer) add_source(source, node.variables);
    }

    /// One that is no variable of the graph makes it lose its gradient.
    void add_source(const Ref<ir::TapeNode>& source, LeanVector<uint32_t>& variables) const {
        if (const uint32_t place = used_.leaves.find(source.get()); place != ir::no_id) variables.push_back(place);
    }

    void add_function(const ir::Function& traced, bool is_outermost) {
        const ir::Graph& graph = traced.graph;
        Function function{traced.name, traced.input_names, traced.output_names, graph.scopes};
        function.captures = static_cast<uint32_t>(traced.captures.size());
        function.lost_gradient = loses_gradient(traced, is_outermost, !document_.variables.empty());
        bool loses_any = function.lost_gradient;

        const LeanVector<uint32_t> numbers(graph.values.size());
        const LeanVector<bool> is_lost_tape(graph.values.size());
        uint32_t count = 0;
        const auto operand = [&](ir::Id id, bool differentiable) -> Operand {
            require(!is_lost_tape[id], "the graph differentiates a branch, loop or call that has a custom gradient, a "
                                       "hook or a tracked tensor from outside the trace, which no file can hold");
            const Ref<Array>& constant = graph.values[id].constant;
            return {constant ? add_tensor(Tensor(constant)) : numbers[id], !!constant, differentiable};
        };
        for (const ir::Value& value : graph.values) require_on_host(value.layout);
        for (const ir::Id id : graph.inputs) {
            if (count < traced.parameter_count())
                function.parameters.push_back({layout_of(graph.layout(id)), traced.tracks_parameter[count]});
            numbers[id] = count++;
        }
        for (const ir::Source& source : traced.sources)
            if (function.lost_gradient) add_source(source.node, function.variables);
        for (const ir::Node& each : graph.nodes) {
            Node node{.scope = each.scope};
            if (each.effect && !describe_effect(*each.effect, node)) continue;
            for (size_t i = 0; i < each.inputs.size(); ++i)
                node.inputs.push_back(operand(each.inputs[i], each.differentiable[i]));
            for (const ir::Id id : each.outputs) {
                numbers[id] = count++;
                node.results.push_back(layout_of(graph.layout(id)).type);
            }
            if (each.keeps_tape) node.results.pop_back();
            if (each.op)
                describe_op(each, node);
            else if (each.variable)
                describe_access(graph, each, node);
            else if (!each.effect)
                describe_control(each, node);
            for (const Ref<ir::Function>& callee : each.functions) {
                if (!callee || !loses_any_[used_.functions.find(callee.get())]) continue;
                loses_any = true;
                if (each.keeps_tape) is_lost_tape[each.outputs.back()] = true;
            }
            function.nodes.push_back(std::move(node));
        }
        for (size_t i = 0; i < graph.outputs.size(); ++i)
            function.outputs.push_back(operand(graph.outputs[i], !!traced.output_tapes[i]));
        loses_any_.push_back(loses_any);
        document_.functions.push_back(std::move(function));
    }

    const Inventory<OnDemand> used_;
    Document document_;
    ir::Index tensors_, streams_, frozen_flags_;
    /// For each function: whether it, or one inside it, loses its gradient.
    LeanVector<bool> loses_any_;
};

} // namespace reel::detail::saved
