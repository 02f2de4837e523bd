// Winograd's method mixes the pixels of a tile, so a NaN, or the rounding error of a huge value, would reach outputs
// that do not depend on it. Tiles that show signs of either are computed again, directly.
#pragma once

#include <reel/cpu/conv/layer.hpp>
#include <reel/cpu/conv/winograd_tiles.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {
namespace conv {

/// The tiles of a batch, counted as pixels are.
struct Tiling {
    int64_t side, height, width, rows, cols, count;

    template <class T>
    Tiling(const Images<T>& images, int64_t tile_side)
        : side(tile_side), height(images.height), width(images.width), rows(ceil_div(height, side)),
          cols(ceil_div(width, side)), count(images.count * rows * cols) {}

    /// The pixels of a box of tiles, which may reach outside the images.
    Box whole(const Box& tiles) const {
        return {tiles.images,
                {tiles.rows.begin * side, tiles.rows.end * side},
                {tiles.cols.begin * side, tiles.cols.end * side}};
    }
    Box inside(const Box& tiles) const {
        const Box box = whole(tiles);
        return {box.images, overlap(box.rows, {0, height}), overlap(box.cols, {0, width})};
    }
    /// Covers a range of tiles with boxes of about `most` pixels.
    REEL_ON_DEMAND void cover(Range tiles, int64_t most, FunctionRef<const Box&> f) const {
        Pixels{rows, cols, tiles}(ceil_div(most, side * side), [&](const Box& box) { f(inside(box)); });
    }
};

/// Whether a grid of `probes` x `probes` pixels of `images`, each taken over all channels and images, is finite and of
/// like size. An input that stands out, unless the whole tile depends on it, is seen by one of them and not by another.
/// The corners see every input, except at a stride of 2.
template <int probes, class T>
REEL_INLINE bool is_even(const Images<T>& images) {
    using V = Lanes<T>;
    constexpr T most_squared_ratio = 16 * probes * probes * 64;
    // At a stride of 2, x has tiles of 8, whose probes must be both even and odd to meet every weight.
    const auto place = [](int i, int64_t size) {
        return i == 0 ? 0 : i == probes - 1 ? size - 1 : size > 4 ? 3 : size / 2;
    };
    T total = 0, least = std::numeric_limits<T>::max();
#pragma GCC unroll 9
    for (int i = 0; i < probes * probes; ++i) {
        V squares = 0;
        for (int64_t image = 0; image < images.count; ++image) {
            const T* const pixel = images.at(image, place(i / probes, images.height), place(i % probes, images.width));
            for (int64_t channel = 0; channel < images.channels; channel += V::size) {
                const V value = V::load(pixel + channel, images.channels - channel);
                squares = fma(value, value, squares);
            }
        }
        const T sum = across<Sum>(squares).first();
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

    /// Takes the results of the range's next tiles, and has the layer finish those that are even.
    void judge(const Images<T>& results, const Layer<T>& layer) {
        const int64_t side = tiling_.side, first = judged_;
        const auto for_tiles = [&](const auto& f) {
            judged_ = first;
            for (int64_t image = 0; image < results.count; ++image)
                for (int64_t row = 0; row < results.height; row += side)
                    for (int64_t col = 0; col < results.width; col += side)
                        f(results.part(
                              {{image, image + 1}, up_to(results.height, row, side), up_to(results.width, col, side)}),
                          uneven_[judged_++]);
        };
        bool any = false;
        for_tiles([&](const Images<T>& tile, bool& uneven) {
            any |= uneven = !(layer.down.stride == 1 ? is_even<2>(tile) : is_even<3>(tile));
        });
        any_ |= any;
        if (!any) return layer.finish(results);
        for_tiles([&](const Images<T>& tile, bool uneven) {
            if (!uneven) layer.finish(tile);
        });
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
