// What a training run counts, and how it is asked to stop.
#pragma once

#include "console.hpp"

#include <reel/core/state_archive.hpp>

#include <atomic>
#include <cmath>
#include <csignal>

namespace reel::cli {

struct Counts {
    int64_t epochs = 0, batches = 0, samples = 0;
    double train_seconds = 0, validate_seconds = 0;

    double seconds(const std::string& clock = "all") const {
        return clock == "all"        ? train_seconds + validate_seconds
               : clock == "validate" ? validate_seconds
                                     : train_seconds;
    }
    void exchange(StateArchive& archive) {
        archive.counter("epochs", epochs);
        archive.counter("batches", batches);
        archive.counter("samples", samples);
        archive("train_seconds", train_seconds);
        archive("validate_seconds", validate_seconds);
    }
};

/// What the log keeps from one run to the next.
struct History {
    Counts counts;
    double best_train = HUGE_VAL, best_validation = HUGE_VAL;

    void exchange(StateArchive& archive) {
        archive("counts", counts);
        archive("best_train", best_train);
        archive("best_validation", best_validation);
    }
};

/// What a checkpoint keeps besides.
struct RunState {
    Counts at_start, at_epoch, at_checkpoint;
    /// Of the epoch so far, summed over its samples.
    double loss_sum = 0;
    bool finished = false;
    /// The model as JSON.
    std::string model;

    void exchange(StateArchive& archive) {
        archive("at_start", at_start);
        archive("at_epoch", at_epoch);
        archive("at_checkpoint", at_checkpoint);
        archive("loss_sum", loss_sum);
        archive("finished", finished);
        archive("model", model);
    }
};

/// From `watch()` on, Ctrl-C, SIGTERM and SIGUSR1 only ask to stop. One that comes over a second after the first ends
/// the process.
class Interrupt {
public:
    static void watch() {
        struct sigaction action{};
        action.sa_handler = handle;
        action.sa_flags = SA_RESTART;
        for (const int number : {SIGINT, SIGTERM, SIGUSR1}) ::sigaction(number, &action, nullptr);
    }
    static bool requested() { return time_.load() > 0; }

private:
    static void handle(int number) {
        double first = 0;
        if (time_.compare_exchange_strong(first, now()) || now() - first < 1) return;
        std::signal(number, SIG_DFL);
        std::raise(number);
    }

    static inline std::atomic<double> time_ = 0;
};

} // namespace reel::cli
