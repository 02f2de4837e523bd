// What the decoders of PNG and JPEG share.
#pragma once

#include <reel/core/tensor.hpp>
#include <reel/io/png_writer.hpp>

#include <csetjmp>

namespace reel::detail {

inline constexpr std::string_view jpeg_signature = "\xff\xd8\xff";

inline bool has_image_signature(std::string_view bytes) {
    return bytes.starts_with(png_signature) || bytes.starts_with(jpeg_signature);
}

/// The bytes of an image file, and what may be made of them.
struct EncodedImage {
    FileName name;
    std::string_view bytes;
    int64_t max_pixels;
    bool allow_damage;

    /// `most` is the number of pixels that a file of this length can hold.
    void check_size(int64_t height, int64_t width, double most) const {
        if (static_cast<double>(height * width) > most)
            name.fail("is corrupt or cut short: it claims ", height, " x ", width, " pixels in ", bytes.size(),
                      " bytes");
        if (height * width > max_pixels)
            name.fail("has ", height, " x ", width, " pixels, more than ", max_pixels,
                      "; raise the option .max_pixels");
    }
};

struct DecodedImage {
    /// u8 [C, H, W], in any order in memory: grey, grey and alpha, RGB or RGBA.
    Tensor pixels;
    /// The TIFF structure of the Exif data, if any.
    std::string exif = {};
    /// The image's extent in those pixels. If it was shrunk in decoding, it may end inside the last row and column.
    double rows = static_cast<double>(pixels.size(1)), cols = static_cast<double>(pixels.size(2));
};

/// Uninitialised u8 [C, H, W], whose channels lie side by side.
inline Tensor new_interleaved_image(int64_t channels, int64_t height, int64_t width) {
    Tensor image(new_array({channels, height, width}, u8));
    View& view = image.array()->view;
    view = view.restrided(view.shape, {1, width * channels, channels});
    return image;
}

/// The C libraries leave a failed call through longjmp. So nothing in `calls` may have a destructor.
template <class F>
[[gnu::noinline]] bool runs_to_its_end(std::jmp_buf& escape, const F& calls) {
    if (setjmp(escape)) return false; // NOLINT(modernize-avoid-setjmp-longjmp)
    calls();
    return true;
}

/// An unsigned integer of `size` bytes, or 0 if it lies outside.
inline int64_t integer_at(std::string_view bytes, int64_t offset, int size, bool big_endian = true) {
    int64_t value = 0;
    for (int i = 0; i < size && offset + size <= std::ssize(bytes); ++i)
        value = value << 8 | static_cast<std::uint8_t>(bytes[offset + (big_endian ? i : size - 1 - i)]);
    return value;
}

/// From 1, for an image that is stored upright, to 8. Exif data that makes no sense gives 1.
inline int exif_orientation(std::string_view tiff) {
    constexpr int64_t orientation_tag = 0x112, entry_bytes = 12;
    const auto at = [&](int64_t offset, int size) { return integer_at(tiff, offset, size, tiff.starts_with("MM")); };
    const int64_t directory = at(4, 4);
    for (int64_t i = 0, entry = directory + 2; i < at(directory, 2); ++i, entry += entry_bytes) {
        constexpr int64_t long_type = 4;
        const int64_t value = at(entry + 8, at(entry + 2, 2) == long_type ? 4 : 2);
        if (at(entry, 2) == orientation_tag && value >= 1 && value <= 8) return static_cast<int>(value);
    }
    return 1;
}

} // namespace reel::detail
