// Draws from distributions with parameters. No draw is tracked: for a gradient write `mean + std * randn_like(mean)`.
#pragma once

#include <reel/core/operand.hpp>
#include <reel/ops/random.hpp>

namespace reel {

/// Uniform in [low, high).
[[nodiscard]] Tensor uniform(double low, double high, const Shape& shape, DType dtype = f32,
                             const Generator& generator = default_generator());

[[nodiscard]] Tensor normal(double mean, double std, const Shape& shape, DType dtype = f32,
                            const Generator& generator = default_generator());
/// One draw for each element of `mean` and `std`, which broadcast.
[[nodiscard]] Tensor normal(const Operand& mean, const Operand& std, const Generator& generator = default_generator());

struct TruncNormalOptions {
    /// Of the normal distribution before it is cut.
    double mean = 0, std = 1;
    /// The bounds, as values and not as multiples of `std`. They may be infinite.
    double a = -2, b = 2;
    DType dtype = f32;
    /// The numbers are drawn on the CPU, and then moved here.
    Device device = {};
};

[[nodiscard]] Tensor trunc_normal(const Shape& shape, const TruncNormalOptions& options = {},
                                  const Generator& generator = default_generator());

/// 1 with each element's probability, else 0, in the dtype of `probabilities`.
[[nodiscard]] Tensor bernoulli(const Tensor& probabilities, const Generator& generator = default_generator());

// The same on a device.
[[nodiscard]] Tensor uniform(double low, double high, const Shape& shape, DType dtype, Device device,
                             const Generator& generator = default_generator());
[[nodiscard]] Tensor normal(double mean, double std, const Shape& shape, DType dtype, Device device,
                            const Generator& generator = default_generator());

// The same, with a generator and no dtype.
[[nodiscard]] Tensor uniform(double low, double high, const Shape& shape, const Generator& generator);
[[nodiscard]] Tensor normal(double mean, double std, const Shape& shape, const Generator& generator);
/// A template, so that braces in second place remain options.
[[nodiscard]] Tensor trunc_normal(const Shape& shape, const std::same_as<Generator> auto& generator) {
    return trunc_normal(shape, TruncNormalOptions(), generator);
}

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/core/elementwise.hpp>
#include <reel/cpu/require.hpp>
#include <reel/cpu/truncated_normal.hpp>

namespace reel {
namespace detail {

/// Stretches numbers from [0, 1). Rounding could reach `high`, which then stands for `low`.
struct Uniform : Elementwise<3, Typing::floating> {
    static constexpr const char* name = "uniform";
    static auto value(auto u, auto low, auto high) {
        const auto x = low + u * (high - low);
        return where(x < high, x, low);
    }
};

struct Normal : Elementwise<3, Typing::floating> {
    static constexpr const char* name = "normal";
    static auto value(auto z, auto mean, auto deviation) {
        require_all(deviation >= 0, deviation, name, "std must not be negative or NaN");
        return mean + deviation * z;
    }
};

struct Bernoulli : Elementwise<2, Typing::floating> {
    static constexpr const char* name = "bernoulli";
    static auto value(auto u, auto p) {
        require_all((p >= 0) & (p <= 1), p, name, "probabilities must be in [0, 1]");
        return decltype(p)(u < p);
    }
};

/// On the CPU. Its parameter holds the mean, the deviation and the bounds.
REEL_ON_DEMAND inline constinit const Op trunc_normal_op =
    drawing_op("trunc_normal", [](const Call& call, const View& out) {
        const double* const given = call[1].as<double>();
        cpu::fill_truncated_normal(out, key_in(call[0]), cpu::TruncatedNormal(given[0], given[1], given[2], given[3]));
    });

/// Applies the maths to a new draw, in its memory and off the tape.
template <class Maths, class... Tensors>
Tensor transformed(const Tensor& draw, const Tensors*... parameters) {
    const NoGrad untracked;
    return apply(elementwise_op<Maths>, {&draw, parameters...}, no_attributes, Overwrite::first);
}

} // namespace detail

REEL_BEGIN_OPS(Distributions)
REEL_OP(Tensor) uniform(double low, double high, const Shape& shape, DType dtype, Device device,
                        const Generator& generator) {
    const double limit = dtype == f32 ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max();
    if (!(low <= high && low >= -limit && high <= limit && high - low <= limit))
        detail::fail("uniform", "the range [", low, ", ", high, ") must be in order and finite in ", dtype);
    return detail::transformed<detail::Uniform>(
        detail::draw_floating("uniform", detail::rand_op<>, shape, dtype, device, generator), Operand(low).get(),
        Operand(high).get());
}

REEL_OP(Tensor) normal(double mean, double std, const Shape& shape, DType dtype, Device device,
                       const Generator& generator) {
    if (!(std >= 0)) detail::fail("normal", "std must not be negative or NaN, but it is ", std);
    return detail::transformed<detail::Normal>(
        detail::draw_floating("normal", detail::randn_op<>, shape, dtype, device, generator), Operand(mean).get(),
        Operand(std).get());
}

REEL_OP(Tensor) normal(const Operand& mean, const Operand& std, const Generator& generator) {
    const detail::View* const inputs[] = {&mean.get()->layout(), &std.get()->layout()};
    const detail::View result =
        detail::elementwise_layout({"normal", inputs, detail::no_attributes}, detail::Typing::floating_only);
    const Device device = inputs[inputs[0]->device.is_cuda() ? 0 : 1]->device;
    return detail::transformed<detail::Normal>(randn(result.shape, result.dtype, device, generator), mean.get(),
                                               std.get());
}

REEL_OP(Tensor) trunc_normal(const Shape& shape, const TruncNormalOptions& options, const Generator& generator) {
    if (!(std::isfinite(options.mean) && std::isfinite(options.std) && options.std > 0))
        detail::fail("trunc_normal", "needs a finite mean and a finite, positive std, not ", options.mean, " and ",
                     options.std);
    if (!(options.b - options.a >= 0))
        detail::fail("trunc_normal", "the bounds [", options.a, ", ", options.b, "] hold no number");
    return detail::draw_floating("trunc_normal", detail::trunc_normal_op<>, shape, options.dtype, Device::cpu(),
                                 generator, tensor({options.mean, options.std, options.a, options.b}))
        .to(options.device);
}

REEL_OP(Tensor) bernoulli(const Tensor& probabilities, const Generator& generator) {
    detail::require_floating("bernoulli", probabilities.layout());
    return detail::transformed<detail::Bernoulli>(rand_like(probabilities, generator), &probabilities);
}

REEL_OP(Tensor) uniform(double low, double high, const Shape& shape, DType dtype, const Generator& generator) {
    return uniform(low, high, shape, dtype, Device::cpu(), generator);
}
REEL_OP(Tensor) normal(double mean, double std, const Shape& shape, DType dtype, const Generator& generator) {
    return normal(mean, std, shape, dtype, Device::cpu(), generator);
}
REEL_OP(Tensor) uniform(double low, double high, const Shape& shape, const Generator& generator) {
    return uniform(low, high, shape, f32, generator);
}
REEL_OP(Tensor) normal(double mean, double std, const Shape& shape, const Generator& generator) {
    return normal(mean, std, shape, f32, generator);
}
REEL_END_OPS(Distributions)

} // namespace reel
#endif
