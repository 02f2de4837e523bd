// `random_bits` of base/threefry.hpp, for kernels.
#pragma once
#ifdef REEL_CUDA

namespace reel::cuda {

inline constexpr const char* threefry_source = R"cuda(
INLINE uint64_t random_bits(uint64_t key, uint64_t counter) {
    const int rotations[2][4] = {{13, 15, 26, 6}, {17, 29, 16, 24}};
    const uint32_t schedule[3] = {uint32_t(key), uint32_t(key >> 32), uint32_t(key) ^ uint32_t(key >> 32) ^ 0x1BD11BDAu};
    uint32_t low = uint32_t(counter) + schedule[0], high = uint32_t(counter >> 32) + schedule[1];
    _Pragma("unroll") for (int group = 0; group < 5; ++group) {
        _Pragma("unroll") for (int round = 0; round < 4; ++round) {
            const int bits = rotations[group % 2][round];
            low += high;
            high = (high << bits | high >> (32 - bits)) ^ low;
        }
        low += schedule[(group + 1) % 3];
        high += schedule[(group + 2) % 3] + group + 1;
    }
    return uint64_t(high) << 32 | low;
}
)cuda";

} // namespace reel::cuda

#endif
