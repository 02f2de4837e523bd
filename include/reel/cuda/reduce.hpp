// Reductions, from the CPU's reducers and terms (cpu/fold.hpp). The order of a sum depends on the layout alone.
#pragma once
#ifdef REEL_CUDA

#include <reel/cuda/elementwise.hpp>

namespace reel::cuda {

// clang-format off
REEL_SHARED_SOURCE(reduce_types,
    struct ReduceArguments {
        Elements in, side, out;
        /// From line to line in `in`, `side` and `out`; along a line in `in` and the positions.
        Walk<3> across;
        Walk<2> along;
        /// How many threads of a block share a line, and whether they are neighbours.
        int sharers, neighbours_share;
        /// Block y takes this much of each line, and writes `out_step` after block y - 1.
        int64_t chunk, out_step;
    };
);
// clang-format on

inline constexpr Kernel reduce_kernel{"reduce", {walk_types, walk_source, functions_source, reduce_types}, R"cuda(
INLINE T combined(T a, T b) {
    const T x[] = {a, b};
    return combine(Faults(), x);
}

INLINE void run(const ReduceArguments& a) {
    __shared__ T totals[256];
    const int lines = blockDim.x / a.sharers, apart = a.neighbours_share ? 1 : lines;
    const int share = threadIdx.x / apart % a.sharers;
    const int64_t line = int64_t(blockIdx.x) * lines + (a.neighbours_share ? threadIdx.x / a.sharers : threadIdx.x % lines);
    const int64_t end = line < a.across.numel ? minimum((blockIdx.y + 1) * a.chunk, a.along.numel) : 0;
    const T nothing = identity(Faults(), nullptr);
    int64_t start[3];
    locate(a.across, line, start);
    const T side = end > 0 ? load<T>(a.side, start[1]) : T();

    T total = nothing;
    int64_t next = blockIdx.y * a.chunk + share;
    // `count` terms at a time, while there are so many. Their loads are all under way before the first is used.
    const auto fold = [&]<int count>(Pack<T, count> terms, auto element_after) {
        for (; next + (count - 1) * a.sharers < end; next += count * a.sharers) {
            T x[count][3];
            for (int j = 0; j < count; ++j) element_after(j * a.sharers, x[j]);
            for (int j = 0; j < count; ++j) terms.at[j] = term(Faults(), x[j]);
            for (int half = count / 2; half > 0; half /= 2)
                for (int j = 0; j < half; ++j) terms.at[j] = combined(terms.at[j], terms.at[j + half]);
            total = combined(total, terms.at[0]);
        }
    };
    if constexpr (plain) {
        const In* const in = static_cast<const In*>(a.in.data) + start[0];
        const int64_t step = a.along.axes[0].steps[0], position_step = a.along.axes[0].steps[1];
        const auto element_after = [&](int ahead, T* x) {
            x[0] = (in + next * step)[ahead * step], x[1] = side, x[2] = T(next * position_step + ahead * position_step);
        };
        fold(Pack<T, 8>(), element_after);
        fold(Pack<T, 2>(), element_after);
        fold(Pack<T, 1>(), element_after);
    } else {
        const auto element_after = [&](int ahead, T* x) {
            int64_t at[2];
            locate(a.along, next + ahead, at);
            x[0] = load<T>(a.in, start[0] + at[0]), x[1] = side, x[2] = T(at[1]);
        };
        fold(Pack<T, 4>(), element_after);
        fold(Pack<T, 1>(), element_after);
    }

    for (int half = a.sharers / 2; half > 0; half /= 2) {
        if (share >= half && share < 2 * half) totals[threadIdx.x] = total;
        __syncthreads();
        if (share < half) total = combined(total, totals[threadIdx.x + half * apart]);
    }
    if (share == 0 && line < a.across.numel) store(a.out, start[2] + blockIdx.y * a.out_step, total);
}
)cuda"};

/// As `cpu::Reduction`, with printed maths in place of loops.
struct Reduction {
    DType dtype;
    Printed first, later;
    const View* side = nullptr;
    const View* positions = nullptr;
};

template <class Reducer, class Term, class T>
std::string printed_reduction() {
    using V = Symbol<T>;
    return printed_function<T, 0>("identity", [] { return V(Reducer::template identity<T>); }) +
           printed_function<T, 2>("combine", [](V a, V b) { return Reducer::combine(a, b); }) +
           printed_function<T, 3>("term", [](V x, V side, V position) { return V(Term::value(x, side, position)); });
}

/// Shares the lines among threads: neighbours read neighbouring memory, and long lines are cut until the GPU is full.
inline Grid plan_reduction(ReduceArguments& a, int64_t multiprocessors) {
    constexpr int64_t threads = 256, at_once = 8, longest_run = 4096;
    const int64_t length = a.along.numel, lines = a.across.numel;
    const auto at_most = [](int64_t wanted, int64_t most) {
        return std::min<int64_t>(std::bit_ceil<uint64_t>(wanted), most);
    };
    const int64_t along_step = a.along.axes[0].steps[0], across_step = a.across.axes[0].steps[0];
    a.neighbours_share = lines == 1 || (along_step != 0 && (across_step == 0 || along_step < across_step));
    const int64_t full = 8 * multiprocessors;
    const int64_t wanted = a.neighbours_share
                               ? std::max(ceil_div(length, 4 * at_once), std::min<int64_t>(ceil_div(length, 4), 32))
                               : ceil_div(length, at_once);
    // Lines that lie side by side keep a warp to themselves if they fill the GPU, and else a sector of memory.
    const int64_t side_by_side = a.neighbours_share ? 1 : at_most(lines, lines * length > 1 << 20 ? 32 : 8);
    a.sharers = static_cast<int>(at_most(wanted, threads / side_by_side));
    const int64_t blocks = ceil_div(lines, threads / a.sharers), run = ceil_div(length, a.sharers);
    // A second pass costs a launch, which short runs do not repay.
    const int64_t pieces =
        run <= 8 * at_once ? 1 : std::max(std::min(full / blocks, run / (2 * at_once)), ceil_div(run, longest_run));
    a.chunk = std::max<int64_t>(
        round_up(ceil_div(length, std::clamp<int64_t>(pieces, 1, UINT16_MAX)), a.sharers * at_once), 1);
    Grid grid(blocks, threads);
    grid.blocks[1] = std::max<int64_t>(ceil_div(length, a.chunk), 1);
    return grid;
}

/// Reduces the axes of `in` whose bits are set in `axes`. `out` is contiguous, and may lack those axes.
[[gnu::noinline]] inline void reduce(const Reduction& how, const View& out, const View& in, uint32_t axes) {
    if (out.numel == 0) return;
    Sizes kept = in.shape, along, across;
    for (const int64_t axis : in.memory_order()) (axes >> axis & 1 ? along : across).push_back(axis);
    for (const int64_t axis : along) kept[axis] = 1;
    const View result(kept, out.dtype, out.data, out.device);
    const View *const across_views[] = {&in, how.side, &result}, *const along_views[] = {&in, how.positions};
    ReduceArguments a{};
    a.in = elements_of(in);
    if (how.side) a.side = elements_of(*how.side, how.dtype);
    a.across = walk_over<3>(in.shape, across, across_views);
    a.along = walk_over<2>(in.shape, along, along_views);
    const Grid grid = plan_reduction(a, context(out.device).multiprocessors);

    const int64_t pieces = grid.blocks[1];
    const ScratchView partial(pieces > 1 ? Shape(pieces, out.numel) : Shape(0), how.dtype, out.device);
    a.out = elements_of(pieces > 1 ? partial : result);
    a.out_step = out.numel;
    // Variances sum f32 in f64.
    const bool plain =
        a.along.rank == 1 && (std::max(in.dtype, u8) == how.dtype || (in.dtype == f32 && how.dtype == f64));
    reduce_kernel.launch(
        out.device, grid, a,
        {{"T", how.dtype}, {"In", plain && in.dtype == f32 ? f32 : how.dtype}, {"plain", plain}, how.first});
    if (pieces > 1) reduce({.dtype = how.dtype, .first = how.later, .later = how.later}, out, partial, 1);
}

} // namespace reel::cuda

#endif
