#include "../support/matchers.hpp"
#include "../support/reference.hpp"

#include <reel/base/threefry.hpp>

#include <catch2/generators/catch_generators.hpp>

#include <algorithm>
#include <cmath>

namespace reel::testing {
namespace {

constexpr int64_t draws = 200'003;
/// Five standard errors of the mean of that many draws of variance 1.
const double margin = 5 / std::sqrt(draws);

/// The mean of x[i]^power times x[i + lag]^power.
double moment(const std::vector<double>& x, int power, size_t lag = 0) {
    double total = 0;
    for (size_t i = 0; i + lag < x.size(); ++i) total += std::pow(lag ? x[i] * x[i + lag] : x[i], power);
    return total / static_cast<double>(x.size() - lag);
}

/// Kolmogorov's distance between the draws and a distribution.
double distance(std::vector<double> x, double (*cumulative)(double)) {
    std::ranges::sort(x);
    double most = 0;
    for (int64_t i = 0; i < draws; ++i) most = std::max(most, std::abs(cumulative(x[i]) - (i + 0.5) / draws));
    return most;
}

std::vector<std::vector<double>> draws_after(uint64_t seed) {
    manual_seed(seed);
    std::vector<std::vector<double>> all;
    for (const Tensor& x : {rand(50'003), rand(50'003, f64), randn(50'003), randn(50'003, f64), randint(99, 50'003)})
        all.push_back(plain(x).values);
    return all;
}

} // namespace

TEST_CASE("the random bits are Threefry-2x32, as JAX computes it") {
    CHECK(detail::random_bits(0, 0) == 0x99BA4EFE'6B200159);
    CHECK(detail::random_bits(~uint64_t{0}, ~uint64_t{0}) == 0xBB002BE7'1CB996FC);
    CHECK(detail::random_bits(0x03707344'13198A2E, 0x85A308D3'243F6A88) == 0x483DF7A0'C4923A9C);
    CHECK(detail::random_bits(42, 1) == 0xFE251627'268FD86C);
}

TEST_CASE("element i of a draw comes from counter i, whatever the vector width") {
    const uint64_t key = detail::random_bits(42, 0);
    Plain expected(200);
    for (int64_t i = 0; i < expected.size(); ++i)
        expected.values[i] = static_cast<double>(detail::random_bits(key, i) >> 11) * 0x1p-53;
    manual_seed(42);
    CHECK_THAT(rand(200, f64), Holds(expected, f64));
}

TEST_CASE("rand is uniform in [0, 1)") {
    const DType dtype = GENERATE(f32, f64);
    manual_seed(1);
    const Tensor drawn = rand(draws, dtype);
    const std::vector<double> x = plain(drawn).values;
    CHECK(drawn.dtype() == dtype);
    CHECK(std::ranges::min(x) >= 0);
    CHECK(std::ranges::max(x) < 1);
    CHECK(std::abs(moment(x, 1) - 1. / 2) < margin / 3);
    CHECK(std::abs(moment(x, 2) - 1. / 3) < margin / 3);
    CHECK(distance(x, [](double v) { return v; }) < margin / 2);
}

TEST_CASE("randn is standard normal, and neighbours are unrelated") {
    const DType dtype = GENERATE(f32, f64);
    manual_seed(2);
    const Tensor drawn = randn(draws, dtype);
    const std::vector<double> x = plain(drawn).values;
    CHECK(drawn.dtype() == dtype);
    CHECK(std::abs(moment(x, 1)) < margin);
    CHECK(std::abs(moment(x, 2) - 1) < margin * std::sqrt(2));
    CHECK(std::abs(moment(x, 4) - 3) < margin * std::sqrt(96));
    CHECK(distance(x, [](double v) { return std::erfc(-v / std::sqrt(2)) / 2; }) < margin / 2);
    for (const size_t lag : {1, 16, 32, 64}) {
        CAPTURE(lag);
        CHECK(std::abs(moment(x, 1, lag)) < margin);
        CHECK(std::abs(moment(x, 2, lag) - 1) < margin * std::sqrt(12));
    }
}

TEST_CASE("randint covers its range evenly") {
    manual_seed(3);
    const std::vector<double> x = plain(randint(-2, 3, draws)).values;
    CHECK(std::ranges::min(x) == -2);
    CHECK(std::ranges::max(x) == 2);
    for (int value = -2; value < 3; ++value)
        CHECK(std::abs(static_cast<double>(std::ranges::count(x, value)) / draws - 0.2) < margin * 0.4);
    using Limits = std::numeric_limits<int64_t>;
    CHECK(std::abs(reference::mean(plain(randint(Limits::min(), Limits::max(), draws)).values)) < margin * 0x1p63);
}

TEST_CASE("a seed repeats its draws, with any number of threads") {
    const auto first = draws_after(7), other = draws_after(7 + (uint64_t{1} << 32));
    for (size_t i = 0; i < first.size(); ++i) CHECK((first[i] != other[i]));
    for (const int count : {1, 2, 3, 7}) {
        const Threads threads(count);
        CHECK((draws_after(7) == first));
    }
    CHECK(rand(4).to_vector<float>() != rand(4).to_vector<float>());
}

TEST_CASE("draws take any shape, and refuse an empty range or an integer dtype") {
    CHECK(randn({}).rank() == 0);
    CHECK(rand({2, 0}).shape() == Shape{2, 0});
    CHECK_ERROR(rand(2, i64), "rand", "i64", "randint");
    CHECK_ERROR(randint(3, 3, 1), "randint", "[3, 3)");
}

} // namespace reel::testing
