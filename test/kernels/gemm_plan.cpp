// Every plan gives the right product, so only these tests notice when a method stops being chosen.
#include <reel/cpu/gemm_plan.hpp>

#include <catch2/catch_test_macros.hpp>

namespace reel::cpu {
namespace {

constexpr int64_t lanes = Lanes<float>::size;
constexpr Traits by_rows{.dense_rows = true, .dense_cols = false, .row_major = true};
constexpr Traits by_cols{.dense_rows = false, .dense_cols = true, .row_major = false};

/// x [batch, inputs] times the transpose of a weight [outputs, inputs].
Problem layer(int64_t batch, int64_t inputs, int64_t outputs) {
    return {batch, outputs, inputs, lanes, by_rows, by_rows, by_cols};
}

} // namespace

TEST_CASE("zeros are skipped only when there are many") {
    Problem problem = layer(200, 900, 700);
    problem.a.density = 0.3;
    CHECK(best_plan(problem, 2, true).method == Method::nonzeros);
    problem.a.density = 0.9;
    CHECK(best_plan(problem, 2, true).method == Method::tiles);
}

TEST_CASE("one input goes through a layer by dot products") {
    CHECK(best_plan(layer(1, 500, 300), 1, true).method == Method::dots);
}

TEST_CASE("threads divide the weights of a wide layer and the batch of a narrow one") {
    const auto parts_of_batch = [](const Plan& plan) { return plan.transposed ? plan.cut.across : plan.cut.down; };
    CHECK(parts_of_batch(best_plan(layer(48, 900, 700), 2, true)) == 1);
    CHECK(parts_of_batch(best_plan(layer(5000, 40, 48), 2, true)) == 2);
}

TEST_CASE("the gradient of a narrow layer's weight is summed from parts of the batch") {
    const Problem problem{48, 40, 5000, lanes, by_rows, by_cols, by_rows};
    CHECK(best_plan(problem, 2, true).cut.deep == 2);
    CHECK(best_plan(problem, 2, false).cut.deep == 1);
}

} // namespace reel::cpu
