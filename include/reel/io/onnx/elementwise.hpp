// The rules of elementwise maths.
#pragma once

#include <reel/core/promotion.hpp>
#include <reel/io/onnx/step.hpp>

#include <numbers>

namespace reel::detail::onnx {

/// Input `i` in the dtype that the op computes in.
[[gnu::noinline]] inline Value in(const Step& s, size_t i = 0) { return widened(s[i].to(s.out.dtype)); }

/// The same for an op that gives booleans.
inline Value to_compare(const Step& s, size_t i) {
    std::vector<const View*> layouts;
    DType widest = i32;
    for (size_t k = 0; k < s.inputs.size(); ++k) widest = std::max(widest, layouts.emplace_back(&s.layout(k))->dtype);
    return s[i].to(is_floating(widest) ? promoted_dtype(layouts) : widest);
}

inline std::pair<Value, Value> both(const Step& s) { return {in(s, 0), in(s, 1)}; }

inline Value plain(const char* type, const Step& s) {
    return s.inputs.size() == 1 ? node(type, {in(s)}) : node(type, {in(s, 0), in(s, 1)});
}
inline Value comparison(const char* type, const Step& s) {
    return typed_node(boolean, type, {to_compare(s, 0), to_compare(s, 1)});
}
inline Value logic(const char* type, const Step& s) { return node(type, {s[0].to(boolean), s[1].to(boolean)}); }

/// A number that the caller passed.
inline double parameter(const Step& s, size_t i) { return s[i].symbol().constant.item<double>(); }

/// With the sign of `a`. ONNX Runtime's takes integers through doubles.
inline Value truncated_rest(Value a, Value b) {
    return is_floating(a.dtype) ? node("Mod", {a, b}, {{"fmod", 1}}) : a - a / b * b;
}

/// Whether the quotient that left `rest` was rounded up.
inline Value was_rounded_up(Value rest, Value b) { return ((rest < 0) & (b > 0)) | ((rest > 0) & (b < 0)); }

inline Value floor_divide(Value a, Value b) {
    const Value rest = truncated_rest(a, b), quotient = (a - rest) / b - was_rounded_up(rest, b).to(a.dtype);
    return is_floating(a.dtype) ? where(equals(b, 0), a / b, node("Round", {quotient})) : quotient;
}

inline Value remainder(const Step& s) {
    const auto [a, b] = both(s);
    const Value rest = truncated_rest(a, b);
    return where(was_rounded_up(rest, b), rest + b, rest);
}

/// BitShift takes no signed integers.
inline Value shifted(const Step& s, bool left) {
    const auto [x, count] = both(s);
    const int64_t top = 8 * size_of(x.dtype) - 1;
    Integers powers;
    for (int bit = 0; bit <= top; ++bit) powers.push_back(static_cast<int64_t>(uint64_t{1} << bit));
    const Value last = x.number(static_cast<double>(left ? top : top - 1)), valid = (count >= 0) & (count <= last);
    const Value factor = gather(x.long_list(powers).to(x.dtype), 0, where(valid, count, 0));
    return left ? where(valid, x * factor, 0) : where(valid, floor_divide(x, factor), -(x < 0).to(x.dtype));
}

/// Integers by squaring, since Pow takes them through doubles. A negative power of anything but 1 and -1 is 0.
inline Value power(const Step& s) {
    Value x = s[0].to(std::max(s.out.dtype, i32));
    const Value y = s[1].to(x.dtype);
    if (is_floating(x.dtype)) return node("Pow", {x, y});
    const int64_t bits =
        s.layout(1).literal ? std::ilogb(std::max(parameter(s, 1), 1.0)) + 1 : 8 * size_of(x.dtype) - 1;
    Value result = ((y >= 0) | equals(abs(x), 1)).to(x.dtype), rest = where(y < 0, binary("BitwiseAnd", y, 1), y);
    for (int64_t bit = 0; bit < bits; ++bit, x = x * x, rest = rest / 2)
        result = where(equals(binary("BitwiseAnd", rest, 1), 0), result, result * x);
    return result;
}

inline Value small_power(const Step& s) {
    const double y = parameter(s, 1);
    if (std::abs(y) != 0.5) return power(s);
    return y > 0 ? sqrt(in(s)) : node("Reciprocal", {sqrt(in(s))});
}

inline Value clamped(const Step& s) {
    const Value x = in(s), least = in(s, 1), most = in(s, 2);
    const bool in_order = s.layout(1).literal && s.layout(2).literal && parameter(s, 1) <= parameter(s, 2);
    return in_order && has_extremes(x.dtype) ? node("Clip", {x, least, most}) : minimum(maximum(x, least), most);
}

inline Value atan2(const Step& s) {
    const auto [y, x] = both(s);
    const auto is_negative = [](Value v) { return (v < 0) | (1 / v < 0); }; // -0 too
    const Value slope = where(equals(abs(y), abs(x)), node("Sign", {abs(y)}), abs(y / x));
    const Value acute = in_f32("Atan", slope), angle = where(is_negative(x), std::numbers::pi - acute, acute);
    return where(is_negative(y), -angle, angle);
}

inline Value hypot(const Step& s) {
    const Value a = abs(in(s, 0)), b = abs(in(s, 1)), longer = maximum(a, b), ratio = minimum(a, b) / longer;
    const Value length = where(equals(longer, 0), 0, longer * sqrt(ratio * ratio + 1));
    return where(equals(a, infinity) | equals(b, infinity), infinity, length);
}

inline Value logaddexp(const Step& s) {
    const auto [a, b] = both(s);
    return where(is_infinite(a) & equals(a, b), a, maximum(a, b) + log1p(exp(-abs(a - b))));
}

inline Value lerp(const Step& s) {
    const Value start = in(s, 0), end = in(s, 1), weight = in(s, 2), way = end - start;
    return where(abs(weight) < 0.5, start + weight * way, end + (weight - 1) * way);
}

inline Value is_close(const Step& s, bool equal_nan) {
    const Value a = to_compare(s, 0), b = to_compare(s, 1), distance = abs(a - b);
    const Value close =
        equals(a, b) | (is_finite(distance) & (distance <= to_compare(s, 3) + abs(to_compare(s, 2) * b)));
    return equal_nan ? close | (is_nan(a) & is_nan(b)) : close;
}

inline Value nan_to_num(const Step& s) {
    const Value x = in(s);
    return where(is_nan(x), in(s, 1), where(equals(x, infinity), in(s, 2), where(equals(x, -infinity), in(s, 3), x)));
}

/// For maths that uses its one input several times.
template <Value (*f)(Value)>
Value of_input(const Step& s) {
    return f(in(s));
}

inline Value square(Value x) { return x * x; }
inline Value sign(Value x) { return (x > 0).to(x.dtype) - (x < 0).to(x.dtype); }
inline Value trunc(Value x) { return where(x < 0, node("Ceil", {x}), node("Floor", {x})); }
inline Value erf(Value x) { return where(is_nan(x), x, in_f32("Erf", x)); }
inline Value cos(Value x) { return x.dtype == f32 ? node("Cos", {x}) : 1 - 2 * square(node("Sin", {x * 0.5})); }

// clang-format off
inline constexpr Rule elementwise_rules[] = {
    {"add", [](const Step& s) { return plain("Add", s); }},
    {"sub", [](const Step& s) { return plain("Sub", s); }},
    {"mul", [](const Step& s) { return plain("Mul", s); }},
    {"div", [](const Step& s) { return plain("Div", s); }},
    {"neg", [](const Step& s) { return plain("Neg", s); }},
    {"abs", [](const Step& s) { return plain("Abs", s); }},
    {"sign", of_input<sign>},
    {"floor_divide", [](const Step& s) { const auto [a, b] = both(s); return floor_divide(a, b); }},
    {"fmod", [](const Step& s) { const auto [a, b] = both(s); return truncated_rest(a, b); }},
    {"remainder", remainder},
    {"minimum clamp_max clamp_max.numbers", [](const Step& s) { return minimum(in(s, 0), in(s, 1)); }},
    {"maximum clamp_min clamp_min.numbers cosine_similarity.raised_norm", [](const Step& s) { return maximum(in(s, 0), in(s, 1)); }},
    {"clamp clamp.numbers hardtanh relu6", clamped},
    {"lerp", lerp},

    {"floor", [](const Step& s) { return plain("Floor", s); }},
    {"ceil", [](const Step& s) { return plain("Ceil", s); }},
    {"round", [](const Step& s) { return plain("Round", s); }},
    {"trunc", of_input<trunc>},

    {"square pow.square", of_input<square>},
    {"sqrt", of_input<sqrt>},
    {"rsqrt", [](const Step& s) { return node("Reciprocal", {sqrt(in(s))}); }},
    {"reciprocal", [](const Step& s) { return plain("Reciprocal", s); }},
    {"pow", power},
    {"pow.small", small_power},
    {"hypot", hypot},

    {"exp", of_input<exp>},
    {"exp2", [](const Step& s) { return binary("Pow", 2, in(s)); }},
    {"expm1", of_input<expm1>},
    {"log", of_input<log>},
    {"log2", [](const Step& s) { return log(in(s)) / std::numbers::ln2; }},
    {"log10", [](const Step& s) { return log(in(s)) / std::numbers::ln10; }},
    {"log1p", of_input<log1p>},
    {"xlogy", [](const Step& s) { const auto [x, y] = both(s); return xlogy(x, y); }},
    {"logaddexp", logaddexp},
    {"erf", of_input<erf>},
    {"erfc", [](const Step& s) { return 1 - erf(in(s)); }},

    {"sin", [](const Step& s) { return plain("Sin", s); }},
    {"cos", of_input<cos>},
    {"tanh", [](const Step& s) { return plain("Tanh", s); }},
    {"tan", [](const Step& s) { return in_f32("Tan", in(s)); }},
    {"asin", [](const Step& s) { return in_f32("Asin", in(s)); }},
    {"acos", [](const Step& s) { return in_f32("Acos", in(s)); }},
    {"atan", [](const Step& s) { return in_f32("Atan", in(s)); }},
    {"sinh", [](const Step& s) { return in_f32("Sinh", in(s)); }},
    {"cosh", [](const Step& s) { return in_f32("Cosh", in(s)); }},
    {"asinh", [](const Step& s) { return in_f32("Asinh", in(s)); }},
    {"acosh", [](const Step& s) { return in_f32("Acosh", in(s)); }},
    {"atanh", [](const Step& s) { return in_f32("Atanh", in(s)); }},
    {"atan2", atan2},

    {"eq isclose.exact allclose.exact", [](const Step& s) { return comparison("Equal", s); }},
    {"ne", [](const Step& s) { return !comparison("Equal", s); }},
    {"lt", [](const Step& s) { return comparison("Less", s); }},
    {"le", [](const Step& s) { return comparison("LessOrEqual", s); }},
    {"gt", [](const Step& s) { return comparison("Greater", s); }},
    {"ge", [](const Step& s) { return comparison("GreaterOrEqual", s); }},
    {"where", [](const Step& s) { return where(s[0], in(s, 1), in(s, 2)); }},
    {"isnan", [](const Step& s) { return is_nan(s[0]); }},
    {"isinf", [](const Step& s) { return is_infinite(s[0]); }},
    {"isfinite", [](const Step& s) { return is_finite(s[0]); }},
    {"isclose", [](const Step& s) { return is_close(s, false); }},
    {"isclose.equal_nan", [](const Step& s) { return is_close(s, true); }},
    {"nan_to_num", nan_to_num},

    {"logical_and", [](const Step& s) { return logic("And", s); }},
    {"logical_or", [](const Step& s) { return logic("Or", s); }},
    {"logical_xor", [](const Step& s) { return logic("Xor", s); }},
    {"logical_not", [](const Step& s) { return !s[0].to(boolean); }},
    {"bitwise_and", [](const Step& s) { return s.out.dtype == boolean ? logic("And", s) : plain("BitwiseAnd", s); }},
    {"bitwise_or", [](const Step& s) { return s.out.dtype == boolean ? logic("Or", s) : plain("BitwiseOr", s); }},
    {"bitwise_xor", [](const Step& s) { return s.out.dtype == boolean ? logic("Xor", s) : plain("BitwiseXor", s); }},
    {"bitwise_not", [](const Step& s) { return plain("BitwiseNot", s); }},
    {"bitwise_left_shift", [](const Step& s) { return shifted(s, true); }},
    {"bitwise_right_shift", [](const Step& s) { return shifted(s, false); }},
};
// clang-format on

} // namespace reel::detail::onnx
