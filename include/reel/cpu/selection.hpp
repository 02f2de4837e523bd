// Shares a selection among threads, to take it or to put values into it.
#pragma once

#include <reel/cpu/selection_loop.hpp>
#include <reel/cpu/slabs.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// The loops follow the memory of `order`.
inline void walk_selection(SelectionLoop loop, const Selection& selection, const View& order, const View& base,
                           const View& index, const View& other, Range own) {
    const View* const operands[] = {&base, &index, &other};
    Walk(order, operands)
        .run(false, detail::max_elements, [&](const Patch& patch) { loop(patch, selection, own); }, selection.streams);
}

/// One thread's part: all of the selection, or its share of the axis `cut`.
inline void run_selection(SelectionLoop loop, const Selection& selection, const View& order, const View& other, int cut,
                          int part, int parts) {
    const int64_t length = selection.range.length;
    if (cut < 0 || parts == 1)
        return walk_selection(loop, selection, order, selection.base, selection.index, other,
                              share(length, part, parts));
    const auto own = [&](const View& x) {
        return x.shape[cut] == 1 ? x : slab_of(x, cut, share(order.shape[cut], part, parts));
    };
    walk_selection(loop, selection, own(order), own(selection.base), own(selection.index), own(other), {0, length});
}

/// `out` is dense.
REEL_ON_DEMAND void take(const View& out, Selection from) {
    const auto loop = with_word(out.dtype, []<class T>(T) -> SelectionLoop { return selection_loop<Take, T>; });
    from.streams = worth_streaming(out);
    const int parts = parts_for(out.numel, from.index.numel < out.numel ? grain_elements : grain_elements / 4);
    int cut = -1;
    if (parts > 1)
        for (const int64_t axis : out.memory_order())
            if (cut < 0 || out.shape[axis] % parts == 0 ||
                out.shape[axis] >= std::min<int64_t>(8 * parts, out.shape[cut]))
                cut = static_cast<int>(axis);
    run_parts(parts, [&](int part) {
        if (cut < 0 || share(out.shape[cut], part, parts).size() > 0)
            run_selection(loop, from, out, out, cut, part, parts);
    });
}

/// Every element is written by one thread and in the order of the indices, so the threads do not affect the result.
/// `source` has the selection's shape.
inline void put(SelectionLoop loop, const Selection& to, const View& source) {
    if (source.numel == 0) return;
    // Where the writes stay in the cache, or are scattered in any order, the loops follow what is read.
    const bool each = to.index.numel == source.numel, follows_source = source.dense() && (each || !to.is_far());
    View order = follows_source ? source : each ? to.index : to.base;
    if (!follows_source && !each) order.strides[to.axis] = to.step;
    // Threads take parts of another axis if those lie apart in memory. Failing that, if an index stands for a run of
    // elements, they take ranges of positions. Single elements gain nothing so: each thread would read every index.
    int parts = parts_for(source.numel, each ? grain_elements / 4 : grain_elements), cut = -1;
    int64_t widest = 0;
    for (int axis = 0; axis < source.rank(); ++axis) {
        const int64_t extent = source.shape[axis] * to.base.strides[axis];
        if (source.shape[axis] >= parts && extent > widest) {
            widest = extent;
            cut = axis;
        }
    }
    const int64_t inner = parts > 1 ? order.memory_order()[0] : 0;
    const bool runs = parts > 1 && to.index.broadcast_stride(static_cast<int>(inner), order.rank()) == 0 &&
                      order.shape[inner] >= 8 && to.range.length >= 4 * parts;
    if (widest < (runs ? 8192 : 16) * int64_t{parts}) cut = -1;
    if (cut < 0 && !runs) parts = 1;
    run_parts(parts, [&](int part) { run_selection(loop, to, order, source, cut, part, parts); });
}

/// Copies `x` to `out` and then puts, a slab at a time if it can. `to` is a selection of `out` that has the same axes.
inline void copy_and_put(SelectionLoop loop, const View& out, const View& x, const Selection& to, const View& source) {
    const int outer = out.bytes() < nearby_bytes ? to.axis : static_cast<int>(out.memory_order().back());
    // Each slab of positions looks through all the indices, which costs little if those stand for long runs.
    const bool whole_rows = to.axis == 0 && out.bytes() >= nearby_bytes && out.contiguous && source.contiguous &&
                            to.index.numel == source.shape[0] && source.numel == to.index.numel * to.step;
    if (whole_rows && source.numel > 0 && out.shape[0] >= int64_t{8} * get_num_threads() &&
        to.step >= 16 * (out.bytes() / slab_bytes))
        return in_slabs(out, 0, [&](Range slab) {
            copy(slab_of(out, 0, slab), slab_of(x, 0, slab));
            walk_selection(loop, to, source, to.base, to.index, source, slab);
        });
    if (outer == to.axis || source.shape[outer] != out.shape[outer]) {
        copy(out, x);
        return put(loop, to, source);
    }
    const auto write = [&](const View& place, Range slab) {
        copy(place, slab_of(x, outer, slab));
        Selection part = to;
        part.base = slab_of(to.base, outer, slab);
        part.base.data = place.data;
        if (to.index.shape[outer] > 1) part.index = slab_of(to.index, outer, slab);
        put(loop, part, slab_of(source, outer, slab));
    };
    if (to.index.numel < source.numel) return write_in_slabs(out, outer, {&x, &source, &to.index}, write);
    // An index for each element is enough work to hide the traffic, which a spare slab would only put after it.
    in_slabs(out, outer, [&](Range slab) { write(slab_of(out, outer, slab), slab); });
}

} // namespace REEL_ARCH
} // namespace reel::cpu
