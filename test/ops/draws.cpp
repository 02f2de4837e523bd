#include "../support/matchers.hpp"

#include <reel/reel.hpp>

#include <catch2/generators/catch_generators.hpp>

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <map>

namespace reel::testing {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr int64_t draws = 40'003;

/// Kolmogorov's test, which right draws fail once in a million.
bool follow(const Tensor& drawn, const std::function<double(double)>& cumulative) {
    const std::vector<double> x = sort(flatten(drawn)).values.to_vector<double>();
    const auto count = static_cast<double>(x.size());
    for (size_t i = 0; i < x.size(); ++i)
        if (!(std::abs(cumulative(x[i]) - (static_cast<double>(i) + 0.5) / count) < 2.7 / std::sqrt(count)))
            return false;
    return true;
}

/// Whether each outcome comes up within five standard errors of its probability, and no other does.
bool occur_with(const Tensor& outcomes, const std::map<int64_t, double>& probabilities) {
    std::map<int64_t, double> counts;
    for (const int64_t outcome : outcomes.to_vector<int64_t>()) ++counts[outcome];
    const auto total = static_cast<double>(outcomes.numel());
    for (const auto& [outcome, p] : probabilities)
        if (std::abs(counts[outcome] - total * p) > 5 * std::sqrt(total * p * (1 - p))) return false;
    return counts.size() == probabilities.size();
}

double normal_tail(double z) { return std::erfc(z / std::sqrt(2)) / 2; }

/// One call of every random function.
Tensor every_draw(const Generator& g) {
    const int64_t n = 20'003;
    const Tensor half = full(n, 0.5);
    return cat({rand(n, g), randn(n, f64, g), randint(9, n, g), randint(-9, 9, n, i32, g), rand_like(half, g),
                randn_like(half, g), randint_like(half, 9, g), uniform(1, 2, n, g), normal(1, 2, n, g),
                normal(half, 2, g), trunc_normal(n, g), trunc_normal(n, {.a = 5, .b = 6}, g), bernoulli(half, g),
                randperm(n, g), multinomial(half, n, true, g), multinomial(half, 99, g)});
}

} // namespace

TEST_CASE("a generator repeats its draws with any number of threads, and leaves the global stream alone") {
    manual_seed(5);
    const Tensor first = every_draw(Generator(7));
    CHECK(default_generator().state() == Generator::State{5, 0});
    CHECK(any(every_draw(Generator(8)) != first).item<bool>());
    for (const int count : {1, 3}) {
        const Threads threads(count);
        CHECK_THAT(every_draw(Generator(7)), equals(first));
    }
    manual_seed(7);
    CHECK_THAT(every_draw(default_generator()), equals(first));
}

TEST_CASE("copies of a generator share its stream") {
    const Generator alone(1), shared(1);
    const auto draw_from_copy = [shared] { return rand(4, shared); };
    for (int i = 0; i < 3; ++i) CHECK_THAT(draw_from_copy(), equals(rand(4, alone)));
    CHECK(shared.state() == Generator::State{1, 3});
}

TEST_CASE("a restored state repeats the draws that followed it") {
    Generator g = GENERATE(Generator(3), default_generator());
    CHECK(rand(2, g).numel() == 2);
    const Generator::State state = g.state();
    const Tensor next = randn(9, g);
    g.manual_seed(99);
    CHECK_THAT(randn(9, g), equals(randn(9, Generator(99))));
    g.set_state(state);
    CHECK_THAT(randn(9, g), equals(next));
}

TEST_CASE("randint draws the same numbers in every dtype") {
    const DType dtype = GENERATE(boolean, u8, i32, f32, f64);
    CHECK_THAT(randint(2, 2067, dtype, Generator(1)), equals(randint(2, 2067, Generator(1)).to(dtype)));
}

TEST_CASE("uniform and normal follow their distributions") {
    const DType dtype = GENERATE(f32, f64);
    const Generator g(1);
    CHECK(follow(uniform(-3, 5, draws, dtype, g), [](double x) { return (x + 3) / 8; }));
    CHECK(follow(normal(2, 3, draws, dtype, g), [](double x) { return normal_tail((2 - x) / 3); }));
    const Tensor means = arange(4, dtype), deviations = linspace(1, 9, draws, dtype);
    CHECK(follow((normal(unsqueeze(means, 1), deviations, g) - unsqueeze(means, 1)) / deviations,
                 [](double z) { return normal_tail(-z); }));
    CHECK_FALSE(normal(Variable(means), 1, g).requires_grad());
}

TEST_CASE("uniform stays below its upper end where rounding would reach it") {
    CHECK(max(uniform(0x1p23, 0x1p23 + 2, 999, Generator(1))).item<double>() == 0x1p23 + 1);
}

TEST_CASE("trunc_normal follows the normal distribution between its bounds, wherever they lie") {
    using Bounds = std::pair<double, double>;
    const auto [low, high] =
        GENERATE(Bounds{-2, 2}, Bounds{-infinity, infinity}, Bounds{0, infinity}, Bounds{-0.3, 0.3}, Bounds{-0.5, 0.1},
                 Bounds{0.6, infinity}, Bounds{1, 1.001}, Bounds{3, 4}, Bounds{-infinity, -8}, Bounds{30, 30.05});
    CAPTURE(low, high);
    const Tensor x =
        trunc_normal(draws, {.mean = 1, .std = 2, .a = 1 + 2 * low, .b = 1 + 2 * high, .dtype = f64}, Generator(2));
    CHECK(all((x >= 1 + 2 * low) & (x <= 1 + 2 * high)).item<bool>());
    // The tail beyond the interval keeps its digits on the side away from the mean.
    const auto mass_to = [sign = high < 0 ? -1 : 1, from = low](double z) {
        return normal_tail(sign * from) - normal_tail(sign * z);
    };
    CHECK(follow((x - 1) / 2, [&, whole = mass_to(high)](double z) { return mass_to(z) / whole; }));
}

