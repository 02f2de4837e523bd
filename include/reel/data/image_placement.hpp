// Pads, crops and flips of one image or a batch. Random ones draw for each image.
#pragma once

#include <reel/data/image_layout.hpp>
#include <reel/ops/generator.hpp>
#include <reel/ops/pad.hpp>

namespace reel::image {

struct Sides {
    int64_t left = 0, top = 0, right = 0, bottom = 0;
};

struct PaddingOptions {
    PadMode mode = PadMode::constant;
    Scalar value = 0;
    Layout layout = Layout::from_shape;
};

struct RandomOptions {
    Layout layout = Layout::from_shape;
    Generator generator = default_generator();
};

[[nodiscard]] Tensor pad(const Tensor& x, const Sides& sides, const PaddingOptions& options = {});
[[nodiscard]] Tensor pad(const Tensor& x, int64_t each_side, const PaddingOptions& options = {});

/// The part must lie inside the image.
[[nodiscard]] Tensor crop(const Tensor& x, int64_t top, int64_t left, int64_t height, int64_t width,
                          LayoutOptions options = {});
[[nodiscard]] Tensor center_crop(const Tensor& x, int64_t height, int64_t width, LayoutOptions options = {});
/// Every position is equally likely.
[[nodiscard]] Tensor random_crop(const Tensor& x, int64_t height, int64_t width, const RandomOptions& options = {});

[[nodiscard]] Tensor flip_left_right(const Tensor& x, LayoutOptions options = {});
[[nodiscard]] Tensor flip_up_down(const Tensor& x, LayoutOptions options = {});
/// Each image is flipped or not, with even odds.
[[nodiscard]] Tensor random_flip_left_right(const Tensor& x, const RandomOptions& options = {});
[[nodiscard]] Tensor random_flip_up_down(const Tensor& x, const RandomOptions& options = {});

} // namespace reel::image

#if REEL_DEFINITIONS
namespace reel {
namespace detail {

/// What `place_op` does to each image: it shifts or it flips. Its gradient is the same with the opposite shift.
struct Placing {
    enum Kind : std::uint8_t { shift, random_shift, flip, random_flip };
    cpu::ImageAxes axes;
    int64_t height, width;
    Kind kind;
    /// A shift, the largest random one, or 1 for the axis to flip.
    int64_t rows, cols;
    /// The bytes of the element that lies outside the source.
    int64_t fill = 0;
    /// No attribute: a random kind has it as its second input.
    uint64_t key = 0;

    Attributes attributes() const {
        return {.ints = {axes.height, axes.channel, height, width, int{kind}, rows, cols, fill}};
    }
    static Placing from(const Attributes& attributes) {
        const Sizes& n = attributes.ints;
        return {image_axes(attributes), n[2], n[3], static_cast<Kind>(n[4]), n[5], n[6], n[7]};
    }

