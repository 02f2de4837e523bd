// ONNX's operators as functions of values.
#pragma once

#include <reel/io/onnx/model.hpp>

#include <limits>

namespace reel::detail::onnx {

inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

using Values = std::vector<Value>;

[[gnu::noinline]] inline Value typed_node(DType dtype, std::string_view type, std::initializer_list<Value> inputs,
                                          AttributeList attributes = {}) {
    Model& model = *inputs.begin()->model;
    model.add_node(type, {inputs.begin(), inputs.size()}, attributes);
    return model.add_output(dtype);
}

/// The result has the dtype of the first input.
inline Value node(std::string_view type, std::initializer_list<Value> inputs, AttributeList attributes = {}) {
    return typed_node(inputs.begin()->dtype, type, inputs, attributes);
}

/// For the operators that runtimes have only for signed numbers.
inline Value widened(Value x) { return x.to(std::max(x.dtype, i32)); }

/// For the operators that ONNX Runtime has only for f32.
inline Value narrowed(Value x) {
    if (x && x.dtype == f64 && !x.model->narrows)
        x.model->refuse(
            "ONNX Runtime has no kernel for it in f64; convert with .to(f32), or pass {.narrow_f64 = true}");
    return x ? x.to(f32) : x;
}

inline Value in_f32(std::string_view type, Value x, AttributeList attributes = {}) {
    return node(type, {narrowed(x)}, attributes).to(x.dtype);
}

/// A value, or a number that takes the dtype of the value that it meets.
struct Term {
    Term(Value given) : value(given) {}
    Term(double given) : number(given) {}

    Value beside(const Term& other) const { return value ? value : other.value.number(number); }

    Value value;
    double number = 0;
};

[[gnu::noinline]] inline Value binary(std::string_view type, const Term& a, const Term& b) {
    return node(type, {a.beside(b), b.beside(a)});
}

[[gnu::noinline]] inline Value compared(std::string_view type, const Term& a, const Term& b) {
    return typed_node(boolean, type, {a.beside(b), b.beside(a)});
}

inline Value operator+(const Term& a, const Term& b) { return binary("Add", a, b); }
inline Value operator-(const Term& a, const Term& b) { return binary("Sub", a, b); }
inline Value operator*(const Term& a, const Term& b) { return binary("Mul", a, b); }
/// Integers are rounded towards zero.
inline Value operator/(const Term& a, const Term& b) { return binary("Div", a, b); }
inline Value operator-(Value x) { return node("Neg", {x}); }
inline Value operator!(Value x) { return node("Not", {x}); }
inline Value operator&(Value a, Value b) { return node("And", {a, b}); }
inline Value operator|(Value a, Value b) { return node("Or", {a, b}); }
inline Value operator<(const Term& a, const Term& b) { return compared("Less", a, b); }
inline Value operator<=(const Term& a, const Term& b) { return compared("LessOrEqual", a, b); }
inline Value operator>(const Term& a, const Term& b) { return compared("Greater", a, b); }
inline Value operator>=(const Term& a, const Term& b) { return compared("GreaterOrEqual", a, b); }
inline Value equals(const Term& a, const Term& b) { return compared("Equal", a, b); }

inline Value abs(Value x) { return node("Abs", {x}); }
inline Value exp(Value x) { return node("Exp", {x}); }
inline Value log(Value x) { return node("Log", {x}); }
inline Value sqrt(Value x) { return node("Sqrt", {x}); }
inline Value is_nan(Value x) { return typed_node(boolean, "IsNaN", {x}); }
inline Value is_infinite(Value x) { return equals(abs(x), infinity); }
inline Value is_finite(Value x) { return abs(x) < infinity; }

[[gnu::noinline]] inline Value where(Value condition, const Term& a, const Term& b) {
    const Value first = a.beside(b), second = b.beside(a);
    return typed_node(first.dtype, "Where", {condition, first, second});
}

/// ONNX Runtime's Max, Min and Clip, and their reductions, misjudge some i64 beyond 2^31. Its comparisons do not.
inline bool has_extremes(DType dtype) { return dtype != i64; }

inline Value maximum(Value a, const Term& b) {
    return has_extremes(a.dtype) ? binary("Max", a, b) : where(a < b, b, a);
}
inline Value minimum(Value a, const Term& b) {
    return has_extremes(a.dtype) ? binary("Min", a, b) : where(a > b, b, a);
}

[[gnu::noinline]] inline Value reshape(Value x, const Shape& shape) {
    if (x.symbol().reshaped >= 0) x = x.model->value(x.symbol().reshaped);
    // A size of zero would otherwise mean that of the input.
    const bool is_empty = shape.product(0, shape.rank()) == 0;
    const Value sizes = x.list(shape),
                y = is_empty ? node("Reshape", {x, sizes}, {{"allowzero", 1}}) : node("Reshape", {x, sizes});
    y.symbol().reshaped = x.id;
    return y;
}

/// Broadcasts `x` and the shape to each other.
[[gnu::noinline]] inline Value expand(Value x, const Shape& shape) {
    const Value y = node("Expand", {x, x.list(shape)});
    y.symbol().expanded = x.id;
    return y;
}

[[gnu::noinline]] inline Value permute(Value x, const Axes& order) {
    return std::is_sorted(order.begin(), order.end()) ? x : node("Transpose", {x}, {{"perm", order}});
}

[[gnu::noinline]] inline Value slice(Value x, int64_t axis, int64_t start, int64_t stop, int64_t step = 1) {
    return node("Slice", {x, x.list(start), x.list(stop), x.list(axis), x.list(step)});
}

inline Value gather(Value x, int64_t axis, Value index) { return node("Gather", {x, index}, {{"axis", axis}}); }
inline Value unsqueeze(Value x, const Axes& axes) { return node("Unsqueeze", {x, x.list(axes)}); }

[[gnu::noinline]] inline Value concatenated(const Values& parts, int64_t axis) {
    if (parts.size() == 1) return parts[0];
    parts[0].model->add_node("Concat", parts, {{"axis", axis}});
    return parts[0].model->add_output(parts[0].dtype);
}

/// 0, 1, ... up to `count`, in the model of `any`.
inline Value iota(Value any, int64_t count) {
    return node("Range", {any.integer(0), any.integer(count), any.integer(1)});
}

/// Over no axes it is `x` itself.
[[gnu::noinline]] inline Value reduce(std::string_view type, Value x, const Axes& axes, bool keepdim = true) {
    return axes.empty() ? x : node(type, {x, x.list(axes)}, {{"keepdims", int{keepdim}}});
}

/// The axes whose bits are set.
inline Axes axes_in(int64_t bits) {
    Axes axes;
    for (int axis = 0; axis < max_rank; ++axis)
        if (bits >> axis & 1) axes.push_back(axis);
    return axes;
}

/// `log(1 + x)` is corrected by how much the sum was rounded.
inline Value log1p(Value x) {
    const Value sum = x + 1, plain = log(sum);
    return where(equals(sum, 1), x, where(abs(x) < 1, plain * (x / (sum - 1)), plain));
}

inline Value expm1(Value x) {
    const Value power = exp(x), plain = power - 1;
    return where(equals(power, 1), x, where(abs(x) < 1, plain * (x / log(power)), plain));
}

inline Value log_sigmoid(Value x) { return minimum(x, 0) - log1p(exp(-abs(x))); }
inline Value xlogy(Value x, Value y) { return where(equals(x, 0) & !is_nan(y), 0, x * log(y)); }

} // namespace reel::detail::onnx
