#include "images.hpp"

#include <reel/ops/batch_norm.hpp>

namespace reel::testing {
namespace {

Shape affine(Draw& d) {
    const Shape shape = images(d, d.pick({0, 1, 2, 2, 3}));
    const DType dtype = d.sample.inputs[0].dtype;
    d.one_in(4) ? d.none("weight") : d.tensor("weight", shape[1] + d.mistake(), {.dtype = dtype});
    d.one_in(4) ? d.none("bias") : d.tensor("bias", shape[1], {.dtype = dtype});
    d.set("eps", d.pick({1e-5, 1e-2, 0.5}));
    return shape;
}

void with_statistics(Draw& d) {
    const Shape shape = affine(d);
    for (const char* name : {"mean", "var"})
        d.tensor(name, shape[1], {.dtype = d.sample.inputs[0].dtype, .differentiable = false});
    d.set("momentum", d.pick({0., 0.1, 0.7, 1.}));
}

void grouped(Draw& d) {
    const int64_t channels = affine(d)[1];
    int64_t groups = d.integer(1, std::max<int64_t>(channels, 1));
    while (channels % groups != 0) --groups;
    d.set("groups", d.mistake() ? channels + 1 : groups);
}

Tensors train(const Arguments& a) {
    Tensor mean = a["mean"], var = a["var"];
    const Tensor y = batch_norm(a["x"], mean, var, a["weight"], a["bias"], {true, a.real("momentum"), a.real("eps")});
    return {y, mean, var};
}

Rows rows() {
    Rows all = {
        row("batch_norm in training", CALL(train(a)),
            "m, v = mean.clone(), var.clone(); (F.batch_norm(x, m, v, weight, bias, True, momentum, eps), m, v)",
            with_statistics),
        row("batch_norm with no running statistics",
            CALL(batch_norm(a["x"], {}, {}, a["weight"], a["bias"], {.training = true, .eps = a.real("eps")})),
            "F.batch_norm(x, None, None, weight, bias, True, eps=eps)", affine),
        row("batch_norm in evaluation",
            CALL(batch_norm(a["x"], a["mean"], a["var"], a["weight"], a["bias"], {.eps = a.real("eps")})),
            "F.batch_norm(x, mean, var, weight, bias, eps=eps)", with_statistics)
            .within("var", positive)
            .within("mean", {-4, 4}),
        row("group_norm", CALL(group_norm(a["x"], a.integer("groups"), a["weight"], a["bias"], a.real("eps"))),
            "torch.group_norm(x, groups, weight, bias, eps)", grouped)
            .differs("of one or two elements, all is rounding", "x[:1].numel() <= 2 * groups"),
    };
    for (Row& each : all)
        each.ulps(64)
            .differs("PyTorch's long sums in f64 drift", "x.dtype == torch.float64 and x.numel() > 500 * x.shape[1]")
            .shares_sums()
            .differs("empty inputs are checked as others are",
                     "x.numel() == 0 and (x.shape[0] > 0 or weight is not None and len(weight) != x.shape[1])")
            .differs("PyTorch multiplies x and the mean apart, and gets inf - inf",
                     "weight is not None and weight.isinf().any()")
            .second_gradients_differ("PyTorch has none for a bias alone", "weight is None and bias is not None");
    return all;
}

const Family family(rows);

} // namespace
} // namespace reel::testing
