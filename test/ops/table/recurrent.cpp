#include "../harness/row.hpp"

#include <reel/ops/recurrent.hpp>

namespace reel::testing {
namespace {

struct Extent {
    int64_t steps, batch, inputs, hidden;
};

Extent extent(Draw& d) {
    const Shape sizes = d.sizes(3);
    const auto within = [](int64_t size, int64_t most) { return size <= most ? size : 1 + size % most; };
    return {std::max<int64_t>(1, within(sizes[0], 7)), within(sizes[1], 90), d.integer(1, 5),
            std::max<int64_t>(1, within(sizes[2], 70))};
}

void draw_states(Draw& d, int gates, const Shape& shape) {
    const bool given = d.flag();
    given ? d.tensor("h", shape) : d.none("h");
    given&& gates == 4 ? d.tensor("c", shape) : d.none("c");
}

Sampler sequences(int gates) {
    return [gates](Draw& d) {
        const auto [steps, batch, inputs, hidden] = extent(d);
        const int64_t layers = d.set("layers", d.pick({1, 1, 2})), directions = 1 + d.set("bidirectional", d.flag());
        const bool bias = d.set("bias", !d.one_in(4)), batch_first = d.set("batch_first", d.flag());
        const bool batched = !d.one_in(6);
        d.tensor("x", !batched      ? Shape(steps, inputs)
                      : batch_first ? Shape(batch, steps, inputs)
                                    : Shape(steps, batch, inputs));
        draw_states(d, gates, batched ? Shape(layers * directions, batch, hidden) : Shape(layers * directions, hidden));
        for (int64_t i = 0; i < layers * directions; ++i) {
            d.append("weights", {gates * hidden, i < directions ? inputs : directions * hidden});
            d.append("weights", {gates * hidden, hidden});
            for (int j = 0; bias && j < 2; ++j) d.append("weights", gates * hidden);
        }
        batched&& batch > 0 && d.flag() ? d.indices("lengths", batch, 1, steps + 1) : d.none("lengths");
    };
}

Sampler one_step(int gates) {
    return [gates](Draw& d) {
        const auto [steps, batch, inputs, hidden] = extent(d);
        const bool batched = !d.one_in(5);
        d.tensor("x", batched ? Shape(batch, inputs) : Shape(inputs));
        draw_states(d, gates, batched ? Shape(batch, hidden) : Shape(hidden));
        d.append("weights", {gates * hidden, inputs + d.mistake()});
        d.append("weights", {gates * hidden, hidden});
        for (int biases = d.one_in(4) ? 0 : 2; biases > 0; --biases) d.append("weights", gates * hidden);
    };
}

RecurrentOptions options(const Arguments& a) {
    return {.num_layers = a.integer("layers"),
            .bias = a.flag("bias"),
            .batch_first = a.flag("batch_first"),
            .bidirectional = a.flag("bidirectional")};
}

Tensors lstm_results(const Arguments& a) {
    const auto [output, state] = lstm(a["x"], {a["h"], a["c"]}, a.list("weights"), options(a), a["lengths"]);
    return {output, state.h, state.c};
}

template <class Cell, class State>
auto step(const Arguments& a, Cell cell, const State& state) {
    Tensors w = a.list("weights");
    w.resize(4);
    return cell(a["x"], state, w[0], w[1], w[2], w[3]);
}

/// Runs PyTorch's own module with these weights, in the order in which it lists its parameters.
std::string by_module(const std::string& name, const std::string& call) {
    return "m = torch.nn." + name + "; given = dict(zip(dict(m.named_parameters()), weights, strict=True)); " +
           "s = h if c is None else (h, c); " + call;
}

std::string layers_in_pytorch(const std::string& name) {
    return by_module(name + "(x.size(-1), weights[1].size(1), layers, bias, batch_first, 0, bidirectional)",
                     "u = torch.nn.utils.rnn; "
                     "p = x if lengths is None else u.pack_padded_sequence(x, lengths, batch_first, False); "
                     "y, s = torch.func.functional_call(m, given, (p, s)); "
                     "y = y if lengths is None else u.pad_packed_sequence(y, batch_first, 0, x.size(+batch_first))[0]; "
                     "(y, *s) if isinstance(s, tuple) else (y, s)");
}

std::string cell_in_pytorch(const std::string& name) {
    return by_module(name + "(x.size(-1), weights[1].size(1), len(weights) == 4)",
                     "torch.func.functional_call(m, given, (x, s))");
}

Rows rows() {
    Rows all{
        row("lstm", lstm_results, layers_in_pytorch("LSTM"), sequences(4)),
        row("gru", CALL(gru(a["x"], a["h"], a.list("weights"), options(a), a["lengths"])), layers_in_pytorch("GRU"),
            sequences(3)),
        row("lstm_cell", CALL(step(a, lstm_cell, LSTMState{a["h"], a["c"]})), cell_in_pytorch("LSTMCell"), one_step(4)),
        row("gru_cell", CALL(step(a, gru_cell, a["h"])), cell_in_pytorch("GRUCell"), one_step(3)),
    };
    // Large weights make the steps chaotic, so that no two orders of summing agree.
    for (Row& each : all)
        each.ulps(32)
            .shares_sums()
            .within("weights", {-0.4, 0.4})
            .domain("h", {-1, 1})
            .differs("all must have one dtype", "any(w.dtype != x.dtype for w in [*weights, h, c] if w is not None)");
    return all;
}

const Family family(rows);

} // namespace
} // namespace reel::testing
