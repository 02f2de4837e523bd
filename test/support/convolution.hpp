// Checks a convolution and its gradients, on any device, against the sums that define them.
#pragma once

#include "plain.hpp"

namespace reel::testing {

struct ConvCase {
    Shape x, weight;
    int64_t stride = 1, padding = 0, dilation = 1, groups = 1;
};

/// Checks `conv2d`, its gradients and `conv_transpose2d` on random values and layouts. `change(x, upstream)` may put
/// special values in. The error allowed is `ulps` of a typical element, or of its own size if that is larger.
void check_convolution(const ConvCase& sizes, DType dtype, Device device, uint64_t seed, double ulps = 64,
                       void (*change)(Plain&, Plain&) = nullptr);

} // namespace reel::testing
