// Scaled dot-product attention, in memory that grows with the length and not with its square.
#pragma once

#include <reel/core/tensor.hpp>

#include <optional>

namespace reel {

struct AttentionOptions {
    /// Broadcasts to [..., queries, keys]. A boolean mask is true where a query may look; any other is added to the
    /// scores.
    Tensor attn_mask = {};
    /// The share of the weights to drop. It always applies: pass 0 when not training.
    double dropout_p = 0;
    /// Query i sees only the keys up to i. A mask may be given as well.
    bool is_causal = false;
    /// Default: 1 / sqrt(features).
    std::optional<double> scale = {};
    /// Lets keys and values have fewer heads, axis -3, than the queries: each serves a group of neighbours.
    bool enable_gqa = false;
};

/// softmax(scale query key^T + mask) value, for [..., queries, features], [..., keys, features] and [..., keys,
/// outputs]. The leading axes broadcast. A query that sees no key gives zeros.
[[nodiscard]] Tensor scaled_dot_product_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                                                  const AttentionOptions& options = {});
[[nodiscard]] Tensor scaled_dot_product_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                                                  const Tensor& attn_mask, double dropout_p = 0,
                                                  bool is_causal = false);

/// The same for the queries, keys and values of all heads side by side, as one projection gives them: from
/// [..., length, 3 * width] to [..., length, width]. A mask broadcasts to [..., heads, length, length].
[[nodiscard]] Tensor self_attention(const Tensor& qkv, int64_t heads, const AttentionOptions& options = {});

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/ops/attention_fused.hpp>
#include <reel/ops/generator.hpp>

namespace reel {
namespace detail {

/// Checks the options against the scores' shape, and takes a random key if one is needed.
REEL_ON_DEMAND AttentionCall settle_attention(const char* op, const AttentionOptions& options, const Shape& scores,
                                              int64_t features, DType dtype) {
    const double dropout = fraction(op, "dropout_p", options.dropout_p);
    if (const Tensor& mask = options.attn_mask; mask.defined()) {
        if (mask.dtype() != boolean && mask.dtype() != f32 && mask.dtype() != dtype)
            fail(op, "the mask must be boolean or ", dtype, ", not ", mask.dtype(), "; convert it with .to()");
        if (!broadcasts_to(mask.shape(), scores))
            fail(op, "the mask ", mask.shape(), " does not broadcast to the scores ", scores,
                 ", which end in [queries, keys]");
    }
    return {options.scale.value_or(1 / std::sqrt(static_cast<double>(features))), dropout, options.is_causal,
            dropout > 0 ? draw_key(default_generator()) : Tensor()};
}

/// [batch, heads, ...] for a shape of two axes or more.
inline Sizes heads_shape(const Shape& shape) {
    const int rank = shape.rank(), heads_axis = rank > 3 ? rank - 3 : rank - 2;
    return {shape.product(0, heads_axis), shape.product(heads_axis, rank - 2), shape[-2], shape[-1]};
}

/// `x` broadcast to `shape` and then given four axes. Only with more than four may it be copied, and then not along
/// the axes that remain.
REEL_ON_DEMAND Tensor with_heads(const Tensor& x, const Sizes& shape) {
    const int rank = shape.rank();
    if (rank <= 4) {
        const Tensor whole = x.shape() == shape ? x : expand(x, shape);
        return rank == 4 ? whole : reshape(whole, heads_shape(shape));
    }
    Sizes own = after_ones(x.shape(), rank);
    for (int axis = 0; axis < rank - 3 && x.numel() != own.product(rank - 3, rank); ++axis) own[axis] = shape[axis];
    return expand(reshape(expand(x, own), heads_shape(own)), heads_shape(shape));
}

REEL_ON_DEMAND Tensor mask_with_heads(const Tensor& mask, const Shape& scores, DType dtype) {
    return mask.defined() ? with_heads(mask.dtype() == boolean ? mask : mask.to(dtype), scores) : mask;
}

/// The kernels give no gradient for a mask and take nothing empty, and a GPU's have room for only so many features.
REEL_ON_DEMAND bool needs_composition(const Tensor& mask, std::initializer_list<const Tensor*> terms,
                                      [[maybe_unused]] int64_t features) {
    bool needed = mask.requires_grad() && recording;
    for (const Tensor* term : terms) needed |= term->numel() == 0;
    const View& like = (*terms.begin())->layout();
    REEL_ON_GPU(like.device, needed || !cuda::attends_in_tiles(features, like));
    return needed;
}

REEL_ON_DEMAND Tensor repeated_for_groups(const char* op, const Tensor& x, const Tensor& query) {
    if (x.rank() < 3 || query.rank() < 3 || x.size(-3) == 0 || query.size(-3) % x.size(-3) != 0)
        fail(op, "with enable_gqa the heads, axis -3, of ", x.shape(), " must divide those of the query ",
             query.shape());
    if (x.size(-3) == query.size(-3)) return x;
    return flatten(expand(unsqueeze(x, -3), x.shape().inserted(x.rank() - 2, query.size(-3) / x.size(-3))), -4, -3);
}

} // namespace detail

REEL_BEGIN_OPS(Attention)
REEL_OP(Tensor)
scaled_dot_product_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                             const AttentionOptions& options) {
    using namespace detail;
    constexpr const char* op = "scaled_dot_product_attention";
    if (query.rank() < 2 || key.rank() < 2 || value.rank() < 2 || query.size(-1) != key.size(-1) ||
        key.size(-2) != value.size(-2))
        fail(op, "the query ", query.shape(), ", key ", key.shape(), " and value ", value.shape(),
             " must be [..., queries, features], [..., keys, features] and [..., keys, outputs]");
    require_floating(op, query.layout());
    require_same_dtype(op, query, key);
    require_same_dtype(op, query, value);
    const Tensor keys = options.enable_gqa ? repeated_for_groups(op, key, query) : key,
                 values = options.enable_gqa ? repeated_for_groups(op, value, query) : value;
    Shape batch = batch_shape(query.shape());
    for (const Tensor* term : {&keys, &values})
        batch = broadcast_shapes("scaled_dot_product_attention's batch axes", batch, batch_shape(term->shape()));
    const auto batch_of = [&](int64_t rows, int64_t cols) {
        return batch.inserted(batch.rank(), cols).inserted(batch.rank(), rows);
    };
    const auto fitted = [&](const Tensor& x) { return with_heads(x, batch_of(x.size(-2), x.size(-1))); };

    const Shape scores = batch_of(query.size(-2), key.size(-2));
    const AttentionCall settings = settle_attention(op, options, scores, query.size(-1), query.dtype());
    const Tensor q = fitted(query), k = fitted(keys), v = fitted(values),
                 mask = mask_with_heads(options.attn_mask, scores, query.dtype());
    const Tensor result = needs_composition(mask, {&q, &k, &v}, std::max(k.size(3), v.size(3)))
                              ? composed_attention(q, k, v, mask, settings)
                              : FusedAttention<false>::run({&q, &k, &v}, mask, heads_shape(scores), settings);
    return batch.rank() == 2 ? result : reshape(result, batch_of(query.size(-2), value.size(-1)));
}

