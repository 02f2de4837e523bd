// The 16-bit floats, as bit patterns. Narrowing rounds to the nearest value, and a tie to the even one.
#pragma once

#include <reel/base/config.hpp>

#include <bit>

namespace reel::detail {

/// IEEE binary16: 5 bits of exponent and 10 of fraction.
struct Float16 {
    static constexpr uint32_t rebias = (127 - 15) << 23;
    std::uint16_t bits;

    static Float16 nearest(float value) {
        const auto wide = std::bit_cast<uint32_t>(value), size = wide & 0x7fffffff;
        const uint32_t normal = (size - rebias + 0xfff + (size >> 13 & 1)) >> 13;
        // Floats just above a half are as far apart as the subnormals, so the addition does the rounding.
        const uint32_t subnormal = std::bit_cast<uint32_t>(std::bit_cast<float>(size) + 0.5F) - 0x3f000000;
        const uint32_t tiny = -uint32_t{size < 0x38800000}, finite = (subnormal & tiny) | (normal & ~tiny);
        const uint32_t magnitude = (finite < 0x7c00 ? finite : 0x7c00) | (size > 0x7f800000 ? 0x200 : 0);
        return {static_cast<std::uint16_t>((wide >> 16 & 0x8000) | magnitude)};
    }

    float widened() const {
        const uint32_t size = bits & 0x7fffU, tiny = -uint32_t{size < 0x400};
        const uint32_t normal = (size << 13) + (size < 0x7c00 ? rebias : 2 * rebias);
        const auto subnormal = std::bit_cast<uint32_t>(static_cast<float>(static_cast<int>(size)) * 0x1p-24F);
        return std::bit_cast<float>((bits & 0x8000U) << 16 | (subnormal & tiny) | (normal & ~tiny));
    }
};

/// The upper half of a float.
struct BFloat16 {
    std::uint16_t bits;

    static BFloat16 nearest(float value) {
        const auto wide = std::bit_cast<uint32_t>(value);
        const bool is_nan = (wide & 0x7fffffff) > 0x7f800000;
        return {static_cast<std::uint16_t>((is_nan ? wide | 0x400000 : wide + 0x7fff + (wide >> 16 & 1)) >> 16)};
    }

    float widened() const { return std::bit_cast<float>(uint32_t{bits} << 16); }
};

} // namespace reel::detail
