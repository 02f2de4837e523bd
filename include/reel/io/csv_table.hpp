// A CSV file as a table: its names, and its data rows, each of which has a cell for every column.
#pragma once

#include <reel/io/csv_header.hpp>

namespace reel::detail::csv {

template <class Text = std::string>
class Table {
public:
    /// The options must outlive the table.
    Table(const std::string& path, const io::CsvOptions& options, const Expected& expected)
        : options_(options), rows_(path, options), sample_(best_sample<Sample<Text>>(rows_, options)) {
        if (sample_.rows.empty()) name().fail("has no rows; did its export or download fail?");
        const HeaderSearch<Sample<Text>> found(sample_, options, expected, name());
        if (found.header != absent) {
            const auto& header = sample_.rows[found.header];
            names_ = found.names_in(header);
            width_ = header.filled;
            top_line_ = header.start.line;
        } else if (found.first_data > 0) {
            refuse_lone_column_with_commas(found.first_data);
        }
        sample_.rows.erase(sample_.rows.begin(), sample_.rows.begin() + found.first_data);
        rows_.separator = sample_.separator;
        rows_.place = sample_.rows.empty() ? sample_.end : sample_.rows[0].start;
        if (names_.empty()) top_line_ = rows_.place.line;
        measure();
        totals_are_foreign_ = width_ > 1 && sample_.rows.size() > 2;
        for (size_t i = 0; i + 1 < sample_.rows.size(); ++i)
            totals_are_foreign_ &= !says_total(sample_.rows[i].cells[0]);
    }

    const FileName& name() const { return rows_.name(); }
    /// Empty without a header.
    const std::vector<std::string>& names() const { return names_; }
    int64_t width() const { return width_; }
    /// Of the header, or else of the first row.
    int64_t top_line() const { return top_line_; }
    const auto& row() const { return rows_; }

    /// Goes to the next row that is not blank; false at the end.
    bool next() {
        do {
            rows_.release();
            if (!rows_.next()) return false;
        } while (rows_.is_blank_row());
        is_total_ = totals_are_foreign_ && says_total(rows_[0]) && is_last();
        return true;
    }

    /// Whether each cell is surely in its column.
    bool row_is_sound() const {
        if (rows_.fault() || is_total_) return false;
        if (rows_.count() == usual_count_) return usual_count_ == width_ || rows_.filled() <= width_;
        // Had a separator slipped in, it would have pushed an empty last cell out of the table.
        return last_is_never_empty_ && rows_.filled() == width_;
    }

    [[noreturn]] void refuse_row() const {
        if (rows_.fault())
            fail_at(rows_.count() - 1, rows_.fault(),
                    "; a quote inside quotes is written twice. If quotes are plain text, set quotes = false");
        if (is_total_) fail_at(0, "the last row starts with ", shown(rows_[0]), ", so it is no sample; delete it");
        const int64_t count = rows_.count();
        const bool is_short = count < usual_count_;
        const Text cells = count == 1 ? joined("1 cell (", shown(rows_[0]), ")") : joined(count, " cells");
        const Text model = names_.empty() || usual_count_ > width_ ? "the others have "
                                                                   : joined("the header on line ", top_line_, " has ");
        const char* advice = is_short ? "is it cut short?" : "does a cell that holds a separator lack its quotes?";
        if (rows_[0].starts_with('#')) advice = "if it is a comment, set comment = '#'";
        if (!is_short && !names_.empty() && count == sample_.usual_count && count > usual_count_)
            advice = "does the header lack a name? If it is a title, set skip_lines";
        fail_at(std::min(count - (is_short && count >= width_), width_), "the row has ", cells, " where ", model,
                usual_count_, "; ", advice);
    }

    /// Messages count lines and columns from 1, as editors do.
    template <class... Parts>
    [[noreturn]] void fail_at(int64_t column, const Parts&... parts) const {
        const bool named = column < std::ssize(names_) && !names_[column].empty();
        name().fail("line ", rows_.start().line, ", column ", column + 1,
                    named ? joined(" (", shown(names_[column]), ")") : "", ": ", parts...);
    }

