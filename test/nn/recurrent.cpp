#include "../support/matchers.hpp"

#include <catch2/catch_template_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

namespace reel::testing {
namespace {

using Tensors = std::vector<Tensor>;

/// One sequence at a time, straight from the formulas: the output [steps, batch, ...] and then the states.
Tensors by_formulas(const nn::Recurrent& layer, const Tensor& x, const Tensor& initial, const Tensor& lengths) {
    const std::vector<Variable>& w = layer.weights();
    const bool is_lstm = w[1].size(0) == 4 * w[1].size(1);
    Tensors outputs, hs, cs;
    for (size_t first = 0; first < w.size(); first += 4) {
        const bool reverse = first > 0;
        Tensor h = initial[{0, +reverse}], c = initial[{1, +reverse}];
        Tensors steps(x.size(0));
        for (int64_t i = 0; i < x.size(0); ++i) {
            const int64_t t = reverse ? x.size(0) - 1 - i : i;
            const Tensor running = unsqueeze(lengths > t, 1);
            const Tensors a = chunk(linear(x[t], w[first], w[first + 2]), 3 + is_lstm, 1);
            const Tensors b = chunk(linear(h, w[first + 1], w[first + 3]), 3 + is_lstm, 1);
            const Tensor gate = sigmoid(a[0] + b[0]), keep = sigmoid(a[1] + b[1]);
            if (is_lstm) c = where(running, keep * c + gate * tanh(a[2] + b[2]), c);
            h = where(running,
                      is_lstm ? sigmoid(a[3] + b[3]) * tanh(c) : keep * h + (1 - keep) * tanh(a[2] + gate * b[2]), h);
            steps[t] = h * running;
        }
        outputs.push_back(stack(steps));
        hs.push_back(h);
        cs.push_back(c);
    }
    return is_lstm ? Tensors{cat(outputs, 2), stack(hs), stack(cs)} : Tensors{cat(outputs, 2), stack(hs)};
}

Tensors run(const nn::LSTM& layer, const Tensor& x, const Tensor& initial, const Tensor& lengths) {
    const auto [output, state] = layer(x, {initial[0], initial[1]}, lengths);
    return {output, state.h, state.c};
}

Tensors run(const nn::GRU& layer, const Tensor& x, const Tensor& initial, const Tensor& lengths) {
    const auto [output, h] = layer(x, initial[0], lengths);
    return {output, h};
}

Tensors with_gradients(Tensors results, const nn::Module& layer, Tensors inputs) {
    manual_seed(1);
    Tensor total = zeros({});
    for (const Tensor& result : results) total = total + sum(result * randn(result.shape()));
    for (const Variable& parameter : layer.parameters()) inputs.push_back(parameter);
    for (const Tensor& gradient : grad(total, inputs)) results.push_back(gradient);
    return results;
}

void check_near(const Tensors& found, const Tensors& expected, double tolerance) {
    REQUIRE(found.size() == expected.size());
    for (size_t i = 0; i < found.size(); ++i) {
        CAPTURE(i);
        CHECK_THAT(found[i], near(expected[i], tolerance));
    }
}

std::string names_and_shapes(const nn::Module& layer) {
    std::string text;
    for (const auto& [name, parameter] : layer.named_parameters()) text += detail::joined(name, parameter.shape(), " ");
    return text;
}

TEMPLATE_TEST_CASE("Every way to share a recurrent layer among threads follows the formulas", "", nn::LSTM, nn::GRU) {
    struct Case {
        const char* way;
        int64_t steps, batch, inputs, hidden, distinct_inputs;
    };
    const auto [way, steps, batch, inputs, hidden, distinct] =
        GENERATE(Case{"groups", 4, 151, 3, 19, 0}, Case{"units", 4, 3, 5, 181, 0}, Case{"one row", 9, 1, 2, 128, 0},
                 Case{"directions", 60, 1, 2, 35, 0}, Case{"one step", 1, 70, 4, 90, 0},
                 Case{"few distinct inputs", 9, 80, 33, 50, 7}, Case{"many distinct inputs", 9, 80, 33, 50, 130});
    const bool ragged = GENERATE(false, true);
    CAPTURE(way, ragged);
    const Threads threads(3);
    manual_seed(0);
    const TestType layer(inputs, hidden, {.batch_first = ragged, .bidirectional = true});
    const Variable x(distinct ? embedding(randint(distinct, {steps, batch}), randn({distinct, inputs}))
                              : randn({steps, batch, inputs}));
    const Variable initial(randn({2, 2, batch, hidden}));
    const Tensor lengths = randint(ragged ? 1 : steps, steps + 1, {batch});
    Tensors found = run(layer, transpose(x, 0, ragged), initial, lengths);
    found[0] = transpose(found[0], 0, ragged);
    {
        const NoGrad no_grad;
        Tensors inferred = run(layer, transpose(x, 0, ragged), initial, lengths);
        inferred[0] = transpose(inferred[0], 0, ragged);
        check_near(inferred, found, 0);
    }
    const Threads other_threads(2); // the backward pass must still find what the forward pass saved
    check_near(with_gradients(found, layer, {x, initial}),
               with_gradients(by_formulas(layer, x, initial, lengths), layer, {x, initial}), 1e-4);
}

TEMPLATE_TEST_CASE("What lies past a sequence's length is never read", "", nn::LSTM, nn::GRU) {
    manual_seed(0);
    const TestType layer(2, 3, {.num_layers = 2, .bidirectional = true});
    const Tensor clean = randn({4, 3, 2}), lengths = tensor({2, 4, 1}), initial = randn({2, 4, 3, 3});
    const Tensor padding = unsqueeze(unsqueeze(arange(4), 1) >= lengths, 2);
    const Variable x(clean), spoiled(masked_fill(clean, padding, nan));
    check_near(with_gradients(run(layer, spoiled, initial, lengths), layer, {spoiled}),
               with_gradients(run(layer, x, initial, lengths), layer, {x}), 0);
    const Tensor recorded =
        grad(sum(layer(spoiled, {}, lengths).output), layer.parameters(), {.create_graph = true})[0];
    CHECK(all(isfinite(recorded)).item<bool>());
}

TEST_CASE("Recurrent layers have PyTorch's names, shapes and initial range") {
    CHECK(names_and_shapes(nn::LSTM(2, 3)) == "weight_ih_l0[12, 2] weight_hh_l0[12, 3] bias_ih_l0[12] bias_hh_l0[12] ");
    CHECK(names_and_shapes(nn::GRU(2, 3, {.num_layers = 2, .bias = false, .bidirectional = true})) ==
          "weight_ih_l0[9, 2] weight_hh_l0[9, 3] weight_ih_l0_reverse[9, 2] weight_hh_l0_reverse[9, 3] "
          "weight_ih_l1[9, 6] weight_hh_l1[9, 3] weight_ih_l1_reverse[9, 6] weight_hh_l1_reverse[9, 3] ");
    CHECK(names_and_shapes(nn::GRUCell(2, 3)) == "weight_ih[9, 2] weight_hh[9, 3] bias_ih[9] bias_hh[9] ");
    CHECK(names_and_shapes(nn::LSTMCell(2, 3, {.bias = false})) == "weight_ih[12, 2] weight_hh[12, 3] ");
    manual_seed(0);
    for (const Variable& parameter : nn::LSTM(3, 100).parameters())
        CHECK_THAT(max(abs(parameter)), near(tensor(0.099f), 0.001));
}

TEST_CASE("A cell, step by step, gives what the layer gives") {
    manual_seed(0);
    const nn::LSTM layer(3, 5);
    manual_seed(0);
    const nn::LSTMCell cell(3, 5);
    const Tensor x = randn({6, 2, 3});
    LSTMState state;
    for (const Tensor& step : unbind(x)) state = cell(step, state);
    const LSTMState carried = layer(slice(x, 0, 4), detach(layer(slice(x, 0, 0, 4)).state)).state;
    check_near({carried.h[0], carried.c[0]}, {state.h, state.c}, 1e-6);
}

TEST_CASE("Dropout falls between the layers, and only in training") {
    manual_seed(0);
    const nn::GRU layer(3, 4, {.num_layers = 2, .dropout = 1});
    const Tensors w(layer.weights().begin(), layer.weights().end());
    const Tensor x = randn({5, 2, 3});
    CHECK_THAT(layer(x).output, equals(gru(zeros({5, 2, 4}), {}, {w.begin() + 4, w.end()}).output));
    layer.eval();
    CHECK_THAT(layer(x).output, equals(gru(x, {}, w, {.num_layers = 2}).output));
}

TEST_CASE("A NaN spreads forwards through its own sequence alone") {
    Tensor x = ones({3, 2, 1});
    x.set({1, 0}, nan);
    CHECK_THAT(all(isnan(nn::LSTM(1, 67)(x).output), 2), equals(tensor({0, 0, 1, 0, 1, 0}, {3, 2}).to(boolean)));
}

TEST_CASE("Recurrent layers refuse what does not fit") {
    const nn::GRU layer(2, 3);
    const Tensor x = ones({4, 5, 2});
    CHECK_ERROR(layer(ones({4, 5, 7})), "gru", "weight_ih", "[4, 5, 7]", "[9, 2]");
    CHECK_ERROR(layer(ones(2)), "[steps, batch, inputs]");
    CHECK_ERROR(layer(ones({0, 5, 2})), "no steps");
    CHECK_ERROR(layer(x.to(f64)), "f64", "f32");
    CHECK_ERROR(layer(x, ones({5, 3})), "h must be [1, 5, 3]");
    CHECK_ERROR(layer(x, full(5, 2)), "lengths come after");
    CHECK_ERROR(layer(x, {}, full(4, 2)), "lengths must be [5]");
    CHECK_ERROR(layer(x, {}, full(5, 5)), "[1, 4]", "5");
    CHECK_ERROR(layer(x, {}, full(5, 0)), "[1, 4]", "0");
    CHECK_ERROR(gru(x, {}, {}), "4 weights");
    CHECK_ERROR(nn::LSTM(2, 0), "LSTM", "positive");
    CHECK_ERROR(nn::LSTM(2, 3, {.num_layers = 0}), "num_layers");
    CHECK_ERROR(nn::LSTM(2, 3, {.dropout = 1.5}), "dropout", "1.5");
}

TEST_CASE("An embedding sums the gradients of repeated rows, and gives none to the padding row") {
    const Variable weight(tensor({5.f, 6.f, 7.f}, {3, 1}));
    const Tensor indices = tensor({2, 0, 2, 2}), upstream = tensor({1.f, 2.f, 3.f, 4.f}, {4, 1});
    const auto gradient = [&](const Tensor& rows) {
        return flatten(grad(rows, {weight}, {.grad_output = upstream})[0]);
    };
    CHECK_THAT(gradient(embedding(indices, weight)), equals(tensor({2.f, 0.f, 8.f})));
    CHECK_THAT(gradient(embedding(indices, weight, {.padding_idx = -1})), equals(tensor({2.f, 0.f, 0.f})));
    CHECK_THAT(embedding(indices, weight, {.padding_idx = 2}), equals(embedding(indices, weight)));
    CHECK_THAT(nn::Embedding(3, 2, {.padding_idx = 1})(tensor(1)), equals(zeros(2)));
    CHECK_ERROR(embedding(tensor({3}), weight), "embedding", "index 3", "size 3");
    CHECK_ERROR(embedding(tensor({-1}), weight), "index -1");
    CHECK_ERROR(embedding(tensor({1.f}), weight), "i64");
    CHECK_ERROR(nn::Embedding(3, 2, {.padding_idx = 3}), "padding_idx 3");
}

} // namespace
} // namespace reel::testing
