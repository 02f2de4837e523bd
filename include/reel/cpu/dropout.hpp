// Dropout. One scrambled counter gives 16 bits to each of four elements: in a run of 128 elements, element i takes
// quarter `i / 32` of counter `i % 32`, and each run has the next 32 counters.
#pragma once

#include <reel/base/threefry.hpp>
#include <reel/cpu/lanes/vector.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// Multiplies by zero the elements whose bits are below `threshold`, and the others by `factor`.
REEL_ON_DEMAND void dropout(const View& out, const View& x, uint64_t key, int threshold, double factor) {
    constexpr int64_t counters = 32, run = 4 * counters;
    detail::with_floating_type(out.dtype, [&]<class T>(T) {
        parallel_for(ceil_div(out.numel, run), grain_elements / run, [&](Range runs) {
            using V = Lanes<T>;
            using Words = Lanes<uint32_t>;
            const T* const from = x.as<T>();
            T* const to = out.as<T>();
            const int64_t total = out.numel;
            const V least = threshold, kept = factor;
            for (int64_t index = runs.begin; index < runs.end; ++index) {
                alignas(64) uint32_t words[2][counters];
                const auto counter = static_cast<uint64_t>(index * counters);
#pragma GCC unroll 2
                for (uint32_t i = 0; i < counters; i += Words::size) {
                    Words::Batch low = Words::positions().batch + (static_cast<uint32_t>(counter) + i),
                                 high(static_cast<uint32_t>(counter >> 32));
                    detail::threefry(key, low, high);
                    low.store_aligned(words[0] + i);
                    high.store_aligned(words[1] + i);
                }
                alignas(64) T draws[run];
#pragma GCC unroll 4
                for (int quarter = 0; quarter < 4; ++quarter)
                    for (int i = 0; i < counters; ++i)
                        draws[quarter * counters + i] =
                            static_cast<T>(static_cast<int>(words[quarter / 2][i] >> quarter % 2 * 16 & 0xFFFF));
                const int64_t first = index * run, count = std::min(run, total - first);
                for (int64_t i = 0; i < count; i += V::size)
                    (V::load(from + first + i, count - i) * where(V::load(draws + i) < least, 0, kept))
                        .store(to + first + i, count - i);
            }
        });
    });
}

} // namespace REEL_ARCH
} // namespace reel::cpu
