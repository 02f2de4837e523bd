// Stores that go past the caches, and so need not first read the lines that they overwrite.
#pragma once

#include <reel/cpu/arch.hpp>

#include <algorithm>
#include <cstring>

namespace reel::cpu {
inline namespace REEL_ARCH {

inline constexpr bool can_stream = XSIMD_WITH_SSE2;
/// A result of this size would have left the caches before the next op reads it.
inline constexpr int64_t streamed_bytes = 32 << 20;

inline int64_t offset_in_line(const std::byte* address) {
    return static_cast<int64_t>(reinterpret_cast<std::uintptr_t>(address) % 64);
}

/// As memcpy. Other threads may not see the bytes before this one calls `finish_streaming`.
inline void stream(std::byte* to, const std::byte* from, int64_t bytes) {
    int64_t done = 0;
#if XSIMD_WITH_SSE2
    done = std::min(bytes, -offset_in_line(to) & 63);
    if (done > 0) std::memcpy(to, from, done);
    for (; done + 64 <= bytes; done += 64)
#pragma GCC unroll 4
        for (int i = 0; i < 4; ++i)
            _mm_stream_si128(reinterpret_cast<__m128i*>(to + done) + i,
                             _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + done) + i));
#endif
    if (done < bytes) std::memcpy(to + done, from + done, bytes - done);
}

inline void finish_streaming() {
#if XSIMD_WITH_SSE2
    _mm_sfence();
#endif
}

} // namespace REEL_ARCH
} // namespace reel::cpu
