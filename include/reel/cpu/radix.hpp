// Sorting and selection of integer keys. Each level deals the keys out by the leading digit of their range, and goes on
// only where ranks are wanted. Small groups are ranked by counting, which has no branch to mispredict.
#pragma once

#include <reel/cpu/fold.hpp>

#include <bit>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// Keys, and where each came from.
template <class Word>
struct Items {
    Word *keys, *positions;
    Items operator+(int64_t offset) const { return {keys + offset, positions + offset}; }
};

/// Writes the positions of the items that a stable sort would give the `wanted` ranks.
template <class Word>
class Ranker {
public:
    Ranker(int64_t* out, Range wanted) : out_(out), wanted_(wanted) {}

    /// The items have the ranks from `base` on. Both they and as many `spare` ones are overwritten.
    void run(Items<Word> items, Items<Word> spare, int64_t count, int64_t base = 0) const {
        if (count <= most_counted) return by_counting(items, count, base);
        const Word low = reduce_run<Min>(items.keys, count).first(), high = reduce_run<Max>(items.keys, count).first();
        if (low != high) return by_digit(items, spare, count, base, Digit(low, high, count));
        for (int64_t i = 0; i < count; ++i) place(base + i, items.positions[i]);
    }

private:
    using V = Lanes<Word>;
    using Bits = std::make_unsigned_t<Word>;
    static constexpr int64_t most_counted = std::max<int64_t>(8 * V::size, 32);

    struct Digit {
        Bits low;
        int shift;
        int64_t values;

        Digit(Bits least, Bits most, uint64_t count) : low(least) {
            const int width = std::min<int>(std::bit_width(count) - 1, 11);
            shift = std::max(static_cast<int>(std::bit_width(most - least)) - width, 0);
            values = (*this)(most) + 1;
        }
        int64_t operator()(Bits key) const { return (key - low) >> shift; }
    };

    bool wants(int64_t begin, int64_t end) const { return begin < wanted_.end && end > wanted_.begin; }

    void place(int64_t rank, int64_t position) const {
        const int64_t slot = rank - wanted_.begin;
        if (static_cast<uint64_t>(slot) < static_cast<uint64_t>(wanted_.size())) out_[slot] = position;
    }

    /// A key's rank is the number of earlier keys that are not greater, plus the number of later ones that are less.
    void by_counting(Items<Word> items, int64_t count, int64_t base) const {
        Word ranks[most_counted], sorted[most_counted];
        for (int64_t first = 0; first < count; first += V::size) {
            const V keys = V::load(items.keys + first, count - first);
            V rank = 0, distance = V::positions();
            int64_t i = 0;
            for (; i < first; ++i) rank = where(items.keys[i] <= keys, rank + 1, rank);
            for (; i < std::min(count, first + V::size); ++i, distance = distance - 1) {
                const V key = items.keys[i];
                rank = where((key < keys) | ((key == keys) & (distance > 0)), rank + 1, rank);
            }
            for (; i < count; ++i) rank = where(items.keys[i] < keys, rank + 1, rank);
            rank.store(ranks + first);
        }
        for (int64_t i = 0; i < count; ++i) sorted[ranks[i]] = items.positions[i];
        int64_t* const out = out_;
        const auto [begin, end] = wanted_;
        for (int64_t rank = std::max(base, begin); rank < std::min(base + count, end); ++rank)
            out[rank - begin] = sorted[rank - base];
    }

    void by_digit(Items<Word> items, Items<Word> spare, int64_t count, int64_t base, Digit digit) const {
        const int parts = parts_for(count, grain_elements);
        const int64_t row = round_up(digit.values, 16);
        // For each part and digit, first a count, then the next free slot.
        const Scratch<Word> table(parts * row);
        run_parts(parts, [&](int part) {
            Word* const counts = table.data() + part * row;
            std::fill_n(counts, row, 0);
            const Digit of = digit;
            for (auto [i, end] = share(count, part, parts); i < end; ++i) ++counts[of(items.keys[i])];
        });
        Range kept{digit.values, 0};
        for (int64_t value = 0, next = 0; value < digit.values; ++value) {
            const int64_t start = next;
            for (int part = 0; part < parts; ++part) next += std::exchange(table[part * row + value], next);
            if (wants(base + start, base + next)) kept = {std::min(kept.begin, value), value + 1};
        }
        const int64_t first = table[kept.begin];
        run_parts(parts,
                  [&](int part) { deal(items, spare, share(count, part, parts), digit, kept, &table[part * row]); });

        const Word* const ends = &table[(parts - 1) * row];
        const int64_t total = ends[kept.end - 1] - first;
        run_parts(parts, [&](int part) {
            const Range own = share(total, part, parts);
            for (int64_t value = kept.begin, start = first; value < kept.end;) {
                int64_t end = ends[value++];
                while (value < kept.end && ends[value] - start <= 2 * V::size) end = ends[value++];
                const int64_t middle = (start + end) / 2 - first;
                if (end > start && middle >= own.begin && middle < own.end)
                    run(spare + start, items + start, end - start, base + start);
                start = end;
            }
        });
    }

    /// Moves the items of `range` whose digits are `kept` to their slots.
    static void deal(Items<Word> from, Items<Word> to, Range range, Digit digit, Range kept, Word* slots) {
        for (int64_t i = range.begin; i < range.end; ++i) {
            const Word key = from.keys[i];
            const int64_t value = digit(key);
            if (static_cast<uint64_t>(value - kept.begin) >= static_cast<uint64_t>(kept.size())) continue;
            const Word slot = slots[value]++;
            to.keys[slot] = key;
            to.positions[slot] = from.positions[i];
        }
    }

    int64_t* out_;
    Range wanted_;
};

} // namespace REEL_ARCH
} // namespace reel::cpu
