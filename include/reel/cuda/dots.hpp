// The dot products of many pairs of rows.
#pragma once
#ifdef REEL_CUDA

#include <reel/cpu/fold.hpp>
#include <reel/cuda/reduce.hpp>

namespace reel::cuda {

// clang-format off
REEL_SHARED_SOURCE(row_dots_types,
    struct RowDotsArguments {
        const void *a, *b;
        /// [rows, pieces]
        void* sums;
        int64_t rows, length, piece;
        Divisor pieces;
        int sharers;
    };
);
// clang-format on

/// Lanes of one warp share a piece of a row.
inline constexpr Kernel row_dots_kernel{"row_dots", {walk_types, walk_source, row_dots_types}, R"cuda(
INLINE void run(const RowDotsArguments& a) {
    const int share = threadIdx.x & (a.sharers - 1);
    const int64_t job = thread_number() >> (__ffs(a.sharers) - 1), row = job / a.pieces;
    const int64_t begin = (job - row * a.pieces.value) * a.piece, end = row < a.rows ? minimum(begin + a.piece, a.length) : 0;
    const T *const x = static_cast<const T*>(a.a) + row * a.length, *const y = static_cast<const T*>(a.b) + row * a.length;
    T sums[4] = {};
    for (int64_t first = begin + share; first < end; first += 4 * a.sharers)
        for (int k = 0; k < 4; ++k) {
            const int64_t i = first + k * a.sharers;
            sums[k] += (i < end ? x[i] : 0) * (i < end ? y[i] : 0);
        }
    const T total = across_warp((sums[0] + sums[1]) + (sums[2] + sums[3]), Plus(), a.sharers);
    if (share == 0 && row < a.rows) static_cast<T*>(a.sums)[job] = total;
}
)cuda"};

/// As `cpu::dots`.
REEL_ON_DEMAND void dots(const View& out, const View& a, const View& b) {
    constexpr int64_t piece = 2048;
    const int64_t length = a.numel / out.numel, pieces = std::max<int64_t>(ceil_div(length, piece), 1);
    const auto sharers = static_cast<int>(std::min<uint64_t>(std::bit_ceil<uint64_t>(ceil_div(length, 4)), 32));
    const ScratchView partial({out.numel, pieces > 1 ? pieces : 0}, out.dtype, out.device);
    row_dots_kernel.launch(out.device, {ceil_div(out.numel * pieces * sharers, 128), 128},
                           RowDotsArguments{a.data, b.data, pieces > 1 ? partial.data : out.data, out.numel, length,
                                            piece, divisor(pieces), sharers},
                           {{"T", out.dtype}});
    if (pieces == 1) return;
    const Printed sum = detail::with_floating_type(
        out.dtype, []<class T>(T) -> Printed { return printed_reduction<cpu::Sum, cpu::Itself, T>; });
    reduce({.dtype = out.dtype, .first = sum, .later = sum}, out, partial, 2);
}

} // namespace reel::cuda

#endif
