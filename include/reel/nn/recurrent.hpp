#pragma once

#include <reel/base/recurrent_layer.hpp>
#include <reel/nn/dense.hpp>
#include <reel/ops/recurrent.hpp>

namespace reel::nn {

/// What LSTM, GRU and their cells share.
class Recurrent : public Module {
public:
    /// For each layer and within it for each direction: weight_ih [gates * hidden, inputs], weight_hh [gates * hidden,
    /// hidden] and any bias_ih and bias_hh. At first they are uniform within 1 / sqrt(hidden) of zero.
    const std::vector<Variable>& weights() const { return weights_; }

protected:
    /// A cell's names do not end in the layer's number.
    enum class Names : bool { plain, numbered };

    Recurrent(const char* name, detail::Cell cell, int64_t inputs, int64_t hidden, const RecurrentOptions& options,
              Names names);

    std::vector<Tensor> tensors() const;
    Tensor tensor_or_none(size_t i) const { return i < weights_.size() ? Tensor(weights_[i]) : Tensor(); }
    RecurrentOptions options_in_force() const {
        RecurrentOptions options = options_;
        if (!is_training()) options.dropout = 0;
        return options;
    }

private:
    std::vector<Variable> weights_;
    RecurrentOptions options_;
};

/// `auto [output, state] = layer(x);` See `lstm` for the shapes.
class LSTM : public Recurrent {
public:
    LSTM(int64_t inputs, int64_t hidden, const RecurrentOptions& options = {})
        : Recurrent("LSTM", detail::Cell::lstm, inputs, hidden, options, Names::numbered) {}

    REEL_ON_DEMAND LSTMResult operator()(const Tensor& x, const LSTMState& state = {},
                                         const Tensor& lengths = {}) const {
        return in_scope([&] { return lstm(x, state, tensors(), options_in_force(), lengths); });
    }
};

/// `auto [output, h] = layer(x);`
class GRU : public Recurrent {
public:
    GRU(int64_t inputs, int64_t hidden, const RecurrentOptions& options = {})
        : Recurrent("GRU", detail::Cell::gru, inputs, hidden, options, Names::numbered) {}

    REEL_ON_DEMAND GRUResult operator()(const Tensor& x, const Tensor& h = {}, const Tensor& lengths = {}) const {
        return in_scope([&] { return gru(x, h, tensors(), options_in_force(), lengths); });
    }
};

struct CellOptions {
    bool bias = true;
};

class LSTMCell : public Recurrent {
public:
    LSTMCell(int64_t inputs, int64_t hidden, CellOptions options = {})
        : Recurrent("LSTMCell", detail::Cell::lstm, inputs, hidden, {.bias = options.bias}, Names::plain) {}

    REEL_ON_DEMAND LSTMState operator()(const Tensor& x, const LSTMState& state = {}) const {
        return in_scope(
            [&] { return lstm_cell(x, state, weights()[0], weights()[1], tensor_or_none(2), tensor_or_none(3)); });
    }
};

class GRUCell : public Recurrent {
public:
    GRUCell(int64_t inputs, int64_t hidden, CellOptions options = {})
        : Recurrent("GRUCell", detail::Cell::gru, inputs, hidden, {.bias = options.bias}, Names::plain) {}

    REEL_ON_DEMAND Tensor operator()(const Tensor& x, const Tensor& h = {}) const {
        return in_scope(
            [&] { return gru_cell(x, h, weights()[0], weights()[1], tensor_or_none(2), tensor_or_none(3)); });
    }
};

#if REEL_DEFINITIONS
[[gnu::cold]] REEL_DEFINE Recurrent::Recurrent(const char* name, detail::Cell cell, int64_t inputs, int64_t hidden,
                                               const RecurrentOptions& options, Names names)
    : options_(options) {
    detail::require_valid(name, options);
    if (inputs < 1 || hidden < 1 || hidden > detail::max_elements)
        detail::fail(name, "the input and hidden sizes must be positive, not ", inputs, " and ", hidden);
    const int64_t width = detail::gates_of(cell) * hidden, directions = 1 + options.bidirectional;
    for (int64_t layer = 0; layer < options.num_layers; ++layer, inputs = directions * hidden)
        for (int direction = 0; direction < directions; ++direction) {
            const std::string suffix =
                names == Names::plain ? "" : detail::joined("_l", layer, direction ? "_reverse" : "");
            const auto add_weight = [&](const char* stem, const Shape& shape) {
                weights_.push_back(add(stem + suffix, detail::fan_in_uniform(shape, hidden)));
            };
            add_weight("weight_ih", {width, inputs});
            add_weight("weight_hh", {width, hidden});
            if (options.bias) add_weight("bias_ih", width);
            if (options.bias) add_weight("bias_hh", width);
        }
}

REEL_DEFINE std::vector<Tensor> Recurrent::tensors() const {
    std::vector<Tensor> all(weights_.size());
    for (size_t i = 0; i < all.size(); ++i) all[i] = weights_[i];
    return all;
}
#endif

} // namespace reel::nn
