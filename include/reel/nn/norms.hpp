// Norms as layers. Their calls are templates, so that a program compiles only those that it uses.
#pragma once

#include <reel/core/creation.hpp>
#include <reel/nn/module.hpp>
#include <reel/ops/batch_norm.hpp>
#include <reel/ops/layer_norm.hpp>

namespace reel {
namespace nn {

struct LayerNormOptions {
    double eps = 1e-5;
    /// Whether there is a weight, and with it a bias.
    bool elementwise_affine = true;
    bool bias = true;
};

struct RMSNormOptions {
    /// The default is the epsilon of the input's dtype.
    std::optional<double> eps = {};
    bool elementwise_affine = true;
};

struct GroupNormOptions {
    double eps = 1e-5;
    /// Whether there are a weight and a bias.
    bool affine = true;
};

struct BatchNormLayerOptions {
    double eps = 1e-5;
    /// The share of a batch in the running statistics. With `std::nullopt` all batches have the same share.
    std::optional<double> momentum = 0.1;
    /// Whether there are a weight and a bias.
    bool affine = true;
    /// If not, the statistics of the batch serve after `eval()` too.
    bool track_running_stats = true;
};

} // namespace nn

namespace detail {

class AffineNorm : public nn::Module {
public:
    /// At first ones and zeros.
    std::optional<Variable> weight, bias;

protected:
    REEL_ON_DEMAND AffineNorm(const Shape& shape, bool has_weight, bool has_bias) {
        if (has_weight) weight.emplace(add("weight", Variable(ones(shape))));
        if (has_weight && has_bias) bias.emplace(add("bias", Variable(zeros(shape))));
    }

    /// Calls `f(weight, bias)` in the layer's scope, with undefined tensors for those that there are not.
    Tensor with_parameters(const auto& f) const {
        return in_scope([&] {
            if (!weight) return f(Tensor(), Tensor());
            const Lent factors(*weight);
            return bias ? f(factors.tensor, Lent(*bias).tensor) : f(factors.tensor, Tensor());
        });
    }
};

/// Takes inputs of `least` to `most` axes.
template <int least, int most>
class BatchNorm : public AffineNorm {
public:
    explicit BatchNorm(int64_t num_features, const nn::BatchNormLayerOptions& options = {})
        : AffineNorm(num_features, options.affine, true), channels_(num_features), options_(options) {
        fraction("batch_norm", "momentum", options.momentum.value_or(0));
        if (!options.track_running_stats) return;
        running_mean.emplace(add("running_mean", nn::Buffer(zeros(num_features))));
        running_var.emplace(add("running_var", nn::Buffer(ones(num_features))));
        num_batches_tracked.emplace(add("num_batches_tracked", nn::Buffer(zeros({}, i64))));
    }

    Tensor operator()(const Tensor& x) const {
        if (x.rank() < least || x.rank() > most || x.size(1) != channels_)
            fail(most == 4 ? "BatchNorm2d" : "BatchNorm1d", "the input must be [batch, ", channels_,
                 most == 4 ? ", height, width]" : "] or the same with a length", ", but is ", x.shape());
        return with_parameters([&](const Tensor& factors, const Tensor& offsets) {
            const double eps = options_.eps;
            if (!running_mean) return batch_norm(x, {}, {}, factors, offsets, {.training = true, .eps = eps});
            if (!is_training())
                return batch_norm(x, Lent(running_mean->leaf(), false).tensor, Lent(running_var->leaf(), false).tensor,
                                  factors, offsets, {.eps = eps});
            RunningStatistics running{*running_mean, *running_var, *num_batches_tracked};
            Tensor y = train_batch_norm(x, running, factors, offsets, options_.momentum.value_or(-1), eps);
            running_mean->assign(running.mean);
            running_var->assign(running.variance);
            num_batches_tracked->assign(running.batches);
            return y;
        });
    }

    std::optional<nn::Buffer> running_mean, running_var, num_batches_tracked;

private:
    int64_t channels_;
    nn::BatchNormLayerOptions options_;
};

} // namespace detail

namespace nn {

/// For [batch, channels] or [batch, channels, length].
struct BatchNorm1d : detail::BatchNorm<2, 3> {
    using BatchNorm::BatchNorm;
};
/// For [batch, channels, height, width].
struct BatchNorm2d : detail::BatchNorm<4, 4> {
    using BatchNorm::BatchNorm;
};

class LayerNorm : public detail::AffineNorm {
public:
    REEL_ON_DEMAND explicit LayerNorm(const Shape& normalized_shape, const LayerNormOptions& options = {})
        : AffineNorm(normalized_shape, options.elementwise_affine, options.bias), shape_(normalized_shape),
          eps_(options.eps) {}

    REEL_ON_DEMAND Tensor operator()(const Tensor& x) const {
        return with_parameters([&](const Tensor& w, const Tensor& b) { return layer_norm(x, shape_, w, b, eps_); });
    }

private:
    Shape shape_;
    double eps_;
};

class RMSNorm : public detail::AffineNorm {
public:
    REEL_ON_DEMAND explicit RMSNorm(const Shape& normalized_shape, const RMSNormOptions& options = {})
        : AffineNorm(normalized_shape, options.elementwise_affine, false), shape_(normalized_shape), eps_(options.eps) {
    }

    REEL_ON_DEMAND Tensor operator()(const Tensor& x) const {
        return with_parameters([&](const Tensor& w, const Tensor&) { return rms_norm(x, shape_, w, eps_); });
    }

private:
    Shape shape_;
    std::optional<double> eps_;
};

class GroupNorm : public detail::AffineNorm {
public:
    REEL_ON_DEMAND GroupNorm(int64_t num_groups, int64_t num_channels, const GroupNormOptions& options = {})
        : AffineNorm(num_channels, options.affine, true), groups_(num_groups), eps_(options.eps) {
        detail::require_groups(num_groups, num_channels);
    }

    REEL_ON_DEMAND Tensor operator()(const Tensor& x) const {
        return with_parameters([&](const Tensor& w, const Tensor& b) { return group_norm(x, groups_, w, b, eps_); });
    }

private:
    int64_t groups_;
    double eps_;
};

} // namespace nn
} // namespace reel
