#include "data.hpp"

#include "commands.hpp"

namespace reel::cli {

struct Data::State {
    Node spec;
};

Data::Data(const Node& spec) : state_(std::make_shared<State>(State{spec})) {}

std::vector<DataSet> Data::open(const std::string& section) { state_->spec[section].fail("there is no supplier"); }

void run_data(const Options& options, const DataOptions&) { throw Error(options.spec + ": there is no supplier"); }

} // namespace reel::cli
