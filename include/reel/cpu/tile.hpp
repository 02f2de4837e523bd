// The register tile: a few rows by a few vectors of C = addend + A B stay in registers for the whole sum.
#pragma once

#include <reel/cpu/matrix.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

inline constexpr int tile_rows = 6;
/// Leaves registers for one row of B and one element of A.
inline constexpr int tile_vectors = vector_registers / 8;
template <class T>
inline constexpr int64_t tile_cols = tile_vectors * Lanes<T>::size;

/// A tile of two rows has too few sums to keep the multipliers busy, so 6 + 2 rows are cut as 4 + 4.
inline int64_t rows_of_next_tile(int64_t left) {
    return left == 7 || left == 8 ? 4 : std::min<int64_t>(tile_rows, left);
}

template <class T>
struct Tile {
    int64_t rows, cols, depth;
    /// Read one element at a time, so any steps will do.
    const T* a;
    int64_t a_row_step, a_depth_step;
    /// Without `masks_are_free`, read in whole vectors even where `cols` ends within one.
    const T* b;
    int64_t b_depth_step;
    T* c;
    int64_t c_row_step;
    /// Is added to the sums. With a vector step of 0, each row has one vector that serves all columns.
    const T* addend;
    int64_t addend_row_step, addend_vector_step;
    /// Memory that later tiles need: a line of it is asked for at each step of the depth.
    const T* upcoming;
    int64_t upcoming_step;
};

template <class T>
REEL_INLINE Lanes<T> multiply_add(Lanes<T> a, Lanes<T> b, Lanes<T> c) {
    if constexpr (std::is_floating_point_v<T>)
        return fma(a, b, c);
    else
        return a * b + c;
}

/// Vector `v` of a row of `vectors`, of which only the last may be partly there.
template <int vectors, class T>
REEL_INLINE Lanes<T> load_in(const T* from, int v, int64_t last_lanes) {
    return v + 1 < vectors ? Lanes<T>::load(from) : Lanes<T>::load_first(from, last_lanes);
}

template <int vectors, class T>
REEL_INLINE void store_in(Lanes<T> values, T* to, int v, int64_t last_lanes) {
    v + 1 < vectors ? values.store(to) : values.store_first(to, last_lanes);
}

/// One step along the depth: element `k` of each row of A, times one row of B. With `lanewise`, A has an element for
/// each column there.
template <bool lanewise = false, class T, int rows, int vectors>
REEL_INLINE void add_step(Lanes<T> (&sums)[rows][vectors], const T* const (&a)[rows], int64_t k, const T* b,
                          int64_t last_lanes) {
    using V = Lanes<T>;
    V b_row[vectors];
#pragma GCC unroll 4
    for (int v = 0; v < vectors; ++v)
        b_row[v] = masks_are_free ? load_in<vectors>(b + v * V::size, v, last_lanes) : V::load(b + v * V::size);
#pragma GCC unroll 12
    for (int r = 0; r < rows; ++r) {
        const V element = a[r][k];
#pragma GCC unroll 4
        for (int v = 0; v < vectors; ++v)
            if constexpr (lanewise)
                sums[r][v] = fma(load_in<vectors>(a[r] + k + v * V::size, v, last_lanes), b_row[v], sums[r][v]);
            else
                sums[r][v] = multiply_add(element, b_row[v], sums[r][v]);
    }
}

/// Points a tile's rows at what is to be added to them: nothing, a matrix with dense rows, or one value for each row.
template <class T>
class Addend {
public:
    const T* data = spread_[0];
    int64_t row_step = 0, vector_step = 0;

    explicit Addend(const Matrix<T>& source) : source_(source) {
        Lanes<T>(0).store(spread_[0]);
        if (!source.data) return;
        row_step = source.col_step ? source.row_step : Lanes<T>::size;
        vector_step = source.col_step ? Lanes<T>::size : 0;
    }
    REEL_INLINE void move_to(int64_t row, int64_t rows, int64_t col) {
        if (vector_step)
            data = source_.at(row, col);
        else if (source_.data && col == 0)
            for (int64_t r = 0; r < rows; ++r) Lanes<T>(*source_.at(row + r, 0)).store(spread_[r]);
    }

private:
    Matrix<T> source_;
    T spread_[tile_rows][Lanes<T>::size];
};

