#pragma once

#include <reel/graph/feeds.hpp>

#include <concepts>

namespace reel {
namespace detail::ir {
struct Function;
}

/// One trace of a function: a handle to its nodes, for tensors of fixed shapes and dtypes. It uses the variables that
/// it was traced with, as they are at each call.
class Graph {
public:
    /// An input or an output.
    struct Port {
        std::string name;
        Shape shape;
        DType dtype;
        Device device;
    };

    // There is no move, so that no handle is ever empty.
    Graph(const Graph& other);
    Graph& operator=(const Graph& other) &;
    ~Graph();

    const std::string& name() const;
    REEL_ON_DEMAND std::vector<Port> inputs() const { return ports(false); }
    REEL_ON_DEMAND std::vector<Port> outputs() const { return ports(true); }
    /// As traced. A branch, loop or call counts as one.
    size_t node_count() const;

    /// The outputs, for the inputs in order. In a trace, the call is one node.
    REEL_ON_DEMAND std::vector<Tensor> operator()(const std::vector<Tensor>& inputs) const;
    template <std::convertible_to<Tensor>... Inputs>
    std::vector<Tensor> operator()(const Inputs&... inputs) const {
        return (*this)(std::vector<Tensor>{Tensor(inputs)...});
    }

    /// The same by name. Inputs that nothing needs may be left out.
    REEL_ON_DEMAND NamedTensors run(const Feeds& feeds) const;
    /// Only these outputs. Updates of variables and all other effects still happen.
    REEL_ON_DEMAND NamedTensors run(const Feeds& feeds, const std::vector<std::string>& fetches) const;

    // For the library.
    explicit Graph(const detail::Ref<detail::ir::Function>& function);
    const detail::Ref<detail::ir::Function>& function() const { return function_; }

private:
    Port port(bool is_output, size_t i) const;
    size_t port_count(bool of_outputs) const;
    REEL_ON_DEMAND std::vector<Port> ports(bool of_outputs) const {
        detail::Deferred<std::vector<Port>, void> all;
        for (size_t i = 0; i < port_count(of_outputs); ++i) all.push_back(port(of_outputs, i));
        return all;
    }

