#pragma once

#include <reel/optim/fused.hpp>

namespace reel {
namespace optim {

struct RMSpropOptions {
    double lr = 1e-2;
    double alpha = 0.99;
    double eps = 1e-8;
    double weight_decay = 0;
    double momentum = 0;
    /// Divides by the gradient's deviation, and not by its root mean square.
    bool centered = false;
    bool maximize = false;
};

} // namespace optim

namespace detail {

REEL_ON_DEMAND struct RMSpropMethod {
    using Options = optim::RMSpropOptions;
    static constexpr const char* name = "RMSprop";
    static void check(const Options& options);
    static StateNames state_names(const Options& options) {
        if (options.centered) return {{"square_avg", "grad_avg", "momentum_buffer"}};
        return {{"square_avg", "momentum_buffer"}};
    }
    static void update(const Options& options, Group& group);
};

} // namespace detail

namespace optim {

/// RMSprop (Hinton), with PyTorch's arithmetic.
struct RMSprop : Fused<detail::RMSpropMethod<>, RMSprop> {
    using Fused::Fused;
};

} // namespace optim
} // namespace reel

#if REEL_DEFINITIONS
namespace reel::detail {

template <class Number, bool centered, bool has_momentum>
struct RMSpropRule {
    template <class Other>
    using With = RMSpropRule<Other, centered, has_momentum>;
    static constexpr int states = 1 + int{centered} + int{has_momentum};
    Number direction, decay, lr, alpha, intake, eps, momentum;

    /// `more` is the mean gradient if it is centered, then the velocity if it has momentum.
    template <class V, class... More>
    REEL_INLINE void operator()(V& value, V gradient, V& mean_square, More&... more) const {
        V* const state[] = {&mean_square, &more...};
        gradient = steered(gradient, value, direction, decay);
        mean_square = alpha * mean_square + intake * gradient * gradient;
        V spread = mean_square;
        if constexpr (centered) {
            V& mean = *state[1];
            mean = mean + intake * (gradient - mean);
            spread = spread - mean * mean;
        }
        V change = gradient / (sqrt(spread) + eps);
        if constexpr (has_momentum) {
            V& velocity = *state[states - 1];
            change = velocity = momentum * velocity + change;
        }
        value = value - lr * change;
    }
};

template <class OnDemand>
void RMSpropMethod<OnDemand>::check(const Options& options) {
    fraction(name, "alpha", options.alpha);
    non_negative(name, "eps", options.eps);
    non_negative(name, "weight_decay", options.weight_decay);
    non_negative(name, "momentum", options.momentum);
}

template <class OnDemand>
void RMSpropMethod<OnDemand>::update(const Options& options, Group& group) {
    const double momentum = group.momentum.value_or(0);
    with_flag(options.centered, [&]<class Centered>(Centered) {
        with_flag(momentum != 0, [&]<class HasMomentum>(HasMomentum) {
            update_group(group, [&](double) {
                return RMSpropRule<double, Centered::value, HasMomentum::value>{
                    direction_of(options), options.weight_decay, group.lr, options.alpha,
                    1 - options.alpha,     options.eps,          momentum};
            });
        });
    });
}

#ifdef REEL_BUILDING_LIBRARY
template struct RMSpropMethod<>;
#endif

} // namespace reel::detail
#endif
