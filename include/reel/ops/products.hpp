// Products of vectors and matrices, with their shapes checked more strictly than matmul does.
#pragma once

#include <reel/core/tensor.hpp>

namespace reel {

/// [n] x [n] gives [].
[[nodiscard]] Tensor dot(const Tensor& a, const Tensor& b);
/// [m] x [n] gives [m, n].
[[nodiscard]] Tensor outer(const Tensor& a, const Tensor& b);
/// [m, k] x [k] gives [m].
[[nodiscard]] Tensor mv(const Tensor& matrix, const Tensor& vector);
/// [m, k] x [k, n] gives [m, n].
[[nodiscard]] Tensor mm(const Tensor& a, const Tensor& b);
/// [batch, m, k] x [batch, k, n] gives [batch, m, n].
[[nodiscard]] Tensor bmm(const Tensor& a, const Tensor& b);

/// The cosine of the angle between `a` and `b`, which broadcast, along `axis`. A norm counts as `eps` at the least.
[[nodiscard]] Tensor cosine_similarity(const Tensor& a, const Tensor& b, int64_t axis = 1, double eps = 1e-8);
/// `eps` in the place of the axis would be taken for axis 0.
Tensor cosine_similarity(const Tensor& a, const Tensor& b, std::floating_point auto eps) = delete;

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/cpu/dots.hpp>
#include <reel/cuda/dots.hpp>
#include <reel/ops/matmul.hpp>
#include <reel/ops/norm.hpp>
#include <reel/ops/reduce.hpp>

namespace reel {
namespace detail {

/// The inputs are contiguous and of one shape. The attributes are a reduction's, over trailing axes.
REEL_ON_DEMAND inline constinit const Op dots_op{
    .name = "dot",
    .rule = [](const Call& call) { return reduced_layout(call, call[0].dtype); },
    .cpu = [](const Call& call, const View& out) { cpu::dots(out, call[0], call[1]); },
    .cuda = REEL_IF_CUDA([](const Call& call, const View& out) { cuda::dots(out, call[0], call[1]); }),
    .gradient =
        [](const Backward& b, int input) {
            const Tensor other = b.input(1 - input);
            return reshape(b.upstream, reduced_shape(other.shape(), b.attributes.ints[0], 0)) * other;
        },
    .reads = {reads_second, reads_first}};

/// `a * b`, of one dtype and rank, summed over the axes whose bits are set in `axes`.
REEL_ON_DEMAND Tensor sum_of_products(const Tensor& a, const Tensor& b, uint32_t axes) {
    const View &x = a.layout(), &y = b.layout();
    const bool trailing = axes + (axes & -axes) == 1U << x.rank();
    if (trailing && is_floating(x.dtype) && x.contiguous && y.contiguous && x.shape == y.shape)
        return apply(dots_op<>, {&a, &b}, {.ints = {axes, axes}});
    return sum_marked(a * b, axes, axes).to(x.dtype);
}

/// Its gradient is two matrix-vector products, where that of a broadcast product would fill a matrix for each.
REEL_ON_DEMAND inline constinit const Op outer_op = on_any_device(
    {.name = "outer",
     .rule =
         [](const Call& call) { return View({call[0].numel, call[1].numel}, std::max(call[0].dtype, call[1].dtype)); },
     .cpu =
         [](const Call& call, const View& out) {
             const View column = call[0].restrided({call[0].numel, 1}, {call[0].strides[0], 1});
             const View* const inputs[] = {&column, &call[1]};
             elementwise_op<Mul>.cpu({call.name, inputs, call.attributes}, out);
         },
     .gradient =
         [](const Backward& b, int input) {
             const Tensor other = b.input(1 - input).to(b.upstream.dtype());
             return input == 0 ? matmul(b.upstream, other) : matmul(other, b.upstream);
         },
     .reads = {reads_second, reads_first}});

/// `form` tells the ranks in words.
inline void require_factors(const char* op, const Tensor& a, const Tensor& b, int a_rank, int b_rank,
                            const char* form) {
    if (a.rank() != a_rank || b.rank() != b_rank || a.shape().back() != b.shape()[std::max(b_rank - 2, 0)] ||
        (a_rank == 3 && a.shape()[0] != b.shape()[0]))
        fail(op, "needs ", form, ", not ", a.shape(), " x ", b.shape());
    require_numbers(op, a, b);
}

/// As in PyTorch, the gradient passes as if nothing had been raised.
struct RaisedNorm : Elementwise<2, Typing::floating> {
    static constexpr const char* name = "cosine_similarity";
    static constexpr const char* variant = "raised_norm";
    static auto value(auto norm, auto least) { return maximum(norm, least); }
    static constexpr auto gradient = pass_upstream;
};

} // namespace detail

REEL_BEGIN_OPS(Products)
REEL_OP(Tensor) dot(const Tensor& a, const Tensor& b) {
    detail::require_factors("dot", a, b, 1, 1, "[n] x [n]");
    return detail::sum_of_products(a, b, 1);
}

REEL_OP(Tensor) outer(const Tensor& a, const Tensor& b) {
    if (a.rank() != 1 || b.rank() != 1) detail::fail("outer", "needs [m] x [n], not ", a.shape(), " x ", b.shape());
    return detail::apply(detail::outer_op<>, {&a, &b});
}

REEL_OP(Tensor) mv(const Tensor& matrix, const Tensor& vector) {
    detail::require_factors("mv", matrix, vector, 2, 1, "[m, k] x [k]");
    return matmul(matrix, vector);
}

REEL_OP(Tensor) mm(const Tensor& a, const Tensor& b) {
    detail::require_factors("mm", a, b, 2, 2, "[m, k] x [k, n]");
    return matmul(a, b);
}

REEL_OP(Tensor) bmm(const Tensor& a, const Tensor& b) {
    detail::require_factors("bmm", a, b, 3, 3, "[batch, m, k] x [batch, k, n]");
    return matmul(a, b);
}

REEL_OP(Tensor) cosine_similarity(const Tensor& a, const Tensor& b, int64_t axis, double eps) {
    constexpr const char* op = "cosine_similarity";
    const detail::View* const inputs[] = {&a.layout(), &b.layout()};
    const detail::View common =
        detail::elementwise_layout({op, inputs, detail::no_attributes}, detail::Typing::floating_only);
    const int along = detail::wrap_axis(op, axis, common.rank());
    if (!(eps >= 0)) detail::fail(op, "eps must not be negative or NaN, but it is ", eps);
    // Only the axis of the vectors is broadcast, so that each norm is taken once.
    const auto vectors_of = [&](const Tensor& x) {
        Shape shape = detail::after_ones(x.shape(), std::max(common.rank(), 1));
        if (common.rank() > 0) shape[along] = common.shape[along];
        return expand(x.to(common.dtype), shape);
    };
    const auto length_of = [&](const Tensor& vectors) {
        const Tensor length = norm(vectors, 2, along);
        return detail::elementwise<detail::RaisedNorm>(&length, Operand(eps).get());
    };
    const Tensor x = vectors_of(a), y = vectors_of(b);
    return detail::sum_of_products(x, y, 1U << along) / length_of(x) / length_of(y);
}
REEL_END_OPS(Products)

} // namespace reel
#endif