    detail::Ref<detail::ir::Function> function_;
};

/// The graph and the functions that it calls, as traced, for people to read.
std::string to_string(const Graph& graph);
std::ostream& operator<<(std::ostream& out, const Graph& graph);

namespace detail {
std::vector<Tensor> call_graph(const Graph& graph, const std::vector<Tensor>& inputs);
/// Without `fetches`, all outputs.
NamedTensors run_graph(const Graph& graph, const Feeds& feeds, const std::vector<std::string>* fetches);
} // namespace detail

template <class>
std::vector<Tensor> Graph::operator()(const std::vector<Tensor>& inputs) const {
    return detail::call_graph(*this, inputs);
}

template <class>
NamedTensors Graph::run(const Feeds& feeds) const {
    return detail::run_graph(*this, feeds, nullptr);
}

template <class>
NamedTensors Graph::run(const Feeds& feeds, const std::vector<std::string>& fetches) const {
    return detail::run_graph(*this, feeds, &fetches);
}

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/graph/selection.hpp>
#include <reel/graph/subgraphs.hpp>
#include <reel/graph/text.hpp>

namespace reel {

REEL_DEFINE Graph::Graph(const detail::Ref<detail::ir::Function>& function) : function_(function) {}
REEL_DEFINE Graph::Graph(const Graph& other) : Graph(other.function_) {}
// NOLINTNEXTLINE(bugprone-unhandled-self-assignment): that of Ref is safe
REEL_DEFINE Graph& Graph::operator=(const Graph& other) & {
    function_ = other.function_;
    return *this;
}
REEL_DEFINE Graph::~Graph() {} // g++ 12 refuses `= default` with these attributes

REEL_DEFINE const std::string& Graph::name() const { return function_->name; }
REEL_DEFINE size_t Graph::node_count() const { return function_->graph.nodes.size(); }

REEL_DEFINE size_t Graph::port_count(bool of_outputs) const {
    return (of_outputs ? function_->output_names : function_->input_names).size();
}

REEL_DEFINE Graph::Port Graph::port(bool is_output, size_t i) const {
    const detail::ir::Graph& graph = function_->graph;
    const detail::View& layout = graph.layout((is_output ? graph.outputs : graph.inputs)[i]);
    return {(is_output ? function_->output_names : function_->input_names)[i], layout.shape, layout.dtype,
            layout.device};
}

namespace detail {
namespace ir {

/// Checks `x` against input `i`, and gives it that input's order in memory.
inline Tensor fitted_input(const Function& function, size_t i, const Tensor& x) {
    const View& like = function.graph.layout(function.graph.inputs[i]);
    const std::string& name = function.input_names[i];
    if (!tracer && x.is_traced()) refuse_escaped("graph");
    if (!same_type(x.layout(), like))
        fail(function.name, "input \"", name, "\" must be ", type_of(like), ", but it is ", type_of(x.layout()));
    return laid_out(x, like);
}

} // namespace ir

REEL_BEGIN_OPS(Graph)
REEL_OP(std::vector<Tensor>) call_graph(const Graph& graph, const std::vector<Tensor>& inputs) {
    const Ref<ir::Function>& function = graph.function();
    if (inputs.size() != function->graph.inputs.size())
        fail(function->name, "takes ", function->graph.inputs.size(), " inputs, not ", inputs.size());
    ir::Tensors fitted;
    for (size_t i = 0; i < inputs.size(); ++i) {
        if (recording && inputs[i].requires_grad() && !function->tracks_parameter[i])
            fail(function->name, "input \"", function->input_names[i], "\" is tracked, but the graph has no gradient ",
                 "for it; detach it, or trace the graph with a tracked tensor in its place");
        fitted.push_back(ir::fitted_input(*function, i, inputs[i]));
    }
    const ir::Recording parts[] = {{function, {}}};
    const ir::Tensors outputs =
        tracer ? ir::record_functions(ir::Kind::call, parts, std::move(fitted), ir::outputs_of(*function))
               : ir::call(function, fitted);
    return {outputs.begin(), outputs.end()};
}

REEL_OP(NamedTensors) run_graph(const Graph& graph, const Feeds& feeds, const std::vector<std::string>* fetches) {
    const ir::Function& whole = *graph.function();
    ir::Choice<OnDemand> inputs(whole, "input", whole.input_names), outputs(whole, "output", whole.output_names);
    const ir::Tensors fed(whole.input_names.size());
    for (const Feed& feed : feeds.list) fed[inputs.choose_once(feed.name)] = feed.value;
    for (const std::string& name : fetches ? LeanSpan<const std::string>(*fetches) : whole.output_names)
        outputs.chosen[outputs.position_of(name)] = true;
    std::vector<Tensor> given;
    for (size_t i = 0; i < fed.size(); ++i)
        if (inputs.chosen[i]) given.push_back(fed[i]);

    const Graph part(ir::selection_of(graph.function(), inputs.chosen, outputs.chosen));
    const std::vector<Tensor> results = call_graph(part, given);
    Deferred<NamedTensors, OnDemand> named;
    for (size_t i = 0; i < results.size(); ++i) named[part.function()->output_names[i]] = results[i];
    return named;
}
REEL_END_OPS(Graph)

} // namespace detail

REEL_BEGIN_OPS(GraphText)
REEL_OP(std::string) to_string(const Graph& graph) { return detail::ir::TextWriter<OnDemand>(*graph.function()).text; }
REEL_OP(std::ostream&) operator<<(std::ostream& out, const Graph& graph) { return out << to_string(graph); }
REEL_END_OPS(GraphText)

} // namespace reel
#endif
