// Rows that are wrong on purpose. The comparison must fail each, with the words that follow the colon in its name.
#include "harness/row.hpp"

#include <reel/ops/activations.hpp>
#include <reel/ops/arithmetic.hpp>
#include <reel/ops/compare.hpp>
#include <reel/ops/math.hpp>
#include <reel/ops/reduce.hpp>

namespace reel::testing {
namespace {

/// 1 + `ulps` epsilons of the dtype of `x`.
double nudged(In x, double ulps) { return 1 + ulps * epsilon(x.dtype()); }

/// Zero, with a gradient of 1.
Tensor ghost(In x) { return x - detach(x); }

Row reduction(const char* name, Tensor (*call)(In), const char* pytorch) {
    return row(name, CALL(call(a["x"])), pytorch, [](Draw& d) { d.tensor("x", d.shape(1), {.dtype = f32}); })
        .ulps(8)
        .within("x", {-4, 4});
}

Row finite(const char* name, Tensor (*call)(In), const char* pytorch) {
    return elementwise(name, CALL(call(a["x"])), pytorch, [](Draw& d) { d.tensor("x", d.shape(), {.dtype = f64}); })
        .ulps(4)
        .within("x", {-4, 4});
}

Rows rows() {
    return {
        unary(
            "relu that loses NaN: reel has 0.0 and PyTorch nan", [](In x) { return where(x > 0, x, 0); }, "F.relu(x)")
            .any_zero_sign(),
        unary(
            "neg that loses a sign: reel has 0.0 and PyTorch -0.0", [](In x) { return 0 - x; }, "-x"),
        unary(
            "exp that widens: is torch.float64", [](In x) { return exp(x.to(f64)); }, "x.exp()")
            .ulps(4),
        finite(
            "exp by way of f32: result 0", [](In x) { return exp(x.to(f32)).to(f64); }, "x.exp()"),
        finite(
            "exp that is 8 ulps off: ulps)", [](In x) { return exp(x) * nudged(x, 8); }, "x.exp()"),
        finite(
            "exp off the tape: tracked only in PyTorch", [](In x) { return exp(detach(x)); }, "x.exp()"),
        finite(
            "sin with a slip: gradient in x", [](In x) { return sin(x) + 1e-13 * ghost(x); }, "x.sin()"),
        finite(
            "sin with no curve: second gradient in x", [](In x) { return detach(sin(x)) + detach(cos(x)) * ghost(x); },
            "x.sin()"),
        finite(
            "relu with a slope at 0: gradient in x", [](In x) { return where(x < 0, 0, x); }, "F.relu(x)"),
        reduction(
            "sum that keeps its axes: not torch.float32 []", [](In x) { return sum(x, {}, true); }, "x.sum()"),
        reduction(
            "sum that is 100 ulps off: result 0", [](In x) { return sum(x) * nudged(x, 100); }, "x.sum()"),
        reduction(
            "sum that is off when large: result 0", [](In x) { return sum(x) + (x.numel() > 99'999); }, "x.sum()"),
        reduction(
            "mean that is off when large: gradient in x",
            [](In x) { return mean(x) + (x.numel() > 99'999) * 1e-3 * mean(ghost(x)); }, "x.mean()"),
        reduction(
            "max that shares ties: gradient in x", [](In x) { return max(x, 0); }, "x.max(0).values"),
        unary(
            "neg of booleans: accepts what PyTorch refuses", [](In x) { return x * -1; }, "-x"),
        unary("neg of no booleans: refuses what PyTorch accepts", neg, "x * -1"),
        unary("negative: does not name negative", neg, "-x"),
        unary(
            "throw: not a reel::Error", [](In) -> Tensor { throw std::out_of_range("at"); }, "x"),
        unary(
            "quit: the program stopped", [](In) -> Tensor { std::_Exit(0); }, "x"),
        unary("neg that is excused: too few", neg, "x").differs("no reason", "True"),
        unary("neg with a typing error: the row is faulty", neg, "torch.negate(x)"),
    };
}

const Family family(rows);

} // namespace
} // namespace reel::testing
