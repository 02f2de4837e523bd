// Norms of [batch, channels, ...]. A weight, a bias or a running statistic is [channels], or `{}` for none.
#pragma once

#include <reel/core/tensor.hpp>

namespace reel {

struct BatchNormOptions {
    /// Normalizes with the statistics of the batch, and not with the running ones.
    bool training = false;
    /// The share of the batch in the new running statistics.
    double momentum = 0.1;
    double eps = 1e-5;
};

/// Normalizes each channel over all other axes. Training rebinds the running statistics to their new values.
[[nodiscard]] Tensor batch_norm(const Tensor& x, Tensor& running_mean, Tensor& running_var, const Tensor& weight = {},
                                const Tensor& bias = {}, const BatchNormOptions& options = {});
/// For running statistics that stay as they are: outside training, or if there are none.
[[nodiscard]] Tensor batch_norm(const Tensor& x, const Tensor& running_mean, const Tensor& running_var,
                                const Tensor& weight = {}, const Tensor& bias = {},
                                const BatchNormOptions& options = {});

/// Normalizes each sample's groups of neighbouring channels. With a group for each channel it is instance norm.
[[nodiscard]] Tensor group_norm(const Tensor& x, int64_t num_groups, const Tensor& weight = {}, const Tensor& bias = {},
                                double eps = 1e-5);

namespace detail {

/// Any of them may be undefined.
struct RunningStatistics {
    Tensor mean = {}, variance = {}, batches = {};
};

/// `batch_norm` in training, which also counts the batches. With a negative momentum all have the same share.
Tensor train_batch_norm(const Tensor& x, RunningStatistics& running, const Tensor& weight, const Tensor& bias,
                        double momentum, double eps);

inline void require_groups(int64_t groups, int64_t channels) {
    if (groups < 1 || channels % groups != 0)
        fail("group_norm", "num_groups must be positive and divide the ", channels, " channels, but is ", groups);
}

} // namespace detail
} // namespace reel

#if REEL_DEFINITIONS
#include <reel/ops/channel_norm.hpp>

namespace reel {
namespace detail {

inline NormArguments channel_arguments(const char* op, const Tensor& x, double eps) {
    if (x.rank() < 2) fail(op, "the input must be [batch, channels, ...], but is ", x.shape());
    return {op, x, x.size(1), eps};
}

REEL_BEGIN_OPS(TrainBatchNorm)
REEL_OP(Tensor)
train_batch_norm(const Tensor& x, RunningStatistics& running, const Tensor& weight, const Tensor& bias, double momentum,
                 double eps) {
    constexpr const char* op = "batch_norm";
    NormArguments checked = channel_arguments(op, x, eps);
    if (running.mean.defined() != running.variance.defined()) fail(op, "give both running statistics, or neither");
    if (x.size(0) * x.shape().product(2, x.rank()) == 1)
        fail(op, "training needs more than one value for each channel, but the input is ", x.shape(),
             "; use a larger batch, drop the last one, or call eval()");
    const ChannelCall call(x, 0, eps, false, momentum);
    const Tensor means = new_like(x, x.size(1)), variances = new_like(x, x.size(1));
    const Tensor *const factors = checked("weight", weight), *const offsets = checked("bias", bias);
    if (!running.mean.defined())
        return apply(training_batch_norm_op<>, {&call.x, factors, offsets, &means, &variances}, call.attributes);

    const Tensor old_mean = running.mean.detach(), old_variance = running.variance.detach();
    const Tensor& old_batches = running.batches.defined() ? running.batches : *checked.nothing();
    RunningStatistics next{new_like(x, x.size(1)), new_like(x, x.size(1)), new_like(old_batches, old_batches.shape())};
    Tensor y =
        apply(updating_batch_norm_op<>,
              {&call.x, factors, offsets, checked("running_mean", old_mean), checked("running_var", old_variance),
               &old_batches, &next.mean, &next.variance, &next.batches, &means, &variances},
              call.attributes);
    if (x.numel() > 0) running = std::move(next);
    return y;
}
REEL_END_OPS(TrainBatchNorm)

} // namespace detail

REEL_BEGIN_OPS(BatchNorm)
REEL_OP(Tensor)
batch_norm(const Tensor& x, const Tensor& running_mean, const Tensor& running_var, const Tensor& weight,
           const Tensor& bias, const BatchNormOptions& options) {
    using namespace detail;
    constexpr const char* op = "batch_norm";
    if (options.training) {
        if (running_mean.defined() || running_var.defined())
            fail(op, "training changes the running statistics, so they must be tensors that can be assigned to, or {}");
        RunningStatistics none;
        return train_batch_norm(x, none, weight, bias, 0, options.eps);
    }
    NormArguments checked = channel_arguments(op, x, options.eps);
    if (!running_mean.defined() || !running_var.defined())
        fail(op, "needs running_mean and running_var, unless {.training = true}");
    if (recording && (running_mean.requires_grad() || running_var.requires_grad()))
        fail(op, "has no gradient for the running statistics; detach them");
    const ChannelCall call(x, 0, options.eps, true);
    return apply(batch_norm_op<>,
                 {&call.x, checked("weight", weight), checked("bias", bias), checked("running_mean", running_mean),
                  checked("running_var", running_var)},
                 call.attributes);
}

REEL_OP(Tensor)
batch_norm(const Tensor& x, Tensor& running_mean, Tensor& running_var, const Tensor& weight, const Tensor& bias,
           const BatchNormOptions& options) {
    if (!options.training)
        return batch_norm(x, std::as_const(running_mean), std::as_const(running_var), weight, bias, options);
    detail::fraction("batch_norm", "momentum", options.momentum);
    detail::RunningStatistics running{running_mean, running_var};
    Tensor y = detail::train_batch_norm(x, running, weight, bias, options.momentum, options.eps);
    running_mean = running.mean;
    running_var = running.variance;
    return y;
}

REEL_OP(Tensor) group_norm(const Tensor& x, int64_t num_groups, const Tensor& weight, const Tensor& bias, double eps) {
    using namespace detail;
    NormArguments checked = channel_arguments("group_norm", x, eps);
    require_groups(num_groups, x.size(1));
    const ChannelCall call(x, num_groups, eps, false);
    const Tensor means = new_like(x, {x.size(0), num_groups}), variances = new_like(x, means.shape());
    return apply(group_norm_op<>, {&call.x, checked("weight", weight), checked("bias", bias), &means, &variances},
                 call.attributes);
}
REEL_END_OPS(BatchNorm)

} // namespace reel
#endif
