// Matrix products: cuBLAS's, or a plain kernel for integers and for products that cost less than a call of cuBLAS.
#pragma once
#ifdef REEL_CUDA

#include <reel/cuda/blas.hpp>

namespace reel::cuda {

// clang-format off
REEL_SHARED_SOURCE(dots_types,
    struct DotsArguments {
        void* out;
        const void *a, *b, *bias;
        /// Over the result, with the steps of a, b and the bias.
        Walk<3> walk;
        int64_t depth, a_step, b_step;
    };
);
// clang-format on

inline constexpr Kernel plain_matmul_kernel{"matmul", {walk_types, walk_source, dots_types}, R"cuda(
INLINE void run(const DotsArguments& p) {
    for (int64_t i = thread_number(); i < p.walk.numel; i += thread_count()) {
        int64_t at[3];
        locate(p.walk, i, at);
        const T *const a = static_cast<const T*>(p.a) + at[0], *const b = static_cast<const T*>(p.b) + at[1];
        T total = 0;
        _Pragma("unroll 8")
        for (int64_t k = 0; k < p.depth; ++k) total += a[k * p.a_step] * b[k * p.b_step];
        static_cast<T*>(p.out)[i] = p.bias ? total + static_cast<const T*>(p.bias)[at[2]] : total;
    }
}
)cuda"};

/// Along the last axis but `from_end`.
inline int64_t size_at(const View& x, int from_end) { return x.shape[x.rank() - 1 - from_end]; }
inline int64_t step_at(const View& x, int from_end) { return x.strides[x.rank() - 1 - from_end]; }

inline Sizes axes_before(int end) {
    Sizes axes;
    while (end-- > 0) axes.push_back(end);
    return axes;
}

inline void plain_matmul(const View& out, const View& a, const View& b, const View* bias) {
    Sizes rows = a.shape, cols = b.shape;
    rows[a.rank() - 1] = cols[b.rank() - 2] = 1;
    const View first_column = a.restrided(rows, a.strides), first_row = b.restrided(cols, b.strides);
    const View* const views[] = {&first_column, &first_row, bias};
    const DotsArguments arguments{out.data,
                                  a.data,
                                  b.data,
                                  bias ? bias->data : nullptr,
                                  walk_over<3>(out.shape, axes_before(out.rank()), views),
                                  size_at(a, 0),
                                  step_at(a, 0),
                                  step_at(b, 1)};
    plain_matmul_kernel.launch(out.device, grid_over(out.numel, 128), arguments, {{"T", out.dtype}});
}

/// An operand as cuBLAS reads it: in place, or from a copy if its steps do not suit or it has to be rounded to `dtype`.
class BlasOperand {
public:
    const std::byte* data;
    MatrixLayout layout{};

    BlasOperand(const View& x, const View& out, DType dtype) : data(x.data) {
        const View* const views[] = {&x};
        const Walk<1> batch = walk_over<1>(out.shape, axes_before(out.rank() - 2), views);
        const int64_t rows = size_at(x, 1), cols = size_at(x, 0), batch_step = batch.axes[0].steps[0];
        const auto own = matrix_layout(rows, cols, step_at(x, 1), step_at(x, 0), batch_step);
        if (own && batch.rank == 1 && x.dtype == dtype) {
            layout = *own;
            return;
        }
        const bool shared = batch.rank == 1 && batch_step == 0;
        Sizes shape = out.shape;
        for (int axis = 0; shared && axis < out.rank(); ++axis) shape[axis] = 1;
        shape[out.rank() - 2] = rows;
        shape[out.rank() - 1] = cols;
        View copied = memory_.emplace(shape, dtype, out.device);
        layout = {!own || own->row_major, !own || own->row_major ? cols : rows, shared ? 0 : rows * cols};
        if (!layout.row_major) {
            Sizes steps = copied.strides;
            steps[out.rank() - 2] = 1;
            steps[out.rank() - 1] = rows;
            copied = copied.restrided(shape, steps);
        }
        copy(copied, x);
        data = copied.data;
    }

private:
    std::optional<ScratchView> memory_;
};

inline bool blas_matmul(const View& out, const View& a, const View& b, const View* bias) {
    const Precision rounding = out.dtype == f32 ? precision() : Precision::f32;
    const DType inputs = rounding == Precision::bf16 ? bf16 : out.dtype;
    const BlasOperand left(a, out, inputs), right(b, out, inputs);
    const std::optional<Contiguous> row = bias ? std::make_optional<Contiguous>(*bias) : std::nullopt;
    const std::byte* const added = row ? row->data : nullptr;
    const cudaDataType type = out.dtype == f32 ? CUDA_R_32F : CUDA_R_64F;
    const CUdeviceptr addresses =
        address_of(out.data) | address_of(left.data) | address_of(right.data) | address_of(added);
    const Product product{.batch = out.shape.product(0, out.rank() - 2),
                          .rows = size_at(out, 1),
                          .cols = size_at(out, 0),
                          .depth = size_at(a, 0),
                          .a = left.layout,
                          .b = right.layout,
                          .inputs = inputs == bf16 ? CUDA_R_16BF : type,
                          .output = type,
                          .compute = out.dtype == f64              ? CUBLAS_COMPUTE_64F
                                     : rounding == Precision::tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32
                                                                   : CUBLAS_COMPUTE_32F,
                          .biased = bias != nullptr,
                          .alignment = 1U << std::countr_zero(addresses | 256)};
    return std::max({product.batch, product.rows, product.cols, product.depth, product.a.leading, product.b.leading}) <=
               INT32_MAX &&
           one_for<Blas>(out.device).multiply(product, out.data, left.data, right.data, added);
}

/// out = a b + bias, for matrices or broadcast batches of them. `out` is contiguous, and `bias` is a row or null.
[[gnu::noinline]] inline void multiply_matrices(const View& out, const View& a, const View& b,
                                                const View* bias = nullptr) {
    if (out.numel == 0) return;
    const int64_t depth = size_at(a, 0), results = size_at(out, 0) * size_at(out, 1);
    const bool small = depth == 0 || (depth <= 64 && (out.numel <= 8192 || results <= 64));
    if (!small && is_floating(out.dtype)) {
        if (blas_matmul(out, a, b, bias)) return;
        // Not every product has a kernel that adds the bias.
        if (bias && blas_matmul(out, a, b, nullptr)) return add_to(out, *bias);
    }
    plain_matmul(out, a, b, bias);
}

inline View turned(const View& matrix, bool turn = true) {
    return turn ? matrix.restrided({matrix.shape[1], matrix.shape[0]}, {matrix.strides[1], matrix.strides[0]}) : matrix;
}

/// As `cpu::matmul`: a vector is a row on the left, and a column on the right.
inline void matmul(const View& out, const View& a, const View& b) {
    const auto with_axis = [](const View& x, int axis) {
        return x.restrided(x.shape.inserted(axis, 1), x.strides.inserted(axis, 0));
    };
    if (b.rank() == 1) return matmul(with_axis(out, out.rank()), a, with_axis(b, 1));
    if (a.rank() == 1) return matmul(with_axis(out, out.rank() - 1), with_axis(a, 0), b);
    multiply_matrices(out, a, b);
}

} // namespace reel::cuda

#endif
