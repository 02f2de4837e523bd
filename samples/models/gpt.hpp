// A small GPT: learned positions, and pre-norm blocks of causal self-attention and a GELU network.
#pragma once

#include <reel/nn/activations.hpp>
#include <reel/nn/dense.hpp>
#include <reel/nn/embedding.hpp>
#include <reel/nn/norms.hpp>
#include <reel/nn/sequential.hpp>
#include <reel/ops/arithmetic.hpp>
#include <reel/ops/attention.hpp>
#include <reel/ops/random.hpp>
#include <reel/ops/shape.hpp>

namespace models {

struct GptBlock : reel::nn::Module {
    int64_t heads;
    reel::nn::LayerNorm norm;
    reel::nn::Dense qkv, out;
    reel::nn::Sequential mlp;

    GptBlock(int64_t width, int64_t head_count)
        : heads(head_count), norm(add("norm", reel::nn::LayerNorm(width))),
          qkv(add("qkv", reel::nn::Dense(width, 3 * width))), out(add("out", reel::nn::Dense(width, width))),
          mlp(add("mlp",
                  reel::nn::Sequential{reel::nn::LayerNorm(width), reel::nn::Dense(width, 4 * width),
                                       reel::nn::GELU(reel::Approximate::tanh), reel::nn::Dense(4 * width, width)})) {}

    reel::Tensor operator()(const reel::Tensor& x) const {
        const reel::Tensor mixed = x + out(self_attention(qkv(norm(x)), heads, {.is_causal = true}));
        return mixed + mlp(mixed);
    }
};

struct Gpt : reel::nn::Module {
    reel::nn::Embedding embed;
    reel::Variable position;
    reel::nn::Sequential body = add("body", reel::nn::Sequential());

    Gpt(int64_t vocabulary, int64_t steps, int64_t width, int64_t heads, int64_t layers)
        : embed(add("embed", reel::nn::Embedding(vocabulary, width))),
          position(add("position", reel::Variable(0.02 * reel::randn({steps, width})))) {
        for (int64_t i = 0; i < layers; ++i) body.append(GptBlock(width, heads));
        body.append(reel::nn::LayerNorm(width)).append(reel::nn::Dense(width, vocabulary));
    }

    /// From tokens [batch, length], no longer than `steps`, to the logits of those that follow, [batch * length,
    /// vocabulary].
    reel::Tensor operator()(const reel::Tensor& x) const {
        const int64_t length = x.size(1);
        return flatten(body(embed(x) + (length == position.size(0) ? position : narrow(position, 0, 0, length))), 0, 1);
    }
};

} // namespace models
