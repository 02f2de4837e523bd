// An npy file starts with a magic string, a version, a length, and a Python dictionary of that length, such as
// {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }.
#pragma once

#include <reel/io/array_header.hpp>

#include <charconv>

namespace reel::detail::npy {

inline constexpr std::string_view magic = "\x93NUMPY";
/// Only structured dtypes have long headers.
inline constexpr int64_t largest_header = 16 << 20;

/// Tells what a file is that NumPy's users take for one of this `format`.
[[noreturn, gnu::cold]] inline void refuse_other(const FileName& name, const char* format, std::string_view start) {
    const char* const other = start.starts_with(magic)            ? "an npy file; use read_npy"
                              : start.starts_with("PK")           ? "a zip archive; use read_npz"
                              : start.starts_with("\x80")         ? "a pickle; save it with numpy.save"
                              : start.starts_with("version http") ? "a Git LFS pointer; run git lfs pull"
                                                                  : nullptr;
    if (other) name.fail("is not an ", format, " file but looks like ", other);
    refuse_format(name, format, start);
}

/// Such as `<f4`. Other programs also write NumPy's names and letters.
[[gnu::cold]] inline StoredType type_of(const FileName& name, std::string_view descr) {
    static constexpr struct {
        const char *code, *letter, *name;
    } types[] = {{"b1", "?", "bool"},  {"u1", "B", "uint8"},   {"i1", "b", "int8"},    {"u2", "H", "uint16"},
                 {"i2", "h", "int16"}, {"u4", "I", "uint32"},  {"i4", "i", "int32"},   {"u8", "Q", "uint64"},
                 {"i8", "q", "int64"}, {"f2", "e", "float16"}, {"f4", "f", "float32"}, {"f8", "d", "float64"}};
    const std::string_view bare = descr.substr(descr.find_first_of("<>|=") == 0);
    for (const auto& type : types)
        if (bare == type.code || bare == type.letter || descr == type.name)
            return {type.code[0], type.code[1] - '0', descr[0] == '>'};

    static constexpr struct {
        const char *starts, *kind, *fix;
    } lacking[] = {{"c", "complex", "save the real and imaginary parts"},
                   {"[(", "structured", "save each field as an array"},
                   {"O", "object, a pickle", "save arrays of numbers"},
                   {"SUa", "strings", "save indices, or view bytes as uint8"},
                   {"Mm", "dates or durations", "save it with astype('int64')"},
                   {"V", "raw bytes, as bfloat16 is saved", "save it with astype('float32')"},
                   {"g", "long double", "save it with astype('float64')"}};
    const std::string shown = joined(descr.substr(0, 100), descr.size() > 100 ? "..." : "");
    for (const auto& type : lacking)
        if ((bare == "f12" || bare == "f16" ? "g" : bare).find_first_of(type.starts) == 0)
            name.fail("has the dtype ", shown, " (", type.kind, "), which reel lacks; ", type.fix);
    name.fail("has the unknown dtype '", shown, "'; is it corrupt?");
}

class HeaderParser {
public:
    /// The dictionary is the part of `header` from `start` on.
    HeaderParser(const FileName& name, std::string_view header, size_t start)
        : name_(name), text_(header), at_(start) {}

    [[gnu::cold]] ArrayHeader parse() {
        ArrayHeader header;
        header.bytes = std::ssize(text_);
        int seen = 0;
        for (expect("{"); !accept("}");) {
            const size_t key_at = at_;
            const std::string_view key = string();
            const int bit = key == "descr" ? 1 : key == "fortran_order" ? 2 : key == "shape" ? 4 : 0;
            if (!(bit & ~seen)) at_ = key_at, refuse("'descr', 'fortran_order' or 'shape', each once");
            seen |= bit;
            expect(":");
            if (bit == 1) header.type = type_of(name_, ahead("[") || ahead("(") ? bracketed() : string());
            if (bit == 2) header.fortran_order = truth();
            if (bit == 4) header.shape = shape();
            if (!ahead("}")) expect(",");
        }
        if (seen != 7) refuse("all of 'descr', 'fortran_order' and 'shape'");
        skip_spaces();
        if (at_ < text_.size()) refuse("only spaces");
        return header;
    }

private:
    [[noreturn]] void refuse(std::string_view wanted) const {
        name_.fail("the header is corrupt: expected ", wanted, " at offset ", at_);
    }
    void skip_spaces() { at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size()); }
    bool ahead(std::string_view token) { return skip_spaces(), text_.substr(at_).starts_with(token); }
    bool accept(std::string_view token) { return ahead(token) && (at_ += token.size(), true); }
    void expect(std::string_view token) {
        if (!accept(token)) refuse(joined("'", token, "'"));
    }

