// The first rows of a CSV file, from which its separator, header and decimal mark are found.
#pragma once

#include <reel/io/csv_numbers.hpp>
#include <reel/io/csv_rows.hpp>

namespace reel::detail::csv {

template <class Text = std::string>
struct Sample {
    using Position = typename Text::difference_type;
    struct Row {
        Place start;
        /// Trimmed.
        std::vector<Text> cells;
        int64_t filled;
        bool faulty, above_blank_row = false;

        int64_t count() const { return std::ssize(cells); }
        bool starts_with_hash() const { return cells[0].starts_with('#') && cells[0] != "#N/A"; }
    };

    char separator;
    /// Those that are not blank.
    std::vector<Row> rows;
    Place end;
    /// The commonest number of cells, and how many rows have it.
    int64_t usual_count = 0, agreeing = 0;

    /// Leaves `file` where it was.
    template <class File>
    Sample(File& file, char with_separator) : separator(with_separator) {
        const Place start = file.place;
        file.separator = separator;
        // Rows that may be comments have a say only if there are no others.
        std::map<Position, int64_t> counts[2];
        for (int64_t taken = 0; wants_more(taken, file.place.offset - start.offset) && file.next();) {
            if (file.is_blank_row()) {
                if (!rows.empty()) rows.back().above_blank_row = true;
                if (rows.empty() && file.place.offset - start.offset > most_bytes)
                    file.name().fail("has no rows in its first ", file.place.line - 1, " lines; set skip_lines");
                continue;
            }
            Row row{file.start(), std::vector<Text>(file.count()), file.filled(), file.fault() != nullptr};
            for (int64_t i = 0; i < row.count(); ++i) row.cells[i] = trimmed(file[i]);
            taken += !row.starts_with_hash() || rows.size() > 10'000;
            counts[row.starts_with_hash()][row.count()] += !row.faulty;
            rows.push_back(std::move(row));
        }
        for (const auto& [count, times] : counts[counts[0].empty()])
            if (times >= agreeing) usual_count = count, agreeing = times;
        end = file.place;
        file.place = start;
    }

    bool is_usual(const Row& row) const { return row.count() == usual_count && !row.faulty; }

    /// How much it looks like a table. Numbers break a tie, as between the readings of "5,1;3,5".
    double score() const {
        if (usual_count < 2) return 0;
        double cells = 1, numbers = 0;
        for (const Row& row : rows)
            for (int64_t i = 0; i < row.filled && i < 32; ++i, ++cells) numbers += is_number(row.cells[i]);
        return static_cast<double>(agreeing) + numbers / cells;
    }

private:
    static constexpr int64_t most_bytes = 8 << 20;

    bool wants_more(int64_t taken, int64_t bytes) const {
        return taken < 200 && bytes < (taken < 2 ? 8 * most_bytes : taken < 16 ? most_bytes : 64 << 10);
    }
};

/// The sample under the separator that the options name, or else Excel's "sep=;" line, or else that fits best.
template <class Best, class File>
Best best_sample(File& file, const io::CsvOptions& options) {
    char named = options.separator;
    std::string_view first = file.peek_line();
    if (first.starts_with('"')) first.remove_prefix(1);
    if (first.size() > 4 && is_one_of(first.substr(0, 4), {"sep="}) &&
        first.find_first_not_of("\" ,;\t|", 5) == first.npos) {
        if (!named) named = first[4];
        file.next();
    }
    Best best(file, named ? named : ',');
    if (named) return best;
    double best_score = best.score();
    for (const char separator : {'|', ';', '\t'}) {
        Best other(file, separator);
        if (const double score = other.score(); score > 0 && score >= best_score)
            best = std::move(other), best_score = score;
    }
    return best;
}

} // namespace reel::detail::csv