REEL_OP(Tensor)
scaled_dot_product_attention(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& attn_mask,
                             double dropout_p, bool is_causal) {
    return scaled_dot_product_attention(query, key, value, AttentionOptions{attn_mask, dropout_p, is_causal});
}

REEL_OP(Tensor) self_attention(const Tensor& qkv, int64_t heads, const AttentionOptions& options) {
    using namespace detail;
    constexpr const char* op = "self_attention";
    if (qkv.rank() < 2 || heads < 1 || heads > max_elements || qkv.size(-1) % (3 * heads) != 0)
        fail(op, qkv.shape(), " must be [..., length, 3 * heads * features], for ", heads, " heads");
    require_floating(op, qkv.layout());
    const int64_t length = qkv.size(-2), width = qkv.size(-1) / 3;
    Sizes shape = qkv.shape(), scores = shape.inserted(shape.rank() - 2, heads);
    scores.back() = length;
    const AttentionCall settings = settle_attention(op, options, scores, width / heads, qkv.dtype());
    if (qkv.rank() == 2) scores = scores.inserted(0, 1);
    const Tensor terms = qkv.rank() == 3 ? qkv : reshape(qkv, {shape.product(0, shape.rank() - 2), length, 3 * width}),
                 mask = mask_with_heads(options.attn_mask, scores, qkv.dtype());
    shape.back() = width;
    if (needs_composition(mask, {&terms}, width / heads)) {
        const std::vector<Tensor> parts = FusedAttention<true>::unpacked(terms, heads);
        return reshape(transpose(composed_attention(parts[0], parts[1], parts[2], mask, settings), 1, 2), shape);
    }
    const Tensor result = FusedAttention<true>::run({&terms}, mask, heads_shape(scores), settings);
    return qkv.rank() == 3 ? result : reshape(result, shape);
}
REEL_END_OPS(Attention)

} // namespace reel
#endif
