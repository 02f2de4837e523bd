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
    const Sizes& own = weight.layout().shape;
    bool fits = own.rank() <= shape.rank();
    for (int i = 0, at = shape.rank() - own.rank(); fits && i < own.rank(); ++i, ++at)
        fits = own[i] == 1 || own[i] == shape[at];
    if (!fits) fail(op, what, " ", weight.shape(), " does not broadcast to the input's shape ", shape);
}

/// What a weighted mean is divided by. PyTorch's losses differ in this.
enum class MeanOver : bool { elements, weights };

inline Tensor reduce_losses(const char* op, Tensor losses, Reduction reduction, const Tensor& weight = {},
                            MeanOver divisor = MeanOver::elements) {
    require_common_reduction(op, reduction);
    if (weight.defined()) {
        require_weight_fits(op, "the weight", weight, losses.shape());
        losses = losses * weight;
    }
    if (reduction == Reduction::none) return losses;
    if (reduction == Reduction::sum) return sum(losses);
    if (weight.defined() && divisor == MeanOver::weights) return sum(losses) / sum(expand(weight, losses.shape()));
    require_floating(op, losses.layout());
    return mean(losses);
}

} // namespace reel::detail
#endif
