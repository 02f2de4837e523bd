#pragma once

#include <reel/optim/fused.hpp>

namespace reel {
namespace optim {

struct SGDOptions {
    double lr = 1e-3;
    double momentum = 0;
    double dampening = 0;
    double weight_decay = 0;
    bool nesterov = false;
    bool maximize = false;
};

} // namespace optim

namespace detail {

REEL_ON_DEMAND struct SGDMethod {
    using Options = optim::SGDOptions;
    static constexpr const char* name = "SGD";
    static void check(const Options& options);
    static StateNames state_names(const Options&) { return {{"momentum_buffer"}}; }
    static void update(const Options& options, Group& group);
};

} // namespace detail

namespace optim {

/// Gradient descent, with PyTorch's arithmetic.
struct SGD : Fused<detail::SGDMethod<>, SGD> {
    using Fused::Fused;
};

} // namespace optim
} // namespace reel

#if REEL_DEFINITIONS
namespace reel::detail {

template <class Number>
struct DescentRule {
    template <class Other>
    using With = DescentRule<Other>;
    static constexpr int states = 0;
    Number direction, decay, lr;

    template <class V>
    REEL_INLINE void operator()(V& value, V gradient) const {
        value = value - lr * steered(gradient, value, direction, decay);
    }
};

template <class Number, bool nesterov>
struct MomentumRule {
    template <class Other>
    using With = MomentumRule<Other, nesterov>;
    static constexpr int states = 1;
    Number direction, decay, lr, momentum, intake;

    template <class V>
    REEL_INLINE void operator()(V& value, V gradient, V& velocity) const {
        gradient = steered(gradient, value, direction, decay);
        velocity = momentum * velocity + intake * gradient;
        if constexpr (nesterov)
            value = value - lr * (gradient + momentum * velocity);
        else
            value = value - lr * velocity;
    }
};

template <class OnDemand>
void SGDMethod<OnDemand>::check(const Options& options) {
    non_negative(name, "momentum", options.momentum);
    non_negative(name, "dampening", options.dampening);
    non_negative(name, "weight_decay", options.weight_decay);
    if (options.nesterov && (options.momentum == 0 || options.dampening != 0))
        fail(name, "nesterov needs momentum and no dampening, but they are ", options.momentum, " and ",
             options.dampening);
}

template <class OnDemand>
void SGDMethod<OnDemand>::update(const Options& options, Group& group) {
    const double direction = direction_of(options), decay = options.weight_decay, momentum = group.momentum.value_or(0);
    const auto with_momentum = [&](auto nesterov) {
        update_group(group, [&](double step) {
            // The first gradient becomes the velocity undamped.
            const double intake = step == 1 ? 1 : 1 - options.dampening;
            return MomentumRule<double, decltype(nesterov)::value>{direction, decay, group.lr, momentum, intake};
        });
    };
    if (momentum != 0) return with_flag(options.nesterov, with_momentum);
    update_group(group, [&](double) { return DescentRule<double>{direction, decay, group.lr}; });
}

#ifdef REEL_BUILDING_LIBRARY
template struct SGDMethod<>;
#endif

} // namespace reel::detail
#endif
