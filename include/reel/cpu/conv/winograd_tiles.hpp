// The transforms of Winograd's F(4x4, 3x3) and F(2x2, 5x5). A tile of outputs, the 6x6 inputs that it reads and the
// weights each become 36 values of a polynomial, between which the convolution is a plain product.
#pragma once

#include <reel/cpu/conv/images.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {
namespace conv {

inline constexpr int patch_side = 6, points = patch_side * patch_side;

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

/// `point` to the power of `exponent`. For the weights it is divided by Lagrange's denominator.
constexpr float factor_at(float point, int exponent, bool of_weights) {
    const double square = point == low ? 0.5 : 2;
    double factor = !of_weights ? 1 : point == low ? -2. / 3 : 1. / 6;
    for (; exponent > 1; exponent -= 2) factor *= square;
    return static_cast<float>(exponent ? factor * point : factor);
}

/// Evaluates a polynomial of `terms` coefficients: an odd number of weights, or an even number of outputs.
template <int terms>
struct Evaluate {
    static constexpr int from = terms, to = patch_side;
    template <class V>
    REEL_INLINE static void map(const V* c, V* p) {
        p[0] = c[0];
        at_both_signs<false>(c, p + 1);
        at_both_signs<true>(c, p + 3);
        p[5] = c[terms - 1];
    }

    template <bool is_high, class V>
    REEL_INLINE static void at_both_signs(const V* c, V* p) {
        constexpr float point = is_high ? high : low, square = factor_at(point, 2, false);
        constexpr float even_factor = factor_at(point, 0, terms % 2), odd_factor = factor_at(point, 1, terms % 2);
        V sums[2] = {c[(terms - 1) / 2 * 2], c[terms / 2 * 2 - 1]};
#pragma GCC unroll 3
        for (int i = terms - 3; i >= 0; --i) sums[i % 2] = fma(sums[i % 2], square, c[i]);
        p[0] = fma(sums[1], odd_factor, sums[0] * even_factor);
        p[1] = fma(sums[1], -odd_factor, sums[0] * even_factor);
    }
};

/// Its transpose, which gives outputs or the gradient of weights.
template <int terms>
struct Collect {
    static constexpr int from = patch_side, to = terms;
    template <int i = 0, class V>
    REEL_INLINE static void map(const V* p, V* c) {
        constexpr float low_factor = factor_at(low, i, terms % 2), high_factor = factor_at(high, i, terms % 2);
        const V lows = i % 2 ? p[1] - p[2] : p[1] + p[2], highs = i % 2 ? p[3] - p[4] : p[3] + p[4];
        const V rest = i == 0 || i + 1 == terms ? fma(highs, high_factor, p[i == 0 ? 0 : 5]) : highs * high_factor;
        c[i] = fma(lows, low_factor, rest);
        if constexpr (i + 1 < terms) map<i + 1>(p, c);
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

/// Transforms the squares of `images`, which has dense channels, that start `side` apart.
template <class Map, class T>
[[gnu::noinline]] void to_planes(const Planes<T>& planes, const Images<T>& images, int64_t side = Map::from) {
    using V = Lanes<T>;
    const int64_t row_step = images.row_step, col_step = images.col_step, plane_step = planes.plane_step;
    T* tile = planes.data;
    for (int64_t image = 0; image < images.count; ++image)
        for (int64_t top = 0; top + Map::from <= images.height; top += side)
            for (int64_t left = 0; left + Map::from <= images.width; left += side, tile += planes.row_step)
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
        for (int64_t top = 0; top < images.height; top += Map::to)
            for (int64_t left = 0; left < images.width; left += Map::to, tile += planes.row_step)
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
