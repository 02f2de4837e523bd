// The rules of products, norms, attention and recurrent layers.
#pragma once

#include <reel/io/onnx/elementwise.hpp>
#include <reel/ops/recurrent_op.hpp>

namespace reel::detail::onnx {

inline Value matmul(const Step& s) {
    return s.layout(0).numel == 0 ? expand(s[0].number(0), s.out.shape) : plain("MatMul", s);
}

inline Value linear(const Step& s) {
    if (s.layout(0).numel == 0) return expand(s.optional(2) ? s[2] : s[0].number(0), s.out.shape);
    return node("Gemm", {s[0], s[1], s.optional(2)}, {{"transA", s.ints[0]}, {"transB", s.ints[1]}});
}

inline Value standardized(Value x, const Axes& axes, double eps, bool centres = true) {
    if (centres) x = x - reduce("ReduceMean", x, axes);
    return x / sqrt(reduce("ReduceMean", x * x, axes) + eps);
}

inline Value layer_norm(const Step& s) {
    const int rank = s.out.rank(), first = rank - static_cast<int>(s.ints[1]);
    const bool centres = s.ints[2] != 0;
    const Value weight = s.optional(1), bias = s.optional(2);
    if (centres && weight && s.out.dtype == f32)
        return node("LayerNormalization", {s[0], weight, bias}, {{"axis", first}, {"epsilon", s.reals[0]}});
    Value y = standardized(s[0], axes_in((1 << rank) - (1 << first)), s.reals[0], centres);
    if (weight) y = y * weight;
    return bias ? y + bias : y;
}

/// Input `i`, a vector, so that it broadcasts along axis 1.
inline Value by_channel(const Step& s, size_t i) {
    return s.out.rank() == 2 ? s[i] : unsqueeze(s[i], axes_in((1 << (s.out.rank() - 1)) - 2));
}

inline Value with_channel_parameters(const Step& s, Value y) {
    if (s.optional(1)) y = y * by_channel(s, 1);
    return s.optional(2) ? y + by_channel(s, 2) : y;
}

inline Value batch_norm(const Step& s) {
    if (s.optional(1) && s.optional(2) && s.out.dtype == f32)
        return node("BatchNormalization", {s[0], s[1], s[2], s[3], s[4]}, {{"epsilon", s.reals[0]}});
    return with_channel_parameters(s, (s[0] - by_channel(s, 3)) / sqrt(by_channel(s, 4) + s.reals[0]));
}

inline Value batch_norm_of_batch(const Step& s) {
    return with_channel_parameters(s, standardized(s[0], axes_in((1 << s.out.rank()) - 3), s.reals[0]));
}

inline Value group_norm(const Step& s) {
    const int64_t samples = s.out.shape[0], groups = s.ints[1];
    const Value grouped = reshape(s[0], {samples, groups, s.out.numel / samples / groups});
    return with_channel_parameters(s, reshape(standardized(grouped, 2, s.reals[0]), s.out.shape));
}

/// `x` before it was broadcast, so that a mask is not stored for every sample and head.
inline Value unexpanded(Value x) {
    while (x.symbol().expanded >= 0) x = x.model->value(x.symbol().expanded);
    const Tensor whole = x.symbol().constant;
    if (!whole.defined() || !x.symbol().name.empty()) return x;
    const View& layout = whole.layout();
    Sizes shape = layout.shape;
    for (int axis = 0; axis < shape.rank(); ++axis)
        if (layout.strides[axis] == 0) shape[axis] = 1;
    const Ref<Array> part(new Array([&] { return layout.restrided(shape, layout.strides); }));
    part->share_memory_of(whole.array());
    return x.model->add_symbol({x.dtype, Tensor(part)});
}

/// The terms are [batch, heads, length, features], and the keys are transposed. `sizes` counts the queries and keys.
inline Value attention(const Step& s, Value query, Value keys, Value values, Value mask, const Shape& sizes) {
    // ONNX Runtime would fold a scalar into the product as a float.
    const Value scale = query.number(s.reals[0]);
    Value scores = node("MatMul", {query, keys * (query.dtype == f32 ? scale : expand(scale, sizes[1]))});
    if (mask) scores = mask.dtype == boolean ? where(unexpanded(mask), scores, -infinity) : scores + unexpanded(mask);
    if (s.ints[0]) scores = where(unsqueeze(iota(query, sizes[0]), 1) < iota(query, sizes[1]), -infinity, scores);
    Value weights = node("Softmax", {scores});
    if (mask) weights = where(equals(reduce("ReduceMax", scores, -1), -infinity), 0, weights);
    return node("MatMul", {weights, values});
}

inline Value separate_attention(const Step& s) {
    return attention(s, s[0], permute(s[1], {0, 1, 3, 2}), s[2], s.optional(3), {s.shape(0)[2], s.shape(1)[2]});
}

inline Value self_attention(const Step& s) {
    const int64_t length = s.out.shape[1], width = s.out.shape[2], heads = s.ints[1];
    const auto term = [&](int i, const Axes& order) {
        const Value part = slice(s[0], 2, i * width, (i + 1) * width);
        return permute(reshape(part, {s.out.shape[0], length, heads, width / heads}), order);
    };
    const Value query = term(0, {0, 2, 1, 3}), keys = term(1, {0, 2, 3, 1}), values = term(2, {0, 2, 1, 3});
    const Value result = attention(s, query, keys, values, s.optional(1), {length, length});
    return reshape(permute(result, {0, 2, 1, 3}), s.out.shape);
}

/// One kind of weight for all directions, with the gates in ONNX's order. Runtimes do this once, as they load a model.
inline Value gate_weights(const Step& s, const RecurrentLayer& layer, RecurrentWeight which) {
    const Shape gates = layer.cell == Cell::lstm ? Shape(0, 3, 1, 2) : Shape(1, 0, 2);
    Values parts;
    for (int direction = 0; direction < layer.directions; ++direction) {
        const Value given = s.optional(first_weight + direction * weights_per_direction + which);
        const Value all = given ? narrowed(given) : expand(s[0].number(0).to(f32), layer.gate_width());
        parts.push_back(gather(reshape(all, {gates.rank(), -1}), 0, all.list(gates)));
    }
    Shape shape{layer.directions, layer.gate_width()};
    if (which < input_bias) shape.push_back(which == input_weight ? layer.inputs : layer.hidden);
    return reshape(concatenated(parts, 0), shape);
}

inline Value recurrent(const Step& s) {
    const RecurrentLayer layer = layer_of(s.op.attributes);
    const Value x = narrowed(s[recurrent_x]), w = gate_weights(s, layer, input_weight),
                r = gate_weights(s, layer, hidden_weight);
    const Value b = concatenated({gate_weights(s, layer, input_bias), gate_weights(s, layer, hidden_bias)}, 1);
    const Value h = narrowed(s.optional(initial_h)), c = narrowed(s.optional(initial_c));
    Value lengths = s.optional(sequence_lengths);
    if (lengths && s.out.device.is_cuda()) x.model->refuse("it has lengths and is on a GPU; move it to the CPU");
    if (lengths) lengths = lengths.to(i32);

    const Attribute size("hidden_size", layer.hidden),
        way("direction", layer.directions > 1 ? "bidirectional" : "forward");
    Values parts{layer.cell == Cell::lstm
                     ? node("LSTM", {x, w, r, b, lengths, h, c}, {size, way})
                     : node("GRU", {x, w, r, b, lengths, h}, {size, way, {"linear_before_reset", 1}})};
    for (int state = 0; state < states_of(layer.cell); ++state) parts.push_back(x.model->add_output(f32));
    parts[0] = permute(parts[0], layer.batch_major ? Axes(2, 0, 1, 3) : Axes(0, 2, 1, 3));
    for (Value& part : parts) part = reshape(part, -1);
    return concatenated(parts, 0);
}

inline constexpr Rule layer_rules[] = {
    {"matmul", matmul},
    {"linear", linear},
    {"outer", [](const Step& s) { return unsqueeze(in(s, 0), 1) * in(s, 1); }},
    {"layer_norm", layer_norm},
    {"batch_norm", batch_norm},
    {"batch_norm.training", batch_norm_of_batch},
    {"group_norm", group_norm},
    {"scaled_dot_product_attention", separate_attention},
    {"self_attention", self_attention},
    {"lstm gru", recurrent},
};

} // namespace reel::detail::onnx
