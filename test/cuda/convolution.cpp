// Convolutions by reel's own kernel and by cuDNN, at sizes that the table's samples do not reach.
#include "../support/convolution.hpp"
#include "../support/matchers.hpp"

#include <catch2/generators/catch_generators.hpp>

namespace reel::testing {
namespace {

using cuda::Convolutions;

struct Choice {
    explicit Choice(Convolutions method, cuda::Precision precision = cuda::Precision::f32) {
        cuda::set_convolutions(method);
        cuda::set_precision(precision);
    }
    Choice(const Choice&) = delete;
    Choice& operator=(const Choice&) = delete;
    ~Choice() {
        cuda::set_convolutions(Convolutions::automatic);
        cuda::set_precision(cuda::Precision::f32);
    }
};

void check_on_both(const auto& f) { CHECK_THAT(f(Device::cuda()).to(Device::cpu()), near(f(Device::cpu()), 1e-5)); }

} // namespace

TEST_CASE("both kinds of convolution on the GPU agree with the definition") {
    const Convolutions method = GENERATE(Convolutions::own, Convolutions::cudnn);
    INFO((method == Convolutions::own ? "own" : "cuDNN"));
    const Choice choice(method);
    const ConvCase cases[] = {{{3, 1, 28, 28}, {6, 1, 5, 5}, 1, 2},     // the weights' sum is cut
                              {{1, 130, 5, 4}, {120, 130, 3, 3}, 1, 1}, // so are the others
                              {{2, 16, 12, 9}, {70, 16, 3, 2}, 2, 1},
                              {{2, 6, 11, 14}, {10, 3, 2, 3}, 1, 3, 2, 2},
                              {{2, 5, 13, 13}, {5, 1, 3, 3}, 2, 2, 1, 5},
                              {{4, 8, 7, 7}, {12, 8, 1, 1}, 3},
                              {{2, 3, 1, 40}, {1, 3, 1, 7}}};
    uint64_t seed = 0;
    for (const ConvCase& sizes : cases) {
        // The second time, a plan is known.
        check_convolution(sizes, f32, Device::cuda(), ++seed, 128);
        check_convolution(sizes, f32, Device::cuda(), ++seed, 128);
    }
    check_convolution(cases[2], f64, Device::cuda(), 0);
}

TEST_CASE("TF32 convolutions are near, and leave no plan behind for f32") {
    const ConvCase sizes{{4, 32, 8, 8}, {32, 32, 3, 3}, 1, 1};
    {
        const Choice choice(Convolutions::cudnn, cuda::Precision::tf32);
        check_convolution(sizes, f32, Device::cuda(), 0, 1 << 15);
    }
    const Choice choice(Convolutions::cudnn);
    check_convolution(sizes, f32, Device::cuda(), 0, 128);
}

TEST_CASE("cuDNN is given no misaligned view") {
    const Choice choice(Convolutions::cudnn);
    manual_seed(0);
    const Tensor memory = randn(1 + 9 * 9 * 4), weight = randn({8, 4, 3, 3});
    check_on_both([&](Device on) {
        return conv2d(movedim(reshape(slice(memory.to(on), 0, 1), {9, 9, 4}), 2, 0), weight.to(on));
    });
}

TEST_CASE("the own kernel takes uneven padding and huge steps") {
    manual_seed(0);
    const Tensor x = randn({1, 3, 9, 9}), weight = randn({4, 3, 2, 4});
    const auto same = [&](Device on) { return conv2d(x.to(on), weight.to(on), {}, {.padding = "same"}); };
    check_on_both(same);
    check_on_both([&](Device on) {
        return conv_transpose2d(x.to(on), transpose(weight.to(on), 0, 1), {}, {.output_padding = 2, .dilation = 3});
    });
    // A phase needs more than 32 bits.
    check_on_both([&](Device on) {
        const Variable images(x.to(on));
        return grad(sum(conv2d(images, weight.to(on), {}, {.stride = 1 << 20})), {images})[0];
    });
    const Choice choice(Convolutions::cudnn);
    CHECK_ERROR(same(Device::cuda()), "cuDNN", "automatic");
}

} // namespace reel::testing
