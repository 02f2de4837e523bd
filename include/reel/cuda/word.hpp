// Kernels that only move elements see them as words of 1 to 16 bytes, so that one variant serves many dtypes.
#pragma once
#ifdef REEL_CUDA

#include <reel/cuda/walk.hpp>

namespace reel::cuda {

/// `Pack<T, lanes>` in a kernel.
struct Word {
    DType type;
    int64_t lanes;

    static Word of_bytes(int64_t bytes) { return bytes < 4 ? Word{u8, bytes} : Word{i32, bytes / 4}; }
    int64_t bytes() const { return lanes * size_of(type); }
};

/// The bytes of the widest word that divides some addresses and distances, given their bitwise or.
inline int64_t widest_word(uint64_t bits) { return int64_t{1} << std::countr_zero(bits | 16); }

} // namespace reel::cuda

#endif
