// This file is compiled and linked with -ffast-math, and the library is not. So it knows special values by their bits.
#include <reel/reel.hpp>

#include <catch2/catch_test_macros.hpp>

#include <bit>
#include <cmath>
#include <cstring>

namespace reel::testing {
namespace {

using Bits = std::vector<uint32_t>;
using Truths = std::vector<bool>;

Bits bits_of(const Tensor& x) {
    Bits bits(x.numel());
    std::memcpy(bits.data(), x.to_vector<float>().data(), 4 * bits.size());
    return bits;
}

constexpr uint32_t infinity = 0x7f800000, negative = 0x80000000, one = 0x3f800000;

} // namespace

TEST_CASE("ops keep NaN, infinity and signed zeros in a program with -ffast-math") {
    const Tensor x = tensor({0.F, 1.F, -1.F}) / 0;
    CHECK(isnan(x).to_vector<bool>() == Truths{true, false, false});
    CHECK(isinf(x).to_vector<bool>() == Truths{false, true, true});
    CHECK(isnan(relu(x)).to_vector<bool>() == Truths{true, false, false});
    CHECK(isnan(max(x)).item<bool>());
    const Tensor ends = slice(x, 0, 1, 3);
    CHECK(bits_of(exp(ends)) == Bits{infinity, 0});
    CHECK(bits_of(tanh(ends)) == Bits{one, negative | one});
    CHECK(bits_of(1 / ends) == Bits{0, negative});
}

TEST_CASE("elementary functions keep their precision in a program with -ffast-math") {
    const Tensor x = linspace(-80, 80, 10'001).to(f64);
    const std::vector<double> inputs = x.to_vector<double>(), results = exp(x).to_vector<double>();
    double worst = 0;
    for (size_t i = 0; i < inputs.size(); ++i) worst = std::max(worst, std::abs(results[i] / std::exp(inputs[i]) - 1));
    CHECK(worst < 2e-15);
}

TEST_CASE("flushing denormal numbers spares those of f16, which are normal in f32") {
    volatile float least = 0x1p-126F;
    least = least / 2;
    REQUIRE(std::bit_cast<uint32_t>(float{least}) == 0);
    const Tensor x = tensor({0x1p-24F, 0x3p-20F});
    CHECK(bits_of(x.to(f16).to(f32)) == bits_of(x));
}

TEST_CASE("what the headers define for a program with -ffast-math does not need infinity") {
    const nn::MultiheadAttention attention(4, 2);
    const Tensor x = randn({3, 4}), first_two = slice(x, 0, 0, 2);
    const Tensor masked = attention(x, {.key_padding_mask = tensor({0, 0, 1}) > 0});
    CHECK(allclose(masked, attention(x, first_two, first_two), 1e-4, 1e-5));

    optim::SGD sgd({Variable(x)}, {.lr = 1});
    optim::ReduceLROnPlateau plateau(sgd, {.patience = 0});
    CHECK_FALSE(plateau.step(1e300));
    CHECK(plateau.step((zeros({}) / 0).item<double>()));
}

} // namespace reel::testing
