// Between tensors and the lists of an Example.
#pragma once

#include <reel/core/primitives.hpp>
#include <reel/data/example_request.hpp>
#include <reel/io/example_format.hpp>

namespace reel::detail::example {

[[noreturn, gnu::cold]] inline void refuse(std::string_view key, std::initializer_list<MessagePart> parts) {
    throw_error(join_parts({"feature \"", key, "\""}), parts);
}

constexpr DType dtype_for(Kind kind) { return kind == Kind::bytes ? u8 : kind == Kind::floats ? f32 : i64; }

inline Kind kind_of(std::string_view key, DType dtype) {
    if (is_half(dtype)) refuse(key, {"an Example cannot hold ", dtype, "; use f32"});
    if (dtype == f64) refuse(key, {"an Example cannot hold f64 exactly; round it with .to(f32)"});
    return dtype == u8 ? Kind::bytes : dtype == f32 ? Kind::floats : Kind::integers;
}

inline Kind kind_of(const Request& request) {
    return request.form == Form::numbers ? kind_of(request.key, request.dtype) : Kind::bytes;
}

/// That `count` things padded to `width` are not far more than the `bytes` that they came in. Otherwise a small record
/// could ask for gigabytes.
inline void require_modest_padding(std::string_view key, int64_t count, int64_t width, int64_t bytes) {
    constexpr int64_t allowance = 64 << 20, factor = 64;
    if (width > 0 && count > std::max(allowance, factor * bytes) / width)
        refuse(key, {"padding ", count, " byte strings to the longest, of ", width, " bytes, would take over ",
                     allowance >> 20, " MiB and ", factor, " times their size"});
}

/// A list, checked against what is asked of it.
class Values {
public:
    /// `holder` is what errors say the list is in.
    [[gnu::always_inline]] Values(const Request& request, List list, const char* holder = "the record")
        : request_(request), list_(list) {
        if (list.kind != kind_of(request)) refuse_kind(holder);
        if (list.kind != Kind::bytes) {
            count_ = count_numbers(list);
        } else {
            for_each_field(list.message, values_field, [&](std::string_view text) {
                ++count_;
                if (text.size() > longest_.size()) longest_ = text;
            });
            if (request.form == Form::one_string && std::exchange(count_, std::ssize(longest_)) != 1)
                refuse(request.key, {holder, " has ", count_strings(list),
                                     " byte strings, but one is asked for; Feature::strings takes any number"});
            if (request.form == Form::strings)
                require_modest_padding(request.key, count_, std::ssize(longest_), std::ssize(list.message));
        }
        if (request.open_axis < 0 ? count_ != request.fixed_count : count_ % request.fixed_count != 0)
            refuse_count(holder);
    }

    Tensor tensor() const {
        Ref<Array> array(new Array([&] { return request_.layout ? *request_.layout : View(shape(), request_.dtype); }));
        array->allocate_elements();
        copy_to(array->view.data);
        return Tensor(std::move(array));
    }

    /// The elements of `tensor()`.
    void copy_to(std::byte* into) const {
        if (request_.form == Form::numbers) return read_numbers(list_, into);
        for_each_field(list_.message, values_field, [&](std::string_view text) {
            if (request_.form == Form::lengths) {
                *reinterpret_cast<int64_t*>(into) = std::ssize(text);
                into += sizeof(int64_t);
            } else {
                std::memcpy(into, text.data(), text.size());
                std::memset(into + text.size(), 0, longest_.size() - text.size());
                into += longest_.size();
            }
        });
    }

private:
    Shape shape() const {
        Shape sizes = request_.shape;
        if (request_.open_axis >= 0) sizes[request_.open_axis] = count_ / request_.fixed_count;
        if (request_.form == Form::strings) sizes.push_back(std::ssize(longest_));
        return sizes;
    }

    [[noreturn, gnu::cold]] void refuse_kind(const char* holder) const {
        refuse(request_.key, {holder, " has ", name_of(list_.kind), ", but ", name_of(kind_of(request_)),
                              " are asked for; read it as ", dtype_for(list_.kind)});
    }
    [[noreturn, gnu::cold]] void refuse_count(const char* holder) const {
        const bool open = request_.open_axis >= 0;
        refuse(request_.key,
               {holder, " has ", count_, " ", request_.form == Form::one_string ? "bytes" : name_of(list_.kind),
                ", but the shape ", request_.shape, " needs ", open ? "a multiple of " : "", request_.fixed_count,
                open ? "" : "; a size of -1 takes any number"});
    }

    const Request& request_;
    List list_;
    /// Of the things that fill the shape: numbers, strings, or the bytes of one string.
    int64_t count_ = 0;
    std::string_view longest_;
};

/// Appends the fields of a list: all numbers in row-major order, or all bytes as one string. Not for f64.
inline void write_values(protobuf::Writer& out, const Tensor& values) {
    const bool integers = values.dtype() != u8 && values.dtype() != f32;
    const Tensor plain = readable(integers ? values.detach().to(i64) : values);
    const View& view = plain.layout();
    if (!integers) return out.bytes(values_field, {view.as<char>(), static_cast<size_t>(view.bytes())});
    out.nested(values_field, [&] {
        for (int64_t i = 0; i < view.numel; ++i) out.varint(view.as<int64_t>()[i]);
    });
}

} // namespace reel::detail::example
