// What translates one op. A rule must add the same nodes for any batch size, and so keeps sizes in constants.
#pragma once

#include <reel/graph/function.hpp>
#include <reel/io/onnx/formulas.hpp>

namespace reel::detail::onnx {

/// One op of a trace, whose result is not empty.
struct Step {
    const ir::Graph& graph;
    const ir::Node& op;
    Values inputs;
    const View& out = graph.layout(op.outputs[0]);
    const Sizes& ints = op.attributes.ints;
    const double* reals = op.attributes.reals;

    Value operator[](size_t i) const { return inputs[i]; }
    const View& layout(size_t i) const { return graph.layout(op.inputs[i]); }
    const Sizes& shape(size_t i) const { return layout(i).shape; }
    /// Ops are given an empty tensor for one that is left out.
    Value optional(size_t i) const { return i < inputs.size() && layout(i).numel > 0 ? inputs[i] : Value(); }
};

struct Rule {
    /// The ids of the ops, with spaces between them.
    std::string_view ops;
    /// The result is then converted to the op's dtype.
    Value (*translate)(const Step&);
};

} // namespace reel::detail::onnx
