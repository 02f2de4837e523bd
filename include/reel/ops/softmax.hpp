#pragma once

#include <reel/core/tensor.hpp>

namespace reel {

[[nodiscard]] Tensor softmax(const Tensor& x, int64_t axis);
[[nodiscard]] Tensor log_softmax(const Tensor& x, int64_t axis);

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/cpu/softmax.hpp>
#include <reel/ops/math.hpp>
#include <reel/ops/reduce.hpp>
#include <reel/ops/shape.hpp>

namespace reel {
namespace detail {

inline View floating_like_first(const Call& call) {
    require_floating(call.name, call[0]);
    return {call[0].shape, call[0].dtype};
}

struct SoftmaxGradient : Elementwise<3, Typing::floating> {
    static constexpr const char* name = "softmax";
    static auto value(const auto& upstream, const auto& y, const auto& total) { return y * (upstream - total); }
};

struct LogSoftmaxGradient : Elementwise<3, Typing::floating> {
    static constexpr const char* name = "log_softmax";
    static constexpr int64_t cost = 4;
    static auto value(const auto& upstream, const auto& y, const auto& total) { return upstream - exp(y) * total; }
};

inline constexpr Op softmax_op{.name = "softmax",
                               .rule = floating_like_first,
                               .cpu = [](const Call& call, const View& out) { cpu::softmax<false>(out, call[0]); },
                               .gradient =
                                   [](const Backward& b, int) {
                                       const Tensor y = b.output();
                                       return fused<SoftmaxGradient>(b.upstream, y, sum(b.upstream * y, -1, true));
                                   },
                               .reads = {reads_output}};

inline constexpr Op log_softmax_op{
    .name = "log_softmax",
    .rule = floating_like_first,
    .cpu = [](const Call& call, const View& out) { cpu::softmax<true>(out, call[0]); },
    .gradient = [](const Backward& b,
                   int) { return fused<LogSoftmaxGradient>(b.upstream, b.output(), sum(b.upstream, -1, true)); },
    .reads = {reads_output}};

/// Runs an op that works along the last axis along any.
inline Tensor apply_along(const Op& op, const Tensor& x, int64_t axis) {
    const int along = wrap_axis(op.name, axis, x.rank());
    const Tensor turned = transpose(x, along, -1);
    return transpose(apply(op, {&turned}), along, -1);
}

} // namespace detail

REEL_DEFINE Tensor softmax(const Tensor& x, int64_t axis) { return apply_along(detail::softmax_op, x, axis); }
REEL_DEFINE Tensor log_softmax(const Tensor& x, int64_t axis) { return apply_along(detail::log_softmax_op, x, axis); }

} // namespace reel
#endif
