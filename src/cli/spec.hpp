// From a spec's files to one tree of values.
#pragma once

#include "node.hpp"

namespace reel::cli {

inline const Names data_sections = {"train", "validate", "test", "evaluate"};

inline const Names layer_types = {"activation",  "batch_normalization",
                                  "convolution", "dense",
                                  "dropout",     "embedding",
                                  "expand",      "flatten",
                                  "input",       "merge",
                                  "output",      "parallel",
                                  "pool",        "recurrent",
                                  "repeat",      "reuse",
                                  "squeeze",     "transpose"};

/// The file with its includes merged in, and then each `key.path=value` of `overrides`. The sections have their short
/// names: train, validate, test, evaluate.
Node load_spec(const std::string& path, const Names& overrides);

/// The same with its expressions evaluated. Suppliers and hooks have lost their `when`, and are gone if it was false.
///
/// The model is unrolled. Each of its entries has the layer's type as its first key, then `name`, and perhaps `inputs`,
/// `freeze` and `sink`. `parallel` holds a list of such entries, and so does `group`: a loop or template with a name.
Node evaluate_spec(const Node& spec);

} // namespace reel::cli
