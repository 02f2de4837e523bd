// Decodes the kind of JPEG that cameras and most programs write, faster than libjpeg and to the same pixels: one
// sequential Huffman scan of grey, or of YCbCr in 4:4:4, 4:2:2 or 4:2:0. It declines anything else, and any
// irregularity.
#pragma once

#include <reel/core/tensor.hpp>
#include <reel/cpu/image_colour.hpp>
#include <reel/io/jpeg_huffman.hpp>

#include <cstdio> // jpeglib.h needs it first
#include <span>

#include <jpeglib.h>

namespace reel::detail {
namespace jpeg {
inline namespace REEL_ARCH {

/// A unit is a block of each chroma component, and the one, two or four blocks of luma that they cover.
class BaselineScan {
public:
    static bool suits(const jpeg_decompress_struct& header) {
        if (header.progressive_mode || header.arith_code || header.data_precision != 8 || header.Ss != 0 ||
            header.Se != 63 || header.Ah != 0 || header.Al != 0 || header.comps_in_scan != header.num_components ||
            (header.jpeg_color_space != JCS_YCbCr && header.jpeg_color_space != JCS_GRAYSCALE) ||
            header.image_width < 8)
            return false;
        for (int c = 0; c < header.num_components; ++c) {
            const jpeg_component_info& own = header.comp_info[c];
            const int most = c == 0 && header.num_components == 3 ? 2 : 1;
            if (header.cur_comp_info[c] != &own || own.h_samp_factor > most || own.v_samp_factor > own.h_samp_factor ||
                std::max({own.dc_tbl_no, own.ac_tbl_no, own.quant_tbl_no}) > 1 ||
                !header.quant_tbl_ptrs[own.quant_tbl_no] || !header.dc_huff_tbl_ptrs[own.dc_tbl_no] ||
                !header.ac_huff_tbl_ptrs[own.ac_tbl_no])
                return false;
        }
        return true;
    }

    BaselineScan(const jpeg_decompress_struct& header, std::string_view scan)
        : header_(header), width_(header.image_width), height_(header.image_height), across_(header.max_h_samp_factor),
          down_(header.max_v_samp_factor), units_across_(ceil_div(width_, 8 * across_)),
          row_step_(round_up(units_across_, group_size) * 8 * across_ + 3 * margin), segments_(scan),
          rows_((3 * ring_rows + 2) * row_step_ + margin) {}

    /// To u8 [C, H, W] without gaps.
    bool decode(std::uint8_t* pixels) {
        if (!assign_codes()) return false;
        plan_blocks();
        const int64_t unit_rows = ceil_div(height_, 8 * down_);
        units_left_ = unit_rows * units_across_;
        for (int64_t unit_row = 0, done = 0; unit_row < unit_rows; ++unit_row) {
            for (int64_t first = 0; first < units_across_; first += group_size) {
                if (!read_units(std::min(group_size, units_across_ - first))) return false;
                transform(unit_row, first);
            }
            if (across_ == 2) extend_chroma(unit_row);
            // The last row needs the chroma below it.
            const int64_t ready = unit_row + 1 == unit_rows ? height_ : (unit_row + 1) * 8 * down_ - 1;
            for (; done < ready; ++done) write_row(pixels + done * width_, done);
        }
        return true;
    }

private:
    static constexpr int64_t group_size = cpu::BlockGroup::size, ring_rows = 32, margin = 64;

    /// Only the latest rows of each component are kept.
    std::uint8_t* row(int component, int64_t y) const {
        return rows_.data() + margin + (component * ring_rows + y % ring_rows) * row_step_;
    }

    bool assign_codes() {
        bool has_dc[2] = {}, has_ac[2] = {};
        for (int c = 0; c < header_.num_components; ++c) {
            const int dc = header_.comp_info[c].dc_tbl_no, ac = header_.comp_info[c].ac_tbl_no;
            const JHUFF_TBL &dc_table = *header_.dc_huff_tbl_ptrs[dc], &ac_table = *header_.ac_huff_tbl_ptrs[ac];
            if (!std::exchange(has_dc[dc], true) && !dc_[dc].assign(dc_table.bits, dc_table.huffval)) return false;
            if (!std::exchange(has_ac[ac], true) && !ac_[ac].assign(ac_table.bits, ac_table.huffval)) return false;
        }
        return true;
    }

    bool start_segment() {
        const int64_t interval = header_.restart_interval;
        segment_units_ = interval ? std::min(interval, units_left_) : units_left_;
        units_left_ -= segment_units_;
        std::fill_n(predictions_, 3, 0);
        if (!segments_.advance(units_left_ ? JPEG_RST0 + segment_count_++ % 8 : JPEG_EOI)) return false;
        reader_ = BitReader(segments_.data());
        return true;
    }

    /// One of a unit's blocks.
    struct Block {
        const HuffmanCode* dc;
        const AcCode* ac;
        std::int16_t* prediction;
        /// Its lane among those of all groups is `first + unit * step`.
        uint64_t first, step;
    };

    void plan_blocks() {
        for (int c = 0; c < header_.num_components; ++c) {
            const jpeg_component_info& own = header_.comp_info[c];
            for (int i = 0; i < own.h_samp_factor * own.v_samp_factor; ++i)
                blocks_[block_count_++] = {
                    &dc_[own.dc_tbl_no], &ac_[own.ac_tbl_no], &predictions_[c],
                    static_cast<uint64_t>(c ? (3 + c) * group_size : i / 2 * 2 * group_size + i % 2),
                    static_cast<uint64_t>(own.h_samp_factor)};
        }
    }

    [[gnu::noinline]] bool read_units(int64_t count) {
        for (int64_t unit = 0; unit < count; ++unit) {
            if (segment_units_ == 0 && !start_segment()) return false;
            BitReader reader = reader_;
            for (const Block& own : std::span(blocks_, block_count_)) {
                const uint64_t place = own.first + unit * own.step;
                std::int16_t* const block = groups_[place / group_size].coefficients[0] + place % group_size;
                const HuffmanCode::Symbol dc = own.dc->symbol(reader.bits());
                if (!dc.length || dc.byte > 15) return false;
                const auto value = static_cast<std::int16_t>(*own.prediction + dc.value(reader.bits()));
                reader.drop(dc.bits());
                if (!own.ac->read<group_size>(reader, block)) return false;
                block[0] = *own.prediction = value;
            }
            reader_ = reader;
            const int64_t unread = segments_.bits() - reader.bits_read();
            if (unread < 0 || (--segment_units_ == 0 && unread >= 8)) return false;
        }
        return true;
    }

    void transform(int64_t unit_row, int64_t first_unit) {
        const auto write = [&](int64_t group, int component, int64_t block_row, int64_t block_col) {
            const jpeg_component_info& own = header_.comp_info[component];
            if (block_col >= units_across_ * own.h_samp_factor) return;
            groups_[group].transform(row(component, 8 * block_row) + 8 * block_col, row_step_,
                                     header_.quant_tbl_ptrs[own.quant_tbl_no]->quantval);
        };
        for (int64_t y = 0; y < down_; ++y)
            for (int64_t x = 0; x < across_; ++x)
                write(2 * y + x, 0, unit_row * down_ + y, first_unit * across_ + x * group_size);
        for (int c = 1; c < header_.num_components; ++c) write(3 + c, c, unit_row, first_unit);
    }

    void extend_chroma(int64_t unit_row) const {
        const int64_t count = ceil_div(width_, 2);
        for (int c = 1; c < 3; ++c)
            for (int64_t y = 8 * unit_row; y < 8 * unit_row + 8; ++y) {
                std::uint8_t* const samples = row(c, y);
                samples[-1] = samples[0];
                samples[count] = samples[count - 1];
            }
    }

    const std::uint8_t* full_chroma(int component, int64_t y) const {
        if (across_ == 1) return row(component, y);
        const int64_t near = down_ == 2 ? y / 2 : y,
                      far = std::clamp<int64_t>(near + (y % 2 ? 1 : -1), 0, (height_ - 1) / 2);
        std::uint8_t* const doubled = row(3, component - 1);
        cpu::double_chroma(doubled, row(component, near), down_ == 2 ? row(component, far) : nullptr,
                           ceil_div(width_, 2));
        return doubled;
    }

    void write_row(std::uint8_t* to, int64_t y) const {
        if (header_.num_components == 1)
            std::memcpy(to, row(0, y), width_);
        else
            cpu::rgb_from_ycc(to, height_ * width_, row(0, y), full_chroma(1, y), full_chroma(2, y), width_);
    }

    /// Two rows of two for luma, then one for each chroma component.
    cpu::BlockGroup groups_[6] = {};
    const jpeg_decompress_struct& header_;
    int64_t width_, height_, across_, down_, units_across_, row_step_;
    Segments segments_;
    Scratch<std::uint8_t> rows_;
    BitReader reader_;
    Block blocks_[6] = {};
    size_t block_count_ = 0;
    /// After the present segment, and within it.
    int64_t units_left_ = 0, segment_units_ = 0;
    int segment_count_ = 0;
    std::int16_t predictions_[3] = {};
    HuffmanCode dc_[2];
    AcCode ac_[2];
};

} // namespace REEL_ARCH
} // namespace jpeg

/// Undefined if libjpeg must do it. `header` has been read up to the first scan.
inline Tensor decode_baseline_jpeg([[maybe_unused]] const jpeg_decompress_struct& header,
                                   [[maybe_unused]] std::string_view scan) {
    // Without wide vectors and an optimiser, libjpeg is the faster. So it is for a scan too short to repay the tables.
#if XSIMD_WITH_AVX2 && defined(__OPTIMIZE__)
    constexpr size_t shortest_scan = 2048;
    if (scan.size() < shortest_scan || !jpeg::BaselineScan::suits(header)) return {};
    Tensor pixels(new_array({header.num_components, header.image_height, header.image_width}, u8));
    if (jpeg::BaselineScan(header, scan).decode(pixels.layout().as<std::uint8_t>())) return pixels;
#endif
    return {};
}

} // namespace reel::detail
