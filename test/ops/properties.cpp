// The checks that need no PyTorch, on every row of the table.
#include "harness/properties.hpp"

#include <catch2/catch_test_macros.hpp>

namespace reel::testing {
namespace {

void check_every_row(void (*check)(const Row&)) {
    REQUIRE_FALSE(table().empty());
    for (const Row& row : table()) CHECK_NOTHROW(check(row));
}

} // namespace

TEST_CASE("first gradients match finite differences") { check_every_row(check_first_gradients); }

TEST_CASE("second gradients match finite differences of the first") { check_every_row(check_second_gradients); }

TEST_CASE("fused gradients, recorded gradients and gradients in f64 agree") { check_every_row(check_gradient_paths); }

TEST_CASE("strided inputs act as their contiguous copies, forward and backward") { check_every_row(check_layouts); }

TEST_CASE("large inputs give the same results with 1, 2, 3 and 7 threads, forward and backward") {
    check_every_row(check_threads);
}

TEST_CASE("no op and no gradient changes a tensor that it was given") { check_every_row(check_inputs_unchanged); }

} // namespace reel::testing
