// Norms, pooling, interpolation and dropout, at sizes that the table of ops does not reach.
#include "../support/matchers.hpp"

namespace reel::testing {
namespace {

constexpr Device gpu = Device::cuda(), cpu = Device::cpu();

using Tensors = std::vector<Tensor>;

/// Compares the result and all gradients. The first input is laid out with its channels last, or not.
template <class F>
void check_as_on_cpu(double tolerance, bool channels_last, const Tensors& inputs, const F& f) {
    Tensor upstream;
    const auto results_on = [&](Device device) {
        Tensors tracked;
        for (const Tensor& input : inputs) tracked.push_back(Variable(input.to(device)));
        if (channels_last) tracked[0] = movedim(contiguous(movedim(tracked[0], 1, -1)), -1, 1);
        const Tensor y = f(tracked);
        if (!upstream.defined()) upstream = randn(y.shape(), y.dtype());
        Tensors results = grad(y, tracked, {.grad_output = upstream.to(device)});
        results.push_back(y.detach());
        return results;
    };
    const Tensors expected = results_on(cpu), found = results_on(gpu);
    for (size_t i = 0; i < found.size(); ++i) {
        CAPTURE(inputs[0].shape(), channels_last, i);
        CHECK_THAT(found[i].to(cpu), near(expected[i], tolerance));
    }
}

} // namespace

TEST_CASE("layer norm agrees for rows that share a warp, take a block, and pass the registers") {
    manual_seed(0);
    for (const Shape& shape : {Shape(1100, 128), Shape(700, 7), Shape(9, 768), Shape(5, 1501), Shape(3, 9000)}) {
        const Tensors inputs{randn(shape) + 3, randn(shape[1]), randn(shape[1])};
        check_as_on_cpu(1e-4, false, inputs, [&](const Tensors& t) { return layer_norm(t[0], shape[1], t[1], t[2]); });
        check_as_on_cpu(1e-4, false, {inputs[0]}, [&](const Tensors& t) { return rms_norm(t[0], shape[1]); });
    }
}

TEST_CASE("batch norm and group norm agree in one launch and in several") {
    manual_seed(0);
    for (const Shape& shape : {Shape(8, 16, 32, 32), Shape(5, 6, 45, 37), Shape(3, 600, 2, 2), Shape(1, 48, 96, 48)})
        for (const bool last : {false, true}) {
            const int64_t channels = shape[1];
            const Tensor mean = randn(channels), variance = rand(channels) + 1;
            const Tensors inputs{randn(shape) + 3, randn(channels), randn(channels)};
            check_as_on_cpu(1e-3, last, inputs,
                            [](const Tensors& t) { return batch_norm(t[0], {}, {}, t[1], t[2], {.training = true}); });
            check_as_on_cpu(1e-3, last, inputs, [&](const Tensors& t) {
                return batch_norm(t[0], mean.to(t[0].device()), variance.to(t[0].device()), t[1], t[2]);
            });
            check_as_on_cpu(1e-3, last, inputs, [](const Tensors& t) { return group_norm(t[0], 2, t[1], t[2]); });
        }
}

TEST_CASE("a batch norm layer keeps its running statistics on the GPU") {
    manual_seed(0);
    for (const std::optional<double> momentum : {std::optional(0.1), std::optional<double>()}) {
        const nn::BatchNorm2d here(8, {.momentum = momentum}), there(8, {.momentum = momentum});
        there.to(gpu);
        for (const int64_t side : {3, 70, 5}) {
            const Tensor x = randn({2, 8, side, side}) * 2 + 30'000;
            CHECK_THAT(there(x.to(gpu)).detach().to(cpu), near(here(x).detach(), 2e-3));
        }
        CHECK(there.running_mean->device() == gpu);
        CHECK_THAT(there.running_mean->value().to(cpu), near(*here.running_mean));
        CHECK_THAT(there.running_var->value().to(cpu), near(*here.running_var, 1e-5));
        CHECK(there.num_batches_tracked->item<int>() == 3);
    }
}

TEST_CASE("large windows, which threads share, agree, with ties and NaN too") {
    manual_seed(0);
    for (const Shape& shape : {Shape(2, 8, 20, 23), Shape(1, 3, 70, 64)})
        for (const bool last : {false, true}) {
            const Tensor x = randn(shape), ties = where(x > 2.8, nan, floor(x));
            check_as_on_cpu(0, last, {ties}, [](const Tensors& t) { return adaptive_max_pool2d(t[0], {2, 1}); });
            check_as_on_cpu(1e-5, last, {ties},
                            [](const Tensors& t) { return max_pool2d(t[0], 7, {.stride = {1, 2}}); });
            check_as_on_cpu(1e-5, last, {x}, [](const Tensors& t) { return adaptive_avg_pool2d(t[0], 1); });
            check_as_on_cpu(1e-5, last, {randn({2, shape[1], 2, 3})}, [](const Tensors& t) {
                return interpolate(t[0], {.size = {19, 30}, .mode = InterpolateMode::bilinear});
            });
        }
}

TEST_CASE("dropout draws what it draws on the CPU") {
    manual_seed(0);
    check_as_on_cpu(0, false, {randn({33, 301})},
                    [](const Tensors& t) { return dropout(t[0], 0.3, true, Generator(1)); });
}

} // namespace reel::testing
