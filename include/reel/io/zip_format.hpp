// A zip archive is each member after a local header, then a directory of them, then an end record that points to it.
// All numbers are little-endian. One that does not fit its field is all ones there, and whole in a zip64 record.
#pragma once

#include <reel/runtime/memory.hpp>
#include <reel/runtime/threads.hpp>

#include <zlib.h>

namespace reel::detail::zip {

inline constexpr std::string_view local_mark = "PK\3\4", directory_mark = "PK\1\2", end_mark = "PK\5\6",
                                  end64_mark = "PK\6\6", locator_mark = "PK\6\7";
/// Without what follows them, such as a name.
inline constexpr int64_t local_bytes = 30, directory_bytes = 46, end_bytes = 22, end64_bytes = 56, locator_bytes = 20;
inline constexpr int64_t full16 = 0xFFFF, full32 = 0xFFFF'FFFF;
inline constexpr int stored = 0, deflated = 8;
inline constexpr int encrypted_flag = 1, utf8_flag = 1 << 11;
inline constexpr int zip64_tag = 1;

/// What the directory says of a member.
struct Entry {
    std::string name;
    int64_t flags = 0, method = stored;
    uint32_t crc = 0;
    /// The order of zip64's fields. The offset is that of the local header.
    int64_t size = 0, packed_size = 0, offset = 0;
    /// Where the next member or the directory starts.
    int64_t limit = 0;
};

/// Continues `crc` over `bytes` more, which `parts` threads share: `crc_of(range)` gives the CRC of a range of them.
/// The ranges start at multiples of 64.
template <class F>
uint32_t crc_in_parts(uint32_t crc, int64_t bytes, int parts, const F& crc_of) {
    const Scratch<uint32_t> crcs(parts);
    run_parts(parts, [&](int part) { crcs[part] = crc_of(share(bytes, part, parts, 64)); });
    for (int part = 0; part < parts; ++part)
        crc = ::crc32_combine(crc, crcs[part], share(bytes, part, parts, 64).size());
    return crc;
}

} // namespace reel::detail::zip
