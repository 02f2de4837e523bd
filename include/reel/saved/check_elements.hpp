// The checks of elementwise ops, reductions, scans and draws.
#pragma once

#include <reel/ops/distributions.hpp>
#include <reel/ops/sort.hpp>
#include <reel/saved/op_call.hpp>

namespace reel::detail::saved {

/// The rule checks the rest.
REEL_ON_DEMAND void require_typing(const OpCall& c, Typing typing) {
    LeanVector<const View*> views;
    for (const Tensor& input : c.inputs) views.push_back(&input.layout());
    const DType dtype = promoted_dtype(views);
    c.need(typing == Typing::classification ? is_floating(dtype)
           : typing == Typing::selection    ? c[0].dtype == boolean
                                            : typing != Typing::integral || views.size() > 1 || dtype != boolean);
}

template <size_t arity, Typing typing>
Tensor check_elementwise(OpCall& c) {
    c.takes(arity, 0);
    require_typing(c, typing);
    return c.apply(true);
}

template <size_t arity>
Tensor check_summed_loss(OpCall& c) {
    c.takes(arity, 0);
    const View x = c.floating(0);
    c.need(x.numel > 0);
    for (size_t i = 0; i < arity; ++i)
        if (i < 2 || c[i].rank() > 0) c.is_dense(i, x.shape, c[i].dtype);
    return c.apply();
}

REEL_ON_DEMAND Tensor check_glu(OpCall& c) {
    c.takes(c.op.variant ? 2 : 1, 1);
    Sizes half = c.floating(0, 1).shape;
    c.need(half[c.axis(0)] % 2 == 0);
    half[c.axis(0)] /= 2;
    if (c.op.variant) c.is(1, half, c[0].dtype);
    return c.apply();
}

REEL_ON_DEMAND Tensor check_softmax(OpCall& c) {
    c.takes(c.op.variant ? 2 : 1, 1);
    c.axis(0);
    if (c.op.variant) c.is(1, c[0].shape, c[0].dtype);
    return c.apply();
}

/// Gives the reduced axes.
REEL_ON_DEMAND int64_t require_reduction(OpCall& c, size_t inputs) {
    c.takes(inputs, 2);
    const int64_t reduced = c.integer(0, 0, (1 << c[0].rank()) - 1);
    c.need((c.integer(1, 0, reduced) & ~reduced) == 0);
    return reduced;
}

REEL_ON_DEMAND Tensor check_reduction(OpCall& c) {
    require_reduction(c, 1);
    return c.apply();
}

REEL_ON_DEMAND Tensor check_floating_reduction(OpCall& c) {
    c.floating(0);
    return check_reduction(c);
}

/// `chosen` has one element for each result of reducing `x`.
REEL_ON_DEMAND void require_chosen(const OpCall& c, size_t x, size_t chosen, int64_t reduced) {
    c.is(chosen, c[chosen].rank() == 0 ? Shape() : reduced_shape(c[x].shape, reduced, 0), c[x].dtype);
}

REEL_ON_DEMAND Tensor check_count_of_ties(OpCall& c) {
    c.floating(0);
    require_chosen(c, 0, 1, require_reduction(c, 2));
    return c.apply();
}

REEL_ON_DEMAND Tensor check_tied_median(OpCall& c) {
    c.takes(2, 0);
    require_chosen(c, 1, 0, -1);
    return c.apply();
}

REEL_ON_DEMAND Tensor check_dots(OpCall& c) {
    const int64_t axes = require_reduction(c, 2);
    const View x = c.floating(0);
    c.need(axes + (axes & -axes) == 1 << x.rank() && c.node.ints[1] == axes);
    for (const size_t i : {0, 1}) c.is_dense(i, x.shape, x.dtype);
    return c.apply();
}

REEL_ON_DEMAND Tensor check_scan(OpCall& c) {
    c.takes(c.op.variant ? 2 : 1, 2);
    c.axis(0);
    // Only sums and recurrences run backward.
    c.need(!c.flag(1) || c.op.variant || c.op.reads[0] == reads_nothing);
    if (c.op.variant) c.is(1, c[0].shape, c.floating(0).dtype);
    return c.apply();
}

REEL_ON_DEMAND Tensor check_order(OpCall& c) {
    c.takes(1, 3);
    const int64_t length = c[0].rank() > 0 ? c[0].shape.back() : 1;
    const bool is_median = c.integer(0, 0, 2) == static_cast<int>(cpu::Order::nan_wins);
    const int64_t first = c.integer(1, 0, is_median ? length - 1 : 0);
    c.integer(2, is_median, is_median ? 1 : length - first);
    return c.apply();
}

/// Gives the dtype.
REEL_ON_DEMAND DType require_draw(OpCall& c, size_t parameters) {
    c.takes(1 + parameters);
    c.is_key(0);
    const auto [dtype, gpu] = c.node.reals;
    c.need(dtype >= 0 && dtype <= static_cast<int>(f64) && gpu == -1);
    return static_cast<DType>(static_cast<int>(dtype));
}

REEL_ON_DEMAND Tensor check_floating_draw(OpCall& c) {
    c.need(is_floating(require_draw(c, 0)));
    return c.apply();
}

REEL_ON_DEMAND Tensor check_randint(OpCall& c) {
    const DType dtype = require_draw(c, 2);
    const int64_t low = *c.known<int64_t>(1, {}), high = *c.known<int64_t>(2, {});
    c.need(low < high);
    require_exact(c.op.name, low, high - 1, dtype);
    return c.apply();
}

REEL_ON_DEMAND Tensor check_trunc_normal(OpCall& c) {
    c.need(is_floating(require_draw(c, 1)));
    const double* const given = c.known<double>(1, 4);
    c.need(std::isfinite(given[0]) && std::isfinite(given[1]) && given[1] > 0 && given[3] - given[2] >= 0);
    return c.apply();
}

REEL_ON_DEMAND Tensor check_randperm(OpCall& c) {
    const DType dtype = require_draw(c, 0);
    c.need((dtype == i32 || dtype == i64) && c.node.ints.size() == 1);
    c.integer(0, 0, dtype == i32 ? INT32_MAX : max_elements);
    return c.apply();
}

REEL_ON_DEMAND Tensor check_multinomial(OpCall& c) {
    c.takes(2, 1);
    const int64_t classes = c.floating(0, 1, 2).shape.back();
    c.need(classes > 0);
    c.is_key(1);
    c.integer(0, 1, c.op.variant ? classes : max_elements);
    return c.apply();
}

REEL_ON_DEMAND Tensor check_dropout(OpCall& c) {
    c.takes(2, 0);
    c.is_dense(0, c[0].shape, c.floating(0).dtype);
    c.is_key(1);
    c.fraction(0);
    return c.apply();
}

} // namespace reel::detail::saved
