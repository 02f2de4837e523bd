#pragma once

#include <reel/nn/module.hpp>
#include <reel/ops/activations.hpp>

namespace reel::nn {

struct ReLU : Module {
    Tensor operator()(const Tensor& x) const { return relu(x); }
};

struct Tanh : Module {
    Tensor operator()(const Tensor& x) const { return tanh(x); }
};

struct Sigmoid : Module {
    Tensor operator()(const Tensor& x) const { return sigmoid(x); }
};

} // namespace reel::nn
