#include "expression.hpp"

#include "console.hpp"
#include "syntax.hpp"
#include "yaml.hpp"

#include <filesystem>

namespace reel::cli {
namespace {

struct Undefined : Error {
    using Error::Error;
};

Node subscript(const Node& whole, const Node& index) {
    if (whole.is_map()) {
        const std::string key = index.as_text();
        if (whole.contains(key)) return whole[key];
        throw Undefined(joined(whole.key.empty() ? "the map" : whole.key, " has no \"", key, "\"; ",
                               suggestion(key, whole.keys())));
    }
    const Node number = index.is_text() ? number_in(index.as_text()) : index;
    if (!whole.is_list() || number.kind() != Node::Kind::integer)
        throw Undefined(
            joined(whole.key, whole.key.empty() ? "" : ", which is ", whole.shown(), ", has no ", index.shown()));
    const int64_t at = number.as_integer(), size = std::ssize(whole.children());
    if (at < -size || at >= size)
        throw Undefined(joined("index ", at, " is out of range for the ", size, " items of ", whole.key));
    return whole.children()[at < 0 ? at + size : at];
}

/// Values that an expression has made are where it is; those that it has only named stay where they were written.
Node with_places(Node node, const Node& origin) {
    if (!node.place.file) node.place = origin.place;
    if (!node.is_list() && !node.is_map()) return node;
    std::vector<Node> children;
    for (const Node& child : node.children()) {
        children.push_back(with_places(child, origin));
        if (node.is_list()) children.back().key = origin.key;
    }
    return node.with_children(std::move(children));
}

} // namespace

class Evaluator::Step {
public:
    Step(Evaluator& evaluator, size_t bytes) : depth_(evaluator.depth_) {
        evaluator.steps_ += 1 + static_cast<int64_t>(bytes / 16);
        if (evaluator.steps_ > limits::evaluation_steps)
            throw Error(joined("the spec's expressions take more than ", grouped(limits::evaluation_steps), " steps"));
        if (depth_ >= limits::evaluation_depth)
            throw Error(joined("more than ", limits::evaluation_depth, " levels deep; is a value defined by itself?"));
        ++depth_;
    }
    ~Step() { --depth_; }

private:
    int& depth_;
};

bool is_true(const Node& node) {
    if (node.kind() == Node::Kind::boolean) return node.as_bool();
    if (node.is_number()) return node.as_number() != 0;
    return node.is_text() ? !node.as_text().empty() : !node.children().empty();
}

Node Evaluator::operator()(const Node& node, const Scope* scope) {
    return node.blame([&] {
        const Step step(*this, node.is_text() ? node.as_text().size() : 0);
        if (node.children().empty()) return shallow(node, scope);
        std::vector<Node> children;
        for (const Node& child : node.children()) children.push_back((*this)(child, scope));
        return node.with_children(std::move(children));
    });
}

Node Evaluator::shallow(const Node& node, const Scope* scope) {
    if (!node.is_text()) return node;
    const std::string text = node.as_text();
    if (text.find("{%") != std::string::npos && text.find("%}") != std::string::npos)
        node.fail("{% %} blocks are a feature of Kur's that reel lacks; use `for`, `when` or {{ a if b else c }}");
    if (text.find("{{") == std::string::npos) return node;
    try {
        std::string rendered;
        std::string_view rest = text;
        const auto blank = [](std::string_view part) { return part.find_first_not_of(" \n") == std::string::npos; };
        for (size_t open = 0; (open = rest.find("{{")) != std::string::npos;) {
            const bool first = rest.size() == text.size() && blank(rest.substr(0, open));
            rendered += rest.substr(0, open);
            ExpressionParser parser(rest.substr(open + 2));
            const Node value = value_of(parser.parse(), scope);
            rest = parser.rest();
            if (first && blank(rest)) return with_places(value, node).in_place_of(node);
            rendered += value.children().empty() && value.given() ? value.as_text() : to_json(value);
        }
        rendered += rest;
        if (rendered.starts_with('[') && rendered.ends_with(']'))
            return parse_yaml(rendered, node.place).in_place_of(node);
        return Node(rendered).in_place_of(node);
    } catch (const SpecError&) {
        throw;
    } catch (const Error& error) {
        node.fail("in \"", text.substr(0, 80), "\": ", error.what());
    }
}

Node Evaluator::look_up(const std::string& name, const Scope* scope) {
    Names known;
    const Scope sections{spec_}, settings{spec_["settings"], &sections};
    for (const Scope* first : {scope, &settings})
        for (const Scope* level = first; level; level = level->outer)
            if (level->names.contains(name)) return level->names[name];
    if (name == "filename") return Node(*spec_.place.file);
    for (const char* lacking : {"host", "raw", "parsed"})
        if (name == lacking) throw Error(joined("the name \"", name, "\" is a feature of Kur's that reel lacks"));
    for (const Scope* first : {scope, &settings})
        for (const Scope* level = first; level; level = level->outer)
            for (const std::string& key : level->names.keys()) known.push_back(key);
    throw Undefined(joined('"', name, "\" is undefined; ", suggestion(name, known)));
}

/// Only what is named is evaluated, so that one setting may use another through `settings.other`.
Node Evaluator::reference(const Term& term, const Scope* scope) {
    const Step step(*this, 0);
    if (term.operation == "$") return shallow(look_up(term.value.as_text(), scope));
    if (term.operation != "[]") return value_of(term, scope);
    const Node whole = reference(term.operands[0], scope), index = value_of(term.operands[1], scope);
    if (!index.is_text() && !index.is_number()) throw Error("a subscript cannot be " + index.shown());
    return shallow(subscript(whole, index));
}

Node Evaluator::value_of(const Term& term, const Scope* scope) {
    const Step step(*this, 0);
    const std::string& name = term.operation;
    const auto operand = [&](size_t i) { return value_of(term.operands[i], scope); };
    const size_t count = term.operands.size();
    if (name == "=") return term.value;
    if (name == "$" || name == "[]") return (*this)(reference(term, scope));
    if ((name == "if" || name == "ternary") && count == 3) return operand(is_true(operand(0)) ? 1 : 2);
    if ((name == "and" || name == "or") && count == 2) {
        const Node first = operand(0);
        return is_true(first) == (name == "or") ? first : operand(1);
    }
    if ((name == "default" && count == 2) || name == "is defined" || name == "is undefined") {
        try {
            const Node value = operand(0);
            return count == 2 ? value : Node(name == "is defined");
        } catch (const Undefined&) {
            return count == 2 ? operand(1) : Node(name != "is defined");
        }
    }
    std::vector<Node> operands(count);
    for (size_t i = 0; i < count; ++i) operands[i] = operand(i);
    if ((name == "load_yaml" || name == "load_json") && count == 1 && operands[0].is_text()) {
        const std::string path = std::filesystem::path(*spec_.place.file).parent_path() / operands[0].as_path();
        info("parsing ", path, " for ", name);
        return (*this)(read_yaml(path));
    }
    Node result = apply_operation(name, operands);
    const Step made(*this, result.is_text() ? result.as_text().size() : 16 * result.children().size());
    return result;
}

} // namespace reel::cli
