// What all uses of cuDNN share. It is not part of the CUDA Toolkit, so REEL_WITH_CUDNN tells whether its headers are
// there.
#pragma once
#if defined(REEL_CUDA) && __has_include(<cudnn.h>)
#define REEL_WITH_CUDNN 1

#include <reel/cuda/context.hpp>
#include <reel/cuda/library.hpp>

#include <cudnn.h>

namespace reel::cuda {

inline const Library& cudnn() {
    static const auto* const library = new Library(detail::joined("libcudnn.so.", CUDNN_MAJOR), "cuDNN");
    return *library;
}

[[gnu::noinline]] inline void check(cudnnStatus_t status, const char* function) {
    if (status == CUDNN_STATUS_SUCCESS) return;
    char reason[512] = {};
    REEL_FUNCTION_OF(cudnn, cudnnGetLastErrorString)(reason, sizeof reason - 1);
    fail("cuda", function, " failed: ", REEL_FUNCTION_OF(cudnn, cudnnGetErrorString)(status), *reason ? "; " : "",
         std::string_view(reason));
}

/// Calls a function of cuDNN, and throws if it fails.
#define REEL_CUDNN(name, ...) ::reel::cuda::check(REEL_FUNCTION_OF(::reel::cuda::cudnn, name)(__VA_ARGS__), #name)

inline cudnnDataType_t cudnn_type(DType dtype) { return dtype == f32 ? CUDNN_DATA_FLOAT : CUDNN_DATA_DOUBLE; }

/// A GPU's handle, for the length of a scope: one thread at a time may use it. Calls that queue work are made in a
/// `Routine`, with a handle on the stream that it is given.
class CudnnHandle {
public:
    explicit CudnnHandle(Device device) : CudnnHandle(device, one_for<Context>(device).bare_stream()) {}
    CudnnHandle(Device device, CUstream stream) : shared_(one_for<Shared>(device)), lock_(context(device).libraries) {
        if (stream == shared_.stream) return;
        shared_.stream = nullptr;
        REEL_CUDNN(cudnnSetStream, shared_.handle, stream);
        shared_.stream = stream;
    }
    operator cudnnHandle_t() const { return shared_.handle; }

private:
    struct Shared {
        cudnnHandle_t handle = nullptr;
        CUstream stream = nullptr;

        explicit Shared(Device device) {
            context(device);
            REEL_CUDNN(cudnnCreate, &handle);
        }
    };

    Shared& shared_;
    std::lock_guard<std::recursive_mutex> lock_;
};

} // namespace reel::cuda

#endif
