// cross_entropy and nll_loss on a GPU, where one op does the reduction too and saves what its gradient needs.
#pragma once

#include <reel/ops/class_targets.hpp>

#if REEL_DEFINITIONS && defined(REEL_CUDA)
#include <reel/cpu/lines.hpp>
#include <reel/cuda/class_loss.hpp>

namespace reel::detail {

// The inputs are those of class_targets.hpp, then what is saved, then any upstream gradient. A further attribute says
// whether the rows are summed.

inline int saved_input(const Attributes& attributes) { return attributes.ints[3] ? 3 : 2; }

inline cuda::ClassLoss class_loss_of(const Call& call, bool logits) {
    const Sizes& ints = call.attributes.ints;
    return {.op = call.name,
            .scores = call[0],
            .targets = call[1],
            .weights = ints[3] ? &call[2] : nullptr,
            .saved = call[saved_input(call.attributes)],
            .ignored = ints[0],
            .smoothing = call.attributes.reals[0],
            .mean = ints[1] != 0,
            .logits = logits};
}

/// Without `logits` it is minus the targets, spelt out, times the upstream; the scores then give only the layout.
template <bool logits>
Tensor gpu_class_gradient(const Backward& b, const Tensor& scores, const Tensor& upstream) {
    constexpr auto kernel = [](const Call& call, const View& out) {
        class_loss_of(call, logits).gradient(out, *call.inputs.back());
    };
    static constexpr Op op{
        .name = logits ? "cross_entropy" : "nll_loss",
        .rule = [](const Call& call) { return cpu::laid_out_like(call[0], call[0].shape, call[0].dtype); },
        .cpu = kernel,
        .cuda = kernel,
        .placement = Placement::numbers_stay,
        .variant = "gpu.gradient"};
    const int saved = saved_input(b.attributes);
    const Tensor targets = b.input(1).detach(), third = b.input(2), fourth = b.input(saved);
    const Tensor* inputs[] = {&scores, &targets, &third, &fourth, nullptr};
    inputs[saved + 1] = &upstream;
    return apply(op, LeanSpan(inputs, saved + 2), b.attributes, Overwrite::nothing);
}

/// The rows that the labels stand for, scaled as for the mean.
REEL_ON_DEMAND Tensor spelt_out_on_gpu(const Backward& b) {
    return gpu_class_gradient<false>(b, b.input(0).detach(), *Operand(-1).get());
}

/// The scores have their classes on the last axis. `composed` is the gradient in ops.
template <bool logits, Tensor (*composed)(const Backward&, int)>
Tensor gpu_class_loss(const Tensor& scores, const Tensor& targets, const Tensor& weights, Attributes attributes,
                      bool summed) {
    constexpr auto kernel = [](const Call& call, const View& out) { class_loss_of(call, logits).losses(out); };
    static constexpr Op op{.name = logits ? "cross_entropy" : "nll_loss",
                           .rule =
                               [](const Call& call) {
                                   const Sizes rows = call[0].shape.erased(call[0].rank() - 1);
                                   return View(call.attributes.ints[4] ? Sizes() : rows, call[0].dtype);
                               },
                           .cpu = kernel,
                           .cuda = kernel,
                           .gradient =
                               [](const Backward& b, int input) {
                                   if (input > 0 || recording) return composed(b, input);
                                   return gpu_class_gradient<logits>(b, b.input(0), b.upstream);
                               },
                           .reads = {reads_all_inputs, reads_first},
                           .byproducts = 1,
                           .variant = "gpu"};
    attributes.ints.push_back(summed);
    const int64_t rows = scores.shape().product(0, scores.rank() - 1);
    const Tensor saved(new_array(cuda::ClassLoss::saved_count(rows, logits), scores.dtype(), scores.device()));
    return apply_to_targets(op, scores, targets, weights, attributes, &saved);
}

} // namespace reel::detail
#endif
