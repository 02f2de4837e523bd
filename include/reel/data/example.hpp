// tf.train.Example to tensors and back.
#pragma once

#include <reel/data/example_feature.hpp>
#include <reel/data/typed.hpp>

namespace reel {
namespace detail::example {

pipeline::Element parsed(const Tensor& record, const data::Feature* const* features, int64_t count, bool named);
/// Appends an Example of the element's components.
void serialize(std::string& record, const pipeline::Element& element, const std::vector<std::string>& names);

} // namespace detail::example

namespace data {

/// As tf.io.parse_single_example: a Tensor for one feature, and a tuple for several. On a `padded_batch` of records it
/// is tf.io.parse_example, and gives what `padded_batch` would make of the parsed records.
template <std::same_as<Feature>... Each>
    requires(sizeof...(Each) > 0)
[[nodiscard]] auto parse_example(const Tensor& record, const Each&... features) {
    const Feature* const list[] = {&features...};
    detail::pipeline::Element element = detail::example::parsed(record, list, sizeof...(Each), false);
    return detail::pipeline::value_from<sizeof...(Each)>(element);
}
/// The same by name.
[[nodiscard]] Features parse_example(const Tensor& record, const std::vector<Feature>& features);
/// Every feature, sorted by name. Numbers and a lone byte string have one axis. Any other number of strings comes as
/// `Feature::strings` and `Feature::lengths` give them.
[[nodiscard]] Features parse_example(const Tensor& record);

/// A record of these features, without their shapes. f32 becomes floats; i64, i32 and boolean become int64; u8 becomes
/// one byte string, or several if "NAME:lengths" is there too. f64 is an error.
[[nodiscard]] Tensor serialize_example(const Features& features);

/// Sets `name` and "NAME:lengths" to stand for several byte strings.
void set_strings(Features& features, std::string_view name, const std::vector<std::string>& strings);
/// The byte strings that `serialize_example` would write for the feature.
[[nodiscard]] std::vector<std::string> strings_of(const Features& features, std::string_view name);

} // namespace data
} // namespace reel

#if REEL_DEFINITIONS
#include <reel/data/bytes.hpp>
#include <reel/data/example_batch.hpp>

