// Layer norm and RMS norm of contiguous rows. The threads that share a row keep it in registers, if it fits.
#pragma once
#ifdef REEL_CUDA

#include <reel/base/epilogue.hpp>
#include <reel/cuda/sharers.hpp>

namespace reel::cuda {

// clang-format off
REEL_SHARED_SOURCE(row_norm_types,
    /// Packs that a thread keeps of a row.
    inline constexpr int held_packs = 4;
    struct RowNormArguments {
        void *out, *x, *weight, *statistics;
        int64_t rows, length;
        int sharers, centres;
        void* bias = nullptr;
        double eps = 0;
        /// Of the gradient. `partial`, if not null, is [blocks, 2, length]: each block's sums for weight and bias.
        void *upstream = nullptr, *partial = nullptr, *of_weight = nullptr, *of_bias = nullptr;
        int blocks = 0, sums_are_shared = 0;
    };
);
// clang-format on

inline constexpr const char* row_share_source = R"cuda(
// A thread's share of one row of `count` tensors. A row past the last has no elements.
template <class T, int pack, int count> struct RowShare {
    using Values = Pack<T, pack>;
    const void* data[count];
    int64_t start, end;
    int first, step;
    Values held[held_packs][count];

    INLINE RowShare(const RowNormArguments& a, int64_t row)
        : start(row * a.length), end(row < a.rows ? a.length : 0), first((threadIdx.x & a.sharers - 1) * pack),
          step(a.sharers * pack) {
        UNROLLED for (int t = 0; t < count; ++t) data[t] = t == 0 ? a.x : a.upstream;
        UNROLLED for (int k = 0; k < held_packs; ++k)
            if (first + k * step < end) load(first + k * step, held[k]);
    }
    INLINE void load(int64_t i, Values* values) const {
        UNROLLED for (int t = 0; t < count; ++t) values[t] = load_pack<T, pack>(data[t], start + i);
    }
    // Calls `f(column, values)`.
    template <class F> INLINE void each(F f) const {
        UNROLLED for (int k = 0; k < held_packs; ++k)
            if (first + k * step < end) f(first + k * step, held[k]);
        for (int64_t i = first + held_packs * step; i < end; i += step) {
            Values values[count];
            load(i, values);
            f(i, values);
        }
    }
    static INLINE Values parameter(const void* given, int64_t i, T otherwise) {
        Values values;
        UNROLLED for (int j = 0; j < pack; ++j) values.at[j] = otherwise;
        return given ? load_pack<T, pack>(given, i) : values;
    }
};
)cuda";

inline constexpr Kernel layer_norm_kernel{"layer_norm", {sharers_source, row_norm_types, row_share_source}, R"cuda(
INLINE void run(const RowNormArguments& a) {
    using Values = Pack<T, pack>;
    const int64_t number = thread_number() >> __ffs(a.sharers) - 1;
    const RowShare<T, pack, 1> row(a, number);
    const T share = 1 / T(a.length);
    T total[1] = {};
    if (a.centres) {
        row.each([&](int64_t, const Values* x) { UNROLLED for (int j = 0; j < pack; ++j) total[0] += x->at[j]; });
        add_across(total, a.sharers);
    }
    T mean = total[0] * share, sums[2] = {};
    row.each([&](int64_t, const Values* x) {
        UNROLLED for (int j = 0; j < pack; ++j) sums[0] += x->at[j] - mean, sums[1] += (x->at[j] - mean) * (x->at[j] - mean);
    });
    add_across(sums, a.sharers);
    const T miss = a.centres ? sums[0] * share : 0;
    const T scale = 1 / sqrt(maximum<T>(sums[1] * share - miss * miss, 0) + T(a.eps));
    mean += miss;
    row.each([&](int64_t i, const Values* x) {
        const Values weight = row.parameter(a.weight, i, 1), bias = row.parameter(a.bias, i, 0);
        Values y;
        UNROLLED for (int j = 0; j < pack; ++j) y.at[j] = fma((x->at[j] - mean) * scale, weight.at[j], bias.at[j]);
        store_pack(a.out, row.start + i, y);
    });
    if (a.statistics && row.first == 0 && row.end > 0) store_pack(a.statistics, 2 * number, Pack<T, 2>{{mean, scale}});
}
)cuda"};

