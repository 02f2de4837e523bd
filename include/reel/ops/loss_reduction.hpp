// What the losses share: how the loss of each element becomes the result.
#pragma once

#include <reel/core/tensor.hpp>

namespace reel {

/// `batchmean`, the sum over the size of the first axis, is for kl_div alone.
enum class Reduction : std::uint8_t { mean, sum, none, batchmean };

struct LossOptions {
    Reduction reduction = Reduction::mean;
    /// Multiplies the loss of each element. It broadcasts to the input's shape.
    Tensor weight = {};
};

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/cpu/sum_in_pieces.hpp>
#include <reel/ops/reduce.hpp>

namespace reel::detail {

inline void require_common_reduction(const char* op, Reduction reduction) {
    if (reduction > Reduction::none) fail(op, "the reduction must be mean, sum or none; batchmean is for kl_div");
}

/// Broadcasting here is nearly always a mistake.
inline void require_same_shape(const char* op, const Tensor& input, const Tensor& target) {
    if (input.shape() != target.shape())
        fail(op, "the input has shape ", input.shape(), " but the target has ", target.shape(),
             "; reshape one to match");
}

inline void require_weight_fits(const char* op, const char* what, const Tensor& weight, const Sizes& shape) {
    if (!broadcasts_to(weight.shape(), shape))
        fail(op, what, " ", weight.shape(), " does not broadcast to the input's shape ", shape);
}

/// What a weighted mean is divided by. PyTorch's losses differ in this.
enum class MeanOver : bool { elements, weights };

/// An elementwise loss as two ops: one gives the loss of each element, and the other their sum.
struct LossOps {
    Op each, total;
};

/// A scalar upstream gradient broadcasts, so the two share their gradient.
template <class Maths>
constexpr LossOps loss_ops_of(const char* name, const char* variant = nullptr, const char* total_variant = "sum") {
    LossOps ops{op_of<Maths>(name, variant), op_of<Maths>(name, total_variant)};
    ops.total.rule = [](const Call& call) { return View({}, elementwise_layout(call, Maths::typing).dtype); };
    ops.total.cpu = [](const Call& call, const View& out) {
        cpu::sum_in_pieces(out, call.inputs, call[0].numel, Maths::cost,
                           [&](const View& values, LeanSpan<const View* const> inputs) {
                               elementwise_kernel<Maths>({call.name, inputs, call.attributes}, values);
                           });
    };
    ops.total.cuda = REEL_IF_CUDA([](const Call& call, const View& out) {
        const cuda::ScratchView losses(call[0].shape, out.dtype, out.device);
        elementwise_kernel<Maths>(call, losses);
        const auto in = [](auto type) { return folding_in<cpu::Sum, cpu::Itself>(type); };
        fold(with_floating_type(out.dtype, in), out, losses, ~0U);
    });
    return ops;
}

template <class Maths>
inline constinit const LossOps loss_ops = loss_ops_of<Maths>(Maths::name);

/// Whether `LossOps::total` takes them: an input and a target that are alike, and then any parameters.
inline bool lie_flat(std::initializer_list<const Tensor*> inputs) {
    const View& first = (*inputs.begin())->layout();
    for (const Tensor* const& input : inputs) {
        const View& view = input->layout();
        const bool parameter = &input - inputs.begin() >= 2;
        if (!(view.contiguous && view.shape == first.shape) && !(parameter && view.rank() == 0)) return false;
    }
    return is_floating(first.dtype) && first.numel > 0;
}

inline Tensor reduced_loss(const LossOps& ops, std::initializer_list<const Tensor*> inputs, Reduction reduction,
                           const Tensor& weight = {}, MeanOver divisor = MeanOver::elements) {
    const char* const op = ops.each.name;
    require_common_reduction(op, reduction);
    if (reduction != Reduction::none && !weight.defined() && lie_flat(inputs)) {
        const Tensor total = apply(ops.total, inputs);
        return reduction == Reduction::sum ? total : total / (*inputs.begin())->numel();
    }
    Tensor losses = apply(ops.each, inputs);
    if (weight.defined()) {
        require_weight_fits(op, "the weight", weight, losses.shape());
        losses = losses * weight;
    }
    if (reduction == Reduction::none) return losses;
    if (reduction == Reduction::sum) return sum(losses);
    if (weight.defined() && divisor == MeanOver::weights)
        return sum(losses) / sum(expand(weight.to(losses.dtype()), losses.shape()));
    require_floating(op, losses.layout());
    return mean(losses);
}

} // namespace reel::detail
#endif
