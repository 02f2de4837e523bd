// Lays tensors side by side.
#pragma once

#include <reel/cpu/slabs.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// If the inputs are evenly spaced columns of one tensor, the elements from one to the next; else 0.
inline int64_t spacing_of_columns(detail::LeanSpan<const View* const> inputs) {
    const View& first = *inputs[0];
    if (inputs.size() < 2 || first.contiguous) return 0;
    const int64_t size = size_of(first.dtype);
    const auto address = [&](size_t i) { return reinterpret_cast<std::intptr_t>(inputs[i]->data); };
    const int64_t spacing = (address(1) - address(0)) / size;
    if (spacing <= 0 || spacing >= first.strides[first.memory_order()[0]]) return 0;
    for (size_t i = 1; i < inputs.size(); ++i)
        if (address(i) - address(i - 1) != spacing * size || inputs[i]->strides != first.strides ||
            inputs[i]->dtype != first.dtype)
            return 0;
    return spacing;
}

/// The part of `out` that the input `x` fills, from element `start` on.
inline View place_in_join(const View& out, int axis, const View& x, int64_t start) {
    return out.restrided(x.shape, x.rank() < out.rank() ? Sizes(out.strides.erased(axis)) : out.strides, start);
}

/// For inputs of any strides and dtypes.
[[gnu::noinline]] inline void join_strided(const View& out, int axis, detail::LeanSpan<const View* const> inputs,
                                           const int64_t* starts) {
    const auto place_of = [&](int64_t i) { return place_in_join(out, axis, *inputs[i], starts[i]); };
    const int64_t count = std::ssize(inputs), average = out.numel / count;
    const bool streams = worth_streaming(out) && average >= buffer_elements;
    const int outer = out.numel < grain_elements ? axis : static_cast<int>(out.memory_order().back());
    // Many inputs would leave little of each in a slab.
    if (outer < axis && count <= 256)
        return in_slabs(out, outer, [&](Range slab) {
            for (int64_t i = 0; i < count; ++i)
                if (inputs[i]->numel > 0)
                    copy(slab_of(place_of(i), outer, slab), slab_of(*inputs[i], outer, slab), streams);
        });
    // Threads take whole inputs if those are too small to share.
    parallel_for(count, average < 2 * grain_elements ? grain_elements / (average + 1) : count, [&](Range range) {
        for (int64_t i = range.begin; i < range.end; ++i) copy(place_of(i), *inputs[i], streams);
    });
}

/// With the axes before `axis` as rows and the others as columns, the step between the rows of `x`; or -1, unless those
/// are dense and evenly spaced.
inline int64_t row_step_of(const View& x, int axis, int64_t width) {
    if (x.contiguous) return width;
    int64_t step = width, next = 1;
    bool innermost_row_axis = true;
    for (int i = x.rank(); i-- > 0;) {
        if (x.shape[i] == 1) continue;
        if (i < axis && std::exchange(innermost_row_axis, false)) step = next = x.strides[i];
        if (x.strides[i] != next) return -1;
        next *= x.shape[i];
    }
    return step;
}

/// Fills a part of `out`, whose columns from `starts[i]` to `starts[i + 1]` are input i. With `large` it streams, if it
/// can.
[[gnu::noinline]] inline void join_rows(const Operand& out, detail::LeanSpan<const Operand> inputs,
                                        const int64_t* starts, Range rows, Range cols, bool large) {
    const int64_t size = size_of(out.dtype), row_bytes = out.row_step * size, least_bytes = 512 * std::ssize(inputs);
    // Short rows are put together in a buffer, and stream from there.
    const int64_t buffered_rows = ceil_div(least_bytes, row_bytes), ahead = ceil_div(8192, row_bytes);
    const bool buffered = large && cols.size() == out.row_step && buffered_rows * row_bytes <= int64_t{sizeof(Buffer)};
    const bool streams = large && !buffered && row_bytes >= least_bytes;
    // Narrow inputs fill a band of rows together, while it is in the cache.
    const int64_t band =
        buffered || streams ? buffered_rows : std::max<int64_t>(16, 4 * buffer_elements / out.row_step);
    Buffer buffer;
    for (int64_t row = rows.begin; row < rows.end; row += band) {
        const int64_t height = std::min(band, rows.end - row);
        std::byte* const target = out.data + row * row_bytes;
        for (size_t i = 0; i < inputs.size(); ++i) {
            const int64_t begin = std::max(starts[i], cols.begin), width = std::min(starts[i + 1], cols.end) - begin;
            if (width <= 0) continue;
            const Operand from = inputs[i].moved(row, begin - starts[i]);
            const bool gaps = (from.row_step - width) * size >= 64;
            if (buffered)
                prefetch_runs(from, ahead * from.row_step, gaps ? height : 1, from.row_step,
                              gaps ? width : height * from.row_step);
            (streams ? transfer_streamed : transfer)(
                {(buffered ? buffer.bytes : target) + begin * size, out.row_step, 1, out.dtype}, from, height, width);
        }
        if (buffered) stream(target, buffer.bytes, height * row_bytes);
    }
    if (large) finish_streaming();
}

/// Copies the inputs into the contiguous `out`, one after the other along `axis`. Inputs that lack the axis take one
/// position each. Empty inputs may have any shape.
inline void join(const View& out, int axis, detail::LeanSpan<const View* const> inputs) {
    // One after the other, such columns would each read all the lines of their tensor.
    if (const View& x = *inputs[0]; x.rank() < out.rank() && x.numel > 1)
        if (const int64_t spacing = spacing_of_columns(inputs))
            return copy(out, x.restrided(out.shape, x.strides.inserted(axis, spacing)));
    // As a matrix, the output has a row for each position before the axis, and each input is some of its columns.
    const int64_t rows = out.shape.product(0, axis), cols = out.numel / rows, count = std::ssize(inputs);
    const Scratch<int64_t> starts(count + 1);
    const Scratch<Operand> matrices(count);
    starts[0] = 0;
    bool plain = true;
    for (int64_t i = 0; i < count; ++i) {
        const View& x = *inputs[i];
        const int64_t width = x.numel / rows;
        starts[i + 1] = starts[i] + width;
        matrices[i] = {x.data, row_step_of(x, axis, width), 1, x.dtype};
        plain = plain && (width == 0 || (matrices[i].row_step >= 0 && x.dtype == out.dtype));
    }
    if (!plain) return join_strided(out, axis, inputs, starts.data());

    const int parts = parts_for(out.numel, grain_elements);
    const bool by_rows = shares_evenly(rows, parts);
    run_parts(parts, [&](int part) {
        const Range own = share(by_rows ? rows : cols, part, parts);
        join_rows({out.data, cols, 1, out.dtype}, {matrices.data(), inputs.size()}, starts.data(),
                  by_rows ? own : Range{0, rows}, by_rows ? Range{0, cols} : own, worth_streaming(out));
    });
}

} // namespace REEL_ARCH
} // namespace reel::cpu
