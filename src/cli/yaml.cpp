#include "yaml.hpp"

#include "console.hpp"
#include "limits.hpp"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <map>
#include <sstream>

namespace reel::cli {
namespace {

/// A scalar without quotes, by the rules of YAML 1.1, which Kur follows.
Node plain_scalar(const std::string& text) {
    for (const char* word : {"yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON"})
        if (text == word) return Node(true);
    for (const char* word : {"no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF"})
        if (text == word) return Node(false);
    // "007" may be a name, and is still a number to those who ask for one.
    const bool padded = text.size() > 1 && text[0] == '0' && text[1] != '.';
    const Node number = number_in(text);
    return number.given() && !padded ? number : Node(text);
}

/// Builds nodes from the parser's events, and so can count what an alias stands for before anything copies it.
class Builder : public YAML::EventHandler {
public:
    Builder(Place place, bool has_lines) : place_(std::move(place)), has_lines_(has_lines) {}

    Node document;

    [[noreturn]] void fail(const YAML::Mark& mark, const std::string& cause) const {
        throw SpecError(place_at(mark).text() + ": " + cause);
    }

    void OnDocumentStart(const YAML::Mark&) override {}
    void OnDocumentEnd() override {}
    void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override { add({placed({}, mark), "null"}, anchor); }
    void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  const std::string& text) override {
        const bool plain = type_of(tag, mark) != "str" && tag != "!";
        add({placed(plain ? plain_scalar(text) : Node(text), mark), text, 1, std::ssize(text)}, anchor);
    }
    void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
        if (!anchors_.contains(anchor)) fail(mark, "this alias is inside the value that it stands for");
        Value value = anchors_[anchor];
        value.node.place.line = place_at(mark).line;
        add(std::move(value), YAML::NullAnchor);
    }
    void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                         YAML::EmitterStyle::value) override {
        open(Node::list(), mark, tag, anchor);
    }
    void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                    YAML::EmitterStyle::value) override {
        open(Node::map(), mark, tag, anchor);
    }
    void OnSequenceEnd() override { close(); }
    void OnMapEnd() override { close(); }

private:
    struct Value {
        Node node;
        /// A scalar as it was written.
        std::string text = {};
        int64_t count = 1, bytes = 0;
        int depth = 0;
    };
    struct Collection {
        Value whole;
        YAML::anchor_t anchor;
        /// In a map, keys and values take turns.
        std::vector<Value> parts = {};
    };

    Place place_at(const YAML::Mark& mark) const { return {place_.file, has_lines_ ? mark.line + 1 : place_.line}; }

    Node placed(Node node, const YAML::Mark& mark) const {
        static int origins = 0;
        node.place = place_at(mark);
        node.place.origin = ++origins;
        return node;
    }

    std::string type_of(const std::string& tag, const YAML::Mark& mark) const {
        if (tag.size() <= 1) return {};
        for (const char* type : {"str", "int", "float", "bool", "seq", "map"})
            if (tag == joined("tag:yaml.org,2002:", type)) return type;
        fail(mark, joined("the tag ", tag, " is not supported"));
    }

    void open(const Node& node, const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor) {
        type_of(tag, mark);
        open_.push_back({{placed(node, mark)}, anchor});
        require_shallow(open_.back().whole);
    }

    void require_shallow(const Value& value) const {
        if (std::ssize(open_) + value.depth > limits::nesting)
            value.node.fail("lists and maps are nested more than ", limits::nesting, " deep");
    }

    void close() {
        Collection last = std::move(open_.back());
        open_.pop_back();
        Node& node = last.whole.node;
        std::vector<Node> items;
        items.reserve(last.parts.size());
        for (const Value& part : last.parts) items.push_back(part.node);
        node = (node.is_map() ? map_of(last.parts) : Node::list(std::move(items))).in_place_of(node);
        add(std::move(last.whole), last.anchor);
    }

    static Node map_of(const std::vector<Value>& parts) {
        if (std::ssize(parts) > 2 * limits::keys_of_a_map)
            parts[0].node.fail("a map has more than ", grouped(limits::keys_of_a_map), " keys");
        Node map = Node::map();
        std::vector<Node> merged;
        for (size_t i = 0; i + 1 < parts.size(); i += 2) {
            const Value& key = parts[i];
            if (key.node.is_map() || key.node.is_list())
                key.node.fail("a key must be a name; an expression needs quotes, as in \"{{ size }}\"");
            Node value = parts[i + 1].node;
            value.place.line = key.node.place.line;
            value.key = key.text;
            if (key.text == "<<") {
                for (const Node& item : value.items()) {
                    if (!item.is_map()) value.fail("merges maps, but is given ", item.shown());
                    merged.push_back(item);
                }
                continue;
            }
            if (map.contains(key.text)) value.fail("this key is also at ", map[key.text].place.text());
            map.set(key.text, value.is_list() ? with_key_on_items(value) : value);
        }
        for (const Node& other : merged)
            for (const Node& entry : other.children())
                if (!map.contains(entry.key)) map.set(entry.key, entry);
        return map;
    }

    static Node with_key_on_items(const Node& list) {
        std::vector<Node> items = list.items();
        for (Node& item : items) item.key = list.key;
        return list.with_children(std::move(items));
    }

    void add(Value value, YAML::anchor_t anchor) {
        require_shallow(value);
        if (anchor != YAML::NullAnchor) anchors_[anchor] = value;
        if (open_.empty()) {
            document = value.node;
            return;
        }
        Value& whole = open_.back().whole;
        whole.count += value.count;
        whole.bytes += value.bytes;
        whole.depth = std::max(whole.depth, value.depth + 1);
        if (whole.count > limits::values || whole.bytes > limits::text_bytes)
            value.node.fail("with its aliases expanded, the file has more than ", grouped(limits::values),
                            " values or ", limits::text_bytes >> 20, " MiB of text");
        open_.back().parts.push_back(std::move(value));
    }

    Place place_;
    bool has_lines_;
    std::vector<Collection> open_;
    std::map<YAML::anchor_t, Value> anchors_;
};

