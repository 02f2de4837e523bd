#include "assignment.hpp"

#include <reel/ops/arithmetic.hpp>

namespace reel::testing {
namespace {

constexpr const char *mixed_subtraction = "reel subtracts a boolean and a number",
                     *one_bool = "is_bool(x) != is_bool(y)";

Rows rows() {
    return {
        binary(
            "add operator+", [](Any x, Any y) { return x + y; }, "torch.add(x, y)"),
        binary(
            "sub operator-", [](Any x, Any y) { return x - y; }, "torch.sub(x, y)")
            .differs(mixed_subtraction, one_bool),
        binary(
            "mul operator*", [](Any x, Any y) { return x * y; }, "torch.mul(x, y)"),
        binary(
            "div operator/", [](Any x, Any y) { return x / y; }, "torch.div(x, y)")
            .ulps(1)
            .domain("y", positive),
        unary(
            "neg operator-", [](In x) { return -x; }, "-x"),
        assignment("add operator+=", operator+=, "x.clone().add_(y)"),
        assignment("sub operator-=", operator-=, "x.clone().sub_(y)").differs(mixed_subtraction, one_bool),
        assignment("mul operator*=", operator*=, "x.clone().mul_(y)"),
        assignment("div operator/=", operator/=, "x.clone().div_(y)").ulps(1).domain("y", positive),
    };
}

const Family family(rows);

} // namespace
} // namespace reel::testing
