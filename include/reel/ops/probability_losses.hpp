// Losses between probabilities, element by element.
#pragma once

#include <reel/ops/loss_reduction.hpp>

namespace reel {

/// Both sides have one shape and lie in [0, 1]. A logarithm counts as -100 at the least.
[[nodiscard]] Tensor binary_cross_entropy(const Tensor& probabilities, const Tensor& target,
                                          const LossOptions& options = {});

struct BinaryCrossEntropyWithLogitsOptions {
    Reduction reduction = Reduction::mean;
    /// Multiplies the loss of each element. It broadcasts to the logits' shape.
    Tensor weight = {};
    /// The same for the part of the loss that comes from the positive class.
    Tensor pos_weight = {};
};

/// binary_cross_entropy of `sigmoid(logits)`, accurate for logits of any size.
[[nodiscard]] Tensor binary_cross_entropy_with_logits(const Tensor& logits, const Tensor& target,
                                                      const BinaryCrossEntropyWithLogitsOptions& options = {});

struct KlDivOptions {
    /// `batchmean` gives the divergence as it is defined, averaged over a batch.
    Reduction reduction = Reduction::mean;
    /// Whether the target, too, holds logarithms.
    bool log_target = false;
};

/// target (log target - log_probabilities). The two broadcast.
[[nodiscard]] Tensor kl_div(const Tensor& log_probabilities, const Tensor& target, KlDivOptions options = {});

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/core/formula.hpp>
#include <reel/cpu/require.hpp>
#include <reel/ops/activations.hpp>
#include <reel/ops/clamp.hpp>
#include <reel/ops/math.hpp>

namespace reel {
namespace detail {

struct BinaryCrossEntropy : Formula<BinaryCrossEntropy, 2, Typing::floating> {
    static constexpr const char* name = "binary_cross_entropy";
    static constexpr int64_t cost = 8;
    static auto value(auto p, auto t) {
        require_all((p >= 0) & (p <= 1), p, name, "probabilities must be in [0, 1] (are they logits?)");
        require_all((t >= 0) & (t <= 1), t, name, "targets must be in [0, 1]");
        return (t - 1) * clamp_min(log1p(-p), -100) - t * clamp_min(log(p), -100);
    }
    static auto backward(First, const auto& upstream, const auto& p, const auto& t) {
        return upstream * (p - t) / clamp_min((1 - p) * p, 1e-12F); // PyTorch's bound is a float
    }
    static auto backward(Second, const auto& upstream, const auto& p, const auto&) {
        return upstream * (log1p(-p) - log(p));
    }
};

/// The third input is the weight of the positive class.
struct LogisticLoss : Formula<LogisticLoss, 3, Typing::floating> {
    static constexpr const char* name = "binary_cross_entropy_with_logits";
    static constexpr int64_t cost = 8;
    /// The terms that grow with x cancel first, so that a small loss keeps its digits.
    static auto value(auto x, auto t, auto positive) {
        const auto weight = (1 - t) + positive * t;
        return ((1 - t) * x - weight * clamp_max(x, 0)) - weight * log_sigmoid(abs(x));
    }
    static auto backward(First, const auto& upstream, const auto& x, const auto& t, const auto& positive) {
        return upstream * (((1 - t) + positive * t) * sigmoid(x) - positive * t);
    }
    static auto backward(Second, const auto& upstream, const auto& x, const auto&, const auto& positive) {
        return upstream * (log_sigmoid(-x) - positive * log_sigmoid(x));
    }
    static auto backward(Third, const auto& upstream, const auto& x, const auto& t, const auto&) {
        return -upstream * t * log_sigmoid(x);
    }
};

struct Divergence : Formula<Divergence, 2, Typing::floating> {
    static constexpr const char* name = "kl_div";
    static constexpr int64_t cost = 4;
    static auto value(auto x, auto t) { return xlogy(t, t) - t * x; }
    static auto backward(First, const auto& upstream, const auto&, const auto& t) { return -upstream * t; }
    static auto backward(Second, const auto& upstream, const auto& x, const auto& t) {
        // NOLINTNEXTLINE(misc-redundant-expression): NaN at 0, as in PyTorch
        return xlogy(upstream, t) + upstream * (t / t - x);
    }
};

struct DivergenceOfLogarithms : Formula<DivergenceOfLogarithms, 2, Typing::floating> {
    static constexpr const char* name = "kl_div";
    static constexpr const char* gradient_variants[2] = {"log_target.gradient", "log_target.gradient.second"};
    static constexpr int64_t cost = 4;
    static auto value(auto x, auto t) { return exp(t) * (t - x); }
    static auto backward(First, const auto& upstream, const auto&, const auto& t) { return -upstream * exp(t); }
    static auto backward(Second, const auto& upstream, const auto& x, const auto& t) {
        const auto scaled = upstream * exp(t);
        return scaled * (t - x) + scaled;
    }
};

REEL_ON_DEMAND inline constinit const LossOps log_target_kl_div_ops =
    loss_ops_of<DivergenceOfLogarithms>("kl_div", "log_target", "log_target.sum");

} // namespace detail

REEL_BEGIN_OPS(ProbabilityLosses)
REEL_OP(Tensor) binary_cross_entropy(const Tensor& probabilities, const Tensor& target, const LossOptions& options) {
    using Maths = detail::BinaryCrossEntropy;
    detail::require_same_shape(Maths::name, probabilities, target);
    return reduced_loss(detail::loss_ops<Maths>, {&probabilities, &target}, options.reduction, options.weight);
}

REEL_OP(Tensor) binary_cross_entropy_with_logits(const Tensor& logits, const Tensor& target,
                                                 const BinaryCrossEntropyWithLogitsOptions& options) {
    using Maths = detail::LogisticLoss;
    detail::require_same_shape(Maths::name, logits, target);
    const Tensor positive = options.pos_weight.defined() ? options.pos_weight : *Operand(1).get();
    detail::require_weight_fits(Maths::name, "pos_weight", positive, logits.shape());
    return reduced_loss(detail::loss_ops<Maths>, {&logits, &target, &positive}, options.reduction, options.weight);
}

REEL_OP(Tensor) kl_div(const Tensor& log_probabilities, const Tensor& target, KlDivOptions options) {
    detail::require_floating("kl_div", log_probabilities.layout());
    detail::require_floating("kl_div", target.layout());
    const detail::LossOps& ops =
        options.log_target ? detail::log_target_kl_div_ops<> : detail::loss_ops<detail::Divergence>;
    if (options.reduction != Reduction::batchmean)
        return reduced_loss(ops, {&log_probabilities, &target}, options.reduction);
    return reduced_loss(ops, {&log_probabilities, &target}, Reduction::sum) /
           (log_probabilities.rank() > 0 ? log_probabilities.size(0) : 1);
}
REEL_END_OPS(ProbabilityLosses)

} // namespace reel
#endif
