// The rules of reductions, scans and sorts. ONNX leaves open what these do with NaN, so that is spelled out.
#pragma once

#include <reel/core/reduction.hpp>
#include <reel/io/onnx/elementwise.hpp>

namespace reel::detail::onnx {

inline Axes reduced(const Step& s) { return axes_in(s.ints[0]); }

inline int64_t reduced_count(const Step& s) { return marked_size(s.shape(0), s.ints[0]); }

/// Over the op's axes, into the shape of its result.
inline Value folded(const char* type, const Step& s, Value x) {
    if (s.layout(0).numel == 0) return expand(x.number(std::string_view(type) == "ReduceProd"), s.out.shape);
    const Value y = reduce(type, x, reduced(s), s.ints[1] != s.ints[0]);
    return s.ints[1] == 0 || s.ints[1] == s.ints[0] ? y : reshape(y, s.out.shape);
}

inline Value count_of(const Step& s, Value flags) { return folded("ReduceSum", s, flags.to(i64)); }

/// Along one axis, which stays.
inline Value first_position(const char* type, Value x, int64_t axis) {
    return typed_node(i64, type, {x}, {{"axis", axis}});
}

/// `otherwise`, unless there is a NaN along the axis.
inline Value first_nan_or(Value otherwise, Value x, int64_t axis) {
    if (!is_floating(x.dtype)) return otherwise;
    const Value flags = is_nan(x).to(i32);
    return where(reduce("ReduceMax", flags, axis) > 0, first_position("ArgMax", flags, axis), otherwise);
}

/// `x` with one axis in the place of the op's axes, and which that is.
inline std::pair<Value, int64_t> with_one_axis(const Step& s, Value x) {
    const Axes axes = reduced(s);
    if (axes.rank() == 1) return {x, axes[0]};
    const Axes order = marked_last(reduced_axes(s.op.attributes), s.layout(0).rank());
    return {reshape(permute(x, order), {s.out.numel, reduced_count(s)}), 1};
}

inline Value extreme_position(const char* type, const Step& s) {
    const auto [x, axis] = with_one_axis(s, widened(s[0]));
    return reshape(first_nan_or(first_position(type, x, axis), x, axis), s.out.shape);
}

inline Value extremum(const Step& s, Value given, bool greatest) {
    if (!has_extremes(given.dtype)) {
        const auto [x, axis] = with_one_axis(s, given);
        const Value position = first_position(greatest ? "ArgMax" : "ArgMin", x, axis);
        return reshape(node("GatherElements", {x, position}, {{"axis", axis}}), s.out.shape);
    }
    const Value y = folded(greatest ? "ReduceMax" : "ReduceMin", s, widened(given));
    return is_floating(given.dtype) ? where(count_of(s, is_nan(given)) > 0, not_a_number, y) : y;
}

inline Value variance(const Step& s) {
    const auto count = static_cast<double>(reduced_count(s));
    if (count == 0) return expand(s[0].number(not_a_number), s.out.shape);
    const Value squares = folded("ReduceSum", s, square(s[0] - reduce("ReduceMean", s[0], reduced(s))));
    return squares / maximum(squares.number(count - s.reals[0]), 0);
}

inline Value logsumexp(const Step& s) {
    const Value x = in(s);
    if (reduced_count(s) == 0) return expand(x.number(-infinity), s.out.shape);
    const Value top = reduce("ReduceMax", x, reduced(s)), shift = where(is_finite(top), top, 0);
    return reshape(log(reduce("ReduceSum", exp(x - shift), reduced(s))) + shift, s.out.shape);
}

inline Value norm(const Step& s) {
    const double p = s.reals[0];
    if (p == 0) return count_of(s, s[0].to(boolean));
    if (p == 2) return sqrt(folded("ReduceSum", s, square(s[0])));
    if (p == 1) return folded("ReduceSum", s, abs(s[0]));
    if (std::isinf(p)) return extremum(s, abs(s[0]), p > 0);
    return binary("Pow", folded("ReduceSum", s, binary("Pow", abs(s[0]), p)), 1 / p);
}

inline Value cumsum(const Step& s) {
    if (s.out.rank() == 0) return s[0];
    return node("CumSum", {in(s), s[0].integer(s.ints[0])}, {{"reverse", s.ints[1]}});
}

/// ONNX has none. Each round doubles how far back the products reach.
inline Value cumprod(const Step& s) {
    Value x = in(s);
    if (s.out.rank() == 0) return x;
    const int64_t axis = s.ints[0], length = s.out.shape[axis];
    for (int64_t reach = 1; reach < length; reach *= 2) {
        const Value later = slice(x, axis, reach, length) * slice(x, axis, 0, length - reach);
        x = concatenated({slice(x, axis, 0, reach), later}, axis);
    }
    return x;
}

/// The attributes are those of `order_op`. Like reel's, TopK keeps equal elements in their order.
inline Value argsort(const Step& s) {
    constexpr int64_t descending = 1, nan_wins = 2;
    if (s.out.rank() == 0) return s[0].integer(0);
    const int64_t first = s.ints[1], end = first + s.ints[2];
    const Value x = widened(s[0]);
    const double greatest = x.dtype == f32 ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max();
    const Value keys = is_floating(x.dtype) ? where(is_nan(x), infinity, minimum(x, greatest)) : x;
    node("TopK", {keys, x.list(end)}, {{"largest", int{s.ints[0] == descending}}});
    const Value order = x.model->add_output(i64);
    return s.ints[0] == nan_wins ? first_nan_or(slice(order, -1, first, end), x, -1) : order;
}

inline constexpr Rule reduction_rules[] = {
    {"sum sum.floating", [](const Step& s) { return folded("ReduceSum", s, in(s)); }},
    {"prod", [](const Step& s) { return folded("ReduceProd", s, in(s)); }},
    {"dot", [](const Step& s) { return folded("ReduceSum", s, s[0] * s[1]); }},
    {"max amax", [](const Step& s) { return extremum(s, s[0], true); }},
    {"min amin", [](const Step& s) { return extremum(s, s[0], false); }},
    {"argmax", [](const Step& s) { return extreme_position("ArgMax", s); }},
    {"argmin", [](const Step& s) { return extreme_position("ArgMin", s); }},
    {"count_nonzero", [](const Step& s) { return count_of(s, s[0].to(boolean)); }},
    {"any", [](const Step& s) { return count_of(s, s[0].to(boolean)) > 0; }},
    {"all", [](const Step& s) { return equals(count_of(s, !s[0].to(boolean)), 0); }},
    {"var", variance},
    {"std", [](const Step& s) { return sqrt(variance(s)); }},
    {"logsumexp", logsumexp},
    {"norm normalize", norm},
    {"cumsum", cumsum},
    {"cumprod", cumprod},
    {"argsort", argsort},
};

} // namespace reel::detail::onnx
