// LSTM and GRU as functions of their weights. nn/recurrent.hpp has the layers.
#pragma once

#include <reel/core/tensor.hpp>

namespace reel {

struct RecurrentOptions {
    int64_t num_layers = 1;
    bool bias = true;
    /// The input and the output are [batch, steps, ...], not [steps, batch, ...]. It does not concern the states.
    bool batch_first = false;
    /// On the output of each layer but the last.
    double dropout = 0;
    bool bidirectional = false;
};

/// An undefined tensor stands for zeros.
struct LSTMState {
    Tensor h = {}, c = {};
};

[[nodiscard]] inline LSTMState detach(const LSTMState& state) { return {state.h.detach(), state.c.detach()}; }

struct LSTMResult {
    Tensor output;
    LSTMState state;
};

struct GRUResult {
    Tensor output, h;
};

/// From x [steps, batch, inputs] to an output [steps, batch, directions * hidden]. States are [layers * directions,
/// batch, hidden]. All three may lack the batch. `weights` has, for each layer and within it for each direction,
/// weight_ih, weight_hh and any bias_ih and bias_hh. With `lengths`, [batch], a sequence ends after that many steps:
/// its states are those of that step, and the rest of its output is zero.
[[nodiscard]] LSTMResult lstm(const Tensor& x, const LSTMState& state, const std::vector<Tensor>& weights,
                              const RecurrentOptions& options = {}, const Tensor& lengths = {});
[[nodiscard]] GRUResult gru(const Tensor& x, const Tensor& h, const std::vector<Tensor>& weights,
                            const RecurrentOptions& options = {}, const Tensor& lengths = {});

/// One step, for x [batch, inputs] and states [batch, hidden], or all without the batch.
[[nodiscard]] LSTMState lstm_cell(const Tensor& x, const LSTMState& state, const Tensor& weight_ih,
                                  const Tensor& weight_hh, const Tensor& bias_ih = {}, const Tensor& bias_hh = {});
[[nodiscard]] Tensor gru_cell(const Tensor& x, const Tensor& h, const Tensor& weight_ih, const Tensor& weight_hh,
                              const Tensor& bias_ih = {}, const Tensor& bias_hh = {});

namespace detail {

inline void require_valid(const char* op, const RecurrentOptions& options) {
    require_positive(op, "num_layers", options.num_layers);
    fraction(op, "dropout", options.dropout);
}

} // namespace detail
} // namespace reel

#if REEL_DEFINITIONS
#include <reel/cuda/control.hpp>
#include <reel/ops/dropout.hpp>
#include <reel/ops/recurrent_op.hpp>

namespace reel {
namespace detail {

/// Checks the arguments of one call, and runs its layers.
template <Cell cell>
struct RecurrentCall {
    const char* op;
    const Tensor& x;
    const Tensor absent = absent_input(x);

