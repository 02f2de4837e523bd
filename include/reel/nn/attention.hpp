#pragma once

#include <reel/core/creation.hpp>
#include <reel/nn/dense.hpp>
#include <reel/nn/init.hpp>
#include <reel/ops/arithmetic.hpp>
#include <reel/ops/attention.hpp>
#include <reel/ops/compare.hpp>
#include <reel/ops/shape.hpp>

namespace reel::detail {

/// Minus infinity where `hidden` is true, else 0. Not inline, since the caller may be compiled with -ffast-math.
Tensor scores_that_hide(const Tensor& hidden);

} // namespace reel::detail

namespace reel::nn {

struct MultiheadAttentionOptions {
    /// The share of the attention weights that training drops.
    double dropout = 0;
    bool bias = true;
    /// The widths of the keys and the values, if they are not that of the queries.
    std::optional<int64_t> kdim = {}, vdim = {};
    /// Inputs and results are [batch, length, width], and otherwise [length, batch, width].
    bool batch_first = false;
};

/// As in PyTorch's layers, and unlike in its function, a boolean mask is true where a query must NOT look. Any other is
/// added to the scores.
struct AttentionMasks {
    /// [batch, keys]
    Tensor key_padding_mask = {};
    /// [queries, keys] or [batch * heads, queries, keys]
    Tensor attn_mask = {};
    /// Query i sees only the keys up to i. It needs no `attn_mask`.
    bool is_causal = false;
};

/// Its members are templates, so that only programs that use it compile them. Inputs without a batch axis work too.
class MultiheadAttention : public Module {
public:
    REEL_ON_DEMAND MultiheadAttention(int64_t embed_dim, int64_t num_heads,
                                      const MultiheadAttentionOptions& options = {})
        : Module(),
          out_proj(add("out_proj", Dense(checked(embed_dim, num_heads, options), embed_dim, {.bias = options.bias}))),
          heads_(num_heads), dropout_(options.dropout), batch_first_(options.batch_first) {
        const auto projection = [&](const char* name, int64_t outputs, int64_t inputs) {
            const Variable weight = add(name, Variable(zeros({outputs, inputs})));
            init::xavier_uniform(weight);
            return weight;
        };
        const int64_t kdim = options.kdim.value_or(embed_dim), vdim = options.vdim.value_or(embed_dim);
        if (kdim == embed_dim && vdim == embed_dim) {
            in_proj_weight.emplace(projection("in_proj_weight", 3 * embed_dim, embed_dim));
        } else {
            q_proj_weight.emplace(projection("q_proj_weight", embed_dim, embed_dim));
            k_proj_weight.emplace(projection("k_proj_weight", embed_dim, kdim));
            v_proj_weight.emplace(projection("v_proj_weight", embed_dim, vdim));
        }
        if (!options.bias) return;
        in_proj_bias.emplace(add("in_proj_bias", Variable(zeros(3 * embed_dim))));
        init::constant(*out_proj.bias, 0);
    }

    /// Self-attention.
    REEL_ON_DEMAND Tensor operator()(const Tensor& x, const AttentionMasks& masks = {}) const {
        return (*this)(x, x, x, masks);
    }

    REEL_ON_DEMAND Tensor operator()(const Tensor& query, const Tensor& key, const Tensor& value,
                                     const AttentionMasks& masks = {}) const {
        return in_scope([&] {
            AttentionOptions options = options_for(query, key, value, masks);
            options.dropout_p = is_training() ? dropout_ : 0;
            const auto is_query = [&](const Tensor& x) {
                return x.array().get() == query.array().get() && x.node().get() == query.node().get();
            };
            if (in_proj_weight && is_query(key) && is_query(value)) {
                const Tensor qkv = linear(query, *in_proj_weight, in_proj_bias ? Tensor(*in_proj_bias) : Tensor());
                return out_proj(swapped(self_attention(swapped(qkv), heads_, options)));
            }
            const Tensor mixed =
                scaled_dot_product_attention(heads_of(query, 0), heads_of(key, 1), heads_of(value, 2), options);
            return out_proj(swapped(flatten(transpose(mixed, -3, -2), -2)));
        });
    }

    /// What each query gives to each key, without dropout: [batch, heads, queries, keys].
    REEL_ON_DEMAND Tensor weights(const Tensor& query, const Tensor& key, const AttentionMasks& masks = {}) const {
        const auto scope = name_scope();
        const AttentionOptions options = options_for(query, key, {}, masks);
        const Tensor keys = heads_of(key, 1), positions = arange(keys.size(-2), i64, keys.device());
        const Tensor identity = (unsqueeze(positions, 1) == positions).to(keys.dtype());
        return scaled_dot_product_attention(heads_of(query, 0), keys, identity, options);
    }

