// Tells titles, comments, the header and the data apart. A column of numbers does most of it: a header has a word
// there.
#pragma once

#include <reel/io/csv_sample.hpp>

#include <span>

namespace reel::detail::csv {

/// What the caller knows of the header.
struct Expected {
    /// A row that has them all is the header.
    std::vector<std::string> names;
    /// Whether the file is of no use without one.
    bool header = false;
};

template <class Sample>
class HeaderSearch {
    using Row = typename Sample::Row;

public:
    /// Positions among the sample's rows.
    int64_t header = absent, first_data = 0;

    HeaderSearch(const Sample& sample, const io::CsvOptions& options, const Expected& expected, const FileName& file)
        : rows_(sample.rows), options_(options), file_(file) {
        for (const Row& row : rows_)
            if (sample.is_usual(row)) width_ = std::max(width_, row.filled);
        find_column_kinds();
        while (solid_ < std::ssize(rows_) && !is_solid(rows_[solid_])) ++solid_;
        while (first_data < std::ssize(rows_) && is_above_table(rows_[first_data])) ++first_data;
        if (options.header == false) return;

        if (!expected.names.empty()) header = row_with(expected.names);
        if (header == absent) header = row_of_words();
        if (options.header == true || (expected.header && !has_kinds_)) {
            if (header == absent && first_data < std::ssize(rows_)) header = first_data;
        } else if (header == absent) {
            header = judge_first_row();
        } else if (!by_name_ && may_be_spoilt_data(rows_[header])) {
            refuse(rows_[header]);
        }
        if (header != absent) first_data = header + 1;
    }

    /// The first name without the mark of a comment, as NumPy writes it.
    static std::vector<std::string> names_in(const Row& row) {
        std::vector<std::string> names = row.cells;
        if (names[0].starts_with("# ")) names[0] = trimmed(std::string_view(names[0]).substr(1));
        return names;
    }

private:
    /// Dates and times are `digits`.
    enum Kind : char { missing, number, truth, digits, word };

    Kind kind_of(const Row& row, int64_t column) const {
        if (column >= row.count()) return missing;
        const std::string_view cell = row.cells[column];
        if (is_missing(cell, options_, true)) return missing;
        return is_number(cell) ? number : is_truth(cell) ? truth : is_digit(cell[0]) ? digits : word;
    }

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
        has_kinds_ = kinds_.find_first_not_of(word) != kinds_.npos;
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

    bool is_above_table(const Row& row) const {
        if (is_comment(row)) return true;
        if (options_.header == false || row.faulty || row.filled != 1 || width_ < 2 || kind_of(row, 0) != word)
            return false;
        return row.count() < width_ || kinds_[0] != word || row.above_blank_row;
    }

    /// The longest of the rows down to the first solid one that have all the names.
    int64_t row_with(const std::vector<std::string>& names) {
        int64_t best = absent;
        for (int64_t i = 0; i <= solid_ + !has_kinds_ && i < std::ssize(rows_); ++i) {
            const WordIndex<typename Sample::Position> index(names_in(rows_[i]));
            bool has_all = !rows_[i].faulty;
            for (const std::string& name : names) has_all = has_all && index.find(name) != absent;
            if (has_all && (best == absent || is_better_header(rows_[i], rows_[best]))) best = i;
        }
        by_name_ = best != absent;
        return best;
    }

    bool is_better_header(const Row& row, const Row& earlier) const {
        const auto named = [](const Row& of) { return of.count() - std::count(of.cells.begin(), of.cells.end(), ""); };
        return is_comment(earlier) || (!is_comment(row) && named(row) > named(earlier));
    }

    /// The fullest row above the first solid one that has only words where numbers belong.
    int64_t row_of_words() const {
        int64_t best = absent;
        for (int64_t i = 0; i < solid_; ++i) {
            const Row& row = rows_[i];
            const Tally cells = tally(row);
            const bool wide_enough = is_comment(row) ? row.filled == width_ : row.filled > 1 || width_ == 1;
            if (row.faulty || !wide_enough || cells.fitting > 0 || cells.foreign == 0) continue;
            if (best == absent || is_better_header(row, rows_[best])) best = i;
        }
        // A comment is no header if the row below it could be one.
        return best != absent && is_comment(rows_[best]) && solid_ < std::ssize(rows_) &&
                       tally(rows_[solid_]).foreign > 0
                   ? absent
                   : best;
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

    /// One word in place of a number is weak evidence.
    bool may_be_spoilt_data(const Row& row) const {
        if (tally(row).foreign > 1 || is_comment(row)) return false;
        for (int64_t column = 0; column < width_; ++column) {
            if (kinds_[column] == word) continue;
            if (kinds_[column] == number && kind_of(row, column) == digits) return true;
            for (const Row& below : std::span(&row + 1, rows_.data() + rows_.size()))
                if (below.count() == row.count() && below.cells != row.cells && kind_of(below, column) == word)
                    return true;
        }
        return has_recurring_word(row);
    }

    /// Whether its numbers count up, as pandas' default names and as years do.
    bool counts_up(const Row& row, bool from_anywhere) const {
        int64_t length = 0;
        for (typename Sample::Position column = 0, last = 0, value = 0; column < width_; ++column, last = value) {
            if (kind_of(row, column) != number) continue;
            if (read_plain(row.cells[column], value) != Reading::fine || value < 0) return false;
            if (length++ > 0 ? value - 1 != last
                             : !from_anywhere && value != 0 && value / 200 != 9 && value / 100 != 20)
                return false;
        }
        return length >= 3;
    }

    /// For a table with no row of words above numbers.
    int64_t judge_first_row() const {
        if (first_data == std::ssize(rows_) || first_data != solid_) return absent;
        const Row& row = rows_[first_data];
        if (has_kinds_) {
            const Tally cells = tally(row);
            const bool counting = counts_up(row, cells.foreign > 0) && first_data + 1 < std::ssize(rows_) &&
                                  !counts_up(rows_[first_data + 1], true);
            if ((counting || (cells.foreign > 0 && cells.foreign >= cells.fitting)) && !has_recurring_word(row))
                refuse(row);
            return absent;
        }
        if (has_recurring_word(row)) return absent;
        // Above a column of a few labels, a word that stands alone is its name.
        for (int64_t column = 0; column < width_ && std::ssize(rows_) > first_data + 8; ++column) {
            int64_t i = first_data + 1;
            while (i < std::ssize(rows_) && recurrences(rows_[i], column) > 0) ++i;
            if (i == std::ssize(rows_)) return first_data;
        }
        refuse(row);
    }

    [[noreturn]] void refuse(const Row& row) const {
        file_.fail("line ", row.start.line, " could be a header or data: ", shown(row.cells),
                   "; set header = true or false");
    }

    const std::vector<Row>& rows_;
    const io::CsvOptions& options_;
    const FileName& file_;
    /// The most cells that the usual rows fill, and the position of the first solid row.
    int64_t width_ = 1, solid_ = 0;
    /// A Kind for each column.
    std::string kinds_;
    bool has_kinds_ = false, by_name_ = false;
};

} // namespace reel::detail::csv
