// Which columns of a CSV file make a component, and how their cells are read.
#pragma once

#include <reel/base/dtype.hpp>
#include <reel/base/error.hpp>
#include <reel/runtime/ref.hpp>

#include <charconv>
#include <concepts>
#include <optional>
#include <vector>

namespace reel {
namespace data {

/// A column's name in the header, or its position from 0. A negative position counts from the end.
struct ColumnKey {
    template <std::convertible_to<std::string_view> Text>
    ColumnKey(const Text& text) : name(text) {}
    template <detail::Integer Position>
    ColumnKey(Position index) : position(static_cast<int64_t>(index)) {}

    std::string name;
    std::optional<int64_t> position;
};

} // namespace data

namespace detail::csv {

/// What `data::csv` has found in the files that it was first given. Copies of a `Columns` share it.
struct Findings : Counted {
    std::vector<std::string> names, vocabulary;
    friend void destroy(Findings* findings) noexcept { delete findings; }
};

enum class Choice : std::uint8_t { one, listed, range, others };
enum class Content : std::uint8_t { numbers, text, labels };

struct ColumnsSpec {
    Choice choice = Choice::one;
    /// Of a range, its first column and perhaps its last.
    std::vector<data::ColumnKey> keys;
    std::vector<data::ColumnKey> left_out = {};
    Content content = Content::numbers;
    std::optional<DType> dtype = {};
    /// Written as cells: none, one for all columns, or one for each.
    std::vector<std::string> defaults = {};
    bool default_is_text = false;
    std::string name = {};
    Ref<Findings> findings{new Findings};
};

/// A copy that is safe while another thread finds them.
std::vector<std::string> read_findings(const std::vector<std::string>& found);

template <Number T>
std::string cell_of(T value) {
    char text[64];
    return {text, std::to_chars(text, text + sizeof text, +value).ptr};
}

} // namespace detail::csv

namespace data {

/// One component of a CSV dataset. Start with `column`, `label`, `columns`, `columns_from` or `other_columns`; each
/// method gives a changed copy.
class Columns {
    using Spec = detail::csv::ColumnsSpec;
    using Content = detail::csv::Content;

public:
    explicit Columns(Spec spec) : spec_(std::move(spec)) {}

    /// The last column of `columns_from`.
    template <std::convertible_to<ColumnKey> Key>
    [[nodiscard]] Columns through(const Key& last) const {
        if (spec_.choice != detail::csv::Choice::range || spec_.keys.size() != 1)
            detail::fail("through", "must follow columns_from, once");
        return with([&](Spec& spec) { spec.keys.emplace_back(last); });
    }
    template <std::convertible_to<ColumnKey>... Keys>
    [[nodiscard]] Columns except(const Keys&... keys) const {
        return with([&](Spec& spec) { (spec.left_out.emplace_back(keys), ...); });
    }

    /// Without it, numbers are f32 and labels i64.
    [[nodiscard]] Columns as(DType dtype) const {
        if (is_half(dtype)) detail::refuse_half("as", dtype);
        return with([&](Spec& spec) { spec.dtype = dtype; });
    }
    /// u8 [length], of one column.
    [[nodiscard]] Columns as_text() const {
        return with([](Spec& spec) { spec.content = Content::text; });
    }
    /// Each cell's position in the vocabulary. Without one, it is the sorted labels of the files that this object is
    /// first used with, and it stays so for other files.
    [[nodiscard]] Columns as_labels(const std::vector<std::string>& vocabulary = {}) const {
        return with([&](Spec& spec) {
            spec.content = Content::labels;
            spec.findings = detail::Ref(new detail::csv::Findings{{}, {}, vocabulary});
        });
    }

    /// The value of a missing cell; for labels, its index.
    template <detail::Number T>
    [[nodiscard]] Columns if_missing(T value) const {
        return with_defaults({detail::csv::cell_of(value)}, false);
    }
    /// A value for each column.
    template <detail::Number T = double>
    [[nodiscard]] Columns if_missing(const std::vector<T>& values) const {
        std::vector<std::string> cells(values.size());
        for (size_t i = 0; i < cells.size(); ++i) cells[i] = detail::csv::cell_of<T>(values[i]);
        return with_defaults(cells, false);
    }
    /// A missing cell is read as if it held this text.
    template <std::convertible_to<std::string_view> Text>
    [[nodiscard]] Columns if_missing(const Text& text) const {
        return with_defaults({std::string(text)}, true);
    }

    /// The component's name. Without it, one column gives its own, and several are called "features".
    [[nodiscard]] Columns named(std::string_view name) const {
        return with([&](Spec& spec) { spec.name = name; });
    }

    /// The labels in the order of their indices. Empty until they are given, or `csv` has found them.
    std::vector<std::string> vocabulary() const { return detail::csv::read_findings(spec_.findings->vocabulary); }
    /// What the header calls the columns, in the component's order. Empty until `csv` has found them.
    std::vector<std::string> names() const { return detail::csv::read_findings(spec_.findings->names); }

    /// For the reader.
    const Spec& spec() const { return spec_; }

private:
    template <class Change>
    Columns with(const Change& change) const {
        Columns copy = *this;
        change(copy.spec_);
        return copy;
    }
    template <class Cell = std::string>
    Columns with_defaults(const std::vector<Cell>& cells, bool is_text) const {
        return with([&](Spec& spec) { spec.defaults = cells, spec.default_is_text = is_text; });
    }

    Spec spec_;
};

/// One column, as a scalar.
[[nodiscard]] Columns column(const ColumnKey& key);
/// Short for `column(key).as_labels(vocabulary)`.
[[nodiscard]] Columns label(const ColumnKey& key, const std::vector<std::string>& vocabulary = {});

/// These columns, as a vector.
[[nodiscard]] Columns columns(const std::vector<ColumnKey>& keys);
template <std::convertible_to<ColumnKey> Key>
[[nodiscard]] Columns columns(const std::vector<Key>& keys) {
    return columns(std::vector<ColumnKey>(keys.begin(), keys.end()));
}
template <std::convertible_to<ColumnKey>... Keys>
[[nodiscard]] Columns columns(const Keys&... keys) {
    return columns(std::vector<ColumnKey>{keys...});
}
/// This column and those after it, as a vector. `through` names the last.
[[nodiscard]] Columns columns_from(const ColumnKey& first);
/// The columns that no other component has, as a vector.
[[nodiscard]] Columns other_columns();

} // namespace data
} // namespace reel

#if REEL_DEFINITIONS
#include <mutex>

namespace reel {
namespace detail::csv {

REEL_GLOBAL std::mutex findings_mutex;

REEL_DEFINE std::vector<std::string> read_findings(const std::vector<std::string>& found) {
    const std::lock_guard lock(findings_mutex);
    return found;
}

} // namespace detail::csv

namespace data {

REEL_BEGIN_OPS(Columns)
REEL_OP(Columns) column(const ColumnKey& key) { return Columns({detail::csv::Choice::one, {key}}); }
REEL_OP(Columns) label(const ColumnKey& key, const std::vector<std::string>& vocabulary) {
    return column(key).as_labels(vocabulary);
}
REEL_OP(Columns) columns(const std::vector<ColumnKey>& keys) { return Columns({detail::csv::Choice::listed, keys}); }
REEL_OP(Columns) columns_from(const ColumnKey& first) { return Columns({detail::csv::Choice::range, {first}}); }
REEL_OP(Columns) other_columns() { return Columns({detail::csv::Choice::others, {}}); }
REEL_END_OPS(Columns)

} // namespace data
} // namespace reel
#endif
