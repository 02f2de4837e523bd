// The models of peers/other_models.json, whose steps are not just a classifier's: as in peers/torch_other_models.py.
#pragma once

#include "workloads.hpp"

#include <functional>

namespace workloads {

/// What one optimizer minimizes, given a batch.
struct Objective {
    nn::Sequential model;
    std::function<Tensor(const Tensor&, const Tensor&)> loss;
};

/// A step takes the objectives in turn.
struct Training {
    std::vector<Objective> objectives;
    std::vector<std::pair<Tensor, Tensor>> batches;

    void move_to(Device device) {
        for (const Objective& objective : objectives) objective.model.to(device);
        for (auto& [x, y] : batches) {
            x = x.to(device);
            y = y.to(device);
        }
    }
};

inline Training training_of(const Workload& workload) {
    const Workload model_alone{workload.model, {}, workload.regression};
    return {{{workload.model, [=](const Tensor& x, const Tensor& y) { return model_alone.loss(x, y); }}},
            workload.batches};
}

inline Tensor random_images(int64_t batch, int64_t channels, int64_t side) {
    return movedim(rand({batch, side, side, channels}), 3, 1);
}

/// Halves the image for each of the widths, then doubles it again by transposed convolutions.
inline Training build_autoencoder(const Json& spec) {
    const int64_t batch = spec.at("batch"), side = spec.at("side");
    const auto widths = spec.at("widths").get<std::vector<int64_t>>();
    nn::Sequential model;
    for (size_t i = 1; i < widths.size(); ++i)
        model.append(nn::Conv2d(widths[i - 1], widths[i], 4, 2, 1)).append(nn::ReLU());
    for (size_t i = widths.size() - 1; i > 0; --i) {
        model.append(nn::ConvTranspose2d(widths[i], widths[i - 1], 4, 2, 1));
        i > 1 ? model.append(nn::ReLU()) : model.append(nn::Sigmoid());
    }
    Training training{{{model, [=](const Tensor& x, const Tensor& y) { return mse_loss(model(x), y); }}}, {}};
    for (int i = 0; i < pool; ++i) {
        const Tensor images = random_images(batch, widths.at(0), side);
        training.batches.emplace_back(images, images);
    }
    return training;
}

/// MobileNet's blocks. One that widens also halves the image, except for the first.
inline Training build_separable(const Json& spec) {
    const int64_t side = spec.at("side");
    const auto widths = spec.at("widths").get<std::vector<int64_t>>();
    nn::Sequential model;
    const auto append = [&](const nn::Conv2d& convolution, int64_t outputs) {
        model.append(convolution).append(nn::BatchNorm2d(outputs)).append(nn::ReLU6());
    };
    append(nn::Conv2d(3, widths.at(0), 3, {.padding = 1, .bias = false}), widths[0]);
    for (size_t i = 1; i < widths.size(); ++i) {
        const int64_t inputs = widths[i - 1], stride = i > 1 && widths[i] != inputs ? 2 : 1;
        append(nn::Conv2d(inputs, inputs, 3, {.stride = stride, .padding = 1, .groups = inputs, .bias = false}),
               inputs);
        append(nn::Conv2d(inputs, widths[i], 1, {.bias = false}), widths[i]);
    }
    model.append(nn::AdaptiveAvgPool2d(1)).append(nn::Flatten()).append(nn::Dense(widths.back(), 10));
    return training_of(classifier(spec, model, {side, side, 3}));
}

/// A Wasserstein GAN with a gradient penalty: a step of the critic, then one of the generator.
inline Training build_gan(const Json& spec) {
    const int64_t batch = spec.at("batch"), side = spec.at("side"), channels = spec.at("channels");
    const int64_t width = spec.at("width"), latent = spec.at("latent"), small = side / 4;
    const nn::Sequential critic{nn::Conv2d(channels, width, 4, 2, 1),
                                nn::LeakyReLU(0.2),
                                nn::Conv2d(width, 2 * width, 4, 2, 1),
                                nn::LeakyReLU(0.2),
                                nn::Flatten(),
                                nn::Dense(2 * width * small * small, 1)};
    const nn::Sequential generator{nn::Dense(latent, 2 * width * small * small),
                                   nn::ReLU(),
                                   [=](const Tensor& x) { return reshape(x, {-1, 2 * width, small, small}); },
                                   nn::ConvTranspose2d(2 * width, width, 4, 2, 1),
                                   nn::ReLU(),
                                   nn::ConvTranspose2d(width, channels, 4, 2, 1),
                                   nn::Tanh()};
    const auto critic_loss = [=](const Tensor& real, const Tensor& noise) {
        const Tensor fake = detach(generator(noise));
        const Variable between(lerp(real, fake, rand({batch, 1, 1, 1}, f32, real.device())));
        const Tensor slope = grad(sum(critic(between)), {between}, {.create_graph = true})[0];
        return mean(critic(fake)) - mean(critic(real)) + 10 * mean(square(norm(flatten(slope, 1), 2, 1) - 1));
    };
    const auto generator_loss = [=](const Tensor&, const Tensor& noise) { return -mean(critic(generator(noise))); };
    Training training{{{critic, critic_loss}, {generator, generator_loss}}, {}};
    for (int i = 0; i < pool; ++i)
        training.batches.emplace_back(random_images(batch, channels, side), randn({batch, latent}));
    return training;
}

/// An LSTM with layer norm, written out of plain ops.
inline Training build_cell(const Json& spec) {
    const int64_t batch = spec.at("batch"), steps = spec.at("steps"), inputs = spec.at("inputs");
    const int64_t hidden = spec.at("hidden");
    const nn::Dense gates(inputs + hidden, 4 * hidden), head(hidden, 10);
    const nn::LayerNorm normalized(4 * hidden);
    const auto loss = [=](const Tensor& x, const Tensor& y) {
        Tensor h = zeros({batch, hidden}, f32, x.device()), c = h;
        std::vector<Tensor> outputs;
        for (const Tensor& x_t : unbind(x, 1)) {
            const std::vector<Tensor> parts = chunk(normalized(gates(cat({x_t, h}, 1))), 4, 1);
            c = sigmoid(parts[1]) * c + sigmoid(parts[0]) * tanh(parts[2]);
            h = sigmoid(parts[3]) * tanh(c);
            outputs.push_back(h);
        }
        return cross_entropy(flatten(head(stack(outputs, 1)), 0, 1), y);
    };
    Training training{{{{gates, normalized, head}, loss}}, {}};
    for (int i = 0; i < pool; ++i)
        training.batches.emplace_back(randn({batch, steps, inputs}), randint(10, {batch * steps}));
    return training;
}

/// REINFORCE on one episode, an action at a time. A batch is the first state, and how each action moves a state.
inline Training build_policy(const Json& spec) {
    const int64_t steps = spec.at("steps"), states = spec.at("states"), hidden = spec.at("hidden");
    const int64_t actions = spec.at("actions");
    const nn::Sequential policy{nn::Dense(states, hidden), nn::Tanh(), nn::Dense(hidden, hidden), nn::Tanh(),
                                nn::Dense(hidden, actions)};
    const auto loss = [=](Tensor state, const Tensor& moves) {
        std::vector<Tensor> chosen, rewards;
        for (int64_t t = 0; t < steps; ++t) {
            const Tensor log_odds = log_softmax(policy(state), 1);
            const Tensor action = multinomial(exp(detach(log_odds)), 1);
            chosen.push_back(gather(log_odds, 1, action));
            state = 0.9 * state + index_select(moves, 0, flatten(action));
            rewards.push_back(-mean(square(state)));
        }
        const Tensor returns = flip(cumsum(flip(stack(rewards), 0), 0), 0);
        return -mean(flatten(cat(chosen)) * (returns - mean(returns)) / (stddev(returns) + 1e-8));
    };
    Training training{{{policy, loss}}, {}};
    for (int i = 0; i < pool; ++i) training.batches.emplace_back(randn({1, states}), randn({actions, states}));
    return training;
}

/// Of any kind, those of workloads.hpp too.
inline Training build_training(const Json& spec) {
    const auto kind = spec.at("kind").get<std::string>();
    if (kind == "autoencoder") return build_autoencoder(spec);
    if (kind == "separable") return build_separable(spec);
    if (kind == "gan") return build_gan(spec);
    if (kind == "cell") return build_cell(spec);
    if (kind == "policy") return build_policy(spec);
    return training_of(build(spec));
}

} // namespace workloads