    /// The first if keys and values are as wide as the queries, else the other three.
    std::optional<Variable> in_proj_weight, q_proj_weight, k_proj_weight, v_proj_weight;
    std::optional<Variable> in_proj_bias;
    Dense out_proj;

private:
    static constexpr const char* name = "MultiheadAttention";

    REEL_ON_DEMAND static int64_t checked(int64_t width, int64_t heads, const MultiheadAttentionOptions& options) {
        if (width < 1 || heads < 1 || width % heads != 0)
            detail::fail(name, "embed_dim, ", width, ", must be a positive multiple of num_heads, ", heads);
        detail::fraction(name, "dropout", options.dropout);
        return width;
    }

    /// Between the caller's order of axes and batch first.
    REEL_ON_DEMAND Tensor swapped(const Tensor& x) const {
        return batch_first_ || x.rank() < 3 ? x : transpose(x, 0, 1);
    }

    /// For the queries (0), keys (1) or values (2).
    REEL_ON_DEMAND const Variable& weight_for(int part) const {
        return *(in_proj_weight ? in_proj_weight
                 : part == 0    ? q_proj_weight
                 : part == 1    ? k_proj_weight
                                : v_proj_weight);
    }

    /// Projected, as [batch, heads, length, features].
    REEL_ON_DEMAND Tensor heads_of(const Tensor& x, int part) const {
        const int64_t width = out_proj.weight.size(0);
        const Tensor weight = narrow(weight_for(part), 0, in_proj_weight ? part * width : 0, width),
                     bias = in_proj_bias ? narrow(*in_proj_bias, 0, part * width, width) : Tensor();
        const Tensor split = unflatten(linear(x, weight, bias), -1, {heads_, width / heads_});
        return movedim(split, batch_first_ ? -3 : 0, -2);
    }

    /// Checks the shapes, and merges the masks.
    REEL_ON_DEMAND AttentionOptions options_for(const Tensor& query, const Tensor& key, const Tensor& value,
                                                const AttentionMasks& masks) const {
        const int rank = query.rank(), along = rank == 3 && batch_first_ ? 1 : 0;
        const auto require_fit = [&](const char* role, const Tensor& x, int part, const Tensor& as_long) {
            const int64_t width = weight_for(part).size(1);
            if (rank < 2 || rank > 3 || x.rank() != rank || x.size(-1) != width ||
                x.size(along) != as_long.size(along) || (rank == 3 && x.size(1 - along) != query.size(1 - along)))
                detail::fail(name, "the ", role, " ", x.shape(), " must be ",
                             batch_first_ ? "[batch, length, " : "[length, batch, ", width, "] or [length, ", width,
                             "], with one batch for all inputs and a value for each key; see the option batch_first");
        };
        require_fit("query", query, 0, query);
        require_fit("key", key, 1, key);
        if (value.defined()) require_fit("value", value, 2, key);

        const int64_t batch = rank == 3 ? query.size(1 - along) : 1, queries = query.size(along),
                      keys = key.size(along);
        Tensor pairs = masks.attn_mask, padding = masks.key_padding_mask;
        if (pairs.defined() && pairs.shape() != Shape(queries, keys)) {
            if (const Shape each(batch * heads_, queries, keys); pairs.shape() != each)
                detail::fail(name, "attn_mask must be ", Shape(queries, keys), " or ", each, ", not ", pairs.shape());
            if (rank == 3) pairs = reshape(pairs, {batch, heads_, queries, keys});
        }
        if (padding.defined()) {
            if (const Shape wanted = rank == 3 ? Shape(batch, keys) : Shape(keys); padding.shape() != wanted)
                detail::fail(name, "key_padding_mask must be ", wanted, ", not ", padding.shape());
            if (rank == 3) padding = reshape(padding, {batch, 1, 1, keys});
        }
        return {.attn_mask = merged(pairs, padding), .is_causal = masks.is_causal};
    }

    REEL_ON_DEMAND static Tensor merged(const Tensor& a, const Tensor& b) {
        Tensor total;
        for (const Tensor* mask : {&a, &b}) {
            if (!mask->defined()) continue;
            if (mask->dtype() != boolean && !is_floating(mask->dtype()))
                detail::fail(name, "a mask must be boolean or floating-point, not ", mask->dtype(),
                             "; compare it with 0");
            const Tensor added = mask->dtype() == boolean ? detail::scores_that_hide(*mask) : *mask;
            total = total.defined() ? total + added : added;
        }
        return total;
    }

    int64_t heads_;
    double dropout_;
    bool batch_first_;
};

} // namespace reel::nn

#if REEL_DEFINITIONS
namespace reel::detail {

REEL_BEGIN_OPS(AttentionLayer)
REEL_OP(Tensor) scores_that_hide(const Tensor& hidden) {
    return where(hidden, -std::numeric_limits<double>::infinity(), 0);
}
REEL_END_OPS(AttentionLayer)

} // namespace reel::detail
#endif
