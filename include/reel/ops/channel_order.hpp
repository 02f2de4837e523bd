// Kernels over [batch, channels, ...] take two orders in memory: row-major, and with the channels last.
#pragma once

#include <reel/ops/shape.hpp>

#if REEL_DEFINITIONS
namespace reel::detail {

/// Whether `x` is nearer to the second order. Where the two are one, the innermost run of elements decides.
inline bool has_channels_last(const View& x) {
    if (x.shape[1] == 1) return false;
    for (int axis = 2; axis < x.rank(); ++axis)
        if (x.shape[axis] > 1 && x.strides[axis] <= x.strides[1]) return false;
    return true;
}

inline View channel_layout(const Sizes& shape, DType dtype, bool channels_last) {
    View layout(shape, dtype);
    if (!channels_last || layout.numel == 0) return layout;
    Sizes strides = layout.strides;
    strides[1] = 1;
    for (int axis = 2; axis < shape.rank(); ++axis) strides[axis] *= shape[1];
    return layout.restrided(shape, strides);
}

/// `x` itself if it fills its memory in that order, else a copy that does.
REEL_ON_DEMAND Tensor in_channel_order(const Tensor& x, bool channels_last) {
    if (!channels_last) return contiguous(x);
    if (x.layout().strides == channel_layout(x.shape(), x.dtype(), true).strides) return x;
    return movedim(contiguous(movedim(x, 1, -1)), -1, 1);
}

} // namespace reel::detail
#endif
