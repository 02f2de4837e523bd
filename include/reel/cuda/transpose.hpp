// A copy between views whose innermost axes differ. Tiles pass through shared memory, so that both sides are coalesced.
#pragma once
#ifdef REEL_CUDA

#include <reel/cuda/word.hpp>

namespace reel::cuda {

// clang-format off
REEL_SHARED_SOURCE(transpose_types,
    /// The rows of `to` are dense, and so are the columns of `from`.
    struct TransposeArguments {
        void* to;
        const void* from;
        int64_t rows, cols, to_row_step, from_col_step;
        Divisor row_tiles, col_tiles;
        Walk<2> matrices;
    };
);
// clang-format on

inline constexpr Kernel transpose_kernel{"transpose", {walk_types, walk_source, transpose_types}, R"cuda(
using Word = Pack<T, lanes>;

INLINE void run(const TransposeArguments& a) {
    __shared__ Word tile[32][33];
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    const int64_t band = int64_t(blockIdx.x) / a.col_tiles, matrix = band / a.row_tiles;
    const int64_t row = 32 * (band - matrix * a.row_tiles.value), col = 32 * (blockIdx.x - band * a.col_tiles.value);
    const int rows = minimum<int64_t>(a.rows - row, 32), cols = minimum<int64_t>(a.cols - col, 32);
    int64_t start[2];
    locate(a.matrices, matrix, start);
    const Word* const from = static_cast<const Word*>(a.from) + start[1] + col * a.from_col_step + row + minimum(lane, rows - 1);
    Word* const to = static_cast<Word*>(a.to) + start[0] + row * a.to_row_step + col + lane;
    Word words[8];
    for (int k = 0; k < 8; ++k) words[k] = from[minimum(warp + 4 * k, cols - 1) * a.from_col_step];
    for (int k = 0; k < 8; ++k) tile[warp + 4 * k][lane] = words[k];
    __syncthreads();
    for (int k = 0; k < 8; ++k)
        if (warp + 4 * k < rows && lane < cols) to[(warp + 4 * k) * a.to_row_step] = tile[lane][warp + 4 * k];
}
)cuda"};

/// Does nothing and returns false unless tiles pay.
[[gnu::noinline]] inline bool copy_in_tiles(const View& to, const View& from) {
    constexpr int64_t least_side = 12;
    if (to.numel < 1 << 16 || to.dtype != from.dtype || !from.device.is_cuda()) return false;
    Walk<2> walk = walk_over({&to, &from});
    const Walk<2>::Axis cols = walk.axes[0];
    int axis = 1;
    while (axis < walk.rank && walk.axes[axis].steps[1] != 1) ++axis;
    if (axis == walk.rank || cols.steps[0] != 1 || std::abs(cols.steps[1]) <= 1) return false;
    const Walk<2>::Axis rows = walk.axes[axis];
    if (std::min(rows.size.value, cols.size.value) < least_side) return false;

    walk.axes[0].size = walk.axes[axis].size = divisor(1);
    walk.numel /= rows.size.value * cols.size.value;
    const int64_t row_tiles = ceil_div(rows.size.value, 32), col_tiles = ceil_div(cols.size.value, 32);
    const Word word = Word::of_bytes(size_of(to.dtype));
    transpose_kernel.launch(to.device, {walk.numel * row_tiles * col_tiles, 128},
                            TransposeArguments{to.data, from.data, rows.size.value, cols.size.value, rows.steps[0],
                                               cols.steps[1], divisor(row_tiles), divisor(col_tiles), walk},
                            {{"T", word.type}, {"lanes", word.lanes}});
    return true;
}

} // namespace reel::cuda

#endif
