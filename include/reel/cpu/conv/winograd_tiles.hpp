// The transforms of Winograd's F(4x4, 3x3). A tile of 4x4 outputs, the 6x6 inputs that it reads and the 3x3 weights
// each become 36 values of a polynomial, between which the convolution is a plain product.
#pragma once

#include <reel/cpu/conv/images.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {
namespace conv {

inline constexpr int tile_side = 4, patch_side = 6, points = patch_side * patch_side;

/// Along one axis the points are 0, ±low, ±high and infinity. These round half as badly as the usual ±1 and ±2.
inline constexpr float high = std::numbers::sqrt2_v<float>, low = high / 2;

struct FromInputs {
    static constexpr int from = patch_side, to = patch_side;
    template <class V>
    REEL_INLINE static void map(const V* d, V* p) {
        const V low_even = fma(d[2], -2, d[4]), low_odd = fma(d[1], -2, d[3]);
        const V high_even = fma(d[2], -0.5, d[4]), high_odd = fma(d[1], -0.5, d[3]);
        p[0] = fma(d[2], -2.5, d[0] + d[4]);
        p[1] = fma(low_odd, low, low_even);
        p[2] = fma(low_odd, -low, low_even);
        p[3] = fma(high_odd, high, high_even);
        p[4] = fma(high_odd, -high, high_even);
        p[5] = fma(d[3], -2.5, d[1] + d[5]);
    }
};

/// Evaluates a polynomial of `terms` coefficients. For the weights it also divides by Lagrange's denominators.
template <int terms>
struct Evaluate {
    static constexpr int from = terms, to = patch_side;
    static constexpr float low_scale = terms == 3 ? -2.F / 3 : 1, high_scale = terms == 3 ? 1.F / 6 : 1;
    template <class V>
    REEL_INLINE static void map(const V* c, V* p) {
        const V low_even = fma(c[2], 0.5, c[0]) * low_scale, high_even = fma(c[2], 2, c[0]) * high_scale;
        const V low_odd = terms == 3 ? c[1] : fma(c[terms - 1], 0.5, c[1]);
        const V high_odd = terms == 3 ? c[1] : fma(c[terms - 1], 2, c[1]);
        p[0] = c[0];
        p[1] = fma(low_odd, low * low_scale, low_even);
        p[2] = fma(low_odd, -low * low_scale, low_even);
        p[3] = fma(high_odd, high * high_scale, high_even);
        p[4] = fma(high_odd, -high * high_scale, high_even);
        p[5] = c[terms - 1];
    }
};

/// Its transpose, which gives outputs or the gradient of weights.
template <int terms>
struct Collect {
    static constexpr int from = patch_side, to = terms;
    template <class V>
    REEL_INLINE static void map(const V* p, V* c) {
        constexpr float low_scale = Evaluate<terms>::low_scale, high_scale = Evaluate<terms>::high_scale;
        const V low_even = (p[1] + p[2]) * low_scale, low_odd = (p[1] - p[2]) * (low * low_scale);
        const V high_even = (p[3] + p[4]) * high_scale, high_odd = p[3] - p[4];
        c[0] = p[0] + low_even + high_even;
        c[1] = fma(high_odd, high * high_scale, low_odd);
        c[2] = fma(low_even, 0.5, terms == 3 ? fma(high_even, 2, p[5]) : high_even + high_even);
        if constexpr (terms == 4) c[3] = fma(low_odd, 0.5, fma(high_odd, 2 * high, p[5]));
    }
};

/// Maps a square of vectors along both axes, from `load(row, col)` to `store(row, col, vector)`.
template <class Map, class V>
REEL_INLINE void map_square(const auto& load, const auto& store) {
    V half[Map::to][Map::from];
#pragma GCC unroll 6
    for (int row = 0; row < Map::from; ++row) {
        V line[Map::from], mapped[Map::to];
#pragma GCC unroll 6
        for (int col = 0; col < Map::from; ++col) line[col] = load(row, col);
        Map::map(line, mapped);
#pragma GCC unroll 6
        for (int col = 0; col < Map::to; ++col) half[col][row] = mapped[col];
    }
#pragma GCC unroll 6
    for (int col = 0; col < Map::to; ++col) {
        V mapped[Map::to];
        Map::map(half[col], mapped);
#pragma GCC unroll 6
        for (int row = 0; row < Map::to; ++row) store(row, col, mapped[row]);
    }
}

/// Keeps the compiler from working out all 36 addresses ahead of a loop, for which it has no registers.
template <class T>
REEL_INLINE T* opaque(T* pointer) {
    asm("" : "+r"(pointer));
    return pointer;
}

/// A matrix for each point, with a row for each tile and whole vectors of channels. The points go column by column.
template <class T>
struct Planes {
    T* data;
    int64_t row_step, plane_step;

