#pragma once

#include <reel/ops/recurrent_op.hpp>

namespace reel::detail {

/// Those of a forward op's products, as they are defined and not as a kernel shortens them. Other ops count nothing.
REEL_ON_DEMAND int64_t multiply_adds(std::string_view op, LeanSpan<const Tensor* const> inputs,
                                     const Attributes& attributes, const View& out) {
    const auto input = [&](int i) -> const View& { return inputs[i]->layout(); };
    if (op == "linear") return out.numel * input(0).shape[1 - attributes.ints[0]];
    if (op == "matmul") return out.numel * input(0).shape.back();
    if (op == "dot") return input(0).numel;
    if (op == "conv") return out.numel * input(1).shape.product(1, 4);
    if (op == "conv_transpose") return input(1).numel * input(0).shape.product(1, 4);
    if (op == "scaled_dot_product_attention") return (input(0).numel + out.numel) * input(1).shape[2];
    if (op == "self_attention") return 2 * out.numel * out.shape[1];
    if (op != "lstm" && op != "gru") return 0;
    const RecurrentLayer layer = with_lengths(layer_of(attributes), input(sequence_lengths));
    int64_t steps = 0;
    for (int64_t sequence = 0; sequence < layer.batch; ++sequence) steps += layer.length_of(sequence);
    return steps * layer.directions * layer.gate_width() * (layer.inputs + layer.hidden);
}

} // namespace reel::detail
