// Trains a network to read handwritten digits.
#include "classifier.hpp"
#include "models/lenet.hpp"

using namespace reel;

nn::Sequential three_layers() {
    return {nn::Flatten(), nn::Dense(784, 256), nn::ReLU(), nn::Dense(256, 128), nn::ReLU(), nn::Dense(128, 10)};
}

/// Images of [28, 28] bytes become one channel of numbers between 0 and 1.
std::tuple<Tensor, Tensor> scale_pixels(Tensor images, Tensor labels) { return {unsqueeze(images, 1) / 255, labels}; }

int main(int argc, char** argv) {
    std::string folder = "data/mnist", model = "mlp";
    std::optional<int> epochs;

    CLI::App app("Trains a network to read handwritten digits.");
    app.option_defaults()->always_capture_default();
    app.add_option("--data", folder, "The folder of MNIST's four files");
    app.add_option("--model", model, "Three dense layers, or LeNet")->check(CLI::IsMember({"mlp", "cnn"}));
    app.add_option("--epochs", epochs, "Passes over the training set: 5 for mlp and 3 for cnn unless given")
        ->check(CLI::Range(0, 1'000'000));

    return run_training(app, argc, argv, [&](const RunOptions& options) {
        const data::Mnist mnist = data::mnist(folder);
        train_and_test({.model = model == "cnn" ? models::lenet() : three_layers(),
                        .train = mnist.train.shuffle(60'000).batch(64).map(scale_pixels),
                        .test = mnist.test.batch(500).map(scale_pixels),
                        .epochs = epochs.value_or(model == "cnn" ? 3 : 5),
                        // Smaller steps in each epoch let the weights settle.
                        .rate = optim::step_lr(1, 0.8)},
                       options);
    });
}
