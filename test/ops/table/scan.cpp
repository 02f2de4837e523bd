#include "axes.hpp"

#include <reel/ops/scan.hpp>

namespace reel::testing {
namespace {

Rows rows() {
    return {
        row("cumsum", CALL(cumsum(a["x"], a.integer("axis"))), "torch.cumsum(x, axis)", one_axis),
        row("cumprod", CALL(cumprod(a["x"], a.integer("axis"))), "torch.cumprod(x, axis)", one_axis)
            .ulps(8)
            .domain("x", {0.8, 1.2}),
        row("prod", CALL(prod(a["x"], a.integer("axis"), a.flag("keepdim"))), "torch.prod(x, axis, keepdim)", one_axis)
            .ulps(8)
            .domain("x", {0.8, 1.2}),
        row("prod of all", CALL(prod(a["x"])), "torch.prod(x)", all_axes).ulps(8).domain("x", {0.8, 1.2}),
    };
}

const Family family(rows);

} // namespace
} // namespace reel::testing
