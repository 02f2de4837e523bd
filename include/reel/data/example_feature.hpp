#pragma once

#include <reel/base/scalar.hpp>
#include <reel/core/tensor.hpp>
#include <reel/data/example_request.hpp>

namespace reel {
namespace detail::example {

Request checked_request(std::string key, Form form, DType dtype, const Shape& shape);
Request with_fallback(Request request, Scalar value);
Request with_fallback(Request request, std::string_view text);
Request with_fallback(Request request, const Tensor& values);

} // namespace detail::example

namespace data {

/// What to take from a tf.train.Example, as tf.io.FixedLenFeature and its kin say it.
class Feature {
    using Form = detail::example::Form;

public:
    /// One number for i64 and f32. For u8, one byte string of any length.
    Feature(std::string name, DType dtype) : Feature(std::move(name), dtype, dtype == u8 ? Shape(-1) : Shape()) {}
    /// The numbers, or the bytes of one string, in this shape. One size may be -1, which the record then decides.
    Feature(std::string name, DType dtype, const Shape& shape)
        : Feature(checked_request(std::move(name), dtype == u8 ? Form::one_string : Form::numbers, dtype, shape)) {}

    /// Several byte strings: u8 of `shape` and one more axis, along which zeros pad each to the longest.
    static Feature strings(std::string name, const Shape& shape = -1) {
        return Feature(checked_request(std::move(name), Form::strings, u8, shape));
    }
    /// Their lengths, as i64. Among features, they are called "NAME:lengths".
    static Feature lengths(std::string name, const Shape& shape = -1) {
        return Feature(checked_request(std::move(name), Form::lengths, i64, shape));
    }

    /// For records that lack the feature: a number or a text for every place, or a tensor of all values.
    template <class Value>
    [[nodiscard]] Feature with_default(const Value& value) const {
        return Feature(with_fallback(request_, value));
    }

    /// For the parser.
    const detail::example::Request& request() const { return request_; }

private:
    explicit Feature(detail::example::Request request) : request_(std::move(request)) {}

    detail::example::Request request_;
};

} // namespace data
} // namespace reel

#if REEL_DEFINITIONS
#include <reel/core/creation.hpp>
#include <reel/data/example_values.hpp>

namespace reel::detail::example {

REEL_DEFINE Request checked_request(std::string key, Form form, DType dtype, const Shape& shape) {
    Request request{std::move(key), form, dtype, shape};
    if (dtype != i64 && dtype != f32 && dtype != u8)
        refuse(request.key, {"an Example holds i64, f32 and u8, not ", dtype, "; ask for ",
                             is_floating(dtype) ? f32 : i64, " and convert it"});
    if (reaches_element_limit(shape)) refuse(request.key, {shape, " has too many elements; the limit is 2^56"});
    for (int axis = 0; axis < shape.rank(); ++axis) {
        if (shape[axis] >= 0)
            request.fixed_count *= shape[axis];
        else if (shape[axis] != -1 || std::exchange(request.open_axis, axis) >= 0)
            refuse(request.key, {"in a shape, one size may be -1 and no other negative, but this is ", shape});
    }
    if (request.open_axis >= 0 && request.fixed_count == 0)
        refuse(request.key, {"the -1 in ", shape, " could be any size, as another size is 0"});
    if (request.open_axis < 0 && form != Form::strings) request.layout.emplace(shape, dtype);
    return request;
}

/// Keeps the list that `write(out)` makes, once it is shown to give what the request asks for.
template <class Write>
Request with_list(Request request, Kind kind, const Write& write) {
    std::string list;
    protobuf::Writer out(list);
    write(out);
    [[maybe_unused]] const Values checked(request, {kind, list}, "the default");
    request.fallback = std::move(list);
    return request;
}

REEL_BEGIN_OPS(Fallback)
REEL_OP(Request) with_fallback(Request request, const Tensor& values) {
    if (request.form == Form::strings || request.form == Form::lengths)
        refuse(request.key, {"the default of several strings is one text for all, not a tensor"});
    const Kind kind = kind_of(request.key, values.dtype());
    return with_list(std::move(request), kind, [&](protobuf::Writer& out) { write_values(out, values); });
}

REEL_OP(Request) with_fallback(Request request, Scalar value) {
    if (request.open_axis >= 0 || request.form == Form::lengths)
        refuse(request.key,
               {"one number cannot fill the shape ", request.shape, "; give a tensor or a text as default"});
    if (!is_floating(request.dtype) && value.real() != std::trunc(value.real()))
        refuse(request.key, {"the default ", value.real(), " is no integer, but ", request.dtype, " is asked for"});
    return with_fallback(request, full(request.shape, value, request.dtype));
}

REEL_OP(Request) with_fallback(Request request, std::string_view text) {
    const int64_t count = request.form == Form::strings || request.form == Form::lengths ? request.fixed_count : 1;
    return with_list(std::move(request), Kind::bytes, [&](protobuf::Writer& out) {
        for (int64_t i = 0; i < count; ++i) out.bytes(values_field, text);
    });
}
REEL_END_OPS(Fallback)

} // namespace reel::detail::example
#endif
