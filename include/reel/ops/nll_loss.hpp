#pragma once

#include <reel/ops/loss_reduction.hpp>

namespace reel {

/// As for cross_entropy.
struct NllLossOptions {
    int64_t ignore_index = -100;
    Reduction reduction = Reduction::mean;
    Tensor weight = {};
};

/// Minus the log-probability of each label. The shapes are as for cross_entropy.
[[nodiscard]] Tensor nll_loss(const Tensor& log_probabilities, const Tensor& labels,
                              const NllLossOptions& options = {});

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/cpu/nll_loss.hpp>
#include <reel/ops/gpu_class_loss.hpp>

namespace reel {
namespace detail {

REEL_ON_DEMAND Tensor nll_loss_gradient(const Backward& b, int);

/// From [batch, classes, positions] to [batch, positions].
REEL_ON_DEMAND inline constinit const Op nll_loss_op{
    .name = "nll_loss",
    .rule = [](const Call& call) { return View(call[0].shape.erased(1), call[0].dtype); },
    .cpu = [](const Call& call, const View& out) { cpu::nll_loss(out, call[0], targets_of(call)); },
    .gradient = nll_loss_gradient,
    .reads = {reads_second | reads_third}};

REEL_ON_DEMAND inline constinit const Op nll_loss_gradient_op{
    .name = "nll_loss",
    .rule = [](const Call& call) { return View(call[0].shape.inserted(1, call.attributes.ints[2]), call[0].dtype); },
    .cpu = [](const Call& call, const View& out) { cpu::nll_loss_gradient(out, call[0], targets_of(call)); },
    .gradient = [](const Backward& b, int) { return apply_to_saved_targets(nll_loss_op<>, b.upstream, b); },
    .reads = {reads_second | reads_third},
    .variant = "gradient"};

template <class>
Tensor nll_loss_gradient(const Backward& b, int) {
    return apply_to_saved_targets(nll_loss_gradient_op<>, b.upstream, b);
}

#ifdef REEL_CUDA
REEL_ON_DEMAND Tensor composed_nll_loss_gradient(const Backward& b, int) {
    return spelt_out_on_gpu(b) * (-1 * reshape(b.upstream, b.upstream.shape().inserted(b.upstream.rank(), 1)));
}
#endif

} // namespace detail

REEL_BEGIN_OPS(NllLoss)
REEL_OP(Tensor) nll_loss(const Tensor& log_probabilities, const Tensor& labels, const NllLossOptions& options) {
    const int64_t classes = detail::count_classes("nll_loss", log_probabilities);
    detail::require_labels("nll_loss", log_probabilities, labels);
    detail::require_common_reduction("nll_loss", options.reduction);
    const Tensor weights = detail::weights_for_labels("nll_loss", log_probabilities, options.weight);
    const detail::Attributes attributes =
        detail::target_attributes(options.ignore_index, options.reduction, classes, weights, 0);
    REEL_ON_GPU(log_probabilities.device(), detail::gpu_class_loss<false, detail::composed_nll_loss_gradient<>>(
                                                detail::classes_last(log_probabilities, log_probabilities.dtype()),
                                                labels, weights, attributes, options.reduction != Reduction::none));
    const Shape& shape = labels.shape();
    const Tensor scores =
        reshape(log_probabilities, {shape.empty() ? 1 : shape[0], classes, shape.product(1, shape.rank())});
    const Tensor losses = detail::apply_to_targets(detail::nll_loss_op<>, scores, labels, weights, attributes);
    return options.reduction == Reduction::none ? reshape(losses, shape) : sum(losses);
}
REEL_END_OPS(NllLoss)

} // namespace reel
#endif
