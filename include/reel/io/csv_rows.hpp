// Cuts a CSV file into rows and cells, as RFC 4180 does.
#pragma once

#include <reel/io/csv_words.hpp>
#include <reel/io/text_reader.hpp>

#include <bit>

namespace reel::detail::csv {

inline constexpr int64_t max_columns = 1 << 20;

/// Where a row starts.
struct Place {
    int64_t offset = 0, line = 1;
};

template <class Cell = std::string_view>
class Rows {
public:
    char separator = ',';
    /// Of the next row. It can be set back as far as the last `release`.
    Place place;

    Rows(const std::string& path, const io::CsvOptions& options)
        : options_(options), file_("csv", path, options.compression, options.max_line_bytes) {
        place.offset = file_.start();
        for (Line line; place.line <= options.skip_lines && read_line(line);) release();
    }

    const FileName& name() const { return file_.name(); }
    void release() { file_.release(place.offset); }

    /// The next line as it is, without passing it.
    std::string_view peek_line() {
        Line line;
        file_.line_at(place.offset, place.line, line);
        return file_.text(line.begin, line.end);
    }

    /// False at the end. What follows describes the row until the next call.
    bool next() {
        Line line;
        std::string_view text;
        do {
            start_ = place;
            if (!read_line(line)) return false;
            text = file_.text(line.begin, line.end);
        } while (options_.comment && text.starts_with(options_.comment));
        fault_ = nullptr;
        copied_ = separator == ' ' || (options_.quotes && text.find('"') != text.npos);
        copied_ ? split_with_quotes(text) : split(text);
        return true;
    }

    Place start() const { return start_; }
    int64_t count() const { return count_; }
    /// It may have blanks round it.
    Cell operator[](int64_t column) const { return cells_[column]; }
    /// With only those blanks that stood inside quotes.
    Cell text(int64_t column) const { return copied_ ? cells_[column] : trimmed(cells_[column]); }
    /// The count without the empty cells at the end.
    int64_t filled() const {
        int64_t count = count_;
        while (count > 0 && trimmed(cells_[count - 1]).empty()) --count;
        return count;
    }
    /// A lone "" is how a table of one column writes an empty cell.
    bool is_blank_row() const { return !fault_ && filled() == 0 && !(count_ == 1 && copied_ && separator != ' '); }
    /// What is wrong with the quotes of the last cell, if anything. The next row then starts on the next line.
    const char* fault() const { return fault_; }

private:
    bool read_line(Line& line) {
        if (!file_.line_at(place.offset, place.line, line)) return false;
        place = {line.next, place.line + 1};
        return true;
    }

    void make_room(int64_t cells) {
        if (cells <= std::ssize(cells_)) return;
        if (cells > max_columns + 9) name().fail("line ", start_.line, " has more than ", max_columns, " cells");
        cells_.resize(std::min(2 * cells, max_columns + 9));
    }

    /// It tests eight bytes at once, as a branch for each would often be mispredicted.
    void split(std::string_view text) {
        static_assert(std::endian::native == std::endian::little);
        constexpr uint64_t ones = 0x0101'0101'0101'0101, low_bits = 0x7F * ones;
        const uint64_t separators = static_cast<unsigned char>(separator) * ones;
        const char *cell = text.data(), *at = cell, *const end = at + text.size();
        int64_t count = 0;
        const auto cut = [&](const char* stop) {
            cells_[count++] = Cell(cell, stop - cell);
            cell = stop + (stop < end);
        };
        for (uint64_t word = 0; make_room(count + 9), end - at >= 8; at += 8) {
            std::memcpy(&word, at, 8);
            word ^= separators;
            for (uint64_t found = ~(((word & low_bits) + low_bits) | word | low_bits); found; found &= found - 1)
                cut(at + std::countr_zero(found) / 8);
        }
        for (; at < end; ++at)
            if (*at == separator) cut(at);
        cut(end);
        count_ = count;
    }

    void split_with_quotes(std::string_view rest) {
        const Place second_line = place;
        copy_.clear();
        ends_.clear();
        for (bool more = true; more;) {
            while (!rest.empty() && is_blank(rest[0]) && (rest[0] != separator || separator == ' '))
                rest.remove_prefix(1);
            const bool quoted = options_.quotes && rest.starts_with('"');
            if (quoted && !copy_quoted(rest)) fault_ = "a quote opens the cell and none closes it";
            size_t stop = 0;
            while (stop < rest.size() && rest[stop] != separator && (separator != ' ' || rest[stop] != '\t')) ++stop;
            const std::string_view bare = trimmed(rest.substr(0, stop));
            if (quoted && !fault_ && !bare.empty()) fault_ = "the cell's closing quote is missing, or text follows it";
            ends_.push_back(copy_.append(bare).size());
            make_room(std::ssize(ends_));
            more = !fault_ && stop < rest.size();
            rest.remove_prefix(stop + more);
        }
        count_ = std::ssize(ends_);
        for (int64_t i = 0, begin = 0; i < count_; begin = ends_[i++])
            cells_[i] = Cell(copy_.data() + begin, ends_[i] - begin);
        if (fault_) go_back_to(second_line);
    }

    /// Takes a cell in quotes off the front of `rest`, reading more lines if it has to.
    bool copy_quoted(std::string_view& rest) {
        rest.remove_prefix(1);
        for (Line line;;) {
            const size_t quote = rest.find('"');
            copy_.append(rest.substr(0, quote));
            if (quote == rest.npos) {
                rest = {};
                if (place.offset - start_.offset > options_.max_line_bytes || !read_line(line)) return false;
                copy_.push_back('\n');
                rest = file_.text(line.begin, line.end);
            } else {
                rest.remove_prefix(quote + 1);
                if (!rest.starts_with('"')) return true;
                copy_.push_back('"');
                rest.remove_prefix(1);
            }
        }
    }

    /// The limit keeps the time linear.
    void go_back_to(Place earlier) {
        constexpr int64_t free_returns = 64;
        if (place.offset > earlier.offset && ++returns_ > free_returns) read_twice_ += place.offset - earlier.offset;
        if (read_twice_ > 16 * earlier.offset + (16 << 20))
            name().fail("line ", start_.line,
                        ": many quotes are never closed; if they are plain text, set quotes = false");
        place = earlier;
    }

    const io::CsvOptions& options_;
    TextReader<Cell> file_;
    Place start_;
    /// Only the first `count_` belong to the row.
    std::vector<Cell> cells_;
    int64_t count_ = 0, returns_ = 0, read_twice_ = 0;
    const char* fault_ = nullptr;
    /// Whether the cells are in `copy_`, without their quotes, where they stop at `ends_`.
    bool copied_ = false;
    std::string copy_;
    std::vector<int64_t> ends_;
};

} // namespace reel::detail::csv
