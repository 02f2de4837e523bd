// The smallest training loop. The targets are noise, so the network learns little but their mean, and the loss falls to
// about their variance. Usage: mlp [--logdir DIR] [--device cpu|cuda]
#include <reel/reel.hpp>

#include <iostream>
#include <optional>

using namespace reel;

int main(int argc, char** argv) try {
    std::optional<summary::Writer> log;
    Device device;
    for (int i = 1; i < argc; i += 2) {
        const std::string option = argv[i], value = i + 1 < argc ? argv[i + 1] : "";
        if (option == "--logdir" && !value.empty())
            log.emplace(value);
        else if (option == "--device" && (value == "cpu" || value == "cuda"))
            device = value == "cuda" ? Device::cuda() : Device::cpu();
        else
            throw Error("usage: mlp [--logdir DIR] [--device cpu|cuda]");
    }
    std::cout << build_info() << '\n';

    const Tensor inputs = rand({100, 2}, f32, device), targets = rand({100, 1}, f32, device);
    // One element that holds all 100 pairs, so a batch has the shape [16, 100, 2].
    const auto batches = data::from_tensors(inputs, targets).repeat().batch(16);

    nn::Sequential model{nn::Dense(2, 8), nn::Tanh(), nn::Dense(8, 8), nn::Tanh(), nn::Dense(8, 1), nn::Tanh()};
    model.to(device);
    optim::Adam adam(model.parameters(), {.lr = 0.01});

    int step = 0;
    for (auto [x, y] : batches.take(100)) {
        const Tensor loss = mse_loss(model(x), y);
        adam.minimize(loss);
        ++step;
        if (log) log->scalar("train/loss", loss, step);
        if (step == 1 || step % 10 == 0) std::cout << "step " << step << ": loss " << loss.item<float>() << '\n';
    }
    std::cout << "variance of the targets: " << mean(pow(targets - mean(targets), 2)).item<float>() << '\n';
} catch (const Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
