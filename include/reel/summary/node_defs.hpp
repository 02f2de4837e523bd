// Writes the nodes of a GraphDef, and gives them names that differ.
#pragma once

#include <reel/graph/names.hpp>
#include <reel/summary/channel.hpp>
#include <reel/summary/messages.hpp>

namespace reel::detail::board {

// clang-format off
namespace field {
struct GraphDef { enum { node = 1 }; };
struct NodeDef { enum { name = 1, op, input, device, attr }; };
/// Its lists have the same numbers.
struct AttrValue { enum { list = 1, s, i, f, type = 6, shape }; };
} // namespace field
// clang-format on

constexpr DataType data_type_of(DType dtype) {
    switch (dtype) {
    case boolean: return dt_bool;
    case u8: return dt_uint8;
    case i32: return dt_int32;
    case i64: return dt_int64;
    case f16: return dt_half;
    case bf16: return dt_bfloat16;
    case f32: return dt_float;
    default: return dt_double;
    }
}

template <class OnDemand>
class NodeDefs {
public:
    /// An input is a node's name, "name:2" for a later output, or "^name" for one that only runs earlier.
    using Names = LeanVector<Deferred<std::string, OnDemand>>;

    struct Node {
        std::string name, op;
        Names inputs = {};
        LeanVector<const Deferred<View, OnDemand>*> outputs = {};
        const Attributes* attributes = &no_attributes;
        /// Shown if it is not empty.
        std::string value = {};
    };

    const std::string& bytes() const { return bytes_; }
    size_t count() const { return count_; }

    /// `name` in the box `scope`, with a number if that is taken.
    std::string fresh_name(std::string_view scope, std::string_view name) {
        std::string wanted = legible(under(scope, name.empty() ? "unnamed" : name));
        for (char& c : wanted)
            if (c == ':' || c == '^') c = '_';
        return taken_.take(wanted);
    }

    /// Gives the node's name.
    std::string add(const Node& node) {
        ++count_;
        out_.nested(field::GraphDef::node, [&] {
            out_.bytes(field::NodeDef::name, node.name);
            out_.bytes(field::NodeDef::op, legible(node.op));
            for (const std::string& input : node.inputs) out_.bytes(field::NodeDef::input, input);
            if (!node.outputs.empty()) describe_outputs(node);
            describe_attributes(*node.attributes);
            if (!node.value.empty()) attribute("value", [&] { out_.bytes(field::AttrValue::s, node.value); });
        });
        return node.name;
    }

private:
    void attribute(std::string_view key, const auto& write) {
        out_.nested(field::NodeDef::attr, [&] {
            out_.bytes(field::MapEntry::key, key);
            out_.nested(field::MapEntry::value, write);
        });
    }
    void list(std::string_view key, const auto& items, const auto& write) {
        attribute(key, [&] {
            out_.nested(field::AttrValue::list, [&] {
                for (const auto& item : items) write(item);
            });
        });
    }

    void describe_outputs(const Node& node) {
        out_.bytes(field::NodeDef::device, joined(node.outputs[0]->device));
        attribute("dtype", [&] { out_.integer(field::AttrValue::type, data_type_of(node.outputs[0]->dtype)); });
        list("_output_shapes", node.outputs, [&](const View* output) {
            out_.nested(field::AttrValue::shape, [&] {
                for (const int64_t size : output->shape)
                    out_.nested(field::Shape::dim, [&] { out_.integer(field::Dim::size, size); });
            });
        });
    }

    void describe_attributes(const Attributes& attributes) {
        if (attributes.ints.rank() > 0)
            list("ints", attributes.ints, [&](int64_t n) { out_.integer(field::AttrValue::i, n); });
        if (attributes.reals[0] != 0 || attributes.reals[1] != 0)
            list("reals", attributes.reals, [&](double x) { out_.real(field::AttrValue::f, static_cast<float>(x)); });
    }

    std::string bytes_;
    Message out_{bytes_};
    size_t count_ = 0;
    ir::UniqueNames taken_;
};

} // namespace reel::detail::board
