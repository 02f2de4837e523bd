// Refuses -ffast-math and those parts of it that change results. Kernels test for NaN and infinity, take signs from
// -0, round by adding and subtracting a large number, and divide exactly.
#pragma once

#define REEL_NEEDS_STRICT_MATHS                                                                                        \
    "reel needs NaN, infinity, signed zeros and arithmetic as written: drop -ffast-math, -Ofast and their parts, or "  \
    "link the compiled library (-DREEL_COMPILED)"

#if __FINITE_MATH_ONLY__ || (defined(__GCC_IEC_559) && __GCC_IEC_559 == 0)
static_assert(false, REEL_NEEDS_STRICT_MATHS);
#endif

// Without the optimiser the probe finds nothing, and libFuzzer's counters would keep its call alive.
#ifdef __OPTIMIZE__
namespace reel::detail {

[[gnu::error(REEL_NEEDS_STRICT_MATHS)]] void refuse_fast_maths();

/// No macro tells of Clang's single flags, or of a pragma. But with those, the optimiser knows one of these answers.
[[gnu::used]] inline void probe_maths(float x) {
    const auto bits = __builtin_bit_cast(int, x);
    if (__builtin_constant_p(__builtin_isnan(x)) || __builtin_constant_p(__builtin_isinf(x)) ||
        __builtin_constant_p(__builtin_bit_cast(int, x + 0.F) == bits) ||
        __builtin_constant_p(__builtin_bit_cast(int, x / 3) == __builtin_bit_cast(int, x * (1.F / 3))))
        refuse_fast_maths();
}

} // namespace reel::detail
#endif
