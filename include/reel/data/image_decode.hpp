// From PNG and JPEG to tensors. It is defined here for all programs, so that the compiled library needs neither codec.
#pragma once

#include <reel/core/primitives.hpp>
#include <reel/data/bytes.hpp>
#include <reel/data/image_ops.hpp>
#include <reel/io/jpeg_reader.hpp>
#include <reel/io/png_reader.hpp>
#include <reel/ops/shape.hpp>

#include <cmath>

namespace reel {
namespace image {

struct Size {
    int64_t height = 0, width = 0;
};

/// In place of a number of channels: those that the file has.
inline constexpr int as_stored = 0;
/// Above the 200 million of the largest photos that phones take.
inline constexpr int64_t default_max_pixels = int64_t{1} << 28;

struct DecodeOptions {
    /// Bilinear and antialiased, as `resize` is by default. Without a size, the image keeps its own.
    Size size = {};
    /// Decodes a large JPEG in full before resizing it. Otherwise libjpeg does part of the shrinking, which is faster
    /// and changes the result a little.
    bool exact_resize = false;
    /// Grey, grey and alpha, RGB or RGBA.
    int channels = 3;
    /// Turns the image upright, as a viewer shows it, before any resizing.
    bool apply_exif_orientation = false;
    /// Takes what can be read of a JPEG whose scans are cut or corrupt.
    bool allow_damage = false;
    int64_t max_pixels = default_max_pixels;
};

} // namespace image

namespace detail {

inline void check_options(const char* op, const image::DecodeOptions& options) {
    const auto [height, width] = options.size;
    if (options.channels < 0 || options.channels > 4)
        fail(op, "channels must be 1 to 4, or image::as_stored, not ", options.channels);
    if ((height != 0 || width != 0) && (height < 1 || width < 1))
        fail(op, "the size needs a positive height and width, not ", height, " x ", width);
}

/// Says what a file is instead.
[[noreturn]] inline void refuse_format(FileName name, std::string_view bytes) {
    if (bytes.empty()) name.fail("is empty");
    if (png_signature.starts_with(bytes) || jpeg_signature.starts_with(bytes))
        name.fail("is cut short: it ends at byte ", bytes.size());
    const std::pair<const char*, const char*> others[] = {{"GIF8", "GIF"},
                                                          {"BM", "BMP"},
                                                          {"RIFF", "WebP"},
                                                          {"II*", "TIFF"},
                                                          {"MM", "TIFF"},
                                                          {"<", "HTML or XML"},
                                                          {"version https://git-lfs", "a Git LFS pointer"}};
    for (const auto& [start, format] : others)
        if (bytes.starts_with(start)) name.fail("is not PNG or JPEG, but ", format, "; convert or replace it");
    if (bytes.find("ftyp") == 4) name.fail("is not PNG or JPEG, but HEIC, AVIF or a video; convert or replace it");
    name.fail("is not PNG or JPEG: it has the signature of neither at byte 0");
}

/// As Pillow converts: alpha is dropped or made opaque, and grey is ITU-R 601's luma.
inline Tensor with_channels(const Tensor& pixels, int64_t channels) {
    const View& x = pixels.layout();
    const int64_t stored = x.shape[0], count = x.shape[1] * x.shape[2];
    if (channels == image::as_stored || channels == stored) return pixels;
    Tensor result(new_array({channels, x.shape[1], x.shape[2]}, u8));
    const int64_t step = x.contiguous ? 1 : stored, plane = x.contiguous ? count : 1;
    for (int64_t c = 0; c < channels; ++c) {
        std::uint8_t* const to = result.layout().as<std::uint8_t>() + c * count;
        const bool alpha = channels % 2 == 0 && c == channels - 1;
        const std::uint8_t* from = x.as<std::uint8_t>() + (alpha ? stored - 1 : stored < 3 ? 0 : c) * plane;
        if (alpha && stored % 2 != 0)
            std::memset(to, 255, count);
        else if (!alpha && channels < 3 && stored >= 3)
            for (int64_t i = 0; i < count; ++i, from += step)
                to[i] = (19595 * from[0] + 38470 * from[plane] + 7471 * from[2 * plane] + 32768) >> 16;
        else if (step == 1)
            std::memcpy(to, from, count);
        else
            for (int64_t i = 0; i < count; ++i) to[i] = from[i * step];
    }
    return result;
}

inline bool is_sideways(int orientation) { return orientation > 4; }

inline Tensor upright(Tensor x, int orientation) {
    constexpr image::Layout layout = image::Layout::channels_first;
    if (is_sideways(orientation)) x = contiguous(transpose(x, 1, 2));
    if (orientation % 4 >= 2) x = image::flip_left_right(x, {layout});
    if (orientation % 4 == 3 || orientation % 4 == 0) x = image::flip_up_down(x, {layout});
    return x;
}

inline image::Size size_before_turning(const image::DecodeOptions& options, std::string_view exif) {
    const bool turns = options.apply_exif_orientation && is_sideways(exif_orientation(exif));
    return turns ? image::Size{options.size.width, options.size.height} : options.size;
}

inline Tensor decode_image(FileName name, std::string_view bytes, const image::DecodeOptions& options) {
    check_options(name.op, options);
    const EncodedImage file{name, bytes, options.max_pixels, options.allow_damage};
    if (!has_image_signature(bytes)) refuse_format(name, bytes);
    const auto least_size = [&](std::string_view exif) {
        // libjpeg shrinks by averaging squares, which alone would alias. So the resize is left at least this factor.
        constexpr double margin = 1.5, whole = std::numeric_limits<double>::max();
        const auto [height, width] = size_before_turning(options, exif);
        if (options.exact_resize || height == 0) return std::pair{whole, whole};
        return std::pair{margin * static_cast<double>(height), margin * static_cast<double>(width)};
    };
    const DecodedImage stored =
        bytes.starts_with(png_signature) ? PngReader(file).read() : JpegReader(file).read(least_size);

    // Grey is resized before it is repeated.
    const bool widens = stored.pixels.size(0) < options.channels && stored.pixels.size(0) != 2;
    Tensor x = widens ? stored.pixels : with_channels(stored.pixels, options.channels);
    if (const auto [height, width] = size_before_turning(options, stored.exif); height > 0)
        x = resize_decoded(x, stored.rows, stored.cols, height, width);
    if (options.apply_exif_orientation) x = upright(x, exif_orientation(stored.exif));
    return with_channels(x, options.channels);
}

inline Tensor read_image(FileName name, const image::DecodeOptions& options) {
    const InputFile file(name);
    // The start comes first, so that a huge file of another kind is refused unread.
    constexpr int64_t read_at_once = 16 << 20;
    if (file.size() > read_at_once) {
        char start[32];
        file.read(0, start, sizeof start);
        const std::string_view bytes(start, sizeof start);
        if (!has_image_signature(bytes)) refuse_format(name, bytes);
    }
    const Scratch<char> bytes(file.size());
    file.read(0, bytes.data(), file.size());
    return decode_image(name, {bytes.data(), static_cast<size_t>(file.size())}, options);
}

} // namespace detail

namespace image {

/// u8 [C, H, W], from the bytes of a PNG or JPEG file.
[[nodiscard]] inline Tensor decode(const Tensor& bytes, const DecodeOptions& options = {}) {
    if (bytes.dtype() != u8 || bytes.rank() != 1)
        detail::fail("image::decode", "needs the bytes of one file, as u8 along one axis, not ", bytes.dtype(), " ",
                     bytes.shape());
    detail::require_on_cpu("image::decode", bytes);
    detail::require_readable("image::decode", bytes);
    const Tensor dense = contiguous(bytes);
    return detail::decode_image({"image::decode", "the image"},
                                {dense.layout().as<char>(), static_cast<size_t>(dense.numel())}, options);
}

} // namespace image

namespace io {

/// u8 [C, H, W], from a PNG or JPEG file. The content tells which it is.
[[nodiscard]] inline Tensor read_image(const Path& path, const image::DecodeOptions& options = {}) {
    return detail::read_image({"read_image", path.c_str()}, options);
}

} // namespace io
} // namespace reel