    /// With room for `spare` further planes before the first.
    Planes(Room<T>& room, int64_t rows, int64_t channels, int spare = 0)
        : row_step(round_up(channels, Lanes<T>::size)), plane_step(spread_step(rows * row_step)) {
        data = room.for_count((points + spare) * plane_step) + spare * plane_step;
    }
    T* operator[](int point) const { return data + point * plane_step; }
};

/// Transforms the squares of `images`, which has dense channels, that start at every fourth row and column.
template <class Map, class T>
[[gnu::noinline]] void to_planes(const Planes<T>& planes, const Images<T>& images) {
    using V = Lanes<T>;
    const int64_t row_step = images.row_step, col_step = images.col_step, plane_step = planes.plane_step;
    T* tile = planes.data;
    for (int64_t image = 0; image < images.count; ++image)
        for (int64_t top = 0; top + Map::from <= images.height; top += tile_side)
            for (int64_t left = 0; left + Map::from <= images.width; left += tile_side, tile += planes.row_step)
                for (int64_t channel = 0; channel < images.channels; channel += V::size) {
                    const int64_t lanes = std::min(V::size, images.channels - channel);
                    const T *next_row = images.at(image, top, left) + channel, *from = nullptr;
                    T* to = tile + channel;
                    map_square<Map, V>(
                        [&](int, int col) __attribute__((always_inline)) {
                            from = opaque(col == 0 ? std::exchange(next_row, next_row + row_step) : from + col_step);
                            return V::load_first(from, lanes);
                        },
                        [&](int, int, V value) __attribute__((always_inline)) {
                            value.store(std::exchange(to, opaque(to + plane_step)));
                        });
                }
}

/// The reverse, for `images` that may end within a tile. It adds to them, or writes with the bias, which may be null.
template <class Map, class T>
[[gnu::noinline]] void from_planes(const Images<T>& images, const Planes<T>& planes, bool adds, const T* bias) {
    using V = Lanes<T>;
    const int64_t row_step = images.row_step, col_step = images.col_step, plane_step = planes.plane_step;
    const T* tile = planes.data;
    for (int64_t image = 0; image < images.count; ++image)
        for (int64_t top = 0; top < images.height; top += tile_side)
            for (int64_t left = 0; left < images.width; left += tile_side, tile += planes.row_step)
                for (int64_t channel = 0; channel < images.channels; channel += V::size) {
                    const int64_t lanes = std::min(V::size, images.channels - channel);
                    const int64_t rows = images.height - top, cols = images.width - left;
                    const V addend = bias ? V::load_first(bias + channel, lanes) : V(0);
                    const T* from = tile + channel;
                    T *next_row = images.at(image, top, left) + channel, *to = nullptr;
                    // The planes go column by column, so rows and columns trade names here.
                    map_square<Map, V>(
                        [&](int, int) __attribute__((always_inline)) {
                            return V::load(std::exchange(from, opaque(from + plane_step)));
                        },
                        [&](int col, int row, V value) __attribute__((always_inline)) {
                            to = opaque(col == 0 ? std::exchange(next_row, next_row + row_step) : to + col_step);
                            if (row < rows && col < cols)
                                (value + (adds ? V::load_first(to, lanes) : addend)).store_first(to, lanes);
                        });
                }
}

} // namespace conv
} // namespace REEL_ARCH
} // namespace reel::cpu
