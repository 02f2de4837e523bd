// Regular patterns: evenly spaced numbers, coordinate grids, identity matrices and one-hot rows.
#pragma once

#include <reel/core/tensor.hpp>

namespace reel {

/// Ones on the main diagonal and zeros elsewhere.
[[nodiscard]] Tensor eye(int64_t rows, int64_t cols, DType dtype = f32, Device device = {});
[[nodiscard]] inline Tensor eye(int64_t size, DType dtype = f32, Device device = {}) {
    return eye(size, size, dtype, device);
}

/// `steps` evenly spaced numbers from `start` to `end`, both included.
[[nodiscard]] Tensor linspace(double start, double end, int64_t steps, DType dtype = f32, Device device = {});
/// `base` to the power of each of those.
[[nodiscard]] Tensor logspace(double start, double end, int64_t steps, double base = 10, DType dtype = f32,
                              Device device = {});
[[nodiscard]] Tensor logspace(double start, double end, int64_t steps, DType dtype, Device device = {});

/// With `ij`, vector i runs along axis i. With `xy` the first two change places, as the axes of a plot do.
enum class Indexing : bool { ij, xy };

/// Each vector, repeated over the grid that all of them span. The results are views.
[[nodiscard]] std::vector<Tensor> meshgrid(const std::vector<Tensor>& vectors, Indexing indexing = Indexing::ij);

/// i64 with a new last axis, which is 1 at each label and 0 elsewhere. -1 classes means one more than the largest
/// label.
[[nodiscard]] Tensor one_hot(const Tensor& labels, int64_t num_classes = -1);

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/core/creation.hpp>
#include <reel/cpu/grids.hpp>
#include <reel/cuda/one_hot.hpp>
#include <reel/ops/reduce.hpp>

namespace reel {
namespace detail {

/// Checks the arguments of linspace or logspace. For an integer dtype the ends lose their fractions first.
inline cpu::Spacing spacing_of(const char* op, double start, double end, int64_t steps, DType dtype) {
    if (steps < 0 || steps > max_elements) fail(op, "the number of steps must be in [0, 2^56], not ", steps);
    if (dtype == boolean) fail(op, "is not defined for boolean");
    if (is_floating(dtype)) return {start, end, steps};
    for (const double value : {start, end}) require_representable(op, value, dtype);
    return {std::trunc(start), std::trunc(end), steps};
}

REEL_ON_DEMAND void fill_spaced(const View& out, const cpu::Spacing& spacing) {
    REEL_ON_GPU(out.device, spacing.with_numbers([&](auto... numbers) {
        cuda::fill_by_position<double>(out, cpu::Spacing::Formula(), numbers...);
    }));
    cpu::fill_by_position<double>(out, 1, spacing);
}

REEL_ON_DEMAND void fill_powers(const View& out, double base, const cpu::Spacing& exponents) {
    REEL_ON_GPU(out.device, exponents.with_numbers([&](auto... numbers) {
        const auto power = [](auto i, auto of, auto... rest) { return pow(of, cpu::Spacing::Formula()(i, rest...)); };
        cuda::fill_by_position<double>(out, power, base, numbers...);
    }));
    cpu::fill_powers(out, base, exponents);
}

/// The attribute is the number of classes.
inline constexpr Op one_hot_op{
    .name = "one_hot",
    .rule = [](const Call& call) { return View(call[0].shape.inserted(call[0].rank(), call.attributes.ints[0]), i64); },
    .cpu = [](const Call& call, const View& out) { cpu::one_hot(out, call[0]); },
    .cuda = REEL_IF_CUDA([](const Call& call, const View& out) { cuda::one_hot(out, call[0]); })};

} // namespace detail

REEL_BEGIN_OPS(Grids)
REEL_OP(Tensor) eye(int64_t rows, int64_t cols, DType dtype, Device device) {
    if (rows < 0 || cols < 0) detail::fail("eye", "the shape ", Shape{rows, cols}, " has a negative size");
    Tensor result(detail::new_array({rows, cols}, dtype, device));
    detail::zero_elements(result.layout());
    detail::copy_elements(result.layout().restrided(std::min(rows, cols), cols + 1), ones({}, dtype).layout());
    return result;
}

REEL_OP(Tensor) linspace(double start, double end, int64_t steps, DType dtype, Device device) {
    const cpu::Spacing spacing = detail::spacing_of("linspace", start, end, steps, dtype);
    Tensor result(detail::new_array(steps, dtype, device));
    detail::fill_spaced(result.layout(), spacing);
    return result;
}

REEL_OP(Tensor) logspace(double start, double end, int64_t steps, double base, DType dtype, Device device) {
    const cpu::Spacing spacing = detail::spacing_of("logspace", start, end, steps, dtype);
    // A GPU's pow may fall just short of a whole power, which would then be cut to the integer below.
    const Tensor result(detail::new_array(steps, dtype, is_floating(dtype) ? device : Device::cpu()));
    detail::fill_powers(result.layout(), base, spacing);
    return result.to(device);
}

REEL_OP(std::vector<Tensor>) meshgrid(const std::vector<Tensor>& vectors, Indexing indexing) {
    if (vectors.empty() || vectors.size() > max_rank)
        detail::fail("meshgrid", "needs from 1 to ", max_rank, " vectors, not ", vectors.size());
    const auto rank = static_cast<int>(vectors.size());
    const auto axis_of = [&](int i) { return indexing == Indexing::xy && rank > 1 && i < 2 ? 1 - i : i; };
    detail::Sizes shape, units;
    for (int i = 0; i < rank; ++i) {
        if (vectors[i].rank() > 1)
            detail::fail("meshgrid", "needs vectors, but tensor ", i, " has shape ", vectors[i].shape());
        if (vectors[i].dtype() != vectors[0].dtype())
            detail::fail("meshgrid", "dtypes differ: ", vectors[0].dtype(), " and ", vectors[i].dtype());
        shape.push_back(vectors[axis_of(i)].numel());
        units.push_back(1);
    }
    std::vector<Tensor> grids;
    grids.reserve(rank);
    for (int i = 0; i < rank; ++i) {
        detail::Sizes line = units;
        line[axis_of(i)] = vectors[i].numel();
        grids.push_back(expand(reshape(vectors[i], line), shape));
    }
    return grids;
}

REEL_OP(Tensor) one_hot(const Tensor& labels, int64_t num_classes) {
    if (labels.dtype() == boolean || is_floating(labels.dtype()))
        detail::fail("one_hot", "labels must be integers, not ", labels.dtype(), "; convert with .to(i64)");
    if (num_classes == -1) {
        if (labels.numel() == 0) detail::fail("one_hot", "has no labels to tell the number of classes; name it");
        detail::require_known_shape("one_hot", labels, "the largest label", "name the number of classes");
        num_classes = std::clamp<int64_t>(max(labels).item<int64_t>(), 0, detail::max_elements) + 1;
    }
    if (num_classes < 1) detail::fail("one_hot", "the number of classes must be positive or -1, not ", num_classes);
    return detail::apply(detail::one_hot_op, {&labels}, {.ints = num_classes});
}

REEL_OP(Tensor) logspace(double start, double end, int64_t steps, DType dtype, Device device) {
    return logspace(start, end, steps, 10, dtype, device);
}
REEL_END_OPS(Grids)

} // namespace reel
#endif