    cpu::Placement operator()(int64_t image) const {
        const auto up_to = [&](int64_t most, int draw) {
            const auto drawn = static_cast<int64_t>(below(random_bits(key, 2 * image + draw), std::abs(most) + 1));
            return most < 0 ? -drawn : drawn;
        };
        if (kind == shift) return {rows, cols};
        if (kind == random_shift) return {up_to(rows, 0), up_to(cols, 1)};
        const bool flips = kind == flip || up_to(1, 0);
        return {0, 0, flips && rows, flips && cols};
    }
};

// A template, so that only a program that uses it compiles its kernel.
template <class P = Placing>
inline constexpr Op place_op{.name = "image",
                             .rule = resized_images,
                             .cpu =
                                 [](const Call& call, const View& out) {
                                     P placing = P::from(call.attributes);
                                     if (call.inputs.size() > 1) placing.key = key_in(call[1]);
                                     cpu::place_images(out, call[0], placing.axes, &placing.fill, placing);
                                 },
                             .gradient =
                                 [](const Backward& b, int) {
                                     P back = P::from(back_to_input_size(b));
                                     back.rows = -back.rows;
                                     back.cols = -back.cols;
                                     back.fill = 0;
                                     return apply_to_images(place_op<P>, b.upstream, back.attributes(),
                                                            b.edges().size() > 1 ? b.input(1) : Tensor());
                                 },
                             .reads = {reads_second},
                             .variant = "place"};

/// A crop whose shift is the largest that stays inside the image.
inline Placing last_crop(const char* op, const Tensor& x, int64_t height, int64_t width, image::Layout layout) {
    require_on_cpu(op, x);
    const cpu::ImageAxes axes = image_axes(op, x, layout);
    const int64_t rows = x.shape()[axes.height], cols = x.shape()[axes.width()];
    if (height < 0 || width < 0 || height > rows || width > cols)
        fail(op, "cannot take ", height, " x ", width, " from the ", rows, " x ", cols, " pixels of ", x.shape(),
             "; pad or resize first");
    return {axes, height, width, Placing::shift, rows - height, cols - width};
}

/// At random if there is a generator.
REEL_ON_DEMAND Tensor flipped_images(const char* op, const Tensor& x, bool rows, image::Layout layout,
                                     const Generator* generator = nullptr) {
    require_on_cpu(op, x);
    const cpu::ImageAxes axes = image_axes(op, x, layout);
    const Placing placing{
        axes, x.shape()[axes.height], x.shape()[axes.width()], generator ? Placing::random_flip : Placing::flip, rows,
        !rows};
    return apply_to_images(place_op<>, x, placing.attributes(), generator ? draw_key(*generator) : Tensor());
}

} // namespace detail

namespace image {

REEL_BEGIN_OPS(Placement)
REEL_OP(Tensor) pad(const Tensor& x, const Sides& sides, const PaddingOptions& options) {
    using namespace detail;
    const cpu::ImageAxes axes = image_axes("image::pad", x, options.layout);
    const auto [left, top, right, bottom] = sides;
    for (const int64_t amount : {left, top, right, bottom})
        if (amount < 0 || amount > max_elements) fail("image::pad", "an amount must be in [0, 2^56], not ", amount);
    if (options.mode != PadMode::constant || x.numel() == 0 || x.device().is_cuda())
        return reel::pad(
            x, axes.channel > axes.height ? Shape(0, 0, left, right, top, bottom) : Shape(left, right, top, bottom),
            {options.mode, options.value});
    Placing placing{
        axes, x.shape()[axes.height] + top + bottom, x.shape()[axes.width()] + left + right, Placing::shift, -top,
        -left};
    if (options.value.real() != 0) {
        require_representable("image::pad", options.value, x.dtype());
        std::memcpy(&placing.fill, full({}, options.value, x.dtype()).layout().data, size_of(x.dtype()));
    }
    return apply_to_images(place_op<>, x, placing.attributes());
}

REEL_OP(Tensor) pad(const Tensor& x, int64_t each_side, const PaddingOptions& options) {
    return image::pad(x, Sides{each_side, each_side, each_side, each_side}, options);
}

REEL_OP(Tensor) crop(const Tensor& x, int64_t top, int64_t left, int64_t height, int64_t width, LayoutOptions options) {
    using namespace detail;
    Placing placing = last_crop("image::crop", x, height, width, options.layout);
    if (top < 0 || left < 0 || top > placing.rows || left > placing.cols)
        fail("image::crop", height, " x ", width, " pixels from (", top, ", ", left, ") reach outside ", x.shape(),
             "; top must be in [0, ", placing.rows, "] and left in [0, ", placing.cols, "]");
    placing.rows = top;
    placing.cols = left;
    return apply_to_images(place_op<>, x, placing.attributes());
}

REEL_OP(Tensor) center_crop(const Tensor& x, int64_t height, int64_t width, LayoutOptions options) {
    const detail::Placing last = detail::last_crop("image::center_crop", x, height, width, options.layout);
    // Halves round to even, as in torchvision.
    const auto half = [](int64_t spare) { return spare / 2 + (spare % 4 == 3); };
    return crop(x, half(last.rows), half(last.cols), height, width, options);
}

REEL_OP(Tensor) random_crop(const Tensor& x, int64_t height, int64_t width, const RandomOptions& options) {
    using namespace detail;
    Placing placing = last_crop("image::random_crop", x, height, width, options.layout);
    placing.kind = Placing::random_shift;
    return apply_to_images(place_op<>, x, placing.attributes(), draw_key(options.generator));
}

REEL_OP(Tensor) flip_left_right(const Tensor& x, LayoutOptions options) {
    return detail::flipped_images("image::flip_left_right", x, false, options.layout);
}

REEL_OP(Tensor) flip_up_down(const Tensor& x, LayoutOptions options) {
    return detail::flipped_images("image::flip_up_down", x, true, options.layout);
}

REEL_OP(Tensor) random_flip_left_right(const Tensor& x, const RandomOptions& options) {
    return detail::flipped_images("image::random_flip_left_right", x, false, options.layout, &options.generator);
}

REEL_OP(Tensor) random_flip_up_down(const Tensor& x, const RandomOptions& options) {
    return detail::flipped_images("image::random_flip_up_down", x, true, options.layout, &options.generator);
}
REEL_END_OPS(Placement)

} // namespace image
} // namespace reel
#endif
