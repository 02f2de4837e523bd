#include "../harness/row.hpp"

#include <reel/ops/dropout.hpp>

namespace reel::testing {
namespace {

void dropping(Draw& d) {
    d.tensor("x", d.shape());
    d.set("p", d.mistake() ? 1.5 : d.pick({0., 0.1, 0.5, 0.75, 1.}));
}

/// With the factors that a generator in the same state gives to ones, for PyTorch to multiply by.
void dropping_known(Draw& d) {
    const Shape shape = d.shape();
    d.tensor("x", shape);
    const double p = d.set("p", d.pick({0.1, 0.5, 0.75, 1.}));
    const DType dtype = std::max(d.sample.inputs[0].dtype, f32);
    d.given("factors", plain(dropout(ones(shape, dtype), p, true, Generator(5))), dtype, false);
}

Rows rows() {
    return {
        row("dropout", CALL(dropout(a["x"], a.real("p"))), "F.dropout(x, p)", dropping)
            .random()
            .differs("integers are refused", "not x.is_floating_point()"),
        row("dropout with known draws", CALL(dropout(a["x"], a.real("p"), true, Generator(5))), "x * factors",
            dropping_known)
            .differs("integers are refused", "not x.is_floating_point()"),
        row("dropout in evaluation", CALL(dropout(a["x"], a.real("p"), false)), "F.dropout(x, p, False)", dropping),
    };
}

const Family family(rows);

} // namespace
} // namespace reel::testing
