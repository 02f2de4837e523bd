// IDX, the format of MNIST: two zero bytes, the element type, the rank, the sizes as big-endian u32, then the elements.
#pragma once

#include <reel/core/tensor.hpp>
#include <reel/io/gzip_file.hpp>

namespace reel::detail {

/// Reads an IDX file, gzipped or not, that must hold u8 elements along `rank` axes.
[[gnu::cold]] inline Tensor read_idx_bytes(const char* op, const char* path, int rank) {
    constexpr int u8_code = 0x08;
    const FileName name{op, path};
    GzipFile file(name);
    unsigned char word[4] = {};
    const auto read_word = [&] {
        if (file.read(word, 4) != 4) name.fail("is cut short inside its header; download it again?");
    };

    read_word();
    if (word[0] != 0 || word[1] != 0)
        name.fail("is not an IDX file", std::memchr(word, '<', 4) ? " but looks like an HTML page" : "",
                  "; download it again?");
    if (word[2] != u8_code || word[3] != rank)
        name.fail("must hold u8 (IDX type 8) of rank ", rank, ", not type ", +word[2], " of rank ", +word[3],
                  "; is it another file under this name?");

    Shape shape;
    for (int axis = 0; axis < rank; ++axis) {
        read_word();
        shape.push_back(int64_t{word[0]} << 24 | word[1] << 16 | word[2] << 8 | word[3]);
    }
    const int64_t header_bytes = 4 + 4 * rank;
    if (reaches_element_limit(shape) || !file.has_size(header_bytes + shape.product(0, rank)))
        name.fail("the header claims the shape ", shape, ", but ", file.size() - header_bytes,
                  " bytes follow it; download it again?");

    Tensor result(new_array(shape, u8));
    // Reading on to the end makes zlib check the data against its checksum.
    if (file.read(result.layout().data, result.numel()) != result.numel() || file.read(word, 1) != 0)
        name.fail("the data does not match the header's shape ", shape, "; download it again?");
    return result;
}

} // namespace reel::detail
