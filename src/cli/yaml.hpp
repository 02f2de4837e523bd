#pragma once

#include "node.hpp"

namespace reel::cli {

/// One document of YAML or JSON, with its aliases and merge keys expanded.
Node read_yaml(const std::string& path);
/// The same for text that is no file. All of its values have that place.
Node parse_yaml(const std::string& text, const Place& place);

} // namespace reel::cli
