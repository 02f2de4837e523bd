// The register tile for a matrix that exists only as two tables: A(row, k) is `a[a_rows[row] + a_depths[k]]`. With the
// offsets of pixels in one table and those of a kernel's taps in the other, a product is a convolution.
#pragma once

#include <reel/cpu/conv/ahead.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {
namespace conv {

/// The offsets of the points of a grid with three axes, the last the fastest.
template <class T>
class Offsets {
public:
    struct Axis {
        int64_t count = 1, step = 0;
        bool operator==(const Axis&) const = default;
    };

    /// Valid until the next call. Most boxes ask for what the one before did, which costs nothing.
    [[gnu::noinline]] const int64_t* of(Axis inner, Axis middle = {}, Axis outer = {}) {
        if (table_ && inner == inner_ && middle == middle_ && outer == outer_) return table_;
        int64_t* next = table_ = room_.for_count(inner.count * middle.count * outer.count);
        for (int64_t i = 0; i < outer.count; ++i)
            for (int64_t j = 0; j < middle.count; ++j)
                for (int64_t k = 0; k < inner.count; ++k) *next++ = i * outer.step + j * middle.step + k * inner.step;
        inner_ = inner;
        middle_ = middle;
        outer_ = outer;
        return table_;
    }
    const int64_t* of_pixels(const Images<T>& images) {
        return of({images.width, images.col_step}, {images.height, images.row_step}, {images.count, images.image_step});
    }

private:
    /// Dependent on T, so that only programs that convolve instantiate it.
    Room<detail::Deferred<int64_t, T>> room_;
    int64_t* table_ = nullptr;
    Axis inner_, middle_, outer_;
};

/// C = bias + A B, or C += A B. Rows of C may overlap when they are added to.
template <class T>
struct Gathered {
    int64_t rows, depth;
    const T* a;
    const int64_t *a_rows, *a_depths;
    T* c;
    const int64_t* c_rows;
    bool adds = false;
    /// Each column has its own A, one element further on: a depthwise convolution.
    bool lanewise = false;
    /// One for each column, or null.
    const T* bias = nullptr;
    /// Or null.
    Ahead<T>* ahead = nullptr;
};

/// Of `panel`, only the columns and B count.
template <class T, int rows, int vectors, bool lanewise>
[[gnu::noinline]] void multiply_rows(const Gathered<T>& p, const Tile<T>& panel) {
    using V = Lanes<T>;
    const int64_t last_lanes = panel.cols - (vectors - 1) * V::size;
    for (int64_t next = 0; next < p.rows; next += rows) {
        // The last tile computes its last row again and again, and stores it once.
        const int64_t count = p.rows - next;
        if (p.ahead) p.ahead->fetch(rows);
        V sums[rows][vectors];
        const T* a[rows];
#pragma GCC unroll 12
        for (int r = 0; r < rows; ++r) {
            a[r] = p.a + p.a_rows[next + std::min<int64_t>(r, count - 1)];
#pragma GCC unroll 4
            for (int v = 0; v < vectors; ++v) sums[r][v] = 0;
        }
        const T* b = panel.b;
        const int64_t *k = p.a_depths, *const end = k + p.depth;
        do {
            add_step<lanewise>(sums, a, *k, b, last_lanes);
            b += panel.b_depth_step;
        } while (++k != end);

        T* const c = p.c;
        const T* const bias = p.bias;
        const bool adds = p.adds;
        const int64_t* const c_rows = p.c_rows + next;
#pragma GCC unroll 12
        for (int r = 0; r < rows; ++r) {
            if (r >= count) break;
            T* const row = c + c_rows[r];
            const T* const addend = adds ? row : bias;
#pragma GCC unroll 4
            for (int v = 0; v < vectors; ++v) {
                if (addend) sums[r][v] = sums[r][v] + load_in<vectors>(addend + v * V::size, v, last_lanes);
                store_in<vectors>(sums[r][v], row + v * V::size, v, last_lanes);
            }
        }
    }
}

/// Narrow tiles are taller, as far as there are registers for the addresses of their rows.
constexpr int tallest_tile(int vectors) { return std::min(12, tile_rows * tile_vectors / vectors); }

/// Runs the instance that wastes the fewest rows. f64 has only one for each width, which shortens builds.
template <class T, int vectors = tile_vectors>
void multiply_panel(const Gathered<T>& p, const Tile<T>& panel) {
    if constexpr (vectors > 1)
        if (panel.cols <= (vectors - 1) * Lanes<T>::size) return multiply_panel<T, vectors - 1>(p, panel);
    // Five rows suit kernels of 9, 25 and 49 taps.
    if (p.lanewise) return multiply_rows<T, 5, vectors, true>(p, panel);
    constexpr int tall = tallest_tile(vectors), middle = tall * 5 / 6, low = tall * 2 / 3;
    if constexpr (std::is_same_v<T, float>) {
        const auto cost = [&](int64_t height) { return ceil_div(p.rows, height) * (4 * height + 1); };
        if (cost(low) < std::min(cost(middle), cost(tall))) return multiply_rows<T, low, vectors, false>(p, panel);
        if (cost(tall) < cost(middle)) return multiply_rows<T, tall, vectors, false>(p, panel);
    }
    multiply_rows<T, middle, vectors, false>(p, panel);
}

template <class T>
[[gnu::noinline]] void multiply(const Gathered<T>& p, const Panels<T>& b, int64_t cols) {
    Tile<T> panel;
    for (int64_t col = 0; col < cols; col += panel.cols) {
        b.select(col, panel);
        Gathered<T> part = p;
        part.c += col;
        if (p.bias) part.bias += col;
        if (p.lanewise) part.a += col;
        multiply_panel(part, panel);
    }
}

/// For a B with dense rows, which is read where it is if tiles can.
template <class T>
void multiply(const Gathered<T>& p, const Matrix<T>& b, Room<T>& room) {
    multiply(p, Panels<T>(b, true, masks_are_free ? nullptr : room.for_count(b.rows * tile_cols<T>)), b.cols);
}

/// c = a b for contiguous matrices whose rows are one vector. All of b stays in registers.
template <class T>
[[gnu::noinline]] void multiply_vectors(T* c, const T* a, const T* b, int64_t rows, Ahead<T>* ahead) {
    using V = Lanes<T>;
    constexpr int size = V::size, together = vector_registers / 4;
    V b_rows[size];
#pragma GCC unroll 16
    for (int k = 0; k < size; ++k) b_rows[k] = V::load(b + k * size);
    const auto add_rows = [&]<int count>() __attribute__((always_inline)) {
        V sums[count];
#pragma GCC unroll 16
        for (int k = 0; k < size; ++k)
#pragma GCC unroll 8
            for (int r = 0; r < count; ++r)
                sums[r] = k == 0 ? a[r * size] * b_rows[0] : fma(V(a[r * size + k]), b_rows[k], sums[r]);
#pragma GCC unroll 8
        for (int r = 0; r < count; ++r) sums[r].store(c + r * size);
        a += count * size, c += count * size;
    };
    for (; rows >= together; rows -= together) {
        if (ahead) ahead->fetch(together);
        add_rows.template operator()<together>();
    }
    for (; rows > 0; --rows) add_rows.template operator()<1>();
}

/// For a contiguous B whose rows are whole vectors.
template <class T>
void multiply_whole(Gathered<T> p, const T* b, int64_t cols) {
    Tile<T> panel;
    panel.b_depth_step = cols;
    for (int64_t col = 0; col < cols; col += tile_cols<T>, p.c += tile_cols<T>) {
        panel.b = b + col;
        panel.cols = std::min(tile_cols<T>, cols - col);
        multiply_panel(p, panel);
    }
}

} // namespace conv
} // namespace REEL_ARCH
} // namespace reel::cpu
