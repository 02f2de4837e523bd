// A value of a spec, which knows where it was written.
#pragma once

#include <reel/base/error.hpp>

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace reel::cli {

using detail::joined;
using Names = std::vector<std::string>;

/// An error that begins with a file and a line.
struct SpecError : Error {
    using Error::Error;
};

struct Place {
    std::shared_ptr<const std::string> file;
    /// From 1; 0 if the value comes from no line of a file.
    int line = 0;
    /// The same for a value and for the copies that aliases make of it. 0 if it comes from no YAML.
    int origin = 0;

    /// "mnist.yml:12"
    std::string text() const;
};

/// Null, a truth value, a number, a text, a list or a map. Copies are cheap, and do not change each other.
class Node {
public:
    enum class Kind : std::uint8_t { null, boolean, integer, real, text, list, map };
    using Scalar = std::variant<std::monostate, bool, int64_t, double, std::string>;

    Node() = default;
    explicit Node(Scalar value);
    static Node list(std::vector<Node> items = {});
    /// The entries' keys must differ.
    static Node map(std::vector<Node> entries = {});

    Place place;
    /// In a map its key, and in a list that of the list.
    std::string key;
    /// This value with the place and key of `other`.
    Node in_place_of(const Node& other) const;
    /// This list or map with other contents.
    Node with_children(std::vector<Node> children) const;

    Kind kind() const { return kind_; }
    bool is_list() const { return kind_ == Kind::list; }
    bool is_map() const { return kind_ == Kind::map; }
    bool is_text() const { return kind_ == Kind::text; }
    bool is_number() const { return kind_ == Kind::integer || kind_ == Kind::real; }
    /// False for null, which is also what a missing key gives.
    bool given() const { return kind_ != Kind::null; }

    /// A list's items, or a map's entries in the order written.
    std::span<const Node> children() const;
    /// A list's items; none for null; anything else is a list of itself.
    std::vector<Node> items() const;
    Names keys() const;
    bool contains(std::string_view name) const;
    /// Null, at this place, if the key is missing. This must be a map or null.
    Node operator[](std::string_view name) const;
    /// Replaces or adds an entry. Null becomes a map.
    void set(const std::string& name, Node value);
    /// This must be a map or null, with no other keys. The error names the nearest. Those in `lacking` are Kur's alone.
    void allow_keys(const Names& names, const Names& lacking = {}) const;

    // Null is an error, so ask `given()` or use the forms with a default.
    bool as_bool() const;
    /// Also takes a real number that is whole. As in Kur, a number may be in quotes.
    int64_t as_integer(int64_t least = INT64_MIN, int64_t most = INT64_MAX) const;
    /// Finite.
    double as_number() const;
    /// Any scalar, as it would be printed.
    std::string as_text() const;
    /// Text with `~` and environment variables expanded.
    std::string as_path() const;
    /// One of `names`, in any case. The error is that of `allow_keys`.
    std::string as_choice(const Names& names, const Names& lacking = {}) const;
    bool bool_or(bool otherwise) const { return given() ? as_bool() : otherwise; }
    int64_t integer_or(int64_t otherwise, int64_t least = INT64_MIN, int64_t most = INT64_MAX) const {
        return given() ? as_integer(least, most) : otherwise;
    }
    double number_or(double otherwise) const { return given() ? as_number() : otherwise; }
    std::string text_or(const std::string& otherwise) const { return given() ? as_text() : otherwise; }

    /// For messages: `3`, `"abc"`, `a list`.
    std::string shown() const;
    /// Throws "file:line: key: parts...".
    template <class... Parts>
    [[noreturn]] void fail(const Parts&... parts) const {
        throw SpecError(message(joined(parts...)));
    }
    std::string message(const std::string& cause) const;
    /// Calls `f`. An error that has no place yet gets this one.
    template <class F>
    decltype(auto) blame(const F& f) const {
        try {
            return f();
        } catch (const SpecError&) {
            throw;
        } catch (const std::runtime_error& error) {
            fail(error.what());
        }
    }

private:
    [[noreturn]] void expected(const std::string& what) const;

    Kind kind_ = Kind::null;
    Scalar value_;
    std::shared_ptr<std::vector<Node>> children_;
};

/// The number that `text` spells, or null.
Node number_in(std::string_view text);

/// "a, b, c"
std::string listed(const Names& names);
/// The one of `names` that `word` may be a misspelling of, or null.
const std::string* nearest(std::string_view word, const Names& names);
/// `did you mean "x"?` if one of `names` is near `word`, and otherwise all of them.
std::string suggestion(std::string_view word, const Names& names);

} // namespace reel::cli
