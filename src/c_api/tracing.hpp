// What the C interface needs of the tracer. reel.cpp compiles it, so that the other files need only declarations.
#pragma once

#include <reel/graph/trace.hpp>

namespace reel::c_api {

/// Traces `body` on inputs for which no tensors exist. Those without a name are "input0", ... and "output0", ...
Graph trace_ports(const std::string& name, const std::vector<Graph::Port>& inputs,
                  const std::vector<std::string>& output_names, detail::Body body);

#if REEL_DEFINITIONS
REEL_DEFINE Graph trace_ports(const std::string& name, const std::vector<Graph::Port>& inputs,
                              const std::vector<std::string>& output_names, detail::Body body) {
    namespace ir = detail::ir;
    ir::Ports ports;
    std::vector<std::string> input_names;
    for (const Graph::Port& input : inputs) {
        ports.push_back({detail::View(input.shape, input.dtype, nullptr, input.device)});
        if (!input.name.empty()) input_names.push_back(input.name);
    }
    const auto function = ir::trace_function(name, ir::Role::outermost, ports, body, [](detail::Flat&) {}).function;
    function->input_names = ir::port_names("input", input_names, inputs.size());
    function->output_names = ir::port_names("output", output_names, function->graph.outputs.size());
    return Graph(function);
}
#endif

} // namespace reel::c_api
