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

/// A GPU's handle, on its stream, for the length of a scope: one thread at a time may use it.
class CudnnHandle {
public:
    explicit CudnnHandle(Device device) : shared_(one_for<Shared>(device)), lock_(shared_.mutex) { context(device); }
    operator cudnnHandle_t() const { return shared_.handle; }

private:
    struct Shared {
        cudnnHandle_t handle = nullptr;
        std::mutex mutex;

        explicit Shared(Device device) {
            const Context& gpu = context(device);
            REEL_CUDNN(cudnnCreate, &handle);
            REEL_CUDNN(cudnnSetStream, handle, gpu.stream);
        }
    };

    Shared& shared_;
    std::lock_guard<std::mutex> lock_;
};

} // namespace reel::cuda

#endif
