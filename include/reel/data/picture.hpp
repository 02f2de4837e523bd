// Draws an image in text.
#pragma once

#include <reel/core/tensor.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

namespace reel::detail {

/// A template only so that other programs do not compile it.
template <class Real = double>
class Picture {
public:
    /// Nothing, unless `x` looks like [H, W], [C, H, W] or [H, W, C] with 1, 3 or 4 channels.
    static std::optional<Picture> of(const Tensor& x) {
        constexpr int64_t smallest_side = 8;
        const auto is_channels = [](int64_t size) { return size == 1 || size == 3 || size == 4; };
        if ((x.rank() != 2 && x.rank() != 3) || x.dtype() == i32 || x.dtype() == i64) return {};
        const bool first = x.rank() == 3 && is_channels(x.size(0));
        const int64_t height = x.size(first), width = x.size(first + 1);
        if (std::min(height, width) < smallest_side || !is_channels(x.numel() / (height * width))) return {};
        return Picture(x, height, width, first);
    }

    /// In colour, a character is two pixels, one above the other. Without, a pixel is two characters.
    void draw(std::ostream& out, bool colour) const {
        for (int64_t row = 0; row < rows_; row += 1 + colour) {
            out << "    ";
            for (int64_t column = 0; column < columns_; ++column) {
                const Colour upper = cell(row, column);
                if (colour) {
                    out << escape(38, upper) << (row + 1 < rows_ ? escape(48, cell(row + 1, column)) : "")
                        << "\xE2\x96\x80";
                } else {
                    constexpr std::string_view ramp = " .:-=+*#%@";
                    const int light = (299 * upper[0] + 587 * upper[1] + 114 * upper[2]) / 1000;
                    out << std::string(2, ramp[light * ramp.size() / 256]);
                }
            }
            out << (colour ? "\x1b[0m\n" : "\n");
        }
    }

private:
    using Colour = std::array<int, 3>;
    static constexpr int64_t largest_side = 32;

    Picture(const Tensor& x, int64_t height, int64_t width, bool channels_first)
        : values_(x.to_vector<Real>()), height_(height), width_(width), channels_(x.numel() / (height * width)),
          channels_first_(channels_first), shrink_(ceil_div(std::max(height, width), largest_side)),
          rows_(ceil_div(height, shrink_)), columns_(ceil_div(width, shrink_)) {
        for (const Real value : values_) {
            if (!std::isfinite(value)) continue;
            darkest_ = std::min(darkest_, value);
            lightest_ = std::max(lightest_, value);
        }
    }

    /// The mean of a square of pixels, with the image's range stretched to [0, 255].
    Colour cell(int64_t row, int64_t column) const {
        Colour colour{};
        for (int64_t i = 0; i < 3; ++i) {
            const int64_t channel = channels_ > 1 ? i : 0;
            Real total = 0, count = 0;
            for (int64_t y = row * shrink_; y < std::min(height_, (row + 1) * shrink_); ++y)
                for (int64_t x = column * shrink_; x < std::min(width_, (column + 1) * shrink_); ++x, ++count)
                    total += values_[channels_first_ ? (channel * height_ + y) * width_ + x
                                                     : (y * width_ + x) * channels_ + channel];
            const Real level = (total / count - darkest_) / (lightest_ - darkest_);
            colour[i] = level > 0 ? static_cast<int>(std::lround(255 * std::min<Real>(level, 1))) : 0;
        }
        return colour;
    }

    static std::string escape(int layer, const Colour& colour) {
        return joined("\x1b[", layer, ";2;", colour[0], ";", colour[1], ";", colour[2], "m");
    }

    std::vector<Real> values_;
    int64_t height_, width_, channels_;
    bool channels_first_;
    int64_t shrink_, rows_, columns_;
    Real darkest_ = INFINITY, lightest_ = -INFINITY;
};

} // namespace reel::detail
