// Trains a three-layer network to read handwritten digits.
#include "progress_bar.hpp"

#include <reel/reel.hpp>

#include <CLI/CLI.hpp>

#include <iomanip>
#include <iostream>

using namespace reel;

/// Images of [28, 28] bytes become rows of 784 numbers between 0 and 1.
std::tuple<Tensor, Tensor> scale_pixels(Tensor images, Tensor labels) { return {flatten(images, 1) / 255, labels}; }

double accuracy(const nn::Sequential& model, const data::Dataset<2>& examples) {
    const NoGrad no_grad;
    double correct = 0;
    for (auto [x, y] : examples.batch(500).map(scale_pixels)) correct += sum(argmax(model(x), 1) == y).item<double>();
    return correct / examples.cardinality();
}

void train_and_test(const std::string& folder, int epochs) {
    const data::Mnist mnist = data::mnist(folder);
    const auto batches = mnist.train.shuffle(60'000).batch(64).map(scale_pixels);

    nn::Sequential model{nn::Dense(784, 256), nn::ReLU(), nn::Dense(256, 128), nn::ReLU(), nn::Dense(128, 10)};
    optim::Adam adam(model.parameters(), {.lr = 1e-3});

    for (int epoch = 1; epoch <= epochs; ++epoch) {
        ProgressBar progress(epoch, epochs, batches.cardinality());
        for (auto [x, y] : batches) {
            const Tensor loss = cross_entropy(model(x), y);
            adam.minimize(loss);
            progress.step(loss.item<double>(), x.size(0));
        }
        adam.set_lr(0.8 * adam.lr()); // smaller steps let the weights settle
    }
    std::cout << "test accuracy: " << std::fixed << std::setprecision(4) << accuracy(model, mnist.test) << '\n';
}

int main(int argc, char** argv) {
    std::string folder = "data/mnist";
    int epochs = 5;
    uint64_t seed = 0;

    CLI::App app("Trains a three-layer network to read handwritten digits.");
    app.option_defaults()->always_capture_default();
    app.add_option("--data", folder, "The folder of MNIST's four files");
    app.add_option("--epochs", epochs, "Passes over the training set")->check(CLI::Range(0, 1'000'000));
    app.add_option("--seed", seed, "Decides the initial weights and the order of the images");
    CLI11_PARSE(app, argc, argv);

    try {
        std::cout << build_info() << '\n';
        manual_seed(seed);
        train_and_test(folder, epochs);
    } catch (const Error& error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
}
