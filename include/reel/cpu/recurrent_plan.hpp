// How a recurrent layer is shared among threads, and the order in which it keeps its sequences.
#pragma once

#include <reel/base/recurrent_layer.hpp>
#include <reel/cpu/matmul.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

using detail::RecurrentArrays;
using detail::RecurrentLayer;

/// The batch is dealt into groups, each of which runs through all its steps alone. Working arrays have a row for each
/// step of each sequence, and none for padding: group after group, and within a group step after step. A group's longer
/// sequences come first, so those that reach a step are always its first few. The reverse direction counts its steps
/// from each sequence's own end, and so has the same rows.
template <class T>
class RecurrentPlan {
public:
    const RecurrentLayer& layer;
    /// Whether the steps are enough to repay packing the recurrent weights.
    const bool packs = layer.steps > 1 && layer.steps* layer.batch > 8;
    /// If above 1, each step forks, and threads take shares of the hidden units.
    const int unit_parts = choose_unit_parts();
    /// If above 1, threads take whole groups.
    const int batch_parts = packs && unit_parts == 1 ? threads_for_cycles(layer.steps * step_cycles(), layer.batch) : 1;
    const int64_t groups = packs ? round_up(ceil_div(layer.batch, most_in_group), batch_parts) : 1;

    explicit RecurrentPlan(const RecurrentLayer& recurrence) : layer(recurrence) {
        for (int64_t i = 0; i < layer.batch; ++i) order_[i] = i;
        if (layer.lengths) deal_by_length();
        int64_t* first_row = first_rows_.data();
        *first_row = 0;
        for (int64_t group = 0; group < groups; ++group) {
            Range running = places(group);
            for (int64_t step = 0; step < layer.steps; ++step, ++first_row) {
                while (running.size() > 0 && layer.length_of(order_[running.end - 1]) <= step) --running.end;
                first_row[1] = first_row[0] + running.size();
            }
        }
    }

    bool weights_stay_cached() const {
        return layer.gate_width() * layer.hidden <= packed_b_bytes / int64_t{sizeof(T)};
    }
    int64_t row_count() const { return first_rows_[groups * layer.steps]; }
    /// Empty past the last step.
    Range rows(int64_t group, int64_t step) const {
        const int64_t* const first = &first_rows_[group * layer.steps + step];
        return {first[0], first[step < layer.steps]};
    }
    /// The group's part of the order of sequences.
    Range places(int64_t group) const { return share(layer.batch, static_cast<int>(group), static_cast<int>(groups)); }
    int64_t sequence_at(int64_t place) const { return order_[place]; }

    /// Where a step of a sequence lies in an array that has these strides for time and batch.
    int64_t offset(int64_t sequence, int64_t step, int direction, const int64_t* strides) const {
        return (direction ? layer.length_of(sequence) - 1 - step : step) * strides[0] + sequence * strides[1];
    }

    void for_groups(FunctionRef<int64_t> f) const {
        run_parts(batch_parts, [&](int part) {
            const Range own = share(groups, part, batch_parts);
            for (int64_t group = own.begin; group < own.end; ++group) f(group);
        });
    }

    /// Side by side, if a direction would keep only one thread busy.
    void for_directions(FunctionRef<int> f) const {
        if (layer.directions == 2 && packs && unit_parts * batch_parts == 1 &&
            threads_for_cycles(2 * layer.steps * step_cycles(), 2) == 2)
            return run_parts(2, f);
        for (int direction = 0; direction < layer.directions; ++direction) f(direction);
    }

    /// Calls `f(row, place)` for each row, with its place in `x`, which is [steps, batch, ...].
    template <class Element = T, class F>
    void for_rows(const View& x, int direction, const F& f) const {
        parallel_for(groups * layer.steps, grain_elements * groups * layer.steps / x.numel, [&](Range own) {
            for (int64_t i = own.begin; i < own.end; ++i) {
                const int64_t group = i / layer.steps, step = i % layer.steps;
                const Range range = rows(group, step);
                for (int64_t row = range.begin, place = places(group).begin; row < range.end; ++row, ++place)
                    f(row, x.as<Element>() + offset(order_[place], step, direction, x.strides.begin()));
            }
        });
    }

private:
    /// A step's sums stay in the cache, and each weight is used often enough to come from afar.
    static constexpr int64_t most_in_group = 12 * tile_rows;

    double step_cycles() const {
        return std::max<double>(layer.batch, 2) * layer.gate_width() * (layer.hidden + 24.0) / (2 * Lanes<T>::size);
    }
    int threads_for_cycles(double cycles, int64_t most) const {
        return static_cast<int>(std::clamp<double>(cycles / grain_cycles, 1, std::min<int64_t>(layer.threads, most)));
    }
    /// Sharing the batch needs no forks, but has every core read all the weights at every step.
    int choose_unit_parts() const {
        const bool enough_without =
            layer.batch >= 2 * layer.threads || (layer.batch == 1 && layer.directions >= layer.threads);
        if (!packs || (weights_stay_cached() && enough_without) || layer.batch >= 16 * layer.threads) return 1;
        // The weights of a few rows come from the cache more slowly than they are multiplied.
        return threads_for_cycles(2 * step_cycles(), ceil_div(layer.hidden, 2 * Lanes<T>::size));
    }

    /// In turns, so that the groups get about equal work.
    void deal_by_length() {
        const Scratch<int64_t> sorted(layer.batch);
        std::copy_n(order_.data(), layer.batch, sorted.data());
        std::sort(sorted.data(), sorted.data() + layer.batch, [lengths = layer.lengths](int64_t a, int64_t b) {
            return lengths[a] != lengths[b] ? lengths[a] > lengths[b] : a < b;
        });
        for (int64_t turn = 0, next = 0; next < layer.batch; ++turn)
            for (int64_t group = 0; group < groups; ++group)
                if (const Range own = places(group); turn < own.size()) order_[own.begin + turn] = sorted[next++];
    }

    Scratch<int64_t> order_{layer.batch}, first_rows_{groups * layer.steps + 1};
};

} // namespace REEL_ARCH
} // namespace reel::cpu
