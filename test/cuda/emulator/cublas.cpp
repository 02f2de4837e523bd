// cuBLASLt's stand-in: column-major products by plain loops, with the rules of its documentation checked.
#include "emulator.hpp"

#include <bit>
#include <cstring>
#include <map>

#include <cublasLt.h>

// NOLINTBEGIN(readability-identifier-naming, readability-named-parameter)
using namespace emulator;

namespace {

/// Every descriptor is its attributes by number.
using Attributes = std::map<int, int64_t>;

Attributes& attributes_of(void* descriptor) { return *static_cast<Attributes*>(descriptor); }

template <class Descriptor>
cublasStatus_t create(Descriptor* descriptor, Attributes initial) {
    *descriptor = reinterpret_cast<Descriptor>(new Attributes(std::move(initial)));
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t destroy(void* descriptor) {
    delete &attributes_of(descriptor);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t set(void* descriptor, int which, const void* value, size_t bytes, bool wide) {
    if (bytes != (wide ? 8 : 4)) return CUBLAS_STATUS_INVALID_VALUE;
    std::memcpy(&(attributes_of(descriptor)[which] = 0), value, bytes);
    return CUBLAS_STATUS_SUCCESS;
}

struct Matrix {
    const void* data;
    int64_t type, rows, cols, leading, batch, batch_step, bytes;
    bool turned;

    Matrix(const void* elements, cublasLtMatrixLayout_t layout, bool transposed) : data(elements), turned(transposed) {
        Attributes& of = attributes_of(layout);
        type = of[CUBLASLT_MATRIX_LAYOUT_TYPE];
        rows = of[CUBLASLT_MATRIX_LAYOUT_ROWS];
        cols = of[CUBLASLT_MATRIX_LAYOUT_COLS];
        leading = of[CUBLASLT_MATRIX_LAYOUT_LD];
        batch = of[CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT];
        batch_step = of[CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET];
        if (rows < 1 || cols < 1 || leading < rows) violation("a matrix's leading dimension is below its rows");
        const int64_t element = type == CUDA_R_64F ? 8 : type == CUDA_R_32F ? 4 : 2;
        bytes = ((batch - 1) * batch_step + (cols - 1) * leading + rows) * element;
        if (turned) std::swap(rows, cols);
    }

    int64_t offset(int64_t matrix, int64_t row, int64_t col) const {
        return matrix * batch_step + (turned ? col + row * leading : row + col * leading);
    }
};

double element(const void* data, int64_t type, int64_t at) {
    if (type == CUDA_R_64F) return static_cast<const double*>(data)[at];
    if (type == CUDA_R_32F) return static_cast<const float*>(data)[at];
    return std::bit_cast<float>(uint32_t{static_cast<const uint16_t*>(data)[at]} << 16);
}

} // namespace

extern "C" {

const char* cublasLtGetStatusString(cublasStatus_t) { return "the emulator refused"; }
cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) { return create(handle, {}); }

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* operation, cublasComputeType_t compute,
                                        cudaDataType_t scale) {
    return create(operation, {{CUBLASLT_MATMUL_DESC_COMPUTE_TYPE, compute}, {CUBLASLT_MATMUL_DESC_SCALE_TYPE, scale}});
}
cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t operation) { return destroy(operation); }
cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t operation, cublasLtMatmulDescAttributes_t which,
                                              const void* value, size_t bytes) {
    return set(operation, which, value, bytes, which == CUBLASLT_MATMUL_DESC_BIAS_POINTER);
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* layout, cudaDataType type, uint64_t rows,
                                          uint64_t cols, int64_t leading) {
    return create(layout, {{CUBLASLT_MATRIX_LAYOUT_TYPE, type},
                           {CUBLASLT_MATRIX_LAYOUT_ROWS, rows},
                           {CUBLASLT_MATRIX_LAYOUT_COLS, cols},
                           {CUBLASLT_MATRIX_LAYOUT_LD, leading},
                           {CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, 1}});
}
cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t layout) { return destroy(layout); }
cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t layout, cublasLtMatrixLayoutAttribute_t which,
                                                const void* value, size_t bytes) {
    return set(layout, which, value, bytes, which != CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT);
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* preference) { return create(preference, {}); }
cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t preference) { return destroy(preference); }
cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t preference,
                                                    cublasLtMatmulPreferenceAttributes_t which, const void* value,
                                                    size_t bytes) {
    return set(preference, which, value, bytes, which == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES);
}

