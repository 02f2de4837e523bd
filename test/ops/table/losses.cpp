#include "../harness/row.hpp"

#include <reel/ops/losses.hpp>

namespace reel::testing {
namespace {

Reduction reduction(const Arguments& a) {
    return a.choice<Reduction>("reduction",
                               {{"mean", Reduction::mean}, {"sum", Reduction::sum}, {"none", Reduction::none}});
}

void any_reduction(Draw& d) { d.set("reduction", d.pick({"mean", "sum", "none"})); }

void input_and_target(Draw& d) {
    const Shape shape = d.shape();
    d.tensor("x", shape);
    d.tensor("target", shape);
    any_reduction(d);
}

void logits_and_labels(Draw& d) {
    const Shape shape = d.shape(1, 4);
    const int class_axis = shape.rank() > 1;
    const int64_t ignored = d.set("ignored", d.pick({-100, -1, 1}));
    d.tensor("x", shape);
    d.indices("labels", shape.erased(class_axis), ignored == -1 ? -1 : 0, shape[class_axis] + d.mistake());
    any_reduction(d);
}

Rows rows() {
    return {
        row("mse_loss", CALL(mse_loss(a["x"], a["target"], {.reduction = reduction(a)})),
            "F.mse_loss(x, target, reduction=reduction)", input_and_target)
            .ulps(8),
        row("cross_entropy",
            CALL(cross_entropy(a["x"], a["labels"], {.ignore_index = a.integer("ignored"), .reduction = reduction(a)})),
            "F.cross_entropy(x, labels, ignore_index=ignored, reduction=reduction)", logits_and_labels)
            .ulps(8)
            .differs("the mean of no labels is 0", "reduction == 'mean' and (labels == ignored).all()"),
    };
}

const Family family(rows);

} // namespace
} // namespace reel::testing
