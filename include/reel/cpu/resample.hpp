// Average pooling, interpolation and their gradients: weighted sums, first of rows and then of the pixels of a row.
#pragma once

#include <reel/cpu/resizing.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// The weighted sum of `count` runs of `length` elements, which lie one after another.
template <class T>
REEL_INLINE void blend_runs(T* to, const T* from, const T* weights, int64_t count, int64_t length, int64_t step) {
    using V = Lanes<T>;
    for (int64_t i = 0; i < length; i += V::size) {
        V total = 0;
        for (int64_t run = 0; run < count; ++run)
            total = fma(V::load(from + run * step + i, length - i), weights[run], total);
        total.store(to + i, length - i);
    }
}

template <class T>
void resample_band(const Band<T>& band, const Reaches<T>& rows, const Reaches<T>& columns) {
    const int64_t channels = band.channels, length = columns.sources * channels, width = columns.size;
    const Scratch<T> blended(length);
    T* to = band.to;
    for (int64_t row = band.rows.begin; row < band.rows.end; ++row) {
        const auto [first, count] = rows.data()[row];
        const T* line = band.from + (count > 0 ? first - band.first_source : 0) * length;
        if (count != 1 || *rows.weights(row) != 1) {
            blend_runs(blended.data(), line, rows.weights(row), count, length, length);
            line = blended.data();
        }
        const Reach* const reaches = columns.data();
        const T* weights = columns.weights(0);
        for (int64_t column = 0, pitch = columns.longest; column < width; ++column, to += channels, weights += pitch)
            blend_runs(to, line + reaches[column].first * channels, weights, reaches[column].count, channels, channels);
    }
}

REEL_ON_DEMAND void resample(const View& out, const View& in, const Resizing& plan) {
    detail::with_floating_type(out.dtype, [&]<class T>(T) {
        const Reaches<T> rows(plan.rows, plan.transposed, true), columns(plan.columns, plan.transposed, true);
        for_bands<T>(out, in, rows, plan.channels_last,
                     [&](const Band<T>& band) { resample_band(band, rows, columns); });
    });
}

} // namespace REEL_ARCH
} // namespace reel::cpu
