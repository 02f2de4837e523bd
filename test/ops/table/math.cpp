#include "../harness/row.hpp"

#include <reel/ops/math.hpp>

namespace reel::testing {
namespace {

Rows rows() {
    return {
        unary("exp", exp, "torch.exp(x)").ulps(4),
        unary("log", log, "torch.log(x)").ulps(2).domain("x", positive),
        unary("sqrt", sqrt, "torch.sqrt(x)").ulps(1).domain("x", positive),
        unary("sin", sin, "torch.sin(x)").ulps(8),
        unary("cos", cos, "torch.cos(x)").ulps(8),
        binary("pow", pow, "torch.pow(x, y)").ulps(4).domain("x", positive),
        elementwise("pow to a number", CALL(pow(a["x"], a.operand("y"))), "torch.pow(x, y)",
                    [](Draw& d) {
                        d.operands({"x"});
                        d.number("y");
                    })
            .ulps(4)
            .underflows()
            .differs("a number beyond an integer dtype wraps around", "wraps(x, y)")
            .domain("x", positive),
    };
}

const Family family(rows);

} // namespace
} // namespace reel::testing
