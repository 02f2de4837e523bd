#include "model.hpp"

#include "console.hpp"
#include "shape_layers.hpp"
#include "window_layers.hpp"

#include <map>

namespace reel::cli {

std::string batched(const Shape& sample) {
    std::string text = "[batch";
    for (const int64_t size : sample) text += joined(", ", size);
    return text + ']';
}

const Source* find_source(const std::vector<Source>& sources, const std::string& name) {
    const auto found = std::ranges::find(sources, name, &Source::name);
    return found == sources.end() ? nullptr : &*found;
}

std::string part_name(std::string layer) {
    std::ranges::replace(layer, '.', '_');
    return layer;
}

Names names_of(const std::vector<Source>& sources) {
    Names names;
    for (const Source& source : sources) names.push_back(source.name);
    return names;
}

/// Runs each layer on an example as it is made, which gives the next its sizes and a wrong shape its line.
class Model::Builder {
public:
    Builder(Model& model, const std::vector<Source>& sources) : model_(model), sources_(sources) {}

    void build(const Node& entries) {
        const NoGrad guard;
        add_all(entries, {});
        std::vector<bool> read(model_.steps.size());
        for (const Step& step : model_.steps)
            for (const size_t input : step.inputs) read[input] = true;
        for (size_t i = 0; i < read.size(); ++i) {
            const Step& step = model_.steps[i];
            if (!read[i] && step.type == "input")
                warn(written_.at(step.name).message("no layer reads this input; list it in the `inputs` of a `merge`"));
            if (step.name.empty() || step.type == "input") continue;
            if (!read[i] || step.type == "output" || written_.at(step.name).contains("sink"))
                model_.outputs.push_back(i);
        }
        for (const size_t output : model_.outputs)
            if (examples_[output].size(0) != example_batch)
                written_.at(model_.steps[output].name).fail("a layer inside `parallel` cannot be an output");
        if (model_.outputs.empty()) entries.fail("the model has no layers but its inputs");
    }

private:
    using Feed = std::vector<size_t>;

    Feed add_all(const Node& entries, Feed feed) {
        for (const Node& entry : entries.children())
            feed = {entry.children()[0].blame([&] { return add(entry, feed); })};
        return feed;
    }

    size_t add(const Node& entry, Feed feed) {
        const Node& node = entry.children()[0];
        const std::string &type = node.key, name = entry["name"].as_text();
        if (const auto [other, is_new] = written_.try_emplace(name, entry); !is_new)
            entry["name"].fail('"', name, "\" is also the name of the layer at ", other->second.place.text());
        if (entry["inputs"].given()) feed.clear();
        for (const Node& input : entry["inputs"].items()) feed.push_back(model_.find(input));
        if (type == "input") return add_input(entry, name);
        if (type == "group") feed = add_all(node, feed);
        if (feed.empty()) node.fail("has nothing to read; a model begins with an `input`");
        if (feed.size() > 1 && type != "merge")
            node.fail("reads one layer, not ", feed.size(), "; put a `merge` before it");
        const Tensor example = examples_[feed[0]];

        if (type == "parallel") {
            if (example.rank() < 2) node.fail("needs an input of [batch, steps, ...], but it is [batch]");
            feed = add_all(node, {add_step("", type, layers::fold_steps(), feed)});
            return pass_on(add_step(name, type, layers::unfold_steps(example.size(1)), feed), false);
        }
        if (type == "reuse") {
            const Step& target = model_.steps[model_.find(layers::main_argument(node, {"target"}))];
            if (!makers().contains(target.type)) node.fail("cannot reuse a layer of the type ", target.type);
            return add_step(name, type, {target.call}, feed);
        }
        const std::string function = type == "activation" ? layers::activation_name(node) : "";
        if (type == "output") layers::main_argument(node, {"name"});
        if (type == "group" || type == "output" || function == "none")
            return pass_on(add_step(name, type, layers::identity(), feed), true);

        const layers::Layer layer = makers().at(type)(node, example);
        const bool frozen = entry.contains("freeze");
        layer.module.freeze(frozen);
        if (type == "batch_normalization" && frozen) model_.frozen_norms_.push_back(layer.module);
        if (type == "batch_normalization" && !frozen && example.numel() == example_batch * example.size(-1))
            model_.needs_two_samples = true;
        const size_t added = add_step(name, type, layer, feed);
        if (function == "softmax" || function == "sigmoid") {
            model_.steps[added].squashed_by = function;
            model_.steps[added].logits = feed[0];
        }
        const bool keeps_range = type == "merge" || type == "flatten" || type == "squeeze" || type == "expand" ||
                                 type == "transpose" || type == "pool";
        return keeps_range ? pass_on(added, false) : added;
    }

    size_t pass_on(size_t index, bool unchanged) {
        Step& step = model_.steps[index];
        const Step& before = model_.steps[step.inputs[0]];
        step.squashed_by = before.squashed_by;
        if (unchanged) step.logits = before.logits;
        return index;
    }

