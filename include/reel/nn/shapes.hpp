// Layers that leave the values alone. Their calls are templates, so that a program compiles only those that it uses.
#pragma once

#include <reel/nn/module.hpp>
#include <reel/ops/shape.hpp>

namespace reel::nn {

struct Identity : Module {
    Tensor operator()(const Tensor& x) const {
        return in_scope([&] { return x; });
    }
};

/// Merges the axes from `first` to `last`, both included: by default all but the batch.
class Flatten : public Module {
public:
    explicit Flatten(int64_t first = 1, int64_t last = -1) : first_(first), last_(last) {}
    Tensor operator()(const auto& x) const {
        return in_scope([&] { return flatten(x, first_, last_); });
    }

private:
    int64_t first_, last_;
};

/// Splits `axis` into `sizes`, of which one may be -1.
class Unflatten : public Module {
public:
    REEL_ON_DEMAND Unflatten(int64_t axis, const Shape& sizes) : axis_(axis), sizes_(sizes) {}
    Tensor operator()(const auto& x) const {
        return in_scope([&] { return unflatten(x, axis_, sizes_); });
    }

private:
    int64_t axis_;
    Shape sizes_;
};

} // namespace reel::nn
