// The spec's losses, bound to a model and to the sources of one data set.
#pragma once

#include "model.hpp"

#include <reel/ops/arithmetic.hpp>
#include <reel/ops/clamp.hpp>
#include <reel/ops/compare.hpp>
#include <reel/ops/losses.hpp>
#include <reel/ops/math.hpp>
#include <reel/ops/reduce.hpp>
#include <reel/ops/shape.hpp>

namespace reel::cli {

/// Compares a layer with the source of the same name.
class Loss {
public:
    Loss(const Node& node, const Model& model, const Source& truth)
        : target(truth), step(model.find(node["target"])), node_(node), weight_(node["weight"].number_or(1)) {
        if (weight_ < 0) node["weight"].fail("must not be negative, but is ", weight_);
        const std::string name = node["name"].as_choice(
            {"categorical_crossentropy", "binary_crossentropy", "mean_squared_error", "mean_absolute_error"});
        kind_ = name == "categorical_crossentropy" ? categorical
                : name == "binary_crossentropy"    ? binary
                : name == "mean_squared_error"     ? squared
                                                   : absolute;
        const Model::Step& layer = model.steps[step];
        if (layer.type == "input")
            node["target"].fail('"', truth.name, "\" is an input of the model, so it would be compared with itself; ",
                                "name the layer that predicts");
        const Shape& shape = layer.shape;
        const auto trimmed = [](const Shape& s) { return !s.empty() && s.back() == 1 ? s.erased(s.rank() - 1) : s; };
        const int64_t width = shape.empty() ? 1 : shape.back();
        by_number_ = kind_ == categorical && width > 1 && shape != truth.shape &&
                     trimmed(truth.shape) == trimmed(shape.erased(shape.rank() - 1));
        const auto named = std::ssize(truth.classes);
        if (!by_number_ && trimmed(shape) != trimmed(truth.shape))
            node["target"].fail("the layer \"", truth.name, "\" gives ", batched(shape),
                                ", but the data of that name is ", batched(truth.shape));
        if (by_number_ && named > width)
            node["target"].fail("the layer gives ", width, " classes, but the data has ", named);
        if (kind_ == binary && width == 1 && named > 2)
            node["name"].fail("is for two classes, but the data has ", named, "; use categorical_crossentropy");
        if ((kind_ == squared || kind_ == absolute) && named > 2 && !is_floating(truth.dtype))
            node["name"].fail("would compare with the numbers of classes; a table's column of amounts is a `target`");
        if (kind_ == categorical && width == 1)
            node["name"].fail(
                "needs a value for each class, but the layer gives one; for yes or no, use binary_crossentropy");
        if (kind_ == categorical || kind_ == binary) {
            const char* wanted = kind_ == binary ? "sigmoid" : "softmax";
            if (layer.squashed_by.empty())
                node["name"].fail("needs probabilities; let \"", truth.name, "\" be an `activation: ", wanted, '`');
            if (layer.squashed_by == wanted) logits_ = layer.logits;
        }
        if (kind_ == categorical || (kind_ == binary && width == 1)) {
            classes = truth.classes;
            for (int64_t i = named; i < std::max<int64_t>(width, 2); ++i) classes.push_back(std::to_string(i));
        }
    }

    Tensor operator()(const Tensors& values, const Tensor& truth) const {
        const Tensor loss = unweighted(values[logits_.value_or(step)].to(f32), truth);
        return weight_ == 1 ? loss : loss * weight_;
    }

    /// Refuses labels that the loss would take without a word: 1 and 2 for no and yes, or 1.5 for a class.
    void check(const Tensor& truth) const {
        if (kind_ != binary && !by_number_) return;
        constexpr double padding = -100;
        const auto last = static_cast<double>(std::ssize(classes) - 1);
        for (const double label : truth.to(f64).to_vector<double>()) {
            if (kind_ == binary && !(label >= 0 && label <= 1))
                node_["name"].fail("needs labels from 0 to 1, but \"", target.name, "\" holds ", label);
            if (by_number_ && label != padding && !(label >= 0 && label <= last && label == std::floor(label)))
                node_["target"].fail("the layer gives the classes 0 to ", last, ", but the data holds ", label);
        }
    }

