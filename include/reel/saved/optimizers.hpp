// The optimizers that a file can hold, and their options.
#pragma once

#include <reel/optim/adadelta.hpp>
#include <reel/optim/adagrad.hpp>
#include <reel/optim/adam.hpp>
#include <reel/optim/rmsprop.hpp>
#include <reel/optim/sgd.hpp>

namespace reel::detail::saved {

/// Calls `f(kind, pointer)` with a null pointer to each.
template <class F>
void for_each_optimizer(const F& f) {
    f("SGD", static_cast<optim::SGD*>(nullptr));
    f("Adam", static_cast<optim::Adam*>(nullptr));
    f("AdamW", static_cast<optim::AdamW*>(nullptr));
    f("RMSprop", static_cast<optim::RMSprop*>(nullptr));
    f("Adagrad", static_cast<optim::Adagrad*>(nullptr));
    f("Adadelta", static_cast<optim::Adadelta*>(nullptr));
}

template <class Options>
void exchange_options(StateArchive& archive, size_t group, Options& o) {
    const auto option = [&](const char* name, auto& value) { archive(joined("options.", group, ".", name), value); };
    option("lr", o.lr);
    option("weight_decay", o.weight_decay);
    option("maximize", o.maximize);
    if constexpr (requires { o.eps; }) option("eps", o.eps);
    if constexpr (requires { o.momentum; }) option("momentum", o.momentum);
    if constexpr (requires { o.dampening; }) option("dampening", o.dampening);
    if constexpr (requires { o.nesterov; }) option("nesterov", o.nesterov);
    if constexpr (requires { o.betas; }) option("beta1", o.betas.first);
    if constexpr (requires { o.betas; }) option("beta2", o.betas.second);
    if constexpr (requires { o.amsgrad; }) option("amsgrad", o.amsgrad);
    if constexpr (requires { o.alpha; }) option("alpha", o.alpha);
    if constexpr (requires { o.centered; }) option("centered", o.centered);
    if constexpr (requires { o.lr_decay; }) option("lr_decay", o.lr_decay);
    if constexpr (requires { o.initial_accumulator_value; })
        option("initial_accumulator_value", o.initial_accumulator_value);
    if constexpr (requires { o.rho; }) option("rho", o.rho);
}

} // namespace reel::detail::saved
