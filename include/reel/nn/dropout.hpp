#pragma once

#include <reel/nn/module.hpp>
#include <reel/ops/dropout.hpp>

namespace reel::nn {

/// After `eval()` it changes nothing.
class Dropout : public Module {
public:
    explicit Dropout(double p = 0.5) : p_(detail::fraction("dropout", "p", p)) {}
    Tensor operator()(const auto& x) const {
        return in_scope([&] { return dropout(x, p_, is_training()); });
    }

private:
    double p_;
};

} // namespace reel::nn
