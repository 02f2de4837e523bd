// The rules of ops that move elements by their positions alone.
#pragma once

#include <reel/io/onnx/step.hpp>

namespace reel::detail::onnx {

/// Of an `x` that has the shape of the first input.
inline Value cut(const Step& s, Value x) {
    for (int i = 0; i < s.ints.rank(); i += 4) {
        const int64_t axis = s.ints[i], start = s.ints[i + 1], count = s.ints[i + 2], step = s.ints[i + 3];
        x = step == 0 ? gather(x, axis, x.integer(start)) : slice(x, axis, start, start + count * step, step);
    }
    return x;
}

/// With its two axes merged into the last, a diagonal is a slice.
inline Value diagonal(const Step& s, Value x) {
    const Sizes& shape = s.shape(0);
    const int64_t rows = shape[s.ints[1]], cols = shape[s.ints[2]], offset = std::clamp(s.ints[0], -rows, cols);
    const int64_t row = std::max<int64_t>(-offset, 0), col = std::max<int64_t>(offset, 0);
    Axes order = axes_in(((1 << shape.rank()) - 1) & ~(1 << s.ints[1]) & ~(1 << s.ints[2]));
    Shape merged;
    for (const int64_t axis : order) merged.push_back(shape[axis]);
    merged.push_back(rows * cols);
    for (const int i : {1, 2}) order.push_back(s.ints[i]);
    const int64_t start = row * cols + col, count = std::min(rows - row, cols - col);
    return slice(reshape(permute(x, order), merged), -1, start, start + count * (cols + 1), cols + 1);
}

/// `values` must have the shape of `index`.
inline Value scattered(Value x, int64_t axis, Value index, Value values, bool adds) {
    if (!adds) return node("ScatterElements", {x, index, values}, {{"axis", axis}});
    return node("ScatterElements", {widened(x), index, widened(values)}, {{"axis", axis}, {"reduction", "add"}});
}

/// The window of all positions tells where the values go.
template <Value (*window)(const Step&, Value), bool adds>
Value write_window(const Step& s) {
    const int64_t count = s.out.numel;
    const Value positions = window(s, reshape(iota(s[0], count), s.out.shape));
    const Value values = node("Expand", {s[1].to(s.out.dtype), node("Shape", {positions})});
    return reshape(scattered(reshape(s[0], count), 0, reshape(positions, -1), reshape(values, -1), adds), s.out.shape);
}

/// The first input is only for the gradient.
inline Value cat(const Step& s) {
    Values parts;
    for (size_t i = 1; i < s.inputs.size(); ++i)
        if (s.layout(i).numel > 0) parts.push_back(s[i].to(s.out.dtype));
    return concatenated(parts, s.ints[0]);
}

inline Value stack(const Step& s) {
    Values parts;
    for (const Value part : s.inputs) parts.push_back(unsqueeze(part.to(s.out.dtype), s.ints[0]));
    return concatenated(parts, s.ints[0]);
}

inline Value flip(const Step& s) {
    Value x = s[0];
    for (const int64_t axis : s.out.rank() > 0 ? axes_in(s.ints[0]) : Axes())
        x = slice(x, axis, -1, std::numeric_limits<int64_t>::min(), -1);
    return x;
}

/// `count` positions along an axis of that `length`, which start `shift` before the first and wrap around.
inline Value wrapped(Value x, int axis, int64_t length, int64_t shift, int64_t count) {
    return gather(x, axis, node("Mod", {iota(x, count) - x.integer(shift), x.integer(length)}));
}

inline Value roll(const Step& s) {
    Value x = s[0];
    for (int axis = 0; axis < s.out.rank(); ++axis)
        if (s.ints[axis] != 0) x = wrapped(x, axis, s.out.shape[axis], s.ints[axis], s.out.shape[axis]);
    return x;
}

inline Value circular_pad(const Step& s) {
    Value x = s[0];
    for (int i = 0, axis = s.out.rank() - 1; i < s.ints.rank(); i += 2, --axis)
        x = wrapped(x, axis, s.shape(0)[axis], s.ints[i], s.out.shape[axis]);
    return x;
}

inline Value pad(const Step& s, const char* mode) {
    const int count = s.ints.rank() / 2;
    if (count == 0) return s[0];
    if (s.layout(0).numel == 0) return expand(s[1], s.out.shape);
    Sizes amounts = s.ints, axes;
    for (int i = 0; i < s.ints.rank(); ++i) amounts[i % 2 * count + count - 1 - i / 2] = s.ints[i];
    for (int axis = s.out.rank() - count; axis < s.out.rank(); ++axis) axes.push_back(axis);
    // Without the axes, ONNX Runtime would merge zeros into the padding of a MaxPool, which is not zeros.
    return node("Pad", {s[0], s[0].list(amounts), s[1], s[0].list(axes)}, {{"mode", mode}});
}

inline Value triangle(const Step& s, bool upper) {
    const Value x = s[0].to(s.out.dtype == u8 || s.out.dtype == i32 ? i64 : s.out.dtype);
    return node("Trilu", {x, x.integer(std::clamp(s.ints[0], -max_elements, max_elements))}, {{"upper", int{upper}}});
}

inline constexpr Rule shape_rules[] = {
    {"to to.contiguous to.device lay_out median.ties", [](const Step& s) { return s[0]; }},
    {"reshape", [](const Step& s) { return reshape(s[0], s.out.shape); }},
    {"expand broadcast_to", [](const Step& s) { return expand(s[0], s.out.shape); }},
    {"zeros stand_in", [](const Step& s) { return expand(s[0].number(0), s.out.shape); }},
    {"permute", [](const Step& s) { return permute(s[0], s.ints); }},
    {"slice", [](const Step& s) { return cut(s, s[0]); }},
    {"slice.diagonal", [](const Step& s) { return diagonal(s, s[0]); }},
    {"set.slice", write_window<cut, false>},
    {"set.diagonal", write_window<diagonal, false>},
    {"slice.add", write_window<cut, true>},
    {"slice.diagonal.add", write_window<diagonal, true>},
    {"cat", cat},
    {"stack", stack},
    {"flip", flip},
    {"roll", roll},
    {"pad", [](const Step& s) { return pad(s, "constant"); }},
    {"pad.reflect", [](const Step& s) { return pad(s, "reflect"); }},
    {"pad.replicate", [](const Step& s) { return pad(s, "edge"); }},
    {"pad.circular", circular_pad},
    {"tril", [](const Step& s) { return triangle(s, false); }},
    {"triu", [](const Step& s) { return triangle(s, true); }},
};

} // namespace reel::detail::onnx