    LSTMResult sequences(const LSTMState& state, const std::vector<Tensor>& weights, const RecurrentOptions& options,
                         const Tensor& lengths) const {
        require_valid(op, options);
        if (x.rank() != 2 && x.rank() != 3)
            fail(op, "the input must be ", options.batch_first ? "[batch, steps, inputs]" : "[steps, batch, inputs]",
                 " or [steps, inputs], not ", x.shape());
        const bool batched = x.rank() == 3, batch_first = batched && options.batch_first;
        const int64_t directions = 1 + options.bidirectional, in_layer = directions * (options.bias ? 4 : 2);
        if (std::ssize(weights) % in_layer != 0 || std::ssize(weights) / in_layer != options.num_layers)
            fail(op, "these options need ", in_layer, " weights for each of ", options.num_layers,
                 " layers, but there are ", weights.size());
        Tensor y = !batched ? unsqueeze(x, 1) : batch_first ? transpose(x, 0, 1) : x;
        if (y.size(0) == 0) fail(op, "the input ", x.shape(), " has no steps");
        RecurrentLayer layer = first_layer(y, weights[hidden_weight], directions, batch_first);
        const Tensor checked = checked_lengths(lengths, layer);
        // Traced lengths are left to the kernels, with room for whole sequences.
        if (!checked.is_traced()) layer = with_lengths(layer, checked.layout());
        const Shape all_states{options.num_layers * directions, layer.batch, layer.hidden};
        const Shape given_states = batched ? all_states : Shape(all_states.erased(1));
        const Tensor initial[] = {checked_state("h", state.h, given_states, all_states),
                                  checked_state("c", state.c, given_states, all_states)};
        std::vector<Tensor> last[2];
        for (int64_t i = 0; i < options.num_layers; ++i) {
            if (i > 0 && options.dropout > 0) y = dropout(y, options.dropout);
            const auto own = [&](const Tensor& all) {
                return all.rank() == 3 && options.num_layers > 1 ? narrow(all, 0, i * directions, directions) : all;
            };
            const RecurrentResults results = run(layer, {y, own(initial[0]), own(initial[1]), checked},
                                                 LeanSpan<const Tensor>(weights).subspan(i * in_layer, in_layer));
            y = layer.batch_major ? transpose(results.y, 0, 1) : results.y;
            layer.inputs = directions * layer.hidden;
            for (int s = 0; s < states_of(cell); ++s) last[s].push_back(results.last[s]);
        }
        // Copies, so that a state that is kept does not keep the output.
        const auto joined = [&](int s) {
            if (s == states_of(cell)) return Tensor();
            return reshape(last[s].size() > 1 ? cat(last[s]) : copy_as(last[s][0], x.dtype()), given_states);
        };
        return {!batched ? squeeze(y, 1) : batch_first ? transpose(y, 0, 1) : y, {joined(0), joined(1)}};
    }

    LSTMState one_step(const LSTMState& state, const std::vector<Tensor>& weights) const {
        if (x.rank() != 1 && x.rank() != 2) fail(op, "the input must be [batch, inputs] or [inputs], not ", x.shape());
        const Tensor step = reshape(x, {1, x.rank() == 2 ? x.size(0) : 1, x.size(-1)});
        const RecurrentLayer layer = first_layer(step, weights[hidden_weight], 1, false);
        const Shape all{1, layer.batch, layer.hidden};
        const Shape given = x.rank() == 2 ? Shape(layer.batch, layer.hidden) : Shape(layer.hidden);
        const RecurrentResults results =
            run(layer, {step, checked_state("h", state.h, given, all), checked_state("c", state.c, given, all), absent},
                weights);
        return {reshape(results.last[0], given), cell == Cell::lstm ? reshape(results.last[1], given) : Tensor()};
    }

private:
    RecurrentLayer first_layer(const Tensor& steps, const Tensor& weight_hh, int64_t directions,
                               bool batch_first) const {
        require_floating(op, x.layout());
        if (weight_hh.rank() != 2 || weight_hh.numel() == 0)
            fail(op, "weight_hh must be [", gates_of(cell), " * hidden, hidden], not ", weight_hh.shape());
        if (steps.size(2) == 0) fail(op, "the input ", x.shape(), " has no features");
        return {.cell = cell,
                .steps = steps.size(0),
                .batch = steps.size(1),
                .inputs = steps.size(2),
                .hidden = weight_hh.size(1),
                .directions = directions,
                .batch_major = batch_first && !x.device().is_cuda(),
                .threads = get_num_threads(),
                .saves = false,
                .allows_tf32 = x.dtype() == f32 && cuda::precision() != cuda::Precision::f32,
                .lengths = nullptr};
    }

    Tensor fitting(const char* name, const Tensor& given, const Shape& shape) const {
        if (given.shape() != shape)
            fail(op, name, " must be ", shape, " for the input ", x.shape(), ", but is ", given.shape());
        require_same_dtype(op, x, given);
        return in_order(given);
    }

