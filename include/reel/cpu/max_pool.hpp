// Max pooling. It notes where in its plane each maximum lay, in integers as wide as the elements, or -1 for no window.
#pragma once

#include <reel/cpu/lanes/basic.hpp>
#include <reel/cpu/resizing.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

template <class T>
using PositionIn = std::conditional_t<sizeof(T) == 4, std::int32_t, int64_t>;

/// A window's geometry, in pixels of the source.
struct PoolWindow {
    int64_t rows, columns, row_step, column_step, channels;
};

/// The maxima of some channels, and how many pixels from the window's corner they lie, as bits.
template <class T>
struct Maxima {
    Lanes<T> values, offsets;

    REEL_INLINE static Lanes<T> offset(int64_t pixels) {
        return Lanes<T>::from_bits(Lanes<PositionIn<T>>(pixels).native());
    }

    /// The first maximum wins, or else the last NaN.
    REEL_INLINE static Maxima of_any(const T* corner, int64_t count, const PoolWindow& window) {
        Maxima best{-infinity<T>, 0};
        for (int64_t row = 0; row < window.rows; ++row)
            for (int64_t column = 0; column < window.columns; ++column) {
                const int64_t pixels = row * window.row_step + column * window.column_step;
                const Lanes<T> x = Lanes<T>::load(corner + pixels * window.channels, count);
                const auto wins = (x > best.values) | isnan(x);
                best = {where(wins, x, best.values), where(wins, offset(pixels), best.offsets)};
            }
        return best;
    }

    /// The same for a square, quicker: no step waits for a comparison. False if there may be a NaN.
    template <int side>
    REEL_INLINE bool of_square(const T* corner, int64_t count, const PoolWindow& window) {
        Lanes<T> total = values = Lanes<T>::load(corner, count);
        offsets = 0;
#pragma GCC unroll 8
        for (int tap = 1; tap < side * side; ++tap) {
            const int64_t pixels = tap / side * window.row_step + tap % side * window.column_step;
            const Lanes<T> x = Lanes<T>::load(corner + pixels * window.channels, count);
            offsets = where(x > values, offset(pixels), offsets);
            values = xsimd::max(x.batch, values.batch);
            total = total + x;
        }
        return !isnan(total).any();
    }
};

/// Pools the `columns` of one row for as long as `side` suits them, and returns the first that is left; 0 suits any
/// one.
template <int side, bool notes, bool narrow, class T>
[[gnu::noinline]] int64_t pool_columns(T* to, PositionIn<T>* positions, const T* from, int64_t position,
                                       const Reach* reaches, Range columns, PoolWindow window) {
    using P = Lanes<PositionIn<T>>;
    for (int64_t column = columns.begin; column < columns.end; ++column) {
        const Reach along = reaches[column];
        if (side > 0 && along.count != side) return column;
        window.columns = along.count;
        const int64_t at = column * window.channels;
        const T* const corner = from + along.first * window.channels;
        bool done = true;
        for_channels<narrow, T>(window.channels, [&](int64_t i, int64_t count) __attribute__((always_inline)) {
            Maxima<T> best;
            if constexpr (side > 0)
                done &= best.template of_square<side>(corner + i, count, window);
            else
                best = Maxima<T>::of_any(corner + i, count, window);
            best.values.store(to + at + i, count);
            const int64_t origin = side > 0 || window.rows * along.count > 0 ? position + along.first : -1;
            if constexpr (notes) (P::from_bits(best.offsets.native()) + origin).store(positions + at + i, count);
        });
        if (!done) return column;
    }
    return columns.end;
}

template <bool notes, bool narrow, class T>
void max_pool_band(const Band<T>& band, PositionIn<T>* positions, const Reaches<T>& rows, const Reaches<T>& columns) {
    const int64_t channels = band.channels, length = columns.size * channels;
    for (int64_t row = band.rows.begin; row < band.rows.end; ++row) {
        const auto [first, count] = rows.data()[row];
        const auto pool = [&](auto kernel, Range range) {
            return kernel(band.to + (row - band.rows.begin) * length,
                          notes ? positions + band.plane * rows.size * columns.size + row * length : nullptr,
                          band.from + (count > 0 ? first - band.first_source : 0) * columns.sources * channels,
                          first * columns.sources, columns.data(), range,
                          {count, 0, rows.step * columns.sources, columns.step, channels});
        };
        const bool square = count == columns.longest && (count == 2 || count == 3);
        for (int64_t column = 0; column < columns.size;) {
            if (square)
                column = pool(count == 2 ? pool_columns<2, notes, narrow, T> : pool_columns<3, notes, narrow, T>,
                              {column, columns.size});
            if (column < columns.size)
                column = pool(pool_columns<0, notes, false, T>, {column, square ? column + 1 : columns.size});
        }
    }
}

