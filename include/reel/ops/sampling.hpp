// Draws of positions.
#pragma once

#include <reel/ops/random.hpp>

namespace reel {

/// 0 to n - 1 in a random order.
[[nodiscard]] Tensor randperm(int64_t n, DType dtype = i64, const Generator& generator = default_generator());
[[nodiscard]] Tensor randperm(int64_t n, const Generator& generator);
/// The order is drawn on the CPU, and then moved to the device.
[[nodiscard]] Tensor randperm(int64_t n, DType dtype, Device device, const Generator& generator = default_generator());

/// i64 positions along the last axis of `weights`, [classes] or [rows, classes], each as likely as its weight.
[[nodiscard]] Tensor multinomial(const Tensor& weights, int64_t num_samples, bool replacement = false,
                                 const Generator& generator = default_generator());
[[nodiscard]] Tensor multinomial(const Tensor& weights, int64_t num_samples, const Generator& generator);

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/cpu/sampling.hpp>
#include <reel/cuda/sampling.hpp>
#include <reel/ops/sort.hpp>

namespace reel {
namespace detail {

REEL_ON_DEMAND void fill_race(const View& out, const View& weights, int64_t samples, uint64_t key) {
    REEL_ON_GPU(out.device, cuda::weigh_rows(out, weights, samples, key));
    cpu::fill_race(out, weights, samples, key);
}

REEL_ON_DEMAND void fill_choices(const View& out, const View& weights, uint64_t key) {
    REEL_ON_GPU(out.device, cuda::fill_choices(out, weights, key));
    cpu::fill_choices(out, weights, key);
}

} // namespace detail

REEL_BEGIN_OPS(Sampling)
REEL_OP(Tensor) randperm(int64_t n, DType dtype, const Generator& generator) {
    if (n < 0) detail::fail("randperm", "the count must not be negative, but it is ", n);
    detail::require_exact("randperm", 0, n - 1, dtype);
    // The shuffle waits for the cache, and narrow numbers fit it better.
    const Tensor order(detail::new_array(n, n <= std::numeric_limits<std::int32_t>::max() ? i32 : i64));
    if (order.dtype() == i32)
        cpu::fill_permutation(order.layout().as<std::int32_t>(), n, generator.next_key());
    else
        cpu::fill_permutation(order.layout().as<int64_t>(), n, generator.next_key());
    return order.to(dtype);
}

REEL_OP(Tensor) multinomial(const Tensor& weights, int64_t num_samples, bool replacement, const Generator& generator) {
    detail::require_floating("multinomial", weights.layout());
    if (weights.rank() < 1 || weights.rank() > 2 || weights.shape().back() == 0)
        detail::fail("multinomial", "weights must be [classes] or [rows, classes], with at least one class, not ",
                     weights.shape());
    if (num_samples < 1) detail::fail("multinomial", "the number of samples must be positive, not ", num_samples);
    if (!replacement && num_samples > weights.shape().back())
        detail::fail("multinomial", "cannot draw ", num_samples, " samples without replacement from ",
                     weights.shape().back(), " classes");
    if (!replacement && num_samples > 1) {
        const Tensor scores(detail::new_array(weights.shape(), f64, weights.device()));
        detail::fill_race(scores.layout(), weights.layout(), num_samples, generator.next_key());
        return topk(scores, num_samples).indices;
    }
    Shape shape = weights.shape();
    shape.back() = num_samples;
    Tensor choices(detail::new_array(shape, i64, weights.device()));
    detail::fill_choices(choices.layout(), weights.layout(), generator.next_key());
    return choices;
}

REEL_OP(Tensor) randperm(int64_t n, DType dtype, Device device, const Generator& generator) {
    return randperm(n, dtype, generator).to(device);
}
REEL_OP(Tensor) randperm(int64_t n, const Generator& generator) { return randperm(n, i64, generator); }
REEL_OP(Tensor) multinomial(const Tensor& weights, int64_t num_samples, const Generator& generator) {
    return multinomial(weights, num_samples, false, generator);
}
REEL_END_OPS(Sampling)

} // namespace reel
#endif
