#pragma once

#include <reel/optim/optimizer.hpp>

namespace reel::optim {

struct AdamOptions {
    double lr = 1e-3;
    std::pair<double, double> betas = {0.9, 0.999};
    double eps = 1e-8;
    /// Added to the gradient, as in PyTorch's Adam.
    double weight_decay = 0;
};

/// Adam (Kingma and Ba), with PyTorch's arithmetic.
class Adam : public Optimizer {
public:
    explicit Adam(const std::vector<Variable>& parameters, const AdamOptions& options = {});
    void step() override { update_parameters(); }

private:
    void update_parameters();

    AdamOptions options_;
};

} // namespace reel::optim

#if REEL_DEFINITIONS
namespace reel {
namespace detail {

struct AdamRule {
    static constexpr int states = 2;
    double beta1, beta2, eps, decay;
    /// These two carry the corrections for the averages' start at zero.
    double step_size, root_scale;

    template <class V>
    void operator()(V& value, V gradient, V& mean, V& mean_square) const {
        if (decay != 0) gradient = gradient + decay * value;
        mean = mean + (1 - beta1) * (gradient - mean);
        mean_square = beta2 * mean_square + (1 - beta2) * gradient * gradient;
        value = value - step_size * mean / (sqrt(mean_square) * root_scale + eps);
    }
};

} // namespace detail

REEL_DEFINE optim::Adam::Adam(const std::vector<Variable>& parameters, const AdamOptions& options)
    : Optimizer("Adam", parameters, options.lr), options_(options) {
    non_negative("eps", options.eps);
    non_negative("weight_decay", options.weight_decay);
    for (const double beta : {options.betas.first, options.betas.second})
        if (!(beta >= 0 && beta < 1)) detail::fail("Adam", "betas must be in [0, 1), but one is ", beta);
}

REEL_DEFINE void optim::Adam::update_parameters() {
    update<detail::AdamRule>([&](int64_t step) {
        const auto [beta1, beta2] = options_.betas;
        const auto t = static_cast<double>(step);
        return detail::AdamRule{beta1,
                                beta2,
                                options_.eps,
                                options_.weight_decay,
                                lr() / (1 - std::pow(beta1, t)),
                                1 / std::sqrt(1 - std::pow(beta2, t))};
    });
}

} // namespace reel
#endif
