#pragma once

#include <reel/optim/fused.hpp>

namespace reel {
namespace optim {

struct AdamOptions {
    double lr = 1e-3;
    std::pair<double, double> betas = {0.9, 0.999};
    double eps = 1e-8;
    /// Added to the gradient, as in PyTorch's Adam.
    double weight_decay = 0;
    /// Divides by the largest mean square so far.
    bool amsgrad = false;
    bool maximize = false;
};

struct AdamWOptions {
    double lr = 1e-3;
    std::pair<double, double> betas = {0.9, 0.999};
    double eps = 1e-8;
    /// Each step first shrinks the parameter by `lr` times this.
    double weight_decay = 1e-2;
    bool amsgrad = false;
    bool maximize = false;
};

} // namespace optim

namespace detail {

template <class AdamOptions>
struct AdamMethod {
    using Options = AdamOptions;
    static constexpr bool decoupled = std::is_same_v<Options, optim::AdamWOptions>;
    static constexpr const char* name = decoupled ? "AdamW" : "Adam";
    static void check(const Options& options);
    static StateNames state_names(const Options& options) {
        return {{"exp_avg", "exp_avg_sq", options.amsgrad ? "max_exp_avg_sq" : nullptr}};
    }
    static void update(const Options& options, Group& group);
};

} // namespace detail

namespace optim {

/// Adam (Kingma and Ba), with PyTorch's arithmetic.
struct Adam : Fused<detail::AdamMethod<AdamOptions>, Adam> {
    using Fused::Fused;
};
/// Adam with decoupled weight decay (Loshchilov and Hutter).
struct AdamW : Fused<detail::AdamMethod<AdamWOptions>, AdamW> {
    using Fused::Fused;
};

} // namespace optim
} // namespace reel

#if REEL_DEFINITIONS
namespace reel::detail {

template <class Number, bool amsgrad>
struct AdamRule {
    template <class Other>
    using With = AdamRule<Other, amsgrad>;
    static constexpr int states = amsgrad ? 3 : 2;
    /// Adam decays through the gradient, and AdamW by keeping less than all of the value.
    Number direction, decay, kept;
    Number intake1, beta2, intake2, eps;
    /// These two carry the corrections for the averages' start at zero.
    Number step_size, root_scale;

    template <class V, class... Peak>
    REEL_INLINE void operator()(V& value, V gradient, V& mean, V& mean_square, Peak&... peak) const {
        gradient = steered(gradient, value, direction, decay);
        mean = mean + intake1 * (gradient - mean);
        V spread = mean_square = beta2 * mean_square + intake2 * gradient * gradient;
        ((spread = peak = maximum(peak, spread)), ...);
        value = kept * value - step_size * mean / (sqrt(spread) * root_scale + eps);
    }
};

template <class AdamOptions>
void AdamMethod<AdamOptions>::check(const Options& options) {
    non_negative(name, "eps", options.eps);
    non_negative(name, "weight_decay", options.weight_decay);
    for (const double beta : {options.betas.first, options.betas.second}) require_below_one(name, "betas", beta);
}

template <class AdamOptions>
void AdamMethod<AdamOptions>::update(const Options& options, Group& group) {
    const double beta1 = group.momentum.value_or(0), beta2 = options.betas.second;
    with_flag(options.amsgrad, [&]<class Amsgrad>(Amsgrad) {
        update_group(group, [&](double step) {
            return AdamRule<double, Amsgrad::value>{.direction = direction_of(options),
                                                    .decay = decoupled ? 0 : options.weight_decay,
                                                    .kept = decoupled ? 1 - group.lr * options.weight_decay : 1,
                                                    .intake1 = 1 - beta1,
                                                    .beta2 = beta2,
                                                    .intake2 = 1 - beta2,
                                                    .eps = options.eps,
                                                    .step_size = group.lr / (1 - std::pow(beta1, step)),
                                                    .root_scale = 1 / std::sqrt(1 - std::pow(beta2, step))};
        });
    });
}

#ifdef REEL_BUILDING_LIBRARY
template struct AdamMethod<optim::AdamOptions>;
template struct AdamMethod<optim::AdamWOptions>;
#endif

} // namespace reel::detail
#endif
