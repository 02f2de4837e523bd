#pragma once

#include <reel/nn/attention.hpp>
#include <reel/nn/dropout.hpp>
#include <reel/nn/norms.hpp>
#include <reel/ops/rectifiers.hpp>

#include <functional>

namespace reel::nn {

struct TransformerLayerOptions {
    int64_t dim_feedforward = 2048;
    /// For the attention weights, the activations, and the result of each branch.
    double dropout = 0.1;
    /// ReLU, unless another is given, such as `nn::GELU()`. It has no parameters, whatever it captures.
    std::function<Tensor(const Tensor&)> activation = {};
    double layer_norm_eps = 1e-5;
    /// Inputs and results are [batch, length, width], and otherwise [length, batch, width].
    bool batch_first = false;
    /// Normalises the input of each branch, and otherwise each sum.
    bool norm_first = false;
    bool bias = true;
};

/// A transformer block: self-attention, then two dense layers, each as a residual branch.
class TransformerEncoderLayer : public Module {
public:
    REEL_ON_DEMAND TransformerEncoderLayer(int64_t d_model, int64_t nhead, const TransformerLayerOptions& options = {})
        : Module(),
          self_attn(add("self_attn",
                        MultiheadAttention(
                            d_model, nhead,
                            {.dropout = options.dropout, .bias = options.bias, .batch_first = options.batch_first}))),
          linear1(add("linear1", Dense(d_model, options.dim_feedforward, {.bias = options.bias}))),
          linear2(add("linear2", Dense(options.dim_feedforward, d_model, {.bias = options.bias}))),
          norm1(add("norm1", LayerNorm(d_model, {.eps = options.layer_norm_eps, .bias = options.bias}))),
          norm2(add("norm2", LayerNorm(d_model, {.eps = options.layer_norm_eps, .bias = options.bias}))),
          dropout_(add("dropout", Dropout(options.dropout))), activation_(options.activation),
          norm_first_(options.norm_first) {}

    REEL_ON_DEMAND Tensor operator()(const Tensor& x, const AttentionMasks& masks = {}) const {
        return in_scope([&] {
            const Tensor mixed = residual(x, norm1, [&](const Tensor& y) { return self_attn(y, masks); });
            return residual(mixed, norm2, [&](const Tensor& y) {
                return linear2(dropout_(activation_ ? activation_(linear1(y)) : relu(linear1(y))));
            });
        });
    }

    MultiheadAttention self_attn;
    Dense linear1, linear2;
    LayerNorm norm1, norm2;

private:
    Tensor residual(const Tensor& x, const LayerNorm& norm, const auto& branch) const {
        return norm_first_ ? x + dropout_(branch(norm(x))) : norm(x + dropout_(branch(x)));
    }

    Dropout dropout_;
    std::function<Tensor(const Tensor&)> activation_;
    bool norm_first_;
};

} // namespace reel::nn
