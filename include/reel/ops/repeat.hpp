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
#include <reel/cuda/positions.hpp>
#include <reel/ops/gather.hpp>

namespace reel {
namespace detail {

inline void require_count(const char* op, int64_t count) {
    if (count < 0) fail(op, "a count must not be negative, but one is ", count);
}

/// Repeats `x` along each axis as `counts` say: the whole axis, or else each position of it.
inline Tensor repeated(const char* op, const Tensor& x, const Sizes& counts, bool whole) {
    const Shape given = after_ones(x.shape(), counts.rank());
    Shape result = given;
    bool fits = true;
    for (int axis = 0; axis < counts.rank(); ++axis) {
        require_count(op, counts[axis]);
        fits = fits && !__builtin_mul_overflow(given[axis], counts[axis], &result[axis]);
    }
    if (!fits || reaches_element_limit(result))
        fail(op, counts, " copies of ", x.shape(), " have too many elements; the limit is 2^56");
    if (result.product(0, result.rank()) == 0) return reshape(cut(flatten(x), {0, 0, 0}), result);

    // Each count becomes an axis of its own for a moment. Those that there is no room for wait for a second round.
    Shape spaced, expanded, reached = given;
    Sizes later = counts;
    for (int axis = 0, room = max_rank - without_ones(given, given).rank(); axis < counts.rank(); ++axis) {
        const int64_t count = counts[axis] != 1 && room-- > 0 ? std::exchange(later[axis], 1) : 1;
        reached[axis] *= count;
        for (const bool is_count : {whole, !whole}) {
            if ((is_count ? count : given[axis]) == 1) continue;
            spaced.push_back(is_count ? 1 : given[axis]);
            expanded.push_back(is_count ? count : given[axis]);
        }
    }
    if (reached == given && reached != result)
        fail(op, "cannot repeat a tensor with ", max_rank, " axes longer than 1");
    const Tensor part = reshape(expand(reshape(x, spaced), expanded), reached);
    return reached == result ? part : repeated(op, part, later, whole);
}

inline int64_t checked_total(const char* op, LeanSpan<const int64_t> counts) {
    int64_t total = 0;
    for (const int64_t count : counts) {
        require_count(op, count);
        if (count > max_elements - total) fail(op, "the counts add up to more than 2^56");
        total += count;
    }
    return total;
}

#ifdef REEL_CUDA
/// Many counts are summed where they are, unless one is negative or the sum might overflow.
REEL_ON_DEMAND int64_t checked_total_on_gpu(const char* op, const View& counts) {
    if (counts.numel > 8192) {
        const cuda::ScratchView folded(3, i64, counts.device);
        fold(folding_in<cpu::Min, cpu::Itself>(int64_t{}), folded.selected(0, 0), counts, 1);
        fold(folding_in<cpu::Max, cpu::Itself>(int64_t{}), folded.selected(0, 1), counts, 1);
        fold(folding_in<cpu::Sum, cpu::Itself>(int64_t{}), folded.selected(0, 2), counts, 1);
        int64_t results[3];
        cuda::download(counts.device, reinterpret_cast<std::byte*>(results), folded.data, sizeof results);
        const auto [least, most, total] = results;
        if (least >= 0 && most <= max_elements / counts.numel) return total;
    }
    const Scratch<int64_t> all(counts.numel);
    cuda::download(counts.device, reinterpret_cast<std::byte*>(all.data()), counts.data, counts.bytes());
    return checked_total(op, LeanSpan(all.data(), counts.numel));
}
#endif

/// Its input is a contiguous vector of i64.
REEL_ON_DEMAND inline constinit const Op repeat_positions_op =
    on_any_device({.name = "repeat_interleave",
                   .rule =
                       [](const Call& call) {
                           REEL_ON_GPU(call[0].device, View(checked_total_on_gpu(call.name, call[0]), i64));
                           return View(checked_total(call.name, LeanSpan(call[0].as<int64_t>(), call[0].numel)), i64);
                       },
                   .cpu =
                       [](const Call& call, const View& out) {
                           REEL_ON_GPU(out.device, cuda::repeat_positions(out, call[0]));
                           cpu::repeat_positions(out, call[0]);
                       }});

REEL_ON_DEMAND Tensor repeated_positions(const Tensor& counts) {
    if (counts.dtype() != i64 && counts.dtype() != i32)
        fail("repeat_interleave", "counts must be i64 or i32, not ", counts.dtype());
    require_known_shape("repeat_interleave", counts, "the counts",
                        "give one count as a number, or pass positions to index_select");
    const Tensor wide = contiguous(counts.to(i64));
    return apply(repeat_positions_op<>, {&wide});
}

} // namespace detail

REEL_BEGIN_OPS(Repeat)
REEL_OP(Tensor) repeat(const Tensor& x, const Shape& counts) {
    if (counts.rank() < x.rank())
        detail::fail("repeat", "needs a count for each axis of ", x.shape(), ", but has ", counts, "; use tile?");
    return detail::repeated("repeat", x, counts, true);
}

REEL_OP(Tensor) tile(const Tensor& x, const Shape& counts) {
    return detail::repeated("tile", x, detail::after_ones(counts, x.rank()), true);
}

REEL_OP(Tensor) repeat_interleave(const Tensor& x, int64_t count, std::optional<int64_t> axis) {
    if (!axis) return repeat_interleave(flatten(x), count, 0);
    const int along = detail::wrap_real_axis("repeat_interleave", *axis, x.rank());
    Shape counts = detail::after_ones({}, x.rank());
    counts[along] = count;
    return detail::repeated("repeat_interleave", x, counts, false);
}

REEL_OP(Tensor) repeat_interleave(const Tensor& x, const Tensor& counts, std::optional<int64_t> axis) {
    if (!axis) return repeat_interleave(flatten(x), counts, 0);
    const int64_t length = x.shape()[detail::wrap_real_axis("repeat_interleave", *axis, x.rank())];
    if (!detail::broadcasts_to(counts.shape(), length))
        detail::fail("repeat_interleave", "needs 1 or ", length, " counts, but their shape is ", counts.shape());
    return index_select(x, *axis, detail::repeated_positions(expand(counts, length)));
}

REEL_OP(Tensor) repeat_interleave(const Tensor& counts) {
    if (counts.rank() != 1)
        detail::fail("repeat_interleave", "the counts must be a vector, but their shape is ", counts.shape());
    return detail::repeated_positions(counts).to(counts.dtype());
}
REEL_END_OPS(Repeat)

} // namespace reel
#endif
