// The checks of products, convolutions, poolings and losses.
#pragma once

#include <reel/ops/convolution.hpp>
#include <reel/ops/matmul.hpp>
#include <reel/ops/resizing.hpp>
#include <reel/saved/op_call.hpp>

namespace reel::detail::saved {

/// For a public function of two tensors.
template <class OnDemand, Tensor (*front)(const Tensor&, const Tensor&)>
Tensor check_product(OpCall& c) {
    c.takes(2, 0);
    return front(c.inputs[0], c.inputs[1]);
}

REEL_ON_DEMAND Tensor check_linear(OpCall& c) {
    const bool biased = c.inputs.size() > 2;
    c.takes(2 + biased, 2);
    const View a = c.floating(0, 2, 2), b = c.floating(1, 2, 2);
    c.need(a.dtype == b.dtype && a.shape[!c.flag(0)] == b.shape[c.flag(1)]);
    if (biased) c.is(2, b.shape[!c.flag(1)], a.dtype);
    return c.apply();
}

template <Unknown unknown>
Tensor check_convolution(OpCall& c) {
    const bool biased = unknown != Unknown::weights && c.inputs.size() > 2;
    c.takes(2 + biased, 9);
    const View first = c.floating(0, 4, 4), second = c.floating(1, 4, 4);
    const Sizes& known = unknown == Unknown::x ? first.shape : second.shape;
    const int64_t groups = c.integer(6, 1, unknown == Unknown::weights ? known[1] : known[0]);
    const View* const inputs[] = {&first, &second};
    const Sizes out = c.op.rule({c.op.name, inputs, c.attributes}).shape;
    const Sizes &x = unknown == Unknown::x ? out : first.shape, &y = unknown == Unknown::y ? out : second.shape,
                &weights = unknown == Unknown::weights ? out : known;
    c.need(first.dtype == second.dtype && weights.product(0, 4) > 0 && weights[0] % groups == 0 && x[0] == y[0] &&
           x[1] == weights[1] * groups && y[1] == weights[0]);
    for (const int axis : {0, 1}) {
        const Slide slide{c.integer(3 * axis, 1, max_convolution_step), c.integer(3 * axis + 1, 0, max_elements),
                          c.integer(3 * axis + 2, 1, max_convolution_step)};
        const int64_t size = x[2 + axis], taps = weights[2 + axis], outputs = y[2 + axis];
        c.need(size > 0 && outputs > 0 && outputs <= 4 * max_elements / slide.stride &&
               taps <= max_elements / slide.dilation);
        // The far end has one more with "same", and less where the last window ends early.
        const int64_t surplus = slide.reach(outputs, taps) - size - 2 * slide.padding;
        c.need(surplus <= 1 && surplus > -std::max(slide.stride, slide.dilation));
    }
    if (biased) c.is(2, out[1], first.dtype);
    return c.apply();
}

REEL_ON_DEMAND bool is_valid(const AxisResizing& axis) {
    if (std::min({axis.inputs, axis.size, axis.stride, axis.dilation}) < 1) return false;
    const double inputs = axis.inputs, outputs = axis.outputs;
    if (axis.kind == AxisResizing::sliding) {
        const int64_t start = int64_t{axis.inputs} + axis.padding, last = (axis.outputs - int64_t{1}) * axis.stride;
        const int64_t room = start + axis.padding - (int64_t{axis.size - 1} * axis.dilation + 1);
        return axis.padding <= axis.size / 2 && last >= 0 && last < std::min(start, room + axis.stride) &&
               last + axis.stride > std::min(room, start - 1);
    }
    if (axis.size != 1 || axis.stride != 1 || axis.dilation != 1 || axis.padding != 0 || axis.counts_padding)
        return false;
    if (axis.kind == AxisResizing::adaptive) return true;
    if (axis.aligns_corners) return outputs > 0 && axis.scale == (outputs > 1 ? (inputs - 1) / (outputs - 1) : 0);
    constexpr double rounding = 1 + 1e-12;
    return outputs > 0 && axis.scale <= inputs / outputs * rounding && axis.scale >= inputs / (outputs + 1) / rounding;
}

REEL_ON_DEMAND Resizing read_resizing(const OpCall& c) {
    Resizing plan{{c.node.reals[0]}, {c.node.reals[1]}};
    size_t count = 0;
    integers_of(plan, [&]<class T>(T& number) {
        const int64_t most = std::is_enum_v<T> ? int{AxisResizing::linear} : std::is_same_v<T, bool> ? 1 : INT32_MAX;
        number = static_cast<T>(c.integer(count++, 0, most));
    });
    const auto& [rows, columns, channels_last, transposed] = plan;
    c.need(count == c.node.ints.size() && is_valid(rows) && is_valid(columns) && rows.kind == columns.kind &&
           std::max(int64_t{rows.inputs} * columns.inputs, int64_t{rows.outputs} * columns.outputs) <= INT32_MAX);
    return plan;
}

/// Of images like `like`, at the size that the plan starts from.
REEL_ON_DEMAND void fit_images(OpCall& c, const Resizing& plan, const View& like) {
    const auto size = [&](const AxisResizing& axis) { return plan.transposed ? axis.outputs : axis.inputs; };
    const Sizes shape{like.shape[0], like.shape[1], size(plan.rows), size(plan.columns)};
    c.lay_out(0, channel_layout(shape, like.dtype, plan.channels_last));
    c.need(shape[1] > plan.channels_last && (c[0].numel > 0 || !plan.transposed));
    c.attributes = attributes_of(plan);
}

REEL_ON_DEMAND Tensor check_resample(OpCall& c) {
    const Resizing plan = read_resizing(c);
    c.need(c.inputs.size() == 1 && plan.rows.dilation == 1 && plan.columns.dilation == 1);
    fit_images(c, plan, c.floating(0, 4, 4));
    return c.apply();
}

REEL_ON_DEMAND Tensor check_max_pool(OpCall& c) {
    const Resizing plan = read_resizing(c);
    const View x = c.floating(0, 4, 4);
    c.need(c.inputs.size() == 1 && plan.rows.kind <= AxisResizing::adaptive && !plan.transposed);
    fit_images(c, plan, x);
    const Shape shape(x.shape[0], x.shape[1], plan.rows.outputs, plan.columns.outputs);
    c.add_byproduct({shape, x.dtype == f32 ? i32 : i64}, c.wants(0) || c.is_tracked());
    c.hides_byproduct = true;
    return c.apply();
}

REEL_ON_DEMAND Tensor check_max_pool_gradient(OpCall& c) {
    c.need(c.inputs.size() == 2);
    const Forward& forward = c.given[1].hidden_as<Forward>();
    c.need(std::string_view(forward.op->name) == c.op.name && forward.inputs.back().numel() > 0);
    Resizing plan = resizing_of(forward.attributes);
    plan.transposed = read_resizing(c).transposed;
    fit_images(c, plan, forward.result.layout());
    c.inputs[1] = forward.inputs.back();
    return c.apply();
}

/// The inputs are scores, targets, any weights and `more`. Gives whether the targets are labels.
REEL_ON_DEMAND bool require_targets(OpCall& c, int64_t classes, size_t more) {
    const bool weighted = c.flag(3), labelled = !is_floating(c[1].dtype);
    c.takes(2 + weighted + more, 4);
    c.integer(2, classes, classes);
    c.need(c[1].dtype != boolean && (weighted ? labelled : c.fraction(0) == 0 || !labelled));
    if (weighted) c.is_dense(2, classes, c[0].dtype);
    return labelled;
}

template <size_t upstreams>
Tensor check_cross_entropy(OpCall& c) {
    const View logits = c.floating(0, 1);
    const Shape rows = logits.shape.erased(logits.rank() - 1);
    if (require_targets(c, logits.shape.back(), upstreams))
        c.is(1, rows, c[1].dtype);
    else
        c.is(1, logits.shape, logits.dtype);
    if (upstreams) c.is(c.inputs.size() - 1, rows, logits.dtype);
    return c.apply();
}

/// Over the last axis.
REEL_ON_DEMAND Tensor check_class_softmax(OpCall& c) {
    c.takes(1);
    c.floating(0, 1);
    c.attributes.ints = -1;
    return c.apply();
}

REEL_ON_DEMAND Tensor check_nll_loss(OpCall& c) {
    const int rank = c.op.variant ? 2 : 3;
    const Sizes shape = c.floating(0, rank, rank).shape;
    const int64_t classes = c.op.variant ? c.integer(2, 0, max_elements) : shape[1];
    c.need(require_targets(c, classes, 0) && c[1].numel == shape[0] * shape.back() && c.fraction(0) == 0);
    return c.apply();
}

} // namespace reel::detail::saved
