// Dropout. One scrambled counter gives 16 bits to each of four elements: in a run of 128 elements, element i takes
// quarter `i / 32` of counter `i % 32`, and each run has the next 32 counters.
#pragma once

#include <reel/base/threefry.hpp>
#include <reel/cpu/run_sums.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// Four registers of words. Each step of a round waits for the one before, so one register would leave the core idle.
template <class Words>
struct FourOf {
    Words a, b, c, d;

    REEL_INLINE FourOf(Words w, Words x, Words y, Words z) : a(w), b(x), c(y), d(z) {}
    REEL_INLINE explicit FourOf(uint32_t all) : a(Words{} + all), b(a), c(a), d(a) {}
    REEL_INLINE void operator+=(const FourOf& x) { a += x.a, b += x.b, c += x.c, d += x.d; }
    REEL_INLINE FourOf operator|(const FourOf& x) const { return {a | x.a, b | x.b, c | x.c, d | x.d}; }
    REEL_INLINE FourOf operator^(const FourOf& x) const { return {a ^ x.a, b ^ x.b, c ^ x.c, d ^ x.d}; }
    REEL_INLINE FourOf operator<<(int bits) const { return {a << bits, b << bits, c << bits, d << bits}; }
    REEL_INLINE FourOf operator>>(int bits) const { return {a >> bits, b >> bits, c >> bits, d >> bits}; }
};

/// The draws of two runs, from element `first` on.
template <class T>
struct DropoutDraws {
    static constexpr int64_t counters = 64, size = 4 * counters;
    alignas(64) T draws[size];

    REEL_INLINE DropoutDraws(uint64_t key, uint64_t first) {
        using Words = typename Lanes<detail::Deferred<uint32_t, T>>::Native;
        constexpr uint32_t lanes = sizeof(Words) / 4;
        uint32_t halves[2][counters];
        for (uint32_t i = 0; i < counters; i += 4 * lanes) {
            const Words start = Lanes<uint32_t>::positions().native() + (static_cast<uint32_t>(first / 4) + i);
            FourOf<Words> low(start, start + lanes, start + 2 * lanes, start + 3 * lanes);
            FourOf<Words> high(static_cast<uint32_t>(first / 4 >> 32));
            detail::threefry(key, low, high);
            std::memcpy(halves[0] + i, &low, sizeof low);
            std::memcpy(halves[1] + i, &high, sizeof high);
        }
#pragma GCC unroll 8
        for (int part = 0; part < 8; ++part)
            for (int i = 0, run = part / 4, quarter = part % 4; i < 32; ++i)
                draws[32 * part + i] =
                    static_cast<T>(static_cast<int>(halves[quarter / 2][32 * run + i] >> quarter % 2 * 16 & 0xFFFF));
    }
};

/// Multiplies by zero the elements whose bits are below `threshold`, and the others by `factor`.
REEL_ON_DEMAND void dropout(const View& out, const View& x, uint64_t key, int threshold, double factor) {
    detail::with_floating_type(out.dtype, [&]<class T>(T) {
        constexpr int64_t size = DropoutDraws<T>::size;
        parallel_for(ceil_div(out.numel, size), grain_elements / size, [&](Range range) {
            using V = Lanes<T>;
            const V least = threshold, kept = factor;
            for (int64_t first = range.begin * size; first < range.end * size; first += size) {
                const DropoutDraws<T> drawn(key, first);
                const T* const from = x.as<T>() + first;
                T* const to = out.as<T>() + first;
                for_vectors<T>(std::min(size, out.numel - first), [&](int64_t i, int64_t n) {
                    (V::load(from + i, n) * where(V::load(drawn.draws + i) < least, 0, kept)).store(to + i, n);
                });
            }
        });
    });
}

} // namespace REEL_ARCH
} // namespace reel::cpu
