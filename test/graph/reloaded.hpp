#pragma once

#include "../io/files.hpp"

#include <reel/reel.hpp>

namespace reel::testing {

inline Graph reloaded(const Graph& graph, const nn::Module& names = {}) {
    const TemporaryFolder folder;
    io::save(folder / "graph", graph, names);
    return io::load_graph(folder / "graph");
}

} // namespace reel::testing
