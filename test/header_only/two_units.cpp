// Without the compiled library: two units link, and share one tape, one seed, one allocator and one team of threads.
#include "other_unit.hpp"

#include <catch2/catch_test_macros.hpp>

namespace reel::testing {

TEST_CASE("build_info describes the including program") {
    CHECK(build_info().header_only);
    CHECK(build_info().architecture == xsimd::default_arch::name());
#ifdef __OPTIMIZE__
    CHECK(build_info().optimised);
#else
    CHECK_FALSE(build_info().optimised);
#endif
}

TEST_CASE("two units record on one tape") {
    const Variable w(tensor(3.F));
    optim::SGD({w}, {.lr = 0.5}).minimize(other_unit::square(w + 1) * w);
    CHECK(w.value().item<float>() == -17);
    const NoGrad guard;
    CHECK_FALSE(other_unit::square(w).requires_grad());
}

TEST_CASE("two units share the seed, the thread count and the allocator") {
    manual_seed(9);
    const Tensor there = other_unit::draw();
    manual_seed(9);
    CHECK(rand(4).to_vector<float>() == there.to_vector<float>());

    set_num_threads(5);
    CHECK(other_unit::thread_count() == 5);

    const Tensor big = ones(1'000'000);
    CHECK(other_unit::memory_stats().reserved_bytes >= 4 * big.numel());
}

} // namespace reel::testing
