// Makes one graph of the models of several batch sizes, which must differ in their constants alone.
#pragma once

#include <reel/io/onnx/constants.hpp>

namespace reel::detail::onnx {

/// A model of fixed shapes, and the batch size that it was traced for.
struct Sample {
    int64_t size;
    const Model* model;
};

using Samples = std::vector<Sample>;

/// Thrown with the origin of the first node in which the samples differ too much.
struct Misfit {
    std::string origin;
    const char* reason;
};

class Merger {
public:
    /// The samples ascend in size. `batch` and `inputs` are in the model that gets the nodes.
    Merger(Samples samples, Value batch, const Values& inputs)
        : samples_(std::move(samples)), batch_(batch), target_(*batch.model) {
        for (const auto& [size, model] : samples_) {
            sizes_.push_back(static_cast<double>(size));
            std::vector<int>& ids = renamed_.emplace_back(model->symbols.size(), -1);
            for (size_t i = 0; i < inputs.size(); ++i) ids[model->graph.inputs[i].symbol] = inputs[i].id;
        }
    }

    /// Adds the nodes to the graph that is being built, and gives the outputs.
    Values run() {
        Graphs graphs;
        for (const Sample& sample : samples_) graphs.push_back(&sample.model->graph);
        return add_nodes(graphs);
    }

private:
    /// One for each sample.
    using Graphs = std::vector<const Graph*>;

    void require_same(bool same) const {
        if (!same) throw Misfit{target_.origin, "other ops run"};
    }

    Values add_nodes(const Graphs& graphs) {
        const Graph& first = *graphs.back();
        for (size_t i = 0; i < first.nodes.size(); ++i) {
            target_.origin = first.nodes[i].origin;
            std::vector<const Node*> nodes;
            for (const Graph* graph : graphs) {
                require_same(i < graph->nodes.size());
                nodes.push_back(&graph->nodes[i]);
            }
            add_node(nodes);
        }
        for (const Graph* graph : graphs)
            require_same(graph->nodes.size() == first.nodes.size() && graph->outputs.size() == first.outputs.size());
        Values outputs;
        for (size_t i = 0; i < first.outputs.size(); ++i)
            outputs.push_back(merged([&](size_t k) { return graphs[k]->outputs[i].symbol; }, false));
        return outputs;
    }

    void add_node(const std::vector<const Node*>& nodes) {
        const Node& first = *nodes.back();
        for (const Node* node : nodes)
            require_same(node->type == first.type && node->attributes == first.attributes &&
                         node->inputs.size() == first.inputs.size() && node->outputs.size() == first.outputs.size());
        Node node{.type = first.type, .attributes = first.attributes, .origin = first.origin};
        for (size_t i = 0; i < first.inputs.size(); ++i)
            node.inputs.push_back(
                merged([&](size_t k) { return nodes[k]->inputs[i]; }, first.type == "Reshape" && i == 1).id);
        for (size_t i = 0; i < first.bodies.size(); ++i) {
            Graphs bodies;
            for (const Node* each : nodes) bodies.push_back(&each->bodies[i]);
            node.bodies.push_back(target_.nested([&] { add_body(bodies); }));
        }
        for (size_t i = 0; i < first.outputs.size(); ++i)
            node.outputs.push_back(defined([&](size_t k) { return nodes[k]->outputs[i]; }));
        target_.graph.nodes.push_back(std::move(node));
    }

    void add_body(const Graphs& bodies) {
        const Graph& first = *bodies.back();
        for (size_t i = 0; i < first.inputs.size(); ++i) {
            const int id = defined([&](size_t k) { return bodies[k]->inputs[i].symbol; });
            target_.graph.inputs.push_back({id, first.inputs[i].shape});
        }
        const Values outputs = add_nodes(bodies);
        for (size_t i = 0; i < outputs.size(); ++i)
            target_.graph.outputs.push_back({outputs[i].id, first.outputs[i].shape});
    }

    /// A new symbol that stands for symbol `id_in(k)` of each sample k.
    template <class IdIn>
    int defined(const IdIn& id_in) {
        const Value value = target_.add_symbol({samples_[0].model->symbols[id_in(0)].dtype});
        for (size_t k = 0; k < samples_.size(); ++k) {
            require_same(samples_[k].model->symbols[id_in(k)].dtype == value.dtype);
            renamed_[k][id_in(k)] = value.id;
        }
        return value.id;
    }

    /// What stands for symbol `id_in(k)` of each sample k.
    template <class IdIn>
    Value merged(const IdIn& id_in, bool is_new_shape) {
        for (size_t k = 0; k < samples_.size(); ++k) require_same((id_in(k) < 0) == (id_in(0) < 0));
        if (id_in(0) < 0) return {};
        const Symbol& first = samples_[0].model->symbols[id_in(0)];
        std::vector<Tensor> constants;
        for (size_t k = 0; k < samples_.size(); ++k) {
            const Symbol& symbol = samples_[k].model->symbols[id_in(k)];
            require_same(renamed_[k][id_in(k)] == renamed_[0][id_in(0)] && symbol.dtype == first.dtype);
            constants.push_back(symbol.constant);
        }
        return first.constant.defined() ? constant(first, constants, is_new_shape)
                                        : target_.value(renamed_[0][id_in(0)]);
    }

    Value constant(const Symbol& first, const std::vector<Tensor>& constants, bool is_new_shape) {
        if (std::ranges::all_of(constants, [&](const Tensor& x) { return bitwise_equal(x, first.constant); }))
            return target_.constant(first.constant, first.name).to(first.dtype);
        const Value value = Varying(batch_, sizes_, constants, first.dtype).computed(is_new_shape);
        if (value.id < 0) throw Misfit{target_.origin, "a size or a constant follows no simple rule"};
        return value;
    }

    Samples samples_;
    Reals sizes_;
    Value batch_;
    Model& target_;
    /// For each sample, the target's symbol for each of its own that is no constant.
    std::vector<std::vector<int>> renamed_;
};

} // namespace reel::detail::onnx