/// Each element is the sum of those sources in its reach whose noted position is the right one. Transposed, that is the
/// gradient, and the sources have the notes; otherwise it picks from another tensor where the maxima lay.
template <bool transposed, bool narrow, class T>
void follow_band(const Band<T>& band, const PositionIn<T>* positions, const Reaches<T>& rows,
                 const Reaches<T>& columns) {
    using V = Lanes<T>;
    using P = Lanes<PositionIn<T>>;
    const int64_t channels = band.channels, width = columns.size, source_width = columns.sources;
    const int64_t row_step = transposed ? 1 : rows.step, column_step = transposed ? 1 : columns.step;
    const Reach* const reaches = columns.data();
    T* to = band.to;
    positions += band.plane * (transposed ? rows.sources * source_width : rows.size * width);
    for (int64_t row = band.rows.begin; row < band.rows.end; ++row) {
        const Reach down = rows.data()[row];
        const int64_t start = down.first * source_width;
        const T* const from = band.from + (down.count > 0 ? start - band.first_source * source_width : 0) * channels;
        const auto* const notes = positions + (transposed ? start : row * width) * channels;
        // Of the pixel `there`, counted from `start`.
        const auto term = [=](int64_t column, int64_t there, int64_t i, int64_t count) __attribute__((always_inline)) {
            const P noted = P::load(notes + (transposed ? there : column) * channels + i, count);
            const P bits = P::from_bits(V::load(from + there * channels + i, count).native());
            return V::from_bits(where(noted == (transposed ? row * width + column : start + there), bits, 0).native());
        };
        int64_t column = 0;
        // Windows that do not overlap.
        for (; transposed && down.count == 1 && column < width && reaches[column].count == 1; ++column, to += channels)
            for_channels<narrow, T>(channels, [=, there = reaches[column].first](int64_t i, int64_t count) {
                term(column, there, i, count).store(to + i, count);
            });
        for (; column < width; ++column, to += channels)
            for_channels<narrow, T>(channels, [=, along = reaches[column]](int64_t i, int64_t count) {
                V total = 0;
                for (int64_t r = 0; r < down.count; ++r)
                    for (int64_t c = 0; c < along.count; ++c)
                        total =
                            total + term(column, r * row_step * source_width + along.first + c * column_step, i, count);
                total.store(to + i, count);
            });
    }
}

/// Empty `positions` are not filled.
REEL_ON_DEMAND void max_pool(const View& out, const View& in, const View& positions, const Resizing& plan) {
    detail::with_floating_type(out.dtype, [&]<class T>(T) {
        const Reaches<T> rows(plan.rows, false, false), columns(plan.columns, false, false);
        for_bands<T>(out, in, rows, plan.channels_last, [&](const Band<T>& band) {
            const bool narrow = band.channels < Lanes<T>::size;
            const auto kernel = positions.numel == 0
                                    ? narrow ? max_pool_band<false, true, T> : max_pool_band<false, false, T>
                                : narrow ? max_pool_band<true, true, T>
                                         : max_pool_band<true, false, T>;
            kernel(band, positions.as<PositionIn<T>>(), rows, columns);
        });
    });
}

REEL_ON_DEMAND void follow_maxima(const View& out, const View& in, const View& positions, const Resizing& plan) {
    detail::with_floating_type(out.dtype, [&]<class T>(T) {
        const Reaches<T> rows(plan.rows, plan.transposed, false), columns(plan.columns, plan.transposed, false);
        for_bands<T>(out, in, rows, plan.channels_last, [&](const Band<T>& band) {
            const auto kernel = !plan.transposed                 ? follow_band<false, false, T>
                                : band.channels < Lanes<T>::size ? follow_band<true, true, T>
                                                                 : follow_band<true, false, T>;
            kernel(band, positions.as<PositionIn<T>>(), rows, columns);
        });
    });
}

} // namespace REEL_ARCH
} // namespace reel::cpu
