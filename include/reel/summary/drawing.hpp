// A traced function as TensorBoard's graph. Calls, branches and loops are drawn in place, each as a box that opens:
// TensorBoard would show the functions of a loop only beside the graph, with no edges to it.
#pragma once

#include <reel/summary/node_defs.hpp>

#include <map>

namespace reel::detail::board {

template <class OnDemand>
class Drawing {
public:
    explicit Drawing(const ir::Function& function) {
        Frame frame(function, "");
        for (size_t i = 0; i < function.graph.inputs.size(); ++i) {
            const ir::Id input = function.graph.inputs[i];
            frame.sources[input] = port("", input_name(function, i), "Placeholder", {}, frame.graph.layout(input));
        }
        draw_nodes(frame);
        draw_outputs(function, frame);
        // TensorBoard refuses a graph without nodes.
        if (defs_.count() == 0) defs_.add({"nothing", "NoOp"});
    }

    const std::string& graph_def() const { return defs_.bytes(); }

private:
    using Defs = NodeDefs<OnDemand>;
    using Names = typename Defs::Names;

    /// From here on, calls, branches and loops are single nodes: calls within calls can multiply without bound.
    static constexpr size_t most_nodes_to_open = 20'000;

    /// One use of a function.
    struct Frame {
        const ir::Graph& graph;
        std::string box;
        /// For each value but a constant, what gives it.
        Names sources;

        Frame(const ir::Function& function, std::string name)
            : graph(function.graph), box(std::move(name)), sources(graph.values.size()) {}
    };

    static Names listed(std::initializer_list<std::string> given) {
        Names names;
        for (const std::string& name : given) names.push_back(name);
        return names;
    }
    static std::string input_name(const ir::Function& function, size_t i) {
        return i < function.input_names.size() ? function.input_names[i] : joined("input", i);
    }

    /// A node with one output.
    std::string port(std::string_view scope, std::string_view name, const char* op, Names inputs, const View& layout,
                     std::string value = {}) {
        typename Defs::Node node{defs_.fresh_name(scope, name), op, std::move(inputs)};
        node.outputs.push_back(&layout);
        node.value = std::move(value);
        return defs_.add(node);
    }

    /// A constant is drawn anew for each use, where TensorBoard attaches it to its user.
    std::string source_of(const Frame& frame, ir::Id id, std::string_view scope) {
        const Tensor constant(frame.graph.values[id].constant);
        if (!constant.defined()) return frame.sources[id];
        return port(scope, "constant", "Const", {}, constant.layout(),
                    constant.numel() == 1 ? joined(constant.item<double>()) : "");
    }

    /// It lies in the scope that uses it first.
    const std::string& variable_of(const ir::Node& node, std::string_view scope) {
        std::string& name = variables_[&node.leaf()];
        if (name.empty()) name = port(scope, "variable", "Variable", {}, node.leaf().value->view);
        return name;
    }

    void draw_nodes(Frame& frame) {
        using enum ir::Kind;
        for (const ir::Node& node : frame.graph.nodes) {
            const std::string& own_scope = frame.graph.scopes[node.scope];
            const std::string scope = own_scope.empty() ? frame.box : under(frame.box, own_scope);
            if (node.kind == read_value) {
                frame.sources[node.outputs[0]] = variable_of(node, scope);
            } else if (node.functions[0] && defs_.count() < most_nodes_to_open) {
                draw_box(frame, node, defs_.fresh_name(scope, ir::title_of(node)));
            } else if (node.kind != write || !node.inputs.empty()) { // zero_grad would only clutter it
                draw_plain(frame, node, scope);
            }
        }
    }

