// Long runs of memory: reading ahead, and stores that go past the caches and so need not first read their lines.
#pragma once

#include <reel/cpu/lanes/vector.hpp>

#include <algorithm>
#include <cstring>

namespace reel::cpu {
inline namespace REEL_ARCH {

inline constexpr bool can_stream = XSIMD_WITH_SSE2;
/// A result of this size would have left the caches before the next op reads it.
inline constexpr int64_t streamed_bytes = 32 << 20;
/// But where so little is read that all traffic stays below this, much of the result is still in the caches.
inline constexpr int64_t streamed_traffic = 48 << 20;

/// Asks for the memory `bytes` past `base`, which need not exist.
REEL_INLINE void prefetch_past(const void* base, int64_t bytes) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): a pointer may not leave its array
    __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(base) + bytes));
}

/// How far ahead a loop that mostly reads should ask for an input of `bytes`. A small one is in the caches already.
inline int64_t lookahead_for(int64_t bytes) { return bytes >= 2 << 20 ? 16 << 10 : 0; }

inline int64_t offset_in_line(const std::byte* address) {
    return static_cast<int64_t>(reinterpret_cast<std::uintptr_t>(address) % 64);
}

/// Less than a line. Where the next run goes on in the same line, the processor joins the two.
inline void stream_part(std::byte* to, const std::byte* from, int64_t bytes) {
#if XSIMD_WITH_SSE2
    if ((offset_in_line(to) | bytes) % 4 == 0) {
        for (int64_t done = 0; done < bytes; done += 4) {
            int word = 0;
            std::memcpy(&word, from + done, 4);
            _mm_stream_si32(reinterpret_cast<int*>(to + done), word);
        }
        return;
    }
#endif
    std::memcpy(to, from, bytes);
}

/// As memcpy. Other threads may not see the bytes before this one calls `finish_streaming`.
[[gnu::noinline]] inline void stream(std::byte* to, const std::byte* from, int64_t bytes) {
    int64_t done = std::min(bytes, -offset_in_line(to) & 63);
    stream_part(to, from, done);
    using V = Lanes<float>;
    for (const int64_t end = bytes - (bytes - done) % 64; done < end; done += sizeof(V)) {
        V values;
        std::memcpy(&values, from + done, sizeof(V));
        values.stream(reinterpret_cast<float*>(to + done));
    }
    stream_part(to + done, from + done, bytes - done);
}

inline void finish_streaming() {
#if XSIMD_WITH_SSE2
    _mm_sfence();
#endif
}

} // namespace REEL_ARCH
} // namespace reel::cpu
