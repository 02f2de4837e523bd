// Lays tensors side by side.
#pragma once

#include <reel/cpu/walk.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// Copies the inputs into the contiguous `out`, one after the other along `axis`. Inputs that lack the axis take one
/// position each. Empty inputs may have any shape.
inline void join(const View& out, int axis, std::span<const View* const> inputs) {
    // As a matrix, the output has a row for each position before the axis, and each input is some of its columns.
    const int64_t rows = out.shape.product(0, axis), cols = out.numel / rows, size = size_of(out.dtype);
    const auto plain = [&](const View& input) { return input.contiguous && input.dtype == out.dtype; };
    const auto copy_strided = [&](const View& input, int64_t col) {
        copy(out.restrided(input.shape, input.rank() < out.rank() ? Sizes(out.strides.erased(axis)) : out.strides, col),
             input);
    };
    // A large strided input is shared among threads by itself, and a small one goes to the thread of its first column.
    const auto large = [&](const View& input) { return input.numel >= 2 * grain_elements; };
    const Scratch<int64_t> starts(std::ssize(inputs) + 1);
    starts[0] = 0;
    bool all_plain = true;
    for (int64_t i = 0; i < std::ssize(inputs); ++i) {
        const View& input = *inputs[i];
        starts[i + 1] = starts[i] + input.numel / rows;
        if (plain(input)) continue;
        if (large(input))
            copy_strided(input, starts[i]);
        else
            all_plain = false;
    }

    const int parts = parts_for(out.numel, 2 * grain_elements);
    const bool by_rows = all_plain && (rows >= 8 * parts || rows % parts == 0);
    // Narrow inputs fill a band of rows together, while it is in the cache.
    const int64_t band = std::max<int64_t>(16, 4 * buffer_elements / cols);
    run_parts(parts, [&](int part) {
        const Range own_rows = by_rows ? share(rows, part, parts) : Range{0, rows};
        const Range own_cols = by_rows ? Range{0, cols} : share(cols, part, parts);
        for (int64_t row = own_rows.begin; row < own_rows.end; row += band)
            for (int64_t i = 0; i < std::ssize(inputs); ++i) {
                const View& input = *inputs[i];
                const int64_t begin = std::max(starts[i], own_cols.begin), end = std::min(starts[i + 1], own_cols.end);
                if (begin >= end) continue;
                const int64_t width = starts[i + 1] - starts[i];
                if (plain(input))
                    transfer({out.data + (row * cols + begin) * size, cols, 1, out.dtype},
                             {input.data + (row * width + begin - starts[i]) * size, width, 1, out.dtype},
                             std::min(band, own_rows.end - row), end - begin);
                else if (row == 0 && begin == starts[i] && !large(input))
                    copy_strided(input, begin);
            }
    });
}

} // namespace REEL_ARCH
} // namespace reel::cpu
