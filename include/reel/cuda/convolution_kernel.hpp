// reel's own convolution kernel: a tiled matrix product whose left factor, the windows of an image, is never stored.
// It takes any layout and adds the bias, so a small layer is one launch.
#pragma once
#ifdef REEL_CUDA

#include <reel/cuda/launch.hpp>

namespace reel::cuda {

// clang-format off
REEL_SHARED_SOURCE(convolution_types,
    /// One group's part of an array with four axes. Group g's lies `g * group_step` further on.
    struct ConvolutionArray {
        void* data;
        int64_t sizes[4], steps[4], group_step;
    };
    struct ConvolutionArguments {
        /// Each pixel of `plain` has a window in `windowed`. The first axis of the weights runs along plain's channels.
        ConvolutionArray windowed, weights, plain, bias;
        int64_t stride[2], padding[2], dilation[2];
        /// Block y sums this much of the depth, and writes `piece_step` after block y - 1.
        int64_t rows, cols, depth, chunk, piece_step;
    };
);
// clang-format on

/// `backward`: the windows are of y, and hold the pixels that a pixel of x reaches. `for_weights`: the rows are taps
/// and the depth is pixels, and not the other way round.
inline constexpr Kernel convolution_kernel{"convolution",
                                           {convolution_types},
                                           R"cuda(
constexpr int threads = 128, tile_rows = 16 * threads / tile_cols, tile_depth = 16;

// A pixel and a tap meet at the sum of their places, if their phases agree. A negative phase marks what lies past the end.
struct alignas(16) Place { Index offset, y, x, phase; };

// Gives the offset in the plain image, or in the weights.
INLINE Index place_of(const ConvolutionArguments& p, bool is_pixel, int64_t index, int64_t end, Place& place) {
    place = {0, 0, 0, is_pixel ? -1 : -2};
    if (index >= end) return 0;
    const ConvolutionArray& own = is_pixel ? p.plain : p.weights;
    const int axis = is_pixel ? 0 : 1;
    const Index channels = is_pixel ? 1 : own.sizes[1], height = own.sizes[2], width = own.sizes[3];
    const Index point = Index(index) / channels, at[] = {point / width % height, point % width};
    const Index which = is_pixel ? point / width / height : Index(index) % channels;
    Index moved[2];
    place.phase = 0;
    for (int i = 0; i < 2; ++i) {
        const Index stride = p.stride[i], padding = p.padding[i], tap = at[i] * Index(p.dilation[i]);
        if constexpr (backward) {
            const Index position = is_pixel ? at[i] + padding : tap;
            moved[i] = is_pixel ? position / stride : -(position / stride);
            place.phase = place.phase * stride + position % stride;
        } else {
            moved[i] = is_pixel ? at[i] * stride - padding : tap;
        }
    }
    place.y = moved[0];
    place.x = moved[1];
    place.offset = which * Index(p.windowed.steps[axis]) + moved[0] * Index(p.windowed.steps[2]) + moved[1] * Index(p.windowed.steps[3]);
    return which * Index(own.steps[axis]) + at[0] * Index(own.steps[2]) + at[1] * Index(own.steps[3]);
}

INLINE void run(const ConvolutionArguments& p) {
    __shared__ Place row_places[tile_rows], depth_places[threads];
    __shared__ Index row_offsets[tile_rows], depth_offsets[threads];
    __shared__ Pack<T, 4> a_tile[tile_depth][tile_rows / 4 + 1], b_tile[tile_depth][tile_cols / 4 + 1];
    constexpr int a_count = tile_rows * tile_depth / threads, b_count = tile_cols * tile_depth / threads;

    const int t = threadIdx.x;
    const uint32_t col_tiles = (p.cols + tile_cols - 1) / tile_cols, row_tiles = (p.rows + tile_rows - 1) / tile_rows;
    const int64_t first_col = int64_t(blockIdx.x % col_tiles) * tile_cols, first_row = int64_t(blockIdx.x / col_tiles % row_tiles) * tile_rows;
    const int64_t group = blockIdx.x / col_tiles / row_tiles;
    const int cols = minimum(p.cols - first_col, int64_t(tile_cols));
    const ConvolutionArray &right = for_weights ? p.plain : p.weights, &result = for_weights ? p.weights : p.plain;
    const Index b_step = right.steps[for_weights], c_step = result.steps[!for_weights];
    const T* const a = static_cast<const T*>(p.windowed.data) + group * p.windowed.group_step;
    const T* const b = static_cast<const T*>(right.data) + group * right.group_step + first_col * b_step;
    const Index height = p.windowed.sizes[2], width = p.windowed.sizes[3];
    if (t < tile_rows) row_offsets[t] = place_of(p, !for_weights, first_row + t, p.rows, row_places[t]);

    // Neighbouring threads read neighbouring channels.
    const auto a_row = [&](int i) { return for_weights ? t % tile_rows : t / tile_depth + i * (threads / tile_depth); };
    const auto a_depth = [&](int i) { return for_weights ? t / tile_rows + i * (threads / tile_rows) : t % tile_depth; };
    const auto b_col = [&](int i) { return for_weights || backward ? t % tile_cols : t / tile_depth + i * (threads / tile_depth); };
    const auto b_depth = [&](int i) { return for_weights || backward ? t / tile_cols + i * (threads / tile_cols) : t % tile_depth; };
    T next_a[a_count], next_b[b_count], sums[4][4] = {};
    const auto fetch = [&](int first) {
        _Pragma("unroll")
        for (int i = 0; i < a_count; ++i) {
            const Place row = row_places[a_row(i)], k = depth_places[first + a_depth(i)];
            const Index y = row.y + k.y, x = row.x + k.x;
            const bool meet = (row.phase == k.phase) & (y >= 0) & (y < height) & (x >= 0) & (x < width);
            next_a[i] = meet ? a[row.offset + k.offset] : T(0);
        }
        _Pragma("unroll")
        for (int i = 0; i < b_count; ++i) {
            const int k = first + b_depth(i);
            next_b[i] = (depth_places[k].phase >= 0) & (b_col(i) < cols) ? b[depth_offsets[k] + b_col(i) * b_step] : T(0);
        }
    };

    const int own_row = t / (tile_cols / 4), own_col = t % (tile_cols / 4);
    const int64_t end = minimum((blockIdx.y + 1) * p.chunk, p.depth);
    for (int64_t start = blockIdx.y * p.chunk; start < end; start += threads) {
        depth_offsets[t] = place_of(p, for_weights, start + t, end, depth_places[t]);
        __syncthreads();
        const int length = minimum(end - start, int64_t(threads));
        fetch(0);
        for (int first = 0; first < length; first += tile_depth) {
            _Pragma("unroll")
            for (int i = 0; i < a_count; ++i) a_tile[a_depth(i)][a_row(i) / 4].at[a_row(i) % 4] = next_a[i];
            _Pragma("unroll")
            for (int i = 0; i < b_count; ++i) b_tile[b_depth(i)][b_col(i) / 4].at[b_col(i) % 4] = next_b[i];
            __syncthreads();
            // The next tiles arrive while these are multiplied.
            if (first + tile_depth < length) fetch(first + tile_depth);
            _Pragma("unroll")
            for (int k = 0; k < tile_depth; ++k) {
                const Pack<T, 4> left = a_tile[k][own_row], top = b_tile[k][own_col];
                _Pragma("unroll")
                for (int i = 0; i < 16; ++i) sums[i / 4][i % 4] += left.at[i / 4] * top.at[i % 4];
            }
            __syncthreads();
        }
    }

    T* const c = static_cast<T*>(result.data) + blockIdx.y * p.piece_step + group * result.group_step + first_col * c_step;
    const T* const bias = blockIdx.y == 0 ? static_cast<const T*>(p.bias.data) : nullptr;
    _Pragma("unroll")
    for (int i = 0; i < 16; ++i) {
        const int row = 4 * own_row + i / 4, col = 4 * own_col + i % 4;
        if (row_places[row].phase < 0 || col >= cols) continue;
        const T addend = bias ? bias[group * p.bias.group_step + (first_col + col) * p.bias.steps[0]] : T(0);
        c[row_offsets[row] + col * c_step] = sums[i / 4][i % 4] + addend;
    }
}
)cuda",
                                           128};

} // namespace reel::cuda

#endif
