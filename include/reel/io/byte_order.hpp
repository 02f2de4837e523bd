#pragma once

#include <reel/base/config.hpp>

#include <cstring>

namespace reel::detail {

template <class Word, class Swap>
void swap_words(std::byte* data, int64_t count, Swap swap) {
    for (int64_t i = 0; i < count; ++i, data += sizeof(Word)) {
        Word word;
        std::memcpy(&word, data, sizeof word);
        word = swap(word);
        std::memcpy(data, &word, sizeof word);
    }
}

/// Turns `count` elements of `size` bytes from big-endian to little-endian, or back.
inline void swap_byte_order(std::byte* data, int64_t count, int64_t size) {
    if (size == 2) swap_words<std::uint16_t>(data, count, [](std::uint16_t word) { return __builtin_bswap16(word); });
    if (size == 4) swap_words<uint32_t>(data, count, [](uint32_t word) { return __builtin_bswap32(word); });
    if (size == 8) swap_words<uint64_t>(data, count, [](uint64_t word) { return __builtin_bswap64(word); });
}

} // namespace reel::detail
