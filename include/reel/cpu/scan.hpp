// Running totals along an axis. A line's elements are taken strictly in order, in f64 or i64. A scan is a struct
// with the `start` of its state, and `step(state, x, factor)`, which updates the state and gives the result at x.
#pragma once

#include <reel/cpu/fold.hpp>
#include <reel/cpu/lines.hpp>

namespace reel::cpu {

/// A column for each line, all in one dtype. A negative step goes from the last row to the first.
struct ScanBlock {
    void* states;
    /// Whether the states have yet to be set.
    bool starts;
    /// Whether these are whole lines at any distance. Else they lie side by side.
    bool apart;
    Operand out, in, factors;
    int64_t length, lines;
};

using ScanLoop = void (*)(const ScanBlock&);

inline namespace REEL_ARCH {

/// What a scan of T accumulates in. Integers are unsigned, so that overflow wraps.
template <class T>
using Accumulator = std::conditional_t<std::is_integral_v<T>, uint64_t, double>;

/// A vector of T as vectors of its accumulators.
template <class T, class Indices = std::make_integer_sequence<int, Lanes<double>::size>>
struct Widened;

template <class T, int... lane>
struct Widened<T, std::integer_sequence<int, lane...>> {
    using Wide = Lanes<Accumulator<T>>;
    static constexpr int count = Lanes<T>::size / Wide::size;
    Wide halves[count];

    REEL_INLINE static Widened from(Lanes<T> narrow) {
        const auto x = narrow.native();
        if constexpr (count == 1)
            return {{Wide::from_bits(x)}};
        else
            return {{Wide::from_bits(
                         __builtin_convertvector(__builtin_shufflevector(x, x, lane...), typename Wide::Native)),
                     Wide::from_bits(__builtin_convertvector(__builtin_shufflevector(x, x, (Wide::size + lane)...),
                                                             typename Wide::Native))}};
    }

    REEL_INLINE Lanes<T> narrowed() const {
        if constexpr (count == 1) {
            return Lanes<T>::from_bits(halves[0].native());
        } else {
            // NOLINTNEXTLINE(modernize-use-using): needs a typedef
            typedef T Half __attribute__((vector_size(sizeof(Wide) / 2)));
            return Lanes<T>::from_bits(__builtin_shufflevector(__builtin_convertvector(halves[0].native(), Half),
                                                               __builtin_convertvector(halves[1].native(), Half),
                                                               lane..., (Wide::size + lane)...));
        }
    }
};

/// Scans lines `first`, `first + gap` and so on in scalars, and in turns, so that no step waits for the one before.
template <class Step, class T, int chains>
REEL_INLINE void scan_chains(const ScanBlock& block, int64_t first, int64_t gap, Accumulator<T> (&states)[chains]) {
    const Operand out = block.out, in = block.in, factors = block.factors;
    for (int64_t row = 0, length = block.length; row < length; ++row) {
        const auto at = [&](const Operand& x, int chain) -> T& {
            return reinterpret_cast<T*>(x.data)[row * x.row_step + (first + chain * gap) * x.col_step];
        };
        Accumulator<T> results[chains];
#pragma GCC unroll 4
        for (int i = 0; i < chains; ++i)
            results[i] = Step::template step<Accumulator<T>>(states[i], at(in, i), at(factors, i));
#pragma GCC unroll 4
        for (int i = 0; i < chains; ++i) at(out, i) = static_cast<T>(results[i]);
    }
}

template <class Step, class T>
void scan_loop(const ScanBlock& block) {
    using V = Lanes<T>;
    using Wide = Widened<T>;
    const auto [states, starts, apart, out, in, factors, length, lines] = block;
    constexpr auto start = Step::template start<Accumulator<T>>;
    const auto at = [](const Operand& x, int64_t row) { return reinterpret_cast<T*>(x.data) + row * x.row_step; };
    if (apart || lines == 1) {
        // Each chain takes consecutive lines, and so makes one long stream for the prefetcher.
        constexpr int chains = 4;
        const int64_t gap = lines / chains;
        for (int64_t line = 0; line < gap; ++line) {
            Accumulator<T> state[chains] = {start, start, start, start};
            scan_chains<Step, T>(block, line, gap, state);
        }
        auto& saved = *static_cast<Accumulator<T>*>(states);
        for (int64_t line = chains * gap; line < lines; ++line) {
            Accumulator<T> state[] = {starts ? start : saved};
            scan_chains<Step, T>(block, line, 0, state);
            saved = state[0];
        }
        return;
    }
    for (int64_t line = 0; line < lines; line += V::size) {
        Wide &saved = static_cast<Wide*>(states)[line / V::size], state = starts ? Wide::from(start) : saved;
        const int64_t count = lines - line;
        for (int64_t row = 0; row < length; ++row) {
            Wide x = Wide::from(V::load(at(in, row) + line, count));
            const Wide by = Wide::from(V::load(at(factors, row) + line, count));
#pragma GCC unroll 2
            for (int i = 0; i < Wide::count; ++i) x.halves[i] = Step::step(state.halves[i], x.halves[i], by.halves[i]);
            x.narrowed().store(at(out, row) + line, count);
        }
        saved = state;
    }
}

/// How many lines to take at once.
inline int64_t scan_width(const Lines& lines) {
    const int64_t length = lines.along().size, neighbours = lines.across().size;
    if (!lines.follow_memory()) return even_width(neighbours, buffer_elements);
    if (neighbours < 4) return 1;
    const int64_t shared = lines.count() > neighbours ? neighbours : ceil_div(neighbours, get_num_threads());
    return std::min(shared, std::max<int64_t>(buffer_elements / length / 16 * 16, 16));
}

/// A scan that has no factors takes `in` for them.
inline void scan(ScanLoop loop, const View& out, const View& in, const View& factors, int axis, bool backward) {
    const Lines lines({&out, &in, &factors}, 1U << axis);
    const int64_t length = lines.along().size;
    const auto in_order = [backward](const Operand& x, int64_t rows) {
        return backward ? Operand{x.data + (rows - 1) * x.row_step * size_of(x.dtype), -x.row_step, x.col_step, x.dtype}
                        : x;
    };
    if (lines.follow_memory() && in.dtype == out.dtype && factors.dtype == out.dtype) {
        const int64_t shared = ceil_div(lines.across().size, parts_for(out.numel, grain_elements / 2));
        return lines.run(length, shared, 2, [&](const Bundle& bundle) {
            const auto whole = [&](int i, const View& view) {
                return in_order(lines.columns(bundle, i, view), length);
            };
            alignas(8) std::byte state[8];
            loop({state, true, true, whole(0, out), whole(1, in), whole(2, factors), length, bundle.lines});
        });
    }
    lines.run(length, scan_width(lines), 2, [&](const Bundle& bundle) {
        Buffer state, buffers[3];
        const auto in_place = [&](const Operand& x) {
            return x.dtype == out.dtype && (x.col_step == 1 || bundle.lines == 1);
        };
        const bool direct = in_place(lines.columns(bundle, 0, out)) && in_place(lines.columns(bundle, 1, in)) &&
                            in_place(lines.columns(bundle, 2, factors));
        const int64_t chunk = std::max<int64_t>(buffer_elements / bundle.lines, direct ? 4 : 1);
        for (int64_t done = 0; done < length; done += chunk) {
            const int64_t rows = std::min(chunk, length - done), first = backward ? length - done - rows : done;
            const auto place = [&](int i, const View& view) {
                Operand x = lines.columns(bundle, i, view);
                x.data += first * x.row_step * size_of(x.dtype);
                return x;
            };
            const auto usable = [&](int i, const View& view) {
                Operand x = place(i, view);
                if (!in_place(x)) {
                    const Operand buffer = buffers[i].operand(out.dtype, bundle.lines);
                    if (x.row_step == 1)
                        prefetch_run(x, bundle.lines * (x.col_step + done) - first, rows * bundle.lines);
                    if (i > 0) transfer(buffer, x, rows, bundle.lines);
                    x = buffer;
                }
                return x;
            };
            const Operand to = usable(0, out), from = usable(1, in), by = &factors == &in ? from : usable(2, factors);
            loop({state.bytes, done == 0, false, in_order(to, rows), in_order(from, rows), in_order(by, rows), rows,
                  bundle.lines});
            if (to.data == buffers[0].bytes) transfer(place(0, out), to, rows, bundle.lines);
        }
    });
}

} // namespace REEL_ARCH
} // namespace reel::cpu
