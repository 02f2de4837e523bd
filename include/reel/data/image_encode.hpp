#pragma once

#include <reel/data/image_layout.hpp>
#include <reel/io/path.hpp>

namespace reel {
namespace image {

/// The bytes of a PNG file, from one u8 image: grey, grey and alpha, RGB or RGBA.
[[nodiscard]] Tensor encode_png(const Tensor& x, LayoutOptions options = {});

} // namespace image
namespace io {

/// The file is replaced whole or not at all.
void write_png(const Path& path, const Tensor& x, image::LayoutOptions options = {});

} // namespace io
} // namespace reel

#if REEL_DEFINITIONS
#include <reel/data/bytes.hpp>
#include <reel/io/atomic_file.hpp>
#include <reel/io/png_writer.hpp>
#include <reel/ops/shape.hpp>

namespace reel {
namespace detail {

REEL_ON_DEMAND std::string encoded_png(FileName name, const Tensor& x, image::Layout layout) {
    if (x.dtype() != u8)
        fail(name.op, "needs u8, not ", x.dtype(), "; from [0, 1], pass round(clamp(x, 0, 1) * 255).to(u8)");
    const cpu::ImageAxes axes = image_axes(name.op, x, layout);
    const int64_t height = x.shape()[axes.height], width = x.shape()[axes.width()],
                  channels = axes.channels(x.layout());
    if (axes.batch_rank() > 0) fail(name.op, "needs one image, but ", x.shape(), " is a batch; pass x[i]");
    if (x.numel() == 0 || channels > 4 || std::max(height, width) > INT32_MAX)
        fail(name.op, "needs an image with 1 to 4 channels and sides in [1, 2^31), not ", x.shape());
    const Tensor pixels = readable(axes.channel == 0 ? permute(x, {1, 2, 0}) : x);
    return png_of(name, pixels.layout().as<std::uint8_t>(), height, width, channels);
}

} // namespace detail
namespace image {

REEL_BEGIN_OPS(EncodePng)
REEL_OP(Tensor) encode_png(const Tensor& x, LayoutOptions options) {
    return data::bytes_of(detail::encoded_png({"image::encode_png", "the image"}, x, options.layout));
}
REEL_END_OPS(EncodePng)

} // namespace image
namespace io {

REEL_BEGIN_OPS(WritePng)
REEL_OP(void) write_png(const Path& path, const Tensor& x, image::LayoutOptions options) {
    const detail::FileName name{"write_png", path.c_str()};
    detail::replace_file(name, detail::encoded_png(name, x, options.layout));
}
REEL_END_OPS(WritePng)

} // namespace io
} // namespace reel
#endif
