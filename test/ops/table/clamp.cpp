#include "../harness/row.hpp"

#include <reel/ops/clamp.hpp>

namespace reel::testing {
namespace {

constexpr const char* negative_bound = "a negative number as a bound of u8 is an error, where PyTorch wraps it";

Row one_bound(const char* name, Tensor (*call)(In, Any), const char* pytorch) {
    return elementwise(name, CALL(call(a["x"], a.operand("bound"))), pytorch,
                       [](Draw& d) {
                           const Shape shape = d.operands({"x"});
                           d.flag() ? d.number("bound") : d.tensor("bound", d.broadcastable(shape));
                       })
        .any_zero_sign()
        .differs(negative_bound, "not torch.is_tensor(bound) and wraps(x, bound) and bound < 0");
}

Rows rows() {
    return {
        unary("abs", abs, "torch.abs(x)"),
        unary("sign", sign, "torch.sign(x)"),
        binary("minimum", minimum, "torch.minimum(*tensors(x, y))")
            .any_zero_sign()
            .differs(negative_bound, "wraps(x, y) and any(not torch.is_tensor(v) and v < 0 for v in (x, y))"),
        binary("maximum", maximum, "torch.maximum(*tensors(x, y))")
            .any_zero_sign()
            .differs(negative_bound, "wraps(x, y) and any(not torch.is_tensor(v) and v < 0 for v in (x, y))"),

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
            .any_zero_sign()
            .differs(negative_bound,
                     "x.dtype == torch.uint8 and float not in (type(min), type(max)) and (min < 0 or max < 0)"),
        one_bound("clamp_min", clamp_min, "torch.clamp_min(x, bound)"),
        one_bound("clamp_max", clamp_max, "torch.clamp_max(x, bound)"),
    };
}

const Family family(rows);

} // namespace
} // namespace reel::testing
