// Without the compiled library: two units, for different processors and perhaps in different shared objects, have one
// tape, one seed, one allocator and one team of threads.
#include "other_unit.hpp"

#include <catch2/catch_session.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

/// For where this unit too is a plugin.
extern "C" REEL_EXPORT int run_tests() { return Catch::Session().run(); }

namespace reel::testing {

using Catch::Matchers::ContainsSubstring;

TEST_CASE("build_info describes a unit of the program") {
    CHECK(build_info().header_only);
#ifdef __x86_64__
    REQUIRE(other_unit()->vector_bytes == 16);
#endif
    const std::string architecture = build_info().architecture;
    CHECK((architecture == xsimd::default_arch::name() || architecture == "sse2"));
    CHECK_FALSE(build_info().optimised);
}

TEST_CASE("two units record on one tape") {
    const Variable w(tensor(3.F));
    optim::SGD({w}, {.lr = 0.5}).minimize(other_unit()->square(w + 1) * w);
    CHECK(w.value().item<float>() == -17);
    const NoGrad guard;
    CHECK_FALSE(other_unit()->square(w).requires_grad());
}

TEST_CASE("a tape stays in order where one unit has recorded far more than the other") {
    const Variable w(tensor(3.F));
    Tensor x = w;
    for (int i = 0; i < 5000; ++i) x = x * 1;
    other_unit()->backward(other_unit()->square(x) * x);
    CHECK(w.grad().item<float>() == 27);
}

TEST_CASE("two units share the seed, the thread count and the allocator") {
    manual_seed(9);
    const Tensor there = other_unit()->draw();
    manual_seed(9);
    CHECK(rand(4).to_vector<float>() == there.to_vector<float>());

    set_num_threads(5);
    CHECK(other_unit()->thread_count() == 5);

    const Tensor big = ones(1'000'000);
    CHECK(other_unit()->memory_stats().reserved_bytes >= 4 * big.numel());
}

TEST_CASE("an error passes from one unit to the other") {
    CHECK_THROWS_AS(other_unit()->square(Tensor()), Error);
    CHECK_THROWS_AS(other_unit()->traced([](const Tensor& x) { return x + ones(3); })(ones(2)), Error);
}

TEST_CASE("the loops of one unit run under the plans of the other, eagerly and fused") {
    const auto f = [](const Tensor& x) { return other_unit()->largest_cube(x + 1) + sum(x, 1); };
    const OtherUnit::Function traced = other_unit()->traced(f);
    for (const int64_t cols : {1, 3, 5, 17, 67, 9001}) {
        constexpr int rows = 7;
        std::vector<float> values(rows * cols), expected(rows), gradient(rows * cols, 1);
        for (int row = 0; row < rows; ++row) {
            const int64_t at = row * cols + (row + 1) * (cols - 1) / rows;
            const auto peak = static_cast<float>(row + 2);
            values[at] = peak - 1;
            expected[row] = peak * peak * peak + values[at];
            gradient[at] += 3 * peak * peak;
        }
        for (const OtherUnit::Function& each : {OtherUnit::Function(f), traced}) {
            const Variable x(reshape(tensor(values), {rows, cols}));
            const Tensor y = each(x);
            sum(y).backward();
            CHECK(y.to_vector<float>() == expected);
            CHECK(x.grad().to_vector<float>() == gradient);
        }
    }
}

TEST_CASE("a trace of one unit takes in a traced function, constants and draws of the other") {
    const Tensor constant = full(4, 2.F);
    const OtherUnit::Function inner = other_unit()->traced([&](const Tensor& x) { return x * constant; });
    const auto f = [&](Tensor x) { return inner(x + constant) + other_unit()->draw(); };
    const auto outer = trace(f);
    for (int seed = 0; seed < 2; ++seed) {
        manual_seed(seed);
        const Tensor expected = (ones(4) + constant) * constant + rand(4);
        manual_seed(seed);
        CHECK(outer(ones(4)).to_vector<float>() == expected.to_vector<float>());
    }
}

TEST_CASE("the scopes of modules nest across units") {
    struct Parent : nn::Module {
        nn::Module child = add("child", nn::Module());
    };
    struct Root : nn::Module {
        Parent parent = add("parent", Parent());
    } root;
    const auto scope = root.parent.name_scope();
    const NameScope between("between");
    CHECK(other_unit()->path_in(root.parent.child) == "parent/between/child");
}

TEST_CASE("tensors of a plugin that cannot see the program's state are refused", "[.apart]") {
    CHECK_THROWS_WITH(other_unit()->square(ones(2)), ContainsSubstring("-rdynamic"));
    CHECK_THROWS_WITH(other_unit()->draw().to_vector<float>(), ContainsSubstring("-rdynamic"));
}

} // namespace reel::testing
