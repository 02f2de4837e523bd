// Counts numbers in about a thousand equal bins. Their width is a power of two, so no rounding moves a number across
// an edge.
#pragma once

#include <reel/cpu/lanes.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// Of the finite numbers. If `count` is 0, the rest means nothing.
struct Histogram {
    static constexpr int bits = 10, bins = (1 << bits) + 1;

    int64_t count = 0;
    double min = 0, max = 0, sum = 0, sum_of_squares = 0;
    /// The first edge, in widths.
    double origin = 0, width = 1;
    int64_t counts[bins] = {};

    /// A bin holds the numbers from its own edge to just under the next.
    double edge(int bin) const { return (origin + bin) * width; }
};

/// One thread's share of a histogram.
template <class T>
struct alignas(64) Tally {
    using V = Lanes<T>;
    static constexpr T infinity = std::numeric_limits<T>::infinity();
    /// Neighbours count in different tables, so a run of equal numbers does not wait for one counter.
    static constexpr int tables = 4, not_finite = Histogram::bins;

    T min = infinity, max = -infinity;
    /// In widths, which keeps the squares from overflowing.
    double sum = 0, sum_of_squares = 0;
    uint32_t counts[tables][Histogram::bins + 1] = {};

    void find_bounds(const T* x, int64_t count) {
        V low = infinity, high = -infinity;
        for (int64_t i = 0; i < count; i += V::size) {
            const V values = V::load(x + i, count - i, infinity);
            const auto finite = isfinite(values);
            low = at_most(low, where(finite, values, infinity));
            high = at_least(high, where(finite, values, -infinity));
        }
        min = -across<Max>(-low).first();
        max = across<Max>(high).first();
    }

    void add(const T* x, int64_t count, T scale, T origin) {
        // NOLINTNEXTLINE(modernize-use-using): needs a typedef
        typedef std::int32_t Bins __attribute__((vector_size(V::size * sizeof(std::int32_t))));
        constexpr int64_t block = 512;
        std::int32_t bins[block + tables];
        for (; count > 0; x += block, count -= block) {
            const int64_t length = std::min(count, block);
            V total = 0, squares = 0;
            int64_t filled = 0;
            for (; filled < round_up(length, tables); filled += V::size) {
                const V values = filled < length ? V::load(x + filled, length - filled, infinity) : infinity;
                const auto finite = isfinite(values);
                const V scaled = where(finite, values * scale, 0);
                total = total + scaled;
                squares = fma(scaled, scaled, squares);
                const V bin = where(finite, floor(scaled) - origin, not_finite);
                const Bins whole = __builtin_convertvector(bin.native(), Bins);
                std::memcpy(bins + filled, &whole, sizeof whole);
            }
            for (int64_t i = 0; i < filled; i += tables)
#pragma GCC unroll 4
                for (int table = 0; table < tables; ++table) ++counts[table][bins[i + table]];
            sum += across<Sum>(total).first();
            sum_of_squares += across<Sum>(squares).first();
        }
    }
};

/// The narrowest bins that cover the bounds, but none finer than the numbers themselves.
template <class T>
double bin_width(double min, double max) {
    using Limits = std::numeric_limits<T>;
    const auto exponent = [](double x) { return x > 0 ? std::ilogb(x) : Limits::min_exponent; };
    const int to_cover = exponent(max / 2 - min / 2) + 2 - Histogram::bits;
    const int of_last_digit = exponent(std::max(-min, max)) + 1 - Limits::digits;
    return std::ldexp(1.0, std::max(std::max(to_cover, of_last_digit), Limits::min_exponent));
}

template <class T>
Histogram histogram(const T* x, int64_t count) {
    // No part is so long that a counter overflows.
    const int parts = std::max(parts_for(count, 4 * grain_elements), static_cast<int>(count >> 32) + 1);
    const Scratch<Tally<T>> tallies(parts);
    run_parts(parts, [&](int part) {
        const Range range = share(count, part, parts, Lanes<T>::size);
        (new (&tallies[part]) Tally<T>)->find_bounds(x + range.begin, range.size());
    });
    Histogram result{.min = tallies[0].min, .max = tallies[0].max};
    for (int part = 1; part < parts; ++part) {
        result.min = std::min<double>(result.min, tallies[part].min);
        result.max = std::max<double>(result.max, tallies[part].max);
    }
    if (result.min > result.max) return result;

    const double width = result.width = bin_width<T>(result.min, result.max);
    const auto scale = static_cast<T>(1 / width);
    const T origin = std::floor(static_cast<T>(result.min) * scale);
    result.origin = origin;
    run_parts(parts, [&](int part) {
        const Range range = share(count, part, parts, Lanes<T>::size);
        tallies[part].add(x + range.begin, range.size(), scale, origin);
    });
    for (int part = 0; part < parts; ++part) {
        result.sum += tallies[part].sum * width;
        result.sum_of_squares += tallies[part].sum_of_squares * width * width;
        for (const auto& table : tallies[part].counts)
            for (int bin = 0; bin < Histogram::bins; ++bin) result.counts[bin] += table[bin];
    }
    for (const int64_t in_bin : result.counts) result.count += in_bin;
    return result;
}

} // namespace REEL_ARCH
} // namespace reel::cpu
