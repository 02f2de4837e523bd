#include "spec.hpp"

#include "commands.hpp"
#include "expansion.hpp"
#include "includes.hpp"

#include <iostream>

namespace reel::cli {
namespace {

Node with_copies_replaced(const Node& node, int origin, const Node& value) {
    if (node.place.origin == origin) return value;
    if (node.children().empty()) return node;
    std::vector<Node> children;
    for (const Node& child : node.children()) {
        children.push_back(with_copies_replaced(child, origin, value));
        children.back().key = child.key;
    }
    return node.with_children(std::move(children));
}

/// Puts `value` at `path`, and gives in `old` what was there.
Node with_value(Node node, std::span<const std::string> path, const Node& value, Node& old) {
    if (path.empty()) {
        old = node;
        Node result = value;
        result.key = node.key;
        return result;
    }
    const Node number = number_in(path[0]);
    if (node.is_list()) {
        std::vector<Node> items = node.items();
        const int64_t at = number.kind() == Node::Kind::integer ? number.as_integer() : -1;
        if (at < 0 || at > std::ssize(items))
            value.fail(node.key, " is a list of ", items.size(), ", so \"", path[0],
                       "\" must be a position, counted from 0");
        if (at == std::ssize(items)) items.push_back(Node().in_place_of(node));
        items[at] = with_value(items[at], path.subspan(1), value, old);
        return node.with_children(std::move(items));
    }
    if (node.given() && !node.is_map()) value.fail(node.key, " is ", node.shown(), ", which has no \"", path[0], '"');
    if (!node.given()) node.place = value.place;
    if (!node.given() && path[0] == "0") return with_value(Node::list().in_place_of(node), path, value, old);
    Node entry = node[path[0]];
    if (!node.contains(path[0])) entry.place = value.place;
    node.set(path[0], with_value(entry, path.subspan(1), value, old));
    return node;
}

Node overridden(const Node& spec, const std::string& assignment) {
    const size_t equals = assignment.find('=');
    Node here;
    here.place = {std::make_shared<const std::string>("--set " + assignment.substr(0, equals))};
    Names path(1);
    for (const char c : assignment.substr(0, equals)) {
        if (c == '.' || c == '[') path.emplace_back();
        if (c != '.' && c != '[' && c != ']') path.back() += c;
    }
    if (equals == std::string::npos || std::ranges::count(path, "") > 0 || std::ssize(path) > limits::nesting)
        here.fail("write it as in --set train.provider.batch_size=64");
    path[0] = short_section_name(path[0]);
    if (spec["settings"].contains(path[0]) && std::ranges::count(section_names, path[0]) == 0)
        here.fail("that is a setting; write --set settings.", assignment);
    if (!spec.contains(path[0]))
        path[0] = Node(path[0]).in_place_of(here).as_choice({section_names.begin() + 1, section_names.end()});

    const std::string text = assignment.substr(equals + 1);
    const Node value = text.starts_with("{{") ? Node(text).in_place_of(here) : parse_yaml(text, here.place);
    Node old;
    Node result = with_value(spec, path, value, old);
    debug("set ", assignment, ", which was ", old.shown());
    if (path[0] != "settings") return result;
    if (old.place.file == here.place.file && path.back() != "seed" && (path.size() < 2 || path[1] != "backend"))
        warn(here.message("the spec has no such setting, so it is added"));
    // Settings exist to be used elsewhere, through aliases as well as through expressions.
    return old.place.origin > 0 && old.place.file != here.place.file
               ? with_copies_replaced(result, old.place.origin, value)
               : result;
}

/// Evaluates a list of suppliers or hooks, or a map of such lists, without looking into those that are switched off.
Node enabled(const Node& written, Evaluator& evaluate) {
    Node node = evaluate.shallow(written);
    if (!node.is_list() && !node.is_map()) return node;
    std::vector<Node> kept;
    for (const Node& child : node.children()) {
        const Node item = evaluate.shallow(child);
        if (node.is_map() || !item.contains("when")) {
            kept.push_back(node.is_map() && item.is_list() ? enabled(item, evaluate) : evaluate(item));
        } else if (is_true(evaluate(item["when"]))) {
            std::vector<Node> entries;
            for (const Node& entry : item.children())
                if (entry.key != "when") entries.push_back(evaluate(entry));
            kept.push_back(item.with_children(std::move(entries)));
        }
    }
    return node.with_children(std::move(kept));
}

Node evaluated_section(const Node& section, Evaluator& evaluate) {
    Names keys = {"data", "provider", "weights", "hooks"};
    if (section.key == "train") keys.insert(keys.end(), {"optimizer", "epochs", "stop_when", "checkpoint", "log"});
    if (section.key == "evaluate") keys.emplace_back("destination");
    section.allow_keys(keys);
    Node result = section;
    for (const Node& entry : section.children())
        result.set(entry.key, entry.key == "data" || entry.key == "hooks" ? enabled(entry, evaluate) : evaluate(entry));
    return result;
}

} // namespace

Node load_spec(const std::string& path, const Names& overrides) {
    info("parsing ", path);
    Node spec = Includer().load(path);
    for (const std::string& assignment : overrides) spec = overridden(spec, assignment);
    return spec;
}

Node evaluate_spec(const Node& spec) {
    Evaluator evaluate(spec);
    Node result = spec;
    if (spec["settings"].given() && !spec["settings"].is_map())
        spec["settings"].fail("must be a map of names and values");
    for (const char* name : {"settings", "loss"})
        if (spec[name].given()) result.set(name, evaluate(spec[name]));
    for (const std::string& name : data_sections)
        if (spec[name].given()) result.set(name, evaluated_section(evaluate.shallow(spec[name]), evaluate));
    if (spec["model"].given()) result.set("model", Expansion(result)(spec["model"]));
    return result;
}

void run_dump(const Options& options, bool unevaluated) {
    const Node spec = load_spec(options.spec, options.overrides);
    std::cout << to_json(unevaluated ? spec : evaluate_spec(spec), 2) << '\n';
}

} // namespace reel::cli
