// What the programs that train a model share: their options, and their main function.
#pragma once

#include <reel/maybe_distributed.hpp>
#include <reel/reel.hpp>

#include <CLI/CLI.hpp>

#include <cstdio>
#include <iostream>
#include <optional>

struct RunOptions {
    uint64_t seed = 0;
    std::string device_name = "cpu";
    /// Empty for a run that saves nothing.
    std::string checkpoint;
    /// Empty without --logdir.
    std::optional<reel::summary::Writer> log;

    reel::Device device() const {
        return device_name == "cuda" ? reel::distributed::Group().gpu() : reel::Device::cpu();
    }

    /// Says whether there was a checkpoint to go on from.
    bool resume(const reel::io::Checkpoint& state) const { return !checkpoint.empty() && state.resume(checkpoint); }
    void save(const reel::io::Checkpoint& state) const {
        if (!checkpoint.empty()) state.save(checkpoint);
    }
};

/// Adds the shared options to a program's own, parses them all, and calls `train(options)`. Gives the exit code.
int run_training(CLI::App& app, int argc, char** argv, const auto& train) {
    RunOptions options;
    app.option_defaults()->always_capture_default();
    app.add_option("--seed", options.seed, "Decides the initial weights and all that is random");
    app.add_option("--device", options.device_name, "Where to train")->check(CLI::IsMember({"cpu", "cuda"}));
    app.add_option("--checkpoint", options.checkpoint, "A file to save the run in, and to resume from if it exists");
    std::string logdir;
    app.add_option("--logdir", logdir, "A folder to log the run in, for TensorBoard");
    CLI11_PARSE(app, argc, argv);

    try {
        // Under mpirun, rank 0 speaks for all.
        if (reel::distributed::Group().rank() > 0 && !std::freopen("/dev/null", "w", stdout)) return 1;
        std::cout << reel::build_info() << '\n';
        reel::manual_seed(options.seed);
        if (!logdir.empty()) options.log.emplace(logdir);
        train(options);
        if (options.log) options.log->close();
    } catch (const std::exception& error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
    return 0;
}
