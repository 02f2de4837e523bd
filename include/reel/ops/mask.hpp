// Ops that a boolean mask directs.
#pragma once

#include <reel/core/operand.hpp>

namespace reel {

/// `value`, a number or a scalar tensor, where `mask` holds, else `x`. The two broadcast, and the dtype is that of `x`.
[[nodiscard]] Tensor masked_fill(const Tensor& x, const Tensor& mask, const Operand& value);
/// The elements where `mask` holds, in row-major order. The two broadcast.
[[nodiscard]] Tensor masked_select(const Tensor& x, const Tensor& mask);
/// A row of coordinates for each element that is not zero, in row-major order.
[[nodiscard]] Tensor nonzero(const Tensor& x);

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/cpu/positions.hpp>
#include <reel/cuda/positions.hpp>
#include <reel/ops/selection.hpp>

namespace reel {
namespace detail {

/// The shape that `x` and `mask` broadcast to.
inline Shape masked_shape(const char* op, const Tensor& x, const Tensor& mask) {
    if (mask.dtype() != boolean) fail(op, "the mask must be boolean, not ", mask.dtype(), "; compare it with 0");
    return broadcast_shapes(op, x.shape(), mask.shape());
}

REEL_ON_DEMAND int64_t count_set(const View& mask) {
    REEL_ON_GPU(mask.device, mask.numel > 0 ? cuda::SetElements(mask).count() : 0);
    return cpu::count_set(mask);
}

/// Its input is a contiguous mask. With the attribute set it gives coordinates, else a list of row-major positions.
REEL_ON_DEMAND inline constinit const Op nonzero_op =
    on_any_device({.name = "nonzero",
                   .rule =
                       [](const Call& call) {
                           const int64_t count = count_set(call[0]);
                           return View(call.attributes.ints[0] ? Shape(count, call[0].rank()) : Shape(count), i64);
                       },
                   .cpu =
                       [](const Call& call, const View& out) {
                           const Sizes shape = call.attributes.ints[0] ? call[0].shape : Sizes(call[0].numel);
                           REEL_ON_GPU(out.device, cuda::SetElements(call[0]).list(out, shape));
                           cpu::find_set(out, call[0], shape);
                       }});

REEL_ON_DEMAND Tensor true_positions(const char* op, const Tensor& mask, bool coordinates = false) {
    require_known_shape(op, mask, "how many elements of the mask are true", "keep the shape, as in where(mask, x, 0)");
    const Tensor flags = contiguous(mask);
    return apply(nonzero_op<>, {&flags}, {.ints = int{coordinates}});
}

} // namespace detail

REEL_BEGIN_OPS(Mask)
REEL_OP(Tensor) masked_fill(const Tensor& x, const Tensor& mask, const Operand& value) {
    detail::masked_shape("masked_fill", x, mask);
    if (value.get()->rank() > 0)
        detail::fail("masked_fill", "the value must be a scalar, but its shape is ", value.get()->shape(),
                     "; use where?");
    return where(mask, detail::as_element("masked_fill", value, x.dtype()), x);
}

REEL_OP(Tensor) masked_select(const Tensor& x, const Tensor& mask) {
    using namespace detail;
    const Shape shape = masked_shape("masked_select", x, mask);
    const Tensor values = contiguous(x.shape() == shape ? x : expand(x, shape));
    const Tensor positions = true_positions("masked_select", expand(mask, shape));
    return apply(gather_op<>, {&values, &positions},
                 Picking{.axes = (int64_t{1} << shape.rank()) - 1, .axis = 0, .distinct = true});
}

REEL_OP(Tensor) nonzero(const Tensor& x) { return detail::true_positions("nonzero", x.to(boolean), true); }
REEL_END_OPS(Mask)

} // namespace reel
#endif
