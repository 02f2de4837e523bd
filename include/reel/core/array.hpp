#pragma once

#include <reel/base/view.hpp>
#include <reel/cuda/control.hpp>
#include <reel/runtime/memory.hpp>
#include <reel/runtime/ref.hpp>

#include <new>
#include <typeinfo>

namespace reel::detail {

struct Array;
void destroy(Array* array) noexcept;
/// For a GPU.
std::byte* allocate_on(Device device, size_t bytes);
/// Whether another thread is putting off launches on a GPU. Those may read an array that it has let go of.
bool has_foreign_backlog(Device device);

/// The number of the outermost trace that this thread is in, or 0.
REEL_GLOBAL thread_local uint32_t current_trace = 0;
REEL_GLOBAL std::atomic<uint32_t> traces_begun = 0;
/// Its address tells apart the copies of reel's state, of which a process with plugins may have several.
REEL_GLOBAL char this_copy = 0;

/// A tensor's values: a view and a hold on its memory. Nothing writes to an array that has two holders.
struct Array : Counted {
    View view;
    /// The array that owns the memory, if this one does not.
    Ref<Array> owner;
    size_t owned_bytes = 0;
    /// Set in an array of a derived type, which it destroys.
    void (*destroy_derived)(Array*) = nullptr;
    /// A traced array has a layout but no memory. These number its trace, from 1, and its value in that trace's graph.
    uint32_t trace = 0, value = 0;
    const uint32_t made_in = current_trace;
    /// How many of its holders are stand-ins; see graph/constants.hpp.
    std::atomic<uint32_t> stand_ins = 0;
    const void* const made_by = &this_copy;

    /// `make_view()` builds the view in place.
    template <class F>
    explicit Array(const F& make_view) : view(make_view()) {}

    void allocate_elements() {
        view.data = view.device.is_cuda() ? allocate_on(view.device, view.bytes())
                                          : static_cast<std::byte*>(allocate(view.bytes()));
        owned_bytes = view.bytes() ? view.bytes() : 1;
    }
    void share_memory_of(const Ref<Array>& other) { owner = other->owner ? other->owner : other; }
    /// Whether the memory is that of a `Holding`, which others may read and reel must not write.
    bool foreign() const { return (owner ? *owner : *this).destroy_derived != nullptr; }
    /// Whether nothing else holds its memory.
    bool unshared() const { return unique() && (!owner || owner->unique()) && !foreign(); }
    /// Whether a write would be seen through this array alone. That may depend on timing, so no result or layout may
    /// depend on it.
    bool exclusive() const { return unshared() && !(view.device.is_cuda() && has_foreign_backlog(view.device)); }

    static void* operator new(size_t bytes) { return allocate(bytes); }
    static void operator delete(void* block) { deallocate(block, sizeof(Array)); }
};

/// The type is not told by the address of `destroy_derived`, which may differ between shared objects.
struct HoldingAny : Array {
    const std::type_info& type;

    HoldingAny(const View& layout, const std::type_info& held) : Array([&] { return layout; }), type(held) {}
};

/// An array that keeps a C++ object alive, such as the owner of memory that is not reel's.
template <class T>
struct Holding : HoldingAny {
    T object;

    static Ref<Array> make(const View& layout, T held) { return Ref<Array>(::new Holding(layout, std::move(held))); }
    /// Null if `array` holds no T.
    static T* object_in(Array& array) {
        const bool holds = array.destroy_derived && static_cast<HoldingAny&>(array).type == typeid(T);
        return holds ? &static_cast<Holding&>(array).object : nullptr;
    }

private:
    Holding(const View& layout, T held) : HoldingAny(layout, typeid(T)), object(std::move(held)) {
        destroy_derived = destroy_holding;
    }
    static void destroy_holding(Array* array) { ::delete static_cast<Holding*>(array); }
};

/// A contiguous array with uninitialised elements.
Ref<Array> new_array(const Shape& shape, DType dtype, Device device = {});

#if REEL_DEFINITIONS
REEL_DEFINE std::byte* allocate_on(Device device, [[maybe_unused]] size_t bytes) {
    REEL_ON_GPU(device, cuda::one_for<cuda::Allocator>(device).allocate(bytes));
    require_available(device);
    return nullptr;
}

REEL_DEFINE bool has_foreign_backlog(Device device) {
    REEL_ON_GPU(device, cuda::one_for<cuda::Allocator>(device).holds_for_another_thread());
    return false;
}

inline void deallocate_elements(const View& view, size_t bytes) noexcept {
    REEL_ON_GPU(view.device, cuda::one_for<cuda::Allocator>(view.device).deallocate(view.data, bytes));
    deallocate(view.data, bytes);
}

REEL_DEFINE void destroy(Array* array) noexcept { // NOLINT(bugprone-exception-escape): the allocator exists by now
    if (array->destroy_derived) return array->destroy_derived(array);
    if (array->owned_bytes) deallocate_elements(array->view, array->owned_bytes);
    delete array;
}

REEL_DEFINE Ref<Array> new_array(const Shape& shape, DType dtype, Device device) {
    Ref<Array> array(new Array([&] { return View(shape, dtype, nullptr, device); }));
    array->allocate_elements();
    return array;
}
#endif

} // namespace reel::detail
