// Resizes images a band of rows at a time. A band has as many rows as a vector has lanes, and is transposed after the
// vertical pass, so that the horizontal pass too works on whole vectors, whatever the scale and the channels.
#pragma once

#include <reel/cpu/image_planes.hpp>
#include <reel/cpu/resize_taps.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// The first min(count, size) elements, as lanes of T.
template <class T, class Element>
REEL_INLINE Lanes<T> load_widened(const Element* from, int64_t count) {
    if constexpr (std::is_same_v<T, Element>) {
        return Lanes<T>::load(from, count);
    } else {
        Element part[Lanes<T>::size] = {};
        if (count < Lanes<T>::size) from = static_cast<Element*>(std::memcpy(part, from, count));
#if XSIMD_WITH_AVX512F
        return xsimd::to_float(xsimd::batch<std::int32_t>(
            _mm512_maskz_cvtepu8_epi32(0xffff, _mm_loadu_si128(reinterpret_cast<const __m128i*>(from)))));
#elif XSIMD_WITH_AVX2
        return xsimd::to_float(xsimd::batch<std::int32_t>(_mm256_cvtepu8_epi32(_mm_loadu_si64(from))));
#else
        return xsimd::batch<T>::load_unaligned(from);
#endif
    }
}

/// Reads elements of type `In`, and computes in T.
template <class T, class In>
class BandResizer {
public:
    using V = Lanes<T>;
    static constexpr int64_t band = V::size;

    /// `to` has the depth of `from`, or 1 to have the channels one after another.
    BandResizer(const Taps<T>& down, const Taps<T>& across, const Planes& from, const Planes& to)
        : down_(down), across_(across), depth_(from.depth), pixels_(to.cols), pixel_step_(to.depth),
          channel_step_(to.depth == depth_ ? 1 : pixels_), columns_(round_up(from.cols * depth_, band)),
          results_(pixels_ * depth_) {}

    /// Vector i holds element i of the `rows` of the resized plane, plus `bias`. It lasts until the next call.
    V* columns(Matrix<In> from, Range rows, T bias) const {
        // The last step overlaps the one before, which costs less than partial loads.
        const int64_t step = from.cols >= 4 * band ? 4 * band : band;
        for (int64_t next = 0; next < from.cols; next += step) {
            const int64_t col = std::clamp<int64_t>(from.cols - step, 0, next);
            step > band ? sum_rows<4>(from, rows, col, band) : sum_rows<1>(from, rows, col, from.cols);
        }
        if (depth_ == 3) sum_columns<3>(0, bias);
        for (int64_t channel = 0; depth_ != 3 && channel < depth_; ++channel) sum_columns<1>(channel, bias);
        return results_.data();
    }

private:
    /// For `vectors` vectors from `col` on, each of `count` elements or more.
    template <int vectors>
    REEL_INLINE void sum_rows(Matrix<In> from, Range rows, int64_t col, int64_t count) const {
        V squares[vectors][band];
        for (int64_t i = 0; i < band; ++i) {
            V sums[vectors] = {};
            const Range sources = i < rows.size() ? down_.range(rows.begin + i) : Range{0, 0};
            const T* const weights = down_.weights(std::min(rows.begin + i, rows.end - 1));
            for (int64_t tap = 0; tap < sources.size(); ++tap) {
                const V weight = weights[tap];
                const In* const row = from.data + (sources.begin + tap) * from.row_step + col;
                // The processor cannot follow so many rows at once.
                prefetch(row, 2 * vectors * band, sizeof(In));
#pragma GCC unroll 4
                for (int v = 0; v < vectors; ++v)
                    sums[v] = fma(weight, load_widened<T>(row + v * band, count), sums[v]);
            }
#pragma GCC unroll 4
            for (int v = 0; v < vectors; ++v) squares[v][i] = sums[v];
        }
        for (int v = 0; v < vectors; ++v) {
            V square[band];
#pragma GCC unroll 16
            for (int64_t i = 0; i < band; ++i) square[i] = squares[v][i];
            transpose_registers(square);
            V* const target = columns_.data() + col + v * band;
#pragma GCC unroll 16
            for (int64_t i = 0; i < band; ++i) target[i] = square[i];
        }
    }

    template <int channels>
    void sum_columns(int64_t first_channel, T bias) const {
        const int64_t depth = depth_, pixels = pixels_, pixel_step = pixel_step_, channel_step = channel_step_;
        V* target = results_.data() + first_channel * channel_step;
        for (int64_t pixel = 0; pixel < pixels; ++pixel, target += pixel_step) {
            const Range sources = across_.range(pixel);
            const T* const weights = across_.weights(pixel);
            const V* column = columns_.data() + sources.begin * depth + first_channel;
            V sums[channels];
#pragma GCC unroll 3
            for (int c = 0; c < channels; ++c) sums[c] = bias;
            for (int64_t tap = 0; tap < sources.size(); ++tap, column += depth) {
#pragma GCC unroll 3
                for (int c = 0; c < channels; ++c) sums[c] = fma(V(weights[tap]), column[c], sums[c]);
            }
#pragma GCC unroll 3
            for (int c = 0; c < channels; ++c) target[c * channel_step] = sums[c];
        }
    }

