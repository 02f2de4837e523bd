// Counter-based random bits: Threefry-2x32 with 20 rounds (Salmon et al., "Parallel random numbers: as easy as 1, 2,
// 3").
#pragma once

#include <reel/base/config.hpp>

namespace reel::detail {

/// Scrambles the counter (low, high) in place. Word is uint32_t or a vector of them.
template <class Word>
[[gnu::always_inline]] inline void threefry(uint64_t key, Word& low, Word& high) {
    constexpr int rotations[2][4] = {{13, 15, 26, 6}, {17, 29, 16, 24}};
    const auto key_low = static_cast<uint32_t>(key), key_high = static_cast<uint32_t>(key >> 32);
    const uint32_t schedule[3] = {key_low, key_high, key_low ^ key_high ^ 0x1BD11BDAU};
    low += Word(schedule[0]);
    high += Word(schedule[1]);
#pragma GCC unroll 5
    for (uint32_t group = 0; group < 5; ++group) {
#pragma GCC unroll 4
        for (const int bits : rotations[group % 2]) {
            low += high;
            high = ((high << bits) | (high >> (32 - bits))) ^ low;
        }
        low += Word(schedule[(group + 1) % 3]);
        high += Word(schedule[(group + 2) % 3] + group + 1);
    }
}

/// Draw number `counter` of the stream `key`. A draw may serve as the key of another stream.
inline uint64_t random_bits(uint64_t key, uint64_t counter) {
    auto low = static_cast<uint32_t>(counter), high = static_cast<uint32_t>(counter >> 32);
    threefry(key, low, high);
    return uint64_t{high} << 32 | low;
}

/// Maps random bits to [0, bound), with a bias below bound / 2^64.
inline uint64_t below(uint64_t bits, uint64_t bound) {
    return static_cast<uint64_t>(static_cast<__uint128_t>(bits) * bound >> 64);
}

} // namespace reel::detail
