// Repeats a whole tensor, or each of its parts.
#pragma once

#include <reel/core/tensor.hpp>

#include <optional>

namespace reel {

/// Copies of `x` side by side: a count for each axis, after any counts for new leading axes.
[[nodiscard]] Tensor repeat(const Tensor& x, const Shape& counts);
/// As `repeat`, but missing leading counts are 1.
[[nodiscard]] Tensor tile(const Tensor& x, const Shape& counts);
/// Each part along `axis`, `count` times in a row. Without an axis, `x` is flattened.
[[nodiscard]] Tensor repeat_interleave(const Tensor& x, int64_t count, std::optional<int64_t> axis = {});
/// The same with a count for each part, or one for all.
[[nodiscard]] Tensor repeat_interleave(const Tensor& x, const Tensor& counts, std::optional<int64_t> axis = {});
/// Each position of the vector `counts`, that many times.
[[nodiscard]] Tensor repeat_interleave(const Tensor& counts);

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/cpu/positions.hpp>
#include <reel/ops/gather.hpp>

namespace reel {
namespace detail {

inline void require_count(const char* op, int64_t count) {
    if (count < 0) fail(op, "a count must not be negative, but one is ", count);
}

/// Repeats each run of `x` that starts at axis `first`, which lengthens `axis`.
inline Tensor repeat_runs(const char* op, const Tensor& x, int first, int axis, int64_t count) {
    require_count(op, count);
    if (count == 1) return x;
    Shape shape = x.shape();
    const int64_t runs = shape.product(0, first), length = shape.product(first, shape.rank());
    if (__builtin_mul_overflow(shape[axis], count, &shape[axis]) || reaches_element_limit(shape))
        fail(op, count, " copies of ", x.shape(), " have too many elements; the limit is 2^56");
    return reshape(expand(reshape(x, {runs, 1, length}), {runs, x.numel() > 0 ? count : 1, length}), shape);
}

inline Tensor tiled(const char* op, const Tensor& x, const Shape& counts) {
    Shape shape = x.shape();
    while (shape.rank() < counts.rank()) shape = shape.inserted(0, 1);
    Tensor result = reshape(x, shape);
    for (int i = counts.rank(), axis = shape.rank(); i > 0;) {
        --axis;
        result = repeat_runs(op, result, axis, axis, counts[--i]);
    }
    return result;
}

/// Its input is a contiguous vector of i64.
inline constexpr Op repeat_positions_op{
    .name = "repeat_interleave",
    .rule =
        [](const Call& call) {
            int64_t total = 0;
            for (const int64_t count : std::span(call[0].as<int64_t>(), call[0].numel)) {
                require_count(call.name, count);
                if (count > max_elements - total) fail(call.name, "the counts add up to more than 2^56");
                total += count;
            }
            return View(total, i64);
        },
    .cpu = [](const Call& call, const View& out) { cpu::repeat_positions(out, call[0]); }};

inline Tensor repeated_positions(const Tensor& counts) {
    if (counts.dtype() != i64 && counts.dtype() != i32)
        fail("repeat_interleave", "counts must be i64 or i32, not ", counts.dtype());
    const Tensor wide = contiguous(counts.to(i64));
    return apply(repeat_positions_op, {&wide});
}

} // namespace detail

REEL_DEFINE Tensor repeat(const Tensor& x, const Shape& counts) {
    if (counts.rank() < x.rank())
        detail::fail("repeat", "needs a count for each axis of ", x.shape(), ", but has ", counts, "; use tile?");
    return detail::tiled("repeat", x, counts);
}

REEL_DEFINE Tensor tile(const Tensor& x, const Shape& counts) { return detail::tiled("tile", x, counts); }

REEL_DEFINE Tensor repeat_interleave(const Tensor& x, int64_t count, std::optional<int64_t> axis) {
    if (!axis) return repeat_interleave(flatten(x), count, 0);
    const int along = detail::wrap_real_axis("repeat_interleave", *axis, x.rank());
    return detail::repeat_runs("repeat_interleave", x, along + 1, along, count);
}

REEL_DEFINE Tensor repeat_interleave(const Tensor& x, const Tensor& counts, std::optional<int64_t> axis) {
    if (!axis) return repeat_interleave(flatten(x), counts, 0);
    const int64_t length = x.shape()[detail::wrap_real_axis("repeat_interleave", *axis, x.rank())];
    if (!detail::broadcasts_to(counts.shape(), length))
        detail::fail("repeat_interleave", "needs 1 or ", length, " counts, but their shape is ", counts.shape());
    return index_select(x, *axis, detail::repeated_positions(expand(counts, length)));
}

REEL_DEFINE Tensor repeat_interleave(const Tensor& counts) {
    if (counts.rank() != 1)
        detail::fail("repeat_interleave", "the counts must be a vector, but their shape is ", counts.shape());
    return detail::repeated_positions(counts).to(counts.dtype());
}

} // namespace reel
#endif