namespace reel {
namespace detail::example {

/// Of a contiguous tensor.
inline std::string_view text_in(const Tensor& bytes) {
    return {bytes.layout().as<char>(), static_cast<size_t>(bytes.numel())};
}

template <class Feature>
std::vector<const Feature*> pointers_to(const std::vector<Feature>& features) {
    std::vector<const Feature*> pointers(features.size());
    for (size_t i = 0; i < features.size(); ++i) pointers[i] = &features[i];
    return pointers;
}

/// Calls `visit(text)` for each row, without its padding.
template <class Visit>
void for_each_string(std::string_view name, const Tensor& rows, const Tensor& lengths, const Visit& visit) {
    const int last = rows.rank() - 1;
    if (rows.dtype() != u8 || lengths.dtype() != i64 || last < 0 || rows.shape().erased(last) != lengths.shape())
        refuse(name, {"strings are u8 with an i64 length for each row, not ", rows.dtype(), " ", rows.shape(), " with ",
                      lengths.dtype(), " ", lengths.shape()});
    const Tensor bytes = readable(rows);
    const int64_t width = rows.shape()[last];
    const char* row = bytes.layout().as<char>();
    for (const int64_t length : lengths.to_vector<int64_t>()) {
        if (length < 0 || length > width) refuse(name, {"a length is ", length, ", but a row has ", width, " bytes"});
        visit(std::string_view(row, length));
        row += width;
    }
}

REEL_BEGIN_OPS(Example)
REEL_OP(Element) parsed(const Tensor& record, const data::Feature* const* features, int64_t count, bool named) {
    if (record.dtype() != u8 || record.rank() < 1 || record.rank() > 2)
        fail("parse_example", "a record is u8 along one axis, and a batch of them along two, not ", record.dtype(), " ",
             record.shape());
    require_on_cpu("parse_example", record);
    require_readable("parse_example", record);
    const Tensor bytes = contiguous(record);
    const auto parse = [&] {
        ChosenFeatures<> parser(features, count);
        const Ref<Names> names = named ? parser.names() : Ref<Names>();
        return bytes.rank() == 1 ? parser.parse(text_in(bytes), names) : parse_batch(parser, bytes.layout(), names);
    };
    return blaming(parse, "parse_example");
}

REEL_OP(void) serialize(std::string& record, const Element& element, const std::vector<std::string>& names) {
    const std::string_view suffix = lengths_suffix;
    const auto index_of = [&](std::string_view name) -> size_t {
        return std::find(names.begin(), names.end(), name) - names.begin();
    };
    const auto are_rows = [&](size_t i) { return i < names.size() && element.record->components[i].dtype() == u8; };
    protobuf::Writer out(record);
    out.nested(features_field, [&] {
        for (size_t i = 0; i < names.size(); ++i) {
            const std::string_view name = names[i];
            if (name.ends_with(suffix) && are_rows(index_of(name.substr(0, name.size() - suffix.size())))) continue;
            const Tensor values = component_of(element, i);
            const size_t lengths = are_rows(i) ? index_of(names[i] + lengths_suffix) : names.size();
            write_entry(out, name, kind_of(name, values.dtype()), [&] {
                if (lengths == names.size()) return write_values(out, values);
                for_each_string(name, values, component_of(element, lengths),
                                [&](std::string_view text) { out.bytes(values_field, text); });
            });
        }
    });
}
REEL_END_OPS(Example)

} // namespace detail::example

namespace data {

REEL_BEGIN_OPS(Example)
REEL_OP(Features) parse_example(const Tensor& record, const std::vector<Feature>& features) {
    using namespace detail::example;
    if (features.empty()) detail::fail("parse_example", "the list of features is empty; leave it out to get all");
    return Features(parsed(record, pointers_to(features).data(), std::ssize(features), true));
}

REEL_OP(Features) parse_example(const Tensor& record) {
    using namespace detail::example;
    if (record.dtype() != u8 || record.rank() != 1)
        detail::fail("parse_example", "a record is u8 along one axis, not ", record.dtype(), " ", record.shape(),
                     "; a batch needs a list of features");
    detail::require_on_cpu("parse_example", record);
    detail::require_readable("parse_example", record);
    return Features(
        detail::blaming([&] { return AllFeatures<>().parse(text_in(contiguous(record))); }, "parse_example"));
}

REEL_OP(Tensor) serialize_example(const Features& features) {
    std::string record;
    if (features.size() == 0) return bytes_of(record);
    const detail::pipeline::Element& element = features.element("serialize_example");
    detail::blaming([&] { detail::example::serialize(record, element, element.record->names->list); },
                    "serialize_example");
    return bytes_of(record);
}

REEL_OP(void) set_strings(Features& features, std::string_view name, const std::vector<std::string>& strings) {
    using namespace detail::example;
    std::string list;
    for (const std::string& text : strings) detail::protobuf::Writer(list).bytes(values_field, text);
    for (const Feature& part : {Feature::strings(std::string(name)), Feature::lengths(std::string(name))})
        features.set(component_name(part.request()), Values(part.request(), {Kind::bytes, list}).tensor());
}

REEL_OP(std::vector<std::string>) strings_of(const Features& features, std::string_view name) {
    const Tensor rows = features[name];
    if (rows.dtype() != u8) detail::example::refuse(name, {"strings are u8, not ", rows.dtype()});
    const std::string lengths = std::string(name) + detail::example::lengths_suffix;
    if (!features.contains(lengths)) return {std::string(detail::example::text_in(detail::readable(rows)))};
    std::vector<std::string> strings;
    detail::example::for_each_string(name, rows, features[lengths],
                                     [&](std::string_view text) { strings.emplace_back(text); });
    return strings;
}
REEL_END_OPS(Example)

} // namespace data
} // namespace reel
#endif
