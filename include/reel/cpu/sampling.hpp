// Draws of positions: permutations, and choices by weight.
#pragma once

#include <reel/cpu/random.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// Fisher and Yates's shuffle, inside out: number i takes a random place up to its own, whose holder moves to i.
template <class T>
void fill_permutation(T* out, int64_t count, uint64_t key) {
    for (int64_t first = 0; first < count; first += RandomRun::size) {
        const RandomRun run(key, first);
        const int64_t length = std::min(RandomRun::size, count - first);
        T* places[RandomRun::size];
        for (int64_t i = 0; i < length; ++i) {
            places[i] = out + detail::below(run.bits(i), first + i + 1);
            __builtin_prefetch(places[i], 1);
            out[first + i] = static_cast<T>(first + i);
        }
        for (int64_t i = 0; i < length; ++i) std::swap(out[first + i], *places[i]);
    }
}

/// Checks a row of weights, `needed` of which must be positive, and gives the largest.
template <class T>
double largest_weight(const T* weights, int64_t count, int64_t row, int64_t needed) {
    using V = Lanes<T>;
    V top = 0;
    int64_t positive = 0;
    for (int64_t i = 0; i < count; i += V::size) {
        const V w = V::load(weights + i, count - i);
        if (const uint64_t bad = (~((w >= 0) & (w <= std::numeric_limits<T>::max())).bits).mask()) {
            const int64_t at = i + std::countr_zero(bad);
            detail::fail("multinomial", "weight ", at, " of row ", row, " is ", weights[at],
                         "; weights must be finite and not negative");
        }
        top = maximum(top, w);
        positive += std::popcount((w > 0).bits.mask());
    }
    if (positive == 0) detail::fail("multinomial", "every weight of row ", row, " is zero");
    if (positive < needed)
        detail::fail("multinomial", "cannot draw ", needed, " samples without replacement from the ", positive,
                     " positive weights of row ", row);
    return across<Max>(top).first();
}

/// They never fall, and stay level at a weight of zero. Each group starts from zero, so that groups can overlap in
/// time.
template <class T>
void write_running_sums(double* sums, const T* weights, int64_t count, double scale) {
    constexpr int64_t group = 8;
    double total = 0;
    int64_t i = 0;
    for (; i + group <= count; i += group) {
        double part = 0;
#pragma GCC unroll 8
        for (int64_t j = 0; j < group; ++j) sums[i + j] = total + (part += weights[i + j] * scale);
        total += part;
    }
    for (; i < count; ++i) sums[i] = total += weights[i] * scale;
}

/// Draws each row of `out` from the same row of `weights`, with replacement, by searching the running sums.
REEL_ON_DEMAND void fill_choices(const View& out, const View& weights, uint64_t key) {
    const int64_t classes = weights.shape.back(), samples = out.shape.back();
    const Contiguous input(weights);
    const Scratch<double> sums(weights.numel);
    detail::with_floating_type(weights.dtype, [&]<class T>(T) {
        parallel_for(weights.numel / classes, grain_elements / (2 * classes + 16), [&](Range rows) {
            for (int64_t row = rows.begin; row < rows.end; ++row) {
                const T* const w = input.as<T>() + row * classes;
                // Scaled, the total neither overflows nor is denormal.
                const double scale = 1 / std::clamp(largest_weight(w, classes, row, 1), 1e-300, 1e300);
                write_running_sums(&sums[row * classes], w, classes, scale);
            }
        });
    });
    fill_random<int64_t>(out, key, [&](const RandomRun& run, int64_t first, int64_t* choices) {
        const int64_t count = std::min(RandomRun::size, out.numel - first);
        double marks[RandomRun::size];
        const double* rows[RandomRun::size];
        run.uniform(marks);
        for (int64_t i = 0; i < count; ++i) {
            rows[i] = &sums[(first + i) / samples * classes];
            marks[i] *= rows[i][classes - 1];
            choices[i] = 0;
        }
        // The searches go in step and without branches, so that their loads overlap.
        for (int64_t left = classes; left > 1; left -= left / 2)
            for (int64_t i = 0, half = left / 2; i < count; ++i)
                choices[i] += half * (rows[i][choices[i] + half - 1] <= marks[i]);
    });
}

/// The logarithm of each weight over an exponential number: the `samples` largest of a row are a draw without
/// replacement. `out` is f64, since 24 random bits would let any of very many small weights win too often.
REEL_ON_DEMAND void fill_race(const View& out, const View& weights, int64_t samples, uint64_t key) {
    using V = Lanes<double>;
    const int64_t classes = weights.shape.back();
    copy(out, weights);
    parallel_for(out.numel / classes, grain_elements / (classes + 16), [&](Range rows) {
        for (int64_t row = rows.begin; row < rows.end; ++row)
            largest_weight(out.as<double>() + row * classes, classes, row, samples);
    });
    fill_random<double>(out, key, [&](const RandomRun& run, int64_t first, double* scores) {
        double numbers[RandomRun::size];
        run.uniform(numbers);
        for (int64_t i = 0; i < RandomRun::size && first + i < out.numel; i += V::size) {
            const V w = V::load(out.as<double>() + first + i, out.numel - first - i);
            const V score = log(w) - log(-log(1 - V::load(numbers + i)));
            where(w > 0, score, Max::identity<double>).store(scores + i);
        }
    });
}

} // namespace REEL_ARCH
} // namespace reel::cpu
