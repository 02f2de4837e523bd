// The register tile: a few rows by a few vectors of C = start + A B stay in registers for the whole sum.
#pragma once

#include <reel/cpu/lanes.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

inline constexpr int tile_rows = 6;
/// Leaves registers for one row of B and one element of A.
inline constexpr int tile_vectors = vector_registers / 8;
template <class T>
inline constexpr int64_t tile_cols = tile_vectors * Lanes<T>::size;

template <class T>
struct Tile {
    int64_t rows, cols, depth;
    /// Read one element at a time, so any steps will do.
    const T* a;
    int64_t a_row_step, a_depth_step;
    /// Read in whole vectors, even where `cols` ends within one.
    const T* b;
    int64_t b_depth_step;
    T* c;
    int64_t c_row_step;
    /// What the sums start from, or null for zero. The column step is 1, or 0 for one value a row.
    const T* start;
    int64_t start_row_step, start_col_step;
};

template <class T, int rows, int vectors>
void multiply_tile(const Tile<T>& tile) {
    using V = Lanes<T>;
    const int64_t last_row = tile.rows - 1, last_lanes = tile.cols - (vectors - 1) * V::size;
    // An odd number of rows computes its last one twice.
    const auto row_of = [&](int64_t r) { return r + 1 < rows ? r : last_row; };
    const auto lanes_of = [&](int64_t v) { return v + 1 < vectors ? V::size : last_lanes; };

    V sums[rows][vectors];
    const T* a[rows];
#pragma GCC unroll 8
    for (int r = 0; r < rows; ++r) {
        a[r] = tile.a + row_of(r) * tile.a_row_step;
#pragma GCC unroll 4
        for (int v = 0; v < vectors; ++v) sums[r][v] = 0;
    }

    const T* b = tile.b;
    const int64_t a_step = tile.a_depth_step, b_step = tile.b_depth_step;
    for (int64_t left = tile.depth, k = 0; left > 0; --left, k += a_step, b += b_step) {
        V b_row[vectors];
#pragma GCC unroll 4
        for (int v = 0; v < vectors; ++v) b_row[v] = V::load(b + v * V::size);
#pragma GCC unroll 8
        for (int r = 0; r < rows; ++r) {
            const V element = a[r][k];
#pragma GCC unroll 4
            for (int v = 0; v < vectors; ++v) sums[r][v] = fma(element, b_row[v], sums[r][v]);
        }
    }

    if (tile.start) {
#pragma GCC unroll 8
        for (int r = 0; r < rows; ++r) {
            const T* start = tile.start + row_of(r) * tile.start_row_step;
#pragma GCC unroll 4
            for (int v = 0; v < vectors; ++v)
                sums[r][v] = sums[r][v] + (tile.start_col_step ? V::load(start + v * V::size, lanes_of(v)) : V(*start));
        }
    }
    T* const c = tile.c;
    const int64_t c_step = tile.c_row_step;
#pragma GCC unroll 8
    for (int r = 0; r < rows; ++r)
#pragma GCC unroll 4
        for (int v = 0; v < vectors; ++v) sums[r][v].store(c + row_of(r) * c_step + v * V::size, lanes_of(v));
}

/// Runs the smallest instance that covers the tile.
template <class T, int vectors = tile_vectors>
void multiply(const Tile<T>& tile) {
    if constexpr (vectors > 1)
        if (tile.cols <= (vectors - 1) * Lanes<T>::size) return multiply<T, vectors - 1>(tile);
    if (tile.rows > 4)
        multiply_tile<T, 6, vectors>(tile);
    else if (tile.rows > 2)
        multiply_tile<T, 4, vectors>(tile);
    else
        multiply_tile<T, 2, vectors>(tile);
}

} // namespace REEL_ARCH
} // namespace reel::cpu
