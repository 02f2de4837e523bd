#include "../harness/row.hpp"

#include <reel/ops/math.hpp>

namespace reel::testing {
namespace {

constexpr const char *overflows_early = "PyTorch overflows where exp does, and reel only where the result does",
                     *only_exp_overflows = "(x * 1.0).abs().exp().isinf() & ((x * 1.0).abs() - 0.7).exp().isfinite()";

Rows rows() {
    return {
        unary("exp", exp, "torch.exp(x)").ulps(2),
        unary("exp2", exp2, "torch.exp2(x)").ulps(2),
        unary("expm1", expm1, "torch.expm1(x)").ulps(3),
        unary("log2", log2, "torch.log2(x)").ulps(3).domain("x", positive),
        unary("log10", log10, "torch.log10(x)").ulps(3).domain("x", positive),
        unary("log1p", log1p, "torch.log1p(x)").ulps(3).domain("x", positive),
        unary("log", log, "torch.log(x)").ulps(2).domain("x", positive),
        binary("xlogy", xlogy, "torch.xlogy(x, y)")
            .ulps(3)
            .domain("y", positive)
            .gradients_differ("PyTorch treats a NaN number unlike a NaN tensor", "isinstance(y, float) and y != y"),
        binary("logaddexp", logaddexp, "torch.logaddexp(*tensors(x, y))").ulps(3).cancels(),

        unary("sin", sin, "torch.sin(x)").ulps(3),
        unary("cos", cos, "torch.cos(x)").ulps(3),
        unary("tan", tan, "torch.tan(x)").ulps(4).domain("x", {-1.4, 1.4}),
        unary("asin", asin, "torch.asin(x)").ulps(3).domain("x", {-0.9, 0.9}),
        unary("acos", acos, "torch.acos(x)").ulps(3).domain("x", {-0.9, 0.9}),
        unary("atan", atan, "torch.atan(x)").ulps(3),
        binary("atan2", atan2, "torch.atan2(*tensors(*(v if torch.is_tensor(v) else float(v) for v in (x, y))))")
            .ulps(3),
        unary("sinh", sinh, "torch.sinh(x)").ulps(4).differs(overflows_early, only_exp_overflows),
        unary("cosh", cosh, "torch.cosh(x)").ulps(4).differs(overflows_early, only_exp_overflows),
        unary("tanh", tanh, "torch.tanh(x)").ulps(4),
        unary("asinh", asinh, "torch.asinh(x)").ulps(4),
        unary("acosh", acosh, "torch.acosh(x)").ulps(4).domain("x", {1.2, 5}),
        unary("atanh", atanh, "torch.atanh(x)").ulps(4).domain("x", {-0.9, 0.9}),

        unary("erf", erf, "torch.erf(x)").ulps(2),
        unary("erfc", erfc, "torch.erfc(x)").ulps(5),
        unary("erfinv", erfinv, "torch.erfinv(x)").ulps(4).domain("x", {-0.9, 0.9}),

        unary("floor", floor, "torch.floor(x)"),
        unary("ceil", ceil, "torch.ceil(x)"),
        unary("round", round, "torch.round(x)"),
        unary("trunc", trunc, "torch.trunc(x)"),

        unary("square", square, "torch.square(x)"),
        unary("sqrt", sqrt, "torch.sqrt(x)").ulps(1).domain("x", positive),
        unary("rsqrt", rsqrt, "torch.rsqrt(x)").ulps(1).domain("x", positive),
        unary("reciprocal", reciprocal, "torch.reciprocal(x)").ulps(1).domain("x", positive),
        binary("hypot", hypot, "torch.hypot(*tensors(x, y))").ulps(2),
        binary("pow", pow, "torch.pow(x, y)")
            .ulps(4)
            .differs("a number beyond an integer dtype wraps around", "wraps(x, y)")
            .domain("x", positive),
        elementwise("pow to a number", CALL(pow(a["x"], a.operand("y"))), "torch.pow(x, y)",
                    [](Draw& d) {
                        d.operands({"x"});
                        d.number("y");
                    })
            .ulps(4)
            .underflows()
            .differs("a number beyond an integer dtype wraps around", "wraps(x, y)")
            .domain("x", positive),

        elementwise("lerp", CALL(lerp(a["x"], a["y"], a.operand("weight"))), "torch.lerp(x, y, weight)",
                    [](Draw& d) {
                        const Shape shape = d.shape();
                        d.tensor("x", shape, {.dtype = d.dtype()});
                        d.tensor("y", d.broadcastable(shape), {.dtype = d.dtype()});
                        if (d.flag())
                            d.set("weight", d.real(-1, 2));
                        else
                            d.tensor("weight", d.broadcastable(shape), {.dtype = d.dtype()});
                    })
            .ulps(2)
            .cancels()
            .gradients_differ("where the sum for a broadcast weight overflows depends on its order",
                              "torch.is_tensor(weight) and weight.numel() < (x + y).numel() and "
                              "(gap := (y - x).abs()).isfinite() & (gap > torch.finfo(x.dtype).max / 16)"),
    };
}

const Family family(rows);

} // namespace
} // namespace reel::testing
