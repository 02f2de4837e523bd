// A run with every kind of state, which goes on from its checkpoint if there is one. check_resume.py kills it.
#include <reel/reel.hpp>

using namespace reel;

int main(int, char** argv) try {
    const std::string path = argv[1];
    const int64_t period = std::stoi(argv[2]), steps = 60;
    const auto jitter = [](const Tensor& x, const Tensor& y) { return std::tuple{x + 0.1 * randn(x.shape()), y}; };
    const Tensor inputs = randn({90, 6});
    const auto examples = data::from_tensor_slices(inputs, argmax(slice(inputs, 1, 0, 3), 1));
    auto cursor = examples.shuffle(40).map(jitter, {.parallel = 2}).batch(8).prefetch(2).cursor();
    const auto by_epoch = examples.shuffle(90).batch(30);

    const nn::Sequential model{nn::Dense(6, 16), nn::BatchNorm1d(16), nn::ReLU(), nn::Dropout(0.3), nn::Dense(16, 3)};
    optim::AdamW adam(model.parameters(), {.lr = 0.05, .amsgrad = true});
    optim::Schedule schedule(adam, optim::one_cycle_lr(steps));
    optim::ReduceLROnPlateau plateau(adam, {.factor = 0.9, .patience = 1});
    optim::MovingAverage average(model.parameters(), {.decay = 0.9});
    metrics::Mean mean_loss;
    metrics::Accuracy accuracy;
    Generator noise(5);
    int64_t step = 0;
    std::vector<float> losses;

    const io::Checkpoint checkpoint{{"model", model},       {"optimizer", adam},  {"schedule", schedule},
                                    {"plateau", plateau},   {"average", average}, {"data", cursor},
                                    {"by_epoch", by_epoch}, {"loss", mean_loss},  {"accuracy", accuracy},
                                    {"noise", noise},       {"step", step},       {"losses", losses}};
    checkpoint.resume(path);
    const auto learn = [&](const Tensor& x, const Tensor& y) {
        const Tensor scores = model(x + 0.1 * randn(x.shape(), noise)), loss = cross_entropy(scores, y);
        adam.minimize(loss);
        average.update();
        mean_loss.update(loss, x.size(0));
        accuracy.update(scores, y);
        losses.push_back(loss.item<float>());
    };
    while (step < steps) {
        if (const auto batch = cursor.next()) {
            std::apply(learn, *batch);
        } else {
            cursor.restart();
            for (const auto& [x, y] : by_epoch) learn(x, y);
            // A stage that is made anew takes its seed from the global stream.
            for (const auto& [x, y] : examples.batch(45).map(jitter)) learn(x, y);
        }
        schedule.step();
        plateau.step(losses.back());
        if (++step % period == 0) checkpoint.save(path);
        std::cout << step << '\n' << std::flush;
        std::cin.get(); // lets the caller hold the run at a step
    }
    cursor.restart(); // how much a position holds depends on how far the reading was ahead
    checkpoint.save(path);
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
