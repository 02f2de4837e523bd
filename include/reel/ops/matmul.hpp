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
#include <reel/cpu/batched_matmul.hpp>
#include <reel/cuda/matmul.hpp>
#include <reel/ops/arithmetic.hpp>
#include <reel/ops/shape.hpp>

namespace reel {
namespace detail {

inline Shape batch_shape(const Shape& shape) {
    Sizes batch = shape;
    batch.resize(std::max(shape.rank() - 2, 0));
    return batch;
}

inline View matmul_layout(const Call& call) {
    const Sizes &a = call[0].shape, &b = call[1].shape;
    if (a.rank() == 2 && b.rank() == 2) return View({a[0], b[1]}, call[0].dtype);
    Sizes shape = broadcast_shapes("matmul's batch axes", batch_shape(a), batch_shape(b));
    if (a.rank() > 1) shape.push_back(a[a.rank() - 2]);
    if (b.rank() > 1) shape.push_back(b.back());
    return View(shape, call[0].dtype);
}

/// With a new axis of size 1 that has `following` axes after it.
inline Tensor with_unit_axis(const Tensor& x, int following) {
    return reshape(x, x.shape().inserted(x.rank() - following, 1));
}

REEL_ON_DEMAND Tensor matmul_gradient(const Backward& b, int input) {
    const Tensor other = b.input(1 - input);
    const bool is_vector = b.input_shape(input).rank() == 1;
    if (other.rank() == 1 && is_vector) return other * b.upstream;
    if (other.rank() == 1)
        return input == 0 ? matmul(with_unit_axis(b.upstream, 0), with_unit_axis(other, 1))
                          : matmul(with_unit_axis(other, 0), with_unit_axis(b.upstream, 1));
    if (is_vector) return matmul(with_unit_axis(b.upstream, 1), input == 0 ? transpose(other, -1, -2) : other);
    return input == 0 ? matmul(b.upstream, transpose(other, -1, -2)) : matmul(transpose(other, -1, -2), b.upstream);
}

REEL_ON_DEMAND inline constinit const Op matmul_op{
    .name = "matmul",
    .rule = matmul_layout,
    .cpu =
        [](const Call& call, const View& out) {
            if (call[0].numel == 0) return cpu::fill_zeros(out);
            if (call.epilogue && call[0].rank() == 2 && call[1].rank() == 2)
                return cpu::linear(out, call[0], false, call[1], false, nullptr, call.epilogue);
            cpu::matmul(out, call[0], call[1]);
            if (!call.epilogue) return;
            parallel_for(
                out.numel, cpu::grain_elements / std::max<int64_t>(1, call.epilogue->additions),
                [&](Range own) { finish(call.epilogue, out.data + own.begin * size_of(out.dtype), own.size()); });
        },
    .cuda = REEL_IF_CUDA([](const Call& call, const View& out) { cuda::matmul(out, call[0], call[1]); }),
    .gradient = matmul_gradient,
    .reads = {reads_second, reads_first},
    .takes_epilogue = true};

inline Tensor linear_gradient(const Backward& b, int input);

/// a b + bias for two floating-point matrices; the attributes tell which are turned. Its gradients are the same op, so
/// a program of layers compiles nothing for batches or integers.
inline constexpr Op linear_op{
    .name = "linear",
    .rule =
        [](const Call& call) {
            const Sizes& turned = call.attributes.ints;
            return View({call[0].shape[turned[0]], call[1].shape[1 - turned[1]]}, call[0].dtype);
        },
    .cpu =
        [](const Call& call, const View& out) {
            const bool biased = call.inputs.size() > 2;
            if (call[0].numel == 0) return biased ? cpu::copy(out, call[2]) : cpu::fill_zeros(out);
            cpu::linear(out, call[0], call.attributes.ints[0], call[1], call.attributes.ints[1],
                        biased ? cpu::Contiguous(call[2]).as<std::byte>() : nullptr, call.epilogue);
        },
    .cuda = REEL_IF_CUDA([](const Call& call, const View& out) {
        cuda::multiply_matrices(out, cuda::turned(call[0], call.attributes.ints[0]),
                                cuda::turned(call[1], call.attributes.ints[1]),
                                call.inputs.size() > 2 ? &call[2] : nullptr);
    }),
    .gradient = linear_gradient,
    .reads = {reads_second, reads_first},
    .takes_epilogue = true};

[[gnu::noinline]] inline Tensor turned_product(const Tensor& a, bool turn_a, const Tensor& b, bool turn_b,
                                               const Tensor* bias = nullptr) {
    const Tensor* const inputs[] = {&a, &b, bias};
    return apply(linear_op, {inputs, bias ? 3U : 2U}, {.ints = {int{turn_a}, int{turn_b}}}, Overwrite::nothing);
}

inline Tensor linear_gradient(const Backward& b, int input) {
    if (input == 2) return b.upstream;
    const bool turn_a = b.attributes.ints[0], turn_b = b.attributes.ints[1];
    const Tensor other = b.input(1 - input);
    if (input == 0)
        return turn_a ? turned_product(other, turn_b, b.upstream, true)
                      : turned_product(b.upstream, false, other, !turn_b);
    return turn_b ? turned_product(b.upstream, true, other, turn_a) : turned_product(other, !turn_a, b.upstream, false);
}

inline void require_same_dtype(const char* op, const Tensor& a, const Tensor& b) {
    if (a.dtype() != b.dtype())
        fail(op, "dtypes differ: ", a.dtype(), " and ", b.dtype(), "; convert one with .to(",
             b.dtype() < i64 ? a.dtype() : b.dtype(), ")");
}

inline void require_numbers(const char* op, const Tensor& a, const Tensor& b) {
    require_same_dtype(op, a, b);
    if (a.dtype() == boolean) fail(op, "is not defined for boolean; convert with .to(i64)");
}

/// Runs `product` on x as one matrix of all its rows, which is faster than a batch of small products.
template <class F>
Tensor on_rows(const Tensor& x, const F& product) {
    if (x.rank() == 2) return product(x);
    const Tensor result = product(reshape(x, {x.shape().product(0, x.rank() - 1), x.shape().back()}));
    Sizes shape = x.shape().erased(x.rank() - 1);
    if (result.rank() == 2) shape.push_back(result.shape()[1]);
    return reshape(result, shape);
}

/// Whether a batch of `rows` rows each is smaller, with its results, than a copy of the matrix that they all meet for
/// each of them, which is what that matrix's gradient would be before it is summed.
inline bool repays_copying(int64_t rows, const Tensor& shared) {
    constexpr int64_t few_elements = 256;
    return shared.rank() == 2 && shared.numel() > few_elements &&
           static_cast<double>(rows) * (shared.size(0) + shared.size(1)) < shared.numel();
}

/// Whether `x` has batch axes that add nothing to those of `other`.
inline bool has_idle_batch(const Tensor& x, const Tensor& other) {
    return x.rank() > 2 && x.rank() <= other.rank() && x.shape().product(0, x.rank() - 2) == 1 &&
           other.shape().product(0, other.rank() - 2) > 1;
}

} // namespace detail

REEL_BEGIN_OPS(Matmul)
REEL_OP(Tensor) matmul(const Tensor& a, const Tensor& b) {
    if (a.rank() == 0 || b.rank() == 0)
        detail::fail("matmul", "needs vectors or matrices, not ", a.shape(), " x ", b.shape(),
                     "; multiply by a scalar with *");
    if (a.shape().back() != b.shape()[std::max(b.rank() - 2, 0)])
        detail::fail("matmul", "inner sizes differ: ", a.shape(), " x ", b.shape(),
                     a.shape().back() == b.shape().back() ? "; transpose the second?" : "");
    detail::require_numbers("matmul", a, b);
    const auto product = [&](const Tensor& left) { return detail::apply(detail::matmul_op<>, {&left, &b}); };
    if (a.rank() <= 2 && b.rank() <= 2) return product(a);
    if (detail::has_idle_batch(a, b)) return matmul(reshape(a, {a.size(-2), a.size(-1)}), b);
    if (detail::has_idle_batch(b, a)) return matmul(a, reshape(b, {b.size(-2), b.size(-1)}));
    // A batch that shares the other operand is one large product, if its matrices can be joined cheaply.
    if (b.rank() <= 2 && (a.layout().contiguous || detail::repays_copying(a.size(-2), b)))
        return detail::on_rows(a, product);
    if (a.rank() > 2) return product(a);
    const Tensor columns = transpose(b, -1, -2);
    const bool free_to_join = columns.layout().contiguous;
    if (a.rank() == 1) return free_to_join ? matmul(columns, a) : product(a);
    if ((free_to_join && a.size(0) == 1) || detail::repays_copying(b.size(-1), a))
        return transpose(matmul(columns, transpose(a, 0, 1)), -1, -2);
    return product(a);
}

REEL_OP(Tensor) linear(const Tensor& x, const Tensor& weight, const Tensor& bias) {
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
        return detail::turned_product(rows, false, weight, true, bias.defined() ? &bias : nullptr);
    });
}
REEL_END_OPS(Matmul)

} // namespace reel
#endif
