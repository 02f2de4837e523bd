#include "../support/matchers.hpp"

namespace reel::testing {

TEST_CASE("a stride that leaves a column unread gives it no gradient") {
    const Variable x(ones({1, 1, 4, 5})), weight(ones({1, 1, 2, 2}));
    sum(conv2d(x, weight, {}, {.stride = 2})).backward();
    CHECK_THAT(x.grad(), equals(expand(tensor({1.f, 1.f, 1.f, 1.f, 0.f}), {1, 1, 4, 5})));
    CHECK_THAT(weight.grad(), equals(full({1, 1, 2, 2}, 4.f)));
}

TEST_CASE("a strided view of a kernel acts as its copy") {
    manual_seed(0);
    const Tensor x = randn({2, 3, 8, 8}), view = transpose(slice(randn({4, 3, 6, 3}), 2, 0, 6, 2), 2, 3);
    CHECK_THAT(conv2d(x, view), equals(conv2d(x, contiguous(view))));
}

TEST_CASE("convolution layers have PyTorch's parameters") {
    manual_seed(0);
    const nn::Conv2d layer(8, 60, {3, 5}, {.groups = 2});
    const auto named = layer.named_parameters();
    REQUIRE(named.size() == 2);
    CHECK((named[0].first == "weight" && named[1].first == "bias"));
    CHECK(layer.weight.shape() == Shape{60, 4, 3, 5});
    for (const Variable& parameter : layer.parameters()) {
        const float bound = max(parameter * parameter).item<float>() * 4 * 3 * 5;
        CHECK((bound > 0.8F && bound <= 1.0001F));
    }
    CHECK(nn::Conv1d(2, 3, 4, {.bias = false}).parameters().size() == 1);
    const nn::ConvTranspose2d up(4, 6, 3, {.groups = 2});
    CHECK(up.weight.shape() == Shape{4, 3, 3, 3});
    CHECK(up.parameters()[1].shape() == Shape{6});
}

TEST_CASE("convolution layers pass their options on") {
    manual_seed(0);
    const Tensor x = randn({2, 4, 9, 7}), line = randn({4, 9});
    const nn::Conv2d down(4, 6, 3, {.stride = {2, 1}, .padding = {0, 3}, .dilation = 2, .groups = 2});
    CHECK_THAT(down(x), equals(conv2d(x, down.weight, down.parameters()[1], {{2, 1}, {0, 3}, 2, 2})));
    const nn::ConvTranspose2d up(
        4, 2, 3, {.stride = 3, .padding = 1, .output_padding = 2, .groups = 2, .bias = false, .dilation = 4});
    CHECK_THAT(up(x), equals(conv_transpose2d(x, up.weight, {}, {3, 1, 2, 2, 4})));
    CHECK(nn::Conv1d(4, 5, 4, {.padding = "same"})(line).shape() == Shape{5, 9});
    CHECK(nn::Conv1d(4, 5, 4, {.padding = "valid"})(line).shape() == Shape{5, 6});
    CHECK(nn::ConvTranspose1d(4, 5, 2, {.stride = 2})(line).shape() == Shape{5, 18});
}

TEST_CASE("a convolution of an empty batch has zero gradients") {
    const nn::Conv2d layer(2, 3, 3);
    const Tensor y = layer(zeros({0, 2, 5, 5}));
    CHECK(y.shape() == Shape{0, 3, 3, 3});
    sum(y).backward();
    CHECK_THAT(layer.weight.grad(), equals(zeros({3, 2, 3, 3})));
}

TEST_CASE("convolutions say what does not fit") {
    const Tensor x = zeros({1, 3, 8, 8}), weight = zeros({4, 3, 3, 3});
    CHECK_ERROR(conv2d(zeros({1, 8, 8, 3}), weight), "conv2d", "8 channels", "needs 3", "movedim");
    CHECK_ERROR(conv2d(zeros({8, 8}), weight), "[batch, channels, height, width]");
    CHECK_ERROR(conv2d(x, weight, zeros(3)), "bias", "[4]");
    CHECK_ERROR(conv2d(x.to(u8), weight), "f32");
    CHECK_ERROR(conv2d(x, weight, {}, {.dilation = 4}), "spans 9", "has 8");
    CHECK_ERROR(conv2d(x, weight, {}, {.stride = 0}), "stride", "not 0");
    CHECK_ERROR(conv2d(x, weight, {}, {.stride = {1, 1, 1}}), "stride", "[1, 1, 1]");
    CHECK_ERROR(conv2d(x, weight, {}, {.padding = INT64_MAX}), "padding");
    CHECK_ERROR(conv2d(x, weight, {}, {.stride = 2, .padding = "same"}), "stride of 1");
    CHECK_ERROR(conv2d(x, weight, {}, {.padding = "full"}), "full");
    CHECK_ERROR(conv2d(x, weight, {}, {.groups = 0}), "groups");
    CHECK_ERROR(conv_transpose2d(x, zeros({3, 1, 2, 2}), {}, {.output_padding = 1}), "output_padding");
    CHECK_ERROR(conv_transpose2d(x, zeros({3, 1, 2, 2}), {}, {.padding = 5}), "leaves nothing");
    CHECK_ERROR(nn::Conv2d(3, 4, 3, {.groups = 2}), "Conv2d", "groups", "3 and 4");
    CHECK_ERROR(nn::Conv1d(3, 4, {3, 3}), "Conv1d", "kernel");
}

TEST_CASE("layers take a stride and a padding in PyTorch's order") {
    const Tensor x = ones({1, 1, 8, 8});
    CHECK(nn::Conv2d(1, 2, 3, 2)(x).shape() == Shape(1, 2, 3, 3));
    CHECK(nn::Conv2d(1, 2, 3, 1, 1)(x).shape() == Shape(1, 2, 8, 8));
    CHECK(nn::ConvTranspose2d(1, 2, 4, 2, 1)(x).shape() == Shape(1, 2, 16, 16));
    CHECK(nn::MaxPool2d(3, 2, 1)(x).shape() == Shape(1, 1, 4, 4));
    CHECK(nn::AvgPool2d(2, 1)(x).shape() == Shape(1, 1, 7, 7));
}

TEST_CASE("a convolution layer is a class that a program can derive from") {
    struct Causal : nn::Conv1d {
        Causal() : Conv1d(1, 1, 3) {}
        // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): as a user would
        Tensor operator()(const Tensor& x) const { return Conv1d::operator()(pad(x, {2, 0})); }
    };
    CHECK(Causal()(ones({1, 5})).shape() == Shape(1, 5));
}

} // namespace reel::testing
