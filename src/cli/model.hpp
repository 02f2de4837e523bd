// The model of a spec.
#pragma once

#include "data.hpp"

#include <reel/core/apply.hpp>
#include <reel/nn/module.hpp>

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>

namespace reel::cli {

using Tensors = std::vector<Tensor>;

/// "[batch, 28, 28, 1]"
std::string batched(const Shape& sample);
const Source* find_source(const std::vector<Source>& sources, const std::string& name);
Names names_of(const std::vector<Source>& sources);

/// A layer's name among the model's parts. That of a table's column may hold dots, which a part's cannot.
std::string part_name(std::string layer);

/// Layers in an order in which each comes after its inputs. A layer's parameters are named "dense_0.weight".
class Model : public nn::Module {
public:
    struct Step {
        /// The name is empty for a step that the spec does not show.
        std::string name, type;
        std::vector<size_t> inputs;
        std::function<Tensor(const Tensors&)> call;
        /// Of one sample.
        Shape shape = {};
        /// "softmax" or "sigmoid" if the values come from that, and then perhaps the step that it was applied to.
        std::string squashed_by = {};
        std::optional<size_t> logits = {};
    };

    /// `layers` is the evaluated spec's model. With no `sources`, its inputs must state their shapes.
    Model(const Node& layers, const std::vector<Source>& sources);

    /// The value of every step, from those of `inputs`.
    Tensors values(const Tensors& fed) const;
    Tensors outputs_among(const Tensors& all) const;
    Tensors operator()(const Tensors& fed) const { return outputs_among(values(fed)); }
    /// Zeros for the inputs.
    Tensors example(int64_t batch) const;
    /// Throws unless the data of a section has the model's inputs.
    void require_inputs(const std::vector<Source>& sources, const Node& section) const;
    /// `name` is that of a layer.
    size_t find(const Node& name) const;
    /// Frozen layers keep their running statistics.
    void begin_training() const;

    std::vector<Step> steps;
    std::vector<Source> inputs;
    /// The sinks, and the layers that no other reads.
    std::vector<size_t> outputs;
    /// Whether a batch norm would have one value for each channel in a batch of one.
    bool needs_two_samples = false;

private:
    class Builder;
    std::vector<nn::Module> frozen_norms_;
};

} // namespace reel::cli
