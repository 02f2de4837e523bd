// Loads and stores of the first lanes of a register, which touch no further memory. The count is in [1, size].
#pragma once

#include <reel/cpu/arch.hpp>

#include <cstring>

namespace reel::cpu {
inline namespace REEL_ARCH {

#if XSIMD_WITH_AVX512F
REEL_INLINE uint64_t low_bits(int64_t count) { return ~uint64_t{0} >> (64 - count); }
#endif

#if XSIMD_WITH_AVX2
/// Selects the 32-bit words of the first `bytes`.
REEL_INLINE auto word_mask(int64_t bytes) {
    const auto words = static_cast<int>(bytes >> 2);
#if XSIMD_WITH_AVX512F
    return static_cast<__mmask16>((1U << words) - 1);
#else
    return _mm256_cmpgt_epi32(_mm256_set1_epi32(words), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
#endif
}
#endif

/// The other lanes are zero.
template <class T>
REEL_INLINE xsimd::batch<T> load_part(const T* from, int64_t count) {
    using Batch = xsimd::batch<T>;
    using Register [[maybe_unused]] = typename Batch::register_type;
#if XSIMD_WITH_AVX512BW
    if constexpr (sizeof(T) == 1) return reinterpret_cast<Register>(_mm512_maskz_loadu_epi8(low_bits(count), from));
#endif
#if XSIMD_WITH_AVX512F
    if constexpr (sizeof(T) >= 4)
        return reinterpret_cast<Register>(_mm512_maskz_loadu_epi32(word_mask(count * sizeof(T)), from));
#elif XSIMD_WITH_AVX2
    if constexpr (sizeof(T) >= 4)
        return reinterpret_cast<Register>(
            _mm256_maskload_epi32(reinterpret_cast<const int*>(from), word_mask(count * sizeof(T))));
#endif
    if (count == Batch::size) return Batch::load_unaligned(from);
    T part[Batch::size] = {};
    std::memcpy(part, from, count * sizeof(T));
    return Batch::load_unaligned(part);
}

template <class T>
REEL_INLINE void store_part(T* to, xsimd::batch<T> values, int64_t count) {
#if XSIMD_WITH_AVX512BW
    if constexpr (sizeof(T) == 1) return _mm512_mask_storeu_epi8(to, low_bits(count), values.data);
#endif
#if XSIMD_WITH_AVX512F
    if constexpr (sizeof(T) >= 4)
        return _mm512_mask_storeu_epi32(to, word_mask(count * sizeof(T)), reinterpret_cast<__m512i>(values.data));
#endif
    if (count == values.size) return values.store_unaligned(to); // AVX2's masked store can take dozens of cycles
#if XSIMD_WITH_AVX2 && !XSIMD_WITH_AVX512F
    if constexpr (sizeof(T) >= 4)
        return _mm256_maskstore_epi32(reinterpret_cast<int*>(to), word_mask(count * sizeof(T)),
                                      reinterpret_cast<__m256i>(values.data));
#endif
    T part[xsimd::batch<T>::size];
    values.store_unaligned(part);
    std::memcpy(to, part, count * sizeof(T));
}

} // namespace REEL_ARCH
} // namespace reel::cpu
