// Ops that a boolean mask directs.
#pragma once

#include <reel/core/operand.hpp>

namespace reel {

/// `value`, a number or a scalar tensor, where `mask` holds, else `x`. The two broadcast, and the dtype is that of `x`.
[[nodiscard]] Tensor masked_fill(const Tensor& x, const Tensor& mask, const Operand& value);

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/ops/selection.hpp>

namespace reel {
namespace detail {

/// The shape that `x` and `mask` broadcast to.
inline Shape masked_shape(const char* op, const Tensor& x, const Tensor& mask) {
    if (mask.dtype() != boolean) fail(op, "the mask must be boolean, not ", mask.dtype(), "; compare it with 0");
    return broadcast_shapes(op, x.shape(), mask.shape());
}

} // namespace detail

REEL_DEFINE Tensor masked_fill(const Tensor& x, const Tensor& mask, const Operand& value) {
    detail::masked_shape("masked_fill", x, mask);
    if (value.get()->rank() > 0)
        detail::fail("masked_fill", "the value must be a scalar, but its shape is ", value.get()->shape(),
                     "; use where?");
    return where(mask, detail::as_element("masked_fill", value, x.dtype()), x);
}

} // namespace reel
#endif
