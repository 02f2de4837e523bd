#include "../harness/row.hpp"

#include <reel/ops/mask.hpp>

namespace reel::testing {
namespace {

void masked(Draw& d) {
    const Shape shape = d.shape();
    d.tensor("x", d.one_in(4) ? d.broadcastable(shape) : shape);
    const Shape mask = d.broadcastable(shape);
    d.tensor("mask", mask, {.dtype = d.mistake() ? i64 : boolean});
}

Rows rows() {
    return {
        row("masked_fill", CALL(masked_fill(a["x"], a["mask"], a.scalar("value"))), "x.masked_fill(mask, value)",
            [](Draw& d) {
                masked(d);
                d.number("value");
            })
            .differs("a negative number does not fit in u8", "x.dtype == torch.uint8 and value < 0"),
        row("masked_fill with a tensor", CALL(masked_fill(a["x"], a["mask"], a["value"])),
            "x.masked_fill(mask, value.to(x.dtype))",
            [](Draw& d) {
                masked(d);
                d.tensor("value", d.mistake() ? Shape{2} : Shape{});
            }),
        row("masked_select", CALL(masked_select(a["x"], a["mask"])), "x.masked_select(mask)", masked)
            .untraceable("masked_select: cannot be traced"),
        row("nonzero", CALL(nonzero(a["x"])), "x.nonzero()", [](Draw& d) { d.tensor("x", d.shape()); })
            .untraceable("nonzero: cannot be traced"),
    };
}

const Family family(rows);

} // namespace
} // namespace reel::testing
