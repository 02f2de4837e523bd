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
namespace image {

REEL_BEGIN_OPS(EncodePng)
REEL_OP(Tensor) encode_png(const Tensor& x, LayoutOptions options) {
    using namespace detail;
    const char* const op = "image::encode_png";
    if (x.dtype() != u8)
        fail(op, "needs u8, not ", x.dtype(), "; from [0, 1], pass round(clamp(x, 0, 1) * 255).to(u8)");
    const cpu::ImageAxes axes = image_axes(op, x, options.layout);
    const int64_t height = x.shape()[axes.height], width = x.shape()[axes.width()],
                  channels = axes.channels(x.layout());
    if (axes.batch_rank() > 0 || x.numel() == 0 || channels > 4 || std::max(height, width) > INT32_MAX)
        fail(op, "needs one image with 1 to 4 channels and sides in [1, 2^31), not ", x.shape());
    const Tensor pixels = contiguous(axes.channel == 0 ? permute(x, {1, 2, 0}) : x);
    return data::bytes_of(png_of({op, "the image"}, pixels.layout().as<std::uint8_t>(), height, width, channels));
}
REEL_END_OPS(EncodePng)

} // namespace image
namespace io {

REEL_BEGIN_OPS(WritePng)
REEL_OP(void) write_png(const Path& path, const Tensor& x, image::LayoutOptions options) {
    const Tensor bytes = image::encode_png(x, options);
    detail::AtomicFile file({"write_png", path.c_str()});
    file.write(bytes.layout().data, bytes.numel());
    file.commit();
}
REEL_END_OPS(WritePng)

} // namespace io
} // namespace reel
#endif
