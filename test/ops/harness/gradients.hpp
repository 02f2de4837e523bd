// Gradients of a call with any number of results.
#pragma once

#include "row.hpp"

namespace reel::testing {

Tensors tracked_among(const Tensors& tensors);

/// Numbers in [-1, 1] of the shape and dtype of each tensor. They are the same in f32 and in f64.
std::vector<Input> weights_for(const Tensors& tensors, Random& random);
Tensors tensors_of(const std::vector<Input>& inputs);

/// The gradients in `inputs` of the sum of `outputs` times `weights`; zeros where it does not depend on one.
Tensors weighted_gradients(const Tensors& outputs, const Tensors& weights, const Tensors& inputs,
                           bool create_graph = false);

} // namespace reel::testing
