#include "convolution.hpp"

#include "matchers.hpp"

#include <algorithm>
#include <cmath>

namespace reel::testing {
namespace {

/// The result, and the gradients of x and the weight.
struct Sums {
    Plain y, x, weight;
};

Shape result_shape(const ConvCase& c) {
    const auto along = [&](int axis) {
        return (c.x[axis] + 2 * c.padding - (c.weight[axis] - 1) * c.dilation - 1) / c.stride + 1;
    };
    return {c.x[0], c.weight[0], along(2), along(3)};
}

Sums by_definition(const ConvCase& c, const Plain& x, const Plain& weight, const Plain& upstream) {
    Sums sums{Plain(upstream.shape), Plain(x.shape), Plain(weight.shape)};
    const int64_t outputs = c.weight[0], inputs = c.weight[1], channels = c.x[1], height = c.x[2], width = c.x[3];
    const int64_t rows = upstream.shape[2], cols = upstream.shape[3], across = c.weight[3], taps = c.weight[2] * across;
    for (int64_t at = 0; at < upstream.size(); ++at) {
        const int64_t image = at / cols / rows / outputs, output = at / cols / rows % outputs;
        const int64_t first = image * channels + output / (outputs / c.groups) * inputs;
        for (int64_t tap = 0; tap < taps; ++tap) {
            const int64_t row = at / cols % rows * c.stride + tap / across * c.dilation - c.padding;
            const int64_t col = at % cols * c.stride + tap % across * c.dilation - c.padding;
            for (int64_t input = 0; row >= 0 && row < height && col >= 0 && col < width && input < inputs; ++input) {
                const int64_t i = ((first + input) * height + row) * width + col,
                              j = (output * inputs + input) * taps + tap;
                sums.y.values[at] += x.values[i] * weight.values[j];
                sums.x.values[i] += upstream.values[at] * weight.values[j];
                sums.weight.values[j] += upstream.values[at] * x.values[i];
            }
        }
    }
    return sums;
}

Plain with_bias(Plain images, const Plain& bias) {
    const int64_t pixels = images.shape[2] * images.shape[3];
    for (int64_t i = 0; i < images.size(); ++i) images.values[i] += bias.values[i / pixels % bias.size()];
    return images;
}

/// The finite size that nine in ten elements do not exceed.
double typical(const Plain& x) {
    std::vector<double> sizes{1};
    for (const double value : x.values)
        if (std::isfinite(value) && value != 0) sizes.push_back(std::abs(value));
    const auto at = sizes.begin() + std::ssize(sizes) * 9 / 10;
    std::nth_element(sizes.begin(), at, sizes.end());
    return *at;
}

} // namespace

void check_convolution(const ConvCase& c, DType dtype, Device device, uint64_t seed, double ulps,
                       void (*change)(Plain&, Plain&)) {
    INFO(c.x << " by " << c.weight << ", stride " << c.stride << ", padding " << c.padding << ", dilation "
             << c.dilation << ", " << dtype << ", seed " << seed);
    Random random(seed);
    const auto draw = [&](const Shape& shape) { return random.values(shape, dtype, {-1, 1}); };
    Plain x = draw(c.x), upstream = draw(result_shape(c));
    const Plain weight = draw(c.weight), bias = draw(c.weight[0]), input_bias = draw(c.x[1]);
    if (change) change(x, upstream);
    const Sums expected = by_definition(c, x, weight, upstream);

    const auto placed = [&](const Plain& values, Tracked tracked) {
        Layout layout =
            seed % 2 == 0 && values.rank() == 4 ? Layout{.order = {0, 2, 3, 1}} : random.layout(values.rank());
        for (int axis = 0; axis < layout.steps.rank(); ++axis)
            layout.steps[axis] = std::max<int64_t>(layout.steps[axis], 1);
        return to_tensor(values, dtype, layout, tracked).to(device);
    };
    const auto check = [&](const char* what, const Tensor& found, const Plain& wanted) {
        INFO(what);
        const double error = ulps * epsilon(dtype);
        CHECK_THAT(found.to(Device::cpu()), Holds(wanted, dtype, {error, error * typical(wanted)}));
    };
    const Tensor images = placed(x, Tracked::yes), kernel = placed(weight, Tracked::yes),
                 dy = placed(upstream, Tracked::no);
    const Tensor y = conv2d(images, kernel, placed(bias, Tracked::no), {c.stride, c.padding, c.dilation, c.groups});
    check("the result", y, with_bias(expected.y, bias));
    const std::vector<Tensor> gradients = grad(y, {images, kernel}, {.grad_output = dy});
    check("the gradient of x", gradients[0], expected.x);
    check("the gradient of the weight", gradients[1], expected.weight);
    const auto unused = [&](int axis) {
        return (c.x[axis] + 2 * c.padding - (c.weight[axis] - 1) * c.dilation - 1) % c.stride;
    };
    check("the transposed convolution",
          conv_transpose2d(dy, kernel, placed(input_bias, Tracked::no),
                           {c.stride, c.padding, {unused(2), unused(3)}, c.groups, c.dilation}),
          with_bias(expected.x, input_bias));
}

} // namespace reel::testing