    void draw_plain(Frame& frame, const ir::Node& node, const std::string& scope) {
        std::string name = ir::title_of(node), op = ir::action_of(node);
        // TensorBoard draws such an op as a small mark on its input.
        if (constexpr std::string_view prefix = "summary::"; name.starts_with(prefix))
            op = name.erase(0, prefix.size()) + "Summary";
        typename Defs::Node drawn{defs_.fresh_name(scope, name), op};
        drawn.attributes = &node.attributes;
        if (node.variable) drawn.inputs.push_back(variable_of(node, scope));
        for (const ir::Id input : node.inputs) drawn.inputs.push_back(source_of(frame, input, scope));
        // An optimizer's step takes no inputs, but reads what was written before it.
        if (node.kind == ir::Kind::write && node.write != Write::value) gradient_writes_.push_back('^' + drawn.name);
        if (node.kind == ir::Kind::effect && node.effect->variables != Effect::Variables::untouched)
            for (const std::string& write : std::exchange(gradient_writes_, {})) drawn.inputs.push_back(write);
        for (size_t i = 0; i < node.outputs.size(); ++i) {
            drawn.outputs.push_back(&frame.graph.layout(node.outputs[i]));
            frame.sources[node.outputs[i]] = i == 0 ? drawn.name : joined(drawn.name, ":", i);
        }
        defs_.add(drawn);
    }

    Names draw_outputs(const ir::Function& function, const Frame& frame) {
        Names outputs;
        for (const ir::Id id : frame.graph.outputs) {
            const size_t i = outputs.size();
            const std::string name = i < function.output_names.size() ? function.output_names[i] : joined("output", i);
            outputs.push_back(
                port(frame.box, name, "Identity", listed({source_of(frame, id, frame.box)}), frame.graph.layout(id)));
        }
        return outputs;
    }

    /// Its inputs are `parameters` and then the next of `given`. Gives its outputs.
    Names draw_function(const ir::Function& function, const std::string& box, const Names& parameters,
                        const std::string*& given) {
        Frame frame(function, box);
        for (size_t i = 0; i < function.graph.inputs.size(); ++i) {
            const ir::Id input = function.graph.inputs[i];
            const std::string& source = i < parameters.size() ? parameters[i] : *given++;
            frame.sources[input] =
                port(box, input_name(function, i), "Identity", listed({source}), frame.graph.layout(input));
        }
        draw_nodes(frame);
        return draw_outputs(function, frame);
    }

    void draw_box(Frame& frame, const ir::Node& node, const std::string& box) {
        Names inputs;
        for (const ir::Id input : node.inputs) inputs.push_back(source_of(frame, input, box));
        const std::string* given = inputs.begin();
        const Names outputs = node.kind == ir::Kind::call   ? draw_function(*node.functions[0], box, {}, given)
                              : node.kind == ir::Kind::cond ? draw_cond(frame, node, box, given)
                                                            : draw_loop(frame, node, box, given);
        for (size_t i = 0; i < outputs.size(); ++i) frame.sources[node.outputs[i]] = outputs[i];
        if (node.keeps_tape)
            frame.sources[node.outputs.back()] =
                port(box, "tape", "Tape", outputs, frame.graph.layout(node.outputs.back()));
    }

    Names draw_cond(const Frame& frame, const ir::Node& node, const std::string& box, const std::string* given) {
        const std::string predicate =
            port(box, "predicate", "Switch", listed({*given++}), frame.graph.layout(node.inputs[0]));
        Names outputs = draw_function(*node.functions[0], box + "/then", {}, given);
        const Names others = draw_function(*node.functions[1], box + "/else", {}, given);
        for (size_t i = 0; i < outputs.size(); ++i)
            outputs[i] = port(box, joined("output", i), "Merge", listed({outputs[i], others[i], predicate}),
                              frame.graph.layout(node.outputs[i]));
        return outputs;
    }

    Names draw_loop(const Frame& frame, const ir::Node& node, const std::string& box, const std::string* given) {
        const std::string* const first = given;
        Names values(node.functions[1]->parameter_count()), outputs;
        for (size_t i = 0; i < values.size(); ++i, ++given) values[i] = defs_.fresh_name(box, joined("value", i));
        const Names answer = draw_function(*node.functions[0], box + "/condition", values, given);
        const Names next = draw_function(*node.functions[1], box + "/body", values, given);
        for (size_t i = 0; i < values.size(); ++i) {
            const View& layout = frame.graph.layout(node.outputs[i]);
            typename Defs::Node value{values[i], "Merge", listed({first[i], next[i]})};
            value.outputs.push_back(&layout);
            outputs.push_back(port(box, joined("output", i), "Exit", listed({defs_.add(value), answer[0]}), layout));
        }
        return outputs;
    }

    Defs defs_;
    std::map<const Deferred<Leaf, OnDemand>*, std::string> variables_;
    Names gradient_writes_;
};

} // namespace reel::detail::board