TEST_CASE("trunc_normal is exponential in a tail whose mass no double holds") {
    const Tensor x = trunc_normal(draws, {.mean = -1e6, .a = 0, .b = infinity}, Generator(3));
    CHECK(follow(x, [](double v) { return -std::expm1(-1e6 * v); }));
    CHECK_THAT(trunc_normal(67, {.std = 1e-300, .a = 1e30, .b = 2e30}), equals(full(67, 1e30)));
    CHECK_THAT(trunc_normal(67, {.a = 1, .b = 1}), equals(ones(67)));
}

TEST_CASE("bernoulli gives 1 with each element's probability") {
    const Tensor x = bernoulli(expand(tensor({0.F, 0.2F, 1.F}), {draws, 3}), Generator(4));
    CHECK(occur_with(select(x, 1, 0), {{0, 1}}));
    CHECK(occur_with(select(x, 1, 1), {{0, 0.8}, {1, 0.2}}));
    CHECK(occur_with(select(x, 1, 2), {{1, 1}}));
}

TEST_CASE("randperm gives every order equally often, and mixes a long one throughout") {
    const Generator g(5);
    std::vector<Tensor> orders(6000);
    for (Tensor& order : orders) order = randperm(3, g);
    const double p = 1. / 6;
    CHECK(occur_with(mv(stack(orders), tensor({100, 10, 1})),
                     {{12, p}, {21, p}, {102, p}, {120, p}, {201, p}, {210, p}}));
    const Tensor order = randperm(draws, g);
    CHECK_THAT(sort(order).values, equals(arange(draws)));
    CHECK(follow(slice(order, 0, -2000), [](double x) { return x / draws; }));
}

TEST_CASE("multinomial draws by weight, however large or small the weights are") {
    const double scale = GENERATE(1., 5e307, 1e-320);
    const Generator g(6);
    const Tensor weights = tensor({0., 1., 0., 2., 3., 0., 0., 0., 2., 0.}) * scale;
    const std::map<int64_t, double> chances{{1, 1. / 8}, {3, 2. / 8}, {4, 3. / 8}, {8, 2. / 8}};
    CHECK(occur_with(multinomial(weights, draws, true, g), chances));
    CHECK(occur_with(multinomial(expand(weights, {draws, 10}), 1, g), chances));

    std::map<int64_t, double> pairs;
    for (const auto& [first, p] : chances)
        for (const auto& [second, q] : chances)
            if (first != second) pairs[10 * first + second] = p * q / (1 - p);
    CHECK(occur_with(mv(multinomial(expand(weights, {draws, 10}), 2, g), tensor({10, 1})), pairs));
}

TEST_CASE("multinomial draws each row from its own weights") {
    CHECK_THAT(multinomial(eye(67), 3, true), equals(expand(unsqueeze(arange(67), 1), {67, 3})));
}

TEST_CASE("random functions name themselves and the values that they refuse") {
    const Tensor last = arange(67) == 66;
    CHECK_ERROR(rand_like(zeros(2, i64)), "rand_like", "i64");
    CHECK_ERROR(randint(257, 2, u8), "randint", "u8", "256");
    CHECK_ERROR(randint_like(zeros(2), 1 << 25), "randint_like", "f32");
    CHECK_ERROR(randperm(-1), "randperm", "-1");
    CHECK_ERROR(uniform(0, 1e39, 2), "uniform", "1e+39", "f32");
    CHECK_ERROR(normal(0, -1, 2), "normal", "std", "-1");
    CHECK_ERROR(normal(0, where(last, -2., 1.)), "normal", "std", "-2");
    CHECK_ERROR(normal(zeros(2), ones(3)), "normal", "[2]", "[3]");
    CHECK_ERROR(trunc_normal(2, {.std = 0}), "trunc_normal", "std");
    CHECK_ERROR(trunc_normal(2, {.a = 3}), "trunc_normal", "[3, 2]");
    CHECK_ERROR(bernoulli(where(last, 1.5, 0.)), "bernoulli", "1.5");
    for (const bool replacement : {false, true}) {
        CHECK_ERROR(multinomial(where(last, -1., 1.), 2, replacement), "multinomial", "weight 66", "-1");
        CHECK_ERROR(multinomial(where(last, std::nan(""), 1.), 2, replacement), "multinomial", "nan");
        CHECK_ERROR(multinomial(where(last, infinity, 1.), 2, replacement), "multinomial", "inf");
        CHECK_ERROR(multinomial(tensor({1., 1., 0., 0.}, {2, 2}), 2, replacement), "multinomial", "row 1", "zero");
    }
    CHECK_ERROR(multinomial(ones(3), 4), "multinomial", "4 samples", "3 classes");
    CHECK_ERROR(multinomial(tensor({1., 0., 1.}), 3), "multinomial", "3 samples", "2 positive");
}

} // namespace reel::testing
