#include "../../support/matchers.hpp"

#include <catch2/generators/catch_generators.hpp>

#include <set>

using namespace reel;
using namespace reel::testing;
using enum image::Layout;

namespace {

/// The same values, with the channels of [N, C, H, W] in each order in memory, and with gaps.
std::vector<Tensor> in_every_order(const Tensor& x) {
    return {x, movedim(contiguous(movedim(x, 1, -1)), -1, 1), transpose(contiguous(transpose(x, 2, 3)), 2, 3),
            narrow(cat({x, x}, 3), 3, 0, x.size(3)), transpose(contiguous(transpose(x, 0, 1)), 0, 1)};
}

} // namespace

TEST_CASE("image ops agree with the general ops in any dtype, layout and order in memory") {
    manual_seed(1);
    const DType dtype = GENERATE(boolean, u8, i64, f32);
    const Shape shape = GENERATE(Shape(2, 3, 6, 19), Shape(1, 1, 5, 7), Shape(3, 2, 9, 5));
    const Tensor plain = randint(dtype == boolean ? 2 : 200, shape).to(dtype);
    const auto check = [&](auto op, const Tensor& expected) {
        for (const Tensor& x : in_every_order(plain)) {
            CHECK_THAT(op(x), equals(expected));
            CHECK_THAT(op(movedim(x, 1, -1)), equals(movedim(expected, 1, -1)));
            CHECK_THAT(op(x[0]), equals(expected[0]));
            CHECK_THAT(op(x[{0, 0}]), equals(expected[{0, 0}]));
        }
    };
    check([](const Tensor& x) { return image::pad(x, 4); }, pad(plain, {4, 4, 4, 4}));
    check([](const Tensor& x) { return image::pad(x, {.left = 1, .bottom = 2}, {.value = 1}); },
          pad(plain, {1, 0, 0, 2}, {.value = 1}));
    check([](const Tensor& x) { return image::pad(x, {1, 2, 3, 4}, {PadMode::reflect}); },
          pad(plain, {1, 3, 2, 4}, {PadMode::reflect}));
    check([](const Tensor& x) { return image::crop(x, 1, 2, 4, 3); }, narrow(narrow(plain, 2, 1, 4), 3, 2, 3));
    check([](const Tensor& x) { return image::flip_left_right(x); }, flip(plain, 3));
    check([](const Tensor& x) { return image::flip_up_down(x); }, flip(plain, 2));
    check([&](const Tensor& x) { return image::resize(x, 2 * shape[2], shape[3], {image::Interpolation::nearest}); },
          flatten(stack({plain, plain}, 3), 2, 3));
    if (dtype == u8 || dtype == f32)
        check([](const Tensor& x) { return image::resize(x, 18, 6); }, image::resize(plain, 18, 6));
}

TEST_CASE("center_crop rounds as torchvision does") {
    const Tensor x = reshape(arange(36), {6, 6});
    CHECK(image::center_crop(x, 5, 3)[{0, 0}].item<int>() == 2);
    CHECK(image::center_crop(x, 1, 4)[{0, 0}].item<int>() == 13);
}

TEST_CASE("random image ops draw for each image, and alike for its channels") {
    manual_seed(2);
    const Tensor one = reshape(arange(30), {5, 6}), batch = expand(one, {300, 2, 5, 6});
    const Tensor crops = image::random_crop(batch, 3, 5);
    const Tensor corners = crops[{ellipsis, Slice(0, 1), Slice(0, 1)}];
    const auto seen = corners.to_vector<int>();
    CHECK(std::set(seen.begin(), seen.end()) == std::set{0, 1, 6, 7, 12, 13});
    CHECK_THAT(crops - corners, equals(expand(image::crop(one, 0, 0, 3, 5), crops.shape())));
    CHECK_THAT(select(crops, 1, 0), equals(select(crops, 1, 1)));

    for (const int axis : {2, 3}) {
        const Tensor result = axis == 3 ? image::random_flip_left_right(batch) : image::random_flip_up_down(batch);
        const Tensor flipped = result[{Slice(), Slice(0, 1), Slice(0, 1), Slice(0, 1)}] != 0;
        CHECK_THAT(result, equals(where(flipped, flip(batch, axis), batch)));
        CHECK(std::abs(sum(flipped).item<int>() - 150) < 40);
    }
    const Tensor greys = select(batch, 1, 0);
    CHECK_THAT(image::random_crop(greys, 3, 5, {no_channels, Generator(7)}),
               equals(select(image::random_crop(batch, 3, 5, {.generator = Generator(7)}), 1, 0)));
}

