#pragma once

#include <reel/core/tensor.hpp>

namespace reel {

/// The matrix product over the last two axes; the others broadcast. A vector is a row on the left, a column on the
/// right.
[[nodiscard]] Tensor matmul(const Tensor& a, const Tensor& b);
/// x weight^T + bias, for x [..., in], weight [out, in] and, if given, bias [out].
[[nodiscard]] Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias = {});

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/cpu/matmul.hpp>
#include <reel/ops/shape.hpp>

namespace reel {
namespace detail {

inline Shape batch_shape(const Shape& shape) {
    Sizes batch = shape;
    batch.resize(shape.rank() - 2);
    return batch;
}

/// Both inputs have two axes or more, and one dtype.
inline constexpr Op matmul_op{.name = "matmul",
                              .rule =
                                  [](const Call& call) {
                                      const Sizes &a = call[0].shape, &b = call[1].shape;
                                      if (a.rank() == 2 && b.rank() == 2) return View({a[0], b[1]}, call[0].dtype);
                                      Sizes shape =
                                          broadcast_shapes("matmul's batch axes", batch_shape(a), batch_shape(b));
                                      shape.push_back(a[a.rank() - 2]);
                                      shape.push_back(b.back());
                                      return View(shape, call[0].dtype);
                                  },
                              .cpu =
                                  [](const Call& call, const View& out) {
                                      if (call[0].numel == 0)
                                          cpu::fill_zeros(out);
                                      else
                                          cpu::matmul(out, call[0], call[1]);
                                  },
                              .gradient =
                                  [](const Backward& b, int input) {
                                      const Tensor other = transpose(b.input(1 - input), -1, -2);
                                      return input == 0 ? matmul(b.upstream, other) : matmul(other, b.upstream);
                                  },
                              .reads = {reads_second, reads_first}};

/// x has two axes.
inline constexpr Op linear_op{
    .name = "linear",
    .rule = [](const Call& call) { return View({call[0].shape[0], call[1].shape[0]}, call[0].dtype); },
    .cpu =
        [](const Call& call, const View& out) {
            const bool biased = call.inputs.size() > 2;
            if (call[0].numel == 0) return biased ? cpu::copy(out, call[2]) : cpu::fill_zeros(out);
            cpu::linear(out, call[0], call[1], biased ? cpu::Contiguous(call[2]).as<std::byte>() : nullptr);
        },
    .gradient =
        [](const Backward& b, int input) {
            if (input == 2) return b.upstream;
            return input == 0 ? matmul(b.upstream, b.input(1)) : matmul(transpose(b.upstream, 0, 1), b.input(0));
        },
    .reads = {reads_second, reads_first}};

inline void require_same_dtype(const char* op, const Tensor& a, const Tensor& b) {
    if (a.dtype() != b.dtype())
        fail(op, "dtypes differ: ", a.dtype(), " and ", b.dtype(), "; convert one with .to(",
             b.dtype() < i64 ? a.dtype() : b.dtype(), ")");
}

/// Runs `product` on x as one matrix of all its rows, which is faster than a batch of small products.
template <class F>
Tensor on_rows(const Tensor& x, const F& product) {
    if (x.rank() == 2) return product(x);
    const Tensor result = product(reshape(x, {x.shape().product(0, x.rank() - 1), x.shape().back()}));
    Sizes shape = x.shape();
    shape.back() = result.shape()[1];
    return reshape(result, shape);
}

} // namespace detail

REEL_DEFINE Tensor matmul(const Tensor& a, const Tensor& b) {
    if (a.rank() == 0 || b.rank() == 0)
        detail::fail("matmul", "needs vectors or matrices, not ", a.shape(), " x ", b.shape(),
                     "; multiply by a scalar with *");
    if (a.shape().back() != b.shape()[std::max(b.rank() - 2, 0)])
        detail::fail("matmul", "inner sizes differ: ", a.shape(), " x ", b.shape(),
                     a.shape().back() == b.shape().back() ? "; transpose the second?" : "");
    detail::require_same_dtype("matmul", a, b);
    if (a.dtype() == boolean) detail::fail("matmul", "is not defined for boolean; convert with .to(i64)");
    if (b.rank() == 1) {
        const Tensor column = matmul(a, reshape(b, {b.numel(), 1}));
        return reshape(column, column.shape().erased(column.rank() - 1));
    }
    if (b.rank() == 2)
        return detail::on_rows(a, [&](const Tensor& rows) { return detail::apply(detail::matmul_op, {&rows, &b}); });
    if (a.rank() > 1) return detail::apply(detail::matmul_op, {&a, &b});
    const Tensor row = matmul(reshape(a, {1, a.numel()}), b);
    return reshape(row, row.shape().erased(row.rank() - 2));
}

REEL_DEFINE Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias) {
    if (weight.rank() != 2 || x.rank() == 0 || x.shape().back() != weight.shape()[1])
        detail::fail("linear", "the input ", x.shape(), " does not fit the weight ", weight.shape(),
                     "; they must be [..., in] and [out, in]");
    detail::require_floating("linear", x.layout());
    detail::require_same_dtype("linear", x, weight);
    if (bias.defined()) {
        if (bias.rank() != 1 || bias.numel() != weight.shape()[0])
            detail::fail("linear", "the bias ", bias.shape(), " does not fit the weight ", weight.shape(),
                         "; they must be [out] and [out, in]");
        detail::require_same_dtype("linear", bias, weight);
    }
    return detail::on_rows(x, [&](const Tensor& rows) {
        return bias.defined() ? detail::apply(detail::linear_op, {&rows, &weight, &bias})
                              : detail::apply(detail::linear_op, {&rows, &weight});
    });
}

} // namespace reel
#endif
