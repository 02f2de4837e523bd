// The checks of ops that view, copy or pick elements.
#pragma once

#include <reel/data/image_placement.hpp>
#include <reel/data/image_resize.hpp>
#include <reel/ops/diagonal.hpp>
#include <reel/ops/gather.hpp>
#include <reel/ops/grids.hpp>
#include <reel/ops/join.hpp>
#include <reel/saved/op_call.hpp>

namespace reel::detail::saved {

/// For an op whose rule checks all that there is to check.
template <class OnDemand = void, size_t integers = SIZE_MAX>
Tensor check_by_rule(OpCall& c) {
    c.takes(1, integers == SIZE_MAX ? c.node.ints.size() : integers);
    return c.apply();
}

REEL_ON_DEMAND Tensor check_conversion(OpCall& c) {
    c.integer(0, 0, static_cast<int>(bf16));
    return check_by_rule<void, 1>(c);
}

REEL_ON_DEMAND Tensor check_lay_out(OpCall& c) {
    c.takes(1, c[0].rank());
    c.need(c[0].restrided(c[0].shape, c.attributes.ints).dense());
    return c.apply();
}

REEL_ON_DEMAND Tensor check_stand_in(OpCall& c) {
    c.need(c[0].numel > 0);
    return check_by_rule(c);
}

/// For a public function of one tensor and a list of integers.
template <class OnDemand, Tensor (*front)(const Tensor&, const Shape&)>
Tensor check_by_front(OpCall& c) {
    c.takes(1);
    return front(c.inputs[0], c.attributes.ints);
}

REEL_ON_DEMAND Tensor check_join(OpCall& c) {
    c.takes(c.inputs.size(), 1);
    const std::vector<Tensor> parts(c.inputs.begin(), c.inputs.end());
    return &c.op == &cat_op ? cat(parts, c.node.ints[0]) : stack(parts, c.node.ints[0]);
}

REEL_ON_DEMAND Tensor check_one_hot(OpCall& c) {
    c.takes(1, 1);
    return one_hot(c.inputs[0], c.integer(0, 1, max_elements));
}

REEL_ON_DEMAND Tensor check_flip(OpCall& c) {
    c.integer(0, 0, (1 << std::max(c[0].rank(), 1)) - 1);
    return check_by_rule<void, 1>(c);
}

REEL_ON_DEMAND Tensor check_roll(OpCall& c) {
    const View x = c[0];
    c.takes(1, x.rank());
    for (int axis = 0; axis < x.rank(); ++axis) c.integer(axis, 0, std::max<int64_t>(x.shape[axis] - 1, 0));
    return c.apply();
}

template <PadMode mode>
Tensor check_pad(OpCall& c) {
    c.takes(2);
    const View x = c[0];
    const int count = c.attributes.ints.rank();
    c.need(count % 2 == 0 && count <= 2 * x.rank());
    c.is(1, {}, x.dtype);
    for (int i = 0; i < count; ++i) c.integer(i, 0, most_padding(mode, x.shape[x.rank() - 1 - i / 2]));
    return c.apply();
}

/// A window is read; or is written or added to, from a second input.
template <bool diagonal, class OnDemand = void>
Tensor check_window(OpCall& c) {
    c.takes(c.op.cpu ? 2 : 1);
    const Sizes& ints = c.attributes.ints;
    c.need(diagonal ? ints.rank() == 3 && c.axis(1) != c.axis(2) : ints.rank() % 4 == 0);
    View part = diagonal ? diagonal_view(c[0], ints) : c[0];
    for (int i = 0; !diagonal && i < ints.rank(); i += 4) {
        const int64_t axis = c.integer(i, 0, part.rank() - 1), size = part.shape[axis];
        const int64_t start = c.integer(i + 1, 0, size), count = c.integer(i + 2, 0, size - start);
        const int64_t step = c.integer(i + 3, 0, std::max<int64_t>(size, 1));
        c.need(step == 0 ? count == 1 : count <= 1 || step <= (size - 1 - start) / (count - 1));
        part = cut_view(part, {axis, start, count, step});
    }
    if (c.op.cpu) c.need(broadcasts_to(c[1].shape, part.shape));
    return c.apply(c.op.cpu != nullptr);
}

/// Elements are taken; or are put, from a third input.
REEL_ON_DEMAND Picking require_picking(OpCall& c, size_t integers) {
    const bool puts = c.op.rule == put_layout;
    c.takes(puts ? 3 : 2, integers);
    const View x = c[0], index = c[1];
    require_indices(c.op.name, c.inputs[1]);
    const int64_t axes = c.integer(0, 0, (1 << x.rank()) - 1);
    c.integer(1, 0, x.rank() - std::popcount(static_cast<uint64_t>(axes)));
    const Picking picking = Picking::from(c.attributes);
    c.need(picking.each ? picking.keeps_axes() && lies_within(index.shape, x.shape, static_cast<int>(picking.axis))
                        : index.rank() <= 1);
    const View selection(picking.shape(x, index), x.dtype);
    if (puts) c.need(c[2].dtype == x.dtype && broadcasts_to(c[2].shape, selection.shape));
    return picking;
}

/// The gradients of an embedding pass its padding row along.
REEL_ON_DEMAND Tensor check_selection(OpCall& c) {
    require_picking(c, c.node.ints.size() == 6 ? 6 : 5);
    return c.apply(c.inputs.size() == 3);
}

/// Its gradient works on the list of positions.
REEL_ON_DEMAND Tensor check_repeating_set(OpCall& c) {
    c.need(!require_picking(c, 5).each);
    c.is(1, c[1].numel, i64);
    return c.apply(true);
}

REEL_ON_DEMAND Tensor check_padded_embedding(OpCall& c) {
    require_picking(c, 6);
    c.need(c[0].rank() == 2);
    c.integer(5, 0, c[0].shape[0] - 1);
    return c.apply();
}

REEL_ON_DEMAND Tensor check_positions(OpCall& c) {
    c.takes(2, 1);
    c.integer(0, 0, max_elements);
    c.need(c[0].dtype == i64 && c[1].dtype == i64);
    return c.apply();
}

/// Gives the height and the width of the input.
REEL_ON_DEMAND Sizes require_images(const OpCall& c, int64_t least_size) {
    const int rank = c[0].rank();
    const int64_t height = c.integer(0, 0, rank - 2), channel = c.integer(1, cpu::ImageAxes::none, rank - 1);
    c.need(height == rank - 3 ? channel == rank - 1 : height == rank - 2 && (channel == -1 || channel == rank - 3));
    const Sizes size{c[0].shape[height], c[0].shape[height + 1]};
    for (const int i : {0, 1}) c.need(std::min(size[i], c.integer(2 + i, 0, max_elements)) >= least_size);
    return size;
}

REEL_ON_DEMAND Tensor check_placing(OpCall& c) {
    const int64_t kind = c.integer(4, 0, Placing::random_flip);
    const bool draws = kind == Placing::random_shift || kind == Placing::random_flip;
    c.takes(1 + draws, 8);
    if (draws) c.is_key(1);
    const Sizes size = require_images(c, 0);
    for (const int i : {0, 1}) {
        const int64_t spare = size[i] - c.node.ints[2 + i];
        if (kind >= Placing::flip)
            c.need(spare == 0 && std::abs(c.integer(5, -1, 1)) + std::abs(c.integer(6, -1, 1)) == 1);
        else
            c.integer(5 + i, std::min<int64_t>(spare, 0), std::max<int64_t>(spare, 0));
    }
    if (c[0].dtype == boolean) c.flag(7);
    return apply_to_images(c.op, c.inputs[0], c.attributes, draws ? c.inputs[1] : Tensor());
}

REEL_ON_DEMAND Tensor check_image_resize(OpCall& c) {
    c.takes(1, 5);
    require_images(c, 1);
    const bool blends = c.integer(4, 0, 3) >= static_cast<int>(cpu::Filter::linear);
    if (c.op.variant || (blends && c[0].dtype != u8)) c.floating(0);
    return apply_to_images(c.op, c.inputs[0], c.attributes);
}

} // namespace reel::detail::saved