    /// The likeliest classes, of the layer's values or of the truth.
    Tensor classes_of(const Tensor& x, bool is_truth) const {
        if (kind_ == binary) return (flatten(x) > 0.5).to(i64);
        return is_truth && by_number_ ? flatten(x).to(i64) : flatten(argmax(x.to(f32), -1));
    }

    Source target;
    size_t step;
    /// Empty unless it classifies.
    Names classes;

private:
    Tensor unweighted(const Tensor& y, const Tensor& truth) const {
        if (kind_ == categorical) {
            constexpr double least_probability = 1e-7;
            const Tensor rows = flatten(y, 0, -2);
            return cross_entropy(logits_ ? rows : log(clamp(rows, least_probability, std::nullopt)),
                                 by_number_ ? flatten(truth).to(i64) : flatten(truth, 0, -2).to(f32));
        }
        const Tensor wanted = reshape(truth.to(f32), y.shape());
        if (kind_ == binary)
            return logits_ ? binary_cross_entropy_with_logits(y, wanted) : binary_cross_entropy(y, wanted);
        return kind_ == squared ? mse_loss(y, wanted) : l1_loss(y, wanted);
    }

    enum : std::uint8_t { categorical, binary, squared, absolute } kind_;
    Node node_;
    double weight_;
    /// Whether the truth is a class's number, and not a value for each class.
    bool by_number_;
    std::optional<size_t> logits_;
};

class Objective {
public:
    /// Only `evaluate` may have data without the targets.
    Objective(const Node& spec, const std::string& section, const Model& model, const std::vector<Source>& sources)
        : fed_(names_of(model.inputs)) {
        model.require_inputs(sources, spec[section]);
        const bool required = section != "evaluate";
        if (required && spec["loss"].items().empty())
            spec["loss"].fail("is missing; it is a list such as [{target: labels, name: categorical_crossentropy}]");
        for (const Node& node : spec["loss"].items()) {
            if (node["name"].text_or("") == "ctc") node["name"].fail("\"ctc\" is a feature of Kur's that reel lacks");
            node.allow_keys({"target", "name", "weight"});
            const std::string name = model.steps[model.find(node["target"])].name;
            if (const Source* truth = find_source(sources, name)) {
                losses.emplace_back(node, model, *truth);
                fed_.push_back(name);
            } else if (required) {
                node["target"].fail("the data of `", section, "` has no \"", name, "\"; ",
                                    suggestion(name, names_of(sources)));
            }
        }
    }

    /// The model's inputs, and then each loss's truth.
    Tensors feed(const data::Features& batch) const {
        Tensors fed;
        fed.reserve(fed_.size());
        for (const std::string& name : fed_) fed.push_back(batch[name]);
        if (!fed.back().device().is_cuda() || gpu_batches_++ < checked_on_gpu)
            for (size_t i = 0; i < losses.size(); ++i) losses[i].check(truth(fed, i));
        return fed;
    }
    const Tensor& truth(const Tensors& fed, size_t loss) const { return fed[fed.size() - losses.size() + loss]; }

    /// The sum of the losses, of which there must be one.
    Tensor operator()(const Tensors& values, const Tensors& fed) const {
        Tensor total = losses[0](values, truth(fed, 0));
        for (size_t i = 1; i < losses.size(); ++i) total = total + losses[i](values, truth(fed, i));
        return total;
    }

    std::vector<Loss> losses;

private:
    /// Reading labels waits for the GPU, so there only the first batches are checked.
    static constexpr int64_t checked_on_gpu = 64;
    mutable int64_t gpu_batches_ = 0;
    Names fed_;
};

} // namespace reel::cli
