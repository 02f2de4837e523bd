// The model's loops, templates and conditions, unrolled into a list of layers.
#pragma once

#include "console.hpp"
#include "expression.hpp"
#include "limits.hpp"
#include "spec.hpp"

#include <algorithm>
#include <map>

namespace reel::cli {

class Expansion {
public:
    explicit Expansion(const Node& spec) : evaluate_(spec), templates_(spec["templates"]) {
        if (templates_.given() && !templates_.is_map()) templates_.fail("must be a map from names to lists of layers");
        for (const Names& names : {layer_types, operators_, templates_.keys()})
            types_.insert(types_.end(), names.begin(), names.end());
        for (const Node& body : templates_.children())
            if (std::ranges::count(types_, body.key) > 1 || std::ranges::count(common_, body.key) > 0)
                body.fail("a template cannot have the name of a layer or of one of its keys");
        state_.names.set("layers", Node::list());
        for (const char* name : {"tags", "oldest"}) state_.names.set(name, Node::map());
    }

    Node operator()(const Node& model) {
        std::vector<Node> layers;
        add_all(model, {&state_, false, 0}, layers);
        return Node::list(std::move(layers)).in_place_of(model);
    }

private:
    struct Context {
        const Scope* scope;
        bool frozen;
        int depth;
    };

    void add_all(const Node& written, Context context, std::vector<Node>& layers) {
        const Node list = evaluate_.shallow(written, context.scope);
        if (!list.is_list()) list.fail("must be a list of layers, each after a dash, but is ", list.shown());
        if (++context.depth > limits::nesting)
            list.fail("loops and templates are nested more than ", limits::nesting,
                      " deep; does a template use itself?");
        if (++passes_ > limits::loop_passes)
            list.fail("the model's loops and templates make more than ", grouped(limits::loop_passes), " passes");
        for (const Node& entry : list.children()) add(evaluate_.shallow(entry, context.scope), context, layers);
    }

    std::string type_of(const Node& entry) const {
        if (!entry.is_map()) return entry.as_choice(types_);
        Names keys = types_, found;
        keys.insert(keys.end(), common_.begin(), common_.end());
        for (const std::string& key : entry.keys())
            if (std::ranges::count(types_, key) > 0) found.push_back(key);
        for (const Node& other : entry.children())
            if (found.size() == 1 && std::ranges::count(keys, other.key) == 0)
                other.fail("unknown key beside `", found[0], "`; ",
                           nearest(other.key, common_) ? suggestion(other.key, common_) + " If" : "if",
                           " it is an option of that layer, indent it further");
        entry.allow_keys(keys);
        if (found.empty()) entry.fail("this entry names no layer; the choices are ", listed(types_));
        if (found.size() > 1) entry.fail("one entry has several layers: ", listed(found), "; is a dash missing?");
        return found[0];
    }

    void add(Node entry, Context context, std::vector<Node>& layers) {
        const std::string type = type_of(entry);
        if (!entry.is_map()) entry = Node::map().in_place_of(entry);
        const auto value = [&](const char* key) { return evaluate_(entry[key], context.scope); };
        if (entry.contains("when") && !is_true(value("when"))) return;
        if (type == "debug") return debug(entry.place.text(), ": ", to_json(value("debug")));
        if (type == "assert") {
            if (!is_true(value("assert"))) entry["assert"].fail(entry["assert"].shown(), " does not hold");
            return;
        }
        context.frozen = value("freeze").bool_or(context.frozen);

        // Before the layers inside, which may bind the tags anew.
        std::vector<Node> inputs = value("inputs").items();
        for (Node& input : inputs)
            if (const Node tagged = state_.names["tags"][input.as_text()]; tagged.given())
                input = tagged.in_place_of(input);

        Node layer = Node::map().in_place_of(entry);
        const Node arguments = evaluate_.shallow(entry[type], context.scope);
        std::vector<Node> inner;
        if (type == "parallel") {
            arguments.allow_keys({"apply"});
            add_all(arguments["apply"], context, inner);
            layer.set(type, Node::list(inner).in_place_of(arguments));
        } else if (std::ranges::count(layer_types, type) > 0) {
            layer.set(type, evaluate_(arguments, context.scope));
        } else {
            const bool grouped = std::ranges::any_of(Names{"name", "inputs", "tag", "oldest", "sink"},
                                                     [&](const auto& key) { return entry.contains(key); });
            unroll(type, arguments, context, grouped ? inner : layers);
            if (!grouped) return;
            layer.set("group", Node::list(inner).in_place_of(arguments));
        }
        if (!inputs.empty()) layer.set("inputs", Node::list(inputs).in_place_of(entry["inputs"]));
        if (context.frozen) layer.set("freeze", Node(true));
        if (value("sink").bool_or(false)) layer.set("sink", Node(true));
        layer.set("name", name_of(layer.children()[0], value("name")));
        remember(layer["name"], value("tag"), value("oldest"));
        layers.push_back(layer);
    }

