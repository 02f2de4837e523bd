// A patch is the same rows and columns of several operands, of any strides and dtypes.
#pragma once

#include <reel/cpu/convert.hpp>
#include <reel/cpu/matrix.hpp>
#include <reel/cpu/stream.hpp>

namespace reel::cpu {

/// The output and up to four inputs.
inline constexpr int max_operands = 5;

struct Operand {
    std::byte* data;
    int64_t row_step, col_step;
    DType dtype;

    Operand moved(int64_t rows, int64_t cols) const {
        return {data + (rows * row_step + cols * col_step) * size_of(dtype), row_step, col_step, dtype};
    }
};

/// The output comes first.
struct Patch {
    int64_t rows, cols;
    Operand operands[max_operands];
};

inline namespace REEL_ARCH {

/// The size of patches that go through buffers: a few of them fit in the first-level cache.
inline constexpr int64_t buffer_elements = 1024;

struct alignas(64) Buffer {
    std::byte bytes[buffer_elements * 8];
    Operand operand(DType dtype, int64_t cols) { return {bytes, cols, 1, dtype}; }
};

[[gnu::noinline]] inline void transfer_halves(const Operand& to, const Operand& from, int64_t rows, int64_t cols) {
    const auto matrix = [&](const Operand& x) {
        return Matrix<std::uint16_t>{reinterpret_cast<std::uint16_t*>(x.data), rows, cols, x.row_step, x.col_step};
    };
    if (to.col_step != 1 || from.col_step != 1) return copy_one_by_one(matrix(to), matrix(from));
    for (int64_t row = 0; row < rows; ++row) copy_run(matrix(to).at(row, 0), matrix(from).at(row, 0), cols);
}

/// Copies a patch. One that changes dtype must fit a Buffer. The operands go by reference because a copy of one that
/// was just written waits for all earlier stores, which is long if those are streamed.
[[gnu::noinline]] inline void transfer(const Operand& to, const Operand& from, int64_t rows, int64_t cols) {
    if (to.dtype == from.dtype) {
        if (is_half(to.dtype)) return transfer_halves(to, from, rows, cols);
        return with_word(to.dtype, [&]<class Word>(Word) {
            copy_matrix<Word>({reinterpret_cast<Word*>(to.data), rows, cols, to.row_step, to.col_step},
                              {reinterpret_cast<Word*>(from.data), rows, cols, from.row_step, from.col_step});
        });
    }
    const auto flat = [&](const Operand& x) {
        return (x.col_step == 1 || cols == 1) && (x.row_step == cols || rows == 1);
    };
    Buffer before, after;
    if (!flat(from)) transfer(before.operand(from.dtype, cols), from, rows, cols);
    convert(flat(to) ? to.data : after.bytes, to.dtype, flat(from) ? from.data : before.bytes, from.dtype, rows * cols);
    if (!flat(to)) transfer(to, after.operand(to.dtype, cols), rows, cols);
}

/// Of the element `index` steps from `base`, which need not exist.
inline void prefetch(const void* base, int64_t index, int64_t step_bytes) {
    const uint64_t address = reinterpret_cast<uintptr_t>(base) + static_cast<uint64_t>(index) * step_bytes;
    __builtin_prefetch(reinterpret_cast<const void*>(address)); // NOLINT(performance-no-int-to-ptr)
    asm volatile(""); // or GCC drops the calls of a function that only prefetches
}

/// Fetches `count` runs of `length` elements, which start `ahead` elements into `x` and lie `step` apart.
[[gnu::noinline]] inline void prefetch_runs(const Operand& x, int64_t ahead, int64_t count, int64_t step,
                                            int64_t length) {
    const int64_t size = size_of(x.dtype), last = (length - 1) * size;
    for (int64_t run = 0; run < count; ++run)
        for (int64_t at = 0; at < last + 64; at += 64)
            prefetch(x.data, (ahead + run * step) * size + std::min(at, last), 1);
}

/// As `transfer`, with stores that go past the caches. The rows of `to` are dense, and the patch may have any size.
[[gnu::noinline]] inline void transfer_streamed(const Operand& to, const Operand& from, int64_t rows, int64_t cols) {
    const int64_t size = size_of(to.dtype), length = std::min(2048 / size, buffer_elements);
    const bool direct = from.col_step == 1 && from.dtype == to.dtype && cols * size >= 256;
    const int64_t band = !direct && to.row_step == cols && cols < length ? length / cols : 1;
    const int64_t ahead = cols > 4 * length ? 4 * length * from.col_step : 4 * length / cols * from.row_step;
    const int64_t spacing = std::abs(from.col_step);
    Buffer buffer;
    for (int64_t row = 0; row < rows; row += band)
        for (int64_t col = 0, width = 0; col < cols; col += width) {
            std::byte* const target = to.data + (row * to.row_step + col) * size;
            // The next piece then starts on a cache line.
            width = cols - col <= length ? cols - col : length - offset_in_line(target) / size;
            const int64_t height = std::min(band, rows - row);
            const Operand piece = from.moved(row, col);
            if (spacing <= 2 && width >= 16)
                prefetch_runs(piece, from.col_step < 0 ? ahead - width : ahead, height, from.row_step, width * spacing);
            if (!direct) transfer(buffer.operand(to.dtype, width), piece, height, width);
            stream(target, direct ? piece.data : buffer.bytes, height * width * size);
        }
}

/// Fetches the patch to the right of this one: a transposing walk jumps too much for the processor to foresee it.
inline void prefetch_next(const Patch& patch, int operands) {
    for (int i = 0; i < operands; ++i) {
        const Operand& x = patch.operands[i];
        const bool by_rows = x.col_step == 1;
        if (by_rows ? x.row_step == 0 : x.row_step != 1 || x.col_step == 0) continue;
        prefetch_runs(x, patch.cols * x.col_step, by_rows ? patch.rows : patch.cols, by_rows ? x.row_step : x.col_step,
                      by_rows ? patch.cols : patch.rows);
    }
}

} // namespace REEL_ARCH
} // namespace reel::cpu
