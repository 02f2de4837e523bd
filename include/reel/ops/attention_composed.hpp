// Attention as a composition of plain ops, which holds every score at once. It gives the higher orders, and the
// gradient of a mask. All tensors are [batch, heads, rows, cols].
#pragma once

#include <reel/base/config.hpp>

#if REEL_DEFINITIONS
#include <reel/cpu/attention.hpp>
#include <reel/cuda/attention.hpp>
#include <reel/ops/compare.hpp>
#include <reel/ops/generator.hpp>
#include <reel/ops/matmul.hpp>
#include <reel/ops/softmax.hpp>

namespace reel::detail {

/// Any further integers follow these.
inline constexpr int attention_setting_count = 1;

/// `AttentionSettings` as ops have them, with the key as a tensor.
struct AttentionCall {
    double scale, dropout;
    bool causal;
    /// Undefined without dropout.
    Tensor random_key;

    Attributes attributes() const { return {.ints = int{causal}, .reals = {scale, dropout}}; }
};

inline bool drops_weights(const Attributes& attributes) { return attributes.reals[1] > 0; }

/// `key` is read only with dropout.
inline AttentionSettings attention_settings(const Attributes& attributes, const View& key) {
    return {attributes.reals[0], attributes.reals[1], attributes.ints[0] != 0,
            drops_weights(attributes) ? key_in(key) : 0};
}

/// Of its first input it takes only the shape and dtype. The second is the key.
REEL_ON_DEMAND inline constinit const Op attention_dropout_op = on_any_device(
    {.name = "scaled_dot_product_attention",
     .rule = floating_like_first,
     .cpu =
         [](const Call& call, const View& out) {
             REEL_ON_GPU(out.device, cuda::attention_dropout(out, attention_settings(call.attributes, call[1])));
             cpu::attention_dropout(out, attention_settings(call.attributes, call[1]));
         },
     .placement = Placement::numbers_stay,
     .variant = "dropout"});

REEL_ON_DEMAND Tensor attention_dropout_factors(const Tensor& weights, const AttentionCall& settings) {
    const Tensor like = weights.detach();
    return apply(attention_dropout_op<>, {&like, &settings.random_key}, settings.attributes());
}

/// Before dropout. A query that sees no key has weights of zero.
REEL_ON_DEMAND Tensor attention_weights(const Tensor& query, const Tensor& key, const Tensor& mask,
                                        const AttentionCall& settings) {
    constexpr double unseen = -std::numeric_limits<double>::infinity();
    Tensor scores = matmul(query * settings.scale, transpose(key, 2, 3));
    if (mask.defined()) scores = scores + (mask.dtype() == boolean ? where(mask, 0, unseen) : mask);
    if (settings.causal) {
        const auto positions = [&](int axis) { return arange(scores.shape()[axis], i64, scores.device()); };
        scores = where(unsqueeze(positions(2), 1) < positions(3), unseen, scores);
    }
    const Tensor blind = sum_floating((scores != unseen).to(scores.dtype()), 1U << 3, 0) == 0;
    return where(blind, 0, softmax(where(blind, 0, scores), 3));
}

REEL_ON_DEMAND Tensor composed_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                                         const Tensor& mask, const AttentionCall& settings) {
    const Tensor weights = attention_weights(query, key, mask, settings);
    return matmul(settings.dropout > 0 ? weights * attention_dropout_factors(weights, settings) : weights, value);
}

/// Replaces the query, key and value in `terms` with their gradients.
REEL_ON_DEMAND void composed_attention_gradients(LeanSpan<Tensor> terms, const Tensor& mask, const Tensor& upstream,
                                                 const AttentionCall& settings) {
    const Tensor query = terms[0], key = terms[1], weights = attention_weights(query, key, mask, settings);
    const Tensor kept = settings.dropout > 0 ? weights * attention_dropout_factors(weights, settings) : weights;
    const Tensor gains = kept * matmul(upstream, transpose(terms[2], 2, 3));
    const Tensor slopes = (gains - weights * sum_floating(gains, 1U << 3, 0)) * settings.scale;
    terms[0] = matmul(slopes, key);
    terms[1] = matmul(transpose(slopes, 2, 3), query);
    terms[2] = matmul(transpose(kept, 2, 3), upstream);
}

} // namespace reel::detail
#endif
