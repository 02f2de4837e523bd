#pragma once

#include <reel/optim/fused.hpp>

namespace reel {
namespace optim {

struct AdagradOptions {
    double lr = 1e-2;
    double lr_decay = 0;
    double weight_decay = 0;
    double initial_accumulator_value = 0;
    double eps = 1e-10;
    bool maximize = false;
};

} // namespace optim

namespace detail {

REEL_ON_DEMAND struct AdagradMethod {
    using Options = optim::AdagradOptions;
    static constexpr const char* name = "Adagrad";
    static void check(const Options& options);
    static StateNames state_names(const Options&) { return {{"sum"}}; }
    static void update(const Options& options, Group& group);
};

} // namespace detail

namespace optim {

/// Adagrad (Duchi, Hazan and Singer), with PyTorch's arithmetic.
struct Adagrad : Fused<detail::AdagradMethod<>, Adagrad> {
    using Fused::Fused;
};

} // namespace optim
} // namespace reel

#if REEL_DEFINITIONS
namespace reel::detail {

template <class Number>
struct AdagradRule {
    template <class Other>
    using With = AdagradRule<Other>;
    static constexpr int states = 1;
    Number direction, decay, lr, eps;

    template <class V>
    REEL_INLINE void operator()(V& value, V gradient, V& sum_of_squares) const {
        gradient = steered(gradient, value, direction, decay);
        sum_of_squares = sum_of_squares + gradient * gradient;
        value = value - lr * gradient / (sqrt(sum_of_squares) + eps);
    }
};

template <class OnDemand>
void AdagradMethod<OnDemand>::check(const Options& options) {
    non_negative(name, "lr_decay", options.lr_decay);
    non_negative(name, "weight_decay", options.weight_decay);
    non_negative(name, "initial_accumulator_value", options.initial_accumulator_value);
    non_negative(name, "eps", options.eps);
}

template <class OnDemand>
void AdagradMethod<OnDemand>::update(const Options& options, Group& group) {
    const auto rule_for = [&](double step) {
        const double lr = group.lr / (1 + (step - 1) * options.lr_decay);
        return AdagradRule<double>{direction_of(options), options.weight_decay, lr, options.eps};
    };
    update_group(group, rule_for, options.initial_accumulator_value);
}

#ifdef REEL_BUILDING_LIBRARY
template struct AdagradMethod<>;
#endif

} // namespace reel::detail
#endif
