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

} // namespace reel::nn
