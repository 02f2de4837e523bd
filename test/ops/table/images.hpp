// Inputs with channels, for the rows of pooling, interpolation and norms.
#pragma once

#include "../harness/row.hpp"

#include <algorithm>

namespace reel::testing {

/// Draws x as [batch, channels, ...] with `axes` more axes, often with the channels last in memory.
inline Shape images(Draw& d, int axes, bool batched = true) {
    const int rank = axes + 1 + batched;
    Shape shape = d.sizes(rank, 4);
    if (d.one_in(4) && shape[rank - axes - 1] > 0) shape[rank - axes - 1] += 16; // more than a vector
    d.tensor("x", shape);
    if (batched && d.flag()) {
        Layout layout{.order = {0}, .steps = Integers(rank, 1), .margins = Integers(rank, 0)};
        for (int axis = 2; axis < rank; ++axis) layout.order.push_back(axis);
        layout.order.push_back(1);
        d.sample.inputs.back().layout = layout;
    }
    return shape;
}

/// One number or one for each axis, from `least` to the axis's entry in `most`.
inline Shape per_axis(Draw& d, const char* name, int64_t least, const Shape& most) {
    Shape values;
    for (const int64_t limit : most) values.push_back(d.integer(least, std::max(least, limit)));
    if (d.mistake()) values[0] = least - 1;
    if (d.one_in(3))
        for (int i = 0; i < values.rank(); ++i) values[i] = *std::min_element(values.begin(), values.end());
    d.set(name, values);
    return values;
}

/// As the sampler gave it, or one number if all are equal.
inline Shape brief(const Shape& values) { return values.rank() == 2 && values[0] == values[1] ? values[0] : values; }

} // namespace reel::testing
