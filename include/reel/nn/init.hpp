// PyTorch's initialisers. Each gives a variable new values, drawn from the global stream.
#pragma once

#include <reel/core/variable.hpp>

#include <optional>

namespace reel::nn::init {

/// What follows a layer. `linear` also stands for convolutions.
enum class Nonlinearity : std::uint8_t { linear, sigmoid, tanh, relu, leaky_relu, selu };
/// `fan_in` keeps the variance of the activations, and `fan_out` that of the gradients.
enum class Mode : bool { fan_in, fan_out };

struct KaimingOptions {
    /// The negative slope of a leaky ReLU. With 0 it is a ReLU.
    double a = 0;
    Mode mode = Mode::fan_in;
    Nonlinearity nonlinearity = Nonlinearity::leaky_relu;
};

/// The factor on the weights' deviation that makes up for a nonlinearity.
[[nodiscard]] double calculate_gain(Nonlinearity nonlinearity, double negative_slope = 0.01);

void constant(const Variable& weight, double value);
void uniform(const Variable& weight, double low = 0, double high = 1);
void normal(const Variable& weight, double mean = 0, double deviation = 1);

// The others take a weight [outputs, inputs, ...].

/// Glorot's: a deviation of gain * sqrt(2 / (fan_in + fan_out)).
void xavier_uniform(const Variable& weight, double gain = 1);
void xavier_normal(const Variable& weight, double gain = 1);
/// He's: a deviation of gain / sqrt(fan).
void kaiming_uniform(const Variable& weight, const KaimingOptions& options = {});
void kaiming_normal(const Variable& weight, const KaimingOptions& options = {});
/// As a matrix [outputs, the rest], `gain` times orthonormal rows, or columns if those are fewer.
void orthogonal(const Variable& weight, double gain = 1);

} // namespace reel::nn::init

#if REEL_DEFINITIONS
#include <reel/ops/join.hpp>
#include <reel/ops/math.hpp>
#include <reel/ops/matmul.hpp>
#include <reel/ops/random.hpp>
#include <reel/ops/reduce.hpp>

namespace reel::detail {

REEL_ON_DEMAND double fan(const char* op, const Variable& weight, nn::init::Mode mode) {
    const Shape& shape = weight.shape();
    if (shape.rank() < 2) fail(op, "needs a weight [outputs, inputs, ...], not ", shape, "; leave biases out");
    return static_cast<double>(shape[mode == nn::init::Mode::fan_in ? 1 : 0] * shape.product(2, shape.rank()));
}

REEL_ON_DEMAND double xavier_deviation(const char* op, const Variable& weight, double gain) {
    if (!(gain >= 0)) fail(op, "the gain must not be negative, but is ", gain);
    const double fans = fan(op, weight, nn::init::Mode::fan_in) + fan(op, weight, nn::init::Mode::fan_out);
    return gain * std::sqrt(2 / std::max(fans, 1.0));
}

REEL_ON_DEMAND double kaiming_deviation(const char* op, const Variable& weight,
                                        const nn::init::KaimingOptions& options) {
    return calculate_gain(options.nonlinearity, options.a) / std::sqrt(std::max(fan(op, weight, options.mode), 1.0));
}

/// Gram and Schmidt's method, by halves so that its work is in matrix products. Of normal numbers it makes every
/// orthonormal set equally likely.
REEL_ON_DEMAND Tensor orthonormal_rows(const Tensor& x) {
    if (x.size(0) == 1) return x / sqrt(sum(x * x));
    const Tensor first = orthonormal_rows(slice(x, 0, 0, x.size(0) / 2));
    Tensor rest = slice(x, 0, first.size(0));
    // The second round removes what rounding left of the first.
    for (int round = 0; round < 2; ++round) rest -= matmul(linear(rest, first), first);
    return cat({first, orthonormal_rows(rest)});
}

} // namespace reel::detail

namespace reel::nn::init {

REEL_BEGIN_OPS(Init)
REEL_OP(double) calculate_gain(Nonlinearity nonlinearity, double negative_slope) {
    switch (nonlinearity) {
    case Nonlinearity::tanh: return 5.0 / 3;
    case Nonlinearity::relu: return std::numbers::sqrt2;
    case Nonlinearity::leaky_relu: return std::sqrt(2 / (1 + negative_slope * negative_slope));
    case Nonlinearity::selu: return 0.75;
    default: return 1;
    }
}

REEL_OP(void) constant(const Variable& weight, double value) { weight.assign(full_like(weight.value(), value)); }

REEL_OP(void) uniform(const Variable& weight, double low, double high) {
    if (!(low <= high)) detail::fail("uniform", "the range [", low, ", ", high, ") is empty");
    weight.assign(rand_like(weight.value()) * (high - low) + low);
}

REEL_OP(void) normal(const Variable& weight, double mean, double deviation) {
    if (!(deviation >= 0)) detail::fail("normal", "the deviation must not be negative, but is ", deviation);
    weight.assign(randn_like(weight.value()) * deviation + mean);
}

REEL_OP(void) xavier_uniform(const Variable& weight, double gain) {
    const double bound = std::numbers::sqrt3 * detail::xavier_deviation("xavier_uniform", weight, gain);
    uniform(weight, -bound, bound);
}

REEL_OP(void) xavier_normal(const Variable& weight, double gain) {
    normal(weight, 0, detail::xavier_deviation("xavier_normal", weight, gain));
}

REEL_OP(void) kaiming_uniform(const Variable& weight, const KaimingOptions& options) {
    const double bound = std::numbers::sqrt3 * detail::kaiming_deviation("kaiming_uniform", weight, options);
    uniform(weight, -bound, bound);
}

REEL_OP(void) kaiming_normal(const Variable& weight, const KaimingOptions& options) {
    normal(weight, 0, detail::kaiming_deviation("kaiming_normal", weight, options));
}

REEL_OP(void) orthogonal(const Variable& weight, double gain) {
    const auto cols = static_cast<int64_t>(detail::fan("orthogonal", weight, Mode::fan_in)), rows = weight.size(0);
    if (weight.numel() == 0) return;
    const Tensor wide = detail::orthonormal_rows(randn({std::min(rows, cols), std::max(rows, cols)}, f64)) * gain;
    weight.assign(reshape(rows <= cols ? wide : transpose(wide, 0, 1), weight.shape()).to(weight.device()));
}
REEL_END_OPS(Init)

} // namespace reel::nn::init
#endif
