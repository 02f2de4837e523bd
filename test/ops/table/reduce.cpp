#include "../harness/row.hpp"

#include <reel/ops/reduce.hpp>

namespace reel::testing {
namespace {

void any_axes(Draw& d) {
    const Shape shape = d.shape();
    d.tensor("x", shape);
    d.set("axes", d.mistake() ? Axes(shape.rank() + 1) : d.axes(shape.rank()));
    d.set("keepdim", d.flag());
}

void one_axis(Draw& d) {
    const Shape shape = d.shape();
    d.tensor("x", shape);
    d.set("axis", d.axis(shape.rank()));
    d.set("keepdim", d.flag());
}

Rows rows() {
    return {
        row("sum", CALL(sum(a["x"], a.axes("axes"), a.flag("keepdim"))), "torch.sum(x, axes, keepdim)", any_axes)
            .ulps(8),
        row("mean", CALL(mean(a["x"], a.axes("axes"), a.flag("keepdim"))), "torch.mean(x, axes, keepdim)", any_axes)
            .ulps(8),
        row("max", CALL(max(a["x"], a.axes("axes"), a.flag("keepdim"))), "torch.amax(x, axes, keepdim)", any_axes)
            .gradients_differ("a NaN takes the gradient", "x.isnan()"),
        row("argmax", CALL(argmax(a["x"], a.integer("axis"), a.flag("keepdim"))), "torch.argmax(x, axis, keepdim)",
            one_axis)
            .differs("booleans are allowed", "is_bool(x)"),
        row("argmax of all", CALL(argmax(a["x"])), "torch.argmax(x)", [](Draw& d) { d.tensor("x", d.shape()); })
            .differs("booleans are allowed", "is_bool(x)"),
    };
}

const Family family(rows);

} // namespace
} // namespace reel::testing
