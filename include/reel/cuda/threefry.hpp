// Random bits for kernels, which are those of the CPU.
#pragma once
#ifdef REEL_CUDA

#include <reel/base/threefry.hpp>

namespace reel::cuda {

using detail::threefry_source;

/// As `cpu::RandomRun::uniform`.
inline constexpr const char* uniform_source = R"cuda(
template <class T> INLINE T uniform(uint64_t key, uint64_t counter) {
    const uint64_t bits = random_bits(key, counter);
    return sizeof(T) == 4 ? T(int(bits >> 40)) * T(0x1p-24) : T(int64_t(bits >> 11)) * T(0x1p-53);
}
)cuda";

} // namespace reel::cuda

#endif
