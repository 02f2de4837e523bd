// A graph and its state in one file, which runs without the code that made it. See docs/saved-graphs.md.
#pragma once

#include <reel/graph/graph.hpp>
#include <reel/io/path.hpp>
#include <reel/nn/module.hpp>
#include <reel/optim/optimizer.hpp>

namespace reel::io {

/// With the present state of the variables, buffers, generators and optimizers that it uses. Atomic and durable.
void save(const Path& path, const Graph& graph);
/// The same, and the variables and buffers of `model` keep their names.
void save(const Path& path, const Graph& graph, const nn::Module& model);

/// The graph has state of its own. A header-only program that calls this compiles the kernels of all ops.
[[nodiscard]] Graph load_graph(const Path& path);

/// Handles to the variables and buffers that a graph uses. One that was saved with no name is "variables.0", and so on.
[[nodiscard]] nn::Module state_of(const Graph& graph);
/// The optimizers that a graph steps, in order. Those of a loaded graph live as long as it does.
[[nodiscard]] std::vector<optim::Optimizer*> optimizers_of(const Graph& graph);

} // namespace reel::io

#if REEL_DEFINITIONS
#include <reel/io/other_ranks.hpp>
#include <reel/saved/describe.hpp>
#include <reel/saved/encoding.hpp>
#include <reel/saved/replay.hpp>

namespace reel::io {

REEL_BEGIN_OPS(GraphFile)
REEL_OP(void) save(const Path& path, const Graph& graph, const nn::Module& model) {
    using namespace detail::saved;
    detail::refuse_in_trace("save", "save between calls");
    if (detail::leaves_to_rank_0(path.c_str())) return;
    Document document;
    detail::blaming([&] { document = Describer<OnDemand>::describe(*graph.function(), model); },
                    "save: ", path.c_str());
    write_document({"save", path.c_str()}, document);
}

REEL_OP(void) save(const Path& path, const Graph& graph) { save(path, graph, nn::Module()); }

REEL_OP(Graph) load_graph(const Path& path) {
    using namespace detail::saved;
    detail::refuse_in_trace("load_graph", "load it outside");
    detail::require_written("load_graph", path.c_str());
    const Document document = read_document({"load_graph", path.c_str()});
    detail::Ref<detail::ir::Function> function;
    detail::blaming([&] { function = Replay<OnDemand>(document).graph(); }, "load_graph: ", path.c_str(),
                    ": is not a graph that this release can run");
    return Graph(function);
}

REEL_OP(nn::Module) state_of(const Graph& graph) {
    return detail::saved::module_over(detail::saved::Inventory<OnDemand>(*graph.function()));
}

REEL_OP(std::vector<optim::Optimizer*>) optimizers_of(const Graph& graph) {
    const detail::saved::Inventory<OnDemand> inventory(*graph.function());
    return {inventory.optimizers.items.begin(), inventory.optimizers.items.end()};
}
REEL_END_OPS(GraphFile)

} // namespace reel::io
#endif
