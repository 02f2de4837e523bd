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
        Backlog* const backlog = context_.backlog();
        CUdeviceptr block = take(bytes, backlog ? &backlog->habits : nullptr);
        if (!block && backlog) {
            backlog->submit(); // so that the held blocks can go back to the driver
            block = take(bytes, nullptr);
        }
        if (!block) refuse(bytes);
        return pointer_to<std::byte>(block);
    }

    void deallocate(const std::byte* block, size_t bytes) noexcept {
        const int size_class = detail::memory::class_of(bytes);
        const int64_t size = detail::memory::bytes_of(size_class);
        const std::lock_guard lock(mutex_);
        Class& own = classes_[size_class];
        const bool was_lent = std::erase(lent_, address_of(block)) > 0;
        const bool holds = holding_ && (!was_lent || context_.backlog());
        (holds ? own.held : own.free).push_back(address_of(block));
        stats_.cached_bytes += size;
        if (holds) held_bytes_ += size;
    }

    /// Launches that the calling thread puts off may need any block that is freed from now on. So those are held, and
    /// only that thread gets them. False if it is another thread's turn, or if blocks are not cached.
    bool start_holding() {
        const std::lock_guard lock(mutex_);
        return caching_ && !holding_.exchange(true);
    }

    bool holds_for_another_thread() const { return holding_ && !context_.backlog(); }

    /// Once those launches are on the stream.
    void release_held(bool stops_holding) noexcept {
        const std::lock_guard lock(mutex_);
        holding_ = !stops_holding;
        if (stops_holding) lent_.clear();
        if (std::exchange(held_bytes_, 0) == 0) return;
        for (Class& own : classes_) {
            if (own.held.empty()) continue;
            own.habitual.insert(own.habitual.end(), own.held.begin(), own.held.end());
            own.held.clear();
        }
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
    using Blocks = std::vector<CUdeviceptr>;

    struct Class {
        /// Traced calls will want the `habitual` ones again, so other work takes those last.
        Blocks free, habitual, held;
        size_t blocks = 0;
        int64_t last_used = 0;

        Blocks& unheld() { return free.empty() ? habitual : free; }
    };

    /// 0 if the GPU is full.
    CUdeviceptr take(size_t bytes, Habits* habits) {
        const int size_class = detail::memory::class_of(bytes);
        const int64_t size = detail::memory::bytes_of(size_class);
        Habits::Habit unused;
        Habits::Habit& habit = habits ? habits->next() : unused;
        const std::lock_guard lock(mutex_);
        Class& own = classes_[size_class];
        own.last_used = ++clock_;
        if (!caching_) shrink_to(0);
        CUdeviceptr block = habits ? by_habit(own, size, *habits, habit) : take_from(own.unheld(), any_block);
        if (block) {
            stats_.cached_bytes -= size;
        } else {
            // Freeing must not allocate.
            for (Blocks* list : {&own.free, &own.habitual, &own.held}) list->reserve(std::bit_ceil(own.blocks + 1));
            block = from_driver(caching_ ? size : std::max<size_t>(bytes, 1));
            if (!block) return 0;
            ++own.blocks;
            ++stats_.system_allocations;
            stats_.reserved_bytes += size;
        }
        habit.note(block);
        if (holds_for_another_thread()) lent_.push_back(block);
        peak_in_use_ = std::max(peak_in_use_, stats_.reserved_bytes - stats_.cached_bytes);
        return block;
    }

    static bool any_block(CUdeviceptr) { return true; }

    /// 0 if none of the latest suits.
    static CUdeviceptr take_from(Blocks& blocks, const auto& suits) {
        const auto oldest = blocks.rbegin() + std::min<int64_t>(std::ssize(blocks), 1024);
        const auto found = std::find_if(blocks.rbegin(), oldest, suits);
        if (found == oldest) return 0;
        const CUdeviceptr block = std::exchange(*found, blocks.back());
        blocks.pop_back();
        return block;
    }

    CUdeviceptr by_habit(Class& own, int64_t size, Habits& habits, const Habits::Habit& habit) {
        const auto find = [&](const auto& suits) {
            if (const CUdeviceptr block = take_from(own.held, suits)) return held_bytes_ -= size, block;
            const CUdeviceptr block = take_from(own.habitual, suits);
            return block ? block : take_from(own.free, suits);
        };
        for (const CUdeviceptr usual : {habit.last, habit.before})
            if (usual && find([usual](CUdeviceptr block) { return block == usual; })) return usual;
        // Taking another's block would change that one's arguments too. A new block is the lesser cost if it is small.
        const CUdeviceptr unwanted = find([&](CUdeviceptr block) { return !habits.is_wanted(block); });
        return unwanted || size <= 1 << 20 ? unwanted : find(any_block);
    }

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
        if (status == CUDA_ERROR_OUT_OF_MEMORY) return 0;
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

    /// Frees blocks, of the class asked for longest ago first. Held ones stay, and do not count.
    void shrink_to(int64_t cached_bytes) {
        cached_bytes += held_bytes_;
        if (stats_.cached_bytes > cached_bytes) REEL_DRIVER(cuStreamSynchronize, context_.enter().bare_stream());
        while (stats_.cached_bytes > cached_bytes) {
            Class* stalest = nullptr;
            for (Class& other : classes_)
                if (!other.unheld().empty() && (!stalest || other.last_used < stalest->last_used)) stalest = &other;
            context_.counts.freed_blocks.add();
            REEL_DRIVER(cuMemFree, stalest->unheld().back());
            stalest->unheld().pop_back();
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
    int64_t clock_ = 0, peak_in_use_ = 0, held_bytes_ = 0;
    /// In use, and given to other threads during this turn. Its launches cannot know them, so they need not be held.
    Blocks lent_;
    bool caching_ = true;
    std::atomic<bool> holding_ = false;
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
