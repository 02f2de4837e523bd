// Matrix products through cuBLASLt. It is column-major, so a row-major c = a b is given to it as c' = b' a'.
#pragma once
#ifdef REEL_CUDA

#include <reel/cuda/control.hpp>
#include <reel/cuda/elementwise.hpp>
#include <reel/cuda/matrix_layout.hpp>

#include <map>

#include <cublasLt.h>

namespace reel::cuda {

inline const Library& cublas() {
    static const auto* const library =
        new Library(detail::joined("libcublasLt.so.", CUBLAS_VER_MAJOR), "the CUDA Toolkit's cuBLAS");
    return *library;
}

[[gnu::noinline]] inline void check(cublasStatus_t status, const char* function) {
    if (status != CUBLAS_STATUS_SUCCESS)
        fail("cuda", function, " failed: ", REEL_FUNCTION_OF(cublas, cublasLtGetStatusString)(status));
}

#define REEL_CUBLAS(name, ...) check(REEL_FUNCTION_OF(cublas, name)(__VA_ARGS__), #name)

/// c [batch, rows, cols], which is contiguous, = a [batch, rows, depth] b [batch, depth, cols] + bias [cols].
struct Product {
    int64_t batch, rows, cols, depth;
    MatrixLayout a, b;
    cudaDataType inputs, output;
    cublasComputeType_t compute;
    bool biased;
    /// In bytes, of all the pointers.
    uint32_t alignment;

    auto operator<=>(const Product&) const = default;
};

class Blas {
public:
    explicit Blas(Device device) : device_(device) {
        context(device);
        REEL_CUBLAS(cublasLtCreate, &handle_);
    }

    /// False if cuBLAS has no kernel for it.
    bool multiply(const Product& product, void* c, const void* a, const void* b, const void* bias) {
        const Context& gpu = one_for<Context>(device_);
        const std::lock_guard lock(gpu.libraries);
        const std::shared_ptr<Plan> plan = plan_for(product, bias);
        if (!plan->found) return false;
        const Scratch workspace(device_, static_cast<int64_t>(plan->choice.workspaceSize));
        // It may still refuse the kernel that it has proposed.
        plan->found = gpu.call(plan, {c, a, b, bias, workspace.data()});
        return plan->found;
    }

private:
    static constexpr size_t most_plans = 4096;
    static constexpr uint64_t most_workspace = uint64_t{32} << 20;

    struct Destroy {
        void operator()(cublasLtMatmulDesc_t p) const { REEL_FUNCTION_OF(cublas, cublasLtMatmulDescDestroy)(p); }
        void operator()(cublasLtMatrixLayout_t p) const { REEL_FUNCTION_OF(cublas, cublasLtMatrixLayoutDestroy)(p); }
        void operator()(cublasLtMatmulPreference_t p) const {
            REEL_FUNCTION_OF(cublas, cublasLtMatmulPreferenceDestroy)(p);
        }
    };
    template <class Handle>
    using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroy>;

    struct Plan : Routine {
        Owned<cublasLtMatmulDesc_t> operation;
        Owned<cublasLtMatrixLayout_t> a, b, c;
        cublasLtMatmulHeuristicResult_t choice{};
        int found = 0;
    };

    template <class T>
    static void set(cublasLtMatmulDesc_t operation, cublasLtMatmulDescAttributes_t which, const T value) {
        REEL_CUBLAS(cublasLtMatmulDescSetAttribute, operation, which, static_cast<const void*>(&value), sizeof(T));
    }

    /// Of the matrix itself if that is column-major, and else of its transpose.
    static Owned<cublasLtMatrixLayout_t> describe(const MatrixLayout& layout, int64_t batch, int64_t rows, int64_t cols,
                                                  cudaDataType type) {
        cublasLtMatrixLayout_t made = nullptr;
        REEL_CUBLAS(cublasLtMatrixLayoutCreate, &made, type, layout.row_major ? cols : rows,
                    layout.row_major ? rows : cols, layout.leading);
        Owned<cublasLtMatrixLayout_t> owned(made);
        if (batch == 1) return owned;
        const auto count = static_cast<std::int32_t>(batch);
        REEL_CUBLAS(cublasLtMatrixLayoutSetAttribute, made, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &count, sizeof count);
        REEL_CUBLAS(cublasLtMatrixLayoutSetAttribute, made, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
                    &layout.batch_step, sizeof(int64_t));
        return owned;
    }

