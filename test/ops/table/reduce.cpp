#include "axes.hpp"

#include <reel/ops/reduce.hpp>

namespace reel::testing {
namespace {

using Reduction = Tensor (*)(const Tensor&, const Axes&, bool);

Row on_axes(const char* name, Reduction op, const char* pytorch) {
    return row(name, CALL(op(a["x"], a.axes("axes"), a.flag("keepdim"))), pytorch, any_axes);
}

Row extremum(const char* name, Reduction op, const char* pytorch) {
    return on_axes(name, op, pytorch).gradients_differ("a NaN takes the gradient", "x.isnan()");
}

Rows rows() {
    return {
        on_axes("sum", sum, "torch.sum(x, axes, keepdim)").ulps(8),
        on_axes("mean", mean, "torch.mean(x, axes, keepdim)").ulps(8),
        extremum("max", max, "torch.amax(x, axes, keepdim)"),
        extremum("min", min, "torch.amin(x, axes, keepdim)"),
        extremum("amax", amax, "torch.amax(x, axes, keepdim)"),
        extremum("amin", amin, "torch.amin(x, axes, keepdim)"),
        row("max of all", CALL(max(a["x"])), "torch.max(x)", all_axes),
        row("min of all", CALL(min(a["x"])), "torch.min(x)", all_axes),
        binary(
            "maximum as max", [](In x, In y) { return max(x, y); }, "torch.max(x, y)")
            .any_zero_sign(),
        binary(
            "minimum as min", [](In x, In y) { return min(x, y); }, "torch.min(x, y)")
            .any_zero_sign(),
        row("argmax", CALL(argmax(a["x"], a.integer("axis"), a.flag("keepdim"))), "torch.argmax(x, axis, keepdim)",
            one_axis)
            .differs("booleans are allowed", "is_bool(x)"),
        row("argmin", CALL(argmin(a["x"], a.integer("axis"), a.flag("keepdim"))), "torch.argmin(x, axis, keepdim)",
            one_axis)
            .differs("booleans are allowed", "is_bool(x)"),
        row("argmax of all", CALL(argmax(a["x"])), "torch.argmax(x)", all_axes)
            .differs("booleans are allowed", "is_bool(x)"),
        row("argmin of all", CALL(argmin(a["x"])), "torch.argmin(x)", all_axes)
            .differs("booleans are allowed", "is_bool(x)"),
        on_axes("any", any, "torch.any(x, axes or None, keepdim)"),
        on_axes("all", all, "torch.all(x, axes or None, keepdim)"),
        on_axes("count_nonzero", count_nonzero, "torch.sum(x != 0, axes, keepdim)"),
    };
}

const Family family(rows);

} // namespace
} // namespace reel::testing
