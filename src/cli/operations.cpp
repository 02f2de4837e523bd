// What expressions compute with. inja does it, but where its result is not Jinja's or it does not check its operands.
#include "expression.hpp"
#include "limits.hpp"

#include <inja/inja.hpp>

#include <cmath>

namespace reel::cli {
namespace {

using Json = nlohmann::json;
using Operands = std::vector<Node>;

Json json_of(const Node& node) {
    switch (node.kind()) {
    case Node::Kind::null: return nullptr;
    case Node::Kind::boolean: return node.as_bool();
    case Node::Kind::integer: return node.as_integer();
    case Node::Kind::real: return node.as_number();
    case Node::Kind::text: return node.as_text();
    default:
        Json json = node.is_list() ? Json::array() : Json::object();
        for (const Node& child : node.children())
            (node.is_list() ? json[json.size()] : json[child.key]) = json_of(child);
        return json;
    }
}

Node real(double value) {
    if (!std::isfinite(value)) throw Error("the result is not a finite number");
    return Node(value);
}

Node whole(double value) {
    if (!(std::abs(value) < 0x1p53)) throw Error("the result is too large for a whole number");
    return Node(static_cast<int64_t>(value));
}

Node node_of(const Json& json) {
    if (json.is_null()) return {};
    if (json.is_boolean()) return Node(json.get<bool>());
    if (json.is_number()) return json.is_number_float() ? real(json.get<double>()) : Node(json.get<int64_t>());
    if (json.is_string()) return Node(json.get<std::string>());
    Operands children;
    for (auto child = json.begin(); child != json.end(); ++child) {
        children.push_back(node_of(*child));
        if (json.is_object()) children.back().key = child.key();
    }
    return json.is_array() ? Node::list(children) : Node::map(children);
}

/// `expression` calls the operands a and b.
Node by_inja(const std::string& expression, const Operands& operands) {
    static Json result;
    static inja::Environment environment = [] {
        inja::Environment made;
        made.add_void_callback("keep", 1, [](inja::Arguments& arguments) { result = *arguments[0]; });
        return made;
    }();
    try {
        environment.render("{{ keep(" + expression + ") }}",
                           {{"a", json_of(operands[0])}, {"b", json_of(operands.back())}});
    } catch (const Json::exception& error) {
        throw Error(error.what());
    }
    return node_of(result);
}

Node arithmetic(const std::string& sign, const Operands& x) {
    const double a = x[0].as_number(), b = x[1].as_number();
    if (b == 0 && (sign[0] == '/' || sign == "%")) throw Error("division by zero");
    const double value = sign == "**"   ? std::pow(a, b)
                         : sign == "//" ? std::floor(a / b)
                         : sign == "%"  ? a - b * std::floor(a / b)
                                        : by_inja("a " + sign + " b", {Node(a), Node(b)}).as_number();
    const bool integers = x[0].kind() == Node::Kind::integer && x[1].kind() == Node::Kind::integer;
    return integers && sign != "/" && !(sign == "**" && b < 0) ? whole(value) : real(value);
}

Node entries(Node map, const Operands& x) {
    for (size_t i = 0; i + 1 < x.size(); i += 2) map.set(x[i].as_text(), x[i + 1]);
    return map;
}

Node range(int64_t first, int64_t end) {
    if (static_cast<double>(end) - static_cast<double>(first) > limits::loop_passes)
        throw Error(joined("a range has more than ", limits::loop_passes, " items"));
    Operands items;
    for (int64_t i = first; i < end; ++i) items.emplace_back(i);
    return Node::list(items);
}

Node concatenated(const std::string&, const Operands& x) {
    Operands items = x[0].items();
    items.insert(items.end(), x[1].children().begin(), x[1].children().end());
    return Node::list(items);
}

Node repeated(const std::string&, const Operands& x) {
    const Operands once = x[0].items();
    Operands items;
    if (x[1].as_number() * static_cast<double>(to_json(x[0]).size()) > limits::values)
        throw Error("the list is too long");
    for (int64_t i = 0; i < x[1].as_integer(); ++i) items.insert(items.end(), once.begin(), once.end());
    return Node::list(items);
}

Node part_of_path(const std::string& name, const Operands& x) {
    const std::filesystem::path path = x[0].as_text();
    if (name != "splitext") return Node((name == "basename" ? path.filename() : path.parent_path()).string());
    return Node::list({Node((path.parent_path() / path.stem()).string()), Node(path.extension().string())});
}

Node infix(const std::string& name, const Operands& x) { return by_inja("a " + name + " b", x); }
Node call(const std::string& name, const Operands& x) { return by_inja(name + (x.size() == 1 ? "(a)" : "(a, b)"), x); }

Node join(const std::string& name, const Operands& x) {
    if (std::ssize(x[0].children()) * std::ssize(x[1].as_text()) > limits::text_bytes)
        throw Error("the text is too long");
    return call(name, x);
}

/// Whether the operands are of the kinds that the letters of `kinds` name.
bool fit(std::string_view kinds, const Operands& operands) {
    return std::ranges::equal(kinds, operands, [](char kind, const Node& x) {
        switch (kind) {
        case 'n': return x.is_number();
        case 'i': return x.kind() == Node::Kind::integer;
        case 'N': return x.is_number() || (x.is_text() && number_in(x.as_text()).given());
        case 't': return x.is_text();
        case 's': return x.given() && !x.is_list() && !x.is_map();
        case 'l': return x.is_list();
        case 'L': return x.is_list() && !x.children().empty();
        case 'm': return x.is_map();
        default: return true;
        }
    });
}

struct Operation {
    Names names, kinds;
    Node (*apply)(const std::string& name, const Operands& x);
};

const std::vector<Operation>& operations() {
    using Name = const std::string&;
    using X = const Operands&;
    static const std::vector<Operation> table = {
        {{"+"}, {"tt"}, infix},
        {{"+", "-", "*", "/", "//", "%", "**"}, {"NN"}, arithmetic},
        {{"+"}, {"ll"}, concatenated},
        {{"*"}, {"li"}, repeated},
        {{"~"}, {"ss"}, [](Name, X x) { return Node(x[0].as_text() + x[1].as_text()); }},
        {{"==", "!="}, {"??"}, infix},
        {{"<", ">", "<=", ">="}, {"nn", "tt"}, infix},
        {{"in"}, {"?l"}, infix},
        {{"in"}, {"sm"}, [](Name, X x) { return Node(x[1].contains(x[0].as_text())); }},
        {{"in"}, {"tt"}, [](Name, X x) { return Node(x[1].as_text().find(x[0].as_text()) != std::string::npos); }},
        {{"not in"}, {"??"}, [](Name, X x) { return Node(!is_true(apply_operation("in", x))); }},
        {{"not"}, {"?"}, [](Name, X x) { return Node(!is_true(x[0])); }},
        {{"is none"}, {"?"}, [](Name, X x) { return Node(!x[0].given()); }},
        {{"is even", "is odd"}, {"i"}, [](Name name, X x) { return call(name.substr(3), x); }},
        {{"length"}, {"l", "m", "t"}, call},
        {{"first", "last", "min", "max", "sort"}, {"L"}, call},
        {{"upper", "lower"}, {"t"}, call},
        {{"join"}, {"lt"}, join},
        {{"int"}, {"N"}, [](Name, X x) { return whole(x[0].as_number()); }},
        {{"float"}, {"N"}, [](Name, X x) { return real(x[0].as_number()); }},
        {{"round"}, {"n"}, [](Name, X x) { return real(std::nearbyint(x[0].as_number())); }},
        {{"list"}, {"l"}, [](Name, X x) { return x[0]; }},
        {{"string"}, {"s"}, [](Name, X x) { return Node(x[0].as_text()); }},
        {{"range"},
         {"i", "ii"},
         [](Name, X x) { return range(x.size() == 1 ? 0 : x[0].as_integer(), x.back().as_integer()); }},
        {{"basename", "dirname", "splitext"}, {"t"}, part_of_path},
        {{"as_dict"}, {"?s"}, [](Name, X x) { return entries({}, {x[1], x[0]}); }},
        {{"combine"},
         {"mm"},
         [](Name, X x) {
             Node map = x[0];
             for (const Node& entry : x[1].children()) map.set(entry.key, entry);
             return map;
         }},
    };
    return table;
}

} // namespace

Node apply_operation(const std::string& name, const Operands& operands) {
    if (name == "[,]") return Node::list(operands);
    if (name == "{:}") return entries(Node::map(), operands);
    Names known = {"default", "ternary", "load_json", "load_yaml", "is defined", "is undefined"}, given;
    for (const Operation& operation : operations())
        for (const std::string& candidate : operation.names) {
            if (candidate == name)
                for (const std::string& kinds : operation.kinds)
                    if (fit(kinds, operands)) return operation.apply(name, operands);
            if ((candidate == name || std::isalpha(candidate[0])) && known.back() != candidate)
                known.push_back(candidate);
        }
    if (name == "gpu_count") throw Error("gpu_count is a feature of Kur's that reel lacks");
    if (std::ranges::count(known, name) == 0)
        throw Error(joined("there is no filter or function \"", name, "\"; ", suggestion(name, known)));
    for (const Node& x : operands) given.push_back(x.is_list() && x.children().empty() ? "an empty list" : x.shown());
    throw Error(joined('`', name, "` does not take ", given.empty() ? "nothing" : listed(given)));
}

std::string to_json(const Node& node, int indent) {
    return json_of(node).dump(indent, ' ', false, Json::error_handler_t::replace);
}

} // namespace reel::cli
