// Losses of the difference between an input and a target, whose shapes must be equal.
#pragma once

#include <reel/ops/loss_reduction.hpp>

namespace reel {

/// The absolute and the squared difference. With weights, the mean is divided by their sum.
[[nodiscard]] Tensor l1_loss(const Tensor& input, const Tensor& target, const LossOptions& options = {});
[[nodiscard]] Tensor mse_loss(const Tensor& input, const Tensor& target, const LossOptions& options = {});

struct HuberLossOptions {
    Reduction reduction = Reduction::mean;
    double delta = 1;
    /// As in LossOptions. The mean is still over the elements.
    Tensor weight = {};
};

/// Half the squared difference up to `delta`, and a line of slope `delta` beyond.
[[nodiscard]] Tensor huber_loss(const Tensor& input, const Tensor& target, const HuberLossOptions& options = {});

struct SmoothL1LossOptions {
    Reduction reduction = Reduction::mean;
    double beta = 1;
};

/// huber_loss with a `delta` of `beta`, divided by `beta`. With 0 it is l1_loss.
[[nodiscard]] Tensor smooth_l1_loss(const Tensor& input, const Tensor& target, SmoothL1LossOptions options = {});

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/core/formula.hpp>
#include <reel/ops/clamp.hpp>

namespace reel {
namespace detail {

// The difference is antisymmetric, so one gradient kernel serves both sides.
struct SquaredError : Elementwise<2, Typing::floating> {
    struct Gradient : Elementwise<3, Typing::floating> {
        static constexpr const char* name = "mse_loss";
        static constexpr const char* variant = "gradient";
        static auto value(const auto& upstream, const auto& a, const auto& b) { return 2 * (a - b) * upstream; }
    };
    static constexpr const char* name = "mse_loss";
    static auto value(auto a, auto b) { return (a - b) * (a - b); }
    static constexpr std::uint8_t reads[3] = {reads_first | reads_second, reads_first | reads_second};
    REEL_ON_DEMAND static Tensor gradient(const Backward& b, int input) {
        return fused<Gradient>(b.upstream, b.input(input), b.input(1 - input));
    }
};

struct AbsoluteError : Formula<AbsoluteError, 2, Typing::same_but_not_boolean, Bending::piecewise_linear> {
    static constexpr const char* name = "l1_loss";
    static auto value(auto a, auto b) { return abs(a - b); }
    static auto backward(First, auto upstream, auto a, auto b) { return upstream * sign(a - b); }
    static auto backward(Second, auto upstream, auto a, auto b) { return upstream * sign(b - a); }
};

/// The third input is the distance at which the parabola turns into a line. With `unit_slope` it is smooth_l1_loss.
template <bool unit_slope>
struct Huber : Formula<Huber<unit_slope>, 3, Typing::floating> {
    static constexpr const char* name = unit_slope ? "smooth_l1_loss" : "huber_loss";
    static constexpr size_t tensors = 2;
    static auto value(auto a, auto b, auto bend) {
        const auto error = abs(a - b), parabola = 0.5 * error * error, line = error - 0.5 * bend;
        return unit_slope ? where(error < bend, parabola / bend, line) : where(error < bend, parabola, line * bend);
    }
    static auto backward(First, const auto& upstream, const auto& a, const auto& b, const auto& bend) {
        const auto error = a - b, slope = where(error >= bend, bend, where(error <= -bend, -bend, error));
        return upstream * (unit_slope ? slope / bend : slope);
    }
    static auto backward(Second, const auto& upstream, const auto& a, const auto& b, const auto& bend) {
        return backward(First(), upstream, b, a, bend);
    }
};

REEL_ON_DEMAND inline constinit const LossOps sharp_l1_loss_ops =
    loss_ops_of<AbsoluteError>(Huber<true>::name, "sharp", "sharp.sum");

REEL_ON_DEMAND Tensor distance_loss(const LossOps& ops, const Tensor& input, const Tensor& target,
                                    const LossOptions& options) {
    require_same_shape(ops.each.name, input, target);
    return reduced_loss(ops, {&input, &target}, options.reduction, options.weight, MeanOver::weights);
}

REEL_ON_DEMAND Tensor bent_loss(const LossOps& ops, const Tensor& input, const Tensor& target, double bend,
                                Reduction reduction, const Tensor& weight = {}) {
    require_same_shape(ops.each.name, input, target);
    return reduced_loss(ops, {&input, &target, Operand(bend).get()}, reduction, weight);
}

} // namespace detail

REEL_BEGIN_OPS(RegressionLosses)
REEL_OP(Tensor) l1_loss(const Tensor& input, const Tensor& target, const LossOptions& options) {
    return distance_loss(detail::loss_ops<detail::AbsoluteError>, input, target, options);
}

REEL_OP(Tensor) mse_loss(const Tensor& input, const Tensor& target, const LossOptions& options) {
    return distance_loss(detail::loss_ops<detail::SquaredError>, input, target, options);
}

REEL_OP(Tensor) huber_loss(const Tensor& input, const Tensor& target, const HuberLossOptions& options) {
    if (!(options.delta > 0)) detail::fail("huber_loss", "delta must be positive, not ", options.delta);
    return bent_loss(detail::loss_ops<detail::Huber<false>>, input, target, options.delta, options.reduction,
                     options.weight);
}

REEL_OP(Tensor) smooth_l1_loss(const Tensor& input, const Tensor& target, SmoothL1LossOptions options) {
    if (!(options.beta >= 0))
        detail::fail("smooth_l1_loss", "beta must not be negative or NaN, but it is ", options.beta);
    if (options.beta == 0) return distance_loss(detail::sharp_l1_loss_ops<>, input, target, {options.reduction});
    return bent_loss(detail::loss_ops<detail::Huber<true>>, input, target, options.beta, options.reduction);
}
REEL_END_OPS(RegressionLosses)

} // namespace reel
#endif
