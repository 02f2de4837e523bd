#include "../support/matchers.hpp"

namespace reel::testing {
namespace {

/// `draw(device, generator)` with one seed on both devices.
template <class Draw>
void check_same_draws(double tolerance, const Draw& draw) {
    const Tensor found = draw(Device::cuda(), Generator(5));
    CHECK(found.device() == Device::cuda());
    CHECK_THAT(found.to(Device::cpu()), near(draw(Device::cpu(), Generator(5)), tolerance));
}

} // namespace

TEST_CASE("a seed gives the CPU's numbers on the GPU") {
    for (const int64_t n : {0, 1, 33, 64, 5001}) {
        for (const DType dtype : {f32, f64}) {
            CAPTURE(n, dtype);
            const double rounding = dtype == f32 ? 2e-6 : 1e-14;
            check_same_draws(0, [&](Device at, const Generator& g) { return rand(n, dtype, at, g); });
            check_same_draws(0, [&](Device at, const Generator& g) { return randint(-9, 99, n, dtype, at, g); });
            check_same_draws(0, [&](Device at, const Generator& g) { return bernoulli(full(n, 0.3, dtype, at), g); });
            check_same_draws(0, [&](Device at, const Generator& g) { return randperm(n, dtype, at, g); });
            check_same_draws(rounding, [&](Device at, const Generator& g) { return randn(n, dtype, at, g); });
            check_same_draws(rounding, [&](Device at, const Generator& g) { return uniform(-1, 2, n, dtype, at, g); });
            check_same_draws(rounding, [&](Device at, const Generator& g) { return normal(1, ones(n, dtype, at), g); });
            check_same_draws(
                0, [&](Device at, const Generator& g) { return trunc_normal(n, {.dtype = dtype, .device = at}, g); });
        }
    }
    const auto widest = [](Device at) {
        return randint(INT64_MIN, INT64_MAX, 99, i64, at, Generator(1)).to_vector<int64_t>();
    };
    CHECK(widest(Device::cuda()) == widest(Device::cpu()));
}

TEST_CASE("multinomial makes the CPU's choices on the GPU") {
    manual_seed(1);
    for (const Shape& shape : {Shape(40), Shape(30, 65), Shape(2, 50'257)}) {
        const Tensor weights = relu(randn(shape));
        for (const bool replacement : {true, false})
            for (const int64_t count : {1, replacement ? 300 : 5})
                check_same_draws(0, [&](Device at, const Generator& g) {
                    return multinomial(weights.to(at), count, replacement, g);
                });
    }
    const auto drawn = [](const Tensor& weights, int64_t count) {
        return multinomial(weights.to(Device::cuda()), count).to(Device::cpu());
    };
    CHECK_ERROR(drawn(tensor({1.F, -2.F}), 1), "multinomial", "weight 1 of row 0 is -2");
    CHECK_ERROR(drawn(tensor({1.F, 2.F, 0.F, 0.F}, {2, 2}), 1), "every weight of row 1 is zero");
    CHECK_ERROR(drawn(tensor({1.F, 0.F, 0.F}), 2), "cannot draw 2 samples", "the 1 positive weights");
}

} // namespace reel::testing
