// Text in aligned columns, for the table and the profile.
#pragma once

#include <reel/base/error.hpp>
#include <reel/runtime/lean_vector.hpp>

#include <algorithm>

namespace reel::detail {

/// "1,234,567"
REEL_ON_DEMAND std::string in_thousands(int64_t count) {
    std::string text = joined(count);
    for (size_t at = text.size(); at > 3;) text.insert(at -= 3, ",");
    return text;
}

/// With one decimal, whatever the locale.
REEL_ON_DEMAND std::string in_tenths(double value) {
    const auto tenths = static_cast<int64_t>(value * 10 + 0.5); // NOLINT(bugprone-incorrect-roundings): not negative
    return joined(tenths / 10, '.', tenths % 10);
}

/// In the first of `units` that needs no more than three digits. Each is a thousand of the one before.
REEL_ON_DEMAND std::string in_units(double value, std::initializer_list<const char*> units) {
    const auto* unit = units.begin();
    for (; value >= 999.95 && unit + 1 != units.end(); ++unit) value /= 1000;
    return joined(in_tenths(value), ' ', *unit);
}

REEL_ON_DEMAND std::string in_bytes(int64_t bytes) {
    return bytes < 1000 ? joined(bytes, " B") : in_units(static_cast<double>(bytes) / 1000, {"kB", "MB", "GB", "TB"});
}

template <class OnDemand = void>
class Columns {
public:
    /// The first `words` columns are aligned to the left, and the others to the right.
    Columns(size_t words, std::initializer_list<std::string> titles) : words_(words), widths_(titles.size()) {
        add(titles);
    }

    void add(std::initializer_list<std::string> row) {
        for (std::string cell : row) {
            for (char& c : cell)
                if (static_cast<unsigned char>(c) < ' ') c = '?';
            size_t& width = widths_[cells_.size() % widths_.size()];
            width = std::max(width, width_of(cell));
            cells_.push_back(std::move(cell));
        }
    }

    std::string text() const {
        std::string text;
        for (size_t i = 0; i < cells_.size(); ++i) {
            const size_t column = i % widths_.size(), blanks = widths_[column] - width_of(cells_[i]);
            text.append(column < words_ ? 0 : blanks, ' ').append(cells_[i]);
            text.append(column < words_ ? blanks + 2 : 2, ' ');
            if (column + 1 == widths_.size()) text.erase(text.find_last_not_of(' ') + 1) += '\n';
        }
        return text;
    }

private:
    static size_t width_of(const std::string& utf8) {
        size_t characters = 0;
        for (const char c : utf8) characters += (c & 0xC0) != 0x80;
        return characters;
    }

    size_t words_;
    Deferred<LeanVector<size_t>, OnDemand> widths_;
    Deferred<LeanVector<std::string>, OnDemand> cells_;
};

} // namespace reel::detail
