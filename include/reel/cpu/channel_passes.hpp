// The two kinds of pass that batch norm and group norm make over memory: sums for each channel, and a formula with
// coefficients for each channel.
#pragma once

#include <reel/cpu/run_sums.hpp>

#include <numeric>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// Memory laid out as [rows, channels, run]. With the channels last, a row is a pixel and a run one element.
template <class T>
class ChannelPasses {
public:
    using V = Lanes<T>;

    ChannelPasses(int64_t channels, int64_t run, int64_t rows)
        : channels_(channels), run_(run), row_(channels * run), by_runs_(run >= 2 * V::size || rows < 8 * (run > 1)),
          period_(row_ * (by_runs_ ? 1 : rows_in_period(row_, rows))) {}

    /// For each channel, adds up `g` in `sums[channel]` and `g * (x - centre)` in `sums[channels + channel]`. Without
    /// `g`, it is `x - centre`.
    template <bool has_g>
    [[gnu::noinline]] void sum(double* sums, const T* x, const T* g, const T* centres, int64_t rows) const {
        const auto factors = [=](int64_t at, int64_t count, V centre) __attribute__((always_inline)) {
            const V centred = load_centred(x + at, count, centre);
            // The processor does not see one stream in several periods that are read side by side.
            __builtin_prefetch(x + at + lead);
            if constexpr (has_g) __builtin_prefetch(g + at + lead);
            if constexpr (has_g)
                return TwoSums<V>{V::load(g + at, count), centred};
            else
                return TwoSums<V>{centred, centred};
        };
        if (by_runs_) {
            for (int64_t row = 0, at = 0; row < rows; ++row)
                for (int64_t channel = 0; channel < channels_; ++channel, at += run_) {
                    const V centre = centres[channel];
                    const auto [first, second] =
                        sum_run<T>(run_, [=](int64_t i, int64_t count) { return factors(at + i, count, centre); });
                    sums[channel] += first;
                    sums[channels_ + channel] += second;
                }
            return;
        }
        const Scratch<T> memory(3 * pitch());
        T *const firsts = memory.data(), *const seconds = firsts + pitch();
        const T* const spread_centres = spread(seconds + pitch(), centres);
        const int64_t period = period_, total = rows * row_;
        const auto add = [&]<int periods>(int64_t at, int64_t length) __attribute__((always_inline)) {
            for_vectors<T>(length, [=](int64_t i, int64_t count) __attribute__((always_inline)) {
                const V centre = V::load(spread_centres + i, count);
                V first = 0, second = 0;
#pragma GCC unroll 8
                for (int64_t turn = 0; turn < periods; ++turn) {
                    const auto [a, b] = factors(at + turn * period + i, count, centre);
                    first = first + a;
                    second = fma(a, b, second);
                }
                (V::load(firsts + i) + first).store(firsts + i);
                (V::load(seconds + i) + second).store(seconds + i);
            });
        };
        for (int64_t at = 0; at < total;) {
            const int64_t end = std::min(total, at + 4 * terms_in_a_lane * period);
            std::memset(firsts, 0, 2 * pitch() * sizeof(T));
            for (; at + 4 * period <= end; at += 4 * period) add.template operator()<4>(at, period);
            for (; at < end; at += period) add.template operator()<1>(at, std::min(period, end - at));
            collect(sums, firsts);
            collect(sums + channels_, seconds);
        }
    }

    /// `y = (x - centre) * slope + offset`, plus `g * gain` if there is one. `coefficients` has an array for each of
    /// the centres, slopes, offsets and gains, `apart` from each other.
    template <bool has_g>
    [[gnu::noinline]] void map(T* y, const T* x, const T* g, const T* coefficients, int64_t apart, int64_t rows) const {
        const auto put = [=](int64_t at, int64_t count, const auto& coefficient) __attribute__((always_inline)) {
            V value = fma(V::load(x + at, count) - coefficient(0), coefficient(1), coefficient(2));
            if constexpr (has_g) value = fma(V::load(g + at, count), coefficient(3), value);
            value.store(y + at, count);
        };
        if (by_runs_) {
            for (int64_t row = 0, at = 0; row < rows; ++row)
                for (int64_t channel = 0; channel < channels_; ++channel, at += run_) {
                    const T* const own = coefficients + channel;
                    const V held[] = {own[0], own[apart], own[2 * apart], has_g ? own[3 * apart] : 0};
                    for_vectors<T>(run_, [&](int64_t i, int64_t count) __attribute__((always_inline)) {
                        put(at + i, count, [&](int k) { return held[k]; });
                    });
                }
            return;
        }
        const Scratch<T> memory(4 * pitch());
        const T* lists[4] = {};
        for (int k = 0; k < 3 + has_g; ++k) lists[k] = spread(memory.data() + k * pitch(), coefficients + k * apart);
        const T *const centres = lists[0], *const slopes = lists[1], *const offsets = lists[2], *const gains = lists[3];
        for (int64_t at = 0, period = period_, total = rows * row_; at < total; at += period)
            for_vectors<T>(std::min(period, total - at), [=](int64_t i, int64_t count) __attribute__((always_inline)) {
                put(at + i, count, [=](int k) {
                    return V::load((k == 0 ? centres : k == 1 ? slopes : k == 2 ? offsets : gains) + i, count);
                });
            });
    }

private:
    static constexpr int64_t lead = 4096 / sizeof(T);

    /// Short rows are joined, into whole vectors if there are enough of them to repay that.
    static int64_t rows_in_period(int64_t row, int64_t rows) {
        const int64_t whole = V::size / std::gcd(row, V::size);
        const int64_t wanted = row >= 16 * V::size ? 1 : round_up(ceil_div(4 * V::size, row), whole);
        return rows >= 16 * wanted ? wanted : ceil_div(V::size, row);
    }

    int64_t pitch() const { return round_up(period_, V::size); }

    /// A value for each element of a period, from one for each channel.
    [[gnu::noinline]] const T* spread(T* to, const T* values) const {
        if (period_ == channels_) return values;
        for (int64_t at = 0; at < period_; at += row_) {
            if (run_ == 1)
                for_vectors<T>(row_, [=](int64_t i, int64_t n) { V::load(values + i, n).store(to + at + i, n); });
            for (int64_t channel = 0; run_ > 1 && channel < channels_; ++channel)
                for_vectors<T>(
                    run_, [&](int64_t i, int64_t n) { V(values[channel]).store(to + at + channel * run_ + i, n); });
        }
        return to;
    }

    [[gnu::noinline]] void collect(double* sums, const T* partial) const {
        for (int64_t at = 0; at < period_; at += row_)
            for (int64_t i = 0; i < run_; ++i)
                for (int64_t channel = 0; channel < channels_; ++channel)
                    sums[channel] += partial[at + channel * run_ + i];
    }

    int64_t channels_, run_, row_;
    /// Vectors go along each run. Otherwise they go across runs, and the coefficients repeat with the period.
    bool by_runs_;
    int64_t period_;
};

} // namespace REEL_ARCH
} // namespace reel::cpu