TEST_CASE("augmentation repeats, whatever the threads") {
    const auto run = [](int parallel) {
        const auto augment = [](const Tensor& x) {
            return image::random_flip_left_right(image::random_crop(image::pad(x, 2), 6, 6));
        };
        const auto images = data::from_tensor_slices(reshape(arange(90 * 36), {90, 6, 6}));
        return *images.map(augment, {.parallel = parallel, .seed = 3}).batch(90).begin();
    };
    CHECK_THAT(run(4), equals(run(1)));
}

TEST_CASE("image ops keep the gradient") {
    manual_seed(3);
    const Tensor input = GENERATE(randn({2, 2, 5, 6}, f64), randn({5, 6, 3}, f64));
    const auto check = [&](auto op) {
        // They are affine, so the gradient says exactly what a step does.
        const Variable x(input);
        const Tensor y = op(x), step = randn_like(input);
        const Variable weights(randn_like(y));
        const Tensor gradient = grad(sum(y * weights), {x}, {.create_graph = true})[0];
        const Tensor change = op(input + step) - op(input);
        CHECK_THAT(sum(gradient * step), near(sum(change * weights), 1e-12));
        CHECK_THAT(grad(sum(gradient * step), {weights})[0], near(change, 1e-12));
        CHECK_THAT(sum(grad(sum(op(x)), {x})[0] * step), near(sum(change), 1e-12));
    };
    check([](const Tensor& x) { return image::pad(x, {1, 2, 0, 3}, {.value = 5}); });
    check([](const Tensor& x) { return image::random_crop(x, 3, 2, {.generator = Generator(4)}); });
    check([](const Tensor& x) { return image::random_flip_left_right(x, {.generator = Generator(4)}); });
    check([](const Tensor& x) { return image::flip_up_down(x); });
    check([](const Tensor& x) { return image::resize(x, 2, 19); });
    check([](const Tensor& x) { return image::resize(x, 11, 2, {.antialias = false}); });
    check([](const Tensor& x) { return image::resize(x, 2, 13, {image::Interpolation::nearest}); });
    check([](const Tensor& x) { return image::normalize(x, 1, 2); });
}

TEST_CASE("normalize takes numbers, or one for each channel") {
    const Tensor x = full({3, 5, 6}, 7.0), expected = tensor({3.F, 1.25F, 0.5F});
    CHECK_THAT(image::normalize(x, 1, 2), equals(full({3, 5, 6}, 3.0)));
    CHECK_THAT((image::normalize(x, {1, 2, 3}, {2, 4, 8})[{Slice(), 4, 5}]), equals(expected));
    CHECK_THAT((image::normalize(movedim(x, 0, 2), tensor({1, 2, 3}), std::vector{2.F, 4.F, 8.F})[{4, 5}]),
               equals(expected));
    CHECK_ERROR(image::normalize(x.to(u8), 0.5, 0.5), "u8", "x / 255");
    CHECK_ERROR(image::normalize(x, {1, 2}, 1), "mean has 2 values", "3 channels");
    CHECK_ERROR(image::normalize(x, 0, {1, 0, 1}), "std");
}

TEST_CASE("image ops refuse what makes no sense") {
    const Tensor x = zeros({3, 8, 9});
    CHECK_ERROR(image::flip_left_right(zeros({3, 8, 3})), "[3, 8, 3]", ".layout");
    CHECK(image::pad(zeros({3, 8, 3}), 1, {.layout = channels_first}).shape() == Shape(3, 10, 5));
    CHECK(image::pad(zeros({3, 8, 3}), 1, {.layout = channels_last}).shape() == Shape(5, 10, 3));
    CHECK_ERROR(image::pad(zeros({5}), 1), "height and a width");
    CHECK_ERROR(image::pad(x, -1), "-1");
    CHECK_ERROR(image::pad(x.to(u8), 1, {.value = 300}), "300");
    CHECK_ERROR(image::random_crop(x, 9, 9), "9 x 9", "8 x 9");
    CHECK_ERROR(image::crop(x, 5, 0, 4, 4), "[0, 4]");
    CHECK_ERROR(image::resize(x, 0, 4), "positive");
    CHECK_ERROR(image::resize(x, INT64_MAX, 4), "too many");
    CHECK_ERROR(image::resize(x.to(i64), 4, 4), "nearest");
    CHECK_ERROR(image::encode_png(x), "u8");
    CHECK_ERROR(image::encode_png(zeros({2, 3, 8, 9}, u8)), "one image");
    CHECK(image::resize(zeros({0, 3, 8, 9}), 4, 5).shape() == Shape(0, 3, 4, 5));
    CHECK(image::random_crop(zeros({0, 8, 9, 3}), 4, 5).shape() == Shape(0, 4, 5, 3));
}
