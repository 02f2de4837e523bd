// Pooling, interpolation and their gradients. A thread gathers for four channels of one pixel of the result, which
// share the arithmetic of the window. Large windows are shared among the threads of a warp.
#pragma once
#ifdef REEL_CUDA

#include <reel/base/resizing.hpp>
#include <reel/cuda/sharers.hpp>

namespace reel::cuda {

using detail::AxisResizing;
using detail::Resizing;

// clang-format off
REEL_SHARED_SOURCE(resize_types,
    /// What a thread makes of its window: see `resample`, `max_pool` and `follow_maxima` in cpu/.
    enum Gathering { weighted_sums, maxima, noted_elements };
    struct ResizeArguments {
        void *out, *in, *positions;
        Resizing plan;
        /// Row-major planes count as the channels of one image.
        int64_t items, channels;
        /// Of the result: the fours of channels that are side by side in memory, and its size.
        Divisor fours, width, height;
        /// Logarithms of the number of threads that share a window's rows, and its columns.
        int row_bits, column_bits;
    };
);
// clang-format on

inline constexpr const char* multiply_add_source = R"cuda(
template <class T> INLINE T multiply_add(T a, T b, T c) { return fma(a, b, c); }
)cuda";

inline constexpr Kernel resize_kernel{
    "resize",
    {walk_types, walk_source, sharers_source, multiply_add_source, detail::resizing_source, resize_types},
    R"cuda(
// The outputs from the first to the last that take an input.
INLINE Reach takers(const AxisResizing& axis, int input) {
    if (axis.kind == AxisResizing::sliding) {
        const uint32_t at = uint32_t(input) + axis.padding, stride = axis.stride;
        const int64_t before = at - (int64_t(axis.size - 1) * axis.dilation + 1);
        const int first = before < 0 ? 0 : uint32_t(before) / stride + 1;
        return {first, int(minimum<uint32_t>(at / stride + 1, axis.outputs)) - first};
    }
    if (axis.kind == AxisResizing::adaptive) {
        if (axis.outputs == 1) return {0, 1};
        return AxisResizing{.inputs = axis.outputs, .outputs = axis.inputs, .kind = axis.kind}.reach<T>(input);
    }
    const auto reach = [&](int output) { return axis.reach<T>(output); };
    int first = minimum(int(minimum(float(input) / axis.inputs * axis.outputs, 2e9f)), axis.outputs);
    while (first > 0 && reach(first - 1).first + reach(first - 1).count > input) --first;
    while (first < axis.outputs && reach(first).first + reach(first).count <= input) ++first;
    int end = first;
    while (end < axis.outputs && reach(end).first <= input) ++end;
    return {first, end - first};
}

INLINE T weight(const AxisResizing& axis, int to, Reach reach, int from) {
    return transposed ? axis.weight<T>(from, axis.reach<T>(from), to) : axis.weight<T>(to, reach, from);
}

// Four channels of an image of `area` pixels. Those past the last channel repeat it, and are not stored.
struct Channels {
    int64_t start, pixel_step, step;
    int last;

    INLINE Channels(const ResizeArguments& a, int64_t outer, int64_t four, int64_t area) {
        const bool by_pixel = packed || a.plan.channels_last;
        start = by_pixel ? outer * area * a.channels + 4 * four : 4 * outer * area;
        pixel_step = by_pixel ? a.channels : 1;
        step = by_pixel ? 1 : area;
        last = minimum<int64_t>(a.channels - 1 - 4 * (by_pixel ? four : outer), 3);
    }
    template <class V> INLINE Pack<V, 4> load(const void* data, int pixel) const {
        const int64_t at = start + pixel * pixel_step;
        if constexpr (packed) return load_pack<V, 4>(data, at);
        Pack<V, 4> values;
        UNROLLED for (int j = 0; j < 4; ++j) values.at[j] = static_cast<const V*>(data)[at + minimum(j, last) * step];
        return values;
    }
    template <class V> INLINE void store(void* data, int pixel, const Pack<V, 4>& values) const {
        const int64_t at = start + pixel * pixel_step;
        if constexpr (packed) return store_pack(data, at, values);
        UNROLLED for (int j = 0; j < 4; ++j)
            if (j <= last) static_cast<V*>(data)[at + j * step] = values.at[j];
    }
};

// The first maximum wins, or else the last NaN. A position of -1 is none.
INLINE void keep_larger(T& best, int& found, T x, int position) {
    const bool wins = x != x ? best == best || position > found : x > best || (x == best && uint32_t(position) < uint32_t(found));
    if (wins) best = x, found = position;
}

INLINE void run(const ResizeArguments& a) {
    AxisResizing rows = a.plan.rows, columns = a.plan.columns;
    rows.kind = columns.kind = AxisResizing::Kind(kind);
    const int bits = a.row_bits + a.column_bits, share = threadIdx.x & (1 << bits) - 1;
    const int64_t wanted = thread_number() >> bits, item = minimum(wanted, a.items - 1);
    const int64_t pixels = item / a.fours, lines = pixels / a.width, outer = lines / a.height;
    const int64_t four = item - pixels * a.fours.value;
    const int column = pixels - lines * a.width.value, row = lines - outer * a.height.value;
    const int here = row * int(a.width.value) + column, width = transposed ? columns.outputs : columns.inputs;
    const Channels to(a, outer, four, a.width.value * a.height.value);
    const Channels from(a, outer, four, (transposed ? rows.outputs : rows.inputs) * width);
    const Reach down = transposed ? takers(rows, row) : rows.reach<T>(row);
    const Reach along = transposed ? takers(columns, column) : columns.reach<T>(column);

    Pack<T, 4> result;
    Pack<int, 4> noted;
    UNROLLED for (int j = 0; j < 4; ++j) result.at[j] = gathering == maxima ? -infinity<T>() : 0, noted.at[j] = -1;
    if (gathering == noted_elements && !transposed) noted = to.load<int>(a.positions, here);
    for (int r = share >> a.column_bits; r < down.count; r += 1 << a.row_bits) {
        const int y = down.first + r * (transposed ? 1 : rows.dilation);
        const T row_weight = weight(rows, row, down, y);
        _Pragma("unroll 2")
        for (int c = share & (1 << a.column_bits) - 1; c < along.count; c += 1 << a.column_bits) {
            const int x = along.first + c * (transposed ? 1 : columns.dilation), there = y * width + x;
            const Pack<T, 4> values = from.load<T>(a.in, there);
            const T factor = row_weight * weight(columns, column, along, x);
            if (gathering == noted_elements && transposed) noted = from.load<int>(a.positions, there);
            UNROLLED for (int j = 0; j < 4; ++j) {
                const T value = values.at[j];
                if constexpr (gathering == weighted_sums) result.at[j] += factor * value;
                else if constexpr (gathering == noted_elements) result.at[j] += noted.at[j] == (transposed ? here : there) ? value : 0;
                else if (value > result.at[j] || value != value || noted.at[j] < 0) result.at[j] = value, noted.at[j] = there;
            }
        }
    }
    for (int distance = 1; distance < 1 << bits; distance *= 2)
        UNROLLED for (int j = 0; j < 4; ++j) {
            const T other = __shfl_xor_sync(~0u, result.at[j], distance);
            if constexpr (gathering != maxima) result.at[j] += other;
            else keep_larger(result.at[j], noted.at[j], other, __shfl_xor_sync(~0u, noted.at[j], distance));
        }
    if (share != 0 || wanted != item) return;
    to.store(a.out, here, result);
    if (gathering == maxima && a.positions) to.store(a.positions, here, noted);
}
)cuda"};

