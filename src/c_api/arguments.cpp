// Finds an op, and reads its arguments.
#include "../edit_distance.hpp"
#include "ops.hpp"

#include <reel/base/approximate.hpp>
#include <reel/ops/convolution.hpp>
#include <reel/ops/grids.hpp>
#include <reel/ops/interpolate.hpp>
#include <reel/ops/loss_reduction.hpp>
#include <reel/ops/pad.hpp>

#include <algorithm>
#include <charconv>

namespace reel::c_api {
namespace {

using detail::edit_distance;
using Text = std::string_view;

Text trimmed(Text text) {
    const size_t first = text.find_first_not_of(" \t\n");
    return first == Text::npos ? Text() : text.substr(first, text.find_last_not_of(" \t\n") + 1 - first);
}

/// Splits at the commas that are outside brackets and quotes.
std::vector<Text> items_in(Text text) {
    std::vector<Text> items;
    size_t start = 0;
    for (size_t i = 0; i < text.size(); ++i) {
        if (text[i] == ',') items.push_back(trimmed(text.substr(0, i).substr(std::exchange(start, i + 1))));
        if (text[i] == '[' || text[i] == '\'' || text[i] == '"')
            i = std::min(text.find(text[i] == '[' ? ']' : text[i], i + 1), text.size());
    }
    if (const Text last = trimmed(text.substr(start)); !last.empty()) items.push_back(last);
    return items;
}

/// One item alone is a list too.
std::vector<Text> list_in(Text text) {
    return text.starts_with('[') && text.ends_with(']') ? items_in(text.substr(1, text.size() - 2)) : std::vector{text};
}

Text unquoted(Text text) {
    const bool quoted = text.size() >= 2 && text.front() == text.back() && (text[0] == '\'' || text[0] == '"');
    return quoted ? text.substr(1, text.size() - 2) : text;
}

/// Says what the text should have been.
struct Unreadable : std::runtime_error {
    using std::runtime_error::runtime_error;
};

template <class T>
bool is_number(Text text, T& number) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    return error == std::errc() && end == text.data() + text.size();
}

/// The words are in the order of the enumeration.
template <class T>
T one_of(Text text, std::initializer_list<Text> words) {
    const auto found = std::find(words.begin(), words.end(), unquoted(text));
    if (found != words.end()) return static_cast<T>(found - words.begin());
    std::string all;
    for (const Text word : words) all += joined(all.empty() ? "one of " : ", ", word);
    throw Unreadable(all);
}

template <class T>
T read(Text text) {
    if constexpr (std::is_same_v<T, bool>) {
        return one_of<T>(text, {"false", "true"});
    } else if constexpr (std::is_arithmetic_v<T>) {
        if (T number; is_number(text, number)) return number;
        throw Unreadable(std::is_integral_v<T> ? "made of integers" : "made of numbers");
    } else if constexpr (std::is_same_v<T, Scalar>) {
        if (int64_t integer = 0; is_number(text, integer)) return integer;
        return text == "true" || text == "false" ? Scalar(text == "true") : Scalar(read<double>(text));
    } else if constexpr (std::is_same_v<T, Text>) {
        return unquoted(text);
    } else if constexpr (requires(T value) { value.has_value(); }) {
        return text == "none" ? T() : T(read<typename T::value_type>(text));
    } else if constexpr (requires(T list) { list.push_back(0); }) {
        T list;
        for (const Text item : list_in(text)) list.push_back(read<typename T::value_type>(item));
        return list;
    } else if constexpr (std::is_same_v<T, Padding>) {
        const Text word = unquoted(text);
        return word == "same" ? T("same") : word == "valid" ? T("valid") : T(read<Shape>(text));
    } else if constexpr (std::is_same_v<T, ScaleFactor>) {
        const auto factors = read<std::vector<double>>(text);
        if (factors.size() > 2) throw Unreadable("one or two numbers");
        return factors.empty() ? T() : factors.size() == 1 ? T(factors[0]) : T(factors[0], factors[1]);
    } else if constexpr (std::is_same_v<T, DType>) {
        return one_of<T>(text, {"boolean", "u8", "i32", "i64", "f32", "f64", "f16", "bf16"});
    } else if constexpr (std::is_same_v<T, Reduction>) {
        return one_of<T>(text, {"mean", "sum", "none", "batchmean"});
    } else if constexpr (std::is_same_v<T, PadMode>) {
        return one_of<T>(text, {"constant", "reflect", "replicate", "circular"});
    } else if constexpr (std::is_same_v<T, InterpolateMode>) {
        return one_of<T>(text, {"nearest", "linear", "bilinear"});
    } else if constexpr (std::is_same_v<T, Indexing>) {
        return one_of<T>(text, {"ij", "xy"});
    } else {
        return one_of<Approximate>(text, {"none", "tanh"});
    }
}

} // namespace

