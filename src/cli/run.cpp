#include "commands.hpp"
#include "spec.hpp"

#include <reel/ops/generator.hpp>

namespace reel::cli {

Node open_spec(const Options& options) {
    Node spec = evaluate_spec(load_spec(options.spec, options.overrides));
    manual_seed(spec["settings"]["seed"].integer_or(0, 0));
    return spec;
}

void run_build(const Options& options, bool) { open_spec(options); }
bool run_train(const Options& options, bool) { return open_spec(options).given(); }
void run_test(const Options& options) { open_spec(options); }
void run_evaluate(const Options& options) { open_spec(options); }
void run_export(const Options& options, const std::string&, const std::string&) { open_spec(options); }

} // namespace reel::cli
