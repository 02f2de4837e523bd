#include "../harness/row.hpp"

#include <reel/ops/classify.hpp>

namespace reel::testing {
namespace {

void with_tolerances(Draw& d) {
    const Shape shape = d.shape();
    d.tensor("x", shape, {.dtype = d.dtype()});
    d.tensor("y", d.broadcastable(shape), {.dtype = d.dtype()});
    d.set("rtol", d.mistake() ? -1 : d.pick({0.0, 0.25, 2.0}));
    d.set("atol", d.pick({0.0, 0.5, 8.0}));
    d.set("equal_nan", d.flag());
}

Rows rows() {
    return {
        unary("isnan", isnan, "torch.isnan(x)"),
        unary("isinf", isinf, "torch.isinf(x)"),
        unary("isfinite", isfinite, "torch.isfinite(x)"),
        unary(
            "nan_to_num", [](In x) { return nan_to_num(x); }, "torch.nan_to_num(x)"),
        elementwise("nan_to_num with numbers", CALL(nan_to_num(a["x"], a.real("n"), a.real("high"), a.real("low"))),
                    "torch.nan_to_num(x, n, high, low)",
                    [](Draw& d) {
                        d.operands({"x"});
                        for (const char* name : {"n", "high", "low"}) d.set(name, d.real(-9, 9));
                    }),
        binary(
            "isclose", [](In x, In y) { return isclose(x, y); }, "torch.isclose(x, y)")
            .differs("reel promotes the dtypes", "x.dtype != y.dtype"),
        elementwise("isclose with tolerances",
                    CALL(isclose(a["x"], a["y"], a.real("rtol"), a.real("atol"), a.flag("equal_nan"))),
                    "torch.isclose(x, y, rtol, atol, equal_nan)", with_tolerances),
        row("allclose", CALL(allclose(a["x"], a["y"], a.real("rtol"), a.real("atol"), a.flag("equal_nan"))),
            "torch.tensor(torch.allclose(x, y, rtol, atol, equal_nan))", with_tolerances)
            .untraceable("allclose: cannot read"),
    };
}

const Family family(rows);

} // namespace
} // namespace reel::testing
