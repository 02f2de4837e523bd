// Average pooling, interpolation and their gradients: weighted sums of rows, and of the pixels of a row.
#pragma once

#include <reel/cpu/resizing.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

template <class T>
class WeightedReaches : public Reaches {
public:
    [[gnu::noinline]] WeightedReaches(const AxisResizing& axis, bool transposed)
        : Reaches(axis, transposed, T{}), weights_(size * longest) {
        for (int output = 0; output < axis.outputs; ++output) {
            const Reach reach = transposed ? axis.reach<T>(output) : data()[output];
            for (int input = reach.first; input < reach.first + reach.count; ++input) {
                const int to = transposed ? input : output, from = transposed ? output : input;
                weights_[to * longest + from - data()[to].first] = axis.weight<T>(output, reach, input);
            }
        }
    }

    /// Those of the next position are `longest` further on.
    const T* weights(int64_t position) const { return weights_.data() + position * longest; }

private:
    Scratch<T> weights_;
};

/// The weighted sum of `count` runs of `length` elements, which lie one after another.
template <bool narrow, class T>
REEL_INLINE void blend_runs(T* to, const T* from, const T* weights, int64_t count, int64_t length) {
    using V = Lanes<T>;
    if (count == 1) {
        const V weight = weights[0];
        for_channels<narrow, T>(length,
                                [=](int64_t i, int64_t n) { (V::load(from + i, n) * weight).store(to + i, n); });
    } else if (count == 2) {
        const V first = weights[0], second = weights[1];
        for_channels<narrow, T>(length, [=](int64_t i, int64_t n) {
            fma(V::load(from + length + i, n), second, V::load(from + i, n) * first).store(to + i, n);
        });
    } else {
        for_channels<narrow, T>(length, [=](int64_t i, int64_t n) {
            V total = 0;
            for (int64_t run = 0; run < count; ++run)
                total = fma(V::load(from + run * length + i, n), weights[run], total);
            total.store(to + i, n);
        });
    }
}

template <bool narrow, class T>
[[gnu::noinline]] void resample_row(T* to, const T* from, const WeightedReaches<T>& columns, int64_t channels) {
    const T* weights = columns.weights(0);
    const int64_t pitch = columns.longest;
    for (const Reach *reach = columns.data(), *end = reach + columns.size; reach < end; ++reach) {
        blend_runs<narrow>(to, from + reach->first * channels, weights, reach->count, channels);
        to += channels;
        weights += pitch;
    }
}

/// The same for one channel.
template <class T>
[[gnu::noinline]] void resample_plane_row(T* to, const T* from, const WeightedReaches<T>& columns, int64_t) {
    const Reach* const reaches = columns.data();
    const T* weights = columns.weights(0);
    for (int64_t i = 0, size = columns.size, pitch = columns.longest; i < size; ++i, weights += pitch) {
        const auto [first, count] = reaches[i];
        T total = count >= 2 ? from[first] * weights[0] + from[first + 1] * weights[1] : 0;
        for (int tap = count >= 2 ? 2 : 0; tap < count; ++tap) total += from[first + tap] * weights[tap];
        to[i] = total;
    }
}

/// Going along a row is the dearer step, so it is taken on the side that has fewer rows.
template <class T>
void resample_band(const Band<T>& band, const WeightedReaches<T>& rows, const WeightedReaches<T>& columns) {
    const int64_t channels = band.channels, length = columns.size * channels,
                  source_length = columns.sources * channels;
    const auto along = channels == 1               ? resample_plane_row<T>
                       : channels < Lanes<T>::size ? resample_row<true, T>
                                                   : resample_row<false, T>;
    const bool grows = rows.size > rows.sources && rows.longest <= 2;
    const Scratch<T> between(grows ? 2 * length : source_length);
    int64_t held[2] = {-1, -1}; // the source rows that are in `between`, each in the half that its parity names
    T* to = band.to;
    for (int64_t row = band.rows.begin; row < band.rows.end; ++row, to += length) {
        const auto [first, count] = rows.data()[row];
        const T* const weights = rows.weights(row);
        const T* const from = band.from + (count > 0 ? first - band.first_source : 0) * source_length;
        if (grows) {
            T halves[2] = {};
            for (int64_t source = first; source < first + count; ++source) {
                halves[count == 2 ? source % 2 : 0] = weights[source - first];
                if (std::exchange(held[source % 2], source) != source)
                    along(&between[source % 2 * length], from + (source - first) * source_length, columns, channels);
            }
            blend_runs<false>(to, &between[count == 2 ? 0 : first % 2 * length], halves, count, length);
        } else if (count == 1 && weights[0] == 1) {
            along(to, from, columns, channels);
        } else {
            blend_runs<false>(between.data(), from, weights, count, source_length);
            along(to, between.data(), columns, channels);
        }
    }
}

REEL_ON_DEMAND void resample(const View& out, const View& in, const Resizing& plan) {
    detail::with_floating_type(out.dtype, [&]<class T>(T) {
        const WeightedReaches<T> rows(plan.rows, plan.transposed), columns(plan.columns, plan.transposed);
        const auto kernel = [&](const Band<T>& band) { resample_band(band, rows, columns); };
        const int64_t planes = out.shape[0] * out.shape[1];
        if (plan.channels_last || planes > 4) return for_bands<T>(out, in, rows, plan.channels_last, kernel);
        // So few planes do not repay turning them: each is an image of one channel.
        const auto apart = [planes](const View& x) {
            return View({planes, 1, x.shape[2], x.shape[3]}, x.dtype, x.data);
        };
        for_bands<T>(apart(out), apart(in), rows, true, kernel);
    });
}

} // namespace REEL_ARCH
} // namespace reel::cpu
