// Sums of products over any axes, lowered to matmul.
#pragma once

#include <reel/core/tensor.hpp>

#include <concepts>

namespace reel {

/// Einstein's notation, as in "ij,jk->ik": letters that the output lacks are summed over. Without "->" the output is
/// the ellipsis and then, sorted, the letters that appear once.
[[nodiscard]] Tensor einsum(std::string_view equation, const std::vector<Tensor>& operands);
template <std::convertible_to<Tensor>... Tensors>
[[nodiscard]] Tensor einsum(std::string_view equation, const Tensors&... operands) {
    return einsum(equation, std::vector<Tensor>{operands...});
}
template <std::convertible_to<Tensor> T>
[[nodiscard]] Tensor einsum(std::string_view equation, const std::vector<T>& variables) {
    return einsum(equation, std::vector<Tensor>(variables.begin(), variables.end()));
}

/// Sums over each axis in `a_axes` and its partner in `b_axes`. The result has the other axes of `a`, then those of
/// `b`.
[[nodiscard]] Tensor tensordot(const Tensor& a, const Tensor& b, const Axes& a_axes, const Axes& b_axes);
/// The same over the last `count` axes of `a` and the first of `b`.
[[nodiscard]] Tensor tensordot(const Tensor& a, const Tensor& b, int64_t count = 2);

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/ops/contraction_order.hpp>
#include <reel/ops/diagonal.hpp>
#include <reel/ops/einsum_equation.hpp>

namespace reel {
namespace detail {

/// Takes the diagonal wherever a label is repeated.
REEL_ON_DEMAND Factor with_distinct_labels(const Equation& equation, Factor factor) {
    for (int axis = 0; axis < factor.labels.rank(); ++axis) {
        const int64_t label = factor.labels[axis];
        const int first = factor.axis_of(label);
        if (first == axis) continue;
        const Shape& shape = factor.tensor.shape();
        if (shape[first] != shape[axis])
            equation.refuse("repeats ", Equation::name_of(label), " in one operand for sizes ", shape[first], " and ",
                            shape[axis]);
        return with_distinct_labels(equation, {diagonal(factor.tensor, 0, first, axis),
                                               chained(factor.labels.erased(axis).erased(first), label)});
    }
    return factor;
}

} // namespace detail

REEL_BEGIN_OPS(Einsum)
REEL_OP(Tensor) einsum(std::string_view equation, const std::vector<Tensor>& operands) {
    const detail::Equation parsed(equation, operands);
    DType dtype = boolean;
    for (const Tensor& operand : operands) dtype = std::max(dtype, operand.dtype());
    detail::Contraction<> contraction("einsum", parsed.output);
    for (size_t i = 0; i < operands.size(); ++i) {
        const detail::Factor factor = with_distinct_labels(parsed, {operands[i].to(dtype), parsed.inputs[i]});
        for (int axis = 0; axis < factor.labels.rank(); ++axis) {
            const int64_t label = factor.labels[axis], size = factor.tensor.size(axis),
                          known = contraction.size_of(label);
            if (size != 1 && known != 1 && size != known)
                parsed.refuse("gives ", parsed.name_of(label), " the size ", size, " in operand ", i,
                              ", whose shape is ", operands[i].shape(), ", but ", known, " before it");
        }
        contraction.add(factor);
    }
    const bool only_sums = operands.size() == 1 && detail::set_of(parsed.inputs[0]) != detail::set_of(parsed.output);
    const Tensor result = contraction.result();
    return only_sums ? result.to(std::max(dtype, i64)) : result; // also where every summed axis has size 1
}

REEL_OP(Tensor) tensordot(const Tensor& a, const Tensor& b, const Axes& a_axes, const Axes& b_axes) {
    constexpr const char* op = "tensordot";
    if (a_axes.rank() != b_axes.rank()) detail::fail(op, "the axes ", a_axes, " and ", b_axes, " differ in number");
    detail::require_numbers(op, a, b);
    detail::Factor left{a, {}}, right{b, {}};
    for (int axis = 0; axis < a.rank(); ++axis) left.labels.push_back(axis);
    for (int axis = 0; axis < b.rank(); ++axis) right.labels.push_back(max_rank + axis);
    for (int i = 0; i < a_axes.rank(); ++i) {
        const int from = detail::wrap_real_axis(op, a_axes[i], a.rank()),
                  to = detail::wrap_real_axis(op, b_axes[i], b.rank());
        if (right.labels[to] < max_rank || right.set() >> from & 1)
            detail::fail(op, "the axes ", a_axes, " and ", b_axes, " name one twice");
        if (a.size(from) != b.size(to) && a.size(from) != 1 && b.size(to) != 1)
            detail::fail(op, "axis ", a_axes[i], " of ", a.shape(), " and axis ", b_axes[i], " of ", b.shape(),
                         " differ in size");
        right.labels[to] = from;
    }
    if (a.rank() + b.rank() - 2 * a_axes.rank() > max_rank)
        detail::fail(op, "the product of ", a.shape(), " and ", b.shape(), " would have more than ", max_rank, " axes");
    detail::Contraction<> contraction(op, chained(among(left.labels, ~right.set()), among(right.labels, ~left.set())));
    contraction.add(left);
    contraction.add(right);
    return contraction.result().to(a.dtype());
}

REEL_OP(Tensor) tensordot(const Tensor& a, const Tensor& b, int64_t count) {
    if (count < 0 || count > std::min(a.rank(), b.rank()))
        detail::fail("tensordot", "cannot sum over ", count, " axes of ", a.shape(), " and ", b.shape());
    Axes a_axes, b_axes;
    for (int64_t i = 0; i < count; ++i) {
        a_axes.push_back(a.rank() - count + i);
        b_axes.push_back(i);
    }
    return tensordot(a, b, a_axes, b_axes);
}
REEL_END_OPS(Einsum)

} // namespace reel
#endif
