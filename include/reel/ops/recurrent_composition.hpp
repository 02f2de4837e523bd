// One layer of an LSTM or a GRU in plain ops: the path for higher orders, and the oracle of the fused op.
#pragma once

#include <reel/cpu/recurrent_cells.hpp>
#include <reel/ops/activations.hpp>
#include <reel/ops/compare.hpp>
#include <reel/ops/join.hpp>
#include <reel/ops/matmul.hpp>
#include <reel/ops/trigonometry.hpp>

namespace reel::detail {

/// The inputs of a layer. x is [steps, batch, inputs], the states are [directions, batch, hidden], and each direction
/// has four weights. An input that is absent has no elements.
enum RecurrentInput : std::uint8_t { recurrent_x, initial_h, initial_c, sequence_lengths, first_weight };

/// Advances h and c, given the product of a step's input with its weights.
template <Cell cell>
void plain_step(const Tensor& of_x, const Tensor& weight, const Tensor& bias, Tensor& h, Tensor& c) {
    const Tensor of_h = linear(h, weight, bias);
    const int64_t hidden = h.size(-1);
    Tensor gates[gates_of(cell)], from_h[gates_of(cell)];
    for (int gate = 0; gate < gates_of(cell); ++gate) {
        gates[gate] = narrow(of_x, -1, gate * hidden, hidden);
        from_h[gate] = narrow(of_h, -1, gate * hidden, hidden);
    }
    cpu::CellMaths<cell>::forward(gates, from_h, h, c);
    h = cpu::CellMaths<cell>::output(h, c);
}

/// The output and then the last states, in one vector.
template <Cell cell>
Tensor plain_layer(const RecurrentLayer& layer, LeanSpan<const Tensor> inputs) {
    Tensor x = inputs[recurrent_x], running;
    if (const Tensor& given = inputs[sequence_lengths]; given.numel() > 0) {
        const Tensor lengths = x.device().is_cuda() ? copy_of(given.layout().data, layer.batch, i64, {layer.batch, 1})
                                                    : reshape(given, {layer.batch, 1});
        running = (reshape(arange(layer.steps), {layer.steps, 1, 1}) < lengths).to(x.device());
        x = where(running, x, 0); // the padding may hold NaN
    }
    const auto while_running = [&](int64_t step, const Tensor& value, const Operand& otherwise) {
        return running.defined() ? where(select(running, 0, step), value, otherwise) : value;
    };
    std::vector<Tensor> outputs, parts(1 + states_of(cell) * layer.directions);
    for (int direction = 0; direction < layer.directions; ++direction) {
        const auto weight = [&](RecurrentWeight which) {
            const Tensor& given = inputs[first_weight + direction * weights_per_direction + which];
            return given.numel() > 0 ? given : Tensor();
        };
        const auto initial = [&](const Tensor& given) {
            return given.rank() == 3 ? select(given, 0, direction)
                                     : zeros({layer.batch, layer.hidden}, x.dtype(), x.device());
        };
        const Tensor of_x = linear(x, weight(input_weight), weight(input_bias));
        Tensor states[] = {initial(inputs[initial_h]), initial(inputs[initial_c])};
        std::vector<Tensor> steps(layer.steps);
        for (int64_t i = 0; i < layer.steps; ++i) {
            const int64_t step = direction ? layer.steps - 1 - i : i;
            Tensor next[] = {states[0], states[1]};
            plain_step<cell>(select(of_x, 0, step), weight(hidden_weight), weight(hidden_bias), next[0], next[1]);
            for (int s = 0; s < states_of(cell); ++s) states[s] = while_running(step, next[s], states[s]);
            steps[step] = while_running(step, next[0], 0);
        }
        outputs.push_back(stack(steps, layer.batch_major));
        for (int s = 0; s < states_of(cell); ++s) parts[1 + s * layer.directions + direction] = flatten(states[s]);
    }
    parts[0] = flatten(cat(outputs, 2));
    return cat(parts);
}

} // namespace reel::detail
