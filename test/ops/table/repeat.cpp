#include "../harness/row.hpp"

#include <reel/ops/repeat.hpp>

namespace reel::testing {
namespace {

void with_counts(Draw& d, bool may_be_fewer) {
    const Shape shape = d.shape(0, 4);
    d.tensor("x", shape);
    Shape counts;
    for (int64_t rank = d.integer(may_be_fewer ? 0 : shape.rank(), shape.rank() + 1); rank > 0; --rank)
        counts.push_back(d.flag() ? 1 : std::min<int64_t>(d.size(), 3));
    d.set("counts", counts);
}

/// Draws `x` and an optional `axis`, and returns the number of parts.
int64_t parts(Draw& d) {
    const Shape shape = d.shape();
    d.tensor("x", shape);
    if (!shape.empty() && !d.one_in(4)) return shape[d.set("axis", d.axis(shape.rank()))];
    d.none("axis");
    return shape.product(0, shape.rank());
}

std::optional<int64_t> axis_of(const Arguments& a) {
    return a.has("axis") ? std::optional(a.integer("axis")) : std::nullopt;
}

Rows rows() {
    return {
        row("repeat", CALL(repeat(a["x"], a.shape("counts"))), "x.repeat(counts)",
            [](Draw& d) { with_counts(d, d.mistake()); }),
        row("tile", CALL(tile(a["x"], a.shape("counts"))), "x.tile(counts)", [](Draw& d) { with_counts(d, true); }),
        row("repeat_interleave", CALL(repeat_interleave(a["x"], a.integer("count"), axis_of(a))),
            "x.repeat_interleave(count, axis)",
            [](Draw& d) {
                parts(d);
                d.set("count", d.mistake() ? -1 : d.integer(0, 4));
            }),
        row("repeat_interleave by counts", CALL(repeat_interleave(a["x"], a["counts"], axis_of(a))),
            "x.repeat_interleave(counts, axis)",
            [](Draw& d) {
                const int64_t length = parts(d);
                const Shape shape = d.mistake() ? Shape{length + 2} : d.broadcastable(length);
                d.indices("counts", shape, 0, 4, d.pick({i64, i32}));
            })
            .untraceable("repeat_interleave: cannot be traced"),
        row("repeat_interleave of positions", CALL(repeat_interleave(a["counts"])), "torch.repeat_interleave(counts)",
            [](Draw& d) {
                const Shape shape = d.shape(1, 1);
                d.indices("counts", shape, 0, 11, d.pick({i64, i32}));
            })
            .untraceable("repeat_interleave: cannot be traced"),
    };
}

const Family family(rows);

} // namespace
} // namespace reel::testing