    /// cuDNN's kernels may load 16 bytes at once.
    static Tensor in_order(const Tensor& given) {
        const bool unaligned = given.device().is_cuda() && std::bit_cast<uint64_t>(given.layout().data) % 16 != 0;
        return unaligned ? copy_as(given, given.dtype()) : contiguous(given);
    }

    Tensor checked_state(const char* name, const Tensor& given, const Shape& shape, const Shape& result) const {
        if (!given.defined()) return absent;
        if (!is_floating(given.dtype())) fail(op, "the state ", name, " is ", given.dtype(), "; lengths come after it");
        return reshape(fitting(name, given, shape), result);
    }

    Tensor checked_lengths(const Tensor& given, const RecurrentLayer& layer) const {
        if (!given.defined()) return absent;
        if (given.dtype() != i64 && given.dtype() != i32) fail(op, "lengths must be i64 or i32, not ", given.dtype());
        if (given.rank() > 1 || given.numel() != layer.batch)
            fail(op, "lengths must be [", layer.batch, "] for the input ", x.shape(), ", but is ", given.shape());
        if (x.device().is_cuda()) require_readable(op, given); // cuDNN plans for the lengths
        return layer.batch == 0
                   ? absent
                   : host_list(contiguous(reshape(given, layer.batch).to(Device::cpu()).to(i64)), x.device());
    }

    /// `inputs` are those before the weights.
    RecurrentResults run(const RecurrentLayer& layer, std::vector<Tensor> inputs,
                         LeanSpan<const Tensor> weights) const {
        Tensor& steps = inputs[recurrent_x];
        if (steps.device().is_cuda() || steps.layout().strides[2] != 1) steps = in_order(steps);
        const int64_t width = layer.gate_width(), given = std::ssize(weights) / layer.directions;
        for (int64_t first = 0; first < std::ssize(weights); first += given) {
            const auto bias = [&](const char* name, RecurrentWeight which) {
                return which < given && weights[first + which].defined() ? fitting(name, weights[first + which], width)
                                                                         : absent;
            };
            inputs.push_back(fitting("weight_ih", weights[first + input_weight], {width, layer.inputs}));
            inputs.push_back(fitting("weight_hh", weights[first + hidden_weight], {width, layer.hidden}));
            inputs.push_back(bias("bias_ih", input_bias));
            inputs.push_back(bias("bias_hh", hidden_bias));
        }
        return recurrent_layer<cell>(layer, std::move(inputs));
    }
};

} // namespace detail

REEL_BEGIN_OPS(Recurrent)
REEL_OP(LSTMResult) lstm(const Tensor& x, const LSTMState& state, const std::vector<Tensor>& weights,
                         const RecurrentOptions& options, const Tensor& lengths) {
    return detail::RecurrentCall<detail::Cell::lstm>{"lstm", x}.sequences(state, weights, options, lengths);
}

REEL_OP(GRUResult) gru(const Tensor& x, const Tensor& h, const std::vector<Tensor>& weights,
                       const RecurrentOptions& options, const Tensor& lengths) {
    const auto [output, state] =
        detail::RecurrentCall<detail::Cell::gru>{"gru", x}.sequences({h}, weights, options, lengths);
    return {output, state.h};
}

REEL_OP(LSTMState) lstm_cell(const Tensor& x, const LSTMState& state, const Tensor& weight_ih, const Tensor& weight_hh,
                             const Tensor& bias_ih, const Tensor& bias_hh) {
    return detail::RecurrentCall<detail::Cell::lstm>{"lstm_cell", x}.one_step(state,
                                                                              {weight_ih, weight_hh, bias_ih, bias_hh});
}

REEL_OP(Tensor) gru_cell(const Tensor& x, const Tensor& h, const Tensor& weight_ih, const Tensor& weight_hh,
                         const Tensor& bias_ih, const Tensor& bias_hh) {
    return detail::RecurrentCall<detail::Cell::gru>{"gru_cell", x}
        .one_step({h}, {weight_ih, weight_hh, bias_ih, bias_hh})
        .h;
}
REEL_END_OPS(Recurrent)

} // namespace reel
#endif
