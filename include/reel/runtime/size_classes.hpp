// The sizes that the caching allocators round to.
#pragma once

#include <reel/base/config.hpp>

#include <bit>

namespace reel::detail::memory {

inline constexpr size_t line = 64, largest_request = size_t{1} << 60;
inline constexpr int class_count = 216;

/// Classes are 64 bytes apart up to 512, then four to each doubling, so at most a fifth of a block is unused.
constexpr int class_of(size_t bytes) {
    const size_t lines = bytes ? (bytes - 1) / line : 0;
    const int shift = static_cast<int>(std::bit_width(lines | 7)) - 3;
    return 4 * shift + static_cast<int>(lines >> shift);
}

constexpr int64_t bytes_of(int size_class) {
    const int shift = size_class < 8 ? 0 : size_class / 4 - 1;
    return (static_cast<int64_t>(size_class - 4 * shift + 1) << shift) * static_cast<int64_t>(line);
}

static_assert(class_of(largest_request) < class_count);

} // namespace reel::detail::memory
