#pragma once

#include <reel/core/tensor.hpp>
#include <reel/ops/generator.hpp>

namespace reel {

/// In training, multiplies each element by zero with probability `p`, and the others by `1 / (1 - p)`. The choice
/// depends only on the generator and the element's row-major position.
[[nodiscard]] Tensor dropout(const Tensor& x, double p = 0.5, bool training = true,
                             const Generator& generator = default_generator());

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/core/primitives.hpp>
#include <reel/cpu/dropout.hpp>
#include <reel/cuda/dropout.hpp>

namespace reel {
namespace detail {

REEL_ON_DEMAND Tensor dropout_gradient(const Backward& b, int);

template <auto kernel>
void drop_with(const Call& call, const View& out) {
    const double p = call.attributes.reals[0];
    const uint64_t key = key_in(call[1]);
    // Rounded up or down at random, so that draws of 16 bits drop an element with probability p exactly.
    const double dither = static_cast<double>(random_bits(key, ~uint64_t{0}) >> 32) * 0x1p-32;
    kernel(out, call[0], key, static_cast<int>(p * 0x1p16 + dither), p < 1 ? 1 / (1 - p) : 0);
}

/// Its second input is the key, and its attribute is p. The gradient draws again, so the tape keeps no mask.
REEL_ON_DEMAND inline constinit const Op dropout_op{
    .name = "dropout",
    .rule = [](const Call& call) { return View(call[0].shape, call[0].dtype); },
    .cpu = drop_with<cpu::dropout<>>,
    .cuda = REEL_IF_CUDA(drop_with<cuda::dropout>),
    .gradient = dropout_gradient<>,
    .reads = {reads_second},
    .placement = Placement::numbers_stay};

template <class OnDemand>
Tensor dropout_gradient(const Backward& b, int) {
    const Tensor upstream = contiguous(b.upstream), key = b.input(1);
    return apply(dropout_op<OnDemand>, {&upstream, &key}, b.attributes);
}

} // namespace detail

REEL_BEGIN_OPS(Dropout)
REEL_OP(Tensor) dropout(const Tensor& x, double p, bool training, const Generator& generator) {
    using namespace detail;
    fraction("dropout", "p", p);
    if (!training || p == 0) return x;
    require_floating("dropout", x.layout());
    const Tensor input = contiguous(x), key = draw_key(generator);
    return apply(dropout_op<>, {&input, &key}, {.ints = {}, .reals = {p}});
}
REEL_END_OPS(Dropout)

} // namespace reel
#endif
