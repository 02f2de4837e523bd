// Activations as layers. Their calls are templates, so that a program compiles only those that it uses.
#pragma once

#include <reel/nn/module.hpp>
#include <reel/ops/activations.hpp>
#include <reel/ops/softmax.hpp>

namespace reel::nn {

struct ReLU : Module {
    Tensor operator()(const auto& x) const {
        return in_scope([&] { return relu(x); });
    }
};

struct Tanh : Module {
    Tensor operator()(const auto& x) const {
        return in_scope([&] { return tanh(x); });
    }
};

struct Sigmoid : Module {
    Tensor operator()(const auto& x) const {
        return in_scope([&] { return sigmoid(x); });
    }
};

struct LogSigmoid : Module {
    Tensor operator()(const auto& x) const {
        return in_scope([&] { return log_sigmoid(x); });
    }
};

struct SiLU : Module {
    Tensor operator()(const auto& x) const {
        return in_scope([&] { return silu(x); });
    }
};

struct Mish : Module {
    Tensor operator()(const auto& x) const {
        return in_scope([&] { return mish(x); });
    }
};

struct SELU : Module {
    Tensor operator()(const auto& x) const {
        return in_scope([&] { return selu(x); });
    }
};

struct ReLU6 : Module {
    Tensor operator()(const auto& x) const {
        return in_scope([&] { return relu6(x); });
    }
};

struct Hardsigmoid : Module {
    Tensor operator()(const auto& x) const {
        return in_scope([&] { return hardsigmoid(x); });
    }
};

struct Hardswish : Module {
    Tensor operator()(const auto& x) const {
        return in_scope([&] { return hardswish(x); });
    }
};

class GELU : public Module {
public:
    explicit GELU(Approximate approximate = Approximate::none) : approximate_(approximate) {}
    Tensor operator()(const auto& x) const {
        return in_scope([&] { return gelu(x, approximate_); });
    }

private:
    Approximate approximate_;
};

class ELU : public Module {
public:
    explicit ELU(double alpha = 1) : alpha_(alpha) {}
    Tensor operator()(const auto& x) const {
        return in_scope([&] { return elu(x, alpha_); });
    }

private:
    double alpha_;
};

class LeakyReLU : public Module {
public:
    explicit LeakyReLU(double negative_slope = 0.01) : negative_slope_(negative_slope) {}
    Tensor operator()(const auto& x) const {
        return in_scope([&] { return leaky_relu(x, negative_slope_); });
    }

private:
    double negative_slope_;
};

class Softplus : public Module {
public:
    explicit Softplus(double beta = 1, double threshold = 20) : beta_(beta), threshold_(threshold) {}
    Tensor operator()(const auto& x) const {
        return in_scope([&] { return softplus(x, beta_, threshold_); });
    }

private:
    double beta_, threshold_;
};

class Hardtanh : public Module {
public:
    explicit Hardtanh(double min = -1, double max = 1) : min_(min), max_(max) {}
    Tensor operator()(const auto& x) const {
        return in_scope([&] { return hardtanh(x, min_, max_); });
    }

private:
    double min_, max_;
};

class GLU : public Module {
public:
    explicit GLU(int64_t axis = -1) : axis_(axis) {}
    Tensor operator()(const auto& x) const {
        return in_scope([&] { return glu(x, axis_); });
    }

private:
    int64_t axis_;
};

class Softmax : public Module {
public:
    REEL_ON_DEMAND explicit Softmax(int64_t axis) : axis_(axis) {}
    Tensor operator()(const auto& x) const {
        return in_scope([&] { return softmax(x, axis_); });
    }

private:
    int64_t axis_;
};

class LogSoftmax : public Module {
public:
    REEL_ON_DEMAND explicit LogSoftmax(int64_t axis) : axis_(axis) {}
    Tensor operator()(const auto& x) const {
        return in_scope([&] { return log_softmax(x, axis_); });
    }

private:
    int64_t axis_;
};

} // namespace reel::nn
