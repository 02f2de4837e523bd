// A record is a u64 length, that length's checksum, the payload and its checksum, all little-endian.
#pragma once

#include <reel/io/crc32c.hpp>

namespace reel::detail::tfrecord {

inline constexpr int64_t length_bytes = 8, checksum_bytes = 4, header_bytes = length_bytes + checksum_bytes;
/// That of a protocol buffer.
inline constexpr int64_t longest_payload = INT32_MAX;

inline uint32_t checksum(std::string_view bytes) {
    const uint32_t crc = crc32c(bytes);
    return (crc >> 15 | crc << 17) + 0xA282EAD8;
}

/// Whether the bytes are followed in memory by their checksum.
inline bool is_intact(std::string_view bytes) {
    uint32_t stored = 0;
    std::memcpy(&stored, bytes.data() + bytes.size(), sizeof stored);
    return stored == checksum(bytes);
}

/// Gives a record to `put(std::string_view)`, in pieces.
template <class Put>
void frame(std::string_view payload, const Put& put) {
    const uint64_t length = payload.size();
    for (const std::string_view part :
         {std::string_view(reinterpret_cast<const char*>(&length), length_bytes), payload}) {
        const uint32_t sum = checksum(part);
        put(part);
        put(std::string_view(reinterpret_cast<const char*>(&sum), checksum_bytes));
    }
}

} // namespace reel::detail::tfrecord
