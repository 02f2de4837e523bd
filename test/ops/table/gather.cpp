#include "../harness/row.hpp"

#include <reel/ops/gather.hpp>

namespace reel::testing {
namespace {

/// Draws `x` and `axis`, and returns the shape of `x`.
Shape input(Draw& d, int64_t& axis) {
    const Shape shape = d.shape();
    d.tensor("x", shape, {.dtype = d.dtype()});
    axis = d.set("axis", d.axis(shape.rank()));
    return shape;
}

int64_t length_of(const Shape& shape, int64_t axis) { return shape.empty() ? 1 : shape[axis]; }

void indices(Draw& d, const Shape& shape, int64_t length) {
    const bool beyond = d.mistake();
    d.indices("index", shape, beyond ? length : 0, length + beyond, d.pick({i64, i32}));
}

enum class Repeats : bool { no, yes };

/// Draws `x`, `axis` and an index for each element, and returns the index's shape.
Shape index_each(Draw& d, Repeats repeats = Repeats::yes) {
    int64_t axis = 0;
    Shape shape = input(d, axis);
    const int64_t length = length_of(shape, axis);
    for (int i = 0; i < shape.rank(); ++i)
        if (shape[i] > 1 && d.one_in(4)) --shape[i];
    if (repeats == Repeats::no && !shape.empty()) {
        d.distinct_indices("index", shape, length, axis);
        return shape;
    }
    if (!shape.empty() && length > 0 && d.flag()) shape[axis] = d.size();
    indices(d, shape, length);
    return shape;
}

void with_source(Draw& d, Repeats repeats) {
    Shape shape = index_each(d, repeats);
    if (!shape.empty() && d.one_in(4)) ++shape[d.axis(shape.rank())];
    d.tensor("source", shape, {.dtype = d.dtype()});
}

void with_number(Draw& d) {
    index_each(d);
    d.set("value", d.pick({0.0, 1.0, 2.5}));
}

/// Draws `x`, `axis` and a list of indices, and returns the shape of the part that they pick.
Shape index_list(Draw& d) {
    int64_t axis = 0;
    Shape shape = input(d, axis);
    const int64_t length = length_of(shape, axis);
    if (!shape.empty() && length > 0) shape[axis] = d.flag() ? d.size() : d.integer(1, 2 * length);
    const int64_t count = length_of(shape, axis);
    const Shape list = count == 1 && d.flag() ? Shape{} : Shape{count};
    if (shape.product(0, shape.rank()) > 0)
        indices(d, list, length);
    else
        d.indices("index", list, 0, length);
    return shape;
}

/// PyTorch has no gradient for a source that is longer than the index.
#define USED_SOURCE "used = source[tuple(slice(n) for n in index.shape)]; "

// A GPU adds what goes to one position in an order of its own.
Rows rows() {
    return {
        row("gather", CALL(gather(a["x"], a.integer("axis"), a["index"])), "x.gather(axis, index)",
            [](Draw& d) { index_each(d); }),
        row("take_along_dim", CALL(take_along_dim(a["x"], a["index"], a.integer("axis"))),
            "x.take_along_dim(index.long(), axis)",
            [](Draw& d) {
                Shape shape = d.shape(1), picks = shape;
                const int64_t axis = d.set("axis", d.axis(shape.rank())), length = shape[axis];
                for (int i = 0; i < shape.rank(); ++i)
                    if (d.one_in(3)) (d.flag() ? shape : picks)[i] = 1;
                shape[axis] = length;
                picks[axis] = length > 0 ? d.size() : 0;
                d.tensor("x", shape);
                d.indices("index", picks, -length, length, d.pick({i64, i32}));
            }),
        row("take_along_dim without an axis", CALL(take_along_dim(a["x"], a["index"])),
            "x.take_along_dim(index.long())",
            [](Draw& d) {
                const Shape shape = d.shape();
                const int64_t count = shape.product(0, shape.rank());
                d.tensor("x", shape);
                indices(d, d.broadcastable(shape).inserted(0, count > 0), count);
            }),
        row("scatter", CALL(scatter(a["x"], a.integer("axis"), a["index"], a["source"])),
            USED_SOURCE "x.scatter(axis, index, used)", [](Draw& d) { with_source(d, Repeats::no); }),
        row("scatter of a number", CALL(scatter(a["x"], a.integer("axis"), a["index"], a.scalar("value"))),
            "x.scatter(axis, index, value)", with_number),
        row("scatter_add", CALL(scatter_add(a["x"], a.integer("axis"), a["index"], a["source"])),
            USED_SOURCE "x.scatter_add(axis, index, used)", [](Draw& d) { with_source(d, Repeats::yes); })
            .ulps(4),
        row("scatter_add of a number", CALL(scatter_add(a["x"], a.integer("axis"), a["index"], a.scalar("value"))),
            "x.scatter_add(axis, index, x.new_full(index.shape, value))", with_number)
            .ulps(4),
        row("index_select", CALL(index_select(a["x"], a.integer("axis"), a["index"])), "x.index_select(axis, index)",
            [](Draw& d) { index_list(d); }),
        row("index_add",
            CALL(index_add(a["x"], a.integer("axis"), a["index"], a["source"], {.alpha = a.scalar("alpha")})),
            "x.index_add(axis, index, source, alpha=alpha)",
            [](Draw& d) {
                d.tensor("source", index_list(d), {.dtype = d.dtype()});
                d.set("alpha", d.pick({1, 1, 2}));
            })
            .ulps(4),
    };
}

const Family family(rows);

} // namespace
} // namespace reel::testing
