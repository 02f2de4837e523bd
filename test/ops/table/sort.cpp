#include "axes.hpp"

#include <reel/ops/sort.hpp>

namespace reel::testing {
namespace {

void with_direction(Draw& d) {
    one_axis(d);
    d.set("descending", d.flag());
}

void with_count(Draw& d) {
    const Shape shape = d.shape();
    d.tensor("x", shape);
    const int64_t axis = d.set("axis", d.axis(shape.rank())), length = shape.empty() ? 1 : shape[axis];
    const int64_t most = d.flag() ? length : std::min<int64_t>(length, 9);
    d.set("k", d.mistake() ? length + 1 : d.integer(shape.empty(), most));
    d.set("largest", d.flag());
}

Rows rows() {
    return {
        row("sort", CALL(sort(a["x"], a.integer("axis"), a.flag("descending"))),
            "torch.sort(x, dim=axis, descending=descending, stable=True)", with_direction),
        row("argsort", CALL(argsort(a["x"], a.integer("axis"), a.flag("descending"))),
            "torch.argsort(x, dim=axis, descending=descending, stable=True)", with_direction),
        // PyTorch's topk leaves the order of ties open.
        row("topk", CALL(topk(a["x"], a.integer("k"), a.integer("axis"), a.flag("largest"))),
            "x.double().topk(k, axis); [y.narrow(axis, 0, k) if x.ndim else y for y in x.sort(dim=axis, "
            "descending=largest, stable=True)]",
            with_count),
        row("topk values", CALL(topk(a["x"].detach(), a.integer("k"), a.integer("axis"), a.flag("largest")).values),
            "torch.topk(x.detach(), k, axis, largest).values", with_count)
            .differs("booleans are allowed", "is_bool(x)"),
        row("median", CALL(median(a["x"], a.integer("axis"), a.flag("keepdim"))),
            "torch.median(x, axis, keepdim).values", one_axis),
        row("median of all", CALL(median(a["x"])), "torch.median(x)", all_axes)
            .differs("no integers have no median", "x.numel() == 0 and not x.is_floating_point()"),
    };
}

const Family family(rows);

} // namespace
} // namespace reel::testing
