// What the losses for classifiers share. Their scores are [classes], [batch, classes] or [batch, classes, ...], and
// labels have that shape less the classes.
#pragma once

#include <reel/ops/loss_reduction.hpp>

#if REEL_DEFINITIONS
#include <reel/cpu/targets.hpp>
#include <reel/ops/shape.hpp>

namespace reel::detail {

// Their ops take scores, targets and, if there are any, class weights. Their attributes are the ignored label,
// whether rows are scaled to sum to their mean, the number of classes, whether there are weights, and the smoothing.

inline Attributes target_attributes(int64_t ignored, Reduction reduction, int64_t classes, const Tensor& weights,
                                    double smoothing) {
    return {.ints = {ignored, reduction == Reduction::mean ? 1 : 0, classes, weights.defined() ? 1 : 0},
            .reals = {smoothing}};
}

inline cpu::Targets targets_of(const Call& call) {
    const Sizes& ints = call.attributes.ints;
    return {
        call.name, call[1], ints[3] ? &call[2] : nullptr, ints[2], {ints[0], ints[1] != 0, call.attributes.reals[0]}};
}

/// `last` is a further input, which follows the weights.
[[gnu::noinline]] inline Tensor apply_to_targets(const Op& op, const Tensor& scores, const Tensor& targets,
                                                 const Tensor& weights, const Attributes& attributes,
                                                 const Tensor* last = nullptr) {
    const Tensor* inputs[4] = {&scores, &targets};
    size_t count = 2;
    if (weights.defined()) inputs[count++] = &weights;
    if (last) inputs[count++] = last;
    return apply(op, LeanSpan(inputs, count), attributes, Overwrite::nothing);
}

/// The same with the targets of the op that `b` is the gradient of.
[[gnu::noinline]] inline Tensor apply_to_saved_targets(const Op& op, const Tensor& scores, const Backward& b,
                                                       const Tensor* last = nullptr) {
    return apply_to_targets(op, scores, b.input(1), b.attributes.ints[3] ? b.input(2) : Tensor(), b.attributes, last);
}

/// Checks the scores, and gives the number of classes.
inline int64_t count_classes(const char* op, const Tensor& scores) {
    require_floating(op, scores.layout());
    if (scores.rank() == 0) fail(op, "logits [] have no axis of classes");
    return scores.layout().shape[scores.rank() > 1];
}

[[gnu::noinline]] inline Tensor classes_last(const Tensor& scores, DType dtype) {
    Tensor x = scores.to(dtype);
    for (int axis = 1; axis + 1 < x.rank(); ++axis) x = transpose(x, axis, axis + 1);
    return x;
}

inline void require_labels(const char* op, const Tensor& scores, const Tensor& labels) {
    if (labels.dtype() == boolean || is_floating(labels.dtype()))
        fail(op, "labels ", labels.shape(), " for logits ", scores.shape(), " must be integers, not ", labels.dtype(),
             "; convert with .to(i64)");
    if (labels.shape() != scores.shape().erased(scores.rank() > 1))
        fail(op, "logits ", scores.shape(), " do not fit labels ", labels.shape(),
             "; they must be [batch, classes, ...] and [batch, ...]");
}

inline void require_class_weights(const char* op, const Tensor& weight, int64_t classes) {
    if (weight.rank() != 1 || weight.numel() != classes)
        fail(op, "the weight ", weight.shape(), " must have one element for each of ", classes, " classes");
}

/// The class weights, if there are any, as the kernels take them.
inline Tensor weights_for_labels(const char* op, const Tensor& scores, const Tensor& weight) {
    if (!weight.defined()) return weight;
    require_class_weights(op, weight, count_classes(op, scores));
    if (recording && weight.requires_grad()) fail(op, "has no gradient for the weights of labels; detach them");
    return contiguous(weight.to(scores.dtype()));
}

} // namespace reel::detail
#endif
