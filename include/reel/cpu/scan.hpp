// Running totals along an axis. A line's elements are taken strictly in order, in f64 or i64. A scan is a struct
// with the `start` of its state, and `step(state, x, factor)`, which updates the state and gives the result at x.
#pragma once

#include <reel/cpu/fold.hpp>
#include <reel/cpu/lines.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// Rows of lines that lie side by side, all in one dtype. A negative step goes from the last row to the first.
struct ScanBlock {
    void* state;
    Operand out, in, factors;
    int64_t length, lines;
};

struct Scan {
    DType dtype;
    void (*start)(void* state, int64_t lines);
    void (*loop)(const ScanBlock&);
};

template <class Step, class T>
void scan_loop(const ScanBlock& block) {
    using V = Lanes<T>;
    const auto [states, out, in, factors, length, lines] = block;
    const auto at = [](const Operand& x, int64_t row) { return reinterpret_cast<T*>(x.data) + row * x.row_step; };
    if (lines == 1) {
        using Word =
            typename std::conditional_t<std::is_integral_v<T>, std::make_unsigned<T>, std::type_identity<T>>::type;
        Word state = *static_cast<T*>(states);
        for (int64_t row = 0; row < length; ++row)
            *at(out, row) = Step::step(state, Word(*at(in, row)), Word(*at(factors, row)));
        *static_cast<T*>(states) = state;
        return;
    }
    for (int64_t line = 0; line < lines; line += V::size) {
        V state = V::load(static_cast<T*>(states) + line);
        const int64_t count = lines - line;
        for (int64_t row = 0; row < length; ++row)
            Step::step(state, V::load(at(in, row) + line, count), V::load(at(factors, row) + line, count))
                .store(at(out, row) + line, count);
        state.store(static_cast<T*>(states) + line);
    }
}

template <class Step, class T>
constexpr Scan scan_in(T) {
    const auto start = [](void* state, int64_t lines) {
        for (int64_t line = 0; line < lines; line += Lanes<T>::size)
            Lanes<T>(Step::template start<T>).store(static_cast<T*>(state) + line);
    };
    return {dtype_of<T>, start, scan_loop<Step, T>};
}

/// How many lines to take at once.
inline int64_t scan_width(const Lines& lines) {
    const int64_t length = lines.along().size, neighbours = lines.across().size;
    if (lines.follow_memory() && neighbours < 4) return 1;
    const int64_t shared = lines.count() > neighbours ? neighbours : ceil_div(neighbours, get_num_threads());
    if (lines.follow_memory()) return std::min(shared, std::max<int64_t>(buffer_elements / length / 16 * 16, 16));
    return round_up(ceil_div(shared, ceil_div(shared, buffer_elements)), 16);
}

/// A scan that has no factors takes `in` for them.
inline void scan(const Scan& how, const View& out, const View& in, const View& factors, int axis, bool backward) {
    const Lines lines({&out, &in, &factors}, 1U << axis);
    const int64_t length = lines.along().size;
    lines.run(length, scan_width(lines), 2, [&](const Bundle& bundle) {
        Buffer state, buffers[3];
        how.start(state.bytes, bundle.lines);
        const int64_t chunk = buffer_elements / bundle.lines;
        for (int64_t done = 0; done < length; done += chunk) {
            const int64_t rows = std::min(chunk, length - done), first = backward ? length - done - rows : done;
            const auto place = [&](int i, const View& view) {
                Operand x = lines.columns(bundle, i, view);
                x.data += first * x.row_step * size_of(x.dtype);
                return x;
            };
            const auto usable = [&](int i, const View& view) {
                Operand x = place(i, view);
                if (x.dtype != how.dtype || (x.col_step != 1 && bundle.lines > 1)) {
                    const Operand buffer = buffers[i].operand(how.dtype, bundle.lines);
                    if (i > 0) transfer(buffer, x, rows, bundle.lines);
                    x = buffer;
                }
                return x;
            };
            const auto in_order = [&](Operand x) {
                return backward ? Operand{x.data + (rows - 1) * x.row_step * 8, -x.row_step, 1, x.dtype} : x;
            };
            const Operand to = usable(0, out), from = usable(1, in), by = &factors == &in ? from : usable(2, factors);
            how.loop({state.bytes, in_order(to), in_order(from), in_order(by), rows, bundle.lines});
            if (to.data == buffers[0].bytes) transfer(place(0, out), to, rows, bundle.lines);
        }
    });
}

} // namespace REEL_ARCH
} // namespace reel::cpu
