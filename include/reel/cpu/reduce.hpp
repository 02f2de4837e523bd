// Reductions. Each pass shortens an axis by a bounded factor, so sums form a tree: rounding error grows with the
// logarithm of the length, and the result does not depend on the number of threads.
#pragma once

#include <reel/cpu/fold.hpp>
#include <reel/cpu/lines.hpp>

namespace reel::cpu {

struct Reduction {
    /// What the loops compute in.
    DType dtype;
    /// For the elements, and for the partial results of an earlier pass.
    FoldLoop first, later;
    /// The time of one term, in additions.
    int64_t cost = 1;
    /// Broadcasts to the result with its reduced axes kept.
    const View* side = nullptr;
    /// Has the input's shape and no memory: the terms' positions are its offsets.
    const View* positions = nullptr;

    bool works_in(DType other) const { return std::max(other, u8) == dtype; }
};

inline namespace REEL_ARCH {

template <class Reducer, class Term, class T>
constexpr Reduction reduction_in(T, const View* side = nullptr, int64_t cost = 1) {
    return {dtype_of<T>, fold_loop<Reducer, Term, T>, fold_loop<Reducer, Itself, T>, cost, side};
}

/// How a pass cuts its lines into bundles, and whether those go through a buffer to change dtype or strides.
struct FoldPlan {
    bool dense_lines, buffered;
    int64_t chunk, width;

    FoldPlan(const Lines& lines, bool converts) {
        const int64_t length = lines.along().size, neighbours = lines.across().size;
        // Short lines are turned into columns, so that each lane has one of its own.
        dense_lines = lines.follow_memory() && (length > 12 || neighbours < 16);
        buffered = converts || (dense_lines ? lines.along() : lines.across()).steps[0] != 1;
        if (dense_lines) {
            const int64_t piece = buffered ? buffer_elements : 4 * buffer_elements;
            chunk = std::min(length, piece);
            width = std::min(piece / chunk, buffer_elements);
        } else if (buffered) {
            width = std::min(neighbours, buffer_elements / std::min<int64_t>(length, 16) / 16 * 16);
            chunk = buffer_elements / width;
        } else {
            // Enough pieces to share out evenly, but few partial results: those move between cores.
            width = even_width(neighbours, buffer_elements);
            const int64_t piece = std::max(lines.count() * length / 64, 4 * buffer_elements);
            const int64_t most = width < lines.count() ? 256 : std::clamp<int64_t>(piece / width, 64, 256);
            chunk = length <= most ? length : ceil_div(length, round_up(ceil_div(length, most), 2));
        }
    }
};

/// Writes a row of `lines.count()` results for each chunk.
inline void fold_lines(const Reduction& how, std::byte* to, const View& in, const Lines& lines, const FoldPlan& plan) {
    const int64_t element = size_of(how.dtype);
    const int64_t lookahead = plan.buffered ? 0 : lookahead_for(in.bytes());
    lines.run(plan.chunk, plan.width, how.cost + plan.buffered, [&](const Bundle& bundle) {
        Buffer values, sides;
        Operand from = lines.columns(bundle, 0, in);
        if (plan.dense_lines) from = transposed(from);
        if (plan.buffered) {
            const int64_t rows = plan.dense_lines ? bundle.lines : bundle.length;
            const int64_t cols = plan.dense_lines ? bundle.length : bundle.lines;
            if (!plan.dense_lines && from.row_step == 1) prefetch_run(from, 2 * cols * from.col_step, rows * cols);
            transfer(values.operand(how.dtype, cols), from, rows, cols);
            from = values.operand(how.dtype, cols);
        }
        if (how.side) transfer(sides.operand(how.dtype, 0), lines.columns(bundle, 1, *how.side), 1, bundle.lines);
        const int64_t chunk = bundle.start ? bundle.start / plan.chunk : 0;
        RowFetcher fetcher{from.data, bundle.lines * element, from.row_step * element};
        const bool fetches = lookahead > 0 && !plan.dense_lines;
        if (fetches) fetcher.row = std::max(fold_group, lookahead / fetcher.width) * fetcher.step;
        how.first({to + (chunk * lines.count() + bundle.line) * element, sides.bytes, from.data, plan.dense_lines,
                   from.row_step, bundle.length, bundle.lines, bundle.offsets[2], lines.along().steps[2],
                   lines.across().steps[2], lookahead, fetches ? &fetcher : nullptr});
    });
}

/// Reduces the axes of `in` whose bits are set in `axes`. `out` is contiguous, and may lack those axes.
[[gnu::noinline]] inline void reduce(const Reduction& how, const View& out, const View& in, uint32_t axes) {
    if (in.numel == 0) {
        alignas(8) std::byte identity[8] = {};
        how.later({identity, identity, identity, true, 0, 0, 1, 0, 0, 0});
        return copy(out, View({}, how.dtype, identity));
    }
    const Lines lines({&in, how.side, how.positions}, axes);
    const FoldPlan plan(lines, !how.works_in(in.dtype));
    const int64_t chunks = ceil_div(lines.along().size, plan.chunk);
    const bool last = chunks * lines.count() == out.numel;
    if (last && in.contiguous && how.works_in(out.dtype)) return fold_lines(how, out.data, in, lines, plan);

    Sizes shape = in.shape;
    for (int axis = 0; axis < in.rank(); ++axis)
        if (lines.taken() >> axis & 1) shape[axis] = 1;
    View partial = laid_out_like(in, shape, how.dtype);
    const bool direct = last && partial.contiguous && how.works_in(out.dtype);
    const Scratch<std::byte> memory(direct ? 0 : chunks * partial.bytes());
    partial.data = direct ? out.data : memory.data();
    fold_lines(how, partial.data, in, lines, plan);
    if (direct) return;
    if (last) return copy(View(shape, out.dtype, out.data), partial);
    const int axis = std::countr_zero(lines.taken());
    shape[axis] = chunks;
    partial.strides[axis] = lines.count();
    reduce({how.dtype, how.later, how.later}, out, partial.restrided(shape, partial.strides), axes);
}

} // namespace REEL_ARCH
} // namespace reel::cpu
