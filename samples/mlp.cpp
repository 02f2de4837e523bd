// The smallest training loop. The targets are noise, so the network learns little but their mean, and the loss falls to
// about their variance. Usage: mlp [--logdir DIR]
#include <reel/reel.hpp>

#include <iostream>
#include <optional>

using namespace reel;

int main(int argc, char** argv) try {
    std::optional<summary::Writer> log;
    if (argc == 3 && argv[1] == std::string("--logdir")) log.emplace(argv[2]);
    if (argc > 1 && !log) throw Error("usage: mlp [--logdir DIR]");
    std::cout << build_info() << '\n';

    const Tensor inputs = rand({100, 2}), targets = rand({100, 1});
    // One element that holds all 100 pairs, so a batch has the shape [16, 100, 2].
    const auto batches = data::from_tensors(inputs, targets).repeat().batch(16);

    nn::Sequential model{nn::Dense(2, 8), nn::Tanh(), nn::Dense(8, 8), nn::Tanh(), nn::Dense(8, 1), nn::Tanh()};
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
