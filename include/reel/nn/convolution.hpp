#pragma once

#include <reel/nn/dense.hpp>
#include <reel/ops/convolution.hpp>

namespace reel::nn {

/// Those of the op, and whether there is a bias.
struct ConvLayerOptions {
    Shape stride = 1;
    Padding padding = 0;
    Shape dilation = 1;
    int64_t groups = 1;
    bool bias = true;
};

struct ConvTransposeLayerOptions {
    Shape stride = 1, padding = 0, output_padding = 0;
    int64_t groups = 1;
    bool bias = true;
    Shape dilation = 1;
};

} // namespace reel::nn

namespace reel::detail {

/// A weight of [first, second / groups, kernel...], at first uniform within 1 / sqrt(fan in) of zero.
Variable convolution_weight(const char* layer, int axes, int64_t first, int64_t second, const Shape& kernel,
                            int64_t groups);
/// A bias with the same bounds.
Variable convolution_bias(const Variable& weight, int64_t outputs);

template <int axes, bool transposed>
class ConvLayer : public nn::Module {
public:
    using Options = std::conditional_t<transposed, nn::ConvTransposeLayerOptions, nn::ConvLayerOptions>;

    /// `kernel` is one size for all axes, or one for each.
    ConvLayer(int64_t inputs, int64_t outputs, const Shape& kernel, const Options& o = {})
        : weight(add("weight", convolution_weight(names[transposed][axes - 1], axes, transposed ? inputs : outputs,
                                                  transposed ? outputs : inputs, kernel, o.groups))) {
        if (o.bias) bias.emplace(add("bias", convolution_bias(weight, outputs)));
        if constexpr (transposed)
            options_ = {o.stride, o.padding, o.output_padding, o.groups, o.dilation};
        else
            options_ = {o.stride, o.padding, o.dilation, o.groups};
    }
    /// In PyTorch's order, with one number for all axes.
    template <Integer Stride>
    ConvLayer(int64_t inputs, int64_t outputs, const Shape& kernel, Stride stride, int64_t padding = 0)
        : ConvLayer(inputs, outputs, kernel, {.stride = stride, .padding = padding}) {}

    Tensor operator()(const Tensor& x) const {
        return in_scope([&] { return bias ? run(x, Lent(*bias).tensor) : run(x, {}); });
    }

    Variable weight;
    std::optional<Variable> bias;

private:
    static constexpr const char* names[2][2] = {{"Conv1d", "Conv2d"}, {"ConvTranspose1d", "ConvTranspose2d"}};

    Tensor run(const Tensor& x, const Tensor& addend) const {
        if constexpr (transposed)
            return (axes == 1 ? conv_transpose1d : conv_transpose2d)(x, Lent(weight).tensor, addend, options_);
        else
            return (axes == 1 ? conv1d : conv2d)(x, Lent(weight).tensor, addend, options_);
    }

    std::conditional_t<transposed, ConvTransposeOptions, ConvOptions> options_;
};

} // namespace reel::detail

namespace reel::nn {

/// The weight is [outputs, inputs / groups, kernel...].
struct Conv1d : detail::ConvLayer<1, false> {
    using ConvLayer::ConvLayer;
};
struct Conv2d : detail::ConvLayer<2, false> {
    using ConvLayer::ConvLayer;
};
/// The weight is [inputs, outputs / groups, kernel...].
struct ConvTranspose1d : detail::ConvLayer<1, true> {
    using ConvLayer::ConvLayer;
};
struct ConvTranspose2d : detail::ConvLayer<2, true> {
    using ConvLayer::ConvLayer;
};

} // namespace reel::nn

#if REEL_DEFINITIONS
namespace reel::detail {

REEL_DEFINE Variable convolution_weight(const char* layer, int axes, int64_t first, int64_t second, const Shape& kernel,
                                        int64_t groups) {
    if (first < 1 || second < 1) fail(layer, "the numbers of channels must be positive, not ", std::min(first, second));
    if (groups < 1 || first % groups != 0 || second % groups != 0)
        fail(layer, "groups must be a divisor of both numbers of channels, ", std::min(first, second), " and ",
             std::max(first, second), ", not ", groups);
    Shape shape{first, second / groups};
    for (int axis = 0; axis < axes; ++axis)
        shape.push_back(option_along(layer, "the kernel's size", kernel, axis, axes, 1));
    return fan_in_uniform(shape, View(shape, f32).numel / first);
}

REEL_DEFINE Variable convolution_bias(const Variable& weight, int64_t outputs) {
    return fan_in_uniform(outputs, weight.numel() / weight.size(0));
}

} // namespace reel::detail
#endif
