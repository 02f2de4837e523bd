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

    Tensor operator()(const Tensor& x) const {
        const detail::Lent matrix(weight);
        return bias ? linear(x, matrix.tensor, detail::Lent(*bias).tensor) : linear(x, matrix.tensor);
    }

    /// [outputs, inputs] and [outputs], at first uniform within 1 / sqrt(inputs) of zero.
    Variable weight;
    std::optional<Variable> bias;
};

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

} // namespace reel
#endif