    size_t add_input(const Node& entry, const std::string& name) {
        const Node node = entry["input"], stated = layers::option(node, "shape"), type = layers::option(node, "type");
        if (node.is_map()) node.allow_keys({"name", "shape", "type"});
        if (entry["inputs"].given()) entry["inputs"].fail("an input reads no other layer");
        const bool whole = type.given() && type.as_choice({"float32", "float64", "int32", "int64"})[0] == 'i';
        const Source* source = find_source(sources_, name);
        if (!source && !sources_.empty())
            node.fail("the data has no \"", name, "\"; ", suggestion(name, names_of(sources_)));
        if (!source && !stated.given())
            node.fail("without data, it needs a shape: {input: {shape: [28, 28, 1]}, name: ", name, '}');
        Source input = source ? *source : Source{name, whole ? i64 : f32, {}};
        if (stated.given()) {
            Shape shape;
            for (const Node& size : stated.items()) {
                const bool open = source && shape.rank() < input.shape.rank() && size.text_or("None") == "None";
                shape.push_back(open ? input.shape[shape.rank()] : size.as_integer(1, layers::largest));
            }
            if (source && shape != input.shape && !(input.shape.empty() && shape == Shape(1)))
                stated.fail("is ", shape, ", but a sample of \"", name, "\" in the data is ", input.shape);
            if (!source) input.shape = shape;
        }
        model_.inputs.push_back(input);
        examples_.push_back(zeros(input.shape.inserted(0, example_batch), input.dtype));
        model_.steps.push_back({name, "input", {}, {}, input.shape});
        return examples_.size() - 1;
    }

    size_t add_step(const std::string& name, const std::string& type, const layers::Layer& layer, const Feed& feed) {
        Step step{name, type, feed, layer.call};
        if (!name.empty()) {
            const nn::Module part = model_.add(part_name(name), layer.module);
            part.eval();
            step.call = [part, call = layer.call](const Tensors& x) { return part.in_scope([&] { return call(x); }); };
        }
        Tensors operands;
        for (const size_t input : feed) operands.push_back(examples_[input]);
        examples_.push_back(step.call(operands));
        step.shape = examples_.back().shape().erased(0);
        if (!name.empty()) debug("layer ", name, " gives ", batched(step.shape));
        model_.steps.push_back(std::move(step));
        return examples_.size() - 1;
    }

    static const std::map<std::string, layers::Layer (*)(const Node&, const Tensor&)>& makers() {
        static const std::map<std::string, layers::Layer (*)(const Node&, const Tensor&)> table = {
            {"activation", layers::activation},
            {"batch_normalization", layers::batch_normalization},
            {"convolution", layers::convolution},
            {"dense", layers::dense},
            {"dropout", layers::dropout},
            {"embedding", layers::embedding},
            {"expand", layers::expand},
            {"flatten", layers::flatten},
            {"merge", layers::merge},
            {"pool", layers::pool},
            {"recurrent", layers::recurrent},
            {"repeat", layers::repeat},
            {"squeeze", layers::squeeze},
            {"transpose", layers::transpose},
        };
        return table;
    }

    static constexpr int64_t example_batch = 2;
    Model& model_;
    const std::vector<Source>& sources_;
    /// Of each step.
    Tensors examples_;
    std::map<std::string, Node> written_;
};

Model::Model(const Node& layers, const std::vector<Source>& sources) {
    if (!layers.given()) layers.fail("the spec has no such section");
    Builder(*this, sources).build(layers);
    eval();
}

Tensors Model::values(const Tensors& fed) const {
    Tensors all;
    for (size_t next = 0; const Step& step : steps) {
        Tensors operands;
        for (const size_t input : step.inputs) operands.push_back(all[input]);
        all.push_back(step.call ? step.call(operands) : fed[next++]);
    }
    return all;
}

Tensors Model::outputs_among(const Tensors& all) const {
    Tensors chosen;
    for (const size_t output : outputs) chosen.push_back(all[output]);
    return chosen;
}

Tensors Model::example(int64_t batch) const {
    Tensors fed;
    for (const Source& input : inputs) fed.push_back(zeros(input.shape.inserted(0, batch), input.dtype));
    return fed;
}

void Model::require_inputs(const std::vector<Source>& sources, const Node& section) const {
    for (const Source& input : inputs) {
        const Source* source = find_source(sources, input.name);
        if (!source)
            section.fail("its data has no \"", input.name, "\", which the model reads; it has ",
                         listed(names_of(sources)));
        if (source->shape != input.shape)
            section.fail("a sample of \"", input.name, "\" is ", source->shape, " here, but the model is made for ",
                         input.shape);
    }
}

size_t Model::find(const Node& name) const {
    Names names;
    for (size_t i = 0; i < steps.size(); ++i) {
        if (steps[i].name.empty()) continue;
        if (steps[i].name == name.as_text()) return i;
        names.push_back(steps[i].name);
    }
    name.fail("there is no layer named ", name.shown(), "; ", suggestion(name.as_text(), names));
}

void Model::begin_training() const {
    train();
    for (const nn::Module& norm : frozen_norms_) norm.eval();
}

} // namespace reel::cli
