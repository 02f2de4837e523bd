// Trains and tests a model that sorts images into classes.
#pragma once

#include "progress_bar.hpp"
#include "training_run.hpp"

#include <iomanip>

struct ClassifierTask {
    reel::nn::Sequential model;
    /// Batches of inputs and labels. Under mpirun, the ranks share each.
    reel::data::Dataset<2> train, test;
    int epochs;
    /// The rate after so many epochs. Adam's 1e-3 is its peak.
    reel::optim::Curve rate;
};

/// Compressed files do not tell their length.
inline int64_t count_of(const reel::data::Dataset<2>& batches) {
    if (batches.cardinality() != reel::data::unknown) return batches.cardinality();
    return batches.reduce(int64_t{0},
                          [](int64_t count, const reel::Tensor&, const reel::Tensor&) { return count + 1; });
}

inline double test_accuracy(const ClassifierTask& task, reel::Device device) {
    const reel::NoGrad no_grad;
    task.model.eval();
    reel::metrics::Accuracy accuracy;
    for (auto [x, y] : reel::distributed::shard(task.test)) accuracy.update(task.model(x.to(device)), y.to(device));
    task.model.train();
    return reel::distributed::combined(accuracy).value();
}

/// Saves the run after each epoch. With a log, it also tests after each.
inline void train_and_test(const ClassifierTask& task, const RunOptions& options) {
    using namespace reel;
    const Device device = options.device();
    task.model.to(device);
    const distributed::DataParallel parallel(task.model);
    const auto train = distributed::shard(task.train);
    optim::Adam adam(task.model.parameters(), {.lr = 1e-3});
    optim::Schedule schedule(adam, task.rate);
    const int64_t batches = count_of(train);
    int epoch = 0;

    const io::Checkpoint state{
        {"model", task.model}, {"optimizer", adam}, {"schedule", schedule}, {"data", train}, {"epoch", epoch}};
    if (options.resume(state)) std::cout << "resumed after epoch " << epoch << '\n';

    while (epoch < task.epochs) {
        int64_t step = epoch * batches;
        ProgressBar progress(++epoch, task.epochs, batches);
        for (auto [x, y] : train) {
            const Tensor loss = cross_entropy(task.model(x.to(device)), y.to(device));
            adam.minimize(loss);
            progress.step(loss, x.size(0));
            if (options.log) options.log->scalar("train/loss", loss, ++step);
        }
        if (options.log) {
            options.log->scalar("test/accuracy", test_accuracy(task, device), step);
            options.log->parameters(task.model, step);
        }
        schedule.step();
        options.save(state);
    }
    std::cout << "test accuracy: " << std::fixed << std::setprecision(4) << test_accuracy(task, device) << '\n';
}
