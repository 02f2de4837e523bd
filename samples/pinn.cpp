// A physics-informed network. It solves the heat equation u_t = 0.1 u_xx on a rod with cold ends, for x and t in [0,
// 1], from the equation alone: the loss is made of the network's own first and second derivatives.
#include <reel/reel.hpp>

#include <CLI/CLI.hpp>

#include <cmath>
#include <cstdio>
#include <numbers>
#include <optional>

using namespace reel;

namespace {

constexpr double pi = std::numbers::pi, diffusivity = 0.1;

Tensor initial_heat(const Tensor& x) { return sin(pi * x) + sin(2 * pi * x) / 2; }

/// Only to check the result: each sine decays at its own rate.
Tensor exact_heat(const Tensor& x, const Tensor& t) {
    const Tensor decay = exp(-diffusivity * pi * pi * t);
    return decay * sin(pi * x) + pow(decay, 4) * sin(2 * pi * x) / 2;
}

struct Heat : nn::Module {
    nn::Sequential net = add("net", nn::Sequential{nn::Dense(2, 32), nn::Tanh(), nn::Dense(32, 32), nn::Tanh(),
                                                   nn::Dense(32, 32), nn::Tanh(), nn::Dense(32, 1)});

    /// The factor is zero at the start and at both ends, so those conditions hold whatever the network gives.
    Tensor operator()(const Tensor& x, const Tensor& t) const {
        const Tensor points = 2 * stack({x, t}, 1) - 1;
        return initial_heat(x) + 4 * t * x * (1 - x) * flatten(net(points));
    }
};

/// Each element of `u` depends on one element of `along`, so the gradient of the sum holds all the derivatives.
Tensor derivative(const Tensor& u, const Variable& along) { return grad(sum(u), {along}, {.create_graph = true})[0]; }

} // namespace

int main(int argc, char** argv) try {
    int steps = 4000;
    uint64_t seed = 0;
    std::string logdir, device_name = "cpu";
    CLI::App options("Solves the heat equation with a network, and compares it with the exact solution.");
    options.add_option("--steps", steps, "Training steps")->check(CLI::PositiveNumber)->capture_default_str();
    options.add_option("--seed", seed, "Random seed")->capture_default_str();
    options.add_option("--logdir", logdir, "A folder to log the run in, for TensorBoard");
    options.add_option("--device", device_name, "Where to train")->check(CLI::IsMember({"cpu", "cuda"}));
    CLI11_PARSE(options, argc, argv);
    const Device device = device_name == "cuda" ? Device::cuda() : Device::cpu();
    std::optional<summary::Writer> log;
    if (!logdir.empty()) log.emplace(logdir);

    manual_seed(seed);
    const Heat heat;
    heat.to(device);
    optim::Adam adam(heat.parameters());
    for (int step = 1; step <= steps; ++step) {
        const Variable x(rand(128, f32, device)), t(rand(128, f32, device));
        const Tensor u = heat(x, t);
        const Tensor loss = mse_loss(derivative(u, t), diffusivity * derivative(derivative(u, x), x));
        adam.set_lr(1e-2 * std::pow(1e-2, static_cast<double>(step) / steps));
        adam.minimize(loss);
        if (log) log->scalar("train/loss", loss, step);
        if (step == 1 || step % 500 == 0) std::printf("step %d: squared residual %.2e\n", step, loss.item<double>());
    }

    const NoGrad guard;
    for (const float time : {0.1F, 0.5F, 1.F})
        for (const float place : {0.25F, 0.5F, 0.75F}) {
            const Tensor x = tensor({place}).to(device), t = tensor({time}).to(device);
            std::printf("u(%.2f, %.2f) = %.5f   exact %.5f\n", place, time, heat(x, t).item<double>(),
                        exact_heat(x, t).item<double>());
        }
    const auto grid = meshgrid({linspace(0, 1, 101), linspace(0, 1, 101)});
    const Tensor x = flatten(grid[0]).to(device), t = flatten(grid[1]).to(device);
    if (log) log->image("heat", reshape(heat(x, t), {101, 101}), steps, {.normalize = true});
    const auto error = max(abs(heat(x, t) - exact_heat(x, t))).item<double>();
    std::printf("largest error: %.2e\n", error);
    return error < 5e-3 ? 0 : 1;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
