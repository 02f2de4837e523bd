// Writes PNG. It needs only zlib, so every program can.
#pragma once

#include <reel/io/deflate.hpp>

namespace reel::detail {

inline constexpr std::string_view png_signature = "\x89PNG\r\n\x1a\n";

inline void append_big_endian(std::string& to, uint64_t word) {
    for (int shift = 24; shift >= 0; shift -= 8) to.push_back(static_cast<char>(word >> shift));
}

inline void append_png_chunk(std::string& file, const char* type, std::string_view contents) {
    append_big_endian(file, contents.size());
    const size_t start = file.size();
    file.append(type).append(contents);
    append_big_endian(file, ::crc32_z(0, reinterpret_cast<const Bytef*>(file.data()) + start, file.size() - start));
}

/// Of the three neighbours, the nearest to a plane through them.
inline int paeth_prediction(int left, int above, int corner) {
    const int to_left = std::abs(above - corner), to_above = std::abs(left - corner);
    const int to_corner = std::abs(left + above - 2 * corner);
    return to_left <= to_above && to_left <= to_corner ? left : to_above <= to_corner ? above : corner;
}

/// `pixels` is [height, width, channels] without gaps, with one to four channels.
inline std::string png_of(FileName name, const std::uint8_t* pixels, int64_t height, int64_t width, int64_t channels) {
    constexpr char bit_depth = 8, paeth_filter = 4, colour_types[] = {0, 4, 2, 6};
    std::string file(png_signature), header;
    append_big_endian(header, width);
    append_big_endian(header, height);
    append_png_chunk(file, "IHDR", header.append({bit_depth, colour_types[channels - 1], 0, 0, 0}));

    Deflater deflater(name, Deflater::Format::zlib);
    const auto sink = [&](const void* piece, int64_t bytes) {
        append_png_chunk(file, "IDAT", {static_cast<const char*>(piece), static_cast<size_t>(bytes)});
    };
    const int64_t length = width * channels;
    std::string line(1 + length, paeth_filter);
    for (int64_t y = 0; y < height; ++y) {
        const auto at = [&](int64_t row, int64_t i) { return row < 0 || i < 0 ? 0 : pixels[row * length + i]; };
        for (int64_t i = 0; i < length; ++i)
            line[1 + i] = static_cast<char>(
                at(y, i) - paeth_prediction(at(y, i - channels), at(y - 1, i), at(y - 1, i - channels)));
        deflater.write(line.data(), 1 + length, sink);
    }
    deflater.finish(sink);
    append_png_chunk(file, "IEND", "");
    return file;
}

} // namespace reel::detail
