// Finds the columns that a user means in the first file, and the same columns in the others.
#pragma once

#include <reel/data/csv_columns.hpp>
#include <reel/io/csv_table.hpp>

namespace reel::detail::csv {

using Positions = std::vector<int64_t>;

template <class Table>
class Layout {
public:
    Layout(const Table& first, bool names_are_asked)
        : path_(first.name().path), names_(first.names()), index_(names_), width_(first.width()),
          top_line_(first.top_line()), expected_{{}, names_are_asked} {}

    /// `takers` counts the components that have each column so far.
    Positions choose(const ColumnsSpec& spec, const Positions& takers) {
        Positions chosen;
        for (const data::ColumnKey& key : spec.keys) chosen.push_back(position_of(key));
        if (spec.choice == Choice::range || spec.choice == Choice::others) {
            const int64_t first = chosen.empty() ? 0 : chosen[0], last = chosen.size() > 1 ? chosen[1] : width_ - 1;
            chosen.clear();
            for (int64_t column = first; column <= last; ++column)
                if (spec.choice == Choice::range || takers[column] == 0) chosen.push_back(column);
        }
        for (const data::ColumnKey& key : spec.left_out) std::erase(chosen, position_of(key));
        if (chosen.empty())
            refuse("a component has no column: is its list empty, its range reversed, or nothing left?");
        for (const int64_t column : chosen)
            if (is_known_by_name(column)) expected_.names.push_back(names_[column]);
        return chosen;
    }

    int64_t width() const { return width_; }
    /// For the other files.
    const Expected& expected() const { return expected_; }
    /// A column without a name is called by its position.
    std::string name_of(int64_t column) const {
        return names_.empty() || names_[column].empty() ? joined(column) : names_[column];
    }
    bool is_known_by_name(int64_t column) const {
        return !names_.empty() && !names_[column].empty() && index_.find_exact(names_[column]) == column;
    }

    /// For each column of the first file, where `table` has it, or a negative number. The `needed` ones are all there.
    Positions find_in(const Table& table, const Positions& needed) const {
        Positions found(width_);
        for (int64_t column = 0; column < width_; ++column) found[column] = column;
        if (table.names() == names_ && table.width() == width_) return found;

        const Index index(table.names());
        Positions by_name(width_, absent);
        bool moved = false;
        for (int64_t column = 0; column < width_; ++column) {
            if (is_known_by_name(column)) by_name[column] = index.find(names_[column]);
            // Of two names that differ only in case, the one that is missing must not take the other's column.
            if (by_name[column] >= 0 && index_.find(table.names()[by_name[column]]) != column) by_name[column] = absent;
            moved |= by_name[column] >= 0 && by_name[column] != column;
        }
        for (const int64_t column : needed) {
            if (by_name[column] >= 0) continue;
            if (!expected_.header && !moved && table.width() == width_) return found;
            table.name().fail("line ", table.top_line(), ": no one column matches column ", column + 1, " (",
                              shown(name_of(column)), ") of the ", width_, " in ", path_, "; ",
                              describe(table.names(), table.width()));
        }
        return by_name;
    }

private:
    using Index = WordIndex<Deferred<int64_t, Table>>;

    static std::string describe(const std::vector<std::string>& names, int64_t width) {
        return names.empty() ? joined("the file has ", width, " columns and no header")
                             : "the header has " + shown(names);
    }

    int64_t position_of(const data::ColumnKey& key) const {
        if (key.position) {
            if (*key.position < -width_ || *key.position >= width_)
                refuse("there is no column at position ", *key.position, ", counted from 0; ",
                       describe(names_, width_));
            return *key.position + (*key.position < 0 ? width_ : 0);
        }
        const int64_t found = index_.find(key.name);
        if (found == repeated) refuse("several columns are called ", shown(key.name), "; give a position");
        if (found == absent)
            refuse("no column is called ", shown(key.name), "; ", describe(names_, width_),
                   names_.empty() ? "; give positions" : "");
        return found;
    }

    template <class... Parts>
    [[noreturn]] void refuse(const Parts&... parts) const {
        fail("csv", path_, ": line ", top_line_, ": ", parts...);
    }

    std::string path_;
    std::vector<std::string> names_;
    Index index_;
    int64_t width_, top_line_;
    Expected expected_;
};

} // namespace reel::detail::csv
