// IDX, the format of MNIST: two zero bytes, the element type, the rank, the sizes as u32, then the elements. All
// numbers are big-endian.
#pragma once

#include <reel/io/array_header.hpp>

namespace reel::detail {

inline constexpr int idx_u8 = 0x08, idx_f64 = 0x0E;

static_assert(max_rank == 12, "a message names it");

inline int idx_type(std::string_view start) { return static_cast<unsigned char>(start[2]); }

[[gnu::cold]] inline ArrayHeader peek_idx_header(ByteReader& file) {
    std::string_view start = peek_header(file, 4);
    if (start[0] != 0 || start[1] != 0) refuse_format(file.name(), "IDX", start);
    const int type = idx_type(start), rank = static_cast<unsigned char>(start[3]);
    // From type 8 on: u8, i8, none, i16, i32, f32, f64.
    const int size = type >= idx_u8 && type <= idx_f64 ? "\1\1\0\2\4\4\10"[type - idx_u8] : 0;
    if (size == 0 || rank > max_rank)
        file.name().fail("is not IDX of at most 12 axes: offset 2 holds type ", type, " and rank ", rank);

    ArrayHeader header;
    header.type = {"ui iiff"[type - idx_u8], size, true};
    header.bytes = 4 + 4 * rank;
    start = peek_header(file, header.bytes);
    for (int64_t at = 4; at < header.bytes; at += 4) {
        uint32_t length = 0;
        std::memcpy(&length, &start[at], 4);
        header.shape.push_back(__builtin_bswap32(length));
    }
    return header;
}

} // namespace reel::detail
