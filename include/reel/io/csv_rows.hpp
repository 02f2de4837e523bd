// Cuts a CSV file into rows and cells, as RFC 4180 does.
#pragma once

#include <reel/io/csv_words.hpp>
#include <reel/io/text_reader.hpp>

namespace reel::detail::csv {

inline constexpr int64_t max_columns = 1 << 20;

/// Where a row starts.
struct Place {
    int64_t offset = 0, line = 1;
};

template <class Offset = int64_t>
class Rows {
public:
    char separator = ',';
    /// Of the next row. It can be set back as far as the last `release`.
    Place place;

    Rows(const std::string& path, const io::CsvOptions& options)
        : options_(options), file_("csv", path, options.compression, options.max_line_bytes) {
        if (options.skip_lines == 0) file_.refuse_binary();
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
        has_quotes_ = options_.quotes && text.find('"') != text.npos;
        has_quotes_ || separator == ' ' ? split_with_quotes(text) : split(text);
        if (count_ > max_columns) name().fail("line ", start_.line, " has more than ", max_columns, " cells");
        return true;
    }

    Place start() const { return start_; }
    int64_t count() const { return count_; }
    /// It may have blanks round it. The 8 bytes after it are readable.
    [[gnu::always_inline]] std::string_view operator[](int64_t column) const {
        return {copy_.data() + starts_[column], static_cast<size_t>(starts_[column + 1] - starts_[column] - 1)};
    }
    /// With only those blanks that stood inside quotes.
    std::string_view text(int64_t column) const { return has_quotes_ ? (*this)[column] : trimmed((*this)[column]); }
    /// The count without the empty cells at the end.
    int64_t filled() const {
        int64_t count = count_;
        while (count > 0 && trimmed((*this)[count - 1]).empty()) --count;
        return count;
    }
    /// A lone "" is how a table of one column writes an empty cell.
    bool is_blank_row() const { return !fault_ && filled() == 0 && !(count_ == 1 && has_quotes_); }
    /// What is wrong with the quotes of the last cell, if anything. The next row then starts on the next line.
    const char* fault() const { return fault_; }

private:
    static constexpr int block = 64;

    bool read_line(Line& line) {
        if (!file_.line_at(place.offset, place.line, line)) return false;
        place = {line.next, place.line + 1};
        return true;
    }

    void make_room(int64_t cells) {
        if (cells >= std::ssize(starts_)) starts_.resize(2 * cells);
    }

    /// It finds the separators of a block at once, as a branch for each byte would often be mispredicted.
    void split(std::string_view text) {
        constexpr uint64_t ones = 0x0101'0101'0101'0101, low_bits = 0x7F * ones, gather_bits = 0x0102'0408'1020'4080;
        const uint64_t separators = static_cast<unsigned char>(separator) * ones;
        const int64_t size = std::ssize(text);
        if (std::ssize(copy_) <= size + block) copy_.resize(2 * size + block + 1);
        text.copy(copy_.data(), size);
        copy_[size] = separator;
        std::memset(&copy_[size + 1], '\n', block);
        int64_t count = 0;
        for (int64_t at = 0; at <= size && count <= max_columns; at += block) {
            uint64_t found = 0;
            for (int i = 0; i < block; i += 8) {
                const uint64_t word = word_at(&copy_[at + i]) ^ separators;
                found |= (~(((word & low_bits) + low_bits) | word | low_bits) >> 7) * gather_bits >> 56 << i;
            }
            make_room(count + block);
            for (Offset* const starts = starts_.data(); found; found &= found - 1)
                starts[++count] = at + std::countr_zero(found) + 1;
        }
        count_ = count;
    }

    void split_with_quotes(std::string_view rest) {
        const Place second_line = place;
        copy_.clear();
        count_ = 0;
        for (bool more = true; more && count_ <= max_columns;) {
            while (!rest.empty() && is_blank(rest[0]) && (rest[0] != separator || separator == ' '))
                rest.remove_prefix(1);
            const bool quoted = options_.quotes && rest.starts_with('"');
            if (quoted && !copy_quoted(rest)) fault_ = "a quote opens the cell and none closes it";
            size_t stop = 0;
            while (stop < rest.size() && rest[stop] != separator && (separator != ' ' || rest[stop] != '\t')) ++stop;
            const std::string_view bare = trimmed(rest.substr(0, stop));
            if (quoted && !fault_ && !bare.empty()) fault_ = "the cell's closing quote is missing, or text follows it";
            copy_.append(bare).push_back(separator);
            make_room(++count_);
            starts_[count_] = std::ssize(copy_);
            more = !fault_ && stop < rest.size();
            rest.remove_prefix(stop + more);
        }
        copy_.append(8, '\n');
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
    TextReader<Offset> file_;
    Place start_;
    /// The cells without their quotes, each followed by one byte, and where they start. Both may be longer than the
    /// row.
    std::string copy_;
    std::vector<Offset> starts_;
    int64_t count_ = 0;
    bool has_quotes_ = false;
    const char* fault_ = nullptr;
    /// How often a fault has sent the reader back, and how far.
    int64_t returns_ = 0, read_twice_ = 0;
};

} // namespace reel::detail::csv
