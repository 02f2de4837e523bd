// An ONNX model as it is built, before it is written.
#pragma once

#include <reel/base/function_ref.hpp>
#include <reel/core/creation.hpp>
#include <reel/core/primitives.hpp>
#include <reel/io/protobuf.hpp>

#include <unordered_map>

namespace reel::detail::onnx {

inline constexpr const char* exporter = "export_onnx";

using Integers = std::vector<int64_t>;

/// What nodes take and give.
struct Symbol {
    DType dtype;
    /// A scalar is converted to `dtype` only when it is written, so that a count stays exact until then.
    Tensor constant = {};
    /// Of a variable.
    std::string name = {};
    /// The input of the Reshape or the Expand that gives it.
    int reshaped = -1, expanded = -1;
};

/// An input or an output of a graph.
struct Port {
    int symbol;
    Shape shape;
};

/// For each input or output, what each axis is called. A name is empty if the size is fixed.
using AxisNames = std::vector<std::vector<std::string>>;

struct Node;

struct Graph {
    std::vector<Node> nodes;
    std::vector<Port> inputs, outputs;
};

struct Node {
    std::string_view type;
    /// -1 for an optional input that is left out.
    std::vector<int> inputs = {}, outputs = {};
    /// As fields of the node's message. They have to be the same for all batch sizes.
    std::string attributes = {};
    /// The scope and the name of reel's op.
    std::string origin = {};
    /// The branches of an If, or the body of a Loop.
    std::vector<Graph> bodies = {};
};

/// An AttributeProto.
class Attribute {
public:
    Attribute(const char* name, Integer auto value) { start(name, 2).integer(3, value); }
    Attribute(const char* name, double value) { start(name, 1).real(2, static_cast<float>(value)); }
    Attribute(const char* name, const char* text) { start(name, 3).bytes(4, text); }
    Attribute(const char* name, const Shape& values) {
        protobuf::Writer writer = start(name, 7);
        for (const int64_t value : values) writer.integer(8, value);
    }

    std::string message;

private:
    protobuf::Writer start(const char* name, int type) {
        protobuf::Writer writer(message);
        writer.bytes(1, name);
        writer.integer(20, type);
        return writer;
    }
};

using AttributeList = std::initializer_list<Attribute>;

class Model;

/// A handle to a symbol, for writing formulas. The default is an input that is left out.
struct Value {
    Model* model = nullptr;
    int id = -1;
    DType dtype = f32;

    explicit operator bool() const { return id >= 0; }
    Symbol& symbol() const;
    Value to(DType other) const;
    /// A constant of this dtype.
    Value number(double value) const;
    /// Constants of i64.
    Value integer(int64_t value) const;
    Value long_list(LeanSpan<const int64_t> values) const;
    Value list(const Shape& values) const { return long_list({values.begin(), values.size()}); }
};

class Model {
public:
    std::vector<Symbol> symbols;
    /// The one that nodes are added to.
    Graph graph;
    /// Of the nodes that are added next.
    std::string origin;
    /// Whether f32 may stand in where ONNX Runtime has no kernel for f64.
    bool narrows = false;
    /// What ops asked for their by-products while they were traced.
    int64_t scratch_bytes = 0;

    Value value(int id) { return {this, id, symbols[id].dtype}; }

    [[gnu::noinline]] Value add_symbol(Symbol symbol) {
        symbols.push_back(std::move(symbol));
        return value(static_cast<int>(symbols.size()) - 1);
    }

    /// An array gets one symbol, however often it is used.
    [[gnu::noinline]] Value constant(const Tensor& x, const std::string& name = {}) {
        const auto [entry, is_new] = constants_.try_emplace(x.array().get(), symbols.size());
        if (is_new) add_symbol({x.dtype(), x.detach()});
        if (symbols[entry->second].name.empty()) symbols[entry->second].name = name;
        return value(entry->second);
    }

    /// It has no outputs yet.
    [[gnu::noinline]] void add_node(std::string_view type, LeanSpan<const Value> inputs,
                                    AttributeList attributes = {}) {
        Node& node = graph.nodes.emplace_back(Node{.type = type, .origin = origin});
        for (const Value& input : inputs) node.inputs.push_back(input.id);
        for (const Attribute& attribute : attributes) protobuf::Writer(node.attributes).bytes(5, attribute.message);
    }

    /// One more output of the last node.
    [[gnu::noinline]] Value add_output(DType dtype) {
        graph.nodes.back().outputs.push_back(static_cast<int>(symbols.size()));
        return add_symbol({dtype});
    }

    Value add_input(DType dtype, const Shape& shape) {
        graph.inputs.push_back({static_cast<int>(symbols.size()), shape});
        return add_symbol({dtype});
    }

    /// Each output of a graph has to come from a node of its own in that graph.
    void add_result(Value x, const Shape& shape) {
        add_node("Identity", {&x, 1});
        graph.outputs.push_back({add_output(x.dtype).id, shape});
    }

    /// A graph of what `fill` adds. It sees all symbols of the graphs around it.
    Graph nested(FunctionRef<> fill) {
        Graph outer = std::exchange(graph, {});
        fill();
        return std::exchange(graph, std::move(outer));
    }

    template <class... Parts>
    [[noreturn]] void refuse(const Parts&... parts) const {
        fail(exporter, "\"", origin, "\" cannot be exported: ", parts...);
    }

private:
    std::unordered_map<const Array*, int> constants_;
};

inline Symbol& Value::symbol() const { return model->symbols[id]; }

/// The number of a dtype in a TensorProto.
inline int element_type(DType dtype) {
    constexpr int numbers[] = {9, 2, 6, 7, 1, 11, 10, 16};
    return numbers[static_cast<int>(dtype)];
}

[[gnu::noinline]] inline Value Value::to(DType other) const {
    if (other == dtype) return *this;
    if (const Tensor x = symbol().constant; x.defined() && x.rank() == 0 && symbol().name.empty())
        return model->add_symbol({other, x.to(dtype)});
    model->add_node("Cast", {this, 1}, {{"to", element_type(other)}});
    return model->add_output(other);
}

[[gnu::noinline]] inline Value Value::number(double value) const {
    return model->add_symbol({dtype, copy_of(&value, 1, f64, {})});
}

[[gnu::noinline]] inline Value Value::integer(int64_t value) const {
    return model->add_symbol({i64, copy_of(&value, 1, i64, {})});
}

[[gnu::noinline]] inline Value Value::long_list(LeanSpan<const int64_t> values) const {
    return model->add_symbol({i64, copy_of(values.data(), values.size(), i64, values.size())});
}

/// Drops the nodes that give nothing that is `needed`, and marks what the others take.
inline void prune(Graph& graph, std::vector<bool>& needed) {
    for (const Port& output : graph.outputs) needed[output.symbol] = true;
    for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
        if (std::none_of(node->outputs.begin(), node->outputs.end(), [&](int id) { return needed[id]; })) {
            node->type = {};
            continue;
        }
        for (Graph& body : node->bodies) prune(body, needed);
        for (const int id : node->inputs)
            if (id >= 0) needed[id] = true;
    }
    std::erase_if(graph.nodes, [](const Node& node) { return node.type.empty(); });
}

/// Gives which symbols are still used.
inline std::vector<bool> prune(Model& model) {
    std::vector<bool> needed(model.symbols.size());
    prune(model.graph, needed);
    return needed;
}

} // namespace reel::detail::onnx
