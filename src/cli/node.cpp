#include "node.hpp"

#include "../edit_distance.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>

namespace reel::cli {
namespace {

using detail::edit_distance;

bool among(const Names& names, std::string_view word) { return std::ranges::count(names, word) > 0; }

} // namespace

std::string listed(const Names& names) {
    std::string text;
    for (const std::string& name : names) text.append(text.empty() ? "" : ", ").append(name);
    return text;
}

const std::string* nearest(std::string_view word, const Names& names) {
    const auto best = std::ranges::min_element(names, {}, [&](const auto& name) { return edit_distance(word, name); });
    return best != names.end() && edit_distance(word, *best) <= (word.size() + 3) / 3 ? &*best : nullptr;
}

std::string suggestion(std::string_view word, const Names& names) {
    if (const std::string* name = nearest(word, names)) return joined("did you mean \"", *name, "\"?");
    return names.empty() ? "there are none" : "the choices are " + listed(names);
}

Node number_in(std::string_view text) {
    if (text.find_first_not_of("0123456789+-._eE") != std::string::npos || text.starts_with('_')) return {};
    std::string digits(text.substr(text.starts_with('+')));
    std::erase(digits, '_');
    const auto parsed = [&](auto value) {
        const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
        return error == std::errc() && *end == '\0' ? Node(value) : Node();
    };
    return digits.find_first_of(".eE") == std::string::npos ? parsed(int64_t()) : parsed(double());
}

std::string Place::text() const { return !file ? "the spec" : line > 0 ? joined(*file, ':', line) : *file; }

Node::Node(Scalar value) : kind_(static_cast<Kind>(value.index())), value_(std::move(value)) {}

Node Node::list(std::vector<Node> items) {
    Node node;
    node.kind_ = Kind::list;
    node.children_ = std::make_shared<std::vector<Node>>(std::move(items));
    return node;
}

Node Node::map(std::vector<Node> entries) {
    Node node = list(std::move(entries));
    node.kind_ = Kind::map;
    return node;
}

Node Node::in_place_of(const Node& other) const {
    Node node = *this;
    node.place = other.place;
    node.key = other.key;
    return node;
}

Node Node::with_children(std::vector<Node> children) const {
    return (is_list() ? list(std::move(children)) : map(std::move(children))).in_place_of(*this);
}

std::span<const Node> Node::children() const { return children_ ? *children_ : std::span<const Node>(); }

std::vector<Node> Node::items() const {
    if (is_list()) return *children_;
    return given() ? std::vector{*this} : std::vector<Node>();
}

Names Node::keys() const {
    Names names;
    if (is_map())
        for (const Node& entry : children()) names.push_back(entry.key);
    return names;
}

bool Node::contains(std::string_view name) const {
    return is_map() && std::ranges::count(children(), name, &Node::key) > 0;
}

Node Node::operator[](std::string_view name) const {
    if (given() && !is_map()) expected(joined("a map, with keys such as \"", name, '"'));
    for (const Node& entry : children())
        if (entry.key == name) return entry;
    Node missing;
    missing.place = place;
    missing.key = name;
    return missing;
}

void Node::set(const std::string& name, Node value) {
    if (given() && !is_map()) expected(joined("a map, to have the key \"", name, '"'));
    if (children_.use_count() != 1) *this = map({children().begin(), children().end()}).in_place_of(*this);
    value.key = name;
    const auto entry = std::ranges::find(*children_, name, &Node::key);
    (entry == children_->end() ? children_->emplace_back() : *entry) = std::move(value);
}

void Node::allow_keys(const Names& names, const Names& lacking) const {
    if (given() && !is_map()) expected(names.empty() ? "empty" : "a map with some of the keys " + listed(names));
    for (const Node& entry : children()) {
        if (among(names, entry.key)) continue;
        if (among(lacking, entry.key)) entry.fail("this is a feature of Kur's that reel lacks");
        entry.fail("unknown key", key.empty() ? "" : " in ", key, "; ", suggestion(entry.key, names));
    }
}

bool Node::as_bool() const {
    if (kind_ != Kind::boolean) expected("yes or no");
    return std::get<bool>(value_);
}

int64_t Node::as_integer(int64_t least, int64_t most) const {
    if (is_text() && number_in(as_text()).given())
        return number_in(as_text()).in_place_of(*this).as_integer(least, most);
    const double* real = std::get_if<double>(&value_);
    if (kind_ != Kind::integer && !(real && std::abs(*real) < 0x1p53 && *real == std::floor(*real)))
        expected("a whole number");
    const int64_t value = real ? static_cast<int64_t>(*real) : std::get<int64_t>(value_);
    if (value < least) expected(joined("at least ", least));
    if (value > most) expected(joined("at most ", most));
    return value;
}

double Node::as_number() const {
    if (is_text() && number_in(as_text()).given()) return number_in(as_text()).as_number();
    if (kind_ == Kind::integer) return static_cast<double>(std::get<int64_t>(value_));
    if (kind_ != Kind::real || !std::isfinite(std::get<double>(value_))) expected("a number");
    return std::get<double>(value_);
}

std::string Node::as_text() const {
    switch (kind_) {
    case Kind::boolean: return as_bool() ? "true" : "false";
    case Kind::integer: return std::to_string(std::get<int64_t>(value_));
    case Kind::real: {
        char digits[32];
        const std::string text(digits, std::to_chars(digits, std::end(digits), std::get<double>(value_)).ptr);
        return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
    }
    case Kind::text: return std::get<std::string>(value_);
    default: expected("a text");
    }
}

std::string Node::as_path() const {
    if (kind_ == Kind::boolean) fail("must be a path, not yes or no; for none, leave it out or set it to null");
    std::string rest = as_text(), path;
    if (rest.empty() || rest.find('\0') != std::string::npos) expected("a path");
    if (rest == "~" || rest.starts_with("~/")) rest.replace(0, 1, "${HOME}");
    for (size_t at = 0; at < rest.size();) {
        const bool braced = rest.compare(at, 2, "${") == 0;
        const size_t first = at + 1 + braced;
        size_t end = first;
        if (rest[at] == '$')
            while (std::isalnum(static_cast<unsigned char>(rest[end])) || rest[end] == '_') ++end;
        if (end == first || (braced && rest[end] != '}')) {
            path += rest[at++];
            continue;
        }
        const std::string name = rest.substr(first, end - first);
        const char* value = std::getenv(name.c_str());
        if (!value) fail("the environment variable ", name, " is not set");
        path += value;
        at = end + braced;
    }
    return path;
}

std::string Node::as_choice(const Names& names, const Names& lacking) const {
    if (!given() || children_) expected("one of " + listed(names));
    const std::string word = as_text();
    for (const std::string& name : names)
        if (std::ranges::equal(name, word,
                               [](unsigned char a, unsigned char b) { return std::tolower(a) == std::tolower(b); }))
            return name;
    if (among(lacking, word)) fail('"', word, "\" is a feature of Kur's that reel lacks; it has ", listed(names));
    fail('"', word, "\" is unknown; ", suggestion(word, names));
}

std::string Node::shown() const {
    if (children_) return is_map() ? "a map" : "a list";
    return !given() ? "null" : is_text() ? joined('"', as_text(), '"') : as_text();
}

std::string Node::message(const std::string& cause) const {
    return joined(place.text(), ": ", key, key.empty() ? "" : ": ", cause);
}

void Node::expected(const std::string& what) const {
    if (!given()) fail("is missing; it must be ", what);
    fail("must be ", what, ", but is ", shown());
}

} // namespace reel::cli
