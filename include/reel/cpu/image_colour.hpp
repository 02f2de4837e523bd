// From JPEG's planes to RGB, rounded as libjpeg rounds. The planes' rows need two vectors of room after them.
#pragma once

#include <reel/cpu/image_dct.hpp>
#include <reel/cpu/lanes/part.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// Doubles a row of `count` chroma samples. The result lies a quarter of the way from `near` to `far`, which is null if
/// only the width was halved. Both have their first and last sample repeated beyond their ends.
inline void double_chroma(std::uint8_t* to, const std::uint8_t* near, const std::uint8_t* far, int64_t count) {
    using Bytes = xsimd::batch<std::uint8_t>;
    using Pairs = xsimd::batch<std::uint16_t>;
    constexpr int64_t size = Bytes::size;
    const Pairs left_bias(far ? 8 : 4), right_bias(far ? 7 : 8), low(0xff);
    if (!far) far = near;
    const auto thrice = [](Pairs x) { return x + x + x; };
    for (int64_t i = 0; i < count; i += size) {
        // A lane has two samples and their neighbours, and gives four results.
        Pairs x[4];
#pragma GCC unroll 2
        for (int64_t j = 0; j < 4; j += 2) {
            const auto a = xsimd::bitwise_cast<std::uint16_t>(Bytes::load_unaligned(near + i + j - 1));
            const auto b = xsimd::bitwise_cast<std::uint16_t>(Bytes::load_unaligned(far + i + j - 1));
            x[j] = thrice(a & low) + (b & low);
            x[j + 1] = thrice(a >> 8) + (b >> 8);
        }
        const auto doubled = [&](int j) {
            return (thrice(x[j]) + x[j - 1] + left_bias) >> 4 | (thrice(x[j]) + x[j + 1] + right_bias) >> 4 << 8;
        };
        const Pairs first = doubled(1), second = doubled(2);
        const auto front = xsimd::bitwise_cast<std::int32_t>(first), back = xsimd::bitwise_cast<std::int32_t>(second);
        const Ints even = (front & 0xffff) | back << 16, odd = (front >> 16 & 0xffff) | (back & ~0xffff);
        xsimd::bitwise_cast<std::uint8_t>(xsimd::zip_lo(even, odd)).store_unaligned(to + 2 * i);
        xsimd::bitwise_cast<std::uint8_t>(xsimd::zip_hi(even, odd)).store_unaligned(to + 2 * i + size);
    }
}

/// Writes `count` pixels to three planes that lie `plane_step` apart. The factors are those of JFIF, in units of 2^-16.
inline void rgb_from_ycc(std::uint8_t* to, int64_t plane_step, const std::uint8_t* luma, const std::uint8_t* blue,
                         const std::uint8_t* red, int64_t count) {
    using Bytes = xsimd::batch<std::uint8_t>;
    using Shorts = xsimd::batch<std::int16_t>;
    constexpr int64_t size = Bytes::size;
    const Shorts zero(0), most(255), half(128);
    // A factor of 256 * high + low is applied in two parts, which keeps every product within 16 bits.
    const auto scaled = [&](Shorts high, Shorts low) { return (high + (low >> 8) + half) >> 8; };
    const auto times = [](Shorts x, std::int16_t factor) { return x * Shorts(factor); };
    for (int64_t i = 0; i < count; i += size) {
        Shorts pairs[3] = {zero, zero, zero};
#pragma GCC unroll 2
        for (int shift = 0; shift < 16; shift += 8) {
            const auto load = [&](const std::uint8_t* row) {
                return xsimd::bitwise_cast<std::int16_t>(Bytes::load_unaligned(row + i)) >> shift & most;
            };
            const Shorts y = load(luma), cb = load(blue) - half, cr = load(red) - half;
            const Shorts rgb[] = {y + cr + scaled(times(cr, 103), times(cr, -23)),
                                  y - cr + scaled(times(cr, 73) - times(cb, 88), times(cr, 46) - times(cb, 26)),
                                  y + cb + cb + scaled(times(cb, -58), times(cb, -94))};
#pragma GCC unroll 3
            for (int c = 0; c < 3; ++c) pairs[c] |= xsimd::min(xsimd::max(rgb[c], zero), most) << shift;
        }
#pragma GCC unroll 3
        for (int c = 0; c < 3; ++c)
            store_part(to + c * plane_step + i, xsimd::bitwise_cast<std::uint8_t>(pairs[c]), std::min(size, count - i));
    }
}

} // namespace REEL_ARCH
} // namespace reel::cpu
