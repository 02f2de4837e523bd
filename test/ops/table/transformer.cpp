#include "../harness/row.hpp"

#include <reel/nn/activations.hpp>
#include <reel/nn/transformer.hpp>
#include <reel/ops/trigonometry.hpp>

#include <numeric>

namespace reel::testing {
namespace {

/// Both sides make each parameter's values from its name, so names and shapes are compared too.
template <class Layer>
Layer filled(const Layer& layer, const Tensor& like) {
    layer.to(like.dtype());
    for (const auto& [name, parameter] : layer.named_parameters()) {
        const Tensor angles = arange(parameter.numel(), f64) * 2.3 + std::accumulate(name.begin(), name.end(), 0);
        parameter.assign(reshape(0.4 * sin(angles), parameter.shape()));
        parameter.freeze();
    }
    layer.to(like.device());
    layer.eval();
    return layer;
}

const std::string fill =
    "m = m.to(x.dtype).eval().requires_grad_(False); torch.backends.mha.set_fastpath_enabled(False); "
    "[p.copy_(0.4 * (torch.arange(p.numel()).double() * 2.3 + sum(n.encode())).sin().view(p.shape)) "
    "for n, p in m.named_parameters()]; "
    "pairs = torch.ones(queries, keys, dtype=bool).triu(1) if causal else pairs; "
    "additive = lambda b: torch.where(b, -inf, 0).to(x.dtype) if is_bool(b) else b; "
    "pairs, padding = [b if b is None else additive(b) for b in (pairs, padding)]; "
    // The plain path has second gradients.
    "torch.backends.cuda.enable_flash_sdp(False); ";

void draw_layer(Draw& d, bool crosses) {
    const DType dtype = d.dtype() == f64 ? f64 : f32;
    const int64_t heads = d.set("heads", d.integer(1, 3)), width = d.set("width", heads * d.integer(3, 5)),
                  batch = d.integer(1, 3), queries = d.set("queries", d.integer(2, 7)),
                  keys = d.set("keys", crosses ? d.integer(2, 7) : queries);
    const bool batched = !d.one_in(4), batch_first = d.set("batch_first", d.flag());
    const auto given = [&](const char* name, const Shape& shape, bool differentiable = true) {
        d.given(name, static_cast<Random&>(d).values(shape, dtype, {-2, 2}), dtype, differentiable);
    };
    const auto sequence = [&](const char* name, int64_t length, int64_t features) {
        given(name, batched ? Shape(length, features).inserted(batch_first ? 0 : 1, batch) : Shape(length, features));
    };
    const auto mask = [&](const char* name, const Shape& shape) {
        if (d.one_in(3)) return d.none(name);
        d.flag() ? d.mask(name, shape) : given(name, shape, false);
    };
    sequence("x", queries, width);
    if (crosses) {
        const bool widths_differ = d.flag();
        sequence("key", keys, d.set("kdim", widths_differ ? d.integer(1, 6) : width));
        sequence("value", keys, d.set("vdim", widths_differ ? d.integer(1, 6) : width));
    }
    mask("padding", batched ? Shape(batch, keys) : Shape(keys));
    if (d.set("causal", d.one_in(3)))
        d.none("pairs");
    else
        mask("pairs", d.flag() ? Shape(queries, keys) : Shape(batched ? batch * heads : heads, queries, keys));
    for (const char* option : {"bias", "norm_first", "smooth"}) d.set(option, d.flag());
}

nn::AttentionMasks masks_of(const Arguments& a) { return {a["padding"], a["pairs"], a.flag("causal")}; }

nn::MultiheadAttention attention_of(const Arguments& a) {
    return filled(
        nn::MultiheadAttention(a.integer("width"), a.integer("heads"),
                               {0.5, a.flag("bias"), a.integer("kdim"), a.integer("vdim"), a.flag("batch_first")}),
        a["x"]);
}

Tensor encode(const Arguments& a) {
    nn::TransformerLayerOptions options{.dim_feedforward = 7,
                                        .layer_norm_eps = 0.01,
                                        .batch_first = a.flag("batch_first"),
                                        .norm_first = a.flag("norm_first"),
                                        .bias = a.flag("bias")};
    if (a.flag("smooth")) options.activation = nn::GELU();
    return filled(nn::TransformerEncoderLayer(a.integer("width"), a.integer("heads"), options), a["x"])(a["x"],
                                                                                                        masks_of(a));
}

Rows rows() {
    const std::string attention =
        "m = torch.nn.MultiheadAttention(width, heads, 0.5, bias, kdim=kdim, vdim=vdim, batch_first=batch_first); " +
        fill;
    const auto crossing = [](Draw& d) { draw_layer(d, true); };
    return {
        row("MultiheadAttention", CALL(attention_of(a)(a["x"], a["key"], a["value"], masks_of(a))),
            attention + "m(x, key, value, padding, False, pairs)[0]", crossing)
            .ulps(64)
            .shares_sums(),
        row("MultiheadAttention weights", CALL(attention_of(a).weights(a["x"], a["key"], masks_of(a))),
            attention + "m(x, key, value, padding, True, pairs, False)[1]", crossing)
            .ulps(64)
            .shares_sums()
            .differs("a query that sees no key has weights of zero, not NaN",
                     (attention + "m(x, key, value, padding, True, pairs)[1].isnan()").c_str()),
        row("TransformerEncoderLayer", CALL(encode(a)),
            "m = torch.nn.TransformerEncoderLayer(width, heads, 7, 0.1, 'gelu' if smooth else 'relu', 0.01, "
            "batch_first, "
            "norm_first, bias); " +
                fill + "m(x, pairs, padding)",
            [](Draw& d) { draw_layer(d, false); })
            .ulps(64)
            .shares_sums(),
    };
}

const Family family(rows);

} // namespace
} // namespace reel::testing