    const Taps<T>&down_, &across_;
    int64_t depth_, pixels_, pixel_step_, channel_step_;
    Scratch<V> columns_, results_;
};

/// Writes a band from its `columns`. Those for u8 must lie in [0, 256), and are rounded down.
template <class T, class Out>
void store_band(Matrix<Out> to, Lanes<T>* columns) {
    constexpr int64_t band = Lanes<T>::size;
    if constexpr (std::is_same_v<T, Out>) {
        copy_transposing(to, {reinterpret_cast<T*>(columns), to.rows, to.cols, 1, band});
    } else {
        // Four columns share a 32-bit word, which leaves a quarter as much to transpose.
        using Words = xsimd::batch<std::int32_t>;
        for (int64_t col = 0; col < to.cols; col += 4 * band) {
            const int64_t count = std::min(4 * band, to.cols - col);
            Lanes<T> square[band];
            for (int64_t i = 0; i < band; ++i) {
                Words word(0);
#pragma GCC unroll 4
                for (int byte = 0; byte < 4; ++byte)
                    word |= xsimd::to_int(columns[col + std::min(4 * i + byte, count - 1)].batch) << 8 * byte;
                square[i] = Lanes<T>::from_bits(word.data);
            }
            transpose_registers(square);
            for (int64_t row = 0; row < to.rows; ++row)
                store_part(to.at(row, col), xsimd::bitwise_cast<Out>(square[row].batch), count);
        }
    }
}

/// For u8, f32 and f64. With `adjoint`, `out` has the stretches' source size, and `x` their resized size.
/// `out` may have planes where `x` is interleaved.
template <class Element>
void resize_filtered(const View& out, const View& x, ImageAxes axes, Stretch down, Stretch across, bool adjoint) {
    using T = std::conditional_t<std::is_floating_point_v<Element>, Element, float>;
    constexpr int64_t band = Lanes<T>::size;
    constexpr T rounding = std::is_floating_point_v<Element> ? 0 : 0.5;
    const Planes to(out, axes, axes.interleaved(x) && axes.interleaved(out)), from(x, axes, axes.interleaved(x));
    const Taps<T> row_taps(down, adjoint), col_taps(across, adjoint);
    const int64_t bands = ceil_div(to.rows, band), count = to.images() * from.per_image * bands;
    parallel_for(count, 4 * grain_elements * count / (out.numel + x.numel), [&](Range range) {
        const BandResizer<T, Element> resizer(row_taps, col_taps, from, to);
        const int64_t width = to.cols * to.depth;
        for (int64_t i = range.begin; i < range.end; ++i) {
            const int64_t image = i / bands / from.per_image, plane = i / bands % from.per_image,
                          top = i % bands * band;
            const Range rows{top, std::min(top + band, to.rows)};
            Lanes<T>* const columns = resizer.columns(from.plane<Element>(image, plane), rows, rounding);
            for (int64_t part = 0; part < from.depth / to.depth; ++part)
                store_band(to.plane<Element>(image, plane + part).block(rows, {0, width}), columns + part * width);
        }
    });
}

/// For the nearest filters. It copies bit patterns, so T only needs to have the elements' size.
template <class T>
void resize_nearest(const View& out, const View& x, ImageAxes axes, Stretch down, Stretch across) {
    const Planes to(out, axes, axes.interleaved(x)), from(x, axes, axes.interleaved(x));
    const int64_t width = to.cols * to.depth;
    const Scratch<int64_t> sources(width);
    for (int64_t col = 0; col < to.cols; ++col)
        for (int64_t c = 0; c < to.depth; ++c) sources[col * to.depth + c] = across.sources(col).begin * to.depth + c;
    parallel_for(out.numel / width, grain_elements / width, [&](Range range) {
        for (int64_t i = range.begin; i < range.end; ++i) {
            const int64_t image = i / to.rows / to.per_image, plane = i / to.rows % to.per_image, row = i % to.rows;
            T* const target = to.plane<T>(image, plane).at(row, 0);
            const T* const source = from.plane<T>(image, plane).at(down.sources(row).begin, 0);
            const int64_t* const picks = sources.data();
#pragma GCC unroll 4
            for (int64_t col = 0, end = width; col < end; ++col)
                std::memcpy(target + col, source + picks[col], sizeof(T));
        }
    });
}

} // namespace REEL_ARCH
} // namespace reel::cpu
