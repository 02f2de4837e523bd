// A file that a spec names by `path`, `url` and `checksum`.
#pragma once

#include "node.hpp"

namespace reel::cli {

/// A bare text is the path. The result may have the keys of a package, and `others`.
Node package_of(const Node& node, Names others = {}, const Names& lacking = {});

/// The last part of the package's `url`, without its query; empty if it has none.
std::string remote_name(const Node& package);

/// The path of the package's file, which has passed its checksum. It is downloaded if it is missing or does not pass.
std::string fetched(const Node& package);

} // namespace reel::cli
