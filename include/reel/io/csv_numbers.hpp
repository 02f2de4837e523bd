// Cells as numbers, in the ways that people and spreadsheets write them.
#pragma once

#include <reel/io/csv_words.hpp>

#include <charconv>
#include <cmath>
#include <limits>

namespace reel::detail::csv {

enum class Reading : std::uint8_t { fine, not_a_number, ambiguous, not_whole, out_of_range };

/// What a mark means in "1.234" or "1,234".
enum class Mark : std::uint8_t { decimal, thousands, unsure };

struct NumberStyle {
    Mark point = Mark::decimal, comma = Mark::unsure;
    /// Whether the user has said so. Otherwise a cell that can be read in one way only is read in that way.
    bool binding = false;

    Mark meaning(char mark) const { return mark == '.' ? point : comma; }
    /// '0' if no mark is surely one.
    char decimal_mark() const { return point == Mark::decimal ? '.' : comma == Mark::decimal ? ',' : '0'; }
};

/// Whether this is 1 to 3 digits and then groups of three, with one mark between them.
inline bool is_grouped(std::string_view whole) {
    if (whole.size() < 5 || whole.size() % 4 == 0 || whole[0] == '0') return false;
    const char mark = whole[whole.size() - 4];
    for (size_t i = 0; i < whole.size(); ++i)
        if ((whole.size() - i) % 4 == 0 ? whole[i] != mark : !is_digit(whole[i])) return false;
    return !is_digit(mark);
}

/// A cell as `from_chars` takes it.
struct PlainNumber {
    std::string text;
    /// As the cell has it, if it has one.
    char decimal_mark = '\0';
    Reading reading = Reading::fine;

    PlainNumber(std::string_view cell, const NumberStyle& style) {
        if (cell.starts_with('-')) text.push_back('-');
        if (cell.starts_with('-') || (cell.starts_with('+') && !cell.starts_with("+-"))) cell.remove_prefix(1);
        std::string digits;
        for (size_t taken = 1; !cell.empty() && taken > 0; cell.remove_prefix(taken)) {
            const bool plain =
                is_digit(cell[0]) || cell[0] == '.' || cell[0] == ',' || cell[0] == '\'' || cell[0] == ' ';
            taken = plain ? 1 : cell.starts_with(no_break_space) ? 2 : cell.starts_with("\xE2\x80\xAF") ? 3 : 0;
            if (taken > 0) digits.push_back(plain ? cell[0] : ' ');
        }
        const size_t mark = find_decimal_mark(digits, !cell.empty(), style);
        const std::string_view whole = std::string_view(digits).substr(0, mark);
        const size_t sign = text.size();
        for (const char c : whole)
            if (is_digit(c)) text.push_back(c);
        if (text.size() - sign < whole.size() && !is_grouped(whole)) reading = Reading::not_a_number;
        if (mark < digits.size()) {
            decimal_mark = digits[mark];
            text.append(".").append(digits, mark + 1);
        }
        text.append(cell);
    }

private:
    size_t find_decimal_mark(std::string_view digits, bool has_exponent, const NumberStyle& style) {
        const size_t at = digits.find_last_of(".,"), none = digits.size();
        if (at >= none) return none;
        const Mark meaning = style.meaning(digits[at]);
        if (style.binding && meaning == Mark::thousands) return none;
        if (!style.binding && digits.find(digits[at]) != at) return none;
        if (has_exponent || at > 3 || !is_grouped(digits) || at + 4 != none) return at;
        if (meaning == Mark::unsure) reading = Reading::ambiguous;
        return meaning == Mark::thousands ? none : at;
    }
};

/// The whole of `text`, which is in plain form.
template <class T>
Reading read_plain(std::string_view text, T& value) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error == std::errc::invalid_argument || end != text.data() + text.size()) return Reading::not_a_number;
    return error == std::errc() ? Reading::fine : Reading::out_of_range;
}

