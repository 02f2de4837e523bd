#include "../harness/row.hpp"

#include <reel/core/primitives.hpp>
#include <reel/ops/shape.hpp>

namespace reel::testing {
namespace {

/// Draws `x` and returns its shape.
Shape input(Draw& d, int min_rank = 0) {
    const Shape shape = d.shape(min_rank);
    d.tensor("x", shape);
    return shape;
}

void two_axes(Draw& d) {
    const int rank = input(d).rank();
    d.set("first", d.axis(rank));
    d.set("second", d.axis(rank));
}

Rows rows() {
    return {
        row("contiguous", CALL(contiguous(a["x"])), "x.contiguous()", [](Draw& d) { input(d); }),
        row("reshape", CALL(reshape(a["x"], a.shape("shape"))), "x.reshape(shape)",
            [](Draw& d) {
                const Shape from = input(d);
                Shape to;
                for (const int64_t axis : d.permutation(from.rank())) {
                    if (d.one_in(4)) to.push_back(1);
                    if (to.empty() || d.flag()) to.push_back(1);
                    to.back() *= from[axis];
                }
                if (!to.empty() && d.flag()) to[d.axis(to.rank())] = -1;
                if (d.mistake()) to.push_back(2);
                d.set("shape", to);
            }),
        row("expand", CALL(expand(a["x"], a.shape("shape"))), "x.expand(shape)",
            [](Draw& d) {
                Shape to = d.shape();
                const Shape from = d.broadcastable(to);
                if (!from.empty() && d.flag()) to[-d.integer(1, from.rank())] = -1;
                d.tensor("x", from);
                d.set("shape", to);
            }),
        row("flatten", CALL(flatten(a["x"], a.integer("first"), a.integer("second"))), "x.flatten(first, second)",
            two_axes),
        row("transpose", CALL(transpose(a["x"], a.integer("first"), a.integer("second"))), "x.transpose(first, second)",
            two_axes),
        row("permute", CALL(permute(a["x"], a.axes("order"))), "x.permute(order)",
            [](Draw& d) {
                const int rank = input(d).rank();
                d.set("order", rank == 0 ? Axes{} : d.axes(rank, rank));
            }),
        row("slice", CALL(slice(a["x"], a.integer("axis"), a.integer("start"), a.integer("stop"), a.integer("step"))),
            "torch.ops.aten.slice(x, axis, start, stop, step)",
            [](Draw& d) {
                const Shape shape = input(d, 1);
                const int64_t length = shape[d.set("axis", d.axis(shape.rank()))];
                d.set("start", d.flag() ? d.integer(0, length / 2) : d.integer(-length - 2, length + 2));
                d.set("stop", d.flag() ? length : d.integer(-length - 2, length + 2));
                d.set("step", d.mistake() ? 0 : d.pick({1, 1, 2, 3}));
            }),
        row("select", CALL(select(a["x"], a.integer("axis"), a.integer("index"))), "x.select(axis, index)",
            [](Draw& d) {
                const Shape shape = input(d, 1);
                const int64_t length = shape[d.set("axis", d.axis(shape.rank()))];
                d.set("index", length == 0 || d.mistake() ? length : d.integer(-length, length - 1));
            }),
        row("narrow", CALL(narrow(a["x"], a.integer("axis"), a.integer("start"), a.integer("length"))),
            "x.narrow(axis, start, length)",
            [](Draw& d) {
                const Shape shape = input(d, 1);
                const int64_t size = shape[d.set("axis", d.axis(shape.rank()))], start = d.integer(0, size);
                d.set("start", start < size && d.flag() ? start - size : start);
                d.set("length", d.mistake() ? size - start + 1 : d.integer(0, size - start));
            }),
        row("broadcast_to", CALL(broadcast_to(a["x"], a.shape("shape"))), "x.broadcast_to(shape)",
            [](Draw& d) {
                const Shape to = d.set("shape", d.shape());
                d.tensor("x", d.mistake() ? to.inserted(0, 2) : d.broadcastable(to));
            }),
        row("squeeze", CALL(squeeze(a["x"])), "x.squeeze()",
            [](Draw& d) { d.tensor("x", d.broadcastable(d.shape())); }),
        row("squeeze on axes", CALL(squeeze(a["x"], a.axes("axes"))), "x.squeeze(axes)",
            [](Draw& d) {
                const Shape shape = d.broadcastable(d.shape());
                d.tensor("x", shape);
                d.set("axes", d.mistake() ? Axes{0, 0} : d.axes(shape.rank()));
            }),
        row("unsqueeze", CALL(unsqueeze(a["x"], a.integer("axis"))), "x.unsqueeze(axis)",
            [](Draw& d) {
                const int rank = input(d).rank();
                d.set("axis", d.mistake() ? rank + 1 : d.axis(rank + 1));
            }),
        row("unflatten", CALL(unflatten(a["x"], a.integer("axis"), a.shape("sizes"))), "x.unflatten(axis, sizes)",
            [](Draw& d) {
                Shape shape = d.shape(1), sizes{d.size()};
                const int64_t axis = d.set("axis", d.axis(shape.rank()));
                sizes.push_back(shape[axis]);
                shape[axis] *= sizes[0];
                d.tensor("x", shape);
                if (d.flag()) sizes[d.axis(2)] = -1;
                if (d.mistake()) sizes.push_back(7);
                d.set("sizes", sizes);
            }),
        row("movedim", CALL(movedim(a["x"], a.axes("source"), a.axes("target"))), "x.movedim(source, target)",
            [](Draw& d) {
                const int rank = input(d).rank(), count = d.set("source", d.axes(rank)).rank();
                Axes target = d.axes(rank, count);
                target.resize(count + d.mistake());
                d.set("target", target);
            }),
    };
}

const Family family(rows);

} // namespace
} // namespace reel::testing
