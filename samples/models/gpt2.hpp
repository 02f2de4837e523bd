// GPT-2 without dropout, with the parameter names of Hugging Face's GPT2LMHeadModel. The defaults are DistilGPT2's.
#pragma once

#include <reel/reel.hpp>

namespace models::gpt2 {

struct Size {
    int64_t vocabulary = 50257, positions = 1024, width = 768, heads = 12, layers = 6;
};

/// A dense layer whose weight is stored [inputs, outputs].
struct Projection : reel::nn::Module {
    reel::Variable weight, bias;

    Projection(int64_t inputs, int64_t outputs)
        : weight(add("weight", reel::Variable(0.02 * reel::randn({inputs, outputs})))),
          bias(add("bias", reel::Variable(reel::zeros(outputs)))) {}

    reel::Tensor operator()(const reel::Tensor& x) const { return matmul(x, weight) + bias; }
};

struct Attention : reel::nn::Module {
    int64_t heads;
    Projection c_attn, c_proj;

    explicit Attention(const Size& size)
        : heads(size.heads), c_attn(add("c_attn", Projection(size.width, 3 * size.width))),
          c_proj(add("c_proj", Projection(size.width, size.width))) {
        // The published files hold the causal mask, and a load takes every tensor.
        add("bias", reel::nn::Buffer(tril(reel::ones({1, 1, size.positions, size.positions}))));
    }

    reel::Tensor operator()(const reel::Tensor& x) const {
        return c_proj(self_attention(c_attn(x), heads, {.is_causal = true}));
    }
};

struct Mlp : reel::nn::Module {
    Projection c_fc, c_proj;

    explicit Mlp(int64_t width)
        : c_fc(add("c_fc", Projection(width, 4 * width))), c_proj(add("c_proj", Projection(4 * width, width))) {}

    reel::Tensor operator()(const reel::Tensor& x) const { return c_proj(gelu(c_fc(x), reel::Approximate::tanh)); }
};

struct Block : reel::nn::Module {
    reel::nn::LayerNorm ln_1, ln_2;
    Attention attn;
    Mlp mlp;

    explicit Block(const Size& size)
        : ln_1(add("ln_1", reel::nn::LayerNorm(size.width))), ln_2(add("ln_2", reel::nn::LayerNorm(size.width))),
          attn(add("attn", Attention(size))), mlp(add("mlp", Mlp(size.width))) {}

    reel::Tensor operator()(const reel::Tensor& x) const {
        const reel::Tensor mixed = x + attn(ln_1(x));
        return mixed + mlp(ln_2(mixed));
    }
};

struct Transformer : reel::nn::Module {
    reel::nn::Embedding wte, wpe;
    reel::nn::ModuleList<Block> h;
    reel::nn::LayerNorm ln_f;

    explicit Transformer(const Size& size)
        : wte(add("wte", reel::nn::Embedding(size.vocabulary, size.width))),
          wpe(add("wpe", reel::nn::Embedding(size.positions, size.width))),
          h(add("h", reel::nn::ModuleList(size.layers, [&] { return Block(size); }))),
          ln_f(add("ln_f", reel::nn::LayerNorm(size.width))) {}

    reel::Tensor operator()(const reel::Tensor& tokens) const {
        reel::Tensor x = wte(tokens) + wpe(arange(tokens.size(-1), reel::i64, tokens.device()));
        for (const Block& block : h) x = block(x);
        return ln_f(x);
    }
};

struct LanguageModel : reel::nn::Module {
    Transformer transformer;

    explicit LanguageModel(const Size& size = {}) : transformer(add("transformer", Transformer(size))) {}

    /// From tokens [..., length] to the logits of those that follow. The head's weight is the embedding's.
    reel::Tensor operator()(const reel::Tensor& tokens) const {
        return linear(transformer(tokens), transformer.wte.weight);
    }
};

} // namespace models::gpt2
