#include "../harness/row.hpp"

#include <reel/ops/layer_norm.hpp>

namespace reel::testing {
namespace {

void last_axes(Draw& d, bool biased) {
    const Shape shape = d.shape(1, 4);
    d.tensor("x", shape);
    Shape last;
    for (int64_t axis = d.flag() ? shape.rank() - 1 : d.integer(0, shape.rank() - 1); axis < shape.rank(); ++axis)
        last.push_back(shape[axis]);
    d.one_in(4) ? d.none("weight") : d.tensor("weight", last, {.dtype = d.sample.inputs[0].dtype});
    !biased || d.one_in(4) ? d.none("bias") : d.tensor("bias", last, {.dtype = d.sample.inputs[0].dtype});
    last.back() += d.mistake();
    d.set("shape", last);
    // Over very few elements a gradient is mostly rounding, which a small eps magnifies.
    d.set("eps", last.product(0, last.rank()) <= 2 ? 0.5 : d.pick({1e-5, 1e-2, 0.5}));
}

Rows rows() {
    return {
        row("layer_norm", CALL(layer_norm(a["x"], a.shape("shape"), a["weight"], a["bias"], a.real("eps"))),
            "F.layer_norm(x, shape, weight, bias, eps)", [](Draw& d) { last_axes(d, true); })
            .ulps(8)
            .shares_sums()
            .gradients_differ("of one or two elements, all is rounding", "math.prod(shape) <= 2")
            .gradients_differ("PyTorch takes inf - inf in another order", "weight is not None and weight.isinf().any()")
            .second_gradients_differ("PyTorch has none for a bias alone", "weight is None and bias is not None"),
        row("rms_norm", CALL(rms_norm(a["x"], a.shape("shape"), a["weight"], a.real("eps"))),
            "F.rms_norm(x, shape, weight, eps)", [](Draw& d) { last_axes(d, false); })
            .ulps(8)
            .shares_sums()
            .gradients_differ("of one or two elements, all is rounding", "math.prod(shape) <= 2"),
    };
}

const Family family(rows);

} // namespace
} // namespace reel::testing
