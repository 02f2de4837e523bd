#include "../harness/row.hpp"

#include <reel/ops/losses.hpp>

namespace reel::testing {
namespace {

Reduction reduction(const Arguments& a) {
    return a.choice<Reduction>("reduction", {{"mean", Reduction::mean},
                                             {"sum", Reduction::sum},
                                             {"none", Reduction::none},
                                             {"batchmean", Reduction::batchmean}});
}

void any_reduction(Draw& d) { d.set("reduction", d.pick({"mean", "sum", "none"})); }

void maybe(Draw& d, const char* name, const Shape& shape, bool differentiable) {
    d.one_in(3) ? d.none(name)
                : d.tensor(name, shape, {.dtype = d.sample.inputs[0].dtype, .differentiable = differentiable});
}

Shape input_and_target(Draw& d) {
    const Shape shape = d.shape();
    d.tensor("x", shape);
    d.tensor("target", shape);
    any_reduction(d);
    return shape;
}

void weighted(Draw& d) { maybe(d, "weight", input_and_target(d), true); }

Shape scores_and_labels(Draw& d) {
    const Shape shape = d.shape(1, 4);
    const int class_axis = shape.rank() > 1;
    const int64_t ignored = d.set("ignored", d.pick({-100, -1, 1}));
    d.tensor("x", shape, {.dtype = d.dtype()});
    d.indices("labels", shape.erased(class_axis), ignored == -1 ? -1 : 0, shape[class_axis] + d.mistake());
    any_reduction(d);
    return shape;
}

void weighted_labels(Draw& d) {
    const Shape shape = scores_and_labels(d);
    maybe(d, "weight", shape[shape.rank() > 1] + d.mistake(), false);
}

void any_smoothing(Draw& d) { d.set("smoothing", d.pick({0., 0., 0.1, 0.5, 1.})); }

/// reel promotes the two sides as arithmetic does. Where `to_float` holds, integers become f32.
std::string promoted(const std::string& to_float, const std::string& call) {
    return "t = torch.result_type(x, target); t = torch.float32 if not t.is_floating_point and " + to_float +
           " else t; x, target = x.to(t), target.to(t); weight = weight if weight is None else weight.to(t); " + call;
}

Row ignoring(Row row) {
    return row.differs("the mean of no labels is 0", "reduction == 'mean' and (labels == ignored).all()")
        .differs("an ignored label adds 0, even with no classes", "x.numel() == 0 and labels.numel() > 0")
        .differs("a mean multiplies by the reciprocal of the weights' sum, which overflows if that is denormal",
                 "reduction == 'mean' and weight is not None and "
                 "0 < weight[labels[labels != ignored]].sum().abs() < torch.finfo(x.dtype).tiny")
        .gradients_differ(
            "an ignored row has no gradient, even if it is not finite",
            "(labels == ignored).any() and not (x.isfinite().all() and (weight is None or weight.isfinite().all()))");
}

Rows distance_rows() {
    return {
        row("mse_loss", CALL(mse_loss(a["x"], a["target"], {.reduction = reduction(a), .weight = a["weight"]})),
            promoted("True", "F.mse_loss(x, target, reduction=reduction, weight=weight)"), weighted)
            .ulps(8)
            .domain("weight", positive),
        row("l1_loss", CALL(l1_loss(a["x"], a["target"], {.reduction = reduction(a), .weight = a["weight"]})),
            promoted("False", "F.l1_loss(x, target, reduction=reduction, weight=weight)"), weighted)
            .ulps(8)
            .domain("weight", positive),
        row("huber_loss",
            CALL(huber_loss(a["x"], a["target"],
                            {.reduction = reduction(a), .delta = a.real("delta"), .weight = a["weight"]})),
            promoted("True", "F.huber_loss(x, target, reduction=reduction, delta=delta, weight=weight)"),
            [](Draw& d) {
                weighted(d);
                d.set("delta", d.mistake() ? 0. : d.pick({1., 0.3, 2.5}));
            })
            .ulps(8),
        row("smooth_l1_loss",
            CALL(smooth_l1_loss(a["x"], a["target"], {.reduction = reduction(a), .beta = a.real("beta")})),
            promoted("beta > 0", "F.smooth_l1_loss(x, target, reduction=reduction, beta=beta)"),
            [](Draw& d) {
                input_and_target(d);
                d.none("weight");
                d.set("beta", d.mistake() ? -1. : d.pick({1., 0., 0.3, 2.5}));
            })
            .ulps(8),
    };
}

Rows probability_rows() {
    const char* const unused_target =
        "a target that is broadcast to no elements has a gradient of 0, whatever it holds";
    const auto divergence = [](Draw& d) {
        d.operands({"x", "target"});
        d.set("reduction", d.pick({"mean", "sum", "none", "batchmean"}));
    };
    return {
        row("binary_cross_entropy",
            CALL(binary_cross_entropy(a["x"], a["target"], {.reduction = reduction(a), .weight = a["weight"]})),
            promoted("True", "F.binary_cross_entropy(x, target, weight,  reduction=reduction)"),
            [](Draw& d) { maybe(d, "weight", d.broadcastable(input_and_target(d)), false); })
            .ulps(8)
            .domain("x", {0.05, 0.95})
            .domain("target", {0.05, 0.95})
            .second_gradients_differ("PyTorch adds 1e-12 to x and to 1 - x",
                                     "torch.float64 in (x.dtype, target.dtype) or ((1 - 1. * x) * x < 1e-5).any()"),
        row("binary_cross_entropy_with_logits",
            CALL(binary_cross_entropy_with_logits(
                a["x"], a["target"],
                {.reduction = reduction(a), .weight = a["weight"], .pos_weight = a["pos_weight"]})),
            promoted(
                "True",
                "F.binary_cross_entropy_with_logits(x, target, weight, reduction=reduction, pos_weight=pos_weight)"),
            [](Draw& d) {
                const Shape shape = input_and_target(d);
                maybe(d, "weight", d.broadcastable(shape), false);
                maybe(d, "pos_weight", d.broadcastable(shape), false);
            })
            .ulps(8)
            .domain("weight", positive)
            .within("target", {0, 1})
            .within("pos_weight", positive)
            .differs("a boolean pos_weight is taken as numbers", "dtype_of(pos_weight) == torch.bool"),
        row("kl_div", CALL(kl_div(a["x"], a["target"], {.reduction = reduction(a)})),
            "F.kl_div(x, target, reduction=reduction)", divergence)
            .ulps(8)
            .domain("target", {0.05, 1})
            .gradients_differ("PyTorch loses digits at a denormal target",
                              "((target != 0) & (target.abs() < torch.finfo(target.dtype).tiny)).any()")
            .gradients_differ(unused_target, "x.numel() == 0 < target.numel()"),
        row("kl_div of logarithms", CALL(kl_div(a["x"], a["target"], {.reduction = reduction(a), .log_target = true})),
            "F.kl_div(x, target, reduction=reduction, log_target=True)", divergence)
            .ulps(8)
            .gradients_differ(unused_target, "x.numel() == 0 < target.numel()"),
    };
}

Rows class_rows() {
    return {
        ignoring(row("nll_loss",
                     CALL(nll_loss(
                         a["x"], a["labels"],
                         {.ignore_index = a.integer("ignored"), .reduction = reduction(a), .weight = a["weight"]})),
                     "F.nll_loss(x, labels, weight, ignore_index=ignored, reduction=reduction)", weighted_labels)
                     .ulps(8)
                     .domain("weight", positive)),
        ignoring(row("cross_entropy",
                     CALL(cross_entropy(a["x"], a["labels"],
                                        {.ignore_index = a.integer("ignored"), .reduction = reduction(a)})),
                     "F.cross_entropy(x, labels, ignore_index=ignored, reduction=reduction)",
                     [](Draw& d) {
                         scores_and_labels(d);
                         d.none("weight");
                     })
                     .ulps(8)),
        ignoring(
            row("cross_entropy with weights and smoothing",
                CALL(cross_entropy(a["x"], a["labels"],
                                   {.ignore_index = a.integer("ignored"),
                                    .reduction = reduction(a),
                                    .weight = a["weight"],
                                    .label_smoothing = a.real("smoothing")})),
                "F.cross_entropy(x, labels, weight, ignore_index=ignored, reduction=reduction, "
                "label_smoothing=smoothing)",
                [](Draw& d) {
                    weighted_labels(d);
                    any_smoothing(d);
                })
                .ulps(8)
                .domain("weight", positive)
                .differs(
                    "a mean over weights that sum to zero may be infinite, not NaN",
                    "reduction == 'mean' and weight is not None and weight[labels[labels != ignored]].sum() == 0")),
        row("cross_entropy of probabilities",
            CALL(cross_entropy(
                a["x"], a["target"],
                {.reduction = reduction(a), .weight = a["weight"], .label_smoothing = a.real("smoothing")})),
            "F.cross_entropy(x, target, weight, reduction=reduction, label_smoothing=smoothing)",
            [](Draw& d) {
                const Shape shape = d.shape(1, 4);
                d.tensor("x", shape);
                d.tensor("target", shape);
                maybe(d, "weight", shape[shape.rank() > 1], true);
                any_reduction(d);
                any_smoothing(d);
            })
            .ulps(8)
            .domain("target", {0, 1})
            .domain("weight", positive)
            .differs("the mean of no rows is 0", "reduction == 'mean' and x.numel() == 0")
            .differs(
                "a denormal target or weight counts as 0, and so gives NaN with a logit of -infinity",
                "(x == -inf).any() and any(t.is_floating_point() and "
                "((t != 0) & (t.abs() < torch.finfo(t.dtype).tiny)).any() for t in (target, weight) if t is not None)"),
    };
}

const Family distances(distance_rows), probabilities(probability_rows), classes(class_rows);

} // namespace
} // namespace reel::testing
