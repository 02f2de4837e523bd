// The kernel of batch norm and group norm, and of their gradients. A block has a tile of channels and a chunk of their
// elements. In one stage it writes its two sums for each channel; in the next it adds up those of all chunks itself,
// and writes its part of the result. So no launch comes between, and with one chunk the two are one launch.
#pragma once
#ifdef REEL_CUDA

#include <reel/cuda/sharers.hpp>

namespace reel::cuda {

// clang-format off
REEL_SHARED_SOURCE(channel_norm_types,
    /// The last adds up the gradients of weight and bias over the slices.
    enum NormStage { norm_sums = 1, norm_result = 2, norm_parameters = 4 };
    /// See ChannelNorm and RunningUpdate. Pointers are null for what is left out.
    struct ChannelNormArguments {
        void *out, *x, *upstream, *weight, *bias, *means, *variances, *of_weight, *of_bias;
        void *running[2], *new_running[2];
        int64_t *batches, *new_batches;
        /// [slices, chunks, channels, 2]
        double* partial;
        double eps, momentum;
        /// An item is a pack of one channel's run, or else of a row's channels.
        int64_t slices, rows, channels, run, groups, items, chunk;
        Divisor width, packs_in_run;
        int tiles, chunks, sharers, stages, fixed;
    };
);
// clang-format on

inline constexpr Kernel channel_norm_kernel{
    "channel_norm", {walk_types, walk_source, sharers_source, channel_norm_types}, R"cuda(
using Values = Pack<T, pack>;
// The channels of a thread.
constexpr int lanes = along_runs ? 1 : pack;

INLINE T& element(void* data, int64_t i) { return static_cast<T*>(data)[i]; }

struct Share {
    const ChannelNormArguments& a;
    int64_t slice, channel, group[lanes];
    int chunk, number, apart;
    bool active;

    INLINE Share(const ChannelNormArguments& a) : a(a) {
        const int columns = 256 / a.sharers, column = along_runs ? threadIdx.x / a.sharers : threadIdx.x % columns;
        apart = along_runs ? 1 : columns;
        number = threadIdx.x / apart % a.sharers;
        chunk = blockIdx.x / a.tiles % a.chunks;
        slice = blockIdx.x / a.tiles / a.chunks;
        channel = (int64_t(blockIdx.x % a.tiles) * columns + column) * lanes;
        active = channel < a.channels;
        if (!active) channel = 0;
        UNROLLED for (int l = 0; l < lanes; ++l) group[l] = (channel + l) / a.width;
    }
    INLINE bool leads() const { return active && number == 0; }
    INLINE int64_t start(int64_t of_channel) const { return (slice * a.rows * a.channels + of_channel) * a.run; }
    INLINE Pack<double, 2> partial(int64_t piece, int64_t of_channel) const {
        return load_pack<double, 2>(a.partial, 2 * (piece * a.channels + of_channel));
    }

    // Calls `f(at, x, upstream)` for the thread's items, of which it loads four at a time.
    template <class F> INLINE void each(F f) const {
        const int64_t end = active ? minimum((chunk + 1) * a.chunk, a.items) : 0, base = start(channel);
        for (int64_t first = chunk * a.chunk + number; first < end; first += 4 * a.sharers) {
            int64_t at[4];
            Values x[4], g[4];
            UNROLLED for (int k = 0; k < 4; ++k) {
                const int64_t item = minimum(first + k * a.sharers, end - 1), row = along_runs ? item / a.packs_in_run : item;
                at[k] = base + (along_runs ? row * (a.channels - 1) * a.run + item * pack : row * a.channels);
                x[k] = load_pack<T, pack>(a.x, at[k]);
                g[k] = gradient ? load_pack<T, pack>(a.upstream, at[k]) : x[k];
            }
            UNROLLED for (int k = 0; k < 4; ++k)
                if (first + k * a.sharers < end) f(at[k], x[k], g[k]);
        }
    }
};

INLINE T inverse_deviation(const ChannelNormArguments& a, T variance) { return 1 / sqrt(variance + T(a.eps)); }

INLINE void sum_parameters(const ChannelNormArguments& a, const Share& own) {
    double sums[2 * lanes] = {};
    for (int64_t piece = own.number; piece < a.slices * a.chunks; piece += a.sharers)
        UNROLLED for (int l = 0; l < lanes; ++l) {
            const Pack<double, 2> part = own.partial(piece, own.channel + l);
            sums[2 * l] += part.at[0];
            sums[2 * l + 1] += part.at[1] * inverse_deviation(a, element(a.variances, piece / a.chunks * a.groups + own.group[l]));
        }
    add_across(sums, a.sharers, own.apart);
    UNROLLED for (int l = 0; l < lanes; ++l) {
        if (own.leads() && a.of_bias) element(a.of_bias, own.channel + l) = sums[2 * l];
        if (own.leads() && a.of_weight) element(a.of_weight, own.channel + l) = sums[2 * l + 1];
    }
}

INLINE void update_running(const ChannelNormArguments& a, int64_t channel, T mean, T unbiased) {
    const double share = a.momentum < 0 ? 1 / (double(*a.batches) + 1) : a.momentum;
    UNROLLED for (int k = 0; k < 2; ++k)
        element(a.new_running[k], channel) = fma(k ? unbiased : mean, T(share), element(a.running[k], channel) * T(1 - share));
    if (channel == 0 && a.batches) *a.new_batches = *a.batches + (*a.batches < 0x7fffffffffffffff);
}

INLINE void run(const ChannelNormArguments& a) {
    const Share own(a);
    if (gradient && a.stages == norm_parameters) return sum_parameters(a, own);
    const bool measures = !gradient && !a.fixed, grouped = a.width.value > 1;
    // Until the mean is known, sums are taken about the group's first element, and in f64.
    T centre[lanes], variance[lanes], weight[lanes], offset[lanes];
    UNROLLED for (int l = 0; l < lanes; ++l) {
        const int64_t group = own.slice * a.groups + own.group[l];
        centre[l] = measures ? element(a.x, own.start(own.group[l] * a.width.value)) : element(a.means, group);
        if (measures && !(fabs(centre[l]) < infinity<T>())) centre[l] = 0;
        variance[l] = measures ? 0 : element(a.variances, group);
        weight[l] = a.weight ? element(a.weight, own.channel + l) : 1;
        offset[l] = a.bias ? element(a.bias, own.channel + l) : 0;
    }

    double sums[2 * lanes] = {};
    if (a.stages & norm_sums) {
        own.each([&](int64_t, const Values& x, const Values& g) {
            UNROLLED for (int j = 0; j < pack; ++j) {
                const int l = j % lanes;
                const double centred = double(x.at[j]) - double(centre[l]), factor = gradient ? double(g.at[j]) : centred;
                sums[2 * l] += factor, sums[2 * l + 1] += factor * centred;
            }
        });
        add_across(sums, a.sharers, own.apart);
        const int64_t at = 2 * ((own.slice * a.chunks + own.chunk) * a.channels + own.channel);
        UNROLLED for (int k = 0; k < 2 * lanes; ++k)
            if (own.leads()) a.partial[at + k] = sums[k];
        __syncthreads();
    }
    if (!(a.stages & norm_result)) return;

    if (a.partial && (a.chunks > 1 || grouped)) {
        UNROLLED for (int k = 0; k < 2 * lanes; ++k) sums[k] = 0;
        for (int64_t i = own.number; own.active && i < a.chunks * a.width.value; i += a.sharers) {
            const int64_t chunk = i / a.width, member = i - chunk * a.width.value;
            UNROLLED for (int l = 0; l < lanes; ++l) {
                const int64_t channel = own.group[l] * a.width.value + member;
                const Pack<double, 2> part = own.partial(own.slice * a.chunks + chunk, channel);
                const double factor = gradient && grouped && a.weight ? element(a.weight, channel) : 1;
                sums[2 * l] += factor * part.at[0], sums[2 * l + 1] += factor * part.at[1];
            }
        }
        add_across(sums, a.sharers, own.apart);
    }

    const double count = double(a.rows * a.width.value * a.run), share = 1 / count;
    const bool reports = own.leads() && own.chunk == 0;
    T slope[lanes], gain[lanes];
    UNROLLED for (int l = 0; l < lanes; ++l) {
        const int64_t channel = own.channel + l, group = own.slice * a.groups + own.group[l];
        const double plain = sums[2 * l] * share, along = sums[2 * l + 1] * share;
        if (measures) {
            centre[l] = T(centre[l] + plain);
            variance[l] = T(maximum(along - plain * plain, 0.0));
            if (reports && channel == own.group[l] * a.width.value)
                element(a.means, group) = centre[l], element(a.variances, group) = variance[l];
            if (reports && a.running[0]) update_running(a, channel, centre[l], T(variance[l] * count / (count - 1)));
        }
        const double scale = inverse_deviation(a, variance[l]), factor = grouped ? scale : scale * weight[l];
        slope[l] = gain[l] = T(scale) * weight[l];
        if constexpr (gradient) {
            slope[l] = T(-along * scale * scale * factor), offset[l] = T(-plain * factor);
            if (reports && a.of_bias) element(a.of_bias, channel) = sums[2 * l];
            if (reports && a.of_weight) element(a.of_weight, channel) = sums[2 * l + 1] * scale;
        }
    }
    own.each([&](int64_t at, const Values& x, const Values& g) {
        Values y;
        UNROLLED for (int j = 0; j < pack; ++j) {
            const int l = j % lanes;
            y.at[j] = fma(x.at[j] - centre[l], slope[l], offset[l]);
            if constexpr (gradient) y.at[j] = fma(g.at[j], gain[l], a.fixed ? T(0) : y.at[j]);
        }
        store_pack(a.out, at, y);
    });
}
)cuda"};

} // namespace reel::cuda

#endif
