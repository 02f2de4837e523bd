// What reel keeps for each GPU. All threads put their work on its one stream, so memory that is freed can be used again
// at once: whatever still reads it is earlier on the stream.
#pragma once
#ifdef REEL_CUDA

#include <reel/base/device.hpp>
#include <reel/cuda/driver.hpp>
#include <reel/cuda/source.hpp>

#include <atomic>
#include <mutex>

namespace reel::cuda {

inline constexpr int max_devices = 64;

/// Throws the reason if there is none.
inline int count_devices() {
    REEL_DRIVER(cuInit, 0);
    int version = 0, count = 0;
    REEL_DRIVER(cuDriverGetVersion, &version);
    if (version / 1000 < CUDA_VERSION / 1000)
        fail("cuda", "the driver is for CUDA ", version / 1000, ", but the program was built with CUDA ",
             CUDA_VERSION / 1000, "; install a newer driver");
    REEL_DRIVER(cuDeviceGetCount, &count);
    return std::min(count, max_devices);
}

/// One `T(device)` for each GPU, made at its first use. Never destroyed, since users' static tensors may need it.
/// Shared objects share it only if T too is exported.
template <class T>
REEL_EXPORT T& one_for(Device device) {
    static constinit std::atomic<T*> made[max_devices] = {};
    static constinit std::mutex mutex;
    if (device.index < max_devices)
        if (T* const found = made[device.index].load(std::memory_order_acquire)) return *found;
    const std::lock_guard lock(mutex);
    if (device.index < max_devices && made[device.index]) return *made[device.index];
    T* const fresh = new T(device); // throws for a GPU that does not exist
    made[device.index] = fresh;
    return *fresh;
}

class REEL_EXPORT Context {
public:
    CUstream stream = nullptr;
    /// 90 for compute capability 9.0.
    int architecture = 0, multiprocessors = 0;
    /// The most that a block can ask for.
    int shared_bytes = 0;
    std::string name;

    explicit Context(Device device) {
        require_present(device);
        CUdevice handle = 0;
        REEL_DRIVER(cuDeviceGet, &handle, device.index);
        const auto attribute = [&](CUdevice_attribute which) {
            int value = 0;
            REEL_DRIVER(cuDeviceGetAttribute, &value, which, handle);
            return value;
        };
        architecture = 10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                       attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
        multiprocessors = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
        shared_bytes = attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
        char text[256] = {};
        REEL_DRIVER(cuDeviceGetName, text, sizeof text - 1, handle);
        name = text;
        // The primary context is the one that cuBLAS and cuDNN use.
        REEL_DRIVER(cuDevicePrimaryCtxRetain, &context_, handle);
        enter();
        REEL_DRIVER(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
        REEL_DRIVER(cuMemHostAlloc, reinterpret_cast<void**>(&fault_), sizeof(Fault),
                    CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP);
        *fault_ = {};
        REEL_DRIVER(cuMemAlloc, &raised_, sizeof(int));
        REEL_DRIVER(cuMemsetD8Async, raised_, 0, sizeof(int), stream);
    }

    /// Makes this the calling thread's GPU.
    const Context& enter() const {
        REEL_DRIVER(cuCtxSetCurrent, context_);
        return *this;
    }

    /// `op` must outlive the kernel.
    Faults faults(const char* op) const { return {op, pointer_to<int>(raised_), fault_}; }

    /// Waits for all work so far, and throws if a kernel has refused a value.
    void synchronize() const {
        REEL_DRIVER(cuStreamSynchronize, enter().stream);
        throw_any_fault();
    }

    /// Does not wait, so it misses what the device has not reached.
    void throw_any_fault() const {
        if (!std::atomic_ref(fault_->written).load(std::memory_order_acquire)) return;
        const Fault fault = *fault_;
        // Work that is queued already must not raise its consequences as new faults.
        REEL_DRIVER(cuStreamSynchronize, enter().stream);
        if (!std::atomic_ref(fault_->written).exchange(0)) return;
        REEL_DRIVER(cuMemsetD8Async, raised_, 0, sizeof(int), stream);
        fail(fault.op, message_of(fault));
    }

private:
    static void require_present(Device device) {
        int count = 0;
        try {
            count = count_devices();
        } catch (const Error& error) {
            fail("to", device, " is not available: ", error.what());
        }
        if (device.index >= count) fail("to", device, " is not available: this machine has ", count, " GPUs");
    }

    static std::string message_of(const Fault& fault) {
        std::string text = fault.text;
        for (const double number : fault.numbers) {
            const size_t at = text.find("{}");
            if (at == std::string::npos) break;
            const bool whole =
                number > -0x1p63 && number < 0x1p63 && number == static_cast<double>(static_cast<int64_t>(number));
            text.replace(at, 2, whole ? detail::joined(static_cast<int64_t>(number)) : detail::joined(number));
        }
        return text;
    }

    CUcontext context_ = nullptr;
    Fault* fault_ = nullptr;
    CUdeviceptr raised_ = 0;
};

/// Also makes it the calling thread's GPU.
inline const Context& context(Device device) { return one_for<Context>(device).enter(); }

inline Faults faults(Device device, const char* op) { return one_for<Context>(device).faults(op); }

} // namespace reel::cuda

#endif
