// Reads PNG with libpng.
#pragma once

#include <reel/io/image_file.hpp>

#include <png.h>

namespace reel::detail {

class PngReader {
public:
    explicit PngReader(const EncodedImage& file)
        : file_(file), png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, on_error, on_warning)),
          info_(png_create_info_struct(png_)) {}
    PngReader(const PngReader&) = delete;
    PngReader& operator=(const PngReader&) = delete;
    ~PngReader() { png_destroy_read_struct(&png_, &info_, nullptr); }

    DecodedImage read() {
        if (!info_) file_.name.fail("libpng cannot start; is the library that of the headers?");
        const std::string_view exif = walk_chunks();
        call([&] {
            png_set_read_fn(png_, this, give_bytes);
            // Text and colour profiles change no pixel, and may inflate to any size.
            png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
            png_set_user_limits(png_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
            png_read_info(png_, info_);
        });
        const int64_t height = png_get_image_height(png_, info_), width = png_get_image_width(png_, info_);
        constexpr double deflate_best_ratio = 1032;
        const int pixel_bits = png_get_bit_depth(png_, info_) * png_get_channels(png_, info_);
        file_.check_size(height, width, 8 * deflate_best_ratio * static_cast<double>(deflated_bytes_) / pixel_bits);

        int passes = 0;
        call([&] {
            png_set_expand(png_);
            png_set_strip_16(png_);
            passes = png_set_interlace_handling(png_);
            png_read_update_info(png_, info_);
        });
        const int64_t channels = png_get_channels(png_, info_);
        const Tensor pixels = new_interleaved_image(channels, height, width);
        call([&] {
            for (int pass = 0; pass < passes; ++pass)
                for (int64_t y = 0; y < height; ++y)
                    png_read_row(png_, pixels.layout().as<png_byte>() + y * width * channels, nullptr);
            png_read_end(png_, nullptr);
        });
        return {pixels, std::string(exif)};
    }

private:
    /// Finds a cut before anything is allocated. Gives the Exif data.
    std::string_view walk_chunks() {
        constexpr int64_t frame_bytes = 12;
        std::string_view type, exif;
        for (int64_t at = png_signature.size(); type != "IEND";) {
            const int64_t length = integer_at(file_.bytes, at, 4);
            if (at + frame_bytes + length > std::ssize(file_.bytes))
                file_.name.fail("is cut short or corrupt: it ends at byte ", file_.bytes.size(),
                                ", within the chunk at byte ", at);
            type = file_.bytes.substr(at + 4, 4);
            if (type == "eXIf") exif = file_.bytes.substr(at + 8, length);
            if (type == "IDAT") deflated_bytes_ += length;
            at += frame_bytes + length;
        }
        return exif;
    }

    template <class F>
    void call(const F& calls) {
        if (!runs_to_its_end(escape_, calls))
            file_.name.fail("is a corrupt PNG before byte ", offset_, ": ", std::string_view(message_));
    }

    static void give_bytes(png_structp png, png_bytep into, size_t count) {
        PngReader& reader = *static_cast<PngReader*>(png_get_io_ptr(png));
        if (count > reader.file_.bytes.size() - reader.offset_) png_error(png, "it is cut short");
        reader.offset_ += reader.file_.bytes.copy(reinterpret_cast<char*>(into), count, reader.offset_);
    }
    static void on_error(png_structp png, const char* message) {
        PngReader& reader = *static_cast<PngReader*>(png_get_error_ptr(png));
        std::string_view(message).copy(reader.message_, sizeof reader.message_ - 1);
        std::longjmp(reader.escape_, 1); // NOLINT(modernize-avoid-setjmp-longjmp)
    }
    /// libpng only warns of a wrong checksum that it finds after the last row.
    static void on_warning(png_structp png, const char* message) {
        const std::string_view text = message;
        if (text.starts_with("IDAT") && (text.ends_with("check") || text.ends_with("mismatch"))) on_error(png, message);
    }

    const EncodedImage& file_;
    size_t offset_ = 0;
    int64_t deflated_bytes_ = 0;
    char message_[200] = {};
    std::jmp_buf escape_ = {};
    png_structp png_;
    png_infop info_;
};

} // namespace reel::detail
