// What the columns of a CSV file's first rows hold, and how well a row fits them.
#pragma once

#include <reel/io/csv_sample.hpp>

namespace reel::detail::csv {

template <class Sample>
class ColumnKinds {
    using Row = typename Sample::Row;

public:
    /// Dates and times are `digits`.
    enum Kind : char { missing, number, truth, digits, word };

    ColumnKinds(const Sample& sample, const io::CsvOptions& options) : rows_(sample.rows), options_(options) {
        for (const Row& row : rows_)
            if (sample.is_usual(row)) width_ = std::max(width_, row.filled);
        find_column_kinds();
    }

    /// The most cells that the usual rows fill.
    int64_t width() const { return width_; }
    Kind operator[](int64_t column) const { return static_cast<Kind>(kinds_[column]); }
    bool all_words() const { return kinds_.find_first_not_of(word) == kinds_.npos; }

    Kind kind_of(const Row& row, int64_t column) const {
        if (column >= row.count()) return missing;
        const std::string_view cell = row.cells[column];
        if (is_missing(cell, options_, true)) return missing;
        return is_number(cell) ? number : is_truth(cell) ? truth : is_digit(cell[0]) ? digits : word;
    }

    /// Among the columns that are not of words: the cells that are of their column's kind, and those of another.
    struct Tally {
        int64_t fitting = 0, foreign = 0;
    };
    Tally tally(const Row& row) const {
        Tally result;
        for (int64_t column = 0; column < width_; ++column)
            if (const Kind kind = kind_of(row, column); kinds_[column] != word && kind != missing)
                ++(kind == kinds_[column] ? result.fitting : result.foreign);
        return result;
    }

    bool is_comment(const Row& row) const {
        return row.starts_with_hash() && (row.cells[0].starts_with("# ") || row.count() < width_ ||
                                          row.filled > width_ || (row.filled == 1 && width_ > 1));
    }

    /// Whether it surely belongs to the table, and cannot be a header of words above numbers.
    bool is_solid(const Row& row) const {
        if (is_comment(row) || row.count() < width_ || 2 * row.filled <= width_) return false;
        const Tally cells = tally(row);
        return cells.fitting > 0 || cells.foreign == 0;
    }

    /// How many other rows have the same word in this column. A copy of the whole row may be a second header.
    int64_t recurrences(const Row& row, int64_t column) const {
        int64_t times = 0;
        if (kinds_[column] != word || kind_of(row, column) == missing) return 0;
        for (const Row& other : rows_)
            times += column < other.count() && other.cells[column] == row.cells[column] && other.cells != row.cells;
        return times;
    }

    bool has_recurring_word(const Row& row) const {
        for (int64_t column = 0; column < width_; ++column)
            if (recurrences(row, column) > 0) return true;
        return false;
    }

    /// Whether its numbers count up from 0, as pandas' default names do, or from a year.
    bool counts_up(const Row& row, bool from_anywhere) const {
        int64_t length = 0;
        for (typename Sample::Position column = 0, last = 0, value = 0; column < width_; ++column, last = value) {
            if (kind_of(row, column) != number) continue;
            if (read_plain(row.cells[column], value) != Reading::fine || value < 0) return false;
            const bool may_start = from_anywhere || value == 0 || (value >= 1800 && value < 2100);
            if (length++ == 0 ? !may_start : value - 1 != last) return false;
        }
        return length >= 3;
    }

private:
    void find_column_kinds() {
        kinds_.assign(width_, word);
        for (int64_t column = 0; column < width_; ++column) {
            int64_t counts[word + 1] = {}, present = 0, on_top = 0;
            for (size_t i = 0; i < rows_.size() && present < 32; ++i) {
                if (rows_[i].count() < width_ || 2 * rows_[i].filled <= width_ || is_comment(rows_[i])) continue;
                const Kind kind = kind_of(rows_[i], column);
                // The first few words may be headers.
                if (kind == missing || (kind == word && present == 0 && on_top++ < 3)) continue;
                ++counts[kind];
                ++present;
            }
            for (const Kind kind : {digits, truth, number})
                if (counts[kind] > 0 && present - counts[kind] <= 1 + present / 5 && 2 * counts[kind] >= present)
                    kinds_[column] = kind;
        }
        // A name may start with a digit, so that counts only if nothing else does.
        if (kinds_.find(number) != kinds_.npos || kinds_.find(truth) != kinds_.npos)
            for (char& kind : kinds_)
                if (kind == digits) kind = word;
    }

    const std::vector<Row>& rows_;
    const io::CsvOptions& options_;
    int64_t width_ = 1;
    /// A Kind for each column.
    std::string kinds_;
};

} // namespace reel::detail::csv
