// Fits a small network to a noisy curve. With --logdir DIR, `tensorboard --logdir DIR` shows how that went.
#include <reel/reel.hpp>

#include <CLI/CLI.hpp>

#include <iostream>

using namespace reel;

/// The noise is uniform in [-noise, noise].
constexpr double noise = 0.1, noise_variance = noise * noise / 3, rate = 5;

struct Points {
    Tensor x, y;

    explicit Points(Device device)
        : x(rand({1000, 1}, f32, device)), y(sin(x) * cos(x) + noise * (2 * rand_like(x) - 1)) {}
};

struct Layer {
    std::string name;
    Variable weights, biases;

    Layer(std::string scope, int64_t inputs, int64_t outputs)
        : name(std::move(scope)), weights(randn({inputs, outputs})), biases(zeros({outputs})) {}

    Tensor operator()(const Tensor& x) const {
        const NameScope scope(name);
        return sigmoid(matmul(x, weights) + biases);
    }
};

void fit(const std::string& logdir, int64_t steps, Device device) {
    const Points training(device), validation(device);
    const Layer layers[] = {{"layer2", 1, 5}, {"layer3", 5, 2}, {"layer4", 2, 1}};

    std::vector<Variable> parameters;
    summary::Collection histograms;
    histograms.histogram("targets", [&] { return training.y; });
    for (const Layer& layer : layers) {
        parameters.insert(parameters.end(), {layer.weights, layer.biases});
        const NameScope scope(layer.name);
        histograms.histogram("weights", layer.weights);
        histograms.histogram("biases", layer.biases);
    }
    for (const Variable& parameter : parameters) parameter.to(device);
    optim::SGD sgd(parameters, {.lr = rate});

    const auto cost_of = [&](Tensor x, Tensor y) {
        for (const Layer& layer : layers) x = layer(x);
        const NameScope scope("cost");
        return mse_loss(x, y);
    };
    const auto descend = [&](Tensor x, Tensor y) {
        Tensor cost = cost_of(x, y);
        const NameScope scope("train");
        sgd.minimize(cost);
        return cost;
    };
    const auto train = trace(descend, {.inputs = {"x", "y"}, .outputs = {"result"}});

    // Two runs with the same tag share a chart.
    summary::Writer training_log(logdir + "/train"), validation_log(logdir + "/validation");
    training_log.hparams({{"rate", rate}, {"steps", steps}, {"noise", noise}});
    training_log.graph(train, training.x, training.y);
    for (int64_t step = 0; step < steps; ++step) {
        if (step % 100 == 0) {
            training_log.write(histograms, step);
            validation_log.scalar("cost", cost_of(validation.x, validation.y), step);
        }
        training_log.scalar("cost", train(training.x, training.y), step);
    }
    // Unlike the destructors, these throw if the disk is full.
    training_log.close();
    validation_log.close();

    std::cout << "variance of the noise: " << noise_variance << '\n';
    std::cout << "validation cost: " << cost_of(validation.x, validation.y).item<double>() << '\n';
    std::cout << "training cost: " << cost_of(training.x, training.y).item<double>() << '\n';
}

int main(int argc, char** argv) try {
    std::string logdir = "runs/curve_fit", device = "cpu";
    int64_t steps = 20'000;
    uint64_t seed = 0;
    CLI::App app("Fits a 1-5-2-1 network of sigmoids to sin(x) cos(x) and noise, and logs the run for TensorBoard.");
    app.option_defaults()->always_capture_default();
    app.add_option("--logdir", logdir, "Gets the runs train and validation");
    app.add_option("--steps", steps, "Steps of gradient descent")->check(CLI::NonNegativeNumber);
    app.add_option("--seed", seed, "Decides the points and the initial weights");
    app.add_option("--device", device, "Where to train")->check(CLI::IsMember({"cpu", "cuda"}));
    CLI11_PARSE(app, argc, argv);

    manual_seed(seed);
    fit(logdir, steps, device == "cuda" ? Device::cuda() : Device::cpu());
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
