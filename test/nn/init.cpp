#include "../support/matchers.hpp"

#include <catch2/generators/catch_generators.hpp>

using namespace reel;
using namespace reel::testing;
using namespace nn::init;

namespace {

void check_deviation(const Variable& w, double expected) {
    CHECK_THAT(sqrt(mean(w * w)) / expected, near(tensor(1.F), 0.01));
    CHECK_THAT(mean(w) / expected, near(tensor(0.F), 0.03));
}

} // namespace

TEST_CASE("initialisers give the deviations of Glorot and He") {
    manual_seed(0);
    const Variable w(zeros({100, 40, 3, 2})); // fans of 240 and 600
    xavier_uniform(w, calculate_gain(Nonlinearity::tanh));
    check_deviation(w, 5.0 / 3 * std::sqrt(2.0 / 840));
    CHECK_THAT(max(abs(w)), near(tensor(5.0 / 3 * std::sqrt(6.0 / 840)).to(f32), 1e-4));
    xavier_normal(w);
    check_deviation(w, std::sqrt(2.0 / 840));
    kaiming_uniform(w, {.a = std::sqrt(5)});
    check_deviation(w, std::sqrt(1.0 / 3 / 240));
    kaiming_normal(w);
    check_deviation(w, std::sqrt(2.0 / 240));
    kaiming_normal(w, {.mode = Mode::fan_out, .nonlinearity = Nonlinearity::selu});
    check_deviation(w, 0.75 / std::sqrt(600));
    CHECK_ERROR(xavier_uniform(Variable(zeros(3))), "xavier_uniform", "[3]");
    CHECK_ERROR(uniform(w, 1, 0), "empty");
    CHECK_ERROR(normal(w, 0, -1), "negative");
}

TEST_CASE("orthogonal gives orthonormal rows or columns") {
    const Variable w(zeros(GENERATE(Shape(67, 67), Shape(5, 3, 4), Shape(30, 7), Shape(1, 1), Shape(0, 3)), f64));
    orthogonal(w, 2);
    const Tensor m = flatten(w, 1), wide = m.size(0) <= m.size(1) ? m : transpose(m, 0, 1);
    CHECK_THAT(linear(wide, wide), near(4 * eye(wide.size(0), f64), 1e-11));
}

TEST_CASE("a module list names its parts by position") {
    struct Net : nn::Module {
        nn::ModuleList<nn::Dense> layers =
            add("layers", nn::ModuleList(2, [](int64_t i) { return nn::Dense(2, 2 + i); }));
    } net;
    net.layers.append(nn::Dense(3, 1));
    CHECK(net.parameters().size() == 6);
    CHECK(net.named_parameters().back().first == "layers.2.bias");
    CHECK(net.layers[-2].weight.shape() == Shape(3, 2));
    CHECK_ERROR(net.layers[3], "3 modules");
    net.eval();
    CHECK_FALSE(net.layers[2].is_training());

    const nn::ModuleList mixed{nn::Flatten(), nn::Identity(), nn::Dense(6, 5)};
    Tensor x = ones({4, 2, 3});
    for (const auto& layer : mixed) x = layer(x);
    CHECK(x.shape() == Shape(4, 5));
    CHECK(mixed.named_parameters()[0].first == "2.weight");
}
