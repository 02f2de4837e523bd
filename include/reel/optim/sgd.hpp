#pragma once

#include <reel/optim/optimizer.hpp>

namespace reel::optim {

struct SGDOptions {
    double lr = 1e-3;
    double momentum = 0;
    double dampening = 0;
    double weight_decay = 0;
    bool nesterov = false;
};

/// Gradient descent, with PyTorch's arithmetic.
class SGD : public Optimizer {
public:
    explicit SGD(const std::vector<Variable>& parameters, const SGDOptions& options = {});
    void step() override { update_parameters(); }

private:
    void update_parameters();

    SGDOptions options_;
};

} // namespace reel::optim

#if REEL_DEFINITIONS
namespace reel {
namespace detail {

struct DescentRule {
    static constexpr int states = 0;
    double lr, decay;

    template <class V>
    V decayed(V gradient, V value) const {
        return decay != 0 ? gradient + decay * value : gradient;
    }
    template <class V>
    void operator()(V& value, V gradient) const {
        value = value - lr * decayed(gradient, value);
    }
};

struct MomentumRule {
    static constexpr int states = 1;
    DescentRule descent;
    double momentum, intake;
    bool nesterov;

    template <class V>
    void operator()(V& value, V gradient, V& velocity) const {
        gradient = descent.decayed(gradient, value);
        velocity = momentum * velocity + intake * gradient;
        value = value - descent.lr * (nesterov ? gradient + momentum * velocity : velocity);
    }
};

} // namespace detail

REEL_DEFINE optim::SGD::SGD(const std::vector<Variable>& parameters, const SGDOptions& options)
    : Optimizer("SGD", parameters, options.lr), options_(options) {
    non_negative("momentum", options.momentum);
    non_negative("dampening", options.dampening);
    non_negative("weight_decay", options.weight_decay);
    if (options.nesterov && (options.momentum == 0 || options.dampening != 0))
        detail::fail("SGD", "nesterov needs momentum and no dampening, but they are ", options.momentum, " and ",
                     options.dampening);
}

REEL_DEFINE void optim::SGD::update_parameters() {
    const detail::DescentRule descent{lr(), options_.weight_decay};
    if (options_.momentum == 0) return update<detail::DescentRule>([&](int64_t) { return descent; });
    update<detail::MomentumRule>([&](int64_t step) {
        // The first gradient becomes the velocity undamped.
        return detail::MomentumRule{descent, options_.momentum, step == 1 ? 1 : 1 - options_.dampening,
                                    options_.nesterov};
    });
}

} // namespace reel
#endif
