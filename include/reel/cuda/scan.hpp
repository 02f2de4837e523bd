// Running totals along an axis, in f64 or i64. Lanes of a warp share a line. Where that leaves the GPU idle, lines are
// cut into pieces, whose totals are scanned first.
#pragma once
#ifdef REEL_CUDA

#include <reel/cuda/walk.hpp>

namespace reel::cuda {

// clang-format off
REEL_SHARED_SOURCE(scan_types,
    /// A recurrence is y[i] = x[i] + factor[i] y[i - 1], or backward, y[i] = x[i] + factor[i + 1] y[i + 1].
    enum Scan { running_sum, running_product, recurrence };
    struct ScanArguments {
        Elements out, in, factors;
        /// Through those three, from line to line and along one.
        Walk<3> across;
        int64_t length, steps[3];
        Divisor lines;
        int64_t piece, pieces;
        /// [lines, pieces]. Only a recurrence has scales.
        void *totals, *scales;
        /// Of those, for products. The scan of the pieces is given them.
        double* exponents;
        const double* given_exponents;
        int sharers;
        bool backward, packed;
    };
);
// clang-format on

/// With `totals_only` it writes the total of each piece. Else it starts each piece from the scan of those.
inline constexpr Kernel scan_kernel{"scan", {walk_types, walk_source, scan_types}, R"cuda(
constexpr int at_once = 8, lanes = 16 / sizeof(T);

// The product of a part of a line may overflow where the running value does not, as after a zero. So the total of a
// running product, and the scale of a recurrence, lie between 0.5 and 1 and have their power of two beside them.
constexpr bool splits_total = kind == running_product && floating<T>, splits = splits_total || kind == recurrence;

// What some elements do to the running value.
struct Effect { Wide total = kind == running_product, scale = 1, exponent = 0; };

INLINE double fraction_of(double x, Wide& exponent) {
    int own = 0;
    if (x - x == 0) x = frexp(x, &own);
    exponent += own;
    return x;
}
INLINE double times(double y, double fraction, Wide exponent) {
    y = fraction_of(y, exponent);
    return ldexp(y * fraction, int(maximum<Wide>(-4096, minimum<Wide>(exponent, 4096))));
}
INLINE Effect split(Effect x) {
    if (splits_total) x.total = fraction_of(x.total, x.exponent);
    if (kind == recurrence) x.scale = fraction_of(x.scale, x.exponent);
    return x;
}

INLINE Wide after(Wide y, Effect x) {
    if constexpr (splits_total) return times(y, x.total, x.exponent);
    else if constexpr (floating<T>) return kind == running_sum ? y + x.total : x.total + times(y, x.scale, x.exponent);
    else return kind == running_sum ? uint64_t(y) + uint64_t(x.total) : uint64_t(y) * uint64_t(x.total);
}
INLINE Effect then(Effect a, Effect b) {
    return split({splits_total ? a.total * b.total : after(a.total, b), kind == recurrence ? a.scale * b.scale : 1,
                  splits ? a.exponent + b.exponent : 0});
}
template <class F> INLINE Effect shuffled(Effect x, F shuffle) {
    return {shuffle(x.total), kind == recurrence ? shuffle(x.scale) : 1, splits ? shuffle(x.exponent) : 0};
}

INLINE void run(const ScanArguments& a) {
    const int share = threadIdx.x & (a.sharers - 1);
    const int64_t job = thread_number() >> (__ffs(a.sharers) - 1), piece = job / a.lines, line = job - piece * a.lines.value;
    const int64_t begin = piece * a.piece, end = minimum(begin + a.piece, a.length), own = line * a.pieces + piece;
    int64_t start[3];
    locate(a.across, line, start);
    const auto at = [&](int view, int64_t i) { return start[view] + (a.backward ? a.length - 1 - i : i) * a.steps[view]; };

    Effect so_far;
    if (!totals_only && piece > 0 && begin < end) so_far.total = static_cast<const Wide*>(a.totals)[own - 1];
    // The whole warp goes round equally often.
    for (int64_t done = 0; done < a.piece; done += at_once * a.sharers) {
        const int64_t first = begin + done + at_once * share;
        const bool packed = a.packed && first + at_once <= end;
        Pack<T, lanes> values[at_once / lanes];
        if (packed)
            for (int k = 0; k < at_once / lanes; ++k)
                values[k] = reinterpret_cast<const Pack<T, lanes>*>(static_cast<const T*>(a.in.data) + start[1] + first)[k];
        else if (first < end && a.in.dtype == dtype_of<T>)
            for (int k = 0; k < at_once; ++k)
                values[k / lanes].at[k % lanes] = static_cast<const T*>(a.in.data)[at(1, minimum(first + k, end - 1))];
        else if (first < end)
            for (int k = 0; k < at_once; ++k) values[k / lanes].at[k % lanes] = load<T>(a.in, at(1, minimum(first + k, end - 1)));

        Effect x[at_once], all;
        for (int k = 0; k < at_once; ++k) {
            if (first + k >= end) continue;
            x[k].total = values[k / lanes].at[k % lanes];
            if (kind == recurrence && first + k >= a.backward) x[k].scale = load<T>(a.factors, at(2, first + k - a.backward));
            if (splits && a.given_exponents) x[k].exponent = a.given_exponents[at(1, first + k)];
            x[k] = split(x[k]);
            if (!splits_total && first + k == 0) x[k].total = after(so_far.total, x[k]);
            all = k == 0 ? x[k] : then(all, x[k]);
        }
        // With nothing before, an infinite scale must not meet a zero.
        const bool fresh = done == 0 && (totals_only || piece == 0);
        Wide y = splits_total ? after(1, so_far) : so_far.total;
        if (a.sharers > 1) {
            for (int distance = 1; distance < a.sharers; distance *= 2) {
                const Effect earlier = shuffled(all, [&](Wide z) { return __shfl_up_sync(~0u, z, distance); });
                if (share >= distance) all = then(earlier, all);
            }
            const Effect earlier = shuffled(all, [](Wide z) { return __shfl_up_sync(~0u, z, 1); });
            if (share > 0) y = fresh && !splits_total ? earlier.total : after(y, earlier);
            all = shuffled(all, [&](Wide z) { return __shfl_sync(~0u, z, a.sharers - 1, a.sharers); });
        }
        so_far = fresh ? all : then(so_far, all);
        if (totals_only) continue;

        for (int k = 0; k < at_once; ++k) values[k / lanes].at[k % lanes] = T(y = after(y, x[k]));
        T* const out = static_cast<T*>(a.out.data);
        if (packed)
            for (int k = 0; k < at_once / lanes; ++k) reinterpret_cast<Pack<T, lanes>*>(out + start[0] + first)[k] = values[k];
        else
            for (int k = 0; k < at_once; ++k)
                if (first + k < end) out[at(0, first + k)] = values[k / lanes].at[k % lanes];
    }
    if (totals_only && share == 0 && begin < end) {
        static_cast<Wide*>(a.totals)[own] = so_far.total;
        if (kind == recurrence) static_cast<Wide*>(a.scales)[own] = piece > 0 ? so_far.scale : 0;
        if (splits) a.exponents[own] = so_far.exponent;
    }
}
)cuda"};

inline bool can_pack(const ScanArguments& a) {
    uint64_t bits = address_of(a.out.data) | address_of(a.in.data);
    for (int axis = 0; axis < a.across.rank; ++axis)
        bits |= (a.across.axes[axis].steps[0] | a.across.axes[axis].steps[1]) * size_of(a.out.dtype);
    return !a.backward && a.in.dtype == a.out.dtype && a.steps[0] == 1 && a.steps[1] == 1 && bits % 16 == 0;
}

/// As `cpu::scan`. `out` is dense, and may be `in`.
[[gnu::noinline]] inline void scan(Scan kind, const View& out, const View& in, const View& factors, int axis,
                                   bool backward, const double* given_exponents = nullptr) {
    constexpr int64_t at_once = 8, busy_threads = 1 << 16;
    const View* const views[] = {&out, &in, &factors};
    Sizes across;
    for (const int64_t other : out.memory_order())
        if (other != axis) across.push_back(other);
    ScanArguments a{};
    a.out = elements_of(out);
    a.in = elements_of(in);
    a.factors = elements_of(factors);
    a.across = walk_over<3>(out.shape, across, views);
    const int64_t lines = a.across.numel;
    a.lines = divisor(lines);
    a.length = out.numel / lines;
    for (int i = 0; i < 3 && a.length > 1; ++i) a.steps[i] = views[i]->broadcast_stride(axis, out.rank());
    a.backward = backward;
    a.given_exponents = given_exponents;
    a.packed = can_pack(a);

    // Many lines that lie side by side take a lane each.
    const int64_t most_sharers = a.steps[0] < 8 || out.numel < busy_threads ? 32 : 1;
    a.sharers = static_cast<int>(std::min<int64_t>(std::bit_ceil<uint64_t>(ceil_div(a.length, at_once)), most_sharers));
    const int64_t rounds = ceil_div(a.length, at_once * a.sharers), threads = lines * a.sharers;
    const int64_t pieces =
        rounds <= 8 || threads >= busy_threads ? 1 : std::min(4 * busy_threads / threads, rounds / 2);
    a.piece = ceil_div(rounds, pieces) * at_once * a.sharers;
    a.pieces = ceil_div(a.length, a.piece);

    const DType wide = is_floating(out.dtype) ? f64 : i64;
    const ScratchView totals({lines, a.pieces > 1 ? a.pieces : 0}, wide, out.device);
    const ScratchView exponents(kind != running_sum && wide == f64 ? totals.shape : Sizes(0), f64, out.device);
    const ScratchView scales(kind == recurrence ? totals.shape : Sizes(0), wide, out.device);
    a.totals = totals.data;
    a.scales = scales.data;
    a.exponents = exponents.as<double>();
    const auto launch = [&](bool totals_only) {
        scan_kernel.launch(out.device, {ceil_div(threads * a.pieces, 128), 128}, a,
                           {{"T", out.dtype}, {"Wide", wide}, {"kind", kind}, {"totals_only", totals_only}});
    };
    if (a.pieces > 1) {
        launch(true);
        scan(kind, totals, totals, kind == recurrence ? scales : totals, 1, false, a.exponents);
    }
    launch(false);
}

} // namespace reel::cuda

#endif
