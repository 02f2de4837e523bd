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

/// The attribute is the axis, which is the last unless the op works on `columns`.
template <bool logarithm, bool columns>
inline constexpr Op softmax_op{
    .name = logarithm ? "log_softmax" : "softmax",
    .rule = floating_like_first,
    .cpu =
        [](const Call& call, const View& out) {
            if constexpr (columns)
                cpu::softmax_of_columns<logarithm>(out, call[0], static_cast<int>(call.attributes.ints[0]));
            else
                cpu::softmax<logarithm>(out, call[0]);
        },
    .gradient =
        [](const Backward& b, int) {
            const Tensor y = b.output();
            if constexpr (logarithm)
                return fused<LogSoftmaxGradient>(b.upstream, y, sum(b.upstream, b.attributes.ints, true));
            else
                return fused<SoftmaxGradient>(b.upstream, y, sum(b.upstream * y, b.attributes.ints, true));
        },
    .reads = {reads_output}};

template <bool logarithm>
Tensor softmax_of_rows(const Tensor& x) {
    return apply(softmax_op<logarithm, false>, {&x}, {.ints = -1});
}

template <bool logarithm>
Tensor softmax_along(const Tensor& x, int64_t axis) {
    const int along = wrap_axis(softmax_op<logarithm, false>.name, axis, x.rank());
    if (along + 1 >= x.rank()) return softmax_of_rows<logarithm>(x);
    // A long axis is turned to lie along memory, where its sum is also more accurate.
    const int64_t length = x.shape()[along], inner = x.shape().product(along + 1, x.rank());
    if (length <= 64 && inner >= std::min<int64_t>(length, 8))
        return apply(softmax_op<logarithm, true>, {&x}, {.ints = along});
    return transpose(softmax_of_rows<logarithm>(transpose(x, along, -1)), along, -1);
}

} // namespace detail

REEL_DEFINE Tensor softmax(const Tensor& x, int64_t axis) { return detail::softmax_along<false>(x, axis); }
REEL_DEFINE Tensor log_softmax(const Tensor& x, int64_t axis) { return detail::softmax_along<true>(x, axis); }

} // namespace reel
#endif
