// The caching allocator. Freed blocks wait in lists by size class: small ones with the thread that freed them, the
// rest in a shared pool. The block freed last is reused first, while it is still in the processor's cache.
#pragma once

#include <reel/base/error.hpp>

namespace reel {

struct MemoryStats {
    /// Blocks taken from the system so far. A steady training loop does not move it.
    int64_t system_allocations = 0;
    /// Held from the system, in use or not.
    int64_t reserved_bytes = 0;
    /// The part of it that waits in the shared pool or in the calling thread's lists.
    int64_t cached_bytes = 0;
};

MemoryStats memory_stats();

/// Gives the shared pool and the calling thread's lists back to the system.
void release_cached_memory();

namespace detail {

/// At least `bytes` bytes, aligned to 64.
void* allocate(size_t bytes);
/// Takes a block back on any thread; `bytes` is what it was allocated with.
void deallocate(void* block, size_t bytes) noexcept;

inline constexpr int64_t workspace_bytes = int64_t{4} << 20;
/// The calling thread's own block of that size, for a kernel that calls no other. A kernel whose needs depend on the
/// data uses it, so that a steady loop never needs a new block.
std::byte* thread_workspace();

/// Uninitialised working memory from the cache.
template <class T>
class Scratch {
public:
    explicit Scratch(int64_t count) : bytes_(count * sizeof(T)), data_(count ? allocate(bytes_) : nullptr) {}
    Scratch(const Scratch&) = delete;
    Scratch& operator=(const Scratch&) = delete;
    ~Scratch() {
        if (data_) deallocate(data_, bytes_);
    }
    T* data() const { return static_cast<T*>(data_); }
    T& operator[](int64_t i) const { return data()[i]; }

private:
    size_t bytes_;
    void* data_;
};

/// Lets standard containers draw on the cache.
template <class T>
struct CachingAllocator {
    using value_type = T;
    CachingAllocator() = default;
    template <class U>
    CachingAllocator(CachingAllocator<U>) {}
    T* allocate(size_t count) { return static_cast<T*>(detail::allocate(count * sizeof(T))); }
    void deallocate(T* block, size_t count) noexcept { detail::deallocate(block, count * sizeof(T)); }
    friend bool operator==(CachingAllocator, CachingAllocator) { return true; }
};

} // namespace detail
} // namespace reel

#if REEL_DEFINITIONS
#include <reel/runtime/sanitizer.hpp>
#include <reel/runtime/size_classes.hpp>

#include <algorithm>
#include <cstdlib>
#include <mutex>
#include <utility>

#include <sys/mman.h>

namespace reel::detail::memory {

inline constexpr size_t huge_page = size_t{2} << 20;
inline constexpr int local_class_count = class_of(size_t{2} << 20) + 1;
inline constexpr int64_t local_capacity = int64_t{8} << 20;

inline void* from_system(size_t bytes) {
    void* block = nullptr;
    if (posix_memalign(&block, bytes >= huge_page ? huge_page : line, bytes) != 0) return nullptr;
#ifdef MADV_HUGEPAGE
    if (bytes >= huge_page) madvise(block, bytes, MADV_HUGEPAGE);
#endif
    return block;
}

/// Under AddressSanitizer, a block that enters or leaves the cache is exchanged for a new one, of which only `bytes`
/// may be touched. So an overrun or a stale pointer is reported as it would be with no cache.
inline void* renewed(void* block, [[maybe_unused]] size_t bytes) {
#ifdef REEL_ADDRESS_SANITIZER
    const size_t whole = bytes_of(class_of(bytes));
    if (void* const fresh = from_system(whole)) std::free(std::exchange(block, fresh));
    allow_access(block, bytes);
    forbid_access(static_cast<std::byte*>(block) + bytes, whole - bytes);
#endif
    return block;
}

/// A stack of free blocks, linked through their first bytes.
struct FreeList {
    void* top = nullptr;
    int64_t count = 0;

