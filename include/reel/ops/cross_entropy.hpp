#pragma once

#include <reel/ops/loss_reduction.hpp>

namespace reel {

struct CrossEntropyOptions {
    /// A label that adds nothing and is not counted in the mean. If all are ignored, the loss is 0.
    int64_t ignore_index = -100;
    Reduction reduction = Reduction::mean;
    /// One for each class. The mean over labels is then divided by the sum of their weights.
    Tensor weight = {};
    /// The share of each target, in [0, 1], that is spread evenly over the classes.
    double label_smoothing = 0;
};

/// For logits [classes], [batch, classes] or [batch, classes, ...]. The target is integer labels of that shape less the
/// classes, or floating-point probabilities of that very shape.
[[nodiscard]] Tensor cross_entropy(const Tensor& logits, const Tensor& target);
/// A function of its own, so that only programs that pass options compile their handling.
[[nodiscard]] Tensor cross_entropy(const Tensor& logits, const Tensor& target, const CrossEntropyOptions& options);

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/core/creation.hpp>
#include <reel/cpu/cross_entropy.hpp>
#include <reel/ops/gpu_class_loss.hpp>
#include <reel/ops/softmax.hpp>

namespace reel {
namespace detail {

inline constexpr Op cross_entropy_gradient_op{
    .name = "cross_entropy",
    .rule = floating_like_first,
    .cpu = [](const Call& call,
              const View& out) { cpu::cross_entropy_gradient(out, call[0], targets_of(call), *call.inputs.back()); },
    .variant = "gradient"};

/// Of the logits it takes only the shape and dtype.
inline constexpr Op spell_out_op{
    .name = "cross_entropy",
    .rule = floating_like_first,
    .cpu = [](const Call& call, const View& out) { cpu::spell_out(out, targets_of(call)); },
    .variant = "spell_out"};

/// For the higher gradients: it compiles to little more than cross_entropy does already.
inline constexpr Op lean_softmax_op{.name = "cross_entropy",
                                    .rule = floating_like_first,
                                    .cpu = [](const Call& call, const View& out) { cpu::softmax<false>(out, call[0]); },
                                    .cuda = REEL_IF_CUDA(softmax_rows_on_gpu<false>),
                                    .gradient = composed_softmax_gradient<false>,
                                    .reads = {reads_output},
                                    .variant = "softmax"};

/// By how much the softmax, scaled to the sum of each row of `target`, exceeds it.
[[gnu::noinline]] inline Tensor excess(const Tensor& logits, const Tensor& target) {
    return apply(lean_softmax_op, {&logits}, {.ints = -1}) * sum_floating(target, 1U << (target.rank() - 1), 0) +
           -1 * target;
}

/// log_softmax with a gradient in ops that cross_entropy needs anyway, which keeps its users' builds short.
inline constexpr Op lean_log_softmax_op{
    .name = "cross_entropy",
    .rule = floating_like_first,
    .cpu = [](const Call& call, const View& out) { cpu::softmax<true>(out, call[0]); },
    .cuda = REEL_IF_CUDA(softmax_rows_on_gpu<true>),
    .gradient = [](const Backward& b, int) { return -1 * excess(b.input(0), b.upstream); },
    .reads = {reads_first},
    .variant = "log_softmax"};

inline Tensor cross_entropy_gradient(const Backward& b, int input) {
    const Tensor logits = b.input(0);
    if (input == 0 && !recording) return apply_to_saved_targets(cross_entropy_gradient_op, logits, b, &b.upstream);
    const Tensor upstream = reshape(b.upstream, b.upstream.shape().inserted(b.upstream.rank(), 1));
    if (input == 1) return apply(lean_log_softmax_op, {&logits}) * (-1 * upstream);
    Tensor target = b.input(1);
#ifdef REEL_CUDA
    if (!is_floating(target.dtype()) && logits.device().is_cuda()) target = spelt_out_on_gpu(b);
#endif
    if (!is_floating(target.dtype())) target = apply_to_saved_targets(spell_out_op, logits.detach(), b);
    return excess(logits, target) * upstream;
}

/// The classes are on the last axis, which the result lacks.
inline constexpr Op cross_entropy_op{
    .name = "cross_entropy",
    .rule = [](const Call& call) { return View(call[0].shape.erased(call[0].rank() - 1), call[0].dtype); },
    .cpu = [](const Call& call, const View& out) { cpu::cross_entropy(out, call[0], targets_of(call)); },
    .gradient = cross_entropy_gradient,
    .reads = {reads_first | reads_second | reads_third, reads_first}};

inline bool are_probabilities(const Tensor& target, const Tensor& logits) {
    return is_floating(target.dtype()) && target.shape() == logits.shape();
}

/// The classes are on the last axis.
inline Tensor cross_entropy_of_rows(const Tensor& logits, const Tensor& target, const Tensor& weights,
                                    const Attributes& attributes, bool summed) {
    REEL_ON_GPU(logits.device(),
                gpu_class_loss<true, cross_entropy_gradient>(logits, target, weights, attributes, summed));
    const Tensor losses = apply_to_targets(cross_entropy_op, logits, target, weights, attributes);
    const uint32_t all = (1U << losses.rank()) - 1;
    return summed ? sum_floating(losses, all, all) : losses;
}

/// Weights and smoothing count for labels only.
[[gnu::noinline]] inline Tensor reduced_cross_entropy(const Tensor& logits, const Tensor& target, const Tensor& weights,
                                                      int64_t ignored, Reduction reduction, double smoothing) {
    const int64_t classes = count_classes(cross_entropy_op.name, logits);
    const Attributes attributes = target_attributes(ignored, reduction, classes, weights, smoothing);
    const bool probabilities = are_probabilities(target, logits);
    if (!probabilities) require_labels(cross_entropy_op.name, logits, target);
    const DType dtype = std::max(logits.dtype(), target.dtype());
    const Tensor loss =
        cross_entropy_of_rows(classes_last(logits, dtype), probabilities ? classes_last(target, dtype) : target,
                              weights, attributes, reduction != Reduction::none);
    const bool divides = probabilities && reduction == Reduction::mean && logits.numel() > 0;
    return divides ? loss / (logits.numel() / classes) : loss;
}

} // namespace detail

REEL_BEGIN_OPS(CrossEntropy)
REEL_OP(Tensor) cross_entropy(const Tensor& logits, const Tensor& target) {
    return detail::reduced_cross_entropy(logits, target, {}, CrossEntropyOptions().ignore_index, Reduction::mean, 0);
}

REEL_OP(Tensor) cross_entropy(const Tensor& logits, const Tensor& target, const CrossEntropyOptions& options) {
    constexpr const char* op = "cross_entropy";
    const int64_t classes = detail::count_classes(op, logits);
    const double smoothing = detail::fraction(op, "label_smoothing", options.label_smoothing);
    detail::require_common_reduction(op, options.reduction);
    Tensor targets = target, weights;
    if (detail::are_probabilities(target, logits)) {
        if (options.ignore_index >= 0) detail::fail(op, "ignore_index is for labels, but the target is probabilities");
        if (smoothing > 0) targets = targets * (1 - smoothing) + smoothing / static_cast<double>(classes);
        if (options.weight.defined()) {
            detail::require_class_weights(op, options.weight, classes);
            Shape column = classes;
            while (column.rank() + 1 < logits.rank()) column.push_back(1);
            targets = targets * reshape(options.weight, column);
        }
    } else {
        weights = detail::weights_for_labels(op, logits, options.weight);
        if (smoothing > 0 && !weights.defined()) weights = ones(classes, logits.dtype(), logits.device());
    }
    return detail::reduced_cross_entropy(logits, targets, weights, options.ignore_index, options.reduction, smoothing);
}
REEL_END_OPS(CrossEntropy)

} // namespace reel
#endif
