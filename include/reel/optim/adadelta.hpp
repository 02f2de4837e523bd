#pragma once

#include <reel/optim/fused.hpp>

namespace reel {
namespace optim {

struct AdadeltaOptions {
    double lr = 1;
    double rho = 0.9;
    double eps = 1e-6;
    double weight_decay = 0;
    bool maximize = false;
};

} // namespace optim

namespace detail {

REEL_ON_DEMAND struct AdadeltaMethod {
    using Options = optim::AdadeltaOptions;
    static constexpr const char* name = "Adadelta";
    static void check(const Options& options);
    static StateNames state_names(const Options&) { return {{"square_avg", "acc_delta"}}; }
    static void update(const Options& options, Group& group);
};

} // namespace detail

namespace optim {

/// Adadelta (Zeiler), with PyTorch's arithmetic.
struct Adadelta : Fused<detail::AdadeltaMethod<>, Adadelta> {
    using Fused::Fused;
};

} // namespace optim
} // namespace reel

#if REEL_DEFINITIONS
namespace reel::detail {

template <class Number>
struct AdadeltaRule {
    template <class Other>
    using With = AdadeltaRule<Other>;
    static constexpr int states = 2;
    Number direction, decay, lr, rho, intake, eps;

    template <class V>
    REEL_INLINE void operator()(V& value, V gradient, V& mean_square, V& mean_square_change) const {
        gradient = steered(gradient, value, direction, decay);
        mean_square = rho * mean_square + intake * gradient * gradient;
        const V change = sqrt(mean_square_change + eps) / sqrt(mean_square + eps) * gradient;
        mean_square_change = rho * mean_square_change + intake * change * change;
        value = value - lr * change;
    }
};

template <class OnDemand>
void AdadeltaMethod<OnDemand>::check(const Options& options) {
    fraction(name, "rho", options.rho);
    non_negative(name, "eps", options.eps);
    non_negative(name, "weight_decay", options.weight_decay);
}

template <class OnDemand>
void AdadeltaMethod<OnDemand>::update(const Options& options, Group& group) {
    update_group(group, [&](double) {
        return AdadeltaRule<double>{direction_of(options), options.weight_decay, group.lr,
                                    options.rho,           1 - options.rho,      options.eps};
    });
}

#ifdef REEL_BUILDING_LIBRARY
template struct AdadeltaMethod<>;
#endif

} // namespace reel::detail
#endif
