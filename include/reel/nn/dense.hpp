#pragma once

#include <reel/nn/module.hpp>
#include <reel/ops/matmul.hpp>

#include <optional>

namespace reel::nn {

struct DenseOptions {
    bool bias = true;
};

/// PyTorch's Linear: [..., inputs] to [..., outputs].
class Dense : public Module {
public:
    Dense(int64_t inputs, int64_t outputs, DenseOptions options = {});
    /// A layer over variables that exist already, which ties weights: `Dense(embedding.weight)`.
    explicit Dense(const Variable& shared_weight, const std::optional<Variable>& shared_bias = {});

    Tensor operator()(const Tensor& x) const {
        const detail::Lent matrix(weight);
        return in_scope(
            [&] { return bias ? linear(x, matrix.tensor, detail::Lent(*bias).tensor) : linear(x, matrix.tensor); });
    }

    /// [outputs, inputs] and [outputs], at first uniform within 1 / sqrt(inputs) of zero.
    Variable weight;
    std::optional<Variable> bias;
};

/// PyTorch's name for it.
using Linear = Dense;

} // namespace reel::nn

#if REEL_DEFINITIONS
#include <reel/ops/arithmetic.hpp>
#include <reel/ops/random.hpp>

namespace reel {
namespace detail {

inline Variable fan_in_uniform(const Shape& shape, int64_t fan_in) {
    const double bound = fan_in > 0 ? 1 / std::sqrt(static_cast<double>(fan_in)) : 0;
    Tensor values = rand(shape);
    values *= 2 * bound;
    values += -bound;
    return Variable(values);
}

} // namespace detail

REEL_DEFINE nn::Dense::Dense(int64_t inputs, int64_t outputs, DenseOptions options)
    : weight(add("weight", detail::fan_in_uniform({outputs, inputs}, inputs))) {
    if (options.bias) bias.emplace(add("bias", detail::fan_in_uniform(outputs, inputs)));
}

REEL_DEFINE nn::Dense::Dense(const Variable& shared_weight, const std::optional<Variable>& shared_bias)
    : weight(add("weight", shared_weight)) {
    if (weight.rank() != 2) detail::fail("Dense", "the weight must be [outputs, inputs], but it is ", weight.shape());
    if (!shared_bias) return;
    if (shared_bias->shape() != Shape(weight.size(0)))
        detail::fail("Dense", "the bias of a weight ", weight.shape(), " cannot be ", shared_bias->shape());
    bias.emplace(add("bias", *shared_bias));
}

} // namespace reel
#endif