    void push(void* block) {
        *static_cast<void**>(block) = top;
        top = block;
        ++count;
    }
    void* pop() {
        void* block = top;
        top = *static_cast<void**>(block);
        --count;
        return block;
    }
    /// Gives how many it moved.
    [[gnu::noinline]] int64_t move_to(FreeList& other, int64_t most) {
        const int64_t moved = std::min(most, count);
        for (int64_t i = 0; i < moved; ++i) other.push(pop());
        return moved;
    }
};

/// Small blocks go to and from the pool together, so that a thread which frees what another makes seldom needs its
/// lock.
constexpr int64_t blocks_at_once(int size_class) { return size_class <= class_of(4096) ? 16 : 1; }

class SharedPool {
public:
    /// It may put more blocks of the class in `spares`.
    void* take(int size_class, FreeList& spares) {
        const std::lock_guard lock(mutex_);
        const int64_t bytes = bytes_of(size_class);
        last_used_[size_class] = ++clock_;
        if (lists_[size_class].top) {
            stats_.cached_bytes -= bytes * lists_[size_class].move_to(spares, blocks_at_once(size_class));
            peak_in_use_ = std::max(peak_in_use_, stats_.reserved_bytes - stats_.cached_bytes);
            return spares.pop();
        }
        // Sizes that keep changing must not pile up, but a loop's blocks must all fit.
        shrink_to(2 * peak_in_use_ + (int64_t{32} << 20));
        void* block = from_system(bytes);
        if (!block) {
            shrink_to(0);
            block = from_system(bytes);
        }
        if (!block)
            fail("allocate", "out of memory: the system refused ", bytes, " bytes; use smaller tensors or batches");
        ++stats_.system_allocations;
        stats_.reserved_bytes += bytes;
        peak_in_use_ = std::max(peak_in_use_, stats_.reserved_bytes - stats_.cached_bytes);
        return block;
    }

    /// Gives the bytes that it took from `blocks`.
    [[gnu::noinline]] int64_t give(FreeList& blocks, int size_class, int64_t most) {
        const std::lock_guard lock(mutex_);
        const int64_t bytes = bytes_of(size_class) * blocks.move_to(lists_[size_class], most);
        stats_.cached_bytes += bytes;
        return bytes;
    }

    void give(void* block, int size_class) {
        FreeList one;
        one.push(block);
        give(one, size_class, 1);
    }

    void release() {
        const std::lock_guard lock(mutex_);
        shrink_to(0);
        peak_in_use_ = stats_.reserved_bytes;
    }

    MemoryStats stats() {
        const std::lock_guard lock(mutex_);
        return stats_;
    }

private:
    /// Frees blocks, of the class asked for longest ago first.
    [[gnu::cold]] void shrink_to(int64_t cached_bytes) {
        while (stats_.cached_bytes > cached_bytes) {
            int stalest = -1;
            for (int i = 0; i < class_count; ++i)
                if (lists_[i].top && (stalest < 0 || last_used_[i] < last_used_[stalest])) stalest = i;
            while (lists_[stalest].top && stats_.cached_bytes > cached_bytes) {
                std::free(lists_[stalest].pop());
                stats_.cached_bytes -= bytes_of(stalest);
                stats_.reserved_bytes -= bytes_of(stalest);
            }
        }
    }

    std::mutex mutex_;
    FreeList lists_[class_count];
    int64_t last_used_[class_count] = {};
    int64_t clock_ = 0, peak_in_use_ = 0;
    MemoryStats stats_;
};

/// Never destroyed, since users' static tensors may outlive any static of ours.
REEL_EXPORT inline SharedPool& shared_pool() {
    static auto* const pool = new SharedPool; // NOLINT(bugprone-unhandled-exception-at-new)
    return *pool;
}

struct alignas(line) ListsByClass {
    FreeList lists[local_class_count];
};

/// Those of every thread that has no lease.
inline constinit ListsByClass always_empty;

/// Has no constructor or destructor to run, which keeps access to a plain load. The lists are elsewhere, because a
/// library that dlopen loads gets only a few hundred bytes of such storage.
struct LocalLists {
    FreeList* lists = always_empty.lists;
    int64_t bytes = 0;
    void* workspace = nullptr;
    /// Zero before the thread first needs the pool and after it ends, which sends its frees to the pool.
    int64_t capacity = 0;

