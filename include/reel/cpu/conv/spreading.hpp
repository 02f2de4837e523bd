// Groups of a few channels would leave most lanes idle. So each pixel is written out once for every channel of a group,
// with that channel in the lanes of all that see it. The sum over those copies is then as in a depthwise layer.
#pragma once

#include <reel/cpu/conv/images.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {
namespace conv {

/// A group has `sources` channels and `targets` channels that see them. `images` holds, with dense channels, the
/// groups of the `wanted` targets. The copies follow each other in a pixel, each in whole vectors.
template <class T>
[[gnu::noinline]] Images<T> spread_groups(const Images<T>& images, int64_t sources, int64_t targets, Range wanted,
                                          Room<T>& room) {
    using V = Lanes<T>;
    using Indices = Lanes<UnsignedFor<T>>;
    const int64_t step = round_up(wanted.size(), V::size);
    Images<T> copies = images;
    copies.channels = sources * step;
    copies = room.like(copies);
    const auto start_of = [&](int64_t lane) {
        return (std::min(wanted.begin + lane, wanted.end - 1) / targets - wanted.begin / targets) * sources;
    };
    for (int64_t first = 0; first < step; first += V::size) {
        const int64_t start = start_of(first), span = start_of(first + V::size - 1) - start + 1;
        UnsignedFor<T> offsets[V::size];
        for (int64_t lane = 0; lane < V::size; ++lane) offsets[lane] = start_of(first + lane) - start;
        const Indices places = Indices::load(offsets), lanes = Indices::from_bits(places.native() % V::size);
        // Nearly always, one load holds what all lanes want.
        for (int64_t load = 0; load < span; load += V::size) {
            const auto is_here = places.native() >= Indices(load).native();
            for (int64_t image = 0; image < images.count; ++image)
                for (int64_t row = 0; row < images.height; ++row) {
                    const T* from = images.at(image, row, 0) + start + load;
                    T* to = copies.at(image, row, 0) + first;
                    for (int64_t col = 0; col < images.width; ++col, from += images.col_step, to += copies.col_step)
                        for (int64_t k = 0; k < sources; ++k) {
                            V values(xsimd::swizzle(V::load_first(from + k, std::min(span - load, V::size)).batch,
                                                    lanes.batch));
                            if (load > 0)
                                values = V::from_bits(is_here ? values.native() : V::load(to + k * step).native());
                            values.store(to + k * step);
                        }
                }
        }
    }
    return copies;
}

} // namespace conv
} // namespace REEL_ARCH
} // namespace reel::cpu
