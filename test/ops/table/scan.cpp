#include "axes.hpp"

#include <reel/ops/scan.hpp>

namespace reel::testing {
namespace {

/// Factors near 1 keep long products finite.
Row product(Row row) {
    return row.ulps(8)
        .domain("x", {0.8, 1.2})
        .gradients_differ("PyTorch divides the result by each factor, which fails at infinities, NaN and denormals",
                          "~x.isfinite() | (x != 0) & (x.double().abs() < 1e-38)");
}

Rows rows() {
    return {
        // A GPU sums the parts of a line side by side.
        row("cumsum", CALL(cumsum(a["x"], a.integer("axis"))), "torch.cumsum(x, axis)", one_axis).ulps(32),
        product(row("cumprod", CALL(cumprod(a["x"], a.integer("axis"))), "torch.cumprod(x, axis)", one_axis)),
        product(row("prod", CALL(prod(a["x"], a.integer("axis"), a.flag("keepdim"))), "torch.prod(x, axis, keepdim)",
                    one_axis)),
        product(row("prod of all", CALL(prod(a["x"])), "torch.prod(x)", all_axes)),
    };
}

const Family family(rows);

} // namespace
} // namespace reel::testing
