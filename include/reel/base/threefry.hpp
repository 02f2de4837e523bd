// Counter-based random bits: Threefry-2x32 with 20 rounds (Salmon et al., "Parallel random numbers: as easy as 1, 2,
// 3").
#pragma once

#include <reel/base/config.hpp>

namespace reel::detail {

// clang-format off
REEL_SHARED_SOURCE(threefry_source,
    template <int... rotations, class Word>
    [[gnu::always_inline]] inline void threefry_rounds(Word& low, Word& high, uint32_t to_low, uint32_t to_high) {
        ((low += high, high = ((high << rotations) | (high >> (32 - rotations))) ^ low), ...);
        low += Word(to_low);
        high += Word(to_high);
    }

    /// Scrambles the counter (low, high) in place. Word is uint32_t or a vector of them.
    template <class Word>
    [[gnu::always_inline]] inline void threefry(uint64_t key, Word& low, Word& high) {
        const auto a = static_cast<uint32_t>(key), b = static_cast<uint32_t>(key >> 32), c = a ^ b ^ 0x1BD11BDAU;
        low += Word(a);
        high += Word(b);
        threefry_rounds<13, 15, 26, 6>(low, high, b, c + 1);
        threefry_rounds<17, 29, 16, 24>(low, high, c, a + 2);
        threefry_rounds<13, 15, 26, 6>(low, high, a, b + 3);
        threefry_rounds<17, 29, 16, 24>(low, high, b, c + 4);
        threefry_rounds<13, 15, 26, 6>(low, high, c, a + 5);
    }

    /// Draw number `counter` of the stream `key`. A draw may serve as the key of another stream.
    inline uint64_t random_bits(uint64_t key, uint64_t counter) {
        auto low = static_cast<uint32_t>(counter), high = static_cast<uint32_t>(counter >> 32);
        threefry(key, low, high);
        return uint64_t{high} << 32 | low;
    }
);
// clang-format on

/// Maps random bits to [0, bound), with a bias below bound / 2^64.
inline uint64_t below(uint64_t bits, uint64_t bound) {
    return static_cast<uint64_t>(static_cast<__uint128_t>(bits) * bound >> 64);
}

} // namespace reel::detail
