// The checks that need no PyTorch, on every row of the table.
#include "harness/properties.hpp"

#include <reel/reel.hpp>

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

TEST_CASE("each of these checks finds its fault") {
    const auto finds = [](void (*check)(const Row&), Tensor (*faulty)(In)) {
        CHECK_THROWS_AS(check(unary("faulty", faulty, "x")), Violation);
    };
    finds(check_first_gradients, [](In x) { return x + 1e-7 * detach(x); });
    finds(check_second_gradients, [](In x) { return detach(sin(x)) + detach(cos(x)) * (x - detach(x)); });
    finds(check_gradient_paths, [](In x) { return x * (x.dtype() == f32 ? 1.001 : 1); });
    finds(check_layouts, [](In x) { return x + x.layout().contiguous; });
    finds(check_threads, [](In x) { return x + (get_num_threads() == 7); });
    finds(check_inputs_unchanged, [](In x) {
        *x.layout().data = std::byte{77};
        return x;
    });
}

} // namespace reel::testing
