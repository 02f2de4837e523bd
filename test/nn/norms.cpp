// The layers for norms, pooling and dropout. The table of ops compares their ops with PyTorch's.
#include "../support/matchers.hpp"

namespace reel::testing {

TEST_CASE("norms keep their digits far from zero") {
    for (const int64_t repeats : {1, 67}) {
        const Tensor x = tile(tensor({30000.F, 30001.F, 30002.F}), repeats);
        const Tensor expected = tile(tensor({-1.22474F, 0.F, 1.22474F}), repeats);
        const int64_t count = x.numel();
        CHECK_THAT(nn::LayerNorm(count)(x), near(expected, 1e-5));
        for (const Shape& shape : {Shape(count, 1), Shape(1, 1, count)})
            CHECK_THAT(flatten(nn::BatchNorm1d(1)(reshape(x, shape))), near(expected, 1e-5));
        CHECK_THAT(flatten(nn::GroupNorm(1, count)(reshape(x, {1, count}))), near(expected, 1e-5));
    }
    CHECK_THAT(layer_norm(full(2240, 1.9861), 2240), equals(zeros(2240)));
    CHECK_THAT(layer_norm(randn({5, 1}), 1), equals(zeros({5, 1})));
}

TEST_CASE("batch norm is accurate when its first rows are unlike the rest") {
    const Tensor x = cat({zeros({32, 3}), randn({100'000, 3}) + 1000}, 0);
    const auto normal = [](const Tensor& input) { return batch_norm(input, {}, {}, {}, {}, {.training = true}); };
    CHECK_THAT(normal(x), near(normal(x.to(f64)).to(f32), 1e-5));
}

TEST_CASE("batch norm updates its running statistics, and a batch of one changes nothing") {
    const nn::BatchNorm1d norm(1);
    CHECK_THAT(norm(tensor({0.F, 4.F}, {2, 1})), near(tensor({-1.F, 1.F}, {2, 1}), 1e-5));
    CHECK_ERROR(norm(tensor({5.F}, {1, 1})), "batch_norm", "more than one value", "[1, 1]", "eval()");
    CHECK(norm(zeros({0, 1})).shape() == Shape{0, 1});
    norm.eval();
    CHECK_THAT(norm(tensor({5.F}, {1, 1})), near(full({1, 1}, 4.8 / std::sqrt(1.7)), 1e-5));
    CHECK_THAT(norm.running_mean->value(), near(full(1, 0.2)));
    CHECK_THAT(norm.running_var->value(), near(full(1, 1.7)));
    CHECK(norm.num_batches_tracked->item<int>() == 1);
}

TEST_CASE("batch norm's count stops at the largest integer") {
    const nn::BatchNorm1d norm(1);
    norm.num_batches_tracked->assign(tensor(INT64_MAX));
    CHECK_THAT(norm(tensor({0.F, 4.F}, {2, 1})), near(tensor({-1.F, 1.F}, {2, 1}), 1e-5));
    CHECK(norm.num_batches_tracked->item<int64_t>() == INT64_MAX);
}

TEST_CASE("batch norm's options choose its state") {
    const auto names_in = [](const nn::Module& module) {
        std::string names;
        for (const auto& [name, parameter] : module.named_parameters()) names += name + ' ';
        for (const auto& [name, buffer] : module.named_buffers()) names += name + ' ';
        return names;
    };
    CHECK(names_in(nn::BatchNorm2d(2)) == "weight bias running_mean running_var num_batches_tracked ");
    CHECK(names_in(nn::LayerNorm(2, {.bias = false})) == "weight ");
    CHECK(names_in(nn::RMSNorm(2)) == "weight ");
    CHECK(names_in(nn::GroupNorm(1, 2, {.affine = false})).empty());

    const nn::BatchNorm1d stateless(1, {.affine = false, .track_running_stats = false});
    stateless.eval();
    CHECK(names_in(stateless).empty());
    CHECK_THAT(stateless(tensor({0.F, 4.F}, {2, 1})), near(tensor({-1.F, 1.F}, {2, 1}), 1e-5));

    const nn::BatchNorm1d averaging(1, {.momentum = std::nullopt});
    averaging.to(f64);
    for (const double value : {1, 2, 6}) averaging(full({2, 1}, value, f64));
    CHECK_THAT(averaging.running_mean->value(), near(full(1, 3, f64)));
}

TEST_CASE("a gradient is that of the statistics which the forward pass saw") {
    const nn::BatchNorm1d norm(1, {.eps = 0});
    const Variable x(ones({2, 1}));
    norm.eval();
    const Tensor y = sum(norm(x));
    norm.running_var->assign(full(1, 100.F));
    y.backward();
    CHECK_THAT(x.grad(), equals(ones({2, 1})));
}

TEST_CASE("norms and pooling refuse what does not fit") {
    const Tensor x = ones({2, 3, 4, 4}), mean = zeros(3);
    CHECK_ERROR(nn::BatchNorm2d(4)(x), "BatchNorm2d", "[batch, 4, height, width]", "[2, 3, 4, 4]");
    CHECK_ERROR(nn::BatchNorm1d(3)(x), "BatchNorm1d");
    CHECK_ERROR(nn::BatchNorm2d(3)(x.to(f64)), "f64", "f32");
    CHECK_ERROR(nn::BatchNorm2d(3, {.momentum = -0.1}), "momentum");
    CHECK_ERROR(batch_norm(x, mean, mean, {}, {}, {.training = true}), "can be assigned to");
    CHECK_ERROR(batch_norm(x, {}, {}), "running_mean");
    CHECK_ERROR(nn::GroupNorm(2, 3), "divide the 3 channels");
    CHECK_ERROR(nn::LayerNorm(3)(x), "layer_norm", "[3]", "[2, 3, 4, 4]");
    CHECK_ERROR(max_pool2d(x, 5), "max_pool2d", "spans 5");
    CHECK_ERROR(avg_pool2d(x, {2, 2, 2}), "kernel_size", "[2, 2, 2]");
    CHECK_ERROR(interpolate(x, {}), "size or scale_factor");
    CHECK_ERROR(interpolate(x, {.scale_factor = 1e5}), "2^31");
}

TEST_CASE("max pooling lets NaN win, and keeps each gradient inside its window") {
    const auto gradient = [](const Tensor& values, const Shape& kernel, const Shape& stride) {
        const Variable x(reshape(values, {1, -1}));
        return grad(sum(max_pool1d(x, kernel, {.stride = stride})), {x})[0][0];
    };
    CHECK_THAT(gradient(tensor({1.F, 8.F, 2.F}), 2, 1), equals(tensor({0.F, 2.F, 0.F})));
    CHECK_THAT(gradient(tensor({1., 2., -inf, -inf}), 2, 2), equals(tensor({0., 1., 1., 0.})));
    for (const int64_t channels : {1, 67})
        for (const int64_t side : {2, 3, 4})
            for (int64_t place = 0; place < side * side; ++place) {
                Tensor x = randn({side * side, channels});
                x.set(place, nan);
                const Tensor image = permute(reshape(x, {1, side, side, channels}), {0, 3, 1, 2});
                CHECK_THAT(flatten(max_pool2d(image, side)), equals(full(channels, nan)));
            }
}

TEST_CASE("the pooling layers pass on their options") {
    const Tensor line = randn({2, 3, 9}), image = randn({2, 3, 9, 8});
    CHECK_THAT(nn::MaxPool1d(3, {.stride = 2})(line), equals(max_pool1d(line, 3, {.stride = 2})));
    CHECK_THAT(nn::MaxPool2d({3, 2})(image), equals(max_pool2d(image, {3, 2})));
    CHECK_THAT(nn::AvgPool1d(2, {.ceil_mode = true})(line), equals(avg_pool1d(line, 2, {.ceil_mode = true})));
    CHECK_THAT(nn::AvgPool2d(3, {.padding = 1})(image), equals(avg_pool2d(image, 3, {.padding = 1})));
    CHECK_THAT(nn::AdaptiveMaxPool1d(1)(line), equals(max(line, 2, true)));
    CHECK_THAT(nn::AdaptiveMaxPool2d(1)(image), equals(max(image, {2, 3}, true)));
    CHECK_THAT(nn::AdaptiveAvgPool1d(3)(line), near(avg_pool1d(line, 3)));
    CHECK_THAT(nn::AdaptiveAvgPool2d({9, 1})(image), near(mean(image, 3, true)));
    CHECK_THAT(nn::Upsample({.scale_factor = {1, 2}})(image), equals(repeat_interleave(image, 2, 3)));
}

TEST_CASE("dropout two modules deep follows the root's mode") {
    const auto nested = [](double p) { return nn::Sequential().append(nn::Sequential{nn::Dropout(p)}); };
    const Tensor x = ones(67);
    const nn::Sequential model = nested(0.75);
    const Tensor y = model(x);
    CHECK(all((y == 0) | (y == 4)).item<bool>());
    CHECK(any(y != model(x)).item<bool>());
    model.eval();
    CHECK_THAT(model(x), equals(x));
    CHECK_THAT(nested(1)(x), equals(zeros(67)));
    CHECK_ERROR(nested(1.5), "dropout", "[0, 1]", "1.5");
}

TEST_CASE("dropout drops its share, and the four draws of a counter are independent") {
    for (const double p : {0.001, 0.3, 0.9}) {
        const Tensor dropped = (dropout(ones({8192, 4, 32}), p, true, Generator(2)) == 0).to(f64);
        CHECK(std::abs(mean(dropped).item<double>() - p) < 4 * std::sqrt(p * (1 - p) / 0x1p20));
        for (const int quarter : {1, 2, 3}) {
            const double both = mean(select(dropped, 1, 0) * select(dropped, 1, quarter)).item<double>();
            CHECK(std::abs(both - p * p) < 5 * p / 0x1p9);
        }
    }
}

TEST_CASE("a module that has only buffers refuses a dtype that would spoil them") {
    const nn::BatchNorm1d norm(2, {.affine = false});
    for (const DType dtype : {i64, f16}) CHECK_ERROR(norm.to(dtype), "f32 or f64", name_of(dtype));
    CHECK(norm(ones({2, 2})).dtype() == f32);
}

} // namespace reel::testing
