#include "../harness/row.hpp"

#include <reel/ops/rectifiers.hpp>

namespace reel::testing {
namespace {

constexpr const char* varies = "PyTorch's gradient at NaN depends on the element's position";

Rows rows() {
    return {
        unary("relu", relu, "F.relu(x)"),
        unary("relu6", relu6, "F.relu6(x)").any_zero_sign().gradients_differ(varies, "x.isnan()"),
        elementwise("leaky_relu with parameters", CALL(leaky_relu(a["x"], a.real("slope"))), "F.leaky_relu(x, slope)",
                    [](Draw& d) {
                        d.operands({"x"});
                        d.set("slope", d.real(-1, 2));
                    }),
        unary(
            "leaky_relu", [](In x) { return leaky_relu(x); }, "F.leaky_relu(x)"),
        elementwise("hardtanh with parameters", CALL(hardtanh(a["x"], a.real("min"), a.real("max"))),
                    "F.hardtanh(x, min, max)",
                    [](Draw& d) {
                        d.operands({"x"});
                        d.set("min", d.integer(-4, 2) / 2.0);
                        d.set("max", d.integer(0, 6) / 2.0);
                    })
            .any_zero_sign()
            .gradients_differ(varies, "x.isnan()"),
        unary(
            "hardtanh", [](In x) { return hardtanh(x); }, "F.hardtanh(x)")
            .any_zero_sign()
            .gradients_differ(varies, "x.isnan()"),
        unary("hardsigmoid", hardsigmoid, "F.hardsigmoid(x)")
            .ulps(1)
            .gradients_differ("PyTorch's slope is the f32 nearest to 1 / 6", "x.dtype == torch.float64"),
        unary("hardswish", hardswish, "F.hardswish(x)").ulps(1).gradients_differ(varies, "x.isnan()"),
    };
}

const Family family(rows);

} // namespace
} // namespace reel::testing
