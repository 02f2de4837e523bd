// The subcommands. Each throws if it fails.
#pragma once

#include "node.hpp"

namespace reel::cli {

struct Options {
    std::string spec;
    /// Those of `--set`.
    Names overrides;
    /// Empty to leave it to the spec.
    std::string device;
};

struct DataOptions {
    /// A section; empty for the first that has data.
    std::string target;
    /// How many samples are shown.
    int64_t samples = 1;
    bool full = false;
    std::string png;
};

/// The spec, loaded and evaluated. It also seeds the random numbers with `settings.seed`.
Node open_spec(const Options& options);

void run_data(const Options& options, const DataOptions& data);
void run_dump(const Options& options, bool unevaluated);
void run_build(const Options& options, bool bare);
/// False if a signal ended it early.
bool run_train(const Options& options, bool restart);
void run_test(const Options& options);
void run_evaluate(const Options& options);
void run_export(const Options& options, const std::string& path, const std::string& weights);

} // namespace reel::cli
