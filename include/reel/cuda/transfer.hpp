// Copies of dense memory between the host and a GPU.
#pragma once
#ifdef REEL_CUDA

#include <reel/cuda/memory.hpp>

#include <cstring>

namespace reel::cuda {

/// A ring of pinned memory that uploads pass through. The host waits only if the device is a whole ring behind.
class Staging {
public:
    explicit Staging(CUstream stream) : stream_(stream) {
        REEL_DRIVER(cuMemHostAlloc, reinterpret_cast<void**>(&ring_), segments * segment_bytes,
                    CU_MEMHOSTALLOC_PORTABLE);
        for (CUevent& event : drained_) REEL_DRIVER(cuEventCreate, &event, CU_EVENT_DISABLE_TIMING);
    }

    /// `from` may change as soon as this returns.
    void upload(const std::byte* to, const std::byte* from, size_t bytes) {
        const std::lock_guard lock(mutex_);
        for (size_t done = 0; done < bytes; done += segment_bytes) {
            const size_t piece = std::min(bytes - done, segment_bytes);
            if (used_ + piece > segment_bytes) next_segment();
            std::byte* const pinned = ring_ + segment_ * segment_bytes + used_;
            used_ += detail::round_up(static_cast<int64_t>(piece), 256);
            std::memcpy(pinned, from + done, piece);
            REEL_DRIVER(cuMemcpyHtoDAsync, address_of(to + done), pinned, piece, stream_);
        }
    }

private:
    static constexpr size_t segments = 16, segment_bytes = size_t{2} << 20;

    void next_segment() {
        REEL_DRIVER(cuEventRecord, drained_[segment_], stream_);
        segment_ = (segment_ + 1) % segments;
        used_ = 0;
        REEL_DRIVER(cuEventSynchronize, drained_[segment_]);
    }

    CUstream stream_;
    std::mutex mutex_;
    std::byte* ring_ = nullptr;
    CUevent drained_[segments] = {};
    size_t segment_ = 0, used_ = 0;
};

/// Uploads in their place among the kernels.
struct Uploads : Staging {
    explicit Uploads(Device device) : Staging(context(device).bare_stream()) {}
};

/// Does not wait for the device.
inline void upload(Device device, const std::byte* to, const std::byte* from, size_t bytes) {
    context(device).stream(); // what was put off comes first
    one_for<Uploads>(device).upload(to, from, bytes);
}

/// Waits for the device, and throws if a kernel has refused a value.
inline void download(Device device, std::byte* to, const std::byte* from, size_t bytes) {
    const Context& gpu = context(device);
    if (bytes > 0) REEL_DRIVER(cuMemcpyDtoHAsync, to, address_of(from), bytes, gpu.stream());
    gpu.synchronize();
}

/// The views lie alike and are dense, and one at least is on a GPU.
inline void transfer(const View& to, const View& from) {
    if (!to.device.is_cuda()) return download(from.device, to.data, from.data, from.bytes());
    if (!from.device.is_cuda()) return upload(to.device, to.data, from.data, from.bytes());
    // Through the host, which every pair of GPUs can reach.
    const detail::Scratch<std::byte> between(from.bytes());
    download(from.device, between.data(), from.data, from.bytes());
    upload(to.device, to.data, between.data(), from.bytes());
}

/// From the first pointer up to the second.
struct Zeroing {
    std::shared_ptr<Routine> routine = std::make_shared<Routine>();

    explicit Zeroing(Device) {
        routine->enqueue = [](CUstream stream, void* const* ends) {
            REEL_DRIVER(cuMemsetD8Async, address_of(ends[0]), 0, address_of(ends[1]) - address_of(ends[0]), stream);
            return true;
        };
    }
};

/// `out` is dense.
inline void fill_zeros(const View& out) {
    if (out.numel > 0)
        one_for<Context>(out.device).call(one_for<Zeroing>(out.device).routine, {out.data, out.data + out.bytes()});
}

} // namespace reel::cuda

#endif
