#include "../harness/row.hpp"

#include <reel/ops/activations.hpp>

namespace reel::testing {
namespace {

constexpr const char* varies = "PyTorch's gradient at NaN depends on the element's position";

Rows rows() {
    return {
        unary("sigmoid", sigmoid, "torch.sigmoid(x)").ulps(4).underflows(),
        unary("log_sigmoid", log_sigmoid, "F.logsigmoid(x)").ulps(4),
        unary("silu", silu, "F.silu(x)").ulps(4),
        unary("mish", mish, "F.mish(x)")
            .ulps(6)
            .differs("x magnifies the rounding of a denormal exp(x)",
                     "(x.exp() > 0) & (x.exp() < torch.finfo(x.dtype).tiny)"),
        unary("selu", selu, "F.selu(x)").ulps(4).gradients_differ(varies, "x.isnan()"),
        unary(
            "gelu", [](In x) { return gelu(x); }, "F.gelu(x)")
            .ulps(4)
            .cancels(),
        unary(
            "gelu by tanh", [](In x) { return gelu(x, Approximate::tanh); }, "F.gelu(x, approximate='tanh')")
            .ulps(16)
            .cancels(),
        elementwise("elu with parameters", CALL(elu(a["x"], a.real("alpha"))), "F.elu(x, alpha)",
                    [](Draw& d) {
                        d.operands({"x"});
                        d.set("alpha", d.real(-1, 2));
                    })
            .ulps(4)
            .gradients_differ(varies, "x.isnan()"),
        unary(
            "elu", [](In x) { return elu(x); }, "F.elu(x)")
            .ulps(4)
            .gradients_differ(varies, "x.isnan()"),
        elementwise("softplus with parameters", CALL(softplus(a["x"], a.real("beta"), a.real("threshold"))),
                    "F.softplus(x, beta, threshold)",
                    [](Draw& d) {
                        d.operands({"x"});
                        d.set("beta", d.pick({-1.0, 0.5, 3.0}));
                        d.set("threshold", d.real(0, 30));
                    })
            .ulps(4),
        unary(
            "softplus", [](In x) { return softplus(x); }, "F.softplus(x)")
            .ulps(4),
        row("glu", CALL(glu(a["x"], a.integer("axis"))), "F.glu(x, axis)",
            [](Draw& d) {
                Shape shape = d.shape(1);
                const int64_t axis = d.set("axis", d.axis(shape.rank()));
                if (!d.mistake()) shape[axis] += shape[axis] % 2;
                d.tensor("x", shape);
            })
            .ulps(4),
    };
}

const Family family(rows);

} // namespace
} // namespace reel::testing
