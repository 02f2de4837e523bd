#include "../harness/row.hpp"

#include <reel/ops/attention.hpp>

namespace reel::testing {
namespace {

Shape with_matrix(Shape batch, int64_t rows, int64_t cols) {
    batch.push_back(rows);
    batch.push_back(cols);
    return batch;
}

Shape batch_axes(Draw& d, int64_t rank) {
    Shape batch;
    for (; rank > 0; --rank) batch.push_back(std::min<int64_t>(d.size(), 3));
    return batch;
}

void draw_options(Draw& d, const Shape& scores) {
    const int64_t kind = d.integer(0, 4);
    const Shape shape = d.broadcastable(scores);
    if (kind < 2) d.none("mask");
    if (kind == 2) d.mask("mask", shape);
    if (kind > 2) d.tensor("mask", shape, {.differentiable = kind == 3});
    d.set("causal", d.flag());
    if (d.flag())
        d.none("scale");
    else
        d.set("scale", d.real(-0.5, 0.5));
}

AttentionOptions options_of(const Arguments& a, bool groups = false) {
    return {a["mask"], 0, a.flag("causal"), a.has("scale") ? std::optional(a.real("scale")) : std::nullopt, groups};
}

void draw_terms(Draw& d, const Shape& batch, const Shape& key_batch) {
    const Shape sizes = d.sizes(3, 4);
    const int64_t queries = std::min<int64_t>(sizes[0], 200), keys = std::min<int64_t>(sizes[1], 200),
                  features = std::min<int64_t>(sizes[2], 80);
    d.tensor("q", with_matrix(batch, queries, features));
    d.tensor("k", with_matrix(key_batch, keys, features + d.mistake()));
    d.tensor("v", with_matrix(key_batch, keys, d.flag() ? features : d.size()));
    draw_options(d, with_matrix(batch, queries, keys));
}

void separate(Draw& d) {
    const Shape batch = batch_axes(d, d.pick({0, 1, 2, 2, 2, 3}));
    draw_terms(d, batch, d.broadcastable(batch));
}

void grouped(Draw& d) {
    const int64_t batch = d.integer(1, 2), heads = d.integer(1, 2), group = d.integer(1, 3);
    draw_terms(d, {batch, heads * group}, {batch, heads});
}

void packed(Draw& d) {
    const Shape batch = batch_axes(d, d.pick({0, 1, 1, 1, 2})), sizes = d.sizes(2);
    const int64_t heads = d.set("heads", d.integer(1, 3)), length = std::min<int64_t>(sizes[0], 150);
    d.tensor("qkv", with_matrix(batch, length, 3 * heads * std::clamp<int64_t>(sizes[1], 1, 40) + d.mistake()));
    draw_options(d, with_matrix(batch.inserted(batch.rank(), heads), length, length));
}

/// After statements that give q, k and v.
Row attention_row(const char* name, const Call& call, const std::string& terms, const std::string& result,
                  const Sampler& sampler) {
    // PyTorch's plain path has second gradients, but takes neither a boolean mask nor a mask with causality.
    const std::string start =
        terms + "additive = lambda m: torch.where(m, 0, -inf).to(q.dtype) if is_bool(m) else m; "
                "m = additive(torch.ones(q.shape[-2], k.shape[-2], dtype=bool).tril(0 if causal else k.shape[-2])); "
                "m = m if mask is None else m + additive(mask); "
                "plain = lambda **more: torch._scaled_dot_product_attention_math(q, k, v, m, scale=scale, **more)[0]; ";
    const std::string all = terms.empty() ? "(q, k, v)" : "(qkv,)";
    const std::string extreme = "any(not (x.double().abs() < 100).all() for x in " + all + ") or " +
                                "mask is not None and not (mask.double().nan_to_num(inf, inf, 0).abs() < 100).all()",
                      unchecked = "t, *others = [x.dtype for x in " + all + "]; " +
                                  "not t.is_floating_point or any(other != t for other in others) or "
                                  "mask is not None and mask.dtype not in (torch.bool, torch.float32, t)",
                      no_choice = start + "((m > -inf).sum(-1) <= 1).all() or "
                                          "any((x == x[..., :1, :]).all() for x in (k, v))";
    return row(name, call, start + result, sampler)
        .ulps(64)
        .shares_sums() // a tracked mask takes matmul
        .domain("q", {-1.5, 1.5})
        .domain("k", {-1.5, 1.5})
        .domain("qkv", {-1.5, 1.5})
        .differs("PyTorch's own kernels disagree on which masked places an extreme value reaches", extreme.c_str())
        .differs("PyTorch's plain path leaves the dtypes' checks to its caller", unchecked.c_str())
        .gradients_differ("as in PyTorch's fused kernels, slopes that cancel do so only to rounding",
                          no_choice.c_str());
}

Rows rows() {
    return {
        attention_row("scaled_dot_product_attention",
                      CALL(scaled_dot_product_attention(a["q"], a["k"], a["v"], options_of(a))), "", "plain()",
                      separate),
        attention_row("scaled_dot_product_attention in groups",
                      CALL(scaled_dot_product_attention(a["q"], a["k"], a["v"], options_of(a, true))), "",
                      "plain(enable_gqa=True)", grouped),
        attention_row("self_attention", CALL(self_attention(a["qkv"], a.integer("heads"), options_of(a))),
                      "q, k, v = qkv.unflatten(-1, (3, heads, -1)).movedim(-3, 0).transpose(-2, -3); ",
                      "plain().transpose(-2, -3).flatten(-2)", packed),
    };
}

const Family family(rows);

} // namespace
} // namespace reel::testing
