// What the kernels of pooling and interpolation share. Their vectors run along the channels of a pixel, so row-major
// images are turned, a band of rows of some planes at a time, into the first-level cache and back.
#pragma once

#include <reel/base/resizing.hpp>
#include <reel/cpu/patch.hpp>
#include <reel/cpu/run_sums.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

using detail::AxisResizing;
using detail::Reach;
using detail::Resizing;

/// For each position of the result along one axis, the positions that it reads.
class Reaches {
public:
    /// `T` is the elements' type. Transposed, an input reaches the outputs that take it; there must be no dilation.
    template <class T>
    [[gnu::noinline]] Reaches(const AxisResizing& axis, bool transposed, T)
        : size(transposed ? axis.inputs : axis.outputs), sources(transposed ? axis.outputs : axis.inputs),
          step(axis.dilation), reaches_(size) {
        if (transposed) std::memset(reaches_.data(), 0, size * sizeof(Reach));
        for (int output = 0; output < axis.outputs; ++output) {
            const Reach reach = axis.reach<T>(output);
            if (!transposed) reaches_[output] = reach;
            for (int input = reach.first; transposed && input < reach.first + reach.count; ++input)
                if (reaches_[input].count++ == 0) reaches_[input].first = output;
        }
        for (int64_t i = 0; i < size; ++i) longest = std::max<int64_t>(longest, reaches_[i].count);
    }

    const Reach* data() const { return reaches_.data(); }

    /// All that `positions` read lies in this.
    Range covering(Range positions) const {
        Range all{sources, 0};
        for (int64_t i = positions.begin; i < positions.end; ++i)
            if (const auto [first, count] = reaches_[i]; count > 0)
                all = {std::min<int64_t>(all.begin, first), std::max(all.end, first + (count - 1) * step + 1)};
        return all.size() > 0 ? all : Range{0, 0};
    }

    int64_t size, sources, step, longest = 0;

private:
    Scratch<Reach> reaches_;
};

/// Some rows of the result for some channels, which are last in memory.
template <class T>
struct Band {
    /// The first of `rows`.
    T* to;
    /// Row `first_source` of the source.
    const T* from;
    Range rows;
    int64_t first_source, channels;
    /// The number of planes before these channels. Arrays that only kernels read keep each such block channels-last.
    int64_t plane;
};

/// Calls `f(i, count)` for each vector of a pixel's channels. If one vector holds them all, the compiler had better
/// know: what is left of the loop would cost more than its body.
template <bool narrow, class T, class F>
REEL_INLINE void for_channels(int64_t channels, const F& f) {
    if constexpr (narrow) {
        if (channels < 1 || channels >= Lanes<T>::size) __builtin_unreachable();
        f(0, channels);
    } else {
        for_vectors<T>(channels, f);
    }
}

/// How many planes go into a Band.
template <class T>
int64_t planes_in_block(const View& out, const View& in, bool channels_last) {
    const int64_t larger = std::max(out.shape[2] * out.shape[3], in.shape[2] * in.shape[3]);
    return channels_last ? out.shape[1] : round_up((8 << 10) / size_of(out.dtype) / larger + 1, Lanes<T>::size);
}

/// Each thread gets consecutive images.
template <class T>
[[gnu::noinline]] void for_bands(const View& out, const View& in, const Reaches& rows, bool channels_last,
                                 FunctionRef<const Band<T>&> kernel) {
    constexpr int64_t lanes = Lanes<T>::size, cached = (16 << 10) / sizeof(T);
    const int64_t planes = out.shape[0] * out.shape[1], width = out.shape[3], source_width = in.shape[3];
    const int64_t area = rows.size * width, source_area = rows.sources * source_width;
    const int64_t larger = std::max(area, source_area);
    const int64_t block = planes_in_block<T>(out, in, channels_last);
    // Neighbouring bands turn the rows that they share twice, so a band is long if those are many.
    const int64_t shared = rows.longest * rows.step * rows.size / rows.sources;
    const int64_t band = channels_last ? rows.size : std::max(cached * rows.size / (block * larger) + 1, 2 * shared);
    const int64_t grain = ceil_div(grain_elements * rows.size, std::max(std::min(block, planes), lanes) * larger);
    parallel_for(ceil_div(planes, block) * rows.size, grain, [&](Range range) {
        for (int64_t at = range.begin; at < range.end;) {
            const int64_t plane = at / rows.size * block, first = at % rows.size;
            const int64_t count = std::min({band, rows.size - first, range.end - at});
            const int64_t channels = std::min(block, planes - plane);
            const Range own{first, first + count};
            T* const to = out.as<T>() + plane * area;
            T* const from = in.as<T>() + plane * source_area;
            at += count;
            if (channels_last || channels == 1) {
                kernel({to + first * width * channels, from, own, 0, channels, plane});
                continue;
            }
            const Range read = rows.covering(own);
            const int64_t pixels = count * width, source_pixels = read.size() * source_width;
            const Scratch<T> result(pixels * channels), source(source_pixels * channels + 1);
            const auto laid_out = [](T* data, int64_t plane_step, int64_t pixel_step) {
                return Operand{reinterpret_cast<std::byte*>(data), plane_step, pixel_step, dtype_of<T>};
            };
            if (source_pixels > 0)
                transfer(laid_out(source.data(), 1, channels),
                         laid_out(from + read.begin * source_width, source_area, 1), channels, source_pixels);
            kernel({result.data(), source.data(), own, read.begin, channels, plane});
            transfer(laid_out(to + first * width, area, 1), laid_out(result.data(), 1, channels), channels, pixels);
        }
    });
}

} // namespace REEL_ARCH
} // namespace reel::cpu
