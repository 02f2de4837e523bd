#include "../harness/row.hpp"

#include <reel/ops/clamp.hpp>

namespace reel::testing {
namespace {

Row one_bound(const char* name, Tensor (*call)(In, Any), const char* pytorch) {
    return elementwise(name, CALL(call(a["x"], a.operand("bound"))), pytorch,
                       [](Draw& d) {
                           const Shape shape = d.operands({"x"});
                           d.flag() ? d.number("bound") : d.tensor("bound", d.broadcastable(shape));
                       })
        .any_zero_sign();
}

Rows rows() {
    return {
        unary("abs", abs, "torch.abs(x)"),
        unary("sign", sign, "torch.sign(x)"),
        binary("minimum", minimum, "torch.minimum(*tensors(x, y))").any_zero_sign(),
        binary("maximum", maximum, "torch.maximum(*tensors(x, y))").any_zero_sign(),

        elementwise("clamp", CALL(clamp(a["x"], a["min"], a["max"])), "torch.clamp(x, min, max)",
                    [](Draw& d) { d.operands({"x", "min", "max"}); })
            .any_zero_sign(),
        elementwise("clamp to numbers", CALL(clamp(a["x"], a.operand("min"), a.operand("max"))),
                    "torch.clamp(x, min, max)",
                    [](Draw& d) {
                        d.operands({"x"});
                        d.number("min");
                        d.number("max");
                    })
            .any_zero_sign(),
        one_bound("clamp_min", clamp_min, "torch.clamp_min(x, bound)"),
        one_bound("clamp_max", clamp_max, "torch.clamp_max(x, bound)"),
    };
}

const Family family(rows);

} // namespace
} // namespace reel::testing