template <class T, int rows, int vectors>
[[gnu::noinline]] void multiply_tile(const Tile<T>& tile) {
    using V = Lanes<T>;
    const int64_t last_row = tile.rows - 1, last_lanes = tile.cols - (vectors - 1) * V::size;
    // An odd number of rows computes its last one twice.
    const auto row_of = [&](int64_t r) { return r + 1 < rows ? r : last_row; };

    // Too few sums would wait for each other, so such a tile keeps several sets, which take turns along the depth.
    constexpr int sets = std::is_floating_point_v<T> && rows * vectors <= 4 ? 2 : 1;
    constexpr bool narrow = vectors <= tile_vectors / 2;
    // Such tiles have loads to spare, and use B too briefly for it to come from cache.
    constexpr bool fetches_b = narrow || (rows == 2 && std::is_floating_point_v<T>);

    V partial[sets][rows][vectors];
    const T* a[rows];
#pragma GCC unroll 8
    for (int r = 0; r < rows; ++r) {
        a[r] = tile.a + row_of(r) * tile.a_row_step;
#pragma GCC unroll 4
        for (int i = 0; i < sets * vectors; ++i) partial[i % sets][r][i / sets] = 0;
    }

    const T *b = tile.b, *upcoming = tile.upcoming;
    const int64_t a_step = tile.a_depth_step, b_step = tile.b_depth_step, upcoming_step = tile.upcoming_step;
    const int64_t b_lead = lead_of<T>(1, b_step);
    for (int64_t left = tile.depth, k = 0; left > 0;) {
#pragma GCC unroll 2
        for (int set = 0; set < sets; ++set, --left, k += a_step, b += b_step, upcoming += upcoming_step) {
            if (left == 0) break;
            __builtin_prefetch(upcoming, 0, narrow ? 3 : 2);
#pragma GCC unroll 4
            for (int v = 0; v < vectors; ++v)
                if (fetches_b) __builtin_prefetch(b + v * V::size + b_lead);
            add_step(partial[set], a, k, b, last_lanes);
        }
    }

    // All loads come before the first store, because the addend may be c itself.
    auto& sums = partial[0];
#pragma GCC unroll 8
    for (int r = 0; r < rows; ++r) {
        const T* const addend = tile.addend + row_of(r) * tile.addend_row_step;
#pragma GCC unroll 4
        for (int v = 0; v < vectors; ++v) {
            if (sets > 1) sums[r][v] = sums[r][v] + partial[sets - 1][r][v];
            sums[r][v] = sums[r][v] + load_in<vectors>(addend + v * tile.addend_vector_step, v, last_lanes);
        }
    }
    T* const c = tile.c;
    const int64_t c_step = tile.c_row_step, c_lead = lead_of<T>(rows, c_step);
#pragma GCC unroll 8
    for (int r = 0; r < rows; ++r) {
        T* const c_row = c + row_of(r) * c_step;
#pragma GCC unroll 4
        for (int v = 0; v < vectors; ++v) {
            __builtin_prefetch(c_row + v * V::size + c_lead);
            store_in<vectors>(sums[r][v], c_row + v * V::size, v, last_lanes);
        }
    }
}

/// Runs the smallest instance that covers the tile. Integers have instances of only two rows, which keep their slower
/// multiplier busy.
template <class T, int vectors = tile_vectors>
void multiply(const Tile<T>& tile) {
    if constexpr (vectors > 1)
        if (tile.cols <= (vectors - 1) * Lanes<T>::size) return multiply<T, vectors - 1>(tile);
    if constexpr (std::is_floating_point_v<T>) {
        if (tile.rows > 4) return multiply_tile<T, 6, vectors>(tile);
        if (tile.rows > 2) return multiply_tile<T, 4, vectors>(tile);
    }
    multiply_tile<T, 2, vectors>(tile);
}

} // namespace REEL_ARCH
} // namespace reel::cpu
