#include "../support/matchers.hpp"

#include <catch2/catch_template_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

namespace reel::testing {
namespace {

using Tensors = std::vector<Tensor>;

Tensors listed(const LSTMResult& result) { return {result.output, result.state.h, result.state.c}; }
Tensors listed(const GRUResult& result) { return {result.output, result.h}; }

/// On the CPU: the results of inference and of training, and the gradients of two passes.
Tensors everything_on(Device device, const auto& layer, const Tensor& values, const Tensor& lengths) {
    layer.to(device);
    const Variable x(values.to(device));
    Tensors found = [&] {
        const NoGrad no_grad;
        return listed(layer(x, {}, lengths));
    }();
    manual_seed(1);
    Tensor total = zeros({}, x.dtype(), device);
    for (const Tensor& result : listed(layer(x, {}, lengths))) {
        found.push_back(result.detach());
        total = total + sum(result * randn(result.shape(), x.dtype()).to(device));
    }
    std::vector<Variable> inputs = layer.parameters();
    inputs.push_back(x);
    for (int pass = 0; pass < 2; ++pass)
        for (const Tensor& gradient : grad(total, inputs, {.retain_graph = true})) found.push_back(gradient);
    for (Tensor& each : found) each = each.to(Device::cpu());
    return found;
}

TEMPLATE_TEST_CASE("Recurrent layers give on a GPU what they give on the CPU", "", nn::LSTM, nn::GRU) {
    struct Case {
        const char* way;
        int64_t steps, batch, hidden, shortest, longest;
        DType dtype = f32;
    };
    const auto [way, steps, batch, hidden, shortest, longest, dtype] =
        GENERATE(Case{"persistent", 6, 8, 128, 6, 6}, Case{"persistent, odd sizes", 7, 3, 37, 7, 7},
                 Case{"persistent in inference alone", 3, 2, 150, 3, 3}, Case{"standard", 3, 2, 200, 3, 3},
                 Case{"one step", 1, 5, 9, 1, 1}, Case{"f64", 5, 3, 9, 5, 5, f64}, Case{"lengths", 6, 19, 9, 1, 6},
                 Case{"all lengths short", 6, 5, 9, 1, 4}, Case{"equal short lengths", 6, 5, 9, 3, 3});
    const bool both_ways = GENERATE(false, true);
    CAPTURE(way, both_ways);
    manual_seed(0);
    const TestType layer(5, hidden, {.bias = steps != 7, .batch_first = true, .bidirectional = both_ways});
    layer.to(dtype);
    const Tensor lengths = randint(shortest, longest + 1, {batch});
    const Tensor padding = unsqueeze(arange(steps) >= unsqueeze(lengths, 1), 2);
    const Tensor x = masked_fill(randn({batch, steps, 5}, dtype), padding, nan);
    const Tensors expected = everything_on(Device::cpu(), layer, x, lengths);
    const Tensors found = everything_on(Device::cuda(), layer, x, lengths);
    for (size_t i = 0; i < expected.size(); ++i) {
        CAPTURE(i);
        CHECK_THAT(found[i], near(expected[i], dtype == f32 ? 2e-5 : 1e-12)); // TF32 would be far worse
    }
}

TEST_CASE("A recurrent layer refuses an input on another device") {
    const nn::LSTM layer(2, 3);
    CHECK_ERROR(layer(ones({4, 1, 2}, f32, Device::cuda())), "lstm", "cuda:0", "cpu");
    layer.to(Device::cuda());
    CHECK_ERROR(layer(ones({4, 1, 2})), "lstm", "cuda:0", "cpu");
}

} // namespace
} // namespace reel::testing