    void flush() {
        for (int i = 0; i < local_class_count; ++i) bytes -= shared_pool().give(lists[i], i, lists[i].count);
        if (workspace) shared_pool().give(std::exchange(workspace, nullptr), class_of(workspace_bytes));
    }

    /// From the fullest list, so that sizes which are no longer used cannot crowd out those that are.
    void make_room() {
        int fullest = 0;
        for (int i = 1; i < local_class_count; ++i)
            if (lists[i].count * bytes_of(i) > lists[fullest].count * bytes_of(fullest)) fullest = i;
        bytes -= shared_pool().give(lists[fullest], fullest, blocks_at_once(fullest));
    }
};

REEL_GLOBAL thread_local LocalLists local;

/// Opens the thread's lists, and empties them when the thread ends.
struct LocalLease {
    LocalLease() {
        local.lists = own->lists;
        local.capacity = local_capacity;
    }
    ~LocalLease() {
        local.capacity = 0;
        local.flush();
        local.lists = always_empty.lists;
        delete own;
    }
    ListsByClass* const own = new ListsByClass;
};

[[gnu::noinline]] inline void* allocate_shared(size_t bytes) {
    static thread_local const LocalLease lease;
    if (bytes > largest_request) fail("allocate", "out of memory: ", bytes, " bytes is more than any machine has");
    const int size_class = class_of(bytes);
    FreeList spares;
    void* const block = shared_pool().take(size_class, spares);
    if (spares.top && local.capacity == 0) shared_pool().give(spares, size_class, spares.count);
    if (spares.top) local.bytes += bytes_of(size_class) * spares.move_to(local.lists[size_class], spares.count);
    return block;
}

[[gnu::noinline]] inline void deallocate_shared(void* block, int size_class) {
    if (size_class >= local_class_count || local.capacity == 0) return shared_pool().give(block, size_class);
    local.bytes += bytes_of(size_class);
    local.lists[size_class].push(block);
    while (local.bytes >= local.capacity) local.make_room();
}

} // namespace reel::detail::memory

namespace reel {

REEL_DEFINE void* detail::allocate(size_t bytes) {
    using namespace memory;
    const int size_class = class_of(bytes);
    if (size_class >= local_class_count || !local.lists[size_class].top) return renewed(allocate_shared(bytes), bytes);
    local.bytes -= bytes_of(size_class);
    return renewed(local.lists[size_class].pop(), bytes);
}

REEL_DEFINE void detail::deallocate(void* block, size_t bytes) noexcept {
    using namespace memory;
    const int size_class = class_of(bytes);
    block = renewed(block, bytes_of(size_class));
    if (size_class >= local_class_count || local.bytes >= local.capacity) return deallocate_shared(block, size_class);
    local.bytes += bytes_of(size_class);
    local.lists[size_class].push(block);
}

REEL_DEFINE std::byte* detail::thread_workspace() {
    using namespace memory;
    if (!local.workspace) local.workspace = allocate_shared(workspace_bytes);
    return static_cast<std::byte*>(local.workspace);
}

REEL_DEFINE MemoryStats memory_stats() {
    MemoryStats stats = detail::memory::shared_pool().stats();
    stats.cached_bytes += detail::memory::local.bytes + (detail::memory::local.workspace ? detail::workspace_bytes : 0);
    return stats;
}

REEL_DEFINE void release_cached_memory() {
    detail::memory::local.flush();
    detail::memory::shared_pool().release();
}

} // namespace reel
#endif
