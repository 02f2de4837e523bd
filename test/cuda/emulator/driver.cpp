// The driver's stand-in: two devices, on which all work is done as soon as it is asked for.
#include "emulator.hpp"

#include <atomic>
#include <cstring>
#include <filesystem>
#include <fstream>

#include <cuda.h>
#include <dlfcn.h>
#include <unistd.h>

// NOLINTBEGIN(readability-identifier-naming, readability-named-parameter, performance-no-int-to-ptr,
// misc-use-internal-linkage)
struct CUctx_st {};
struct CUstream_st {
    CUcontext context;
};
struct CUfunc_st {
    void (*entry)(const void*);
    CUcontext context;
    size_t shared_bytes = size_t{48} << 10;
};

using namespace emulator;

namespace {

CUctx_st contexts[2];
thread_local CUcontext current = nullptr;
std::atomic<int64_t> waits = 0, launches = 0;

std::byte* bytes_at(CUdeviceptr address, size_t count, CUstream stream) {
    require_stream(stream);
    require_device_memory(reinterpret_cast<void*>(address), count, "a copy or a fill");
    return reinterpret_cast<std::byte*>(address);
}

template <class T, class U>
CUresult give(T* result, U value) {
    *result = value;
    return CUDA_SUCCESS;
}

} // namespace

void emulator::require_stream(const void* stream) {
    if (!stream || static_cast<const CUstream_st*>(stream)->context != current)
        violation("a stream was used that is not the current context's");
}

extern "C" {

/// How often the host has waited for the device's stream, and how many kernels it has launched. For tests.
int64_t emulated_waits() { return waits; }
int64_t emulated_launches() { return launches; }

CUresult cuInit(unsigned) {
    // The kernels need this library's symbols.
    Dl_info self;
    dladdr(&contexts, &self);
    return dlopen(self.dli_fname, RTLD_NOW | RTLD_GLOBAL) ? CUDA_SUCCESS : CUDA_ERROR_UNKNOWN;
}
CUresult cuGetErrorString(CUresult, const char** text) { return give(text, "the emulator refused"); }
CUresult cuDriverGetVersion(int* version) { return give(version, CUDA_VERSION); }
CUresult cuDeviceGetCount(int* count) { return give(count, std::size(contexts)); }
CUresult cuDeviceGet(CUdevice* device, int ordinal) { return give(device, ordinal); }
CUresult cuDeviceGetName(char* name, int size, CUdevice) { return std::strncpy(name, "emulator", size), CUDA_SUCCESS; }
CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) { return give(context, &contexts[device]); }
CUresult cuCtxSetCurrent(CUcontext context) { return give(&current, context); }

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice) {
    switch (which) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return give(value, 8);
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return give(value, 0);
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return give(value, 4);
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: return give(value, most_shared_bytes);
    default: return CUDA_ERROR_INVALID_VALUE;
    }
}

CUresult cuStreamCreate(CUstream* stream, unsigned) { return give(stream, new CUstream_st{current}); }
CUresult cuStreamSynchronize(CUstream stream) { return require_stream(stream), ++waits, CUDA_SUCCESS; }
CUresult cuStreamWaitEvent(CUstream stream, CUevent, unsigned) { return require_stream(stream), CUDA_SUCCESS; }
CUresult cuEventCreate(CUevent* event, unsigned) { return give(event, reinterpret_cast<CUevent>(current)); }
CUresult cuEventDestroy(CUevent) { return CUDA_SUCCESS; }
CUresult cuEventRecord(CUevent, CUstream stream) { return require_stream(stream), CUDA_SUCCESS; }
CUresult cuEventSynchronize(CUevent) { return CUDA_SUCCESS; }

CUresult cuMemHostAlloc(void** memory, size_t bytes, unsigned) {
    return give(memory, new std::max_align_t[bytes / sizeof(std::max_align_t) + 1]);
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
    if (!current) return CUDA_ERROR_INVALID_CONTEXT;
    if (bytes == 0) return CUDA_ERROR_INVALID_VALUE;
    const OnDevice device;
    *address = reinterpret_cast<CUdeviceptr>(allocate(bytes));
    return *address ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemFree(CUdeviceptr address) {
    const OnDevice device;
    deallocate(reinterpret_cast<std::byte*>(address));
    return CUDA_SUCCESS;
}

CUresult cuMemGetInfo(size_t* free, size_t* total) {
    const OnDevice device;
    *free = total_memory - used_memory();
    return give(total, total_memory);
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes, CUstream stream) {
    const OnDevice device;
    std::memset(bytes_at(to, bytes, stream), value, bytes);
    return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t bytes, CUstream stream) {
    const OnDevice device;
    std::memcpy(bytes_at(to, bytes, stream), from, bytes);
    return CUDA_SUCCESS;
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t bytes, CUstream stream) {
    const OnDevice device;
    std::memcpy(to, bytes_at(from, bytes, stream), bytes);
    return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
    // The loader knows a library by its name, so no two may have the same.
    static std::atomic<int> loaded = 0;
    const std::string path = std::filesystem::temp_directory_path() /
                             ("reel-kernel-" + std::to_string(getpid()) + '-' + std::to_string(loaded++) + ".so");
    std::streamsize size = 0;
    std::memcpy(&size, image, sizeof size);
    std::ofstream(path, std::ios::binary).write(static_cast<const char*>(image) + sizeof size, size);
    void* const library = dlopen(path.c_str(), RTLD_NOW);
    std::filesystem::remove(path);
    if (!library) violation(dlerror()); // NOLINT(concurrency-mt-unsafe)
    return give(module, static_cast<CUmodule>(library));
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
    if (!dlsym(module, name)) return CUDA_ERROR_NOT_FOUND;
    return give(function, new CUfunc_st{reinterpret_cast<void (*)(const void*)>(dlsym(module, "entry")), current});
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute, CUfunction) { return give(value, 0); }
CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute, int value) {
    return give(&function->shared_bytes, value);
}

CUresult cuLaunchKernel(CUfunction function, unsigned x, unsigned y, unsigned z, unsigned across, unsigned down,
                        unsigned deep, unsigned shared_bytes, CUstream stream, void** parameters, void**) {
    require_stream(stream);
    if (function->context != current) return CUDA_ERROR_INVALID_HANDLE;
    if (!x || !y || !z || !across || !down || deep != 1 || across * down > 1024 ||
        shared_bytes > function->shared_bytes)
        return CUDA_ERROR_INVALID_VALUE;
    const OnDevice device;
    ++launches;
    run_grid(function->entry, parameters[0], {x, y, z}, {across, down, 1}, shared_bytes);
    return CUDA_SUCCESS;
}

} // extern "C"
// NOLINTEND(readability-identifier-naming, readability-named-parameter, performance-no-int-to-ptr,
// misc-use-internal-linkage)
