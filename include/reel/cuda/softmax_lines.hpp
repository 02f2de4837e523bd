// How a block's threads share the lines that a softmax runs along.
#pragma once
#ifdef REEL_CUDA

#include <reel/cuda/elementwise.hpp>

namespace reel::cuda {

// clang-format off
REEL_SHARED_SOURCE(softmax_line_types,
    /// Threads that are `apart` share a line. Both counts are powers of two.
    struct LineSharing {
        int64_t length;
        int sharers, apart;
    };
);
// clang-format on

inline constexpr const char* softmax_line_source = R"cuda(
constexpr int at_once = 8;

// What a thread takes of its line: batches of `at_once` elements, which are `sharers` apart.
struct LineShare {
    int sharers, apart, first;
    int64_t line, length;

    INLINE LineShare(const LineSharing& how, int64_t lines) : sharers(how.sharers), apart(how.apart) {
        const int span = sharers * apart;
        first = threadIdx.x % span / apart;
        line = int64_t(blockIdx.x) * (blockDim.x / sharers) + threadIdx.x / span * apart + threadIdx.x % apart;
        length = line < lines ? how.length : 0;
    }
    INLINE int batch() const { return at_once * sharers; }
    INLINE int left_from(int64_t i) const { return int(maximum<int64_t>(minimum<int64_t>(length - i, batch()), 0)); }

    template <class T> INLINE Pack<T, at_once> load(const T* from, int64_t step, int64_t i, T filler) const {
        Pack<T, at_once> x;
        const int left = left_from(i);
        from += i * step;
        for (int j = 0; j < at_once; ++j) x.at[j] = j * sharers < left ? from[j * sharers * step] : filler;
        return x;
    }
    template <class T, class F> INLINE void store(T* to, int64_t step, int64_t i, F element) const {
        const int left = left_from(i);
        to += i * step;
        // All are computed first, so that they overlap and need no branches.
        T values[at_once];
        for (int j = 0; j < at_once; ++j) values[j] = element(j);
        for (int j = 0; j < at_once; ++j)
            if (j * sharers < left) to[j * sharers * step] = values[j];
    }

    // Combines the sharers' values. The whole block must call it.
    template <class T, class F> INLINE T across(T x, F combine) const {
        __shared__ T of_threads[1024];
        const int span = sharers * apart;
        for (int distance = apart; distance < minimum(span, 32); distance *= 2)
            x = combine(x, __shfl_xor_sync(~0u, x, distance));
        if (span <= 32) return x;
        __syncthreads();
        of_threads[threadIdx.x] = x;
        __syncthreads();
        const T* const column = of_threads + threadIdx.x / span * span + threadIdx.x % apart;
        x = column[0];
        for (int i = 32; i < span; i += 32) x = combine(x, column[i]);
        return x;
    }
};

// A line's maximum, and the sum of exp(x - maximum), from one pass. The maximum may lose a NaN, which the sum finds.
template <class T> struct LineScale {
    // Finite, so that a run of -infinity adds zeros.
    T top = sizeof(T) == 4 ? -0x1.fffffep127 : -0x1.fffffffffffffp1023, total = 0;

    INLINE LineScale(const LineShare& share, const T* from, int64_t step) {
        Pack<T, at_once> next = share.load(from, step, share.first, -infinity<T>());
        for (int64_t i = share.first; i < share.length; i += share.batch()) {
            const Pack<T, at_once> x = next;
            next = share.load(from, step, i + share.batch(), -infinity<T>());
            T higher = top, part = 0;
            for (int j = 0; j < at_once; ++j) higher = fmax(higher, x.at[j]);
            for (int j = 0; j < at_once; ++j) part += exp(x.at[j] - higher);
            total = total * exp(top - higher) + part;
            top = higher;
        }
        const T highest = share.across(top, Larger());
        total = share.across(total * exp(top - highest), Plus());
        top = highest;
    }
};
)cuda";

inline constexpr int most_line_sharers = 1024;

/// Shares the lines that `across` walks, whose elements are `step` apart in its first view, so that neighbouring
/// threads read neighbouring memory. A line that is read twice gets a large block, so that few lines compete for the
/// cache.
template <int count>
Grid share_lines(LineSharing& how, const Walk<count>& across, int64_t step, bool read_twice, Device device) {
    constexpr int64_t warp = 32, at_once = 8, usual_threads = 256;
    const auto at_most = [](int64_t wanted, int64_t most) {
        return static_cast<int>(std::min<int64_t>(std::bit_ceil<uint64_t>(wanted), most));
    };
    const int64_t next_line = across.axes[0].steps[0], batches = ceil_div(how.length, at_once);
    how.apart = next_line != 0 && next_line < step ? at_most(across.numel, warp) : 1;
    const bool fills_gpu = across.numel / how.apart >= 4 * int64_t{context(device).multiprocessors};
    const int64_t most = fills_gpu && !read_twice ? usual_threads : most_line_sharers;
    how.sharers = at_most(std::max(ceil_div(batches, 4), std::min(batches, warp / how.apart)), most / how.apart);
    const int64_t threads = std::max<int64_t>(usual_threads, int64_t{how.sharers} * how.apart);
    return {std::max<int64_t>(ceil_div(across.numel, threads / how.sharers), 1), threads};
}

} // namespace reel::cuda

#endif
