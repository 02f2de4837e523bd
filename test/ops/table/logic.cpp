#include "assignment.hpp"

#include <reel/ops/logic.hpp>

namespace reel::testing {
namespace {

Row shift(const char* name, Tensor (*call)(Any, Any), const char* pytorch) {
    return elementwise(name, CALL(call(a["x"], a.operand("y"))), pytorch, [](Draw& d) {
        const DType dtype = is_floating(d.dtype()) && !d.mistake() ? d.pick({i64, i32, u8}) : d.dtype();
        const Shape shape = d.shape();
        d.tensor("x", shape, {.dtype = dtype});
        d.flag()
            ? d.number("y")
            : d.indices("y", d.broadcastable(shape), dtype == u8 ? 0 : -2, 8 * size_of(dtype) + 2, std::max(dtype, u8));
    });
}

Rows rows() {
    return {
        binary("logical_and", logical_and,
               "torch.logical_and(*(v if torch.is_tensor(v) else torch.tensor(v != 0) for v in (x, y)))"),
        binary("logical_or", logical_or,
               "torch.logical_or(*(v if torch.is_tensor(v) else torch.tensor(v != 0) for v in (x, y)))"),
        binary("logical_xor", logical_xor,
               "torch.logical_xor(*(v if torch.is_tensor(v) else torch.tensor(v != 0) for v in (x, y)))"),
        unary(
            "logical_not operator!", [](In x) { return !x; }, "torch.logical_not(x)"),
        binary(
            "bitwise_and operator&", [](Any x, Any y) { return x & y; }, "torch.bitwise_and(x, y)"),
        binary(
            "bitwise_or operator|", [](Any x, Any y) { return x | y; }, "torch.bitwise_or(x, y)"),
        binary(
            "bitwise_xor operator^", [](Any x, Any y) { return x ^ y; }, "torch.bitwise_xor(x, y)"),
        assignment("bitwise_and operator&=", operator&=, "x.clone().bitwise_and_(y)"),
        assignment("bitwise_or operator|=", operator|=, "x.clone().bitwise_or_(y)"),
        assignment("bitwise_xor operator^=", operator^=, "x.clone().bitwise_xor_(y)"),
        unary(
            "bitwise_not operator~", [](In x) { return ~x; }, "~x"),
        shift("bitwise_left_shift", bitwise_left_shift, "torch.bitwise_left_shift(x, y)"),
        shift("bitwise_right_shift", bitwise_right_shift, "torch.bitwise_right_shift(x, y)"),
    };
}

const Family family(rows);

} // namespace
} // namespace reel::testing
