// Checked calls of the CUDA driver.
#pragma once
#ifdef REEL_CUDA

#include <reel/cuda/library.hpp>

#include <cuda.h>

namespace reel::cuda {

inline const Library& driver() {
    static const auto* const library = new Library("libcuda.so.1", "NVIDIA's driver");
    return *library;
}

[[gnu::noinline]] inline void check(CUresult status, const char* function) {
    if (status == CUDA_SUCCESS) return;
    const char* text = nullptr;
    REEL_FUNCTION_OF(driver, cuGetErrorString)(status, &text);
    fail("cuda", function, " failed: ", text ? text : "unknown error", " (", static_cast<int>(status), ")");
}

inline CUdeviceptr address_of(const void* device_memory) { return reinterpret_cast<CUdeviceptr>(device_memory); }

template <class T>
T* pointer_to(CUdeviceptr address) {
    return reinterpret_cast<T*>(address); // NOLINT(performance-no-int-to-ptr): the driver's pointers are integers
}

} // namespace reel::cuda

#define REEL_DRIVER(name, ...) ::reel::cuda::check(REEL_FUNCTION_OF(::reel::cuda::driver, name)(__VA_ARGS__), #name)

#endif
