// What npy and IDX share: a header, then the elements and nothing else.
#pragma once

#include <reel/base/view.hpp>
#include <reel/io/byte_reader.hpp>

namespace reel::detail {

/// How a file stores an element.
struct StoredType {
    /// NumPy's letter: b for boolean, i, u or f.
    char kind = 'u';
    int size = 1;
    bool big_endian = false;

    /// The narrowest that holds the values exactly.
    DType dtype() const {
        if (kind == 'b') return boolean;
        if (kind == 'f') return size == 8 ? f64 : f32;
        if (kind == 'u' && size == 1) return u8;
        return size == 8 || (kind == 'u' && size == 4) ? i64 : i32;
    }
};

struct ArrayHeader {
    Shape shape;
    StoredType type;
    /// The first axis varies fastest.
    bool fortran_order = false;
    /// Of the header itself.
    int64_t bytes = 0;

    int64_t numel() const { return shape.product(0, shape.rank()); }
};

/// The first `bytes` of the content, or more.
[[gnu::cold]] inline std::string_view peek_header(ByteReader& file, int64_t bytes) {
    const std::string_view start = file.peek(bytes);
    if (std::ssize(start) < bytes) file.name().fail("is cut short inside its header, at offset ", std::ssize(start));
    return start;
}

/// For a file that starts with `start`, and not as one of its `format` would.
[[noreturn, gnu::cold]] inline void refuse_format(const FileName& name, const char* format, std::string_view start) {
    const bool html = std::memchr(start.data(), '<', std::min<size_t>(start.size(), 4));
    name.fail("is not an ", format, html ? " file but an HTML page; download it again?" : " file");
}

[[noreturn, gnu::cold]] inline void refuse_size(const ByteReader& file, const ArrayHeader& header, int64_t found) {
    file.name().fail("the header claims the shape ", header.shape, ", but ", found, " bytes follow it at offset ",
                     header.bytes, "; was it cut, or appended to?");
}

/// For a file that has come to its end too soon or too late.
[[noreturn, gnu::cold]] inline void refuse_end(const ByteReader& file, const ArrayHeader& header) {
    refuse_size(file, header, file.offset() - header.bytes);
}

/// That the rest of the file is the elements. It comes before any allocation on the header's word.
[[gnu::cold]] inline void require_elements(ByteReader& file, const ArrayHeader& header) {
    const int64_t claimed = reaches_element_limit(header.shape) ? -1 : header.numel() * header.type.size;
    const int64_t found = file.count_remaining(claimed < 0 ? max_elements : claimed);
    if (found != claimed) refuse_size(file, header, found);
}

/// The next `bytes` of the elements, as they are stored.
inline void read_elements(ByteReader& file, const ArrayHeader& header, void* into, int64_t bytes) {
    if (file.read(into, bytes) != bytes) refuse_end(file, header);
}

/// After the last element. Reading on also makes zlib check gzip's checksum.
[[gnu::cold]] inline void require_end(ByteReader& file, const ArrayHeader& header) {
    if (file.skip(INT64_MAX) > 0) refuse_end(file, header);
}

} // namespace reel::detail
