// JPEG's inverse cosine transform, with one block in each lane. It is that of Loeffler, Ligtenberg and Moschytz
// ("Practical fast 1-D DCT algorithms with 11 multiplications"), rounded where libjpeg rounds, so the pixels are equal.
#pragma once

#include <reel/cpu/arch.hpp>

#include <array>

namespace reel::cpu {
inline namespace REEL_ARCH {

using Ints = xsimd::batch<std::int32_t>;

REEL_INLINE Ints clamped_to_byte(Ints x) { return xsimd::min(xsimd::max(x, Ints(0)), Ints(255)); }

/// Where each coefficient of a row-major block comes in a file.
inline constexpr auto zigzag_places = [] {
    std::array<int, 64> places{};
    for (int diagonal = 0, next = 0; diagonal < 15; ++diagonal)
        for (int i = 0; i <= diagonal; ++i)
            if (const int row = diagonal % 2 ? i : diagonal - i, col = diagonal - row; row < 8 && col < 8)
                places[8 * row + col] = next++;
    return places;
}();

/// Eight points, in place, with factors in units of 2^-13. The results are divided by 2^shift, and `offset` is added.
template <int shift, int offset>
REEL_INLINE void inverse_dct(Ints* x) {
    const Ints bias((2 * offset + 1) << (shift - 1));
    const Ints sum = ((x[0] + x[4]) << 13) + bias, difference = ((x[0] - x[4]) << 13) + bias;
    const Ints shared = (x[2] + x[6]) * 4433, outer = shared + x[2] * 6270, inner = shared - x[6] * 15137;
    const Ints even[] = {sum + outer, difference + inner, difference - inner, sum - outer};

    const Ints all = (x[7] + x[3] + x[5] + x[1]) * 9633, of_71 = (x[7] + x[1]) * -7373, of_53 = (x[5] + x[3]) * -20995;
    const Ints of_73 = all - (x[7] + x[3]) * 16069, of_51 = all - (x[5] + x[1]) * 3196;
    const Ints odd[] = {x[1] * 12299 + of_71 + of_51, x[3] * 25172 + of_53 + of_73, x[5] * 16819 + of_53 + of_51,
                        x[7] * 2446 + of_71 + of_73};
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) {
        x[i] = (even[i] + odd[i]) >> shift;
        x[7 - i] = (even[i] - odd[i]) >> shift;
    }
}

/// As many blocks as a vector has lanes, which lie side by side in the image.
struct alignas(64) BlockGroup {
    static constexpr int64_t size = Ints::size;
    /// In zigzag order.
    std::int16_t coefficients[64][size];

    /// Writes eight rows of 8 * size pixels, and leaves zeros here. `quantizers` are row-major.
    void transform(std::uint8_t* to, int64_t row_step, const std::uint16_t* quantizers) {
        Ints middle[8][8];
        for (int col = 0; col < 8; ++col) {
            Ints x[8];
#pragma GCC unroll 8
            for (int row = 0; row < 8; ++row)
                x[row] = widened(coefficients[zigzag_places[8 * row + col]]) * Ints(quantizers[8 * row + col]);
            inverse_dct<11, 0>(x);
#pragma GCC unroll 8
            for (int row = 0; row < 8; ++row) middle[row][col] = x[row];
        }
        *this = {};
        for (int row = 0; row < 8; ++row) {
            Ints x[8], words[2] = {0, 0};
#pragma GCC unroll 8
            for (int col = 0; col < 8; ++col) x[col] = middle[row][col];
            inverse_dct<18, 128>(x);
#pragma GCC unroll 8
            for (int col = 0; col < 8; ++col) words[col / 4] |= clamped_to_byte(x[col]) << 8 * (col % 4);
            std::uint8_t* const line = to + row * row_step;
            xsimd::bitwise_cast<std::uint8_t>(xsimd::zip_lo(words[0], words[1])).store_unaligned(line);
            xsimd::bitwise_cast<std::uint8_t>(xsimd::zip_hi(words[0], words[1])).store_unaligned(line + 4 * size);
        }
    }

private:
    REEL_INLINE static Ints widened(const std::int16_t* from) {
#if XSIMD_WITH_AVX512F
        return _mm512_maskz_cvtepi16_epi32(0xffff, _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from)));
#elif XSIMD_WITH_AVX2
        return _mm256_cvtepi16_epi32(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from)));
#else
        return Ints::load_unaligned(from);
#endif
    }
};

} // namespace REEL_ARCH
} // namespace reel::cpu
