// The attention kernels against the CPU's, over several tiles and at each kind of width.
#include "../support/matchers.hpp"

#include <catch2/generators/catch_generators.hpp>

using namespace reel;
using namespace reel::testing;

namespace {

/// The result and its gradients, on the CPU. `f` takes the inputs on `device`.
std::vector<Tensor> on(Device device, std::vector<Tensor> inputs, const auto& f) {
    for (Tensor& x : inputs) x = Variable(x.to(device));
    manual_seed(3);
    const Tensor y = f(inputs, device);
    auto all = grad(y, inputs, {.grad_output = randn(y.shape(), y.dtype()).to(device)});
    all.push_back(y);
    for (Tensor& x : all) x = x.detach().to(Device::cpu());
    return all;
}

void check_as_on_cpu(const std::vector<Tensor>& inputs, const auto& f) {
    const auto expected = on(Device::cpu(), inputs, f), first = on(Device::cuda(), inputs, f),
               second = on(Device::cuda(), inputs, f);
    for (size_t i = 0; i < expected.size(); ++i) {
        CHECK_THAT(first[i], near(expected[i], inputs[0].dtype() == f32 ? 2e-5 : 1e-12));
        CHECK_THAT(second[i], equals(first[i]));
    }
}

} // namespace

TEST_CASE("attention on a GPU, over several tiles") {
    const auto [queries, keys] =
        GENERATE(std::pair{128, 128}, std::pair{70, 150}, std::pair{150, 70}, std::pair{1, 131});
    const bool causal = GENERATE(false, true);
    const Tensor mask = GENERATE(false, true) ? Tensor() : causal ? randn({queries, keys}) : rand({2, 1, keys}) < 0.7;
    check_as_on_cpu({randn({2, queries, 20}), randn({2, keys, 20}), randn({2, keys, 7})}, [&](auto& x, Device device) {
        return scaled_dot_product_attention(x[0], x[1], x[2], mask.defined() ? mask.to(device) : mask, 0, causal);
    });
}

TEST_CASE("attention on a GPU, for narrow and wide heads") {
    const auto [features, dtype] = GENERATE(std::pair{64, f32}, std::pair{128, f32}, std::pair{255, f32},
                                            std::pair{400, f32}, std::pair{24, f64}, std::pair{128, f64});
    check_as_on_cpu({randn({1, 70, 3 * features}, dtype)},
                    [&](auto& x, Device) { return self_attention(x[0], 1, {.is_causal = true}); });
}

TEST_CASE("attention on a GPU drops the weights that the CPU drops") {
    const bool composed = GENERATE(false, true);
    check_as_on_cpu({randn({2, 67, 48})}, [&](auto& x, Device device) {
        return self_attention(x[0], 2, {composed ? Tensor(Variable(zeros({}, f32, device))) : Tensor(), 0.3, true});
    });
}

TEST_CASE("on a GPU too, a query that sees no key gives zeros and a NaN spreads") {
    Tensor q = randn({3, 4});
    q.set({2, 0}, std::numeric_limits<double>::quiet_NaN());
    const Tensor k = randn({67, 4}).to(Device::cuda()), seen = unsqueeze(arange(3) != 1, 1).to(Device::cuda());
    const Tensor y = scaled_dot_product_attention(q.to(Device::cuda()), k, k, seen).to(Device::cpu());
    CHECK_THAT(y[1], equals(zeros(4)));
    CHECK_THAT(any(isnan(y), 1), equals(arange(3) == 2));
}