    /// The pointers are c, a, b, the bias and the workspace.
    bool enqueue(const Plan& plan, cudaDataType output, CUstream stream, void* const* pointers) const {
        const std::lock_guard lock(one_for<Context>(device_).libraries);
        if (pointers[3]) set(plan.operation.get(), CUBLASLT_MATMUL_DESC_BIAS_POINTER, pointers[3]);
        static constexpr float singles[] = {1, 0};
        static constexpr double doubles[] = {1, 0};
        const auto factor = [&](int i) {
            return output == CUDA_R_64F ? static_cast<const void*>(doubles + i) : singles + i;
        };
        const cublasStatus_t status = REEL_FUNCTION_OF(cublas, cublasLtMatmul)(
            handle_, plan.operation.get(), factor(0), pointers[2], plan.b.get(), pointers[1], plan.a.get(), factor(1),
            pointers[0], plan.c.get(), pointers[0], plan.c.get(), &plan.choice.algo, pointers[4],
            plan.choice.workspaceSize, stream);
        if (status != CUBLAS_STATUS_NOT_SUPPORTED) check(status, "cublasLtMatmul");
        return status == CUBLAS_STATUS_SUCCESS;
    }

    std::shared_ptr<Plan> plan_for(const Product& p, const void* bias) {
        if (const auto known = plans_.find(p); known != plans_.end()) return known->second;
        if (plans_.size() >= most_plans) plans_.clear();
        context(device_);
        const auto made = std::make_shared<Plan>();
        Plan& plan = *made;
        plan.enqueue = [this, &plan, output = p.output](CUstream stream, void* const* pointers) {
            return enqueue(plan, output, stream, pointers);
        };
        cublasLtMatmulDesc_t operation = nullptr;
        REEL_CUBLAS(cublasLtMatmulDescCreate, &operation, p.compute, p.output);
        plan.operation.reset(operation);
        set<std::int32_t>(operation, CUBLASLT_MATMUL_DESC_TRANSA, p.b.row_major ? CUBLAS_OP_N : CUBLAS_OP_T);
        set<std::int32_t>(operation, CUBLASLT_MATMUL_DESC_TRANSB, p.a.row_major ? CUBLAS_OP_N : CUBLAS_OP_T);
        if (p.biased) {
            set<uint32_t>(operation, CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS);
            set(operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias);
        }
        plan.a = describe(p.a, p.batch, p.rows, p.depth, p.inputs);
        plan.b = describe(p.b, p.batch, p.depth, p.cols, p.inputs);
        plan.c = describe({true, p.cols, p.rows * p.cols}, p.batch, p.rows, p.cols, p.output);

        cublasLtMatmulPreference_t preference = nullptr;
        REEL_CUBLAS(cublasLtMatmulPreferenceCreate, &preference);
        const Owned<cublasLtMatmulPreference_t> owned(preference);
        REEL_CUBLAS(cublasLtMatmulPreferenceSetAttribute, preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                    &most_workspace, sizeof most_workspace);
        for (const auto matrix :
             {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
              CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES})
            REEL_CUBLAS(cublasLtMatmulPreferenceSetAttribute, preference, matrix, &p.alignment, sizeof p.alignment);
        const cublasStatus_t status = REEL_FUNCTION_OF(cublas, cublasLtMatmulAlgoGetHeuristic)(
            handle_, operation, plan.b.get(), plan.a.get(), plan.c.get(), plan.c.get(), preference, 1, &plan.choice,
            &plan.found);
        if (status != CUBLAS_STATUS_NOT_SUPPORTED) check(status, "cublasLtMatmulAlgoGetHeuristic");
        return plans_[p] = made;
    }

    Device device_;
    cublasLtHandle_t handle_ = nullptr;
    std::map<Product, std::shared_ptr<Plan>> plans_;
};

#undef REEL_CUBLAS

} // namespace reel::cuda

#endif
