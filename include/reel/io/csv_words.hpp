// Cells as words: names, labels, truth values and the marks for a missing value.
#pragma once

#include <reel/io/csv_options.hpp>

#include <reel/base/error.hpp>

#include <bit>
#include <cstring>
#include <map>

namespace reel::detail::csv {

inline constexpr std::string_view no_break_space = "\xC2\xA0";

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_blank(char c) { return c == ' ' || c == '\t'; }
constexpr char lowered(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

/// Eight bytes, the first in the lowest place.
inline uint64_t word_at(const char* bytes) {
    static_assert(std::endian::native == std::endian::little);
    uint64_t word = 0;
    std::memcpy(&word, bytes, sizeof word);
    return word;
}

inline std::string_view trimmed(std::string_view text) {
    while (!text.empty() && (is_blank(text.front()) || text.starts_with(no_break_space)))
        text.remove_prefix(is_blank(text.front()) ? 1 : 2);
    while (!text.empty() && (is_blank(text.back()) || text.ends_with(no_break_space)))
        text.remove_suffix(is_blank(text.back()) ? 1 : 2);
    return text;
}

/// In any letter case. The words are in lower case.
inline bool is_one_of(std::string_view text, std::initializer_list<std::string_view> words) {
    for (const std::string_view word : words) {
        size_t same = 0;
        while (word.size() == text.size() && same < word.size() && lowered(text[same]) == word[same]) ++same;
        if (same == word.size()) return true;
    }
    return false;
}

inline bool is_true(std::string_view cell) { return is_one_of(cell, {"true", "yes"}); }
inline bool is_truth(std::string_view cell) { return is_true(cell) || is_one_of(cell, {"false", "no"}); }

/// "None" and "?" may well be labels, so they mark a missing value only among numbers.
inline bool is_missing(std::string_view cell, const io::CsvOptions& options, bool among_numbers) {
    for (const std::string& mark : options.missing)
        if (cell == mark) return true;
    if (cell.empty() || !options.missing.empty()) return cell.empty();
    if (is_one_of(cell, {"n/a", "#n/a", "<na>", "null", "\\n"}) || cell == "NA" || cell == "NaN" || cell == "nan")
        return true;
    return among_numbers && is_one_of(cell, {"na", "nan", "none", "?"});
}

/// For messages: in quotes, and cut short if it is long.
inline std::string shown(std::string_view cell) {
    constexpr size_t longest = 60;
    std::string text(cell.substr(0, longest));
    for (char& c : text) c = c == '\0' || c == '\n' ? ' ' : c;
    return joined("\"", text, cell.size() > longest ? "...\"" : "\"");
}

inline std::string shown(const std::vector<std::string>& words) {
    constexpr size_t most = 30;
    std::string text;
    for (size_t i = 0; i < words.size() && i < most; ++i) text.append(i ? ", " : "").append(shown(words[i]));
    return words.size() > most ? joined(text, " and ", words.size() - most, " more") : text;
}

/// What is left of a word without the differences that typing it again brings.
inline std::string folded(std::string_view word) {
    if (word.size() > 1 && word.ends_with('.')) word.remove_suffix(1);
    // pandas writes 1 as 1.0 if another cell of its column is missing.
    const size_t point = word.find_first_not_of("-0123456789");
    if (point > 0 && point < word.size() && word[point] == '.' && word.find_first_not_of('0', point + 1) == word.npos)
        word = word.substr(0, point);
    std::string rest;
    for (size_t i = 0; i < word.size(); ++i) {
        const std::string_view ahead = word.substr(i, 3);
        if (ahead.starts_with(no_break_space)) {
            ++i;
        } else if (ahead.size() == 3 && ahead >= "\uFF01" && ahead <= "\uFF5E") {
            // The full-width forms of ASCII, as East Asian keyboards type them.
            rest.push_back(lowered(static_cast<char>(' ' + (ahead[1] & 1) * 64 + (ahead[2] & 63))));
            i += 2;
        } else if (!is_blank(word[i]) && word[i] != '_' && word[i] != '\n') {
            rest.push_back(lowered(word[i]));
        }
    }
    return rest.empty() ? std::string(word) : rest;
}

/// What a search for a word gives in place of a position.
inline constexpr int64_t absent = -1, repeated = -2;

/// The positions of a header's names, or of a vocabulary's labels.
template <class Position = int64_t>
class WordIndex {
public:
    WordIndex() = default;
    explicit WordIndex(const std::vector<std::string>& words) {
        for (size_t i = 0; i < words.size(); ++i) {
            add(exact_, std::string(trimmed(words[i])), i);
            add(folded_, folded(trimmed(words[i])), i);
        }
    }

    Position find_exact(std::string_view word) const { return look_up(exact_, word); }
    Position find_folded(std::string_view word) const { return look_up(folded_, folded(word)); }
    Position find(std::string_view word) const {
        const Position exact = find_exact(trimmed(word));
        return exact == absent ? find_folded(trimmed(word)) : exact;
    }

private:
    using Map = std::map<std::string, Position, std::less<>>;

    static void add(Map& map, std::string word, Position position) {
        const auto [entry, added] = map.emplace(std::move(word), position);
        if (!added) entry->second = repeated;
    }
    static Position look_up(const Map& map, std::string_view word) {
        const auto entry = map.find(word);
        return entry == map.end() ? absent : entry->second;
    }

    Map exact_, folded_;
};

} // namespace reel::detail::csv
