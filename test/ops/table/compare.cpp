#include "../harness/row.hpp"

#include <reel/ops/compare.hpp>

namespace reel::testing {
namespace {

Row comparison(const char* name, Tensor (*call)(Any, Any), const char* pytorch) {
    return binary(name, call, pytorch)
        .differs("an integer tensor is compared with the true value of a number beyond its dtype", "wraps(x, y)");
}

Rows rows() {
    return {
        comparison(
            "eq operator==", [](Any x, Any y) { return x == y; }, "x == y"),
        comparison(
            "ne operator!=", [](Any x, Any y) { return x != y; }, "x != y"),
        comparison(
            "lt operator<", [](Any x, Any y) { return x < y; }, "x < y"),
        comparison(
            "le operator<=", [](Any x, Any y) { return x <= y; }, "x <= y"),
        comparison(
            "gt operator>", [](Any x, Any y) { return x > y; }, "x > y"),
        comparison(
            "ge operator>=", [](Any x, Any y) { return x >= y; }, "x >= y"),
        row("equal", CALL(equal(a["x"], a.flag("same") ? a["x"] : a["y"])),
            "torch.tensor(torch.equal(x, x if same else y))",
            [](Draw& d) {
                d.operands({"x", "y"});
                d.set("same", d.flag());
            })
            .untraceable("equal: cannot read"),
        elementwise("where", CALL(where(a["condition"], a.operand("x"), a.operand("y"))),
                    "torch.where(condition, x, y)",
                    [](Draw& d) { d.mask("condition", d.broadcastable(d.operands({"x", "y"}, Numbers::yes))); })
            .differs("a number beyond an integer dtype wraps around", "wraps(x, y)"),
    };
}

const Family family(rows);

} // namespace
} // namespace reel::testing
