// Products of blocks that are in cache, during which the tiles fetch what is needed next.
#pragma once

#include <reel/base/lean_span.hpp>
#include <reel/cpu/product.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

struct Span {
    const void *begin, *end;
};

/// Hands out spans of memory to one tile after another.
template <class T>
struct Fetching {
    detail::LeanSpan<const Span> spans;
    /// Elements for each step of a tile's depth. The slower, the less the fetching holds up the tiles' own loads.
    int64_t pace = 64 / sizeof(T);
    int64_t done = 0;

    void assign(Tile<T>& tile) {
        if (spans.empty()) return;
        const T* const first = static_cast<const T*>(spans[0].begin) + done;
        const int64_t left = static_cast<const T*>(spans[0].end) - first;
        tile.upcoming = first;
        tile.upcoming_step = pace;
        done += tile.depth * pace;
        if (tile.depth * pace < left) return;
        tile.upcoming_step = ceil_div(left, tile.depth);
        *this = {spans.subspan(1), pace};
    }
};

enum class Into : bool { replace, add };

/// c = a b, or c += a b. The rows of b are readable in whole vectors.
template <class T>
[[gnu::noinline]] void multiply_in_cache(const Matrix<T>& c, Into into, const Matrix<T>& a, const Matrix<T>& b,
                                         Fetching<T>* fetching = nullptr) {
    static constexpr T zeros[Lanes<T>::size] = {};
    const bool adds = into == Into::add;
    Tile<T> tile{};
    tile.depth = a.cols;
    tile.a_row_step = a.row_step;
    tile.a_depth_step = a.col_step;
    tile.b_depth_step = b.row_step;
    tile.c_row_step = c.row_step;
    tile.addend_row_step = adds ? c.row_step : 0;
    tile.addend_vector_step = adds ? Lanes<T>::size : 0;
    for (int64_t col = 0; col < c.cols; col += tile_cols<T>) {
        tile.cols = std::min(tile_cols<T>, c.cols - col);
        tile.upcoming = tile.b = b.data + col;
        for (int64_t row = 0; row < c.rows; row += tile.rows) {
            tile.rows = rows_of_next_tile(c.rows - row);
            tile.a = a.at(row, 0);
            tile.c = c.at(row, col);
            tile.addend = adds ? tile.c : zeros;
            if (fetching) fetching->assign(tile);
            multiply(tile);
        }
    }
}

} // namespace REEL_ARCH
} // namespace reel::cpu
