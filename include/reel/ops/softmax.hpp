#pragma once

#include <reel/core/tensor.hpp>

namespace reel {

[[nodiscard]] Tensor softmax(const Tensor& x, int64_t axis);
[[nodiscard]] Tensor log_softmax(const Tensor& x, int64_t axis);

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/cpu/softmax_lines.hpp>
#include <reel/cuda/softmax.hpp>
#include <reel/ops/math.hpp>
#include <reel/ops/reduce.hpp>
#include <reel/ops/shape.hpp>

namespace reel {
namespace detail {

inline View floating_like_first(const Call& call) {
    require_floating(call.name, call[0]);
    return {call[0].shape, call[0].dtype};
}

/// In ops, from the forward result `y`.
template <bool logarithm>
Tensor composed_softmax_gradient(const Backward& b, int) {
    const Tensor y = b.output();
    const uint32_t axis = y.rank() ? axis_bits(b.name(), b.attributes.ints, y.rank()) : 0;
    if constexpr (logarithm)
        return b.upstream - exp(y) * sum_floating(b.upstream, axis, 0);
    else // cross_entropy's users then compile no subtraction
        return y * (b.upstream + -1 * sum_floating(b.upstream * y, axis, 0));
}

inline View softmax_layout(const Call& call) {
    require_floating(call.name, call[0]);
    return cpu::laid_out_like(call[0], call[0].shape, call[0].dtype);
}

template <bool logarithm>
inline constinit const Op softmax_gradient_op{
    .name = logarithm ? "log_softmax" : "softmax",
    .rule = softmax_layout,
    .cpu =
        [](const Call& call, const View& out) {
            cpu::softmax_gradient<logarithm>(out, call[0], call[1], static_cast<int>(call.attributes.ints[0]));
        },
    .cuda = REEL_IF_CUDA([](const Call& call, const View& out) {
        cuda::softmax(out, call[0], static_cast<int>(call.attributes.ints[0]), logarithm, &call[1]);
    }),
    .variant = "gradient"};

/// The attribute is the axis.
template <bool logarithm>
inline constinit const Op softmax_op{
    .name = logarithm ? "log_softmax" : "softmax",
    .rule = softmax_layout,
    .cpu =
        [](const Call& call, const View& out) {
            cpu::softmax_along<logarithm>(out, call[0], static_cast<int>(call.attributes.ints[0]));
        },
    .cuda = REEL_IF_CUDA([](const Call& call, const View& out) {
        cuda::softmax(out, call[0], static_cast<int>(call.attributes.ints[0]), logarithm);
    }),
    .gradient =
        [](const Backward& b, int input) {
            if (recording) return composed_softmax_gradient<logarithm>(b, input);
            const Tensor y = b.output();
            return apply(softmax_gradient_op<logarithm>, {&y, &b.upstream}, b.attributes);
        },
    .reads = {reads_output}};

#ifdef REEL_CUDA
template <bool logarithm>
void softmax_rows_on_gpu(const Call& call, const View& out) {
    cuda::softmax(out, call[0], out.rank() - 1, logarithm);
}
#endif

} // namespace detail

REEL_BEGIN_OPS(Softmax)
REEL_OP(Tensor) softmax(const Tensor& x, int64_t axis) {
    return apply(detail::softmax_op<false>, {&x}, {.ints = detail::wrap_axis("softmax", axis, x.rank())});
}
REEL_OP(Tensor) log_softmax(const Tensor& x, int64_t axis) {
    return apply(detail::softmax_op<true>, {&x}, {.ints = detail::wrap_axis("log_softmax", axis, x.rank())});
}
REEL_END_OPS(Softmax)

} // namespace reel
#endif
