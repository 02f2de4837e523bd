// Winograd's transforms of all the tiles of some images.
#pragma once

#include <reel/cpu/conv/images.hpp>
#include <reel/cpu/conv/winograd_maps.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {
namespace conv {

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
    Planes(Room<T>& room, int points, int64_t rows, int64_t channels, int spare = 0)
        : row_step(round_up(channels, Lanes<T>::size)), plane_step(spread_step(rows * row_step)) {
        data = room.for_count((points + spare) * plane_step) + spare * plane_step;
    }
    T* operator[](int point) const { return data + point * plane_step; }
    Planes from(int64_t row, int64_t channel) const {
        Planes result = *this;
        result.data += row * row_step + channel;
        return result;
    }
};

/// Transforms the squares of `images`, which has dense channels, that start `side` apart.
template <class Map, class T>
[[gnu::noinline]] void to_planes(const Planes<T>& planes, const Images<T>& images, int64_t side) {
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
