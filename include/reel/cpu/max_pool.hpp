// Max pooling. It notes where in its plane each maximum lay, in integers as wide as the elements, or -1 for no window.
#pragma once

#include <reel/base/epilogue.hpp>
#include <reel/cpu/lanes/basic.hpp>
#include <reel/cpu/resizing.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// A window's geometry, in pixels of the source.
struct PoolWindow {
    int64_t rows, columns, row_step, column_step, channels;
};

/// The maxima of some channels, and how many pixels from the window's corner they lie, as bits.
template <class T>
struct Maxima {
    Lanes<T> values, offsets;

    REEL_INLINE static Lanes<T> offset(int64_t pixels) {
        return Lanes<T>::from_bits(Lanes<SignedFor<T>>(pixels).native());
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
[[gnu::noinline]] int64_t pool_columns(T* to, SignedFor<T>* positions, const T* from, int64_t position,
                                       const Reach* reaches, Range columns, PoolWindow window) {
    using P = Lanes<SignedFor<T>>;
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
void max_pool_band(const Band<T>& band, SignedFor<T>* positions, const Reaches& rows, const Reaches& columns) {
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

/// Carries the elements of one channel, or of one image with its channels last. They go one at a time, since a vector
/// would have to visit every element of every window.
template <bool transposed, class T>
[[gnu::noinline]] void follow_positions(T* __restrict to, const T* __restrict from, const SignedFor<T>* positions,
                                        int64_t pixels, int64_t channels, int64_t position_step) {
    const auto carry = [=](int64_t own, int64_t position, int64_t channel, int64_t step)
                           __attribute__((always_inline)) {
                               if constexpr (transposed) {
                                   if (position >= 0) to[position * step + channel] += from[own];
                               } else {
                                   to[own] = position >= 0 ? from[position * step + channel] : 0;
                               }
                           };
    if (channels == 1) {
        for (int64_t pixel = 0; pixel < pixels; ++pixel) carry(pixel, positions[pixel * position_step], 0, 1);
        return;
    }
    for (int64_t at = 0, end = pixels * channels; at < end; at += channels)
        for (int64_t channel = 0; channel < channels; ++channel)
            carry(at + channel, positions[at + channel], channel, channels);
}

/// Empty `positions` are not filled.
REEL_ON_DEMAND void max_pool(const View& out, const View& in, const View& positions, const Resizing& plan) {
    detail::with_floating_type(out.dtype, [&]<class T>(T) {
        const Reaches rows(plan.rows, false, T{}), columns(plan.columns, false, T{});
        for_bands<T>(out, in, rows, plan.channels_last, [&](const Band<T>& band) {
            const bool narrow = band.channels < Lanes<T>::size;
            const auto kernel = positions.numel == 0
                                    ? narrow ? max_pool_band<false, true, T> : max_pool_band<false, false, T>
                                : narrow ? max_pool_band<true, true, T>
                                         : max_pool_band<true, false, T>;
            kernel(band, positions.as<SignedFor<T>>(), rows, columns);
        });
    });
}

/// Transposed it is the gradient. Otherwise it picks from another tensor where the maxima lay.
REEL_ON_DEMAND void follow_maxima(const View& out, const View& in, const View& positions, const Resizing& plan,
                                  const detail::Epilogue* epilogue) {
    detail::with_floating_type(out.dtype, [&]<class T>(T) {
        const int64_t planes = out.shape[0] * out.shape[1], channels = plan.channels_last ? out.shape[1] : 1;
        const int64_t block = planes_in_block<T>(out, in, plan.channels_last), pixels = positions.numel / planes;
        const int64_t area = out.numel / planes, source_area = in.numel / planes;
        const auto kernel = plan.transposed ? follow_positions<true, T> : follow_positions<false, T>;
        parallel_for(planes / channels, ceil_div(grain_elements, area * channels), [&](Range range) {
            for (int64_t plane = range.begin * channels; plane < range.end * channels; plane += channels) {
                const int64_t first = plane / block * block;
                T* const to = out.as<T>() + plane * area;
                if (plan.transposed) std::memset(to, 0, area * channels * sizeof(T));
                kernel(to, in.as<T>() + plane * source_area,
                       positions.as<SignedFor<T>>() + first * pixels + plane - first, pixels, channels,
                       std::min(block, planes - first));
                if (area * channels >= 256) detail::finish(epilogue, to, area * channels);
            }
            // Small planes go together.
            if (area * channels < 256)
                detail::finish(epilogue, out.as<T>() + range.begin * area * channels, range.size() * area * channels);
        });
    });
}

} // namespace REEL_ARCH
} // namespace reel::cpu
