// Each method of the CPU's convolutions, at sizes that reach it and its edges.
#include "../support/convolution.hpp"
#include "../support/matchers.hpp"

#include <catch2/generators/catch_generators.hpp>

namespace reel::testing {
namespace {

void check_with_threads(std::initializer_list<ConvCase> cases, void (*change)(Plain&, Plain&) = nullptr,
                        double ulps = 64) {
    for (const ConvCase& sizes : cases)
        for (const int threads : {1, 2, 3, 8}) {
            const Threads guard(threads);
            check_convolution(sizes, threads == 8 && !change ? f64 : f32, Device::cpu(), threads, ulps, change);
        }
}

/// Away from the borders, where the padding would turn an infinity into NaN.
double& inner_element(Plain& images, int64_t image, int64_t row, int64_t col) {
    return images.values[((image * images.shape[1] + 1) * images.shape[2] + row) * images.shape[3] + col];
}

} // namespace

TEST_CASE("convolutions of random sizes agree with the definition") {
    for (uint64_t seed = 0; seed < 400; ++seed) {
        Random random(seed);
        ConvCase c{{},
                   {},
                   random.pick({1, 1, 2, 3}),
                   random.integer(0, 3),
                   random.pick({1, 1, 2}),
                   random.pick({1, 1, 1, 2, 19})};
        const int64_t inputs = c.groups > 2 ? 1 : random.size(40),
                      outputs = c.groups > 2 ? random.pick({1, 1, 2}) : random.size(80);
        c.x = {random.integer(1, 3), c.groups * inputs};
        c.weight = {c.groups * outputs, inputs};
        for (int axis = 0; axis < 2; ++axis) {
            c.weight.push_back(random.integer(1, 4));
            c.x.push_back(std::max(random.size(20), (c.weight.back() - 1) * c.dilation + 1 - 2 * c.padding));
        }
        const Threads guard(random.integer(1, 4));
        check_convolution(c, random.pick({f32, f32, f64}), Device::cpu(), seed);
    }
}

TEST_CASE("convolutions cut deep sums, wide layers, large images and long rows") {
    check_with_threads({{{1, 150, 9, 9}, {70, 150, 3, 3}, 2, 1},
                        {{2, 700, 3, 5}, {140, 700, 1, 1}},
                        {{1, 128, 6, 6}, {260, 128, 3, 3}, 2, 2, 2},
                        {{1, 3, 110, 90}, {17, 3, 7, 7}, 2, 3},
                        {{9, 20, 2, 3}, {5, 20, 3, 3}, 1, 36, 36},
                        {{1, 4, 1, 20'000}, {9, 4, 1, 6}, 3},
                        {{2, 150, 20, 20}, {150, 1, 3, 3}, 1, 3, 1, 150},
                        {{2, 70, 31, 31}, {70, 1, 5, 5}, 2, 2, 1, 70}});
}

TEST_CASE("convolutions with few outputs fold their pixels") {
    check_with_threads({{{4, 1, 28, 28}, {6, 1, 5, 5}, 1, 2},
                        {{3, 9, 48, 48}, {1, 9, 3, 3}, 1, 1},
                        {{5, 2, 41, 63}, {3, 2, 4, 5}, 2}});
}

TEST_CASE("convolutions with few inputs scatter all their taps at once") {
    check_with_threads({{{5, 1, 28, 27}, {33, 1, 4, 4}, 2, 1},
                        {{1, 2, 150, 90}, {140, 2, 5, 3}, 1, 2},
                        {{3, 2, 9, 31}, {6, 1, 2, 7}, 3, 1, 1, 2}});
}

TEST_CASE("convolutions spread groups of any few channels over the lanes") {
    for (int64_t i = 0; i < 128; ++i) {
        Random random(i);
        const int64_t inputs = i % 8 + 1, outputs = i / 8 % 8 + 1, groups = random.integer(2, 23);
        const ConvCase c{{random.integer(1, 3), groups * inputs, random.integer(5, 21), random.integer(5, 21)},
                         {groups * outputs, inputs, random.integer(1, 3), random.integer(1, 3)},
                         random.pick({1, 1, 2}),
                         random.integer(0, 2),
                         random.pick({1, 1, 2}),
                         groups};
        const Threads guard(random.integer(1, 3));
        check_convolution(c, f32, Device::cpu(), i);
    }
}

TEST_CASE("pointwise convolutions are matrix products") {
    check_with_threads(
        {{{8, 32, 20, 20}, {70, 32, 1, 1}}, {{3, 1, 7, 1}, {5, 1, 1, 1}}, {{2, 300, 1, 9}, {1, 300, 1, 1}}});
}

TEST_CASE("Winograd's method takes partial tiles, any padding, groups and several blocks of channels") {
    check_with_threads({{{3, 16, 32, 32}, {16, 16, 3, 3}, 1, 1},
                        {{2, 21, 21, 14}, {35, 21, 3, 3}},
                        {{1, 48, 15, 19}, {48, 24, 3, 3}, 1, 4, 1, 2},
                        {{2, 130, 7, 7}, {70, 130, 3, 3}, 1, 1},
                        {{3, 32, 15, 14}, {40, 32, 5, 5}},
                        {{2, 70, 9, 12}, {33, 70, 5, 5}, 1, 2},
                        {{1, 16, 4, 300}, {16, 16, 3, 3}, 1, 1}},
                       nullptr, 96);
}

TEST_CASE("Winograd's method at a stride of 2 takes every padding and remainder") {
    check_with_threads({{{6, 32, 16, 16}, {64, 32, 4, 4}, 2, 1}, {{9, 70, 15, 17}, {130, 70, 4, 4}, 2, 1}}, nullptr,
                       96);
    for (uint64_t seed = 0; seed < 64; ++seed) {
        Random random(seed);
        const int64_t groups = random.pick({1, 1, 2}), inputs = random.integer(24, 40),
                      side = random.pick({4, 4, 5, 5, 6});
        const ConvCase c{{3, groups * inputs, 22 + int64_t(seed % 8), random.integer(22, 30)},
                         {groups * random.integer(30, 50), inputs, side, side},
                         2,
                         int64_t(seed / 8 % 5),
                         1,
                         groups};
        const Threads guard(random.integer(1, 3));
        check_convolution(c, f32, Device::cpu(), seed, 96);
    }
}

TEST_CASE("a NaN, an infinity or a huge value reaches only the results that depend on it") {
    const std::initializer_list<ConvCase> cases = {{{2, 16, 19, 18}, {20, 16, 3, 3}, 1, 1},
                                                   {{2, 32, 31, 32}, {32, 32, 4, 4}, 2, 1},
                                                   {{2, 32, 31, 32}, {32, 32, 5, 5}, 2, 2},
                                                   {{2, 24, 19, 18}, {24, 4, 3, 3}, 1, 1, 1, 6},
                                                   {{4, 2, 20, 20}, {4, 2, 3, 3}, 1, 1}};
    check_with_threads(
        cases, [](Plain& x, Plain& upstream) { inner_element(x, 0, 4, 7) = inner_element(upstream, 1, 9, 3) = nan; },
        96);
    check_with_threads(
        cases, [](Plain& x, Plain& upstream) { inner_element(x, 1, 17, 5) = inner_element(upstream, 0, 6, 8) = -inf; },
        96);
    check_with_threads(
        {{{2, 32, 22, 18}, {32, 32, 5, 5}, 1, 2}},
        [](Plain& x, Plain& upstream) { inner_element(x, 1, 17, 5) = inner_element(upstream, 0, 6, 8) = inf; }, 96);
    // In a corner, most taps never meet it.
    check_with_threads(cases, [](Plain& x, Plain&) { inner_element(x, 0, 0, 0) = 0x1p20; }, 96);
    check_with_threads(cases, [](Plain&, Plain& upstream) { inner_element(upstream, 1, 0, 11) = 0x1p70; }, 96);
}

TEST_CASE("at a stride of 2, a huge value anywhere leaves the results beside it as they were") {
    manual_seed(0);
    const int64_t side = GENERATE(4, 5, 6);
    const Tensor weight = randn({32, 32, side, side});
    const auto check = [](const Tensor& x, const auto& convolve) {
        const Tensor plain = convolve(x);
        for (int64_t row = 0; row < x.size(2); ++row) {
            Tensor changed = x;
            changed.set({1, 3, row, (5 * row) % x.size(3)}, 1e8);
            const Tensor result = convolve(changed), beside = abs(result - plain) < 100;
            CHECK(max(where(beside, abs(result - plain), 0)).item<float>() < 1e-3);
        }
    };
    check(randn({8, 32, 23, 23}), [&](const Tensor& x) { return conv2d(x, weight, {}, {.stride = 2, .padding = 1}); });
    check(randn({8, 32, 11, 11}),
          [&](const Tensor& y) { return conv_transpose2d(y, weight, {}, {.stride = 2, .padding = 1}); });
}

TEST_CASE("the gradient of one pixel is exactly zero outside its window") {
    manual_seed(0);
    const Variable x(randn({2, 32, 16, 16}));
    const Tensor y = conv2d(x, randn({32, 32, 3, 3}), {}, {.padding = 1});
    CHECK(sum(grad(sum(select(select(select(y, 3, 9), 2, 6), 0, 0)), {x})[0] != 0).item<int>() == 32 * 9);
}

} // namespace reel::testing