    void unroll(const std::string& type, const Node& arguments, const Context& context, std::vector<Node>& layers) {
        const auto value = [&](const char* key) { return evaluate_(arguments[key], context.scope); };
        Scope scope{{}, context.scope};
        const auto pass = [&](const Node& body) { add_all(body, {&scope, context.frozen, context.depth}, layers); };
        if (type == "for") {
            arguments.allow_keys({"range", "with_index", "iterate"});
            const std::string name = value("with_index").text_or("index");
            for (int64_t i = 0, count = value("range").as_integer(0, limits::loop_passes); i < count; ++i) {
                scope.names.set(name, Node(i));
                pass(arguments["iterate"]);
            }
        } else if (type == "for_each") {
            arguments.allow_keys({"items", "loop_var", "iterate"});
            const Node items = value("items");
            if (!items.is_list()) items.fail("must be a list, but is ", items.shown());
            for (const Node& item : items.children()) {
                scope.names.set(value("loop_var").text_or("item"), item);
                pass(arguments["iterate"]);
            }
        } else {
            scope.names = evaluate_(arguments, context.scope);
            if (arguments.given() && !arguments.is_map()) arguments.fail("a template takes a map of arguments");
            scope.names.set("args", arguments.given() ? scope.names : Node::map());
            pass(templates_[type]);
        }
    }

    /// `input: x` and `output: x` name their layers. Others without a name are counted: dense_0, dense_1.
    Node name_of(const Node& layer, const Node& stated) {
        const bool at_edge = layer.key == "input" || layer.key == "output";
        const Node own = !at_edge ? Node() : layer.is_map() ? layer["name"] : layer;
        if (own.given() && stated.given() && own.as_text() != stated.as_text())
            stated.fail("the layer is already named ", own.shown());
        for (const Node& name : {own, stated})
            if (name.text_or("none").empty()) name.fail("a layer's name must not be empty");
        if (own.given() || stated.given()) return own.given() ? own : stated;
        if (layer.key == "input") layer.fail("needs the name of a data source, as in `input: images`");
        return Node(joined(layer.key, '_', counts_[layer.key]++)).in_place_of(layer);
    }

    void remember(const Node& name, const Node& tag, const Node& first_tag) {
        std::vector<Node> names = state_.names["layers"].items();
        if (std::ssize(names) >= limits::layers)
            name.fail("the model has more than ", grouped(limits::layers), " layers");
        names.push_back(name);
        Node tags = state_.names["tags"], oldest = state_.names["oldest"];
        for (const Node& item : tag.items()) tags.set(item.as_text(), name);
        for (const Node& item : first_tag.items())
            if (!oldest.contains(item.as_text())) oldest.set(item.as_text(), name);
        state_.names.set("layers", Node::list(std::move(names)));
        state_.names.set("tags", tags);
        state_.names.set("oldest", oldest);
    }

    const Names operators_ = {"for", "for_each", "debug", "assert"};
    const Names common_ = {"name", "inputs", "tag", "oldest", "sink", "freeze", "when"};
    Evaluator evaluate_;
    Node templates_;
    Names types_;
    Scope state_;
    std::map<std::string, int> counts_;
    int64_t passes_ = 0;
};

} // namespace reel::cli
