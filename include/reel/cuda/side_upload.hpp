// Uploads on a stream of their own, which overlap the kernels.
#pragma once
#ifdef REEL_CUDA

#include <reel/cuda/transfer.hpp>

#include <span>
#include <utility>

namespace reel::cuda {

class SideStream {
public:
    CUstream stream;
    Staging staging{stream};

    explicit SideStream(Device device) : stream(created(device)) {}

private:
    static CUstream created(Device device) {
        CUstream stream = nullptr;
        context(device);
        REEL_DRIVER(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
        return stream;
    }
};

/// Copies from the host that the kernels do not wait for until `join` is called. Their blocks must be allocated before
/// it is made, and be neither used nor freed until it has joined, which its destructor does too.
class SideUpload {
public:
    struct Copy {
        const View *to, *from;
    };

    /// The views of a copy lie alike and are dense. The host's memory may change as soon as this returns.
    SideUpload(Device device, std::span<const Copy> copies) : SideUpload(context(device)) {
        auto& side = one_for<SideStream>(device);
        // A block from the cache may still be in use by any kernel that was launched before it was handed out.
        REEL_DRIVER(cuEventRecord, event_, gpu_.stream());
        REEL_DRIVER(cuStreamWaitEvent, side.stream, event_, 0);
        for (const auto& [to, from] : copies) side.staging.upload(to->data, from->data, from->bytes());
        // The wait above keeps what the event held when it was made.
        REEL_DRIVER(cuEventRecord, event_, side.stream);
    }
    SideUpload(const SideUpload&) = delete;
    SideUpload& operator=(const SideUpload&) = delete;
    ~SideUpload() {
        try {
            join();
        } catch (const Error&) { // NOLINT(bugprone-empty-catch): the device is lost, or the process is ending
        }
    }

    /// Later kernels wait for the copies. The host does not.
    void join() {
        if (!event_) return;
        REEL_DRIVER(cuStreamWaitEvent, gpu_.enter().stream(), event_, 0);
        REEL_DRIVER(cuEventDestroy, std::exchange(event_, nullptr));
    }

private:
    explicit SideUpload(const Context& gpu) : gpu_(gpu) {
        REEL_DRIVER(cuEventCreate, &event_, CU_EVENT_DISABLE_TIMING);
    }

    const Context& gpu_;
    CUevent event_ = nullptr;
};

} // namespace reel::cuda

#endif
