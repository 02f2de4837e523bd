// The lines of a text file. LF, CRLF and a lone CR each end one.
#pragma once

#include <reel/io/byte_reader.hpp>

namespace reel::detail {

/// Offsets in a file's content: of a line, of its line end, and of the line after it.
struct Line {
    int64_t begin = 0, end = 0, next = 0;
};

/// Text stays in memory until it is released, so a caller can look ahead and come back.
template <class OnDemand = void>
class TextReader {
public:
    TextReader(const char* op, const std::string& path, io::Compression compression, int64_t max_line_bytes)
        : file_(op, path, compression), max_line_bytes_(max_line_bytes), held_(file_.peek(4)) {
        const auto zero = [&](size_t at) { return at < held_.size() && held_[at] == '\0'; };
        const bool every_other_zero = zero(0) == zero(2) && zero(1) == zero(3) && zero(0) != zero(1);
        if (held_.starts_with("\xFF\xFE") || held_.starts_with("\xFE\xFF") || every_other_zero ||
            held_.starts_with({"\0\0\xFE\xFF", 4}))
            name().fail("line 1: the text is UTF-16 or UTF-32; save it as UTF-8, or convert it with iconv");
        if (held_.starts_with("PK\3\4"))
            name().fail("line 1: this is a zip archive or a spreadsheet, not text; unpack it, or save it as text");
        if (held_.starts_with("\xEF\xBB\xBF")) release(3);
    }

    /// For a reader of tables, before it has read anything. A stray control byte in a cell is still text.
    void refuse_binary() {
        held_ = file_.peek(1024);
        const std::string_view top = held_.substr(0, 1024);
        int controls = 0;
        for (const char byte : top) controls += static_cast<unsigned char>(byte) < '\t';
        if (controls >= 4 && top.find('\0') != top.npos)
            name().fail("is binary, not text: it has a NUL byte at offset ",
                        start_ + std::ssize(top.substr(0, top.find('\0'))),
                        "; unpack it, or use the reader for its format");
    }

    const FileName& name() const { return file_.name(); }
    /// The offset of the first byte that is still held.
    int64_t start() const { return start_; }
    /// Valid until the next `line_at`.
    std::string_view text(int64_t begin, int64_t end) const {
        return {held_.data() + (begin - start_), static_cast<size_t>(end - begin)};
    }
    void release(int64_t offset) {
        file_.consume(offset - start_);
        held_.remove_prefix(offset - start_);
        start_ = offset;
    }

    /// Finds the line that starts at `begin`; false at the end of the file. `number` is for errors.
    bool line_at(int64_t begin, int64_t number, Line& line) {
        int64_t end = begin;
        // The byte after a line end tells CRLF from CR.
        do {
            end = std::min(find('\n', end, line_feed_), find('\r', end, carriage_return_));
            if (end - begin > max_line_bytes_)
                name().fail("line ", number, " has more than ", max_line_bytes_,
                            " bytes; is the file text? If so, raise max_line_bytes");
        } while (end + 1 >= loaded() && text(end, loaded()) != "\n" && load_more());
        const bool crlf = text(end, loaded()).starts_with("\r\n");
        line = {begin, end, std::min(end + 1 + crlf, loaded())};
        return line.next > begin;
    }

private:
    /// The last search for a byte. Without it, a byte that the file lacks would be sought afresh for each line.
    struct Search {
        int64_t from = 0, found = -1;
    };

    int64_t loaded() const { return start_ + std::ssize(held_); }

    int64_t find(char byte, int64_t from, Search& last) const {
        if (from < last.from || from > last.found)
            last = {from, start_ + static_cast<int64_t>(std::min(held_.find(byte, from - start_), held_.size()))};
        return last.found;
    }

    bool load_more() {
        const int64_t before = std::ssize(held_);
        held_ = file_.peek(before + 1);
        line_feed_ = carriage_return_ = {};
        return std::ssize(held_) > before;
    }

    ByteReader file_;
    int64_t max_line_bytes_, start_ = 0;
    std::string_view held_;
    Search line_feed_, carriage_return_;
};

} // namespace reel::detail
