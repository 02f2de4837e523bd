// Reads JPEG with libjpeg-turbo.
#pragma once

#include <reel/io/image_file.hpp>

#include <cstdio> // jpeglib.h needs it first
#include <span>

#include <jpeglib.h>
// After it, since the numbers of the messages depend on its settings.
#include <jerror.h>

namespace reel::detail {

class JpegReader {
public:
    explicit JpegReader(const EncodedImage& file) : file_(file) {
        jpeg_.err = jpeg_std_error(&errors_);
        jpeg_.client_data = this;
        errors_.error_exit = on_error;
        errors_.emit_message = on_message;
        progress_.progress_monitor = limit_scans;
    }
    JpegReader(const JpegReader&) = delete;
    JpegReader& operator=(const JpegReader&) = delete;
    ~JpegReader() { jpeg_destroy_decompress(&jpeg_); }

    /// The image may shrink, which saves time, as far as the height and width that `least_size(exif)` gives.
    template <class F>
    DecodedImage read(const F& least_size) {
        call([&] {
            jpeg_create_decompress(&jpeg_);
            jpeg_.progress = &progress_;
            jpeg_mem_src(&jpeg_, reinterpret_cast<const JOCTET*>(file_.bytes.data()), file_.bytes.size());
            jpeg_save_markers(&jpeg_, JPEG_APP0 + 1, 0xffff);
            jpeg_read_header(&jpeg_, TRUE);
        });
        const std::string_view scans = file_.bytes.substr(offset());
        if (!file_.allow_damage && scans.rfind("\xff\xd9") == std::string_view::npos)
            file_.name.fail("is cut short: it ends at byte ", file_.bytes.size(), ", before the image does");
        // A block of 8 x 8 takes two bits or more, or one if progressive. Arithmetic codes can take less for a blank
        // one.
        const double blocks = (jpeg_.progressive_mode ? 8 : 4) * static_cast<double>(scans.size());
        file_.check_size(jpeg_.image_height, jpeg_.image_width, DCTSIZE2 * blocks + (jpeg_.arith_code ? 1 << 24 : 0));
        if (jpeg_.out_color_space == JCS_UNKNOWN)
            file_.name.fail("has ", jpeg_.num_components, " components, which are not grey, RGB or CMYK");

        const std::string tiff = exif(); // the markers go with the last scanline
        const auto [least_height, least_width] = least_size(tiff);
        const double factor = shrink(least_height, least_width);
        return {read_scanlines(), tiff, jpeg_.image_height / factor, jpeg_.image_width / factor};
    }

private:
    /// Gives the factor that it has set. Only powers of two have vector code in libjpeg.
    double shrink(double least_height, double least_width) {
        // Chroma counts too: in 4:2:2 it stays half as wide as the rest.
        const auto is_large_enough = [&](const jpeg_component_info& plane) {
            return plane.downsampled_height >= least_height && plane.downsampled_width >= least_width;
        };
        jpeg_.scale_num = 1;
        for (const int factor : {8, 4, 2, 1}) {
            jpeg_.scale_denom = factor;
            call([&] { jpeg_calc_output_dimensions(&jpeg_); });
            if (std::ranges::all_of(std::span(jpeg_.comp_info, jpeg_.num_components), is_large_enough)) break;
        }
        return jpeg_.output_width < jpeg_.image_width ? jpeg_.scale_denom : 1; // lossless JPEG ignores it
    }

    Tensor read_scanlines() {
        const bool inks = jpeg_.out_color_space == JCS_CMYK;
        const int64_t width = jpeg_.output_width, channels = std::min(jpeg_.num_components, 3);
        Tensor pixels = new_interleaved_image(channels, jpeg_.output_height, width);
        const Scratch<JSAMPLE> ink_row(inks ? 4 * width : 0);
        call([&] {
            jpeg_start_decompress(&jpeg_);
            while (jpeg_.output_scanline < jpeg_.output_height) {
                JSAMPLE* const row = pixels.layout().as<JSAMPLE>() + jpeg_.output_scanline * width * channels;
                JSAMPROW target = inks ? ink_row.data() : row;
                jpeg_read_scanlines(&jpeg_, &target, 1);
                if (inks) rgb_from_inks(row, target, width);
            }
            jpeg_finish_decompress(&jpeg_);
        });
        return pixels;
    }

