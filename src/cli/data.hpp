// What the commands that run a model need from a spec's `data` and `provider`.
#pragma once

#include "node.hpp"

#include <reel/data/dataset.hpp>

namespace reel::cli {

/// One named array of each sample.
struct Source {
    std::string name;
    DType dtype;
    /// Without the batch. Images have their channels last.
    Shape shape;
    /// For labels, be they one-hot or whole numbers: the name of each class. Otherwise empty.
    Names classes = {};
    /// For the features of a table: the name of each.
    Names columns = {};
};

/// One list of suppliers, behind its section's provider.
struct DataSet {
    /// Empty, unless the section's `data` is a map of named lists.
    std::string name;
    /// A pass is an epoch. The batches are on the CPU and normalised, and a cursor over them can be checkpointed.
    data::Dataset<data::by_name> batches;
    std::vector<Source> sources;
    /// Of one pass.
    int64_t batch_count, sample_count;
};

/// How often the data will be gone through. It decides only what is worth computing ahead.
enum class Passes : std::uint8_t { one, many };

/// The data of an evaluated spec. Every section is normalised with the statistics of the training data.
class Data {
public:
    explicit Data(const Node& spec);

    /// `section` is train, validate, test or evaluate. There is at least one set, and none is empty. Shuffles take
    /// their seeds from `manual_seed`.
    std::vector<DataSet> open(const std::string& section, Passes passes = Passes::many);

private:
    struct State;
    std::shared_ptr<State> state_;
};

} // namespace reel::cli