    /// As the first cells of these columns show it.
    NumberStyle number_style(const std::vector<int64_t>& columns) const {
        if (options_.decimal == '.') return {Mark::decimal, Mark::thousands, true};
        if (options_.decimal == ',') return {Mark::thousands, Mark::decimal, true};
        int64_t points = 0, commas = 0;
        for (const auto& row : sample_.rows)
            for (const int64_t column : columns) {
                if (column >= row.filled || row.cells[column].find_first_of(".,") == Text::npos) continue;
                const PlainNumber plain(row.cells[column], {Mark::unsure, Mark::unsure});
                if (plain.reading != Reading::fine || !is_number(row.cells[column])) continue;
                // A mark that separates thousands leaves the other for the decimals.
                const bool has_comma = row.cells[column].find(',') != Text::npos;
                ++((plain.decimal_mark ? plain.decimal_mark == '.' : has_comma) ? points : commas);
            }
        if (commas > points) return {Mark::unsure, points ? Mark::unsure : Mark::decimal};
        // Semicolons are the separator of countries that write a thousand as 1.000.
        if (points == 0) return {sample_.separator == ';' ? Mark::unsure : Mark::decimal, Mark::unsure};
        return {Mark::decimal, commas ? Mark::unsure : Mark::thousands};
    }

private:
    static bool says_total(std::string_view cell) {
        return cell == "Total" || cell == "TOTAL" || cell == "Totals" || cell == "Grand Total";
    }

    [[gnu::cold]] bool is_last() {
        const Place start = rows_.start();
        bool more = rows_.next();
        while (more && rows_.is_blank_row()) more = rows_.next();
        rows_.place = start;
        rows_.next();
        return !more;
    }

    /// Separators at the end of each row make no column.
    void measure() {
        const int64_t most = names_.empty() ? sample_.usual_count : std::ssize(names_);
        for (const auto& row : sample_.rows)
            if (row.count() == most && !row.faulty) width_ = std::max(width_, row.filled);
        width_ = std::max<int64_t>(width_, 1);
        if (!names_.empty()) names_.resize(width_);
        int64_t exact = 0, longer = 0;
        for (const auto& row : sample_.rows) {
            exact += row.count() == width_;
            longer += row.count() == sample_.usual_count && row.filled <= width_;
        }
        usual_count_ = sample_.usual_count > width_ && longer > exact ? sample_.usual_count : width_;
        for (const auto& row : sample_.rows)
            last_is_never_empty_ &= row.count() != usual_count_ || row.filled >= width_;
    }

    /// "price" above "5,1" and "3,2" is a title above two columns, or a header above one.
    void refuse_lone_column_with_commas(int64_t first_data) const {
        const auto& above = sample_.rows[first_data - 1];
        if (options_.separator || sample_.separator != ',' || sample_.usual_count != 2 || above.starts_with_hash())
            return;
        for (const auto& row : sample_.rows)
            if (row.count() == 2 && !is_number(row.cells[0] + "," + row.cells[1])) return;
        name().fail("line ", above.start.line, " could be a title above two columns, or the name of one whose numbers ",
                    "hold commas; set separator = ',' for the first, or ';' for the second");
    }

    const io::CsvOptions& options_;
    Rows<typename Sample<Text>::Position> rows_;
    /// From the first data row on.
    Sample<Text> sample_;
    std::vector<std::string> names_;
    /// The columns, and the cells of most rows, which may end in separators.
    int64_t width_ = 0, usual_count_ = 0;
    int64_t top_line_ = 0;
    /// As far as the sample shows.
    bool last_is_never_empty_ = true, totals_are_foreign_ = false;
    bool is_total_ = false;
};

} // namespace reel::detail::csv
