#include "gradients.hpp"

#include <reel/core/primitives.hpp>
#include <reel/core/tape.hpp>
#include <reel/ops/arithmetic.hpp>

namespace reel::testing {

Tensors tracked_among(const Tensors& tensors) {
    Tensors result;
    for (const Tensor& x : tensors)
        if (x.requires_grad()) result.push_back(x);
    return result;
}

std::vector<Input> weights_for(const Tensors& tensors, Random& random) {
    std::vector<Input> weights;
    for (const Tensor& x : tensors) weights.push_back({"weight", random.values(x.shape(), f32, {-1, 1}), x.dtype()});
    return weights;
}

Tensors tensors_of(const std::vector<Input>& inputs) {
    Tensors result;
    for (const Input& input : inputs) result.push_back(input.tensor());
    return result;
}

Tensors weighted_gradients(const Tensors& outputs, const Tensors& weights, const Tensors& inputs, bool create_graph) {
    GradOptions options{.create_graph = create_graph, .allow_unused = true};
    if (outputs.size() == 1 && outputs[0].requires_grad()) {
        options.grad_output = weights[0]; // as it is, so that the op's gradient meets its layout
        return grad(outputs[0], inputs, options);
    }
    Tensor total = Variable(zeros({}, f64));
    for (size_t i = 0; i < outputs.size(); ++i) total = total + detail::sum_to(outputs[i] * weights[i], {});
    return grad(total, inputs, options);
}

} // namespace reel::testing
