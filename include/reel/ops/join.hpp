// Joins tensors, and cuts one into pieces. The pieces are views.
#pragma once

#include <reel/ops/shape.hpp>

#include <concepts>

namespace reel {

/// Joins tensors along an axis that they have; their other sizes must be equal.
[[nodiscard]] Tensor cat(const std::vector<Tensor>& tensors, int64_t axis = 0);
template <std::convertible_to<Tensor> T>
[[nodiscard]] Tensor cat(const std::vector<T>& variables, int64_t axis = 0) {
    return cat(std::vector<Tensor>(variables.begin(), variables.end()), axis);
}
/// Joins tensors of one shape along a new axis.
[[nodiscard]] Tensor stack(const std::vector<Tensor>& tensors, int64_t axis = 0);
template <std::convertible_to<Tensor> T>
[[nodiscard]] Tensor stack(const std::vector<T>& variables, int64_t axis = 0) {
    return stack(std::vector<Tensor>(variables.begin(), variables.end()), axis);
}

/// Pieces of `size` along `axis`; the last may be shorter.
[[nodiscard]] std::vector<Tensor> split(const Tensor& x, int64_t size, int64_t axis = 0);
/// Pieces of the given sizes, which must add up to that of `axis`.
[[nodiscard]] std::vector<Tensor> split(const Tensor& x, const std::vector<int64_t>& sizes, int64_t axis = 0);
[[nodiscard]] inline std::vector<Tensor> split(const Tensor& x, std::initializer_list<int64_t> sizes,
                                               int64_t axis = 0) {
    return split(x, std::vector(sizes), axis);
}
/// At most `count` pieces of one size; the last may be shorter.
[[nodiscard]] std::vector<Tensor> chunk(const Tensor& x, int64_t count, int64_t axis = 0);
/// The parts at each position along `axis`, which goes away.
[[nodiscard]] std::vector<Tensor> unbind(const Tensor& x, int64_t axis = 0);

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/cpu/join.hpp>
#include <reel/cuda/join.hpp>

namespace reel {
namespace detail {

inline DType widest_dtype(const char* op, LeanSpan<const View* const> inputs) {
    DType dtype = boolean;
    for (const View* input : inputs) dtype = std::max(dtype, input->dtype);
    for (const View* input : inputs)
        if (is_half(dtype) && input->dtype != dtype) refuse_half(op, dtype);
    return dtype;
}

inline void join_elements(const View& out, int64_t axis, LeanSpan<const View* const> inputs) {
    REEL_ON_GPU(out.device, cuda::join(out, static_cast<int>(axis), inputs));
    cpu::join(out, static_cast<int>(axis), inputs);
}

inline constexpr Op stack_op = on_any_device(
    {.name = "stack",
     .rule =
         [](const Call& call) {
             for (size_t i = 1; i < call.inputs.size(); ++i)
                 if (call[i].shape != call[0].shape)
                     fail(call.name, "shapes must be equal, but tensor 0 has ", call[0].shape, " and tensor ", i,
                          " has ", call[i].shape);
             return View(call[0].shape.inserted(static_cast<int>(call.attributes.ints[0]), std::ssize(call.inputs)),
                         widest_dtype(call.name, call.inputs));
         },
     .cpu = [](const Call& call, const View& out) { join_elements(out, call.attributes.ints[0], call.inputs); },
     .gradient = [](const Backward& b, int input) { return cut(b.upstream, {b.attributes.ints[0], input, 1, 0}); },
     .only_copies = true});

/// As in PyTorch, a tensor of shape [0] can be joined to any other, so that a loop can start from it.
inline bool joins_anything(const Shape& shape) { return shape.rank() == 1 && shape[0] == 0; }

/// The first input, which only the gradient reads, is a `host_list` of where each of the others starts. The attributes
/// are the axis, and an input of the full rank.
inline constexpr Op cat_op =
    on_any_device({.name = "cat",
                   .rule =
                       [](const Call& call) {
                           Sizes shape = call[call.attributes.ints[1]].shape;
                           const int64_t axis = call.attributes.ints[0];
                           shape[axis] = 0;
                           for (const View* part : call.inputs.subspan(1))
                               if (!joins_anything(part->shape)) shape[axis] += part->shape[axis];
                           return View(shape, widest_dtype(call.name, call.inputs.subspan(1)));
                       },
                   .cpu = [](const Call& call,
                             const View& out) { join_elements(out, call.attributes.ints[0], call.inputs.subspan(1)); },
                   .gradient =
                       [](const Backward& b, int input) {
                           const Tensor starts = b.input(0);
                           const int64_t* const bounds = starts.layout().as<int64_t>() + input - 1;
                           const Tensor part =
                               cut(b.upstream, {b.attributes.ints[0], bounds[0], bounds[1] - bounds[0]});
                           return joins_anything(b.input_shape(input)) ? reshape(part, 0) : part;
                       },
                   .reads = {reads_nothing, reads_first, reads_first},
                   .placement = Placement::numbers_stay,
                   .only_copies = true});

inline std::vector<Tensor> even_pieces(const Tensor& x, int axis, int64_t size, int64_t count) {
    std::vector<Tensor> pieces;
    pieces.reserve(count);
    for (int64_t i = 0; i < count; ++i)
        pieces.push_back(cut(x, {axis, i * size, std::min(size, x.shape()[axis] - i * size)}));
    return pieces;
}

} // namespace detail

REEL_BEGIN_OPS(Join)
REEL_OP(Tensor) cat(const std::vector<Tensor>& tensors, int64_t axis) {
    if (tensors.empty()) detail::fail("cat", "needs at least one tensor");
    const int64_t count = std::ssize(tensors);
    int64_t model = 0;
    while (model + 1 < count && detail::joins_anything(tensors[model].shape())) ++model;
    detail::Sizes expected = tensors[model].shape();
    const int along = detail::joins_anything(expected) ? 0 : detail::wrap_real_axis("cat", axis, expected.rank());

    Tensor table(detail::new_array(count + 1, i64));
    Device device;
    auto* const starts = table.layout().as<int64_t>();
    const detail::Scratch<const Tensor*> inputs(count + 1);
    inputs[0] = &table;
    starts[0] = 0;
    for (int64_t i = 0; i < count; ++i) {
        const Shape& shape = tensors[i].shape();
        expected[along] = shape.rank() == expected.rank() ? shape[along] : 0;
        if (shape != expected && !detail::joins_anything(shape))
            detail::fail("cat", "shapes must be equal except along axis ", axis, ", but tensor ", model, " has ",
                         tensors[model].shape(), " and tensor ", i, " has ", shape);
        inputs[i + 1] = &tensors[i];
        if (!device.is_cuda()) device = tensors[i].device();
        starts[i + 1] = starts[i] + expected[along];
        if (starts[i + 1] > detail::max_elements) detail::fail("cat", "the result has more than 2^56 elements");
    }
    table = detail::host_list(table, device);
    return detail::apply(detail::cat_op, {inputs.data(), tensors.size() + 1}, {.ints = {along, model + 1}},
                         detail::Overwrite::nothing);
}

REEL_OP(Tensor) stack(const std::vector<Tensor>& tensors, int64_t axis) {
    if (tensors.empty()) detail::fail("stack", "needs at least one tensor");
    detail::require_rank_fits("stack", tensors[0].rank() + 1);
    const detail::Scratch<const Tensor*> inputs(std::ssize(tensors));
    for (int64_t i = 0; i < std::ssize(tensors); ++i) inputs[i] = &tensors[i];
    const detail::Attributes attributes{.ints = detail::wrap_axis("stack", axis, tensors[0].rank() + 1)};
    return detail::apply(detail::stack_op, {inputs.data(), tensors.size()}, attributes, detail::Overwrite::nothing);
}

REEL_OP(std::vector<Tensor>) split(const Tensor& x, int64_t size, int64_t axis) {
    const int along = detail::wrap_real_axis("split", axis, x.rank());
    const int64_t length = x.shape()[along];
    if (size < 0 || (size == 0 && length > 0)) detail::fail("split", "the size must be positive, not ", size);
    return detail::even_pieces(x, along, size, length > 0 ? (length - 1) / size + 1 : 1);
}

REEL_OP(std::vector<Tensor>) split(const Tensor& x, const std::vector<int64_t>& sizes, int64_t axis) {
    const int along = detail::wrap_real_axis("split", axis, x.rank());
    int64_t total = 0;
    for (const int64_t size : sizes)
        if (size < 0 || __builtin_add_overflow(total, size, &total))
            detail::fail("split", "a piece of ", x.shape(), " cannot have the size ", size);
    if (total != x.shape()[along])
        detail::fail("split", "the sizes add up to ", total, ", not to that of axis ", axis, " of ", x.shape());
    std::vector<Tensor> pieces;
    pieces.reserve(sizes.size());
    int64_t start = 0;
    for (const int64_t size : sizes)
        pieces.push_back(detail::cut(x, {along, std::exchange(start, start + size), size}));
    return pieces;
}

REEL_OP(std::vector<Tensor>) chunk(const Tensor& x, int64_t count, int64_t axis) {
    const int along = detail::wrap_real_axis("chunk", axis, x.rank());
    if (count < 1 || count > detail::max_elements) detail::fail("chunk", "the count must be in [1, 2^56], not ", count);
    const int64_t length = x.shape()[along], size = detail::ceil_div(length, count);
    return detail::even_pieces(x, along, size, length > 0 ? detail::ceil_div(length, size) : count);
}

REEL_OP(std::vector<Tensor>) unbind(const Tensor& x, int64_t axis) {
    const int along = detail::wrap_real_axis("unbind", axis, x.rank());
    std::vector<Tensor> pieces;
    pieces.reserve(x.shape()[along]);
    // With the axis in front, the gradient of each piece is one run of memory.
    const Tensor moved = along == 0 ? x : movedim(x, along, 0);
    for (int64_t i = 0; i < x.shape()[along]; ++i) pieces.push_back(detail::cut(moved, {0, i, 1, 0}));
    return pieces;
}
REEL_END_OPS(Join)

} // namespace reel
#endif