inline constexpr Kernel layer_norm_gradient_kernel{
    "layer_norm_gradient", {sharers_source, row_norm_types, row_share_source}, R"cuda(
INLINE void run(const RowNormArguments& a) {
    using Values = Pack<T, pack>;
    const int rows_at_once = 256 / a.sharers, own_row = threadIdx.x / a.sharers;
    const T share = 1 / T(a.length);
    // Each of the rows that a block takes at once has sums of its own, so no two threads add to one.
    T* const partial = static_cast<T*>(a.partial) + (a.partial ? blockIdx.x * 2 * a.length : 0);
    T* const all = a.sums_are_shared ? reinterpret_cast<T*>(dynamic_shared) : partial;
    for (int64_t i = threadIdx.x; a.partial && i < rows_at_once * 2 * a.length; i += 256) all[i] = 0;
    __syncthreads();
    for (int64_t first = int64_t(blockIdx.x) * rows_at_once; first < a.rows; first += int64_t(gridDim.x) * rows_at_once) {
        const RowShare<T, pack, 2> row(a, first + own_row);
        const Pack<T, 2> statistics = load_pack<T, 2>(a.statistics, 2 * minimum(first + own_row, a.rows - 1));
        const T mean = statistics.at[0], scale = statistics.at[1];
        T sums[2] = {};
        row.each([&](int64_t i, const Values* given) {
            const Values weight = row.parameter(a.weight, i, 1);
            UNROLLED for (int j = 0; j < pack; ++j) {
                const T g = given[1].at[j] * weight.at[j];
                sums[0] += g, sums[1] += g * ((given[0].at[j] - mean) * scale);
            }
        });
        add_across(sums, a.sharers);
        const T plain = a.centres ? sums[0] * share : 0, along = sums[1] * share;
        row.each([&](int64_t i, const Values* given) {
            const Values weight = row.parameter(a.weight, i, 1);
            Values dx, normal;
            UNROLLED for (int j = 0; j < pack; ++j) {
                normal.at[j] = (given[0].at[j] - mean) * scale;
                dx.at[j] = (given[1].at[j] * weight.at[j] - plain - normal.at[j] * along) * scale;
            }
            store_pack(a.out, row.start + i, dx);
            if (!a.partial) return;
            const int64_t at = own_row * 2 * a.length + i;
            Values of_weight = load_pack<T, pack>(all, at), of_bias = load_pack<T, pack>(all, at + a.length);
            UNROLLED for (int j = 0; j < pack; ++j) of_weight.at[j] += given[1].at[j] * normal.at[j], of_bias.at[j] += given[1].at[j];
            store_pack(all, at, of_weight);
            store_pack(all, at + a.length, of_bias);
        });
    }
    __syncthreads();
    for (int64_t i = threadIdx.x; a.sums_are_shared && i < 2 * a.length; i += 256) {
        T total = 0;
        for (int r = 0; r < rows_at_once; ++r) total += all[r * 2 * a.length + i];
        partial[i] = total;
    }
}
)cuda"};

/// A block adds up eight columns of the partial sums.
inline constexpr Kernel layer_norm_parameters_kernel{"layer_norm_parameters", {sharers_source, row_norm_types}, R"cuda(
INLINE void run(const RowNormArguments& a) {
    const int64_t column = int64_t(blockIdx.x) * 8 + threadIdx.x % 8;
    T sums[2] = {};
    _Pragma("unroll 4")
    for (int block = threadIdx.x / 8; block < (column < a.length ? a.blocks : 0); block += 32)
        for (int k = 0; k < 2; ++k) sums[k] += static_cast<const T*>(a.partial)[(2 * block + k) * a.length + column];
    add_across(sums, 32, 8);
    if (threadIdx.x >= 8 || column >= a.length) return;
    if (a.of_weight) static_cast<T*>(a.of_weight)[column] = sums[0];
    if (a.of_bias) static_cast<T*>(a.of_bias)[column] = sums[1];
}
)cuda"};

/// Few rows are spread over more threads.
inline int sharers_of_row(const View& out, int64_t length, int64_t pack) {
    const int64_t packs = length / pack, idle = 512 * context(out.device).multiprocessors / (out.numel / length);
    const int64_t wanted = std::max(ceil_div(packs, held_packs), std::min(packs, std::max<int64_t>(idle, 8)));
    return static_cast<int>(power_of_two(wanted, sharing_threads));
}

/// As those of cpu/.
inline void layer_norm(const View& out, const View& x, const View& weight, const View& bias, const View& statistics,
                       int64_t length, double eps, bool centres) {
    const int64_t pack = pack_for(out.dtype, length, {out.data, x.data, data_or_null(weight), data_or_null(bias)});
    const RowNormArguments a{out.data,
                             x.data,
                             data_or_null(weight),
                             data_or_null(statistics),
                             out.numel / length,
                             length,
                             sharers_of_row(out, length, pack),
                             centres,
                             data_or_null(bias),
                             eps};
    layer_norm_kernel.launch(out.device, {ceil_div(a.rows * a.sharers, sharing_threads), sharing_threads}, a,
                             {{"T", out.dtype}, {"pack", pack}});
}

inline void layer_norm_gradient(const View& out, const View& upstream, const View& x, const View& weight,
                                const View& statistics, const View& of_weight, const View& of_bias, int64_t length,
                                bool centres, const detail::Epilogue* /* never given */) {
    const int64_t pack = pack_for(out.dtype, length, {out.data, upstream.data, x.data, data_or_null(weight)});
    RowNormArguments a{out.data,
                       x.data,
                       data_or_null(weight),
                       statistics.data,
                       out.numel / length,
                       length,
                       sharers_of_row(out, length, pack),
                       centres};
    const Context& gpu = context(out.device);
    const int64_t rows_at_once = sharing_threads / a.sharers;
    const int64_t bytes = of_weight.numel + of_bias.numel > 0 ? 2 * length * size_of(out.dtype) : 0;
    a.blocks = static_cast<int>(std::min<int64_t>(ceil_div(a.rows, rows_at_once), 4 * gpu.multiprocessors));
    // Only rows that take a whole block can be too long.
    a.sums_are_shared = bytes > 0 && rows_at_once * bytes <= 32 << 10;
    const Scratch partial(out.device, a.blocks * bytes);
    a.upstream = upstream.data;
    a.partial = partial.data();
    a.of_weight = data_or_null(of_weight);
    a.of_bias = data_or_null(of_bias);
    layer_norm_gradient_kernel.launch(out.device,
                                      {a.blocks, sharing_threads, a.sums_are_shared ? rows_at_once * bytes : 0}, a,
                                      {{"T", out.dtype}, {"pack", pack}});
    if (a.partial)
        layer_norm_parameters_kernel.launch(out.device, {ceil_div(length, 8), sharing_threads}, a, {{"T", out.dtype}});
}

} // namespace reel::cuda

#endif