/// yaml-cpp's messages say what it expected. This names what an editor or a web page may have put there instead.
std::string likely_cause(const std::string& text, int line_number) {
    std::istringstream lines(text);
    std::string line;
    for (int number = 0; number <= line_number && std::getline(lines, line); ++number) {
        const std::string where = joined("; line ", number + 1, " has ");
        if (line.find('\t') < line.find_first_not_of(" \t")) return where + "a tab in its indentation; use spaces";
        if (line.starts_with("```")) return where + "a Markdown fence; remove it";
        if (line.find('\r') < line.size() - 1) return where + "bare carriage returns; save the file with LF or CRLF";
        if (line.find("\xC2\xA0") < line.find('#')) return where + "a no-break space; use a plain one";
    }
    return {};
}

Node parse(const std::string& text, const Place& place, bool has_lines) {
    std::istringstream stream(text);
    Builder first(place, has_lines), second(place, has_lines);
    try {
        YAML::Parser parser(stream);
        parser.HandleNextDocument(first);
        if (parser.HandleNextDocument(second) && second.document.given())
            second.document.fail(
                "a second document begins here; is there a stray `---`, or is a line indented too little?");
        // At a stray comma, the parser gives empty documents for ever.
        if (parser.HandleNextDocument(second)) second.document.fail("not valid YAML: is there a stray `,` or `---`?");
    } catch (const YAML::Exception& error) {
        first.fail(error.mark, "not valid YAML: " + error.msg + likely_cause(text, error.mark.line));
    }
    if (!first.document.place.file) first.document.place = place;
    return first.document;
}

} // namespace

Node read_yaml(const std::string& path) {
    std::ifstream file(path, std::ios::binary);
    std::string text(limits::file_bytes + 1, '\0');
    if (file) file.read(text.data(), std::ssize(text));
    if (!file.is_open() || file.bad()) throw Error(path + ": cannot be read: " + std::strerror(errno));
    if (file.gcount() > limits::file_bytes)
        throw Error(joined(path, ": is larger than the ", limits::file_bytes >> 20, " MiB that a spec may have"));
    text.resize(file.gcount());
    return parse(text, {std::make_shared<const std::string>(path)}, true);
}

Node parse_yaml(const std::string& text, const Place& place) { return parse(text, place, false); }

} // namespace reel::cli
