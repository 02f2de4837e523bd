// The vector loops of reductions. A reduction combines one term for each element with a Reducer such as Sum. The term
// is a struct with `value(x, side, position)`, where `side` is a second operand with one number for each result.
#pragma once

#include <reel/cpu/stream.hpp>
#include <reel/cpu/walk.hpp>

namespace reel::cpu {

/// Asks for rows in the order of memory, which delivers them faster so than side by side. All sizes are in bytes.
struct RowFetcher {
    const void* first;
    int64_t width, step, row = 0, col = 0;
};

/// Up to `buffer_elements` lines to reduce, all in one dtype.
struct Fold {
    /// One element for each line.
    void* to;
    const void* side;
    /// With `dense_lines`, `step` leads from a line to the next. Else it leads along them, and they lie side by side.
    const void* from;
    bool dense_lines;
    int64_t step, length, lines;
    int64_t position, position_along, position_across;
    /// For dense lines, in bytes.
    int64_t lookahead = 0;
    /// For the others, unless they are in the caches.
    RowFetcher* fetcher = nullptr;
};

using FoldLoop = void (*)(const Fold&);

inline namespace REEL_ARCH {

struct Min {
    template <class T>
    static constexpr T identity =
        std::is_integral_v<T> ? std::numeric_limits<T>::max() : std::numeric_limits<T>::infinity();
    REEL_INLINE static auto combine(auto a, auto b) { return minimum(a, b); }
};

struct Times {
    template <class T>
    static constexpr T identity = 1;
    REEL_INLINE static auto combine(auto a, auto b) { return a * b; }
};

struct Itself {
    REEL_INLINE static auto value(auto x, auto, auto) { return x; }
};

/// A transposing copy reads in an order that the processor does not foresee, so it is told what comes next.
inline void prefetch_run(const Operand& x, int64_t first, int64_t count) {
    const int64_t element = size_of(x.dtype);
    for (int64_t at = first * element; at < (first + count) * element; at += 64) prefetch_past(x.data, at);
}

/// Reduces a contiguous run; the result is in every lane.
template <class Reducer, class Term = Itself, bool prefetches = false, class T>
REEL_INLINE Lanes<T> reduce_run(const T* x, int64_t count, LanesLike<T> side = 0, LanesLike<T> position = 0,
                                LanesLike<T> position_step = 0, int64_t lookahead = 0) {
    using V = Lanes<T>;
    const V identity = Reducer::template identity<T>, leap = position_step * V::size;
    position = position + V::positions() * position_step;
    const auto term = [&](int64_t at, int64_t left) __attribute__((always_inline)) {
        if constexpr (prefetches) prefetch_past(x + at, lookahead);
        return V(Term::value(V::load(x + at, left), side, std::exchange(position, position + leap)));
    };
    V total = identity;
    int64_t i = 0;
    for (; i + 4 * V::size <= count; i += 4 * V::size) {
        V terms[4];
#pragma GCC unroll 4
        for (int j = 0; j < 4; ++j) terms[j] = term(i + j * V::size, V::size);
        total = Reducer::combine(
            total, Reducer::combine(Reducer::combine(terms[0], terms[1]), Reducer::combine(terms[2], terms[3])));
    }
    for (; i < count; i += V::size) {
        const V next = term(i, count - i);
        total =
            Reducer::combine(total, count - i >= V::size ? next : where(V::positions() < count - i, next, identity));
    }
    return across<Reducer>(total);
}

/// How many rows of lines that lie side by side are combined in a register.
inline constexpr int64_t fold_group = 8;

/// Asks for the next `fold_group` vectors.
[[gnu::noinline]] inline void fetch_group(RowFetcher& rows) {
    int64_t row = rows.row, col = rows.col;
    for (int64_t i = 0; i < fold_group; ++i) {
        prefetch_past(rows.first, row + col);
        col += sizeof(Lanes<float>);
        if (col < rows.width) continue;
        col = 0;
        row += rows.step;
    }
    rows.row = row;
    rows.col = col;
}

template <class Reducer, class Term, class T>
void fold_loop(const Fold& fold) {
    using V = Lanes<T>;
    const auto [to, sides, from, dense_lines, step, length, lines, position, position_along, position_across, lookahead,
                fetcher] = fold;
    const auto *const in = static_cast<const T*>(from), *const side = static_cast<const T*>(sides);
    auto* const out = static_cast<T*>(to);
    if (dense_lines) {
        for (int64_t line = 0; line < lines; ++line)
            out[line] = reduce_run<Reducer, Term, true>(in + line * step, length, side[line],
                                                        position + line * position_across, position_along, lookahead)
                            .first();
        return;
    }
    // Each lane has a line of its own.
    V totals[buffer_elements / V::size];
    for (int64_t first = 0; first < length; first += fold_group) {
        const int64_t end = std::min(length, first + fold_group);
        for (int64_t line = 0; line < lines; line += V::size) {
            if (fetcher) fetch_group(*fetcher);
            const V own_side = V::load(side + line, lines - line);
            V at = V(position + first * position_along + line * position_across) + V::positions() * position_across;
            V total = Reducer::template identity<T>;
            for (int64_t row = first; row < end; ++row, at = at + position_along) {
                const V x = V::load(in + row * step + line, lines - line);
                total = Reducer::combine(total, V(Term::value(x, own_side, at)));
            }
            if (first > 0) total = Reducer::combine(totals[line / V::size], total);
            if (end < length)
                totals[line / V::size] = total;
            else
                total.store(out + line, lines - line);
        }
    }
}

} // namespace REEL_ARCH
} // namespace reel::cpu
