// What reel keeps for each GPU. All threads put their work on its one stream, so memory that is freed can be used again
// at once: whatever still reads it is earlier on the stream.
#pragma once
#ifdef REEL_CUDA

#include <reel/base/device.hpp>
#include <reel/cuda/commands.hpp>
#include <reel/cuda/habits.hpp>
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

class REEL_EXPORT Context;

/// Launches that a thread has put off; see replay.hpp.
class Backlog {
public:
    REEL_GLOBAL static thread_local Backlog* current = nullptr;

    const Context& gpu;
    Commands& commands;
    Habits& habits;
    /// Whether it holds `Context::gradients`.
    bool has_gradients = false;

    /// Launches them.
    virtual void submit() = 0;
    /// Once its sums have been launched.
    void unlock_gradients() noexcept;

protected:
    Backlog(const Context& own, Commands& list, Habits& blocks) : gpu(own), commands(list), habits(blocks) {}
    ~Backlog() = default;
};

class Counter {
public:
    void add(int64_t count = 1) { value_.fetch_add(count, std::memory_order_relaxed); }
    int64_t read() const { return value_.load(std::memory_order_relaxed); }

private:
    std::atomic<int64_t> value_ = 0;
};

class REEL_EXPORT Context {
public:
    /// Held during calls of cuBLAS and cuDNN, and during every use of `capture_stream`.
    mutable std::recursive_mutex libraries;
    CUstream capture_stream = nullptr;
    /// See `SharedGradient`.
    mutable std::recursive_mutex gradients;
    mutable struct {
        Counter singles, graphs, graphs_built, updated_nodes;
        /// That went back to the driver.
        Counter freed_blocks;
    } counts;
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
        REEL_DRIVER(cuStreamCreate, &stream_, CU_STREAM_NON_BLOCKING);
        REEL_DRIVER(cuStreamCreate, &capture_stream, CU_STREAM_NON_BLOCKING);
        REEL_DRIVER(cuMemHostAlloc, reinterpret_cast<void**>(&fault_), sizeof(Fault),
                    CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP);
        *fault_ = {};
        REEL_DRIVER(cuMemAlloc, &raised_, sizeof(int));
        REEL_DRIVER(cuMemsetD8Async, raised_, 0, sizeof(int), stream_);
    }

    /// Makes this the calling thread's GPU.
    const Context& enter() const {
        REEL_DRIVER(cuCtxSetCurrent, context_);
        return *this;
    }

    /// Null unless the calling thread is putting off its launches on this GPU.
    Backlog* backlog() const { return Backlog::current && &Backlog::current->gpu == this ? Backlog::current : nullptr; }

    /// With all of the calling thread's work on it. Ask again for each use.
    CUstream stream() const {
        if (Backlog* const own = backlog()) own->submit();
        return stream_;
    }
    /// For work that need not follow what has been put off.
    CUstream bare_stream() const { return stream_; }

    /// Makes the call now, or puts it off. False if the library refuses it.
    bool call(const std::shared_ptr<Routine>& routine, std::initializer_list<const void*> given) const {
        const std::span pointers(const_cast<void* const*>(given.begin()), given.size());
        if (Backlog* const own = backlog(); own && routine->use == Routine::Use::in_graphs) {
            own->commands.add(routine, pointers);
            return true;
        }
        if (!routine->enqueue(enter().stream(), pointers.data())) return false;
        counts.singles.add();
        if (routine->use == Routine::Use::untried) routine->use = Routine::Use::in_graphs;
        return true;
    }

    /// `op` must outlive the kernel.
    Faults faults(const char* op) const { return {op, pointer_to<int>(raised_), fault_}; }

    /// Waits for all work so far, and throws if a kernel has refused a value.
    void synchronize() const {
        REEL_DRIVER(cuStreamSynchronize, enter().stream());
        throw_any_fault();
    }

    /// Does not wait, so it misses what the device has not reached.
    void throw_any_fault() const {
        if (!std::atomic_ref(fault_->written).load(std::memory_order_acquire)) return;
        const Fault fault = *fault_;
        // Work that is queued already must not raise its consequences as new faults.
        REEL_DRIVER(cuStreamSynchronize, enter().stream());
        if (!std::atomic_ref(fault_->written).exchange(0)) return;
        REEL_DRIVER(cuMemsetD8Async, raised_, 0, sizeof(int), stream_);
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
    CUstream stream_ = nullptr;
    Fault* fault_ = nullptr;
    CUdeviceptr raised_ = 0;
};

/// Also makes it the calling thread's GPU.
inline const Context& context(Device device) { return one_for<Context>(device).enter(); }

inline void Backlog::unlock_gradients() noexcept {
    if (std::exchange(has_gradients, false)) gpu.gradients.unlock();
}

/// Threads may add to one gradient. The sum of a thread that puts off its launches is not on the stream yet, so it
/// keeps this lock until its turn ends.
class SharedGradient {
public:
    explicit SharedGradient(Device device) {
        if (!device.is_cuda()) return;
        const Context& gpu = one_for<Context>(device);
        // Two threads that each kept one GPU's lock could wait for each other's.
        if (Backlog* const own = Backlog::current; own && own->has_gradients && &own->gpu != &gpu) {
            own->submit();
            own->unlock_gradients();
        }
        lock_ = std::unique_lock(gpu.gradients);
        if (Backlog* const own = gpu.backlog(); own && !std::exchange(own->has_gradients, true)) lock_.release();
    }

private:
    std::unique_lock<std::recursive_mutex> lock_;
};

inline Faults faults(Device device, const char* op) { return one_for<Context>(device).faults(op); }

} // namespace reel::cuda

#endif
