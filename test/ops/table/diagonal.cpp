#include "../harness/row.hpp"

#include <reel/ops/diagonal.hpp>

namespace reel::testing {
namespace {

void with_offset(Draw& d, const Shape& shape) {
    d.tensor("x", shape);
    d.set("offset", d.one_in(3) ? 0 : d.integer(-6, 6));
}

void two_axes(Draw& d, int rank) {
    const Axes axes = d.axes(rank, 2);
    d.set("rows", axes[0]);
    d.set("cols", d.mistake() ? axes[0] : axes[1]);
}

void matrices(Draw& d) { with_offset(d, d.shape(d.mistake() ? 1 : 2)); }

Rows rows() {
    return {
        row("diagonal", CALL(diagonal(a["x"], a.integer("offset"), a.integer("rows"), a.integer("cols"))),
            "x.diagonal(offset, rows, cols)",
            [](Draw& d) {
                const Shape shape = d.shape(2);
                with_offset(d, shape);
                two_axes(d, shape.rank());
            }),
        row("diag_embed", CALL(diag_embed(a["x"], a.integer("offset"), a.integer("rows"), a.integer("cols"))),
            "x.diag_embed(offset, rows, cols)",
            [](Draw& d) {
                Shape shape = d.shape(1, 4);
                shape.back() = std::min<int64_t>(shape.back(), 5);
                with_offset(d, shape);
                two_axes(d, shape.rank() + 1);
            }),
        row("diag", CALL(diag(a["x"], a.integer("offset"))), "x.diag(offset)",
            [](Draw& d) {
                const Shape shape = d.shape(2, d.mistake() ? 3 : 2);
                with_offset(d, d.flag() ? shape : Shape{std::min(shape[0], shape[1])});
            }),
        row("trace", CALL(trace(a["x"])), "x.trace()", [](Draw& d) { d.tensor("x", d.shape(2, d.mistake() ? 3 : 2)); })
            .ulps(4),
        row("tril", CALL(tril(a["x"], a.integer("offset"))), "x.tril(offset)", matrices),
        row("triu", CALL(triu(a["x"], a.integer("offset"))), "x.triu(offset)", matrices),
    };
}

const Family family(rows);

} // namespace
} // namespace reel::testing
