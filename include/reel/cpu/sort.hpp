// The order of each row's elements, for sort, topk and median. Elements become integer keys that compare as they do.
#pragma once

#include <reel/cpu/radix.hpp>
#include <reel/cpu/walk.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

enum class Order : std::uint8_t {
    /// NaN is greater than any number, and the two zeros are equal.
    ascending,
    descending,
    /// Ascending, but the first NaN takes every rank. For one wanted rank.
    nan_wins
};

template <class Word>
class RowOrder {
public:
    /// Rows are read as words: with `floating`, those are the bits of floating-point numbers.
    RowOrder(int64_t length, Range wanted, Order order, bool floating)
        : length_(length), wanted_(wanted), order_(order), floating_(floating), room_(round_up(length, 16)),
          memory_(4 * room_) {}

    void run(int64_t* out, const Word* row) const {
        const Items<Word> items{memory_.data(), memory_.data() + room_}, spare = items + 2 * room_;
        const int64_t groups = round_up(2 * wanted_.end, V::size);
        if (order_ != Order::nan_wins && length_ >= 2 * groups) {
            const Word bound = upper_bound(row, groups, items, spare);
            return Ranker<Word>(out, wanted_).run(items, spare, take_up_to(bound, row, items));
        }
        const int parts = parts_for(length_, 4 * grain_elements);
        const auto take = [&](int part) {
            for (auto [i, end] = share(length_, part, parts, V::size); i < end; i += V::size) {
                keys_at(row, i).store(items.keys + i);
                (V::positions() + i).store(items.positions + i);
            }
        };
        parts == 1 ? take(0) : run_parts(parts, take);
        if (order_ == Order::nan_wins && floating_ && reduce_run<Max>(items.keys, length_).first() == nan_key)
            *out = std::find(items.keys, items.keys + length_, nan_key) - items.keys;
        else
            Ranker<Word>(out, wanted_).run(items, spare, length_);
    }

    static constexpr int64_t longest_in_lanes = 12;

    /// For rows no longer than that: each lane ranks a row of its own, by counting.
    void run_in_lanes(int64_t* out, const Word* rows, int64_t count) const {
        const int64_t length = length_, width = wanted_.size();
        Word columns[longest_in_lanes][V::size] = {}, positions[longest_in_lanes][V::size];
        V keys[longest_in_lanes], ranks[longest_in_lanes];
        for (int64_t first = 0; first < count; first += V::size) {
            const int64_t lanes = std::min(V::size, count - first);
            for (int64_t i = 0; i < length; ++i)
                for (int64_t lane = 0; lane < lanes; ++lane) columns[i][lane] = rows[(first + lane) * length + i];
            for (int64_t i = 0; i < length; ++i) {
                keys[i] = keys_of(V::load(columns[i]));
                V rank = 0;
                for (int64_t j = 0; j < i; ++j) {
                    const auto before = keys[j] <= keys[i];
                    rank = where(before, rank + 1, rank);
                    ranks[j] = where(before, ranks[j], ranks[j] + 1);
                }
                ranks[i] = rank;
            }
            for (int64_t slot = 0; slot < width; ++slot) {
                V position = 0;
                for (int64_t i = 1; i < length; ++i) position = where(ranks[i] == wanted_.begin + slot, i, position);
                position.store(positions[slot]);
            }
            for (int64_t slot = 0; slot < width; ++slot)
                for (int64_t lane = 0; lane < lanes; ++lane) out[(first + lane) * width + slot] = positions[slot][lane];
        }
    }

private:
    using V = Lanes<Word>;
    using Real = std::conditional_t<sizeof(Word) == 4, float, double>;
    static constexpr Word all_but_sign = std::numeric_limits<Word>::max();
    static constexpr Word nan_key = std::bit_cast<Word>(infinity<Real>) + 1;

    REEL_INLINE V keys_at(const Word* row, int64_t i) const { return keys_of(V::load(row + i, length_ - i)); }

    REEL_INLINE V keys_of(V keys) const {
        if (floating_) {
            const V magnitude = keys & all_but_sign;
            keys = where(magnitude >= nan_key, nan_key, where(keys < 0, -magnitude, magnitude));
        }
        return order_ == Order::descending ? ~keys : keys;
    }

    /// A key that no wanted one exceeds, and few others stay under: of the minima of some groups, the last wanted.
    Word upper_bound(const Word* row, int64_t groups, Items<Word> items, Items<Word> spare) const {
        Word* const minima = items.keys + groups;
        const int64_t whole = length_ / groups * groups, stretch = 8 * groups;
        for (int64_t start = 0; start < whole; start += stretch)
            for (int64_t group = 0; group < groups; group += V::size) {
                V least = start ? V::load(minima + group) : V(Min::identity<Word>);
                for (int64_t i = start + group; i < std::min(whole, start + stretch); i += groups)
                    least = minimum(least, keys_at(row, i));
                least.store(minima + group);
            }
        for (int64_t group = 0; group < groups; group += V::size) {
            V::load(minima + group).store(items.keys + group);
            (V::positions() + group).store(items.positions + group);
        }
        int64_t chosen = 0;
        Ranker<Word>(&chosen, {wanted_.end - 1, wanted_.end}).run(items, spare, groups);
        return minima[chosen];
    }

    /// Returns their number.
    int64_t take_up_to(Word bound, const Word* row, Items<Word> items) const {
        int64_t count = 0;
        for (int64_t i = 0; i < length_; i += V::size) {
            const V keys = keys_at(row, i);
            Word spilled[V::size];
            keys.store(spilled);
            uint64_t hits = (keys <= bound).bits.mask();
            if (length_ - i < V::size) hits &= (uint64_t{1} << (length_ - i)) - 1;
            for (; hits != 0; hits &= hits - 1, ++count) {
                const int lane = std::countr_zero(hits);
                items.keys[count] = spilled[lane];
                items.positions[count] = static_cast<Word>(i + lane);
            }
        }
        return count;
    }

    int64_t length_;
    Range wanted_;
    Order order_;
    bool floating_;
    int64_t room_;
    Scratch<Word> memory_;
};

/// For each row of `in`, the positions of the elements with the ranks from `first` on. `out` is contiguous.
REEL_ON_DEMAND void order_rows(const View& out, const View& in, Order order, int64_t first) {
    const int64_t length = in.rank() ? in.shape.back() : 1, rows = in.numel / length, count = out.numel / rows;
    const bool floating = is_floating(in.dtype);
    // A word holds a position as well as a key.
    const bool wide = size_of(in.dtype) == 8 || length > 1 << 30;
    const Contiguous words(in, floating ? (wide ? f64 : f32) : wide ? i64 : i32);
    const auto run = [&]<class Word>(Word) {
        const int64_t work = length + 32 * std::min(length, first + count) + 64;
        parallel_for(rows, grain_elements / work, [&](Range range) {
            const RowOrder<Word> ordering(length, {first, first + count}, order, floating);
            if (length <= ordering.longest_in_lanes && range.size() >= length && order != Order::nan_wins)
                return ordering.run_in_lanes(out.as<int64_t>() + range.begin * count,
                                             words.as<Word>() + range.begin * length, range.size());
            for (int64_t row = range.begin; row < range.end; ++row)
                ordering.run(out.as<int64_t>() + row * count, words.as<Word>() + row * length);
        });
    };
    wide ? run(int64_t{}) : run(std::int32_t{});
}

} // namespace REEL_ARCH
} // namespace reel::cpu
