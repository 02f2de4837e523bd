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

/// On the CPU, in i32 or i64.
REEL_ON_DEMAND inline constinit const Op randperm_op = drawing_op("randperm", [](const Call& call, const View& out) {
    if (out.dtype == i32) return cpu::fill_permutation(out.as<std::int32_t>(), out.numel, key_in(call[0]));
    cpu::fill_permutation(out.as<int64_t>(), out.numel, key_in(call[0]));
});

// These two take the weights and the key. Their attribute is the number of samples.

REEL_ON_DEMAND inline constinit const Op multinomial_op =
    on_any_device({.name = "multinomial",
                   .rule =
                       [](const Call& call) {
                           Shape shape = call[0].shape;
                           shape.back() = call.attributes.ints[0];
                           return View(shape, i64);
                       },
                   .cpu =
                       [](const Call& call, const View& out) {
                           REEL_ON_GPU(out.device, cuda::fill_choices(out, call[0], key_in(call[1])));
                           cpu::fill_choices(out, call[0], key_in(call[1]));
                       },
                   .placement = Placement::numbers_stay});

/// Scores, of which the largest are a draw without replacement.
REEL_ON_DEMAND inline constinit const Op race_op = on_any_device(
    {.name = "multinomial",
     .rule = [](const Call& call) { return View(call[0].shape, f64); },
     .cpu =
         [](const Call& call, const View& out) {
             REEL_ON_GPU(out.device, cuda::weigh_rows(out, call[0], call.attributes.ints[0], key_in(call[1])));
             cpu::fill_race(out, call[0], call.attributes.ints[0], key_in(call[1]));
         },
     .placement = Placement::numbers_stay,
     .variant = "race"});

} // namespace detail

REEL_BEGIN_OPS(Sampling)
REEL_OP(Tensor) randperm(int64_t n, DType dtype, const Generator& generator) {
    if (n < 0) detail::fail("randperm", "the count must not be negative, but it is ", n);
    detail::require_exact("randperm", 0, n - 1, dtype);
    // The shuffle waits for the cache, and narrow numbers fit it better.
    const DType narrow = n <= std::numeric_limits<std::int32_t>::max() ? i32 : i64;
    return detail::draw(detail::randperm_op<>, n, narrow, Device::cpu(), generator).to(dtype);
}

REEL_OP(Tensor) multinomial(const Tensor& weights, int64_t num_samples, bool replacement, const Generator& generator) {
    detail::require_floating("multinomial", weights.layout());
    if (weights.rank() < 1 || weights.rank() > 2 || weights.shape().back() == 0)
        detail::fail("multinomial", "weights must be [classes] or [rows, classes], with at least one class, not ",
                     weights.shape());
    detail::require_positive("multinomial", "the number of samples", num_samples);
    if (!replacement && num_samples > weights.shape().back())
        detail::fail("multinomial", "cannot draw ", num_samples, " samples without replacement from ",
                     weights.shape().back(), " classes");
    const Tensor values = weights.detach(), key = detail::draw_key(generator);
    if (replacement || num_samples == 1) return apply(detail::multinomial_op<>, {&values, &key}, {.ints = num_samples});
    return topk(apply(detail::race_op<>, {&values, &key}, {.ints = num_samples}), num_samples).indices;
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