/// About how many sources an element of the result has along one axis.
inline int64_t taps_along(const AxisResizing& axis, bool transposed) {
    if (axis.kind == AxisResizing::sliding) return transposed ? ceil_div(axis.size, axis.stride) : axis.size;
    if (transposed) return ceil_div(axis.outputs, axis.inputs);
    return axis.kind == AxisResizing::adaptive ? ceil_div(axis.inputs, axis.outputs) : 1;
}

/// `positions` are 32 bits wide whatever their dtype, and lie as the pooled images do. They may be null or empty.
inline void resize(Gathering gathering, const View& out, const View& in, const View* positions, const Resizing& plan) {
    const int64_t channels = plan.channels_last ? out.shape[1] : out.shape[0] * out.shape[1];
    const int64_t fours = ceil_div(channels, 4), area = out.shape[2] * out.shape[3];
    ResizeArguments a{out.data,
                      in.data,
                      positions ? data_or_null(*positions) : nullptr,
                      plan,
                      (plan.channels_last ? out.shape[0] : 1) * fours * area,
                      channels,
                      divisor(plan.channels_last ? fours : 1),
                      divisor(out.shape[3]),
                      divisor(out.shape[2]),
                      0,
                      0};
    const int64_t down = taps_along(plan.rows, plan.transposed), along = taps_along(plan.columns, plan.transposed);
    // Sharers of a row-major window read neighbouring memory, so they help even if the GPU is full without them.
    const int64_t idle = plan.channels_last ? 1024 * context(out.device).multiprocessors / a.items : 32;
    const int64_t sharers = down * along < 32 ? 1 : power_of_two(std::min(down * along / 8, idle), 32);
    a.column_bits = std::countr_zero<uint64_t>(power_of_two(along, sharers));
    a.row_bits = std::countr_zero<uint64_t>(sharers) - a.column_bits;
    const bool packed = plan.channels_last && pack_for(out.dtype, channels, {a.out, a.in, a.positions}) == 4;
    resize_kernel.launch(out.device, {ceil_div(a.items * sharers, sharing_threads), sharing_threads}, a,
                         {{"T", out.dtype},
                          {"gathering", gathering},
                          {"kind", plan.columns.kind},
                          {"transposed", plan.transposed},
                          {"packed", packed}});
}

} // namespace reel::cuda

#endif
