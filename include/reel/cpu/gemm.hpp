// One matrix product on one thread: blocks it for the caches, packs what repays packing, and runs tiles.
#pragma once

#include <reel/cpu/gemm_fetching.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// Half of a second-level cache: processors with 32 vector registers have a larger one.
inline constexpr int64_t packed_b_bytes = (vector_registers == 32 ? 512 : 128) << 10;
inline constexpr int64_t max_block_depth = vector_registers == 32 ? 1024 : 512;
/// So many elements repay a call of an epilogue.
inline constexpr int64_t least_finished = 2048;

/// The thread's workspace starts with room for a method's packed operands. The rest is for `gemm_turned`.
inline constexpr int64_t packing_bytes = 2304 << 10;

template <class T>
T* workspace_at(int64_t offset_bytes) {
    return reinterpret_cast<T*>(detail::thread_workspace() + offset_bytes);
}

/// The length of equal blocks, each a multiple of `unit`, that cover `count` and stay within `limit`.
[[gnu::noinline]] inline int64_t even_block(int64_t count, int64_t limit, int64_t unit) {
    return count <= limit ? count : round_up(ceil_div(count, ceil_div(count, limit)), unit);
}

/// A step for rows of `length` that is an odd number of vectors or lines, so that they spread over the cache's sets.
inline int64_t spread_step(int64_t length) { return round_up(length, 16) | 16; }

/// A block of B as the tiles read it: in panels of a tile's width.
template <class T>
class Panels {
public:
    /// Packs the block, or with `in_place` only a last panel that tiles could not read where it is.
    [[gnu::noinline]] Panels(const Matrix<T>& b, bool in_place, T* memory) : b_(b), memory_(memory) {
        constexpr int64_t lanes = Lanes<T>::size;
        if (in_place && masks_are_free) first_packed_ = b.cols;
        while (in_place && first_packed_ < b.cols && width_at(first_packed_) % lanes == 0)
            first_packed_ += width_at(first_packed_);
        // A few rows at a time, so that the source is read along its memory.
        const int64_t band = b.has_dense_rows() ? 8 : b.rows;
        for (int64_t row = 0; row < b.rows && first_packed_ < b.cols; row += band)
            for (int64_t col = first_packed_; col < b.cols; col += width_at(col)) {
                const Matrix<T> from = b.block({row, std::min(b.rows, row + band)}, {col, col + width_at(col)});
                const int64_t width = round_up(from.cols, lanes);
                T* const to = packed(col) + row * width;
                // Stale memory in the spare lanes could be denormal, and slow.
                for (int64_t i = 1; i <= from.rows && width != from.cols && !masks_are_free; ++i)
                    Lanes<T>(0).store(to + i * width - lanes);
                copy_matrix<T>({to, from.rows, from.cols, width, 1}, from);
            }
    }

    void select(int64_t col, Tile<T>& tile) const {
        tile.cols = width_at(col);
        tile.b = col < first_packed_ ? b_.at(0, col) : packed(col);
        tile.b_depth_step = col < first_packed_ ? b_.row_step : round_up(tile.cols, Lanes<T>::size);
    }

    /// A tile of one vector has too few sums to keep the multipliers busy, so 4 + 1 is cut as 3 + 2.
    static int64_t width_of_next(int64_t left) {
        const int64_t over = left - tile_cols<T>;
        return over <= 0                                    ? left
               : tile_vectors > 2 && over <= Lanes<T>::size ? tile_cols<T> - Lanes<T>::size
                                                            : tile_cols<T>;
    }

private:
    int64_t width_at(int64_t col) const { return width_of_next(b_.cols - col); }
    T* packed(int64_t col) const { return memory_ + (col - first_packed_) * b_.rows; }

    Matrix<T> b_;
    T* memory_;
    int64_t first_packed_ = 0;
};

/// For blocks that are in cache. `b` stands for that of the product, whose a may be a packed copy of `source`.
template <class T>
[[gnu::noinline]] void multiply_blocks(const Product<T>& p, const Panels<T>& b, const Matrix<T>& source) {
    const Matrix<T>&c = p.c, &a = p.a;
    const Upcoming upcoming(source);
    Tile<T> tile;
    tile.depth = a.cols;
    tile.a_row_step = a.row_step;
    tile.a_depth_step = a.col_step;
    tile.c_row_step = c.row_step;
    NextCompanions<T> companions(p);
    Addend<T> addend(p.bias);
    tile.addend_row_step = addend.row_step;
    tile.addend_vector_step = addend.vector_step;
    for (int64_t row = 0, finished = 0; row < c.rows; row += tile.rows) {
        tile.rows = rows_of_next_tile(c.rows - row);
        tile.a = a.at(row, 0);
        const bool fetches = row < upcoming.end;
        tile.upcoming = source.at(row, 0) + (fetches ? upcoming.lead : 0);
        tile.upcoming_step = fetches ? upcoming.step : 0;
        Fetching<T> fetching = companions.after(row + tile.rows);
        for (int64_t col = 0; col < c.cols; col += tile.cols) {
            if (col > 0) fetching.assign(tile);
            b.select(col, tile);
            tile.c = c.at(row, col);
            addend.move_to(row, tile.rows, col);
            tile.addend = addend.data;
            p.arithmetic->tile(tile);
        }
        const int64_t done = row + tile.rows;
        if (p.epilogue && (done == c.rows || (done - finished) * c.cols >= least_finished))
            p.finish(c.block({std::exchange(finished, done), done}, {0, c.cols}));
    }
}