const NamedOp& find_op(Text name) {
    for (const NamedOp& op : all_ops())
        if (op.name() == name) return op;
    const Text start = name.substr(0, 64);
    const NamedOp& nearest = *std::min_element(all_ops().begin(), all_ops().end(), [&](auto& a, auto& b) {
        return edit_distance(start, a.name()) < edit_distance(start, b.name());
    });
    refuse("there is no op \"", name, "\"; the nearest is ", nearest.signature);
}

template <class... Parts>
void Arguments::refuse_call(const Parts&... parts) const {
    detail::fail(op_.name(), parts..., "; the op is ", op_.signature);
}

std::vector<Arguments::Entry> Arguments::entries_in(Text text) const {
    std::vector<Entry> entries;
    for (const Text item : items_in(text)) {
        const size_t sign = item.find('=');
        entries.push_back({trimmed(item.substr(0, sign)), {}});
        if (sign != Text::npos) entries.back().text = trimmed(item.substr(sign + 1));
    }
    return entries;
}

Arguments::Arguments(const NamedOp& op, const Tensors& inputs, Text attributes)
    : op_(op), inputs_(inputs), unread_(entries_in(attributes)) {
    const Text list = op.signature + op.name().size() + 1;
    parameters_ = entries_in(list.substr(0, list.size() - 1));
    for (const Entry& given : unread_) {
        if (!given.text) refuse_call("cannot read \"", given.name, "\"; write attributes as name=value, name=[1, 2]");
        if (std::none_of(parameters_.begin(), parameters_.end(), [&](auto& own) { return own.name == given.name; }))
            refuse_call("has no attribute \"", given.name, "\"");
    }
}

template <class T>
T Arguments::next() {
    const Entry& parameter = parameters_.at(parameters_read_++);
    if constexpr (std::is_same_v<T, Tensor>) {
        Tensor x = inputs_read_ < inputs_.size() ? inputs_[inputs_read_++] : Tensor();
        if (!x.defined() && !parameter.text) refuse_call("the input ", parameter.name, " is missing");
        return x;
    } else if constexpr (std::is_same_v<T, Tensors>) {
        return {inputs_.begin() + std::exchange(inputs_read_, inputs_.size()), inputs_.end()};
    } else {
        const auto given =
            std::find_if(unread_.begin(), unread_.end(), [&](auto& e) { return e.name == parameter.name; });
        const std::optional<Text> text = given == unread_.end() ? parameter.text : given->text;
        if (given != unread_.end()) unread_.erase(given);
        if (!text) refuse_call("the attribute ", parameter.name, " is missing");
        try {
            return read<T>(*text);
        } catch (const Unreadable& wanted) {
            refuse_call(parameter.name, " must be ", wanted.what(), ", not \"", *text, "\"");
        }
    }
}

void Arguments::finish() const {
    if (inputs_read_ < inputs_.size()) refuse_call("takes at most ", inputs_read_, " inputs, not ", inputs_.size());
    if (!unread_.empty()) refuse_call(unread_[0].name, " is given twice, or is an input and no attribute");
}

template Tensor Arguments::next();
template Tensors Arguments::next();
template bool Arguments::next();
template int64_t Arguments::next();
template double Arguments::next();
template Scalar Arguments::next();
template Text Arguments::next();
template Shape Arguments::next();
template std::vector<int64_t> Arguments::next();
template std::optional<int64_t> Arguments::next();
template std::optional<double> Arguments::next();
template std::optional<DType> Arguments::next();
template Padding Arguments::next();
template ScaleFactor Arguments::next();
template DType Arguments::next();
template Reduction Arguments::next();
template PadMode Arguments::next();
template InterpolateMode Arguments::next();
template Indexing Arguments::next();
template Approximate Arguments::next();

} // namespace reel::c_api
