#pragma once

#include <reel/core/tensor.hpp>

namespace reel {

/// sum(|x|^p)^(1/p) over the axes, by default all. p = 0 counts the nonzeros; ±infinity give the largest and least |x|.
[[nodiscard]] Tensor norm(const Tensor& x, double p = 2, const Axes& axes = {}, bool keepdim = false);
/// `x` divided by its norm over the axes, or by `eps` if that is larger.
[[nodiscard]] Tensor normalize(const Tensor& x, double p = 2, const Axes& axes = 1, double eps = 1e-12);

// Axes in braces, in the place of `p`, would be taken for it.
Tensor norm(const Tensor& x, std::initializer_list<int> axes, const Axes& = {}, bool = false) = delete;
Tensor normalize(const Tensor& x, std::initializer_list<int> axes, const Axes& = {}, double = 0) = delete;

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/core/creation.hpp>
#include <reel/core/reduction.hpp>
#include <reel/ops/clamp.hpp>
#include <reel/ops/math.hpp>
#include <reel/ops/reduce.hpp>

namespace reel {
namespace detail {

struct Magnitude {
    REEL_INLINE static auto value(auto x, auto, auto) { return abs(x); }
};

struct SquaredMagnitude {
    REEL_INLINE static auto value(auto x, auto, auto) { return x * x; }
};

struct PoweredMagnitude {
    REEL_INLINE static auto value(auto x, auto p, auto) { return pow(abs(x), p); }
};

inline View norm_layout(const Call& call) {
    const double p = call.attributes.reals[0];
    if ((p < 0 || std::isinf(p)) && reduced_size(call) == 0)
        fail(call.name, "with p = ", p, " cannot reduce an empty axis of ", call[0].shape);
    return floating_reduced_layout(call);
}

REEL_ON_DEMAND void norm_kernel(const Call& call, const View& out) {
    double p = call.attributes.reals[0], inverse = 1 / p;
    if (p == 0) return count_nonzero_kernel(call, out);
    // The power of a lone element could only round, overflow or underflow.
    if (p == 1 || reduced_size(call) == 1)
        return reduce_input(call, floating_reduction<cpu::Sum, Magnitude>(out.dtype), out);
    if (std::isinf(p))
        return reduce_input(call,
                            p > 0 ? floating_reduction<cpu::Max, Magnitude>(out.dtype)
                                  : floating_reduction<cpu::Min, Magnitude>(out.dtype),
                            out);
    if (p == 2) {
        reduce_input(call, floating_reduction<cpu::Sum, SquaredMagnitude>(out.dtype), out);
        return compute<Sqrt>(out, out);
    }
    const View power = scalar_view(p);
    reduce_input(call, floating_reduction<cpu::Sum, PoweredMagnitude>(out.dtype, &power, Pow::cost), out);
    compute<Pow>(out, out, scalar_view(inverse));
}

struct SignedScale : Elementwise<2, Typing::floating> {
    static constexpr const char* name = "norm";
    static constexpr const char* variant = "gradient.sign";
    static auto value(const auto& x, const auto& scale) { return sign(x) * scale; }
};

/// Dividing first keeps a tiny norm from overflowing.
struct EuclideanGradient : Elementwise<3, Typing::floating> {
    static constexpr const char* name = "norm";
    static constexpr const char* variant = "gradient.euclidean";
    static auto value(const auto& x, const auto& y, const auto& upstream) {
        return upstream * where(y == 0, 0, x / where(y == 0, 1, y));
    }
};

struct SignedPower : Elementwise<3, Typing::floating> {
    static constexpr const char* name = "norm";
    static constexpr const char* variant = "gradient.power";
    static constexpr int64_t cost = Pow::cost;
    static auto value(const auto& x, const auto& power, const auto& scale) {
        return sign(x) * pow(where(x == 0, 1, abs(x)), power) * scale;
    }
};

/// Where the norm has a kink or a pole, at a zero element or a zero norm, the gradient is zero.
REEL_ON_DEMAND Tensor norm_gradient(const Backward& b, int) {
    const double p = b.attributes.reals[0];
    const Tensor x = b.input(0), y = with_reduced_axes(b.output(), b), upstream = with_reduced_axes(b.upstream, b);
    if (p == 0) return zeros_after(x, x.shape());
    if (p == 1) return fused<SignedScale>(x, upstream);
    if (p == 2) return fused<EuclideanGradient>(x, y, upstream);
    if (std::isinf(p)) return fused<SignedScale>(x, share_among_ties(upstream, abs(x), y, reduced_axes(b.attributes)));
    const Tensor flat = y == 0, scale = where(flat, 0, upstream / pow(where(flat, 1, y), p - 1));
    return fused<SignedPower>(x, full({}, p - 1, x.dtype()), scale);
}

REEL_ON_DEMAND constexpr Op norm_op_called(const char* name) {
    return on_any_device({.name = name,
                          .rule = norm_layout,
                          .cpu = norm_kernel,
                          .gradient = norm_gradient,
                          .reads = {reads_first | reads_output}});
}

REEL_ON_DEMAND inline constinit const Op norm_op = norm_op_called("norm");
REEL_ON_DEMAND inline constinit const Op normalize_op = norm_op_called("normalize");

} // namespace detail

REEL_BEGIN_OPS(Norm)
REEL_OP(Tensor) norm(const Tensor& x, double p, const Axes& axes, bool keepdim) {
    return apply_reduction(detail::norm_op<>, x, axes, keepdim, p);
}

REEL_OP(Tensor) normalize(const Tensor& x, double p, const Axes& axes, double eps) {
    return x / clamp_min(apply_reduction(detail::normalize_op<>, x, axes, true, p), eps);
}
REEL_END_OPS(Norm)

} // namespace reel
#endif