template <class T>
int64_t span_bytes(Matrix<T> m) {
    return (m.at(m.rows - 1, m.cols - 1) - m.data) * int64_t{sizeof(T)};
}

/// Whether going down a matrix by `step` elements is as quick as going through a packed copy. It is not if the lines
/// fall in few of the cache's sets, or each in a new page.
template <class T>
bool steps_well(int64_t step) {
    const int64_t bytes = step * sizeof(T);
    return bytes <= 256 || (bytes % 256 != 0 && bytes < 4096);
}

/// Needs dense rows in c, and a depth above zero.
template <class T>
void gemm_by_tiles(const Product<T>& p) {
    const int64_t rows = p.c.rows, cols = p.c.cols, depth = p.a.cols;
    // Small matrices need no blocks and no copies, and working that out would take longer than the product.
    T few[1024];
    if (span_bytes(p.a) < first_level_bytes && depth * round_up(cols, Lanes<T>::size) <= std::ssize(few))
        return multiply_blocks(p, Panels<T>(p.b, p.b.has_dense_rows(), few), p.a);
    const bool b_is_small = span_bytes(p.b) <= packed_b_bytes;
    // With few rows to use it, a large B streams from memory, a few of its rows at a time.
    const bool b_streams = p.b.has_dense_rows() && !b_is_small && rows <= 2 * tile_rows && cols > tile_cols<T>;
    // The tiles of integers have two rows, and so read B three times as often.
    const bool b_is_reread = p.arithmetic->integer && rows > 2 * tile_rows;
    const bool b_in_place =
        p.b.has_dense_rows() && !b_is_reread && (b_is_small || b_streams || steps_well<T>(p.b.row_step));
    // A copy that one tile alone would read cannot repay itself, unless it brings A from memory in a better order.
    const int64_t a_cached_bytes = cols <= tile_cols<T> && depth <= 128 ? packed_b_bytes : first_level_bytes;
    const bool a_in_place =
        p.a.has_dense_rows() || depth <= 16 || span_bytes(p.a) < a_cached_bytes || steps_well<T>(p.a.col_step);
    const int64_t block_depth = even_block(depth, b_streams ? 32 : max_block_depth, 16);
    const int64_t most_cols = packed_b_bytes / sizeof(T) / block_depth / tile_cols<T> * tile_cols<T>;
    const int64_t block_cols = even_block(cols, most_cols, tile_cols<T>);
    const int64_t block_rows = a_in_place ? rows : packed_a_rows;
    const int64_t a_step = spread_step(block_depth);
    static_assert(packed_b_bytes + packed_a_rows * (max_block_depth + 16) * sizeof(T) <= packing_bytes);
    T *const packed_b = workspace_at<T>(0), *const packed_a = workspace_at<T>(packed_b_bytes);

    for (int64_t col = 0; col < cols; col += block_cols)
        for (int64_t k = 0; k < depth; k += block_depth) {
            Product<T> slab = p.part({0, rows}, up_to(cols, col, block_cols), up_to(depth, k, block_depth));
            if (k > 0) slab.bias = slab.c;
            const Panels<T> b(slab.b, b_in_place, packed_b);
            for (int64_t row = 0; row < rows; row += block_rows) {
                Product<T> part = slab.block(up_to(rows, row, block_rows), {0, slab.c.cols});
                const Matrix<T> source = part.a;
                if (!a_in_place) copy_matrix(part.a = {packed_a, source.rows, source.cols, a_step, 1}, source);
                multiply_blocks(part, b, source);
            }
        }
}

/// For a c with dense columns: computes blocks with dense rows, and turns each while it is in cache.
template <class T>
void gemm_turned(void (*gemm)(const Product<T>&), const Product<T>& p) {
    constexpr int64_t capacity = (detail::workspace_bytes - packing_bytes) / sizeof(T);
    const int64_t block_rows = even_block(p.c.rows, 1024, 16);
    const int64_t most_cols = std::min<int64_t>(1024, (capacity / block_rows - 32) / tile_cols<T> * tile_cols<T>);
    const int64_t block_cols = even_block(p.c.cols, most_cols, tile_cols<T>), step = spread_step(block_cols);
    T* const memory = workspace_at<T>(packing_bytes);
    for (int64_t row = 0; row < p.c.rows; row += block_rows)
        for (int64_t col = 0; col < p.c.cols; col += block_cols) {
            Product<T> part = p.block(up_to(p.c.rows, row, block_rows), up_to(p.c.cols, col, block_cols));
            const Matrix<T> target = std::exchange(part.c, {memory, part.c.rows, part.c.cols, step, 1});
            part.epilogue = nullptr;
            gemm(part);
            copy_matrix(target, part.c);
            p.finish(target);
        }
}

} // namespace REEL_ARCH
} // namespace reel::cpu
