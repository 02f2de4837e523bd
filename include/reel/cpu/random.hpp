// Random fills. Element i is a function of the key and i alone, so any number of threads draws the same tensor.
#pragma once

#include <reel/base/threefry.hpp>
#include <reel/cpu/fill.hpp>
#include <reel/cpu/lanes.hpp>

#include <numbers>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// The two halves of `random_bits(key, first + i)` for a short run of i.
struct RandomRun {
    static constexpr int64_t size = 64;
    uint32_t low[size], high[size];

    /// `first` is a multiple of `size`, so the counter's upper half is the same throughout.
    RandomRun(uint64_t key, uint64_t first) {
        using Words = xsimd::batch<uint32_t>;
        for (uint32_t i = 0; i < size; i += Words::size) {
            Words a = Lanes<uint32_t>::positions().batch + (static_cast<uint32_t>(first) + i),
                  b(static_cast<uint32_t>(first >> 32));
            detail::threefry(key, a, b);
            a.store_unaligned(low + i);
            b.store_unaligned(high + i);
        }
    }

    uint64_t bits(int64_t i) const { return uint64_t{high[i]} << 32 | low[i]; }

    /// Multiples of 2^-24 or 2^-53 in [0, 1).
    void uniform(float* out) const {
        for (int64_t i = 0; i < size; ++i) out[i] = static_cast<float>(static_cast<int>(high[i] >> 8)) * 0x1p-24F;
    }
    void uniform(double* out) const {
        for (int64_t i = 0; i < size; ++i) out[i] = static_cast<double>(static_cast<int64_t>(bits(i) >> 11)) * 0x1p-53;
    }

    /// Box and Muller's method: the run's first half gives radii and its second half angles.
    template <class T>
    void normal(T* out) const {
        using V = Lanes<T>;
        constexpr int64_t half = size / 2;
        uniform(out);
        for (int64_t i = 0; i < half; i += V::size) {
            const V radius = sqrt(-2 * log(1 - V::load(out + i)));
            const auto [sine, cosine] = xsimd::sincos((V::load(out + half + i) * (2 * std::numbers::pi)).batch);
            (radius * cosine).store(out + i);
            (radius * sine).store(out + half + i);
        }
    }
};

/// Fills `out` in runs: `draw(RandomRun, first, T* values)` gives a whole run's values, from element `first` on.
template <class T, class Draw>
void fill_random(const View& out, uint64_t key, const Draw& draw) {
    parallel_for(ceil_div(out.numel, RandomRun::size), grain_elements / 8 / RandomRun::size, [&](Range runs) {
        for (int64_t first = runs.begin * RandomRun::size; first < runs.end * RandomRun::size;
             first += RandomRun::size) {
            const int64_t count = std::min(RandomRun::size, out.numel - first);
            T spare[RandomRun::size];
            const bool direct = count == RandomRun::size && out.dtype == dtype_of<T>;
            draw(RandomRun(key, first), first, direct ? out.as<T>() + first : spare);
            if (!direct) store_run(out, first, spare, dtype_of<T>, count);
        }
    });
}

inline void fill_uniform(const View& out, uint64_t key) {
    detail::with_floating_type(out.dtype, [&]<class T>(T) {
        fill_random<T>(out, key, [](const RandomRun& run, int64_t, T* values) { run.uniform(values); });
    });
}

REEL_ON_DEMAND void fill_normal(const View& out, uint64_t key) {
    detail::with_floating_type(out.dtype, [&]<class T>(T) {
        fill_random<T>(out, key, [](const RandomRun& run, int64_t, T* values) { run.normal(values); });
    });
}

/// Values in [low, high).
REEL_ON_DEMAND void fill_integers(const View& out, uint64_t key, int64_t low, int64_t high) {
    const auto start = static_cast<uint64_t>(low), span = static_cast<uint64_t>(high) - start;
    fill_random<int64_t>(out, key, [=](const RandomRun& run, int64_t, int64_t* values) {
        for (int64_t i = 0; i < RandomRun::size; ++i)
            values[i] = static_cast<int64_t>(start + detail::below(run.bits(i), span));
    });
}

} // namespace REEL_ARCH
} // namespace reel::cpu