/// It has no kernel for f64 with a bias, as the real one may lack any.
cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t, cublasLtMatmulDesc_t operation, cublasLtMatrixLayout_t,
                                              cublasLtMatrixLayout_t, cublasLtMatrixLayout_t, cublasLtMatrixLayout_t,
                                              cublasLtMatmulPreference_t preference, int,
                                              cublasLtMatmulHeuristicResult_t* results, int* found) {
    Attributes& of = attributes_of(operation);
    *found = of[CUBLASLT_MATMUL_DESC_COMPUTE_TYPE] != CUBLAS_COMPUTE_64F ||
             of[CUBLASLT_MATMUL_DESC_EPILOGUE] != CUBLASLT_EPILOGUE_BIAS;
    *results = {};
    results->algo.data[0] = attributes_of(preference)[CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES];
    results->workspaceSize = 1000;
    return *found ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_SUPPORTED;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t, cublasLtMatmulDesc_t operation, const void* alpha, const void* A,
                              cublasLtMatrixLayout_t a_layout, const void* B, cublasLtMatrixLayout_t b_layout,
                              const void* beta, const void*, cublasLtMatrixLayout_t, void* D,
                              cublasLtMatrixLayout_t d_layout, const cublasLtMatmulAlgo_t* algo, void* workspace,
                              size_t workspace_bytes, cudaStream_t stream) {
    Attributes& of = attributes_of(operation);
    const Matrix a(A, a_layout, of[CUBLASLT_MATMUL_DESC_TRANSA] == CUBLAS_OP_T),
        b(B, b_layout, of[CUBLASLT_MATMUL_DESC_TRANSB] == CUBLAS_OP_T), d(D, d_layout, false);
    const int64_t scale = of[CUBLASLT_MATMUL_DESC_SCALE_TYPE];
    const auto* const bias = of[CUBLASLT_MATMUL_DESC_EPILOGUE] == CUBLASLT_EPILOGUE_BIAS
                                 ? std::bit_cast<const void*>(of[CUBLASLT_MATMUL_DESC_BIAS_POINTER])
                                 : nullptr;
    if (a.cols != b.rows || a.rows != d.rows || b.cols != d.cols || a.batch != d.batch || b.batch != d.batch ||
        a.type != b.type || element(alpha, scale, 0) != 1 || element(beta, scale, 0) != 0)
        return CUBLAS_STATUS_INVALID_VALUE;
    if ((std::bit_cast<uint64_t>(A) | std::bit_cast<uint64_t>(B) | std::bit_cast<uint64_t>(D)) % algo->data[0] != 0)
        return CUBLAS_STATUS_NOT_SUPPORTED;
    const bool rounds = of[CUBLASLT_MATMUL_DESC_COMPUTE_TYPE] == CUBLAS_COMPUTE_32F_FAST_TF32;
    const auto factor = [rounds](const Matrix& m, int64_t at) {
        const double x = element(m.data, m.type, at);
        if (!rounds) return x;
        return double{std::bit_cast<float>(std::bit_cast<uint32_t>(static_cast<float>(x)) & ~0x1FFFU)};
    };
    const auto work = [=] {
        require_device_memory(workspace, workspace_bytes, "cuBLAS's workspace");
        std::memset(workspace, 0xFF, workspace_bytes);
        for (const Matrix* matrix : {&a, &b, &d}) require_device_memory(matrix->data, matrix->bytes, "a matrix");
        for (int64_t matrix = 0; matrix < d.batch; ++matrix) {
            for (int64_t at = 0; at < d.rows * d.cols; ++at) {
                const int64_t row = at % d.rows, col = at / d.rows;
                double total = bias ? element(bias, d.type, row) : 0;
                for (int64_t k = 0; k < a.cols; ++k)
                    total += factor(a, a.offset(matrix, row, k)) * factor(b, b.offset(matrix, k, col));
                if (d.type == CUDA_R_64F)
                    static_cast<double*>(D)[d.offset(matrix, row, col)] = total;
                else
                    static_cast<float*>(D)[d.offset(matrix, row, col)] = static_cast<float>(total);
            }
        }
    };
    return submit_for_library(stream, work) ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_EXECUTION_FAILED;
}

} // extern "C"
// NOLINTEND(readability-identifier-naming, readability-named-parameter)
