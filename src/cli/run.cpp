#include "commands.hpp"

namespace reel::cli {

void run_build(const Options& options, bool) { open_spec(options); }
bool run_train(const Options& options) { return open_spec(options).given(); }
void run_test(const Options& options) { open_spec(options); }
void run_evaluate(const Options& options) { open_spec(options); }
void run_export(const Options& options, const std::string&, const std::string&) { open_spec(options); }

} // namespace reel::cli
