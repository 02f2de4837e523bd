#include "../support/matchers.hpp"

#include <reel/reel.hpp>

namespace reel::testing {

TEST_CASE("linspace hits both ends exactly, and logspace the whole powers") {
    const Tensor x = linspace(0.1, 0.7, 100'003, f64);
    CHECK(select(x, 0, 0).item<double>() == 0.1);
    CHECK(select(x, 0, -1).item<double>() == 0.7);
    CHECK_THAT(logspace(0, 3, 4), equals(tensor({1.F, 10.F, 100.F, 1000.F})));
    CHECK_THAT(logspace(0, 3, 4, i64), equals(tensor({1, 10, 100, 1000})));
    CHECK_THAT(logspace(0, 2, 3, -2), equals(tensor({1.F, -2.F, 4.F})));
}

TEST_CASE("one_hot takes labels of any integer dtype") { CHECK_THAT(one_hot(arange(67, u8)), equals(eye(67, i64))); }

TEST_CASE("grids name themselves and the values that they refuse") {
    CHECK_ERROR(eye(-1), "eye", "-1");
    CHECK_ERROR(linspace(0, 1, -2), "linspace", "-2");
    CHECK_ERROR(linspace(0, 300, 2, u8), "linspace", "300", "u8");
    CHECK_ERROR(meshgrid({}), "meshgrid", "not 0");
    CHECK_ERROR(meshgrid({zeros(2), zeros({2, 3})}), "meshgrid", "tensor 1", "[2, 3]");
    CHECK_ERROR(one_hot(tensor({0, 4}), 4), "one_hot", "label 4", "position 1", "4 classes");
    CHECK_ERROR(one_hot(tensor({-1})), "one_hot", "label -1");
    CHECK_ERROR(one_hot(zeros(0, i64)), "one_hot", "number of classes");
    CHECK_ERROR(one_hot(zeros(2)), "one_hot", "f32");
    CHECK_ERROR(full_like(zeros(2, u8), 300), "full_like", "300", "u8");
}

} // namespace reel::testing
