// Winograd's method mixes the pixels of a tile, so a NaN, or the rounding error of a huge value, would reach outputs
// that do not depend on it. Tiles that show signs of either are computed again, directly.
#pragma once

#include <reel/cpu/conv/winograd_tiles.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {
namespace conv {

/// The tiles of a batch, counted as pixels are.
struct Tiling {
    int64_t height, width, rows, cols, count;

    template <class T>
    explicit Tiling(const Images<T>& images)
        : height(images.height), width(images.width), rows(ceil_div(height, tile_side)),
          cols(ceil_div(width, tile_side)), count(images.count * rows * cols) {}

    /// The pixels of a box of tiles, and a further `margin` after them, moved up and left.
    static Box whole(const Box& tiles, int64_t margin = 0, int64_t up = 0, int64_t left = 0) {
        const auto along = [&](Range r, int64_t by) {
            return shifted({r.begin * tile_side, r.end * tile_side + margin}, -by);
        };
        return {tiles.images, along(tiles.rows, up), along(tiles.cols, left)};
    }
    Box inside(const Box& tiles) const {
        const Box box = whole(tiles);
        return {box.images, overlap(box.rows, {0, height}), overlap(box.cols, {0, width})};
    }
    /// Covers a range of tiles with boxes of about `most` pixels.
    REEL_ON_DEMAND void cover(Range tiles, int64_t most, FunctionRef<const Box&> f) const {
        Pixels{rows, cols, tiles}(ceil_div(most, tile_side) / tile_side, [&](const Box& box) { f(inside(box)); });
    }
};

/// Whether the four corners of `images`, each taken over all channels and images, are finite and of like size. Whatever
/// input stands out is seen by one corner of its tile and not by another.
template <class T>
REEL_INLINE bool is_even(const Images<T>& images) {
    using V = Lanes<T>;
    constexpr T most_squared_ratio = 64 * 64;
    V squares[4] = {0, 0, 0, 0};
    for (int64_t image = 0; image < images.count; ++image)
        for (int64_t channel = 0; channel < images.channels; channel += V::size) {
#pragma GCC unroll 4
            for (int i = 0; i < 4; ++i) {
                const T* const corner = images.at(image, i / 2 * (images.height - 1), i % 2 * (images.width - 1));
                const V value = V::load(corner + channel, images.channels - channel);
                squares[i] = fma(value, value, squares[i]);
            }
        }
    T total = 0, least = std::numeric_limits<T>::max();
#pragma GCC unroll 4
    for (const V& corner : squares) {
        const T sum = across<Sum>(corner).first();
        total += sum;
        least = std::min(least, sum);
    }
    return total / most_squared_ratio <= least && total <= std::numeric_limits<T>::max();
}

/// The region of those among a range of tiles that are not even.
template <class T>
class UnevenTiles {
public:
    UnevenTiles(const Tiling& tiling, Range tiles) : tiling_(tiling), first_(tiles.begin), uneven_(tiles.size()) {}

    /// Takes the results of the range's next tiles.
    void judge(const Images<T>& results) {
        for (int64_t image = 0; image < results.count; ++image)
            for (int64_t row = 0; row < results.height; row += tile_side)
                for (int64_t col = 0; col < results.width; col += tile_side) {
                    const Box tile{{image, image + 1},
                                   up_to(results.height, row, tile_side),
                                   up_to(results.width, col, tile_side)};
                    any_ |= uneven_[judged_++] = !is_even(results.part(tile));
                }
    }
    bool any() const { return any_; }

    void operator()(int64_t most, FunctionRef<const Box&> f) const {
        for (int64_t begin = 0, end = 0; begin < judged_; begin = ++end) {
            while (end < judged_ && uneven_[end]) ++end;
            tiling_.cover(shifted({begin, end}, first_), most, f);
        }
    }

private:
    const Tiling& tiling_;
    int64_t first_, judged_ = 0;
    Scratch<bool> uneven_;
    bool any_ = false;
};

} // namespace conv
} // namespace REEL_ARCH
} // namespace reel::cpu