template <std::floating_point T>
Reading read_real(std::string_view text, T& value) {
    const Reading reading = read_plain(text, value);
    // A number that is too small rounds to zero, as any other rounds to its nearest.
    Deferred<long double, T> wide = 0;
    if (reading != Reading::out_of_range || read_plain(text, wide) != Reading::fine || std::abs(wide) > 1)
        return reading;
    value = static_cast<T>(wide);
    return Reading::fine;
}

/// Takes 3.0 and 3e2 too.
template <std::integral T>
Reading read_whole(std::string_view text, T& value) {
    Deferred<int64_t, T> whole = 0;
    const size_t last = text.find_last_not_of('0');
    Reading reading = read_plain(last < text.size() && text[last] == '.' ? text.substr(0, last) : text, whole);
    if (reading == Reading::not_a_number) {
        // With x86-64's and AArch64's long double, every i64 is exact.
        Deferred<long double, T> real = 0;
        if (reading = read_plain(text, real); reading != Reading::fine) return reading;
        if (real != std::floor(real)) return Reading::not_whole;
        if (real < -0x1p63L || real >= 0x1p63L) return Reading::out_of_range;
        whole = static_cast<int64_t>(real);
    }
    if (whole < std::numeric_limits<T>::min() || whole > std::numeric_limits<T>::max()) return Reading::out_of_range;
    value = static_cast<T>(whole);
    return reading;
}

/// `cell` is trimmed.
template <class T>
Reading read_number(std::string_view cell, const NumberStyle& style, T& value) {
    if constexpr (std::floating_point<T>)
        if (style.point == Mark::decimal && read_plain(cell, value) == Reading::fine) return Reading::fine;
    const PlainNumber plain(cell, style);
    if (plain.reading != Reading::fine) return plain.reading;
    if constexpr (std::floating_point<T>)
        return read_real(plain.text, value);
    else
        return read_whole(plain.text, value);
}

/// Of a word with a digit's value in each byte, the last digit in the highest.
inline std::int32_t value_of_digits(uint64_t word) {
    word = (word * 10 + (word >> 8)) & 0x00FF'00FF'00FF'00FF;
    word = (word * 100 + (word >> 16)) & 0x0000'FFFF'0000'FFFF;
    return static_cast<std::int32_t>(word * 10'000 + (word >> 32));
}

/// Most cells are a few digits and perhaps a decimal mark. They are read as one word, without a branch on their length,
/// so 8 bytes after the cell must be readable. False leaves the cell to `read_number`.
template <class T>
[[gnu::always_inline]] inline bool read_short(std::string_view cell, char decimal_mark, T& value) {
    constexpr uint64_t ones = 0x0101'0101'0101'0101;
    const bool negative = *cell.data() == '-';
    const uint64_t length = cell.size() - negative;
    if (length - 1 >= 8) return false;
    const uint64_t word = (word_at(cell.data() + negative) ^ '0' * ones) << (64 - 8 * length);
    const uint64_t non_digits = ((word + 0x76 * ones) | word) >> 7 & ones;
    if constexpr (std::floating_point<T>) {
        static constexpr T signs[] = {1, -1}, divisors[] = {1e7, 1e6, 1e5, 1e4, 1e3, 1e2, 1e1, 1};
        if (non_digits == 0) {
            value = signs[negative] * static_cast<T>(value_of_digits(word));
            return true;
        }
        const uint64_t mark = non_digits * 0xFF, before = non_digits - 1;
        if ((non_digits & before) || ((word ^ (decimal_mark ^ '0') * ones) & mark) || length == 1) return false;
        // T holds both the digits and the power of ten exactly, so the quotient is rounded rightly.
        const auto digits = static_cast<T>(value_of_digits((word & ~(before | mark)) | (word & before) << 8));
        value = signs[negative] * digits / divisors[std::countr_zero(non_digits) / 8];
        return true;
    } else {
        const int64_t whole = int64_t{value_of_digits(word)} * (1 - 2 * negative);
        value = static_cast<T>(whole);
        return non_digits == 0 && value == whole;
    }
}

/// In any style.
template <class Real = double>
bool is_number(std::string_view cell) {
    Real value = 0;
    return read_number(cell, {}, value) != Reading::not_a_number;
}

} // namespace reel::detail::csv
