// Ops on one image or a batch, with channels first or last. To read image files, include reel/data/images.hpp.
#pragma once

#include <reel/data/image_encode.hpp>
#include <reel/data/image_placement.hpp>
#include <reel/data/image_resize.hpp>

namespace reel::image {

/// One number for all channels, or one for each.
struct PerChannel {
    std::vector<double> values;

    template <detail::Number T>
    PerChannel(T value) : values(1, static_cast<double>(value)) {}
    PerChannel(std::initializer_list<double> list) : values(list) {}
    template <class List>
        requires detail::Number<typename List::value_type>
    PerChannel(const List& list) : values(list.begin(), list.end()) {}
    /// Its values, which must not be tracked.
    template <std::same_as<Tensor> T>
    PerChannel(const T& list) : values(list.template to_vector<double>()) {
        if (list.requires_grad()) detail::fail("image::normalize", "gives mean and std no gradient; detach them");
    }
};

/// (x - mean) / std, for f32 and f64. It refuses u8, since the statistics may be for [0, 1] or for [0, 255].
[[nodiscard]] Tensor normalize(const Tensor& x, const PerChannel& mean, const PerChannel& std,
                               LayoutOptions options = {});

} // namespace reel::image

#if REEL_DEFINITIONS
#include <reel/ops/arithmetic.hpp>

namespace reel::image {

REEL_BEGIN_OPS(Normalize)
REEL_OP(Tensor) normalize(const Tensor& x, const PerChannel& mean, const PerChannel& std, LayoutOptions options) {
    using namespace detail;
    const char* const op = "image::normalize";
    if (!is_floating(x.dtype()))
        fail(op, "needs f32 or f64, not ", x.dtype(), "; pass x / 255 if mean and std are for [0, 1], else x.to(f32)");
    for (const double value : std.values)
        if (value == 0) fail(op, "std must not be 0");
    const auto broadcasting = [&](const char* name, const std::vector<double>& values) {
        if (values.size() == 1) return full({}, values[0], x.dtype());
        const cpu::ImageAxes axes = image_axes(op, x, options.layout);
        const int64_t channels = axes.channels(x.layout());
        if (std::ssize(values) != channels)
            fail(op, name, " has ", values.size(), " values, but ", x.shape(), " has ", channels, " channels");
        return tensor(values, axes.channel > axes.height ? Shape(channels) : Shape(channels, 1, 1))
            .to(x.dtype())
            .to(x.device());
    };
    return (x - broadcasting("mean", mean.values)) / broadcasting("std", std.values);
}
REEL_END_OPS(Normalize)

} // namespace reel::image
#endif
