// Lays tensors side by side.
#pragma once

#include <reel/cpu/slabs.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// For inputs of any strides and dtypes.
[[gnu::noinline]] inline void join_strided(const View& out, int axis, std::span<const View* const> inputs,
                                           const int64_t* starts) {
    const auto place_of = [&](int64_t i) {
        const View& x = *inputs[i];
        return out.restrided(x.shape, x.rank() < out.rank() ? Sizes(out.strides.erased(axis)) : out.strides, starts[i]);
    };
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

/// Copies the inputs into the contiguous `out`, one after the other along `axis`. Inputs that lack the axis take one
/// position each. Empty inputs may have any shape.
inline void join(const View& out, int axis, std::span<const View* const> inputs) {
    // As a matrix, the output has a row for each position before the axis, and each input is some of its columns.
    const int64_t rows = out.shape.product(0, axis), cols = out.numel / rows, size = size_of(out.dtype);
    const Scratch<int64_t> starts(std::ssize(inputs) + 1);
    starts[0] = 0;
    bool plain = true;
    for (int64_t i = 0; i < std::ssize(inputs); ++i) {
        starts[i + 1] = starts[i] + inputs[i]->numel / rows;
        plain = plain && inputs[i]->contiguous && (inputs[i]->dtype == out.dtype || inputs[i]->numel == 0);
    }
    if (!plain) return join_strided(out, axis, inputs, starts.data());

    const int parts = parts_for(out.numel, grain_elements);
    const bool by_rows = shares_evenly(rows, parts);
    // Narrow inputs fill a band of rows together, while it is in the cache.
    const bool streams = worth_streaming(out) && cols / std::ssize(inputs) * size >= 512;
    const int64_t band = streams ? 1 : std::max<int64_t>(16, 4 * buffer_elements / cols);
    run_parts(parts, [&](int part) {
        const Range own_rows = by_rows ? share(rows, part, parts) : Range{0, rows};
        const Range own_cols = by_rows ? Range{0, cols} : share(cols, part, parts);
        for (int64_t row = own_rows.begin; row < own_rows.end; row += band)
            for (int64_t i = 0; i < std::ssize(inputs); ++i) {
                const int64_t begin = std::max(starts[i], own_cols.begin), end = std::min(starts[i + 1], own_cols.end);
                const int64_t width = starts[i + 1] - starts[i];
                if (begin < end)
                    (streams ? transfer_streamed : transfer)(
                        {out.data + (row * cols + begin) * size, cols, 1, out.dtype},
                        {inputs[i]->data + (row * width + begin - starts[i]) * size, width, 1, out.dtype},
                        std::min(band, own_rows.end - row), end - begin);
            }
        if (streams) finish_streaming();
    });
}

} // namespace REEL_ARCH
} // namespace reel::cpu
