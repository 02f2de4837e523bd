// What the profiler reads: the clock, and the memory in use.
#pragma once

#include <reel/base/view.hpp>
#include <reel/cuda/control.hpp>

#include <ctime>

namespace reel::detail {

template <class OnDemand = void>
class Gauges {
public:
    struct Memory {
        int64_t now = -1, peak = 0;

        /// Gives `bytes`, or -1 if that is no news.
        int64_t set(int64_t bytes) {
            peak = std::max(peak, bytes);
            return std::exchange(now, bytes) == bytes ? -1 : bytes;
        }
    };
    Memory host, gpus{0};

    explicit Gauges(bool synchronize) : synchronize_(synchronize) { read_host(); }

    /// In nanoseconds.
    int64_t elapsed() const { return now() - start_; }

    /// From now on that device is waited for and measured too. Work that it has queued is nobody's.
    void notice(Device device) {
        if (!device.is_cuda() || gpus_ >> device.index & 1) return;
        gpus_ |= uint64_t{1} << device.index;
        wait();
    }

    /// Unlike `cuda::synchronize`, it leaves a kernel's refusal to be thrown where it would be without the profiler.
    void wait() const noexcept {
#ifdef REEL_CUDA
        if (!synchronize_) return;
        try {
            for_each_gpu([](Device gpu) { REEL_DRIVER(cuStreamSynchronize, cuda::context(gpu).stream()); });
        } catch (const Error&) { // NOLINT(bugprone-empty-catch): the driver repeats it at the next call
        }
#endif
    }

    int64_t read_host() { return host.set(in_use(memory_stats())); }
    int64_t read_gpus() {
        int64_t bytes = 0;
        for_each_gpu([&](Device gpu) { bytes += in_use(cuda::memory_stats(gpu)); });
        return gpus.set(bytes);
    }

private:
    static int64_t now() {
        timespec time{};
        clock_gettime(CLOCK_MONOTONIC, &time);
        return time.tv_sec * 1'000'000'000 + time.tv_nsec;
    }
    static int64_t in_use(const MemoryStats& stats) { return stats.reserved_bytes - stats.cached_bytes; }

    void for_each_gpu(const auto& f) const {
        for (uint64_t left = gpus_; left; left &= left - 1) f(Device::cuda(__builtin_ctzll(left)));
    }

    [[maybe_unused]] bool synchronize_;
    uint64_t gpus_ = 0;
    int64_t start_ = now();
};

} // namespace reel::detail
