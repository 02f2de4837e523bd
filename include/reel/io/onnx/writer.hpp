// Writes a model as a ModelProto. The numbers of the fields are those of onnx.proto.
#pragma once

#include <reel/io/atomic_file.hpp>
#include <reel/io/onnx/model.hpp>
#include <reel/io/utf8.hpp>

namespace reel::detail::onnx {

inline constexpr int ir_version = 8, opset_version = 18;

/// What users see of a model's inputs or outputs.
struct Interface {
    std::vector<std::string> names;
    /// Empty if all sizes are fixed.
    AxisNames axes = {};
};

class Writer {
public:
    Writer(Model& model, std::string name, Interface inputs, Interface outputs)
        : model_(model), used_(prune(model)), name_(std::move(name)), inputs_(std::move(inputs)),
          outputs_(std::move(outputs)), names_(model.symbols.size()) {
        name_ports(model.graph.inputs, inputs_);
        name_ports(model.graph.outputs, outputs_);
    }

    /// The elements go from the tensors straight to the file.
    void write(FileName path) {
        std::vector<std::pair<std::string, const Symbol*>> initializers;
        int64_t bytes = 0;
        for (size_t id = 0; id < used_.size(); ++id) {
            const Symbol& symbol = model_.symbols[id];
            if (!used_[id] || !symbol.constant.defined()) continue;
            names_[id] = unique(symbol.name.empty() ? "constant" : symbol.name);
            initializers.emplace_back(initializer_start(symbol, names_[id]), &symbol);
            bytes += std::ssize(initializers.back().first) + bytes_of(symbol);
        }
        add_graph(model_.graph, name_, &inputs_, &outputs_);
        bytes += std::ssize(message_);

        std::string start;
        protobuf::Writer model(start);
        model.integer(1, ir_version);
        model.bytes(2, "reel");
        model.nested(8, [&] { model.integer(2, opset_version); });
        announce(model, 7, bytes);
        if (bytes + std::ssize(start) > INT32_MAX)
            path.fail("the model takes ", bytes, " bytes, but an ONNX file holds less than 2 GiB; export it in parts");

        AtomicFile file(path);
        std::string pending = start + message_;
        for (const auto& [head, symbol] : initializers) {
            pending += head;
            const Tensor elements = readable(symbol->constant.to(symbol->dtype));
            const std::string_view raw(elements.layout().as<char>(), elements.layout().bytes());
            if (raw.size() < 4096) {
                pending += raw;
                continue;
            }
            file.write(pending.data(), std::ssize(pending));
            file.write(raw.data(), std::ssize(raw));
            pending.clear();
        }
        file.write(pending.data(), std::ssize(pending));
        file.commit();
    }

private:
    static int64_t bytes_of(const Symbol& symbol) { return symbol.constant.numel() * size_of(symbol.dtype); }

    /// Starts a field whose bytes follow later.
    static void announce(protobuf::Writer& writer, int field, int64_t bytes) {
        writer.varint(protobuf::tag(field, protobuf::Wire::delimited));
        writer.varint(bytes);
    }

    /// A field of the graph, up to the elements.
    static std::string initializer_start(const Symbol& symbol, const std::string& name) {
        std::string fields, start;
        protobuf::Writer tensor(fields), graph(start);
        for (const int64_t size : symbol.constant.shape()) tensor.integer(1, size);
        tensor.integer(2, element_type(symbol.dtype));
        tensor.bytes(8, name);
        announce(tensor, 9, bytes_of(symbol));
        announce(graph, 5, std::ssize(fields) + bytes_of(symbol));
        return start + fields;
    }

    static std::string as_text(const std::string& name) {
        if (!is_utf8(name))
            fail(exporter, "a name must be UTF-8, but one starts \"", name.substr(0, utf8_prefix(name)),
                 "\" and then is not");
        return name;
    }

    std::string unique(const std::string& wanted) {
        std::string name = as_text(wanted);
        while (!uses_.try_emplace(name, 0).second) name = wanted + '_' + std::to_string(++uses_[wanted]);
        return name;
    }

    void name_ports(const std::vector<Port>& ports, const Interface& given) {
        for (size_t i = 0; i < ports.size(); ++i) {
            names_[ports[i].symbol] = unique(given.names[i]);
            if (given.names[i].empty() || names_[ports[i].symbol] != given.names[i])
                fail(exporter, "each input and output needs a name of its own, but one is named \"", given.names[i],
                     "\"");
        }
    }

    /// Only the outermost graph has an interface. The others give just the ranks.
    void add_graph(const Graph& graph, const std::string& name, const Interface* inputs, const Interface* outputs) {
        out_.bytes(2, as_text(name));
        for (size_t i = 0; i < graph.inputs.size(); ++i) {
            if (!inputs) names_[graph.inputs[i].symbol] = unique(name + "/input");
            out_.nested(11, [&] { add_port(graph.inputs[i], inputs, i); });
        }
        for (const Node& node : graph.nodes) out_.nested(1, [&] { add_node(node); });
        for (size_t i = 0; i < graph.outputs.size(); ++i)
            out_.nested(12, [&] { add_port(graph.outputs[i], outputs, i); });
    }

    void add_port(const Port& port, const Interface* interface, size_t i) {
        const auto add_axis = [&](int axis) {
            if (!interface) return;
            if (interface->axes.empty() || interface->axes[i][axis].empty()) return out_.integer(1, port.shape[axis]);
            out_.bytes(2, interface->axes[i][axis]);
        };
        const auto add_tensor_type = [&] {
            out_.integer(1, element_type(model_.symbols[port.symbol].dtype));
            out_.nested(2, [&] {
                for (int axis = 0; axis < port.shape.rank(); ++axis) out_.nested(1, [&] { add_axis(axis); });
            });
        };
        out_.bytes(1, names_[port.symbol]);
        out_.nested(2, [&] { out_.nested(1, add_tensor_type); });
    }

    void add_node(const Node& node) {
        const std::string name = unique(joined(node.origin, node.origin.empty() ? "" : "/", node.type));
        size_t given = node.inputs.size();
        while (node.inputs[given - 1] < 0) --given;
        for (size_t i = 0; i < given; ++i) out_.bytes(1, node.inputs[i] < 0 ? std::string() : names_[node.inputs[i]]);
        for (const int id : node.outputs) {
            if (names_[id].empty()) names_[id] = unique(name + "/output");
            out_.bytes(2, names_[id]);
        }
        out_.bytes(3, name);
        out_.bytes(4, node.type);
        message_ += node.attributes;
        for (size_t i = 0; i < node.bodies.size(); ++i) {
            const char* const role = node.type == "Loop" ? "body" : i == 0 ? "then_branch" : "else_branch";
            out_.nested(5, [&] {
                out_.bytes(1, role);
                out_.integer(20, 5);
                out_.nested(6, [&] { add_graph(node.bodies[i], name + '/' + role, nullptr, nullptr); });
            });
        }
    }

    Model& model_;
    std::vector<bool> used_;
    std::string name_;
    Interface inputs_, outputs_;
    std::vector<std::string> names_;
    std::unordered_map<std::string, int> uses_;
    /// The outermost graph, without its initializers.
    std::string message_;
    protobuf::Writer out_{message_};
};

} // namespace reel::detail::onnx
