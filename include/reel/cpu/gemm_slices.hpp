// A long sum over the rows of two matrices to a result that stays in cache, as a weight's gradient is. Both operands
// are read once, a slice of rows at a time and along their memory, and neither is turned.
#pragma once

#include <reel/cpu/gemm.hpp>
#include <reel/cpu/in_cache.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// Two slices and the result share the second-level cache.
inline constexpr int64_t slice_depth = 128;

template <class T>
bool goes_by_slices(const Product<T>& p) {
    constexpr int64_t cached = packed_b_bytes / sizeof(T);
    const Matrix<T>&c = p.c, &a = p.a, &b = p.b;
    const bool whole_rows = a.row_step == 1 && b.col_step == 1 && a.col_step / c.rows == 1 && b.row_step / c.cols == 1;
    return whole_rows && !p.bias.data && !p.arithmetic->integer && a.cols >= 2 * slice_depth &&
           c.rows >= 8 * tile_rows && c.rows * c.cols <= 2 * cached && slice_depth * a.col_step <= cached;
}

/// A wide B in rows that suit the caches badly is better read as A, even though the result must then be turned.
template <class T>
bool slices_prefer_turning(const Product<T>& p) {
    return p.c.cols >= 2 * p.c.rows && p.c.rows % tile_cols<T> == 0 && !steps_well<T>(p.b.row_step) &&
           goes_by_slices(p.transposed());
}

template <class T>
void gemm_by_slices(const Product<T>& p) {
    const int64_t rows = p.c.rows, cols = p.c.cols, depth = p.a.cols, length = even_block(depth, slice_depth, 2);
    const int64_t tiles = ceil_div(rows, tile_rows) * ceil_div(cols, tile_cols<T>);
    const int64_t pace = std::min<int64_t>(64 / sizeof(T), ceil_div(p.a.col_step + p.b.row_step, tiles - 2));
    const bool b_in_place = rows < 32 * tile_rows || steps_well<T>(p.b.row_step);
    for (int64_t k = 0; k < depth; k += length) {
        const Range slice = up_to(depth, k, length), next = up_to(depth, slice.end, length);
        const Span needed[] = {{p.b.at(next.begin, 0), p.b.at(next.end, 0)},
                               {p.a.at(0, next.begin), p.a.at(0, next.end)}};
        Fetching<T> fetching{needed, pace};
        Tile<T> panel;
        for (int64_t col = 0; col < cols; col += panel.cols) {
            const Product<T> part = p.part({0, rows}, {col, col + Panels<T>::width_of_next(cols - col)}, slice);
            Panels<T>(part.b, b_in_place, workspace_at<T>(0)).select(0, panel);
            multiply_in_cache(part.c, k > 0 ? Into::add : Into::replace, part.a,
                              {const_cast<T*>(panel.b), part.b.rows, panel.cols, panel.b_depth_step, 1}, &fetching);
        }
    }
    p.finish(p.c);
}

} // namespace REEL_ARCH
} // namespace reel::cpu
