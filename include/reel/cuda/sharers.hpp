// For kernels in which a power of two of a block's 256 threads share each sum.
#pragma once
#ifdef REEL_CUDA

#include <reel/cuda/memory.hpp>
#include <reel/cuda/walk.hpp>

namespace reel::cuda {

inline constexpr const char* sharers_source = R"cuda(
#define UNROLLED _Pragma("unroll")

// Gives each of `sharers` threads, which are `apart` from each other, the sums of their values. The whole block calls it.
template <class V, int count> INLINE void add_across(V (&values)[count], int sharers, int apart = 1) {
    __shared__ V of_threads[count][256];
    const int span = sharers * apart, step = apart > 32 ? apart : 32;
    for (int distance = apart; distance < span && distance < 32; distance *= 2)
        UNROLLED for (int k = 0; k < count; ++k) values[k] += __shfl_xor_sync(~0u, values[k], distance);
    if (span <= step) return;
    __syncthreads();
    UNROLLED for (int k = 0; k < count; ++k) of_threads[k][threadIdx.x] = values[k], values[k] = 0;
    __syncthreads();
    const int first = threadIdx.x & ~(span - step);
    for (int other = first; other < first + span; other += step)
        UNROLLED for (int k = 0; k < count; ++k) values[k] += of_threads[k][other];
}

template <class T, int count> INLINE Pack<T, count> load_pack(const void* data, int64_t at) {
    return *reinterpret_cast<const Pack<T, count>*>(static_cast<const T*>(data) + at);
}

template <class T, int count> INLINE void store_pack(void* data, int64_t at, const Pack<T, count>& values) {
    *reinterpret_cast<Pack<T, count>*>(static_cast<T*>(data) + at) = values;
}
)cuda";

inline constexpr int64_t sharing_threads = 256;

/// The least power of two that is `wanted` or more, but `most` at most.
inline int64_t power_of_two(int64_t wanted, int64_t most) {
    return std::min<int64_t>(std::bit_ceil<uint64_t>(wanted), most);
}

/// Null for an empty view, which stands for a tensor that is left out.
inline void* data_or_null(const View& view) { return view.numel > 0 ? view.data : nullptr; }

/// How many elements a thread moves at once along runs of `length`: four of f32 if all runs are aligned, else one.
inline int64_t pack_for(DType dtype, int64_t length, std::initializer_list<const void*> starts) {
    std::uintptr_t bits = 0;
    for (const void* start : starts) bits |= reinterpret_cast<std::uintptr_t>(start);
    return dtype == f32 && length % 4 == 0 && bits % 16 == 0 ? 4 : 1;
}

} // namespace reel::cuda

#endif
