// Max pooling. It notes where in its plane each maximum lay, in integers as wide as the elements, or -1 for no window.
#pragma once

#include <reel/cpu/lanes/basic.hpp>
#include <reel/cpu/resizing.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

template <class T>
using PositionIn = std::conditional_t<sizeof(T) == 4, std::int32_t, int64_t>;

/// The first maximum wins, or else the last NaN. A `side` other than 0 is that of the window, known to the compiler.
template <bool notes, int side, class T>
REEL_INLINE void pool_pixel(T* to, PositionIn<T>* positions, const T* corner, int64_t position, int64_t rows,
                            int64_t columns, int64_t row_step, int64_t column_step, int64_t channels) {
    using V = Lanes<T>;
    using P = Lanes<PositionIn<T>>;
    for (int64_t i = 0; i < channels; i += V::size) {
        const int64_t count = std::min(channels - i, V::size);
        V best = -infinity<T>, found = V::from_bits(P(position).native());
#pragma GCC unroll 3
        for (int64_t row = 0; row < (side ? side : rows); ++row)
#pragma GCC unroll 3
            for (int64_t column = 0; column < (side ? side : columns); ++column) {
                const int64_t offset = row * row_step + column * column_step;
                const V x = V::load_first(corner + offset * channels + i, count);
                const auto wins = (x > best) | isnan(x);
                const bool first = side && row == 0 && column == 0;
                best = first ? x : where(wins, x, best);
                if (notes && !first) found = where(wins, V::from_bits(P(position + offset).native()), found);
            }
        best.store_first(to + i, count);
        if constexpr (notes) P::from_bits(found.native()).store_first(positions + i, count);
    }
}

template <bool notes, class T>
void max_pool_band(const Band<T>& band, PositionIn<T>* positions, const Reaches<T>& rows, const Reaches<T>& columns) {
    const int64_t channels = band.channels, width = columns.size, source_width = columns.sources;
    const int64_t row_step = rows.step * source_width, column_step = columns.step;
    const int64_t skipped = band.first_source * source_width;
    const Reach* const reaches = columns.data();
    const T* const from = band.from;
    T* to = band.to;
    if (notes) positions += band.plane * rows.size * width + band.rows.begin * width * channels;
    for (int64_t row = band.rows.begin; row < band.rows.end; ++row) {
        const Reach down = rows.data()[row];
        for (int64_t column = 0; column < width; ++column, to += channels, positions += notes ? channels : 0) {
            const Reach along = reaches[column];
            const int64_t position = down.first * source_width + along.first;
            const auto pool = [&]<int side>(const T* corner, int64_t first) __attribute__((always_inline)) {
                pool_pixel<notes, side>(to, positions, corner, first, down.count, along.count, row_step, column_step,
                                        channels);
            };
            if (down.count == 2 && along.count == 2)
                pool.template operator()<2>(from + (position - skipped) * channels, position);
            else if (down.count == 3 && along.count == 3)
                pool.template operator()<3>(from + (position - skipped) * channels, position);
            else if (const bool empty = down.count == 0 || along.count == 0; true)
                pool.template operator()<0>(empty ? from : from + (position - skipped) * channels,
                                            empty ? -1 : position);
        }
    }
}

/// Each element is the sum of those sources in its reach whose noted position is the right one. Transposed, that is the
/// gradient, and the sources have the notes; otherwise it picks from another tensor where the maxima lay.
template <bool transposed, class T>
void follow_band(const Band<T>& band, const PositionIn<T>* positions, const Reaches<T>& rows,
                 const Reaches<T>& columns) {
    using V = Lanes<T>;
    using P = Lanes<PositionIn<T>>;
    const int64_t channels = band.channels, width = columns.size, source_width = columns.sources;
    const int64_t row_step = transposed ? 1 : rows.step, column_step = transposed ? 1 : columns.step;
    const int64_t skipped = band.first_source * source_width;
    const Reach* const reaches = columns.data();
    const T* const from = band.from;
    T* to = band.to;
    positions += band.plane * (transposed ? rows.sources * source_width : rows.size * width);
    for (int64_t row = band.rows.begin; row < band.rows.end; ++row) {
        const Reach down = rows.data()[row];
        for (int64_t column = 0; column < width; ++column, to += channels) {
            const Reach along = reaches[column];
            const int64_t here = row * width + column, corner = down.first * source_width + along.first;
            for (int64_t i = 0; i < channels; i += V::size) {
                const int64_t count = std::min(channels - i, V::size);
                const auto term = [&](int64_t there) __attribute__((always_inline)) {
                    const P noted = P::load_first(positions + (transposed ? there : here) * channels + i, count);
                    const P bits = P::from_bits(V::load_first(from + (there - skipped) * channels + i, count).native());
                    return V::from_bits(where(noted == (transposed ? here : there), bits, 0).native());
                };
                V total = 0;
                if (down.count == 1 && along.count == 1)
                    total = term(corner);
                else
                    for (int64_t r = 0; r < down.count; ++r)
                        for (int64_t c = 0; c < along.count; ++c)
                            total = total + term(corner + r * row_step * source_width + c * column_step);
                total.store_first(to + i, count);
            }
        }
    }
}

/// Empty `positions` are not filled.
REEL_ON_DEMAND void max_pool(const View& out, const View& in, const View& positions, const Resizing& plan) {
    detail::with_floating_type(out.dtype, [&]<class T>(T) {
        const Reaches<T> rows(plan.rows, false, false), columns(plan.columns, false, false);
        const auto kernel = positions.numel > 0 ? max_pool_band<true, T> : max_pool_band<false, T>;
        for_bands<T>(out, in, rows, plan.channels_last,
                     [&](const Band<T>& band) { kernel(band, positions.as<PositionIn<T>>(), rows, columns); });
    });
}

REEL_ON_DEMAND void follow_maxima(const View& out, const View& in, const View& positions, const Resizing& plan) {
    detail::with_floating_type(out.dtype, [&]<class T>(T) {
        const Reaches<T> rows(plan.rows, plan.transposed, false), columns(plan.columns, plan.transposed, false);
        const auto kernel = plan.transposed ? follow_band<true, T> : follow_band<false, T>;
        for_bands<T>(out, in, rows, plan.channels_last,
                     [&](const Band<T>& band) { kernel(band, positions.as<PositionIn<T>>(), rows, columns); });
    });
}

} // namespace REEL_ARCH
} // namespace reel::cpu
