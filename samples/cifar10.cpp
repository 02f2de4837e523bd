// Trains a small residual network on CIFAR-10.
#include "classifier.hpp"
#include "models/resnet.hpp"

using namespace reel;

/// Shifts each image of a batch by up to four pixels, and mirrors half of them.
std::tuple<Tensor, Tensor> augment(Tensor images, Tensor labels) {
    return {image::random_flip_left_right(image::random_crop(image::pad(images, 4), 32, 32)), labels};
}

std::tuple<Tensor, Tensor> standardize(Tensor images, Tensor labels) { return {(images / 255 - 0.47) / 0.25, labels}; }

int main(int argc, char** argv) {
    std::string folder = "data/cifar10";
    int epochs = 10;
    bool augments = false;

    CLI::App app("Trains a small residual network on CIFAR-10.");
    app.option_defaults()->always_capture_default();
    app.add_option("--data", folder, "The folder of the binary release");
    app.add_option("--epochs", epochs, "Passes over the training set")->check(CLI::Range(0, 1'000'000));
    app.add_flag("--augment", augments, "Shifts and mirrors the training images at random");

    return run_training(app, argc, argv, [&](const RunOptions& options) {
        const data::Cifar10 cifar = data::cifar10(folder);
        auto batches = cifar.train.shuffle(50'000).batch(64);
        if (augments) batches = batches.map(augment);
        train_and_test({.model = models::resnet(),
                        .train = batches.map(standardize),
                        .test = cifar.test.batch(200).map(standardize),
                        .epochs = epochs,
                        // It does not depend on --epochs, so a finished run can be resumed for more.
                        .rate = optim::lambda_lr([](int64_t epoch) { return 1 / (1 + epoch * epoch / 30.); })},
                       options);
    });
}