    /// Files hold the light that each ink leaves, as Photoshop writes it.
    static void rgb_from_inks(JSAMPLE* rgb, const JSAMPLE* cmyk, int64_t pixels) {
        for (int64_t x = 0; x < pixels; ++x)
            for (int c = 0; c < 3; ++c) rgb[3 * x + c] = (cmyk[4 * x + c] * cmyk[4 * x + 3] + 127) / 255;
    }

    std::string exif() const {
        constexpr std::string_view start("Exif\0\0", 6);
        for (const jpeg_marker_struct* marker = jpeg_.marker_list; marker; marker = marker->next) {
            const std::string_view contents(reinterpret_cast<const char*>(marker->data), marker->data_length);
            if (contents.starts_with(start)) return std::string(contents.substr(start.size()));
        }
        return {};
    }

    /// Once the bytes have run out, libjpeg reads from a marker of its own.
    size_t offset() const { return file_.bytes.size() - (jpeg_.src && !exhausted_ ? jpeg_.src->bytes_in_buffer : 0); }

    /// Bytes that are left after a scan show that it was misread, unless they only pad it.
    bool is_damage() const {
        const int code = errors_.msg_code;
        if (code != JWRN_EXTRANEOUS_DATA)
            return code != JWRN_ADOBE_XFORM && code != JWRN_JFIF_MAJOR && code != JWRN_NOT_SEQUENTIAL;
        if (jpeg_.input_scan_number == 0) return false;
        // The source stands at the marker that follows them.
        const size_t count = std::min<size_t>(errors_.msg_parm.i[0], offset());
        return file_.bytes.substr(offset() - count, count).find_first_not_of(std::string_view("\0\xff", 2)) !=
               std::string_view::npos;
    }

    template <class F>
    void call(const F& calls) {
        if (!runs_to_its_end(escape_, calls))
            file_.name.fail(exhausted_ ? "is cut short at byte " : "is a corrupt or unsupported JPEG near byte ",
                            offset(), ": ", std::string_view(message_), advice_);
    }

    static JpegReader& reader_of(j_common_ptr jpeg) { return *static_cast<JpegReader*>(jpeg->client_data); }
    [[noreturn]] void escape() { std::longjmp(escape_, 1); } // NOLINT(modernize-avoid-setjmp-longjmp)

    static void on_error(j_common_ptr jpeg) {
        jpeg->err->format_message(jpeg, reader_of(jpeg).message_);
        reader_of(jpeg).escape();
    }
    static void on_message(j_common_ptr jpeg, int level) {
        JpegReader& reader = reader_of(jpeg);
        if (level >= 0) return; // not a warning
        reader.exhausted_ |= jpeg->err->msg_code == JWRN_JPEG_EOF;
        if (reader.file_.allow_damage || !reader.is_damage()) return;
        if (reader.jpeg_.input_scan_number > 0) reader.advice_ = "; the option .allow_damage takes what can be read";
        on_error(jpeg);
    }
    /// Each scan is a pass over the whole image, and may take only a few bytes. Encoders write about ten.
    static void limit_scans(j_common_ptr jpeg) {
        JpegReader& reader = reader_of(jpeg);
        if (reader.jpeg_.input_scan_number <= 256) return;
        reader.advice_ = "it has more than 256 scans";
        reader.escape();
    }

    const EncodedImage& file_;
    jpeg_decompress_struct jpeg_ = {};
    jpeg_error_mgr errors_ = {};
    jpeg_progress_mgr progress_ = {};
    bool exhausted_ = false;
    char message_[JMSG_LENGTH_MAX] = {};
    const char* advice_ = "";
    std::jmp_buf escape_ = {};
};

} // namespace reel::detail
