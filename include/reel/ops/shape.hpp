// Ops that rearrange elements. All but stack, and a flatten of scattered memory, are views and cost no copy.
#pragma once

#include <reel/core/primitives.hpp>

#include <concepts>
#include <limits>

namespace reel {

/// Merges the axes from `first` to `last`, both included.
[[nodiscard]] Tensor flatten(const Tensor& x, int64_t first = 0, int64_t last = -1);
/// Axis i of the result is axis `order[i]` of `x`.
[[nodiscard]] Tensor permute(const Tensor& x, const Axes& order);
[[nodiscard]] Tensor transpose(const Tensor& x, int64_t axis, int64_t other_axis);
/// As Python's `start:stop:step` along `axis`: negative bounds count from the end, and bounds are clipped.
[[nodiscard]] Tensor slice(const Tensor& x, int64_t axis, int64_t start,
                           int64_t stop = std::numeric_limits<int64_t>::max(), int64_t step = 1);
/// The part at `index` along `axis`, which goes away.
[[nodiscard]] Tensor select(const Tensor& x, int64_t axis, int64_t index);
/// Joins tensors of one shape along a new axis.
[[nodiscard]] Tensor stack(const std::vector<Tensor>& tensors, int64_t axis = 0);
template <std::convertible_to<Tensor> T>
[[nodiscard]] Tensor stack(const std::vector<T>& variables, int64_t axis = 0) {
    return stack(std::vector<Tensor>(variables.begin(), variables.end()), axis);
}

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/core/apply.hpp>
#include <reel/cpu/walk.hpp>

namespace reel {
namespace detail {

inline constexpr Op permute_op{.name = "permute",
                               .rule =
                                   [](const Call& call) {
                                       const Sizes& order = call.attributes.ints;
                                       Sizes shape = order, strides = order;
                                       for (int axis = 0; axis < order.rank(); ++axis) {
                                           shape[axis] = call[0].shape[order[axis]];
                                           strides[axis] = call[0].strides[order[axis]];
                                       }
                                       return call[0].restrided(shape, strides);
                                   },
                               .gradient =
                                   [](const Backward& b, int) {
                                       const Sizes& order = b.attributes.ints;
                                       Sizes inverse = order;
                                       for (int axis = 0; axis < order.rank(); ++axis) inverse[order[axis]] = axis;
                                       return permute(b.upstream, inverse);
                                   }};

/// A slice's attributes are its axis, start, count and step.
inline View sliced(const View& x, const Attributes& attributes) {
    const Sizes& ints = attributes.ints;
    Sizes shape = x.shape, strides = x.strides;
    shape[ints[0]] = ints[2];
    strides[ints[0]] *= ints[3];
    return x.restrided(shape, strides, ints[1] * x.strides[ints[0]]);
}

inline Tensor take_slice(const Tensor& x, const Attributes& attributes);

/// Zeros with the input in a slice of them. A fifth attribute is the length of the axis.
inline constexpr Op unslice_op{.name = "slice",
                               .rule =
                                   [](const Call& call) {
                                       Sizes shape = call[0].shape;
                                       shape[call.attributes.ints[0]] = call.attributes.ints[4];
                                       return View(shape, call[0].dtype);
                                   },
                               .cpu =
                                   [](const Call& call, const View& out) {
                                       cpu::fill_zeros(out);
                                       cpu::copy(sliced(out, call.attributes), call[0]);
                                   },
                               .gradient = [](const Backward& b, int) { return take_slice(b.upstream, b.attributes); }};

inline constexpr Op slice_op{
    .name = "slice",
    .rule = [](const Call& call) { return sliced(call[0], call.attributes); },
    .gradient = [](const Backward& b, int) { return apply(unslice_op, {&b.upstream}, b.attributes); }};

inline Tensor take_slice(const Tensor& x, const Attributes& attributes) { return apply(slice_op, {&x}, attributes); }

inline constexpr Op stack_op{
    .name = "stack",
    .rule =
        [](const Call& call) {
            DType dtype = boolean;
            for (size_t i = 0; i < call.inputs.size(); ++i) {
                if (call[i].shape != call[0].shape)
                    fail(call.name, "shapes must be equal, but tensor 0 has ", call[0].shape, " and tensor ", i,
                         " has ", call[i].shape);
                dtype = std::max(dtype, call[i].dtype);
            }
            return View(call[0].shape.inserted(static_cast<int>(call.attributes.ints[0]), std::ssize(call.inputs)),
                        dtype);
        },
    .cpu =
        [](const Call& call, const View& out) {
            const auto axis = static_cast<int>(call.attributes.ints[0]);
            // Along the first axis threads can take whole inputs; along another they would share cache lines.
            const int64_t grain = axis == 0 && call[0].numel < 2 * cpu::grain_elements
                                      ? cpu::grain_elements / call[0].numel
                                      : max_elements;
            parallel_for(std::ssize(call.inputs), grain, [&](Range range) {
                View part = out.selected(axis, range.begin);
                for (int64_t i = range.begin; i < range.end; ++i, part.data += out.strides[axis] * size_of(out.dtype))
                    cpu::copy(part, call[i]);
            });
        },
    .gradient = [](const Backward& b, int input) { return select(b.upstream, b.attributes.ints[0], input); }};

} // namespace detail

REEL_DEFINE Tensor flatten(const Tensor& x, int64_t first, int64_t last) {
    const int begin = detail::wrap_axis("flatten", first, x.rank()),
              end = detail::wrap_axis("flatten", last, x.rank()) + 1;
    if (begin >= end) detail::fail("flatten", "the first axis, ", first, ", comes after the last, ", last);
    if (x.rank() == 0) return reshape(x, 1);
    if (begin + 1 == end) return x;
    Shape shape;
    for (int axis = 0; axis < x.rank(); ++axis)
        if (axis <= begin || axis >= end)
            shape.push_back(axis == begin ? x.shape().product(begin, end) : x.shape()[axis]);
    return reshape(x, shape);
}

REEL_DEFINE Tensor permute(const Tensor& x, const Axes& order) {
    detail::Attributes attributes;
    uint32_t seen = 0;
    for (const int64_t axis : order) {
        attributes.ints.push_back(detail::wrap_axis("permute", axis, x.rank()));
        seen |= 1U << attributes.ints.back();
    }
    if (order.rank() != x.rank() || seen + 1 != 1U << x.rank())
        detail::fail("permute", order, " does not name each axis of ", x.shape(), " once");
    return detail::apply(detail::permute_op, {&x}, attributes);
}

REEL_DEFINE Tensor transpose(const Tensor& x, int64_t axis, int64_t other_axis) {
    const int first = detail::wrap_axis("transpose", axis, x.rank()),
              second = detail::wrap_axis("transpose", other_axis, x.rank());
    detail::Attributes order;
    for (int i = 0; i < x.rank(); ++i) order.ints.push_back(i == first ? second : i == second ? first : i);
    return detail::apply(detail::permute_op, {&x}, order);
}

REEL_DEFINE Tensor slice(const Tensor& x, int64_t axis, int64_t start, int64_t stop, int64_t step) {
    const int along = detail::wrap_real_axis("slice", axis, x.rank());
    if (step < 1) detail::fail("slice", "the step must be positive, not ", step);
    const int64_t length = x.shape()[along];
    const auto clipped = [&](int64_t bound) {
        return std::clamp<int64_t>(bound < 0 ? bound + length : bound, 0, length);
    };
    const int64_t first = clipped(start), span = clipped(stop) - first, count = span > 0 ? (span - 1) / step + 1 : 0;
    return detail::take_slice(x, {.ints = {along, first, count, count > 1 ? step : 1, length}});
}

REEL_DEFINE Tensor select(const Tensor& x, int64_t axis, int64_t index) {
    const int along = detail::wrap_real_axis("select", axis, x.rank());
    const int64_t length = x.shape()[along];
    if (index < -length || index >= length)
        detail::fail("select", "index ", index, " is out of range for axis ", axis, " of ", x.shape());
    const int64_t first = index < 0 ? index + length : index;
    return reshape(slice(x, along, first, first + 1), x.shape().erased(along));
}

REEL_DEFINE Tensor stack(const std::vector<Tensor>& tensors, int64_t axis) {
    if (tensors.empty()) detail::fail("stack", "needs at least one tensor");
    const detail::Scratch<const Tensor*> inputs(std::ssize(tensors));
    for (int64_t i = 0; i < std::ssize(tensors); ++i) inputs[i] = &tensors[i];
    const detail::Attributes attributes{.ints = detail::wrap_axis("stack", axis, tensors[0].rank() + 1)};
    return detail::apply(detail::stack_op, {inputs.data(), tensors.size()}, attributes, detail::Overwrite::nothing);
}

} // namespace reel
#endif
