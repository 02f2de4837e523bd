#include "../harness/row.hpp"

#include <reel/ops/join.hpp>

namespace reel::testing {
namespace {

/// Draws `x` and `axis`, and returns the size of that axis.
int64_t along_axis(Draw& d) {
    const Shape shape = d.shape(1);
    d.tensor("x", shape);
    return shape[d.set("axis", d.axis(shape.rank()))];
}

Rows rows() {
    return {
        row("stack", CALL(stack(a.list("xs"), a.integer("axis"))), "torch.stack(xs, axis)",
            [](Draw& d) {
                const Shape shape = d.shape();
                for (int64_t count = d.integer(1, 5); count > 0; --count) d.append("xs", shape);
                d.set("axis", d.axis(shape.rank() + 1));
            }),
        row("cat", CALL(cat(a.list("xs"), a.integer("axis"))), "torch.cat(xs, axis)",
            [](Draw& d) {
                Shape shape = d.shape(d.mistake() ? 0 : 1);
                const int64_t axis = d.set("axis", d.axis(shape.rank()));
                for (int64_t count = d.integer(1, 5); count > 0; --count) {
                    if (d.one_in(8)) d.append("xs", 0);
                    d.append("xs", shape);
                    if (!shape.empty() && d.flag()) shape[axis] = d.size();
                    if (d.mistake()) shape.push_back(2);
                }
            }),
        row("split", CALL(split(a["x"], a.integer("size"), a.integer("axis"))), "x.split(size, axis)",
            [](Draw& d) {
                const int64_t length = along_axis(d);
                d.set("size", d.mistake() ? 0 : d.integer(length / 5 + 1, length + 1));
            }),
        row("split by sizes", CALL(split(a["x"], a.integers("sizes"), a.integer("axis"))), "x.split(sizes, axis)",
            [](Draw& d) {
                Integers sizes{along_axis(d)};
                for (int64_t count = d.integer(0, 3); count > 0; --count) {
                    sizes.push_back(d.integer(0, sizes[0]));
                    sizes[0] -= sizes.back();
                }
                sizes[0] += d.mistake();
                d.set("sizes", sizes);
            }),
        row("chunk", CALL(chunk(a["x"], a.integer("count"), a.integer("axis"))), "x.chunk(count, axis)",
            [](Draw& d) {
                along_axis(d);
                d.set("count", d.mistake() ? 0 : d.integer(1, 6));
            }),
        row("unbind", CALL(unbind(a["x"], a.integer("axis"))), "x.unbind(axis)",
            [](Draw& d) {
                const Shape shape = d.shape(0, 4);
                const auto axis = static_cast<int>(d.integer(0, shape.rank()));
                d.tensor("x", shape.inserted(axis, d.size()));
                d.set("axis", d.flag() ? axis : axis - shape.rank() - 1);
            }),
    };
}

const Family family(rows);

} // namespace
} // namespace reel::testing
