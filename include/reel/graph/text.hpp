// Writes a function as text: a line for each node, branches and loops in their places, and each called function once.
#pragma once

#include <reel/graph/layouts.hpp>
#include <reel/graph/names.hpp>

#include <charconv>

namespace reel::detail::ir {

/// In quotes, if it could be taken for a number or for punctuation.
REEL_ON_DEMAND std::string shown_name(std::string_view name) {
    const auto is_letter = [](char c) { return c == '_' || ((c | 32) >= 'a' && (c | 32) <= 'z'); };
    bool plain = !name.empty() && is_letter(name[0]);
    for (const char c : name) plain &= is_letter(c) || (c >= '.' && c <= ':');
    if (plain) return std::string(name);
    std::string text = "\"";
    for (const unsigned char c : name) {
        if (c == '"' || c == '\\') text += '\\';
        if (c >= ' ' && c != 127)
            text += static_cast<char>(c);
        else
            text += {'\\', 'x', "0123456789abcdef"[c >> 4], "0123456789abcdef"[c & 15]};
    }
    return text + '"';
}

/// With the fewest digits that tell it from every other.
template <class T>
std::string shown_number(T number) {
    if constexpr (std::is_same_v<T, bool>) {
        return number ? "true" : "false";
    } else {
        char digits[32];
        return {digits, std::to_chars(digits, digits + sizeof digits, number).ptr};
    }
}

/// `text(i)` for each i below `count`, with commas between.
template <class Text>
std::string listed(size_t count, const Text& text) {
    std::string list;
    for (size_t i = 0; i < count; ++i) (list += i ? ", " : "") += text(i);
    return list;
}

REEL_ON_DEMAND class TextWriter {
public:
    explicit TextWriter(const Function& top) {
        for (name_of(top); written_ < functions_.size(); ++written_) write_function(*functions_[written_]);
    }

    std::string text;

private:
    using Texts = LeanVector<std::string>;
    static constexpr int64_t most_inline_elements = 8;

    /// Each function is written in its turn, after it is first named.
    std::string name_of(const Function& function) {
        const auto [entry, is_new] = seen_.try_emplace(key_of(&function), shown_.size());
        if (is_new) {
            shown_.push_back(shown_name(function_names_.take(function.name)));
            functions_.push_back(&function);
        }
        return shown_[entry->second];
    }

    /// A variable is named after the scope of its first use.
    std::string name_of(const Leaf& variable, const std::string& scope) {
        const auto [entry, is_new] = seen_.try_emplace(key_of(&variable), shown_.size());
        if (is_new) shown_.push_back('@' + shown_name(variable_names_.take(scope.empty() ? "variable" : scope)));
        return shown_[entry->second];
    }

    void write_function(const Function& function) {
        const Graph& graph = function.graph;
        UniqueNames taken;
        const Texts values = shown_values(graph, function.input_names, taken);
        const std::string outputs = listed(graph.outputs.size(), [&](size_t i) {
            const std::string type = type_of(graph.layout(graph.outputs[i]));
            return i < function.output_names.size() ? joined(shown_name(function.output_names[i]), ": ", type) : type;
        });
        const bool is_unnamed = written_ == 0 && function.name == "graph";
        text += joined(written_ ? "\n\nfunction " : "graph ", is_unnamed ? "" : name_of(function), "(",
                       parameters(graph, graph.inputs.size(), values), ") -> (", outputs, ")");
        write_body(graph, values, taken, "");
    }

    /// A part of a cond or loop. It knows what it captures by the names that they have outside.
    void write_part(const char* role, const Function& part, LeanSpan<const Id> captured, const Texts& outer,
                    UniqueNames& taken, const std::string& indent) {
        const Graph& graph = part.graph;
        const size_t own = graph.inputs.size() - captured.size();
        const Texts wanted(graph.inputs.size());
        for (size_t i = 0; i < wanted.size(); ++i) wanted[i] = i < own ? "value" : "(captured)";
        const Texts values = shown_values(graph, wanted, taken);
        for (size_t i = 0; i < captured.size(); ++i) values[graph.inputs[own + i]] = outer[captured[i]];
        text += joined("\n", indent, role, "(", parameters(graph, own, values), ")");
        write_body(graph, values, taken, indent);
    }

    void write_body(const Graph& graph, const Texts& values, UniqueNames& taken, const std::string& indent) {
        const std::string inner = indent + "  ", line = '\n' + inner;
        const auto names = [&](LeanSpan<const Id> ids) {
            return listed(ids.size(), [&](size_t i) { return values[ids[i]]; });
        };
        text += " {";
        for (Id id = 0; id < graph.values.size(); ++id)
            if (graph.values[id].constant && graph.layout(id).numel > most_inline_elements)
                text += line + values[id] + " = constant: " + type_of(graph.layout(id));
        for (const Node& node : graph.nodes) {
            const auto& [first, second] = node.functions;
            const size_t first_count = second ? first->captures.size() : 0;
            const size_t own = node.inputs.size() - (second ? first_count + second->captures.size() : 0);
            const LeanSpan<const Id> inputs(node.inputs);
            text += line + names(node.outputs) + (node.outputs.empty() ? "" : " = ") + shown_name(action_of(node));
            if (node.kind == Kind::call) text += ' ' + name_of(*first);
            if (node.variable) text += ' ' + name_of(node.leaf(), graph.scopes[node.scope]);
            text += '(' + names(inputs.first(own)) + ')' + attributes_of(node) + result_types(graph, node);
            if (!second) continue;
            const bool loops = node.kind == Kind::loop;
            write_part(loops ? "while " : "then ", *first, inputs.subspan(own, first_count), values, taken,
                       inner + "  ");
            write_part(loops ? "do " : "else ", *second, inputs.subspan(own + first_count), values, taken,
                       inner + "  ");
        }
        text += line + (graph.outputs.empty() ? "return" : "return ") + names(graph.outputs) + '\n' + indent + '}';
    }

    static Texts shown_values(const Graph& graph, const Texts& input_names, UniqueNames& taken) {
        Texts values = names_in(graph, input_names, taken).values;
        for (Id id = 0; id < values.size(); ++id) {
            const Ref<Array>& constant = graph.values[id].constant;
            const bool is_inline = constant && constant->view.numel <= most_inline_elements;
            values[id] = is_inline ? shown_constant(Tensor(constant)) : shown_name(values[id]);
        }
        return values;
    }

    /// "3" for a C++ number, and "i32[]{3}" for a tensor.
    static std::string shown_constant(const Tensor& x) {
        const Tensor rows = contiguous(x.to(Device::cpu()).to(working_dtype(x.dtype())));
        const std::string elements = with_type(rows.dtype(), [&]<class T>(T) {
            return listed(rows.numel(), [&](size_t i) { return shown_number(rows.layout().as<T>()[i]); });
        });
        return x.layout().literal ? elements : joined(type_of(x.layout()), "{", elements, "}");
    }

    static std::string parameters(const Graph& graph, size_t count, const Texts& values) {
        return listed(count, [&](size_t i) {
            return joined(values[graph.inputs[i]], ": ", type_of(graph.layout(graph.inputs[i])));
        });
    }

    static std::string attributes_of(const Node& node) {
        const auto& [ints, reals] = node.attributes;
        std::string all = ints.empty() ? "" : joined(" ints=", ints);
        size_t count = std::size(reals);
        while (count > 0 && std::bit_cast<uint64_t>(reals[count - 1]) == 0) --count;
        if (count)
            all += " reals=[" + listed(count, [&](size_t i) { return shown_number(node.attributes.reals[i]); }) + ']';
        if (node.seeds.empty()) return all;
        return all + " of_outputs=[" + listed(node.seeds.size(), [&](size_t i) { return joined(node.seeds[i]); }) + ']';
    }

    static std::string result_types(const Graph& graph, const Node& node) {
        const size_t count = node.outputs.size();
        return (count ? ": " : "") + listed(count, [&](size_t i) {
                   return node.keeps_tape && i + 1 == count ? "tape" : type_of(graph.layout(node.outputs[i]));
               });
    }

    LeanVector<const Function*> functions_;
    size_t written_ = 0;
    /// For functions and variables, places in `shown_`.
    Index seen_;
    Texts shown_;
    UniqueNames function_names_, variable_names_;
};

} // namespace reel::detail::ir
