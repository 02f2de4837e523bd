#pragma once

#include <reel/base/config.hpp>

#include <cstring>

namespace reel::detail {

template <class Word, class Swap>
void swap_words(std::byte* data, int64_t count, Swap swap) {
    const auto swap_at = [&](int64_t i) {
        Word word;
        std::memcpy(&word, data + i * sizeof word, sizeof word);
        word = swap(word);
        std::memcpy(data + i * sizeof word, &word, sizeof word);
    };
    constexpr int64_t group = 32; // compilers vectorise a loop of fixed length even at -O2
    for (; count >= group; count -= group, data += group * sizeof(Word))
        for (int64_t i = 0; i < group; ++i) swap_at(i);
    for (int64_t i = 0; i < count; ++i) swap_at(i);
}

/// Turns `count` elements of `size` bytes from big-endian to little-endian, or back.
inline void swap_byte_order(std::byte* data, int64_t count, int64_t size) {
    if (size == 2) swap_words<std::uint16_t>(data, count, [](std::uint16_t word) { return __builtin_bswap16(word); });
    if (size == 4) swap_words<uint32_t>(data, count, [](uint32_t word) { return __builtin_bswap32(word); });
    if (size == 8) swap_words<uint64_t>(data, count, [](uint64_t word) { return __builtin_bswap64(word); });
}

} // namespace reel::detail
