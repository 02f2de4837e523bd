// The checks of norms, attention and recurrences, whose gradients are ops that read their by-products.
#pragma once

#include <reel/ops/attention.hpp>
#include <reel/ops/batch_norm.hpp>
#include <reel/ops/layer_norm.hpp>
#include <reel/ops/recurrent.hpp>
#include <reel/saved/op_call.hpp>

namespace reel::detail::saved {

/// The gradient of a norm starts with the upstream, x and the weight, and fills those of the weight and the bias.
REEL_ON_DEMAND Tensor apply_norm_gradient(OpCall& c, const View& x, const Shape& of_weight) {
    c.lay_out(1, x);
    c.is_dense(2, of_weight, x.dtype, true);
    c.need(x.numel > 0 && (c[2].numel > 0 || !c.wants(0)));
    for (const size_t i : {0, 1}) c.add_byproduct({of_weight, x.dtype}, c.wants(i));
    return c.apply();
}

REEL_ON_DEMAND Tensor check_layer_norm(OpCall& c) {
    const bool is_gradient = c.op.variant;
    c.takes(3 + is_gradient, 3);
    const View x(c[0].shape, c.floating(0).dtype);
    const int leading = x.rank() - static_cast<int>(c.integer(1, 1, x.rank()));
    Shape normalized;
    for (int axis = leading; axis < x.rank(); ++axis) normalized.push_back(x.shape[axis]);
    c.need(c.node.ints[0] == x.shape.product(leading, x.rank()) && c.node.reals[0] >= 0);
    c.need(c.flag(2) || (is_gradient ? !c.wants(1) : c[2].numel == 0));
    c.lay_out(0, x);
    const View statistics({x.shape.product(0, leading), 2}, x.dtype);
    if (is_gradient) {
        c.lay_out(3, statistics);
        return apply_norm_gradient(c, x, normalized);
    }
    for (const size_t i : {1, 2}) c.is_dense(i, normalized, x.dtype, true);
    c.add_byproduct(statistics, c.wants(0) || c.is_tracked());
    return c.apply();
}

/// Gives the layout of the means, and of the variances.
REEL_ON_DEMAND View require_channels(OpCall& c, size_t inputs) {
    c.takes(inputs, 3);
    const View x = c.floating(0, 2);
    const bool grouped = std::string_view(c.op.name) == "group_norm";
    const int64_t groups = c.integer(ChannelCall::groups, grouped, grouped ? max_elements : 0);
    c.need(c.node.reals[0] >= 0 && (!grouped || (x.shape[1] % groups == 0 && !c.flag(ChannelCall::fixed))));
    c.lay_out(0, channel_layout(x.shape, x.dtype, c.flag(ChannelCall::channels_last)));
    return {grouped ? Shape(x.shape[0], groups) : Shape(x.shape[1]), x.dtype};
}

/// The statistics are given, or computed, or computed and blended with running ones.
REEL_ON_DEMAND Tensor check_channel_norm(OpCall& c) {
    const bool fixed = c.op.byproducts == 0, updates = c.op.byproducts > 2;
    const View statistics = require_channels(c, fixed ? 5 : updates ? 6 : 3);
    c.need(c.flag(ChannelCall::fixed) == fixed);
    for (size_t i = 1; i < std::min<size_t>(c.inputs.size(), 5); ++i) c.is_dense(i, c[0].shape[1], c[0].dtype, i < 3);
    if (updates) {
        if (c[5].numel > 0) c.is(5, {}, i64);
        for (const size_t i : {3, 4, 5}) c.add_byproduct({c[i].shape, c[i].dtype});
    }
    for (int i = 0; i < 2 && !fixed; ++i) c.add_byproduct(statistics);
    return c.apply();
}

REEL_ON_DEMAND Tensor check_channel_norm_gradient(OpCall& c) {
    const View statistics = require_channels(c, 5);
    for (const size_t i : {3, 4}) c.lay_out(i, statistics);
    return apply_norm_gradient(c, c[0], c[0].shape[1]);
}

REEL_ON_DEMAND Tensor check_attention_dropout(OpCall& c) {
    c.takes(2, attention_setting_count);
    c.floating(0, 4, 4);
    c.is_key(1);
    c.need(c.fraction(1) > 0);
    return c.apply();
}

/// Gives the shape of the scores.
template <bool packed>
Sizes require_terms(const OpCall& c) {
    const View query = c.floating(0, packed ? 3 : 4, packed ? 3 : 4);
    const Sizes& shape = query.shape;
    const int64_t heads = c.integer(attention_setting_count, 1, max_elements);
    c.need(query.numel > 0 && (packed ? shape[2] % (3 * heads) == 0 : shape[1] == heads));
    if (packed) return {shape[0], heads, shape[1], shape[1]};
    const View value = c.floating(2, 4, 4);
    c.need(value.numel > 0);
    c.is(1, {shape[0], heads, value.shape[2], shape[3]}, query.dtype);
    c.is(2, {shape[0], heads, value.shape[2], value.shape[3]}, query.dtype);
    return {shape[0], heads, shape[2], value.shape[2]};
}

template <bool packed>
Tensor check_attention(OpCall& c) {
    using Fused = FusedAttention<packed>;
    const bool is_gradient = c.op.variant, drops = c.fraction(1) > 0;
    const size_t unmasked = Fused::terms + drops + (is_gradient ? 3 : 0);
    const bool masked = c.inputs.size() > unmasked;
    c.takes(unmasked + masked, attention_setting_count + 1);
    const Sizes scores = require_terms<packed>(c);
    const DType dtype = c[0].dtype;
    size_t next = Fused::terms;
    if (masked) c.is(next++, scores, c[Fused::terms].dtype == boolean ? boolean : dtype);
    if (drops) c.is_key(next++);
    const View statistics({scores[0], scores[1], 2, scores[2]}, dtype);
    if (!is_gradient) {
        c.add_byproduct(statistics, c.wants(0) || c.is_tracked());
        return c.apply();
    }
    const View* terms[Fused::terms];
    for (size_t i = 0; i < Fused::terms; ++i) terms[i] = &c.inputs[i].layout();
    const View result = Fused::result_layout({c.op.name, terms, c.attributes});
    c.lay_out(next, statistics);
    c.lay_out(next + 1, result);
    c.is(next + 2, result.shape, dtype);
    for (size_t i = 1; i < Fused::terms; ++i) c.add_byproduct(Fused::gradient_layout(c[i]));
    return c.apply();
}

/// The integers are the directions, whether it is batch-major, and whether it saves for a gradient.
template <Cell cell>
Tensor check_recurrent(OpCall& c) {
    const View x = c.floating(recurrent_x, 3, 3);
    const RecurrentLayer layer{.cell = cell,
                               .steps = x.shape[0],
                               .batch = x.shape[1],
                               .inputs = x.shape[2],
                               .hidden = c.floating(first_weight + +hidden_weight, 2, 2).shape[1],
                               .directions = c.integer(0, 1, 2),
                               .batch_major = c.flag(1),
                               .threads = get_num_threads(),
                               .saves = c.flag(2) || c.is_tracked(),
                               .allows_tf32 = false,
                               .lengths = nullptr};
    c.takes(input_count_of(layer), 3);
    c.attributes = attributes_of(layer);
    c.need(layer.steps > 0 && layer.inputs > 0 && layer.hidden > 0 &&
           !reaches_element_limit({layer.steps, layer.batch, 16 * layer.hidden + 2 * layer.inputs}));
    if (x.strides[2] != 1) c.is_dense(recurrent_x, x.shape, x.dtype);
    const auto optional = [&](size_t i, const Shape& shape, DType dtype) {
        c[i].shape == Shape(0) ? c.is(i, 0, x.dtype) : c.is_dense(i, shape, dtype);
    };
    for (const size_t i : {initial_h, initial_c}) optional(i, {layer.directions, layer.batch, layer.hidden}, x.dtype);
    optional(sequence_lengths, layer.batch, i64);
    c.need(cell == Cell::lstm || c[initial_c].numel == 0);
    for (size_t i = first_weight; i < c.inputs.size(); i += weights_per_direction) {
        c.is_dense(i + input_weight, {layer.gate_width(), layer.inputs}, x.dtype);
        c.is_dense(i + hidden_weight, {layer.gate_width(), layer.hidden}, x.dtype);
        for (const size_t bias : {input_bias, hidden_bias}) optional(i + bias, layer.gate_width(), x.dtype);
    }
    c.add_byproduct({layer.directions * cpu::direction_reserve(layer, layer.steps * layer.batch), x.dtype});
    c.hides_byproduct = true;
    return c.apply();
}

/// All but the upstream is taken from the forward op.
REEL_ON_DEMAND Tensor check_recurrent_gradient(OpCall& c) {
    const size_t count = c.op.byproducts;
    c.need(c.inputs.size() == count + 3);
    const Forward& forward = c.given[count].hidden_as<Forward>();
    c.need(std::string_view(forward.op->name) == c.op.name && forward.inputs.size() == count + 1);
    const RecurrentLayer layer = layer_of(c.attributes = forward.attributes);
    c.need(layer.saves && layer.batch > 0);
    std::copy_n(forward.inputs.begin(), count + 1, c.inputs.begin());
    c.inputs[count + 1] = forward.result;
    c.lay_out(count + 2, forward.result.layout());
    c.add_byproduct(swapped_layout(c[0].shape, c[0].dtype, 0, layer.batch_major), c.wants(recurrent_x));
    for (size_t i = 1; i < count; ++i) c.add_byproduct({c[i].shape, c[0].dtype}, i >= first_weight && c.wants(i));
    return c.apply();
}

} // namespace reel::detail::saved
