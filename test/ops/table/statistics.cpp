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

/// In f64, PyTorch's running update drifts by hundreds of ulps over thousands of ties. Two passes take that out.
std::string refined(const std::string& op, const std::string& axes = "[]", const std::string& correction = "1",
                    const std::string& keepdim = "False") {
    return detail::joined("a, c, k = ", axes, " or None, ", correction, ", ", keepdim, "; y = torch.", op,
                          "(x, a, correction=c, keepdim=k); d = (x - x.mean(a, True)).detach(); "
                          "z = d.square().sum(a, k) / (x.numel() / max(y.numel(), 1) - c); "
                          "drift = (z",
                          op == "std" ? ".sqrt()" : "", " - y).detach(); y + drift.where(drift.abs() < 1e-11 * y, 0)");
}

Rows rows() {
    return {
        row("var", CALL(var(a["x"], a.axes("axes"), options(a))), refined("var", "axes", "correction", "keepdim"),
            with_correction)
            .ulps(8)
            .gradients_differ("with no degrees of freedom it is infinite or NaN, by the usual formula",
                              "correction * x.sum(axes).numel() >= x.numel()"),
        row("var of all", CALL(var(a["x"])), refined("var"), all_axes).ulps(8),
        row("std or stddev", CALL(stddev(a["x"], a.axes("axes"), options(a))),
            refined("std", "axes", "correction", "keepdim"), with_correction)
            .ulps(8)
            .gradients_differ(equal_values,
                              "x.numel() and ((x.amax(axes) == x.amin(axes)) & (x.mean(axes) != x.amax(axes))).any()"),
        row("std of all", CALL(reel::std(a["x"])), refined("std"), all_axes)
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
