#include "axes.hpp"

#include <reel/ops/statistics.hpp>

namespace reel::testing {
namespace {

void with_correction(Draw& d) {
    any_axes(d);
    d.set("correction", d.pick({0.0, 1.0, 1.0, 0.5, 2.0}));
}

VarianceOptions options(const Arguments& a) {
    return {.correction = a.real("correction"), .keepdim = a.flag("keepdim")};
}

constexpr const char* equal_values = "of equal values it is 0, where PyTorch magnifies the rounding of their mean";

Rows rows() {
    return {
        row("var", CALL(var(a["x"], a.axes("axes"), options(a))),
            "torch.var(x, axes or None, correction=correction, keepdim=keepdim)", with_correction)
            .ulps(8)
            .gradients_differ("with no degrees of freedom it is infinite or NaN, by the usual formula",
                              "correction * x.sum(axes).numel() >= x.numel()"),
        row("var of all", CALL(var(a["x"])), "torch.var(x)", all_axes).ulps(8),
        row("std or stddev", CALL(stddev(a["x"], a.axes("axes"), options(a))),
            "torch.std(x, axes or None, correction=correction, keepdim=keepdim)", with_correction)
            .ulps(8)
            .gradients_differ(equal_values,
                              "x.numel() and ((x.amax(axes) == x.amin(axes)) & (x.mean(axes) != x.amax(axes))).any()"),
        row("std of all", CALL(reel::std(a["x"])), "torch.std(x)", all_axes)
            .ulps(8)
            .gradients_differ(equal_values, "x.numel() and x.max() == x.min() != x.mean()"),
        row("logsumexp", CALL(logsumexp(a["x"], a.axes("axes"), a.flag("keepdim"))),
            "torch.logsumexp(x, axes or list(range(x.ndim)), keepdim)", any_axes)
            .ulps(8),
    };
}

const Family family(rows);

} // namespace
} // namespace reel::testing
