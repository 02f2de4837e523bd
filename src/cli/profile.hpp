// What `reel data` says about one source.
#pragma once

#include "supply.hpp"

#include <reel/io/utf8.hpp>

#include <cmath>

namespace reel::cli {

/// Names and text come from files, so their control characters must not reach a terminal.
inline std::string printable(std::string_view text, size_t most = 40) {
    std::string result;
    for (size_t i = 0; i < text.size(); ++i) {
        const auto c = static_cast<unsigned char>(text[i]);
        if (i >= most && ((c & 0xC0) != 0x80 || i >= most + 3)) return result + "...";
        if (c == 0xC2 && i + 1 < text.size() && (text[i + 1] & 0xE0) == 0x80)
            result += '?', ++i;
        else
            result += c == '\n' ? "\\n" : c == '\t' ? "\\t" : c < 0x20 || c == 0x7F ? "?" : std::string(1, text[i]);
    }
    return result;
}

/// "(32, 28, 28, 1)", with `?` for a size of -1.
inline std::string tuple_of(const Shape& shape) {
    Names sizes;
    for (const int64_t size : shape) sizes.push_back(size < 0 ? "?" : std::to_string(size));
    return '(' + listed(sizes) + ')';
}

inline std::string counted(int64_t count, const std::string& one, const char* ending = "s") {
    return joined(grouped(count), ' ', one, count == 1 ? "" : ending);
}

inline std::string number_text(double value, bool whole = false) {
    char text[32];
    std::snprintf(text, sizeof text, whole ? "%.19g" : "%.5g", value);
    return text;
}

/// What `x` spells, if it is a row of bytes that is text.
inline std::optional<std::string> text_in(const Tensor& x) {
    if (x.dtype() != u8 || x.rank() != 1) return {};
    std::string text = data::text_of(x);
    const auto is_control = [](unsigned char c) { return c < 0x20 && c != '\t' && c != '\n' && c != '\r'; };
    if (std::ranges::any_of(text, is_control) || !detail::is_utf8(text)) return {};
    return text;
}

/// What has been seen of one source.
struct Profile {
    static constexpr size_t most_distinct = 20;

    std::string name;
    DType dtype;
    Shape shape;
    Names classes = {};
    double least = INFINITY, most = -INFINITY, total = 0;
    int64_t numbers = 0, nans = 0;
    /// By class. Without classes, whole numbers and texts are counted while they have few values.
    std::map<int64_t, int64_t> counts = {};
    std::map<std::string, int64_t> texts = {};
    bool is_text = true;

    void add(const Tensor& given, bool batched) {
        const Tensor x = is_half(given.dtype()) || given.dtype() == boolean ? given.to(f32) : given;
        if (const auto text = is_text && !batched ? text_in(given) : std::nullopt) {
            if (texts.size() <= most_distinct) ++texts[*text];
        } else {
            is_text = false;
        }
        if (x.numel() == 0) return;
        add_range(x);
        if (!classes.empty() && is_floating(dtype) && x.rank() > 1 && x.size(-1) == std::ssize(classes)) {
            const auto sums = sum(reshape(x, {-1, x.size(-1)}), 0).to_vector<int64_t>();
            for (int64_t i = 0; i < std::ssize(sums); ++i) counts[i] += sums[i];
        } else if (!classes.empty() || (!is_floating(dtype) && x.numel() == (batched ? x.size(0) : 1))) {
            for (const int64_t value : x.to_vector<int64_t>())
                if (!classes.empty() || counts.size() <= most_distinct) ++counts[value];
        }
    }

    Names row() const {
        const bool known = numbers > 0 && !is_text, whole = !is_floating(dtype);
        return {printable(name),
                is_text ? "text" : joined(dtype),
                tuple_of(shape),
                known ? number_text(least, whole) : "-",
                known ? number_text(total / static_cast<double>(numbers)) : "-",
                known ? number_text(most, whole) : "-",
                nans ? grouped(nans) + " NaN" : ""};
    }

    std::string class_name(int64_t number) const {
        return number >= 0 && number < std::ssize(classes) ? printable(classes[number]) : std::to_string(number);
    }

    /// "cat: 12" and so on; empty if the values are no classes.
    Names class_counts() const {
        Names entries;
        std::map<int64_t, int64_t> all = counts;
        for (int64_t i = 0; i < std::ssize(classes); ++i) all[i] += 0;
        if (is_text && texts.size() <= most_distinct)
            for (const auto& [text, count] : texts) entries.push_back(joined(printable(text), ": ", count));
        else if (!classes.empty() || (!is_text && counts.size() <= most_distinct))
            for (const auto& [number, count] : all) entries.push_back(joined(class_name(number), ": ", count));
        return entries;
    }

private:
    void add_range(const Tensor& x) {
        constexpr int64_t few = 64;
        if (x.numel() > few)
            if (const auto whole = sum(x).item<double>(); std::isfinite(whole)) {
                least = std::min(least, amin(x).item<double>());
                most = std::max(most, amax(x).item<double>());
                total += whole;
                numbers += x.numel();
                return;
            }
        for (const double value : x.to_vector<double>()) {
            ++(std::isnan(value) ? nans : numbers);
            if (std::isnan(value)) continue;
            least = std::min(least, value);
            most = std::max(most, value);
            total += value;
        }
    }
};

} // namespace reel::cli
