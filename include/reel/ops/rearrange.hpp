// Copies that reverse or rotate a tensor.
#pragma once

#include <reel/ops/shape.hpp>

namespace reel {

[[nodiscard]] Tensor flip(const Tensor& x, const Axes& axes);
/// Rotates each of `axes` towards its end by its shift. Without axes, rotates the elements in row-major order.
[[nodiscard]] Tensor roll(const Tensor& x, const Shape& shifts, const Axes& axes = {});

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/cpu/rearrange.hpp>
#include <reel/cuda/rearrange.hpp>

namespace reel {
namespace detail {

/// The attribute has a bit for each reversed axis.
REEL_ON_DEMAND inline constinit const Op flip_op =
    on_any_device({.name = "flip",
                   .rule = same_as_first,
                   .cpu = [](const Call& call,
                             const View& out) { copy_elements(out, cpu::flipped(call[0], call.attributes.ints[0])); },
                   .gradient = [](const Backward& b, int) { return apply(flip_op<>, {&b.upstream}, b.attributes); },
                   .only_copies = true});

/// The attributes are a shift for each axis.
REEL_ON_DEMAND inline constinit const Op roll_op{
    .name = "roll",
    .rule = same_as_first,
    .cpu = [](const Call& call, const View& out) { cpu::roll(out, call[0], call.attributes.ints); },
    .cuda = REEL_IF_CUDA([](const Call& call, const View& out) { cuda::roll(out, call[0], call.attributes.ints); }),
    .gradient =
        [](const Backward& b, int) {
            Attributes back = b.attributes;
            for (int axis = 0; axis < back.ints.rank(); ++axis)
                if (back.ints[axis] != 0) back.ints[axis] = b.upstream.shape()[axis] - back.ints[axis];
            return apply(roll_op<>, {&b.upstream}, back);
        },
    .only_copies = true};

} // namespace detail

REEL_BEGIN_OPS(Rearrange)
REEL_OP(Tensor) flip(const Tensor& x, const Axes& axes) {
    return detail::apply(detail::flip_op<>, {&x}, {.ints = detail::axis_bits("flip", axes, x.rank())});
}

REEL_OP(Tensor) roll(const Tensor& x, const Shape& shifts, const Axes& axes) {
    if (shifts.rank() != std::max(axes.rank(), 1))
        detail::fail("roll", "needs one shift for each axis, but has the shifts ", shifts, " and the axes ", axes);
    if (axes.empty()) return reshape(roll(flatten(x), shifts, 0), x.shape());
    detail::Attributes total;
    total.ints.resize(x.rank());
    for (int i = 0; i < axes.rank(); ++i) {
        const int axis = detail::wrap_real_axis("roll", axes[i], x.rank());
        const int64_t length = x.shape()[axis];
        if (length > 0) total.ints[axis] = (total.ints[axis] + shifts[i] % length + length) % length;
    }
    return detail::apply(detail::roll_op<>, {&x}, total);
}
REEL_END_OPS(Rearrange)

} // namespace reel
#endif
