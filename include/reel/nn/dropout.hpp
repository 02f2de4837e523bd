#pragma once

#include <reel/core/apply.hpp>
#include <reel/core/creation.hpp>
#include <reel/nn/module.hpp>
#include <reel/ops/arithmetic.hpp>
#include <reel/ops/dropout.hpp>

namespace reel {
namespace detail {

/// One draw for all that lies along the last `axes` axes.
REEL_ON_DEMAND Tensor drop_channels(const char* layer, int axes, const Tensor& x, double p, bool training) {
    if (x.rank() != axes + 2 && !(axes == 1 && x.rank() == 2))
        fail(layer, "the input must be [batch, channels, ",
             axes == 1 ? "length] or [channels, length]" : "height, width]", ", but is ", x.shape());
    if (!training || p == 0) return x;
    require_floating(layer, x.layout());
    Shape channels = x.shape();
    for (int back = 1; back <= axes; ++back) channels[-back] = 1;
    return x * dropout(ones(channels, x.dtype(), x.device()), p);
}

} // namespace detail

namespace nn {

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

/// Drops whole channels of [batch, channels, length] or [channels, length].
class Dropout1d : public Module {
public:
    REEL_ON_DEMAND explicit Dropout1d(double p = 0.5) : p_(detail::fraction("Dropout1d", "p", p)) {}
    Tensor operator()(const auto& x) const {
        return in_scope([&] { return detail::drop_channels("Dropout1d", 1, x, p_, is_training()); });
    }

private:
    double p_;
};

/// Drops whole channels of [batch, channels, height, width].
class Dropout2d : public Module {
public:
    REEL_ON_DEMAND explicit Dropout2d(double p = 0.5) : p_(detail::fraction("Dropout2d", "p", p)) {}
    Tensor operator()(const auto& x) const {
        return in_scope([&] { return detail::drop_channels("Dropout2d", 2, x, p_, is_training()); });
    }

private:
    double p_;
};

} // namespace nn
} // namespace reel
