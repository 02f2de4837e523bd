// Turns CUDA source into machine code with NVRTC.
#pragma once
#ifdef REEL_CUDA

#include <reel/cuda/driver.hpp>
#include <reel/cuda/kernel_cache.hpp>

#include <memory>
#include <span>

#include <nvrtc.h>

namespace reel::cuda {

inline const Library& nvrtc() {
    static const auto* const library =
        new Library(detail::joined("libnvrtc.so.", CUDA_VERSION / 1000), "the CUDA Toolkit's NVRTC");
    return *library;
}

inline void check(nvrtcResult status, const char* function) {
    if (status != NVRTC_SUCCESS)
        fail("cuda", function, " failed: ", REEL_FUNCTION_OF(nvrtc, nvrtcGetErrorString)(status));
}

#define REEL_NVRTC(name, ...) check(REEL_FUNCTION_OF(nvrtc, name)(__VA_ARGS__), #name)

inline std::string run_nvrtc(const char* name, const std::string& source, std::span<const char* const> options) {
    nvrtcProgram program = nullptr;
    REEL_NVRTC(nvrtcCreateProgram, &program, source.c_str(), name, 0, nullptr, nullptr);
    const std::unique_ptr<nvrtcProgram, decltype(&nvrtcDestroyProgram)> owner(
        &program, REEL_FUNCTION_OF(nvrtc, nvrtcDestroyProgram));
    const nvrtcResult status =
        REEL_FUNCTION_OF(nvrtc, nvrtcCompileProgram)(program, static_cast<int>(options.size()), options.data());
    size_t size = 0;
    if (status != NVRTC_SUCCESS) {
        REEL_NVRTC(nvrtcGetProgramLogSize, program, &size);
        std::string log(size, '\0');
        REEL_NVRTC(nvrtcGetProgramLog, program, log.data());
        fail("cuda", "NVRTC cannot compile the kernel ", name, " with ", options[0], ": ", log.c_str());
    }
    REEL_NVRTC(nvrtcGetCUBINSize, program, &size);
    std::string code(size, '\0');
    REEL_NVRTC(nvrtcGetCUBIN, program, code.data());
    return code;
}

/// A cubin, from the cache on disk if it is there. `architecture` is 90 for sm_90.
inline std::string machine_code(const char* name, const std::string& source, int architecture) {
    const std::string target = detail::joined("--gpu-architecture=sm_", architecture);
    // NVRTC's own cache would load the driver, and keep a second copy.
    const char* const options[] = {target.c_str(), "--std=c++20", "--device-as-default-execution-space",
                                   "--disable-warnings", "--no-cache"};
    int major = 0, minor = 0;
    REEL_NVRTC(nvrtcVersion, &major, &minor);
    std::string key = detail::joined("// NVRTC ", major, '.', minor);
    for (const char* option : options) key += detail::joined(' ', option);
    const CachedKernel cached(key + '\n' + source);
    std::string code = cached.read();
    if (code.empty()) cached.write(code = run_nvrtc(name, source, options));
    return code;
}

#undef REEL_NVRTC

} // namespace reel::cuda

#endif
