// Tells titles, comments, the header and the data apart. A column of numbers does most of it: a header has a word
// there.
#pragma once

#include <reel/base/lean_span.hpp>
#include <reel/io/csv_kinds.hpp>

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
    using Kinds = ColumnKinds<Sample>;

public:
    /// Positions among the sample's rows.
    int64_t header = absent, first_data = 0;

    HeaderSearch(const Sample& sample, const io::CsvOptions& options, const Expected& expected, const FileName& file)
        : rows_(sample.rows), options_(options), file_(file), kinds_(sample, options), width_(kinds_.width()) {
        while (solid_ < std::ssize(rows_) && !kinds_.is_solid(rows_[solid_])) ++solid_;
        while (first_data < std::ssize(rows_) && is_above_table(rows_[first_data])) ++first_data;
        if (options.header == false) return;

        if (!expected.names.empty()) header = row_with(expected.names);
        if (header == absent) header = row_of_words();
        if (options.header == true || (expected.header && kinds_.all_words())) {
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
    bool is_above_table(const Row& row) const {
        if (kinds_.is_comment(row)) return true;
        if (options_.header == false || row.faulty || row.filled != 1 || width_ < 2 ||
            kinds_.kind_of(row, 0) != Kinds::word)
            return false;
        return row.count() < width_ || kinds_[0] != Kinds::word || row.above_blank_row;
    }

    /// The longest of the rows down to the first solid one that have all the names.
    int64_t row_with(const std::vector<std::string>& names) {
        int64_t best = absent;
        for (int64_t i = 0; i <= solid_ + kinds_.all_words() && i < std::ssize(rows_); ++i) {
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
        return kinds_.is_comment(earlier) || (!kinds_.is_comment(row) && named(row) > named(earlier));
    }

    /// The fullest row above the first solid one that has only words where numbers belong.
    int64_t row_of_words() const {
        int64_t best = absent;
        for (int64_t i = 0; i < solid_; ++i) {
            const Row& row = rows_[i];
            const auto cells = kinds_.tally(row);
            const bool wide_enough = kinds_.is_comment(row) ? row.filled == width_ : row.filled > 1 || width_ == 1;
            if (row.faulty || !wide_enough || cells.fitting > 0 || cells.foreign == 0) continue;
            if (best == absent || is_better_header(row, rows_[best])) best = i;
        }
        // A comment is no header if the row below it could be one.
        const bool has_rival = solid_ < std::ssize(rows_) && kinds_.tally(rows_[solid_]).foreign > 0;
        return best != absent && has_rival && kinds_.is_comment(rows_[best]) ? absent : best;
    }

    /// One word in place of a number is weak evidence.
    bool may_be_spoilt_data(const Row& row) const {
        if (kinds_.tally(row).foreign > 1 || kinds_.is_comment(row)) return false;
        for (int64_t column = 0; column < width_; ++column) {
            if (kinds_[column] == Kinds::word) continue;
            if (kinds_[column] == Kinds::number && kinds_.kind_of(row, column) == Kinds::digits) return true;
            for (const Row& below : LeanSpan<const Row>(rows_).subspan(&row - rows_.data() + 1))
                if (below.count() == row.count() && below.cells != row.cells &&
                    kinds_.kind_of(below, column) == Kinds::word)
                    return true;
        }
        return kinds_.has_recurring_word(row);
    }

    /// For a table with no row of words above numbers.
    int64_t judge_first_row() const {
        if (solid_ == std::ssize(rows_)) return absent;
        const Row& row = rows_[solid_];
        if (const auto cells = kinds_.tally(row); cells.fitting + cells.foreign > 0) {
            const bool counting = kinds_.counts_up(row, cells.foreign > 0) && solid_ + 1 < std::ssize(rows_) &&
                                  !kinds_.counts_up(rows_[solid_ + 1], true);
            if ((counting || (cells.foreign > 0 && cells.foreign >= cells.fitting)) && !kinds_.has_recurring_word(row))
                refuse(row);
            return absent;
        }
        int64_t words = 0;
        for (int64_t column = 0; column < width_; ++column) words += kinds_.kind_of(row, column) != Kinds::missing;
        if (words == 0 || kinds_.has_recurring_word(row)) return absent;
        if (first_data != solid_) refuse(row);
        // pandas gives its column of row numbers no name.
        if (row.cells[0].empty() && words == width_ - 1 && solid_ + 1 < std::ssize(rows_) &&
            rows_[solid_ + 1].cells[0] == "0")
            return solid_;
        // Above a column of a few labels, a word that stands alone is its name.
        for (int64_t column = 0; column < width_ && std::ssize(rows_) > first_data + 8; ++column) {
            int64_t i = first_data + 1;
            while (i < std::ssize(rows_) && kinds_.recurrences(rows_[i], column) > 0) ++i;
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
    Kinds kinds_;
    int64_t width_;
    /// The position of the first solid row.
    int64_t solid_ = 0;
    bool by_name_ = false;
};

} // namespace reel::detail::csv
