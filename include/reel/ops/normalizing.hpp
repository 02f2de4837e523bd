// What the ops of all norms share. Their first inputs are x, weight and bias, of which the last two may be empty.
#pragma once

#include <reel/core/creation.hpp>
#include <reel/ops/arithmetic.hpp>
#include <reel/ops/power.hpp>

#if REEL_DEFINITIONS
namespace reel::detail {

inline constexpr std::uint8_t reads_all_but_bias = reads_first | reads_second | reads_fourth;

inline Tensor new_like(const Tensor& x, const Shape& shape) { return Tensor(new_array(shape, x.dtype(), x.device())); }

/// Checks the tensors that go with an input, and gives them as kernels take them: contiguous, or empty if undefined.
class NormArguments {
public:
    [[gnu::noinline]] NormArguments(const char* op, const Tensor& x, const Shape& shape, double eps)
        : op_(op), x_(x), shape_(shape) {
        require_floating(op, x.layout());
        if (!(eps >= 0)) fail(op, "eps must not be negative, but is ", eps);
    }

    /// It lives as long as both this and `given`. Threads that run one model take no reference to its parameters.
    [[gnu::noinline]] const Tensor* operator()(const char* name, const Tensor& given) {
        if (!given.defined()) return nothing();
        if (given.shape() != shape_)
            fail(op_, name, " must be ", shape_, " for an input of shape ", x_.shape(), ", but is ", given.shape());
        if (given.dtype() != x_.dtype())
            fail(op_, "the input is ", x_.dtype(), " but ", name, " is ", given.dtype(), "; convert one with .to()");
        return given.layout().contiguous ? &given : &(copies_[copied_++] = contiguous(given));
    }

    const Tensor* nothing() { return nothing_.defined() ? &nothing_ : &(nothing_ = new_like(x_, 0)); }

private:
    const char* op_;
    const Tensor& x_;
    Shape shape_;
    Tensor copies_[4], nothing_;
    int copied_ = 0;
};

inline View same_layout(const Call& call) {
    const View& x = call[0];
    return View(x.shape, x.dtype).restrided(x.shape, x.strides);
}

/// For a kernel to fill with the gradient of input 1 or 2, if that is wanted.
inline Tensor parameter_gradient(const Backward& b, int input) {
    return new_like(b.upstream, b.tracked(input) ? b.input_shape(input) : Shape(0));
}

/// For an empty input, for which no kernel would fill the by-products.
inline void zero_gradients(const Backward& b, LeanSpan<Tensor> gradients) {
    for (const int input : {0, 1, 2})
        if (b.tracked(input)) gradients[input] = zeros_after(b.upstream, b.input_shape(input));
}

/// A norm over `axes` in plain ops, for higher orders.
struct PlainNorm {
    uint32_t axes;
    int64_t count;
    bool centres;
    Tensor scale = {}, normal = {};

    REEL_ON_DEMAND Tensor mean(const Tensor& x) const { return sum_floating(x, axes, 0) / count; }

    REEL_ON_DEMAND void standardize(const Tensor& x, double eps) {
        const Tensor centred = centres ? x + -1 * mean(x) : x;
        scale = rsqrt(mean(centred * centred) + eps);
        normal = centred * scale;
    }

    /// Of the input, from that of `normal`.
    REEL_ON_DEMAND Tensor gradient(const Tensor& g) const {
        const Tensor along = normal * mean(g * normal);
        return (g + -1 * (centres ? along + mean(g) : along)) * scale;
    }
};

} // namespace reel::detail
#endif
