// One truth value for each lane of a register. In memory they are the bytes of a boolean tensor, each 0 or 1.
#pragma once

#include <reel/cpu/lanes/part.hpp>

#include <algorithm>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// The base of `Lanes<T>::Mask`.
template <class T, class Mask>
struct LaneMask { // NOLINT(bugprone-crtp-constructor-accessibility): an aggregate
    using Bits = xsimd::batch_bool<T>;
    using Element = std::uint8_t;
    static constexpr int64_t size = Bits::size;

    Bits bits;

    REEL_INLINE friend Mask operator&(Mask a, Mask b) { return {{a.bits & b.bits}}; }
    REEL_INLINE friend Mask operator|(Mask a, Mask b) { return {{a.bits | b.bits}}; }
    REEL_INLINE friend Mask operator~(Mask a) { return {{~a.bits}}; }
    /// With AVX-512 xsimd's ^ of masks is an inclusive or.
    REEL_INLINE friend Mask operator^(Mask a, Mask b) { return (a | b) & ~(a & b); }
    REEL_INLINE friend Mask operator!(Mask a) { return ~a; }
    REEL_INLINE friend Mask logical_and(Mask a, Mask b) { return a & b; }
    REEL_INLINE friend Mask logical_or(Mask a, Mask b) { return a | b; }
    REEL_INLINE friend Mask logical_xor(Mask a, Mask b) { return a ^ b; }
    REEL_INLINE friend Mask logical_not(Mask a) { return ~a; }

    REEL_INLINE bool any() const { return xsimd::any(bits); }
    REEL_INLINE bool all() const { return xsimd::all(bits); }

    /// A comparison, because xsimd's constructor from a bool instantiates a function for each lane.
    REEL_INLINE static Mask repeated(Element value) { return {{xsimd::batch<T>(T(value == 0)) == T{0}}}; }
    /// As those of Lanes.
    REEL_INLINE static Mask load_first(const Element* from, int64_t count) { return load(from, count); }
    REEL_INLINE void store_first(Element* to, int64_t count) const { store(to, count); }

    /// Reads the first min(count, size) bytes. The other lanes are false.
    REEL_INLINE static Mask load(const Element* from, int64_t count) {
        const bool whole = __builtin_expect(count >= size, 1);
        if constexpr (sizeof(T) == 1) {
            return {{~((whole ? xsimd::batch<T>::load_unaligned(from) : load_part(from, count)) == T{0})}};
        } else {
#if XSIMD_WITH_AVX512BW && defined(__AVX512VL__)
            const __m128i bytes = _mm_maskz_loadu_epi8(low_bits(whole ? size : count), from);
            return {{static_cast<typename Bits::register_type>(_mm_test_epi8_mask(bytes, bytes))}};
#else
            uint64_t words[2] = {};
            whole ? std::memcpy(words, from, size) : std::memcpy(words, from, count);
            return {{Bits::from_mask(bytes_to_bits(words[0]) | bytes_to_bits(words[1]) << 8)}};
#endif
        }
    }

    /// Writes the first min(count, size) bytes.
    REEL_INLINE void store(Element* to, int64_t count) const {
        const bool whole = __builtin_expect(count >= size, 1);
        if constexpr (sizeof(T) == 1) {
            const auto bytes = xsimd::select(bits, xsimd::batch<T>(1), xsimd::batch<T>(0));
            whole ? bytes.store_unaligned(to) : store_part(to, bytes, count);
        } else {
#if XSIMD_WITH_AVX512BW && defined(__AVX512VL__)
            const __m128i bytes = _mm_maskz_set1_epi8(bits.data, 1);
            if (!whole) return _mm_mask_storeu_epi8(to, low_bits(count), bytes);
            std::memcpy(to, &bytes, size);
#else
            const uint64_t words[2] = {bits_to_bytes(bits.mask() & 255), bits_to_bytes(bits.mask() >> 8)};
            whole ? std::memcpy(to, words, size) : std::memcpy(to, words, count);
#endif
        }
    }

private:
    static constexpr uint64_t bytes_to_bits(uint64_t bytes) { return bytes * 0x0102040810204080 >> 56; }
    static constexpr uint64_t bits_to_bytes(uint64_t eight) {
        constexpr uint64_t ones = 0x0101010101010101;
        return ((eight * ones & 0x8040201008040201) + 127 * ones) >> 7 & ones;
    }
};

} // namespace REEL_ARCH
} // namespace reel::cpu
