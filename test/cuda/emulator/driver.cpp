// The driver's stand-in: two devices, on which all work that is not captured is done as soon as it is asked for.
#include "streams.hpp"

#include <atomic>
#include <cstring>
#include <filesystem>
#include <fstream>

#include <cuda.h>
#include <dlfcn.h>
#include <unistd.h>

// NOLINTBEGIN(readability-identifier-naming, readability-named-parameter, performance-no-int-to-ptr,
// misc-use-internal-linkage)
using namespace emulator;

namespace {

CUctx_st contexts[2];
thread_local CUcontext current = nullptr;
std::atomic<int64_t> waits = 0, launches = 0;

std::byte* bytes_at(CUdeviceptr address, size_t count) {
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

CUcontext emulator::current_context() { return current; }

std::optional<Work> emulator::kernel_work(const CUDA_KERNEL_NODE_PARAMS& launch) {
    const Dim blocks{launch.gridDimX, launch.gridDimY, launch.gridDimZ}, threads{launch.blockDimX, launch.blockDimY, 1};
    if (launch.func->context != current || !blocks.x || !blocks.y || !blocks.z || !threads.x || !threads.y ||
        launch.blockDimZ != 1 || threads.x * threads.y > 1024 || launch.sharedMemBytes > launch.func->shared_bytes ||
        launch.extra)
        return {};
    return [=, arguments = std::string(static_cast<const char*>(launch.kernelParams[0]), launch.func->argument_bytes)] {
        ++launches;
        run_grid(launch.func->entry, arguments.data(), blocks, threads, launch.sharedMemBytes);
    };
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
CUresult cuStreamSynchronize(CUstream stream) {
    require_stream(stream);
    if (spoils_capture() || stream->graph) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    return ++waits, CUDA_SUCCESS;
}
CUresult cuStreamWaitEvent(CUstream stream, CUevent, unsigned) { return require_stream(stream), CUDA_SUCCESS; }
CUresult cuEventCreate(CUevent* event, unsigned) { return give(event, reinterpret_cast<CUevent>(current)); }
CUresult cuEventDestroy(CUevent) { return CUDA_SUCCESS; }
CUresult cuEventRecord(CUevent, CUstream stream) { return require_stream(stream), CUDA_SUCCESS; }
CUresult cuEventSynchronize(CUevent) { return spoils_capture() ? CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED : CUDA_SUCCESS; }

CUresult cuMemHostAlloc(void** memory, size_t bytes, unsigned) {
    if (spoils_capture()) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    return give(memory, new std::max_align_t[bytes / sizeof(std::max_align_t) + 1]);
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
    if (spoils_capture()) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    if (!current) return CUDA_ERROR_INVALID_CONTEXT;
    if (bytes == 0) return CUDA_ERROR_INVALID_VALUE;
    const OnDevice device;
    *address = reinterpret_cast<CUdeviceptr>(allocate(bytes));
    return *address ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemFree(CUdeviceptr address) {
    if (spoils_capture()) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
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
    return submit(stream, {CU_GRAPH_NODE_TYPE_MEMSET, [=] { std::memset(bytes_at(to, bytes), value, bytes); }});
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t bytes, CUstream stream) {
    return submit(stream,
                  {CU_GRAPH_NODE_TYPE_MEMCPY, [=] { std::memcpy(bytes_at(to, bytes), from, bytes); }, {}, true});
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t bytes, CUstream stream) {
    return submit(stream, {CU_GRAPH_NODE_TYPE_MEMCPY, [=] { std::memcpy(to, bytes_at(from, bytes), bytes); }});
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
    if (spoils_capture()) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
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
    return give(function, new CUfunc_st{reinterpret_cast<void (*)(const void*)>(dlsym(module, "entry")),
                                        *static_cast<const size_t*>(dlsym(module, "argument_bytes")), current});
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute, CUfunction) { return give(value, 0); }
CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute, int value) {
    return give(&function->shared_bytes, value);
}

CUresult cuLaunchKernel(CUfunction function, unsigned x, unsigned y, unsigned z, unsigned across, unsigned down,
                        unsigned deep, unsigned shared_bytes, CUstream stream, void** parameters, void** extra) {
    const std::optional<Work> work =
        kernel_work({function, x, y, z, across, down, deep, shared_bytes, parameters, extra, nullptr, nullptr});
    return work ? submit(stream, {CU_GRAPH_NODE_TYPE_KERNEL, *work}) : CUDA_ERROR_INVALID_VALUE;
}

} // extern "C"
// NOLINTEND(readability-identifier-naming, readability-named-parameter, performance-no-int-to-ptr,
// misc-use-internal-linkage)
