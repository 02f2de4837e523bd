// What training shares with the other commands that run a model.
#pragma once

#include "commands.hpp"
#include "model.hpp"

namespace reel::cli {

/// The value of an option, whose errors name it.
Node argument(const std::string& option, const std::string& value);
/// That of `--device`, or else of `settings.backend`.
Device device_of(const Options& options, const Node& spec);
/// Throws if it is missing.
Node section_of(const Node& spec, const std::string& name);

/// Where a section's weights are read and written. Those that it does not name are null.
struct WeightFiles {
    WeightFiles(const Node& spec, const std::string& section);

    Node initial, best, last;
    bool must_exist = false;
};

/// Those that `section` reads, or else the ones that training writes.
Node trained_weights(const Node& spec, const std::string& section);
/// From a file of weights or a checkpoint.
void load_weights(const Node& file, const Model& model);
/// Makes the folder of a file that will be written, so that a wrong path is an error before the work and not after it.
std::string prepared(const Node& file);

struct Hooks {
    Hooks(const Node& spec, const std::string& section);

    /// Null unless a table of the classes is asked for.
    Node class_table;
    std::vector<Node> destinations;
};

} // namespace reel::cli
