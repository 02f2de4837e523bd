// What a program can ask of its GPUs, and tell them. Without REEL_CUDA there are none.
#pragma once

#include <reel/base/device.hpp>
#include <reel/runtime/memory.hpp>

#include <atomic>

namespace reel::cuda {

/// 0 without a driver, and in a program that was built without REEL_CUDA.
int device_count();
inline bool available() { return device_count() > 0; }
/// Such as "NVIDIA H100 80GB HBM3".
std::string device_name(Device device = Device::cuda());

/// Waits for all work so far, and throws if a kernel has refused a value. Reading a value does both too.
void synchronize(Device device = Device::cuda());

MemoryStats memory_stats(Device device = Device::cuda());
/// Gives the blocks that no tensor uses back to the driver.
void release_cached_memory(Device device = Device::cuda());
/// For a memory checker: from now on every block is new and of the exact size. That is slow.
void stop_caching_memory(Device device = Device::cuda());

/// Since the program began.
struct LaunchStats {
    /// Kernels and calls of cuBLAS and cuDNN that were launched one by one, and graphs that were launched.
    int64_t singles = 0, graphs = 0;
    /// A node is updated before a launch if its arguments have changed.
    int64_t graphs_built = 0, updated_nodes = 0;
};

LaunchStats launch_stats(Device device = Device::cuda());

REEL_GLOBAL std::atomic<bool> graphs_are_on = true;

/// Whether a traced call is launched as a CUDA graph. For all threads and GPUs.
inline void set_graphs(bool on) { graphs_are_on = on; }

/// How the products in matmul, convolution and recurrent layers round f32 inputs. Sums and results stay f32.
enum class Precision : std::uint8_t { f32, tf32, bf16 };

REEL_GLOBAL std::atomic<Precision> chosen_precision = Precision::f32;

/// For all threads and GPUs.
inline void set_precision(Precision precision) { chosen_precision = precision; }
inline Precision precision() { return chosen_precision.load(std::memory_order_relaxed); }

/// What computes convolutions. `automatic` gives large ones to cuDNN. Those that cost less than a call of it, and those
/// that it cannot take, go to reel's own kernel.
enum class Convolutions : std::uint8_t { automatic, cudnn, own };

REEL_GLOBAL std::atomic<Convolutions> chosen_convolutions = Convolutions::automatic;

inline void set_convolutions(Convolutions choice) { chosen_convolutions = choice; }

} // namespace reel::cuda

namespace reel::detail {

/// Throws the reason why `device` cannot be used.
void require_available(Device device);

} // namespace reel::detail

#if REEL_DEFINITIONS
#include <reel/cuda/memory.hpp>

namespace reel {

#ifdef REEL_CUDA
REEL_DEFINE void detail::require_available(Device device) {
    if (device.is_cuda()) cuda::one_for<cuda::Context>(device);
}

REEL_DEFINE int cuda::device_count() {
    static const int count = [] {
        try {
            return count_devices();
        } catch (const Error&) {
            return 0;
        }
    }();
    return count;
}
#else
REEL_DEFINE void detail::require_available(Device device) {
    if (device.is_cuda())
        fail("to", device,
             " is not available: reel was built without CUDA; define REEL_CUDA in every source file, or "
             "build the library with -Dcuda=enabled");
}

REEL_DEFINE int cuda::device_count() { return 0; }
#endif

REEL_DEFINE std::string cuda::device_name(Device device) {
    REEL_ON_GPU(device, context(device).name);
    detail::require_available(device);
    return "cpu";
}

REEL_DEFINE void cuda::synchronize(Device device) {
    REEL_ON_GPU(device, context(device).synchronize());
    detail::require_available(device);
}

REEL_DEFINE MemoryStats cuda::memory_stats(Device device) {
    REEL_ON_GPU(device, one_for<Allocator>(device).stats());
    detail::require_available(device);
    return reel::memory_stats();
}

REEL_DEFINE cuda::LaunchStats cuda::launch_stats(Device device) {
    detail::require_available(device);
#ifdef REEL_CUDA
    if (device.is_cuda()) {
        const auto& counts = one_for<Context>(device).counts;
        return {counts.singles.read(), counts.graphs.read(), counts.graphs_built.read(), counts.updated_nodes.read()};
    }
#endif
    return {};
}

REEL_DEFINE void cuda::release_cached_memory(Device device) {
    REEL_ON_GPU(device, one_for<Allocator>(device).release());
    detail::require_available(device);
    reel::release_cached_memory();
}

REEL_DEFINE void cuda::stop_caching_memory(Device device) {
    REEL_ON_GPU(device, one_for<Allocator>(device).stop_caching());
    detail::require_available(device);
}

} // namespace reel
#endif
