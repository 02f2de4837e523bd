#include "axes.hpp"

#include <reel/ops/norm.hpp>

namespace reel::testing {
namespace {

void with_power(Draw& d) {
    any_axes(d);
    d.set("p", d.pick({2.0, 2.0, 1.0, 0.0, inf, -inf, 3.0, 1.5, 0.5, -1.0, -2.5}));
}

Row of_any_power(Row row) {
    return row
        .differs("PyTorch adds the powers one by one, which drifts over a long axis",
                 "x.dtype == torch.float64 and p not in (0, 1, 2, inf, -inf) and "
                 "x.numel() > 100 * x.sum(axes).numel()")
        .second_gradients_differ("they cancel to rounding error where one element makes the norm",
                                 "x.sum(axes).numel() == x.numel() or -inf < p < 0 and (x.double().abs() < 0.1).any()");
}

Rows rows() {
    return {
        of_any_power(row("norm", CALL(norm(a["x"], a.real("p"), a.axes("axes"), a.flag("keepdim"))),
                         "torch.norm(x, p, axes or None, keepdim)", with_power))
            .ulps(8),
        row("norm of all", CALL(norm(a["x"])), "torch.norm(x)", all_axes).ulps(8),
        of_any_power(row("normalize", CALL(normalize(a["x"], a.real("p"), a.axes("axes"), a.real("eps"))),
                         "F.normalize(x, p, axes or None, eps)",
                         [](Draw& d) {
                             with_power(d);
                             d.set("eps", d.flag() ? 1e-12 : 1.25);
                         }))
            .ulps(8)
            .gradients_differ("for a vector of one element they are zero only up to rounding",
                              "x.sum(axes).numel() == x.numel()"),
        row("normalize by default", CALL(normalize(a["x"])), "F.normalize(x)",
            [](Draw& d) { d.tensor("x", d.shape(2)); })
            .ulps(8),
    };
}

const Family family(rows);

} // namespace
} // namespace reel::testing
