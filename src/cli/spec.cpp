#include "spec.hpp"

#include "commands.hpp"

namespace reel::cli {

Node open_spec(const Options& options) { throw Error(options.spec + ": cannot read specs"); }
void run_dump(const Options& options, bool) { open_spec(options); }

} // namespace reel::cli
