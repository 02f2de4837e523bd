// The caching allocator of a GPU, with the size classes of the host's.
#pragma once
#ifdef REEL_CUDA

#include <reel/base/view.hpp>
#include <reel/cuda/context.hpp>
#include <reel/runtime/memory.hpp>
#include <reel/runtime/size_classes.hpp>

#include <vector>

namespace reel::cuda {

using detail::Sizes;
using detail::View;

class REEL_EXPORT Allocator {
public:
    explicit Allocator(Device device) : device_(device), context_(one_for<Context>(device)) {}

    std::byte* allocate(size_t bytes) {
        if (bytes > detail::memory::largest_request) refuse(bytes);
        const int size_class = detail::memory::class_of(bytes);
        const int64_t size = detail::memory::bytes_of(size_class);
        const std::lock_guard lock(mutex_);
        Class& own = classes_[size_class];
        own.last_used = ++clock_;
        if (!caching_) shrink_to(0);
        CUdeviceptr block = 0;
        if (own.free.empty()) {
            // Freeing must not allocate.
            own.free.reserve(std::bit_ceil(own.blocks + 1));
            block = from_driver(caching_ ? size : std::max<size_t>(bytes, 1));
            ++own.blocks;
            ++stats_.system_allocations;
            stats_.reserved_bytes += size;
        } else {
            block = own.free.back();
            own.free.pop_back();
            stats_.cached_bytes -= size;
        }
        peak_in_use_ = std::max(peak_in_use_, stats_.reserved_bytes - stats_.cached_bytes);
        return pointer_to<std::byte>(block);
    }

    void deallocate(const std::byte* block, size_t bytes) noexcept {
        const int size_class = detail::memory::class_of(bytes);
        const std::lock_guard lock(mutex_);
        classes_[size_class].free.push_back(address_of(block));
        stats_.cached_bytes += detail::memory::bytes_of(size_class);
    }

    void release() {
        const std::lock_guard lock(mutex_);
        shrink_to(0);
        peak_in_use_ = stats_.reserved_bytes;
    }

    /// From now on every block is new and of the exact size, so that a memory checker sees its ends.
    void stop_caching() {
        const std::lock_guard lock(mutex_);
        caching_ = false;
    }

    MemoryStats stats() {
        const std::lock_guard lock(mutex_);
        return stats_;
    }

private:
    struct Class {
        std::vector<CUdeviceptr> free;
        size_t blocks = 0;
        int64_t last_used = 0;
    };

    CUdeviceptr from_driver(size_t bytes) {
        // Sizes that keep changing must not pile up, but a loop's blocks must all fit.
        shrink_to(2 * peak_in_use_ + (int64_t{256} << 20));
        context_.enter();
        CUdeviceptr block = 0;
        CUresult status = REEL_FUNCTION_OF(driver, cuMemAlloc)(&block, bytes);
        if (status == CUDA_ERROR_OUT_OF_MEMORY) {
            shrink_to(0);
            status = REEL_FUNCTION_OF(driver, cuMemAlloc)(&block, bytes);
        }
        if (status == CUDA_ERROR_OUT_OF_MEMORY) refuse(bytes);
        check(status, "cuMemAlloc");
        return block;
    }

    [[noreturn]] void refuse(size_t bytes) const {
        size_t free = 0, total = 0;
        context_.enter();
        REEL_DRIVER(cuMemGetInfo, &free, &total);
        fail("allocate", "out of memory on ", device_, ": ", bytes, " bytes were asked for, and ", free, " of ", total,
             " are free; use smaller tensors or batches");
    }

    /// Frees blocks, of the class asked for longest ago first.
    void shrink_to(int64_t cached_bytes) {
        if (stats_.cached_bytes > cached_bytes) REEL_DRIVER(cuStreamSynchronize, context_.enter().stream);
        while (stats_.cached_bytes > cached_bytes) {
            Class* stalest = nullptr;
            for (Class& other : classes_)
                if (!other.free.empty() && (!stalest || other.last_used < stalest->last_used)) stalest = &other;
            REEL_DRIVER(cuMemFree, stalest->free.back());
            stalest->free.pop_back();
            --stalest->blocks;
            const int64_t size = detail::memory::bytes_of(static_cast<int>(stalest - classes_));
            stats_.cached_bytes -= size;
            stats_.reserved_bytes -= size;
        }
    }

    Device device_;
    const Context& context_;
    std::mutex mutex_;
    Class classes_[detail::memory::class_count];
    int64_t clock_ = 0, peak_in_use_ = 0;
    bool caching_ = true;
    MemoryStats stats_;
};

/// Uninitialised working memory on a GPU, aligned to 256. It may go out of scope while kernels still use it.
class Scratch {
public:
    Scratch(Device device, int64_t bytes)
        : allocator_(one_for<Allocator>(device)), bytes_(bytes), data_(bytes ? allocator_.allocate(bytes) : nullptr) {}
    Scratch(const Scratch&) = delete;
    Scratch& operator=(const Scratch&) = delete;
    ~Scratch() {
        if (data_) allocator_.deallocate(data_, bytes_);
    }
    std::byte* data() const { return data_; }

private:
    Allocator& allocator_;
    size_t bytes_;
    std::byte* data_;
};

/// The same with a layout.
struct ScratchView : View {
    ScratchView(const Shape& sizes, DType type, Device place)
        : View(sizes, type, nullptr, place), memory_(place, bytes()) {
        data = memory_.data();
    }

private:
    Scratch memory_;
};

} // namespace reel::cuda

#endif
