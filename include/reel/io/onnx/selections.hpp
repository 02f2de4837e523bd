// The rules of ops that take indices.
#pragma once

#include <reel/io/onnx/shapes.hpp>
#include <reel/ops/picking.hpp>

namespace reel::detail::onnx {

/// The first input with its indexed axes merged into one, where the selection has it.
struct Merged {
    Picking picking;
    Axes order;
    Shape permuted, shape;
    Value x;

    explicit Merged(const Step& s) : picking(Picking::from(s.op.attributes)), x(s[0]) {
        const Sizes& given = s.shape(0);
        shape = picking.arranged(given, picking.length(given));
        if (picking.keeps_axes()) return;
        order = axes_in(((1 << given.rank()) - 1) & ~picking.axes);
        int at = static_cast<int>(picking.axis);
        for (const int64_t axis : axes_in(picking.axes)) order = order.inserted(at++, axis);
        for (const int64_t axis : order) permuted.push_back(given[axis]);
        x = reshape(permute(x, order), shape);
    }

    Value undone(Value y) const {
        if (picking.keeps_axes()) return y;
        Axes inverse = order;
        for (int axis = 0; axis < order.rank(); ++axis) inverse[order[axis]] = axis;
        return permute(reshape(y, permuted), inverse);
    }
};

inline Value take(const Step& s) {
    const Merged from(s);
    if (from.picking.each) return node("GatherElements", {from.x, s[1]}, {{"axis", from.picking.axis}});
    return gather(from.x, from.picking.axis, s.layout(1).rank() == 1 ? s[1] : reshape(s[1], 1));
}

template <bool adds>
Value put(const Step& s) {
    if (s.layout(1).numel == 0) return s[0];
    const Merged to(s);
    const Shape selection = to.picking.shape(s.layout(0), s.layout(1));
    Value index = s[1];
    if (!to.picking.each) {
        Shape line = s.layout(1).numel;
        while (line.rank() < selection.rank() - to.picking.axis) line.push_back(1);
        index = expand(reshape(index, line), selection);
    }
    return to.undone(scattered(to.x, to.picking.axis, index, expand(s[2], selection), adds));
}

inline Value combined_positions(const Step& s) {
    const Value length = s[0].integer(s.ints[0]), inner = s[1].to(i64);
    return s[0].to(i64) * length + where(inner < 0, inner + length, inner);
}

inline Value one_hot(const Step& s) { return equals(unsqueeze(s[0].to(i64), -1), iota(s[0], s.ints[0])); }

inline constexpr Rule selection_rules[] = {
    {"gather take_along_dim index_select index embedding embedding.padded", take},
    {"scatter set.distinct set.repeating", put<false>},
    {"scatter_add scatter_add.onto_zeros index_add", put<true>},
    {"index.positions set.positions", combined_positions},
    {"one_hot", one_hot},
};

} // namespace reel::detail::onnx
