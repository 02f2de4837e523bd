// From a spec's files to one tree of values.
#pragma once

#include "node.hpp"

namespace reel::cli {

/// The file with its includes merged in, and then each `key.path=value` of `overrides`. The sections have their short
/// names: train, validate, test, evaluate.
Node load_spec(const std::string& path, const Names& overrides);

/// The same with its expressions evaluated, but for those of `model` and `templates`, which depend on loops. Suppliers
/// and hooks have lost their `when`, and are gone if it was false.
Node evaluate_spec(const Node& spec);

} // namespace reel::cli
