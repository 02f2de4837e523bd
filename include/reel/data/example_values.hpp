// Between tensors and the lists of an Example.
#pragma once

#include <reel/core/primitives.hpp>
#include <reel/data/example_request.hpp>
#include <reel/io/example_format.hpp>

namespace reel::detail::example {

/// Padding may grow a list to the larger of these, so that a small record cannot ask for gigabytes.
inline constexpr int64_t padding_bytes = 64 << 20, padding_factor = 64;

[[noreturn, gnu::cold]] inline void refuse(std::string_view key, std::initializer_list<MessagePart> parts) {
    throw_error(join_parts({"feature \"", key, "\""}), parts);
}

inline Kind kind_of(std::string_view key, DType dtype) {
    if (dtype == f64) refuse(key, {"an Example cannot hold f64 exactly; round it with .to(f32)"});
    return dtype == u8 ? Kind::bytes : dtype == f32 ? Kind::floats : Kind::integers;
}

/// The shape that `count` things fill.
inline Shape shape_for(const Request& request, int64_t count, const char* things, const char* holder) {
    const bool open = request.open_axis >= 0;
    if (open ? count % request.fixed_count != 0 : count != request.fixed_count)
        refuse(request.key,
               {holder, " has ", count, " ", things, ", but the shape ", request.shape, " needs ",
                open ? "a multiple of " : "", request.fixed_count, open ? "" : "; a size of -1 takes any number"});
    Shape shape = request.shape;
    if (open) shape[request.open_axis] = count / request.fixed_count;
    return shape;
}

/// An uninitialised tensor of that shape.
inline Tensor tensor_for(const Request& request, int64_t count, const char* things, const char* holder) {
    if (!request.layout || count != request.fixed_count)
        return Tensor(new_array(shape_for(request, count, things, holder), request.dtype));
    Ref<Array> array(new Array([&] { return *request.layout; }));
    array->allocate_elements();
    return Tensor(std::move(array));
}

inline Tensor decode_strings(const Request& request, std::string_view list, const char* holder) {
    int64_t count = 0;
    std::string_view longest;
    for_each_field(list, values_field, [&](std::string_view text) {
        ++count;
        if (text.size() > longest.size()) longest = text;
    });
    const int64_t width = std::ssize(longest);
    if (request.form == Form::one_string) {
        if (count != 1)
            refuse(request.key,
                   {holder, " has ", count, " byte strings, but one is asked for; Feature::strings takes any number"});
        Tensor bytes = tensor_for(request, width, "bytes", holder);
        longest.copy(bytes.layout().as<char>(), width);
        return bytes;
    }

    if (request.form == Form::lengths) {
        Tensor lengths = tensor_for(request, count, name_of(Kind::bytes), holder);
        int64_t* next = lengths.layout().as<int64_t>();
        for_each_field(list, values_field, [&](std::string_view text) { *next++ = std::ssize(text); });
        return lengths;
    }
    if (width > 0 && count > std::max(padding_bytes, padding_factor * std::ssize(list)) / width)
        refuse(request.key, {"padding ", count, " byte strings to the longest, of ", width, " bytes, would take over ",
                             padding_bytes >> 20, " MiB and ", padding_factor, " times their size"});
    Shape shape = shape_for(request, count, name_of(Kind::bytes), holder);
    shape.push_back(width);
    Tensor rows(new_array(shape, u8));
    char* row = rows.layout().as<char>();
    std::memset(row, 0, count * width);
    for_each_field(list, values_field, [&](std::string_view text) {
        text.copy(row, width);
        row += width;
    });
    return rows;
}

inline Kind kind_of(const Request& request) {
    return request.form == Form::numbers ? kind_of(request.key, request.dtype) : Kind::bytes;
}

/// `holder` is what errors say the list is in.
inline Tensor decode(const Request& request, List list, const char* holder = "the record") {
    if (list.kind != kind_of(request))
        refuse(request.key, {holder, " has ", name_of(list.kind), ", but ", name_of(kind_of(request)),
                             " are asked for; those are read as ",
                             list.kind == Kind::bytes    ? u8
                             : list.kind == Kind::floats ? f32
                                                         : i64});
    if (list.kind == Kind::bytes) return decode_strings(request, list.message, holder);
    Tensor numbers = tensor_for(request, count_numbers(list), name_of(list.kind), holder);
    read_numbers(list, numbers.layout().data);
    return numbers;
}

/// Appends the fields of a list: all numbers in row-major order, or all bytes as one string. Not for f64.
inline void write_values(protobuf::Writer& out, const Tensor& values) {
    const bool integers = values.dtype() != u8 && values.dtype() != f32;
    const Tensor plain = contiguous(integers ? values.detach().to(i64) : values.detach());
    const View& view = plain.layout();
    if (!integers) return out.bytes(values_field, {view.as<char>(), static_cast<size_t>(view.bytes())});
    out.nested(values_field, [&] {
        for (int64_t i = 0; i < view.numel; ++i) out.varint(view.as<int64_t>()[i]);
    });
}

} // namespace reel::detail::example
