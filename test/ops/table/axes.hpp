// Samplers for ops that work along axes.
#pragma once

#include "../harness/row.hpp"

namespace reel::testing {

inline void all_axes(Draw& d) { d.tensor("x", d.shape()); }

inline void any_axes(Draw& d) {
    const Shape shape = d.shape();
    d.tensor("x", shape);
    d.set("axes", d.mistake() ? Axes(shape.rank() + 1) : d.axes(shape.rank()));
    d.set("keepdim", d.flag());
}

inline void one_axis(Draw& d) {
    const Shape shape = d.shape();
    d.tensor("x", shape);
    d.set("axis", d.mistake() ? shape.rank() + 1 : d.axis(shape.rank()));
    d.set("keepdim", d.flag());
}

} // namespace reel::testing
