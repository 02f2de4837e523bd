// Tensors as one PNG picture: an image, or a grid of them.
#pragma once

#include <reel/io/png_writer.hpp>
#include <reel/ops/shape.hpp>
#include <reel/summary/log.hpp>
#include <reel/summary/options.hpp>

#include <cmath>

namespace reel::detail::board {

inline constexpr Kind image_kind{"summary::image", "image"};

/// A view of one image, or of a batch, as [count, height, width, channels].
REEL_ON_DEMAND Tensor as_image_batch(const char* op, const Tensor& x, bool is_batch, image::Layout layout) {
    using enum image::Layout;
    const int rank = x.rank() - is_batch;
    if (rank != 2 && (rank != 3 || layout == no_channels))
        fail(op, is_batch ? "needs a batch of images, each " : "needs one image, ",
             layout == no_channels ? "[H, W]" : "[H, W], [C, H, W] or [H, W, C]", ", not ", x.shape(),
             !is_batch && rank > 2 ? "; images() draws a batch" : "");
    Tensor batch = is_batch ? x.detach() : unsqueeze(x.detach(), 0);
    if (rank == 2)
        batch = unsqueeze(batch, 3);
    else if (layout == channels_first || (layout == from_shape && (batch.size(1) <= 4 || batch.size(3) > 4)))
        batch = permute(batch, {0, 2, 3, 1});
    if (batch.numel() == 0 || batch.size(3) > 4)
        fail(op, "needs at least one pixel, and 1 to 4 channels, not ", x.shape(),
             is_batch ? "" : "; images() draws a batch");
    return batch;
}

/// The values that are black and white.
struct Levels {
    double black, white;

    /// NaN is black.
    std::uint8_t operator()(double value) const {
        const double level = (value - black) / (white - black) * 255;
        return level > 0 ? static_cast<std::uint8_t>(std::lrint(std::min(level, 255.0))) : 0;
    }
};

REEL_ON_DEMAND Levels finite_bounds(const float* values, int64_t count) {
    Levels levels{HUGE_VAL, -HUGE_VAL};
    for (const double value : LeanSpan(values, count))
        if (std::isfinite(value)) levels = {std::min(levels.black, value), std::max(levels.white, value)};
    return levels;
}

struct Picture {
    int64_t height, width, channels;
    std::string png;
};

/// `batch` is from `as_image_batch`.
REEL_ON_DEMAND Picture grid_of(const char* op, const Tensor& batch, const summary::GridOptions& options) {
    constexpr int64_t longest_side = 1 << 16;
    if (options.columns < 1 || options.padding < 0 || options.padding > longest_side)
        fail(op, "needs at least one column and a padding in [0, 65536], not ", options.columns, " and ",
             options.padding);
    const int64_t count = batch.size(0), height = batch.size(1), width = batch.size(2), channels = batch.size(3);
    const int64_t columns = std::min(options.columns, count), gap = options.padding;
    Picture picture{ceil_div(count, columns) * (height + gap) + gap, columns * (width + gap) + gap, channels, {}};
    if (std::max(picture.height, picture.width) > longest_side)
        fail(op, "the picture would be ", picture.height, " by ", picture.width,
             " pixels, and browsers show no side over 65536; draw fewer or smaller images");

    const Tensor values = readable(batch.to(f32));
    const float* next = values.layout().as<float>();
    const bool is_fraction = is_floating(batch.dtype()) || batch.dtype() == boolean;
    const Levels levels = options.normalize ? finite_bounds(next, values.numel()) : Levels{0, is_fraction ? 1. : 255.};
    std::vector<std::uint8_t> pixels(picture.height * picture.width * channels);
    for (int64_t i = 0; i < count; ++i) {
        const int64_t top = gap + i / columns * (height + gap), left = gap + i % columns * (width + gap);
        for (int64_t y = top; y < top + height; ++y) {
            std::uint8_t* const row = &pixels[(y * picture.width + left) * channels];
            for (int64_t k = 0; k < width * channels; ++k) row[k] = levels(*next++);
        }
    }
    picture.png = png_of({op, "the picture"}, pixels.data(), picture.height, picture.width, channels);
    return picture;
}

template <class Log>
void add_picture(Log& log, std::string_view tag, int64_t step, const Picture& picture) {
    log.add(image_kind, tag, step, [&](Message& value) {
        value.nested(field::Value::image, [&] {
            value.integer(field::Image::height, picture.height);
            value.integer(field::Image::width, picture.width);
            value.integer(field::Image::colorspace, picture.channels);
            value.bytes(field::Image::encoded_image_string, picture.png);
        });
    });
}

} // namespace reel::detail::board