    std::string_view string() {
        accept("u"); // Python 2's
        const size_t end = accept("'") || accept("\"") ? text_.find(text_[at_ - 1], at_) : std::string_view::npos;
        if (end == std::string_view::npos) refuse("a string");
        const std::string_view content = text_.substr(at_, end - at_);
        at_ = end + 1;
        return content;
    }

    /// Only for a message, so brackets in the fields' names do no harm.
    std::string_view bracketed() const {
        size_t end = at_;
        for (int depth = 0; end < text_.size() && (end == at_ || depth > 0); ++end)
            depth += (text_[end] == '[' || text_[end] == '(') - (text_[end] == ']' || text_[end] == ')');
        return text_.substr(at_, end - at_);
    }

    bool truth() {
        if (accept("True")) return true;
        if (!accept("False")) refuse("True or False");
        return false;
    }

    Shape shape() {
        Shape sizes;
        for (expect("("); !accept(")");) {
            int64_t size = -1;
            const char* const end = std::from_chars(text_.data() + at_, text_.data() + text_.size(), size).ptr;
            if (size < 0) refuse("a size in [0, 2^63)");
            if (sizes.rank() == max_rank) name_.fail("has more than a tensor's ", max_rank, " axes; reshape it");
            sizes.push_back(size);
            at_ = end - text_.data();
            accept("L"); // Python 2's
            if (!ahead(")")) expect(",");
        }
        return sizes;
    }

    const FileName& name_;
    std::string_view text_;
    size_t at_;
};

[[gnu::cold]] inline ArrayHeader peek_header(ByteReader& file) {
    std::string_view start = file.peek(std::ssize(magic));
    if (!magic.starts_with(start.substr(0, magic.size()))) refuse_other(file.name(), "npy", start);
    start = detail::peek_header(file, 12);
    const int major = static_cast<unsigned char>(start[6]), minor = static_cast<unsigned char>(start[7]);
    if (major < 1 || major > 3 || minor != 0)
        file.name().fail("has npy version ", major, ".", minor, " at offset 6; those known are 1.0, 2.0 and 3.0");
    const int64_t length_bytes = major == 1 ? 2 : 4, dictionary = 8 + length_bytes;
    int64_t length = 0;
    std::memcpy(&length, &start[8], length_bytes);
    if (length > largest_header)
        file.name().fail("claims a header of ", length, " bytes at offset 8, past the limit of ", largest_header);
    start = detail::peek_header(file, dictionary + length).substr(0, dictionary + length);
    return HeaderParser(file.name(), start, dictionary).parse();
}

/// Of version 1.0 and row-major order, padded so that the elements start at a multiple of 64.
[[gnu::cold]] inline std::string header_of(const View& view) {
    if (view.dtype == bf16) fail("npy", "NumPy has no bf16; convert with .to(f32), or write safetensors");
    const char* const kind = view.dtype == boolean     ? "|b"
                             : view.dtype == u8        ? "|u"
                             : is_floating(view.dtype) ? "<f"
                                                       : "<i";
    std::string text = joined(magic, std::string_view("\1\0\0\0", 4), "{'descr': '", kind, size_of(view.dtype),
                              "', 'fortran_order': False, 'shape': (");
    for (int axis = 0; axis < view.rank(); ++axis) text += joined(axis ? ", " : "", view.shape[axis]);
    text.append(view.rank() == 1 ? ",), }" : "), }");
    text.append(63 - text.size() % 64, ' ').push_back('\n');
    const auto length = static_cast<std::uint16_t>(text.size() - 10);
    std::memcpy(&text[8], &length, sizeof length);
    return text;
}

} // namespace reel::detail::npy
