#pragma once

#include <reel/base/view.hpp>
#include <reel/runtime/memory.hpp>
#include <reel/runtime/ref.hpp>

#include <new>

namespace reel::detail {

struct Array;
void destroy(Array* array) noexcept;

/// A tensor's values: a view and a hold on its memory. Nothing writes to an array that has two holders.
struct Array : Counted {
    View view;
    /// The array that owns the memory, if this one does not.
    Ref<Array> owner;
    size_t owned_bytes = 0;

    /// `make_view()` builds the view in place.
    template <class F>
    explicit Array(const F& make_view) : view(make_view()) {}

    void allocate_elements() {
        view.data = static_cast<std::byte*>(allocate(view.bytes()));
        owned_bytes = view.bytes() ? view.bytes() : 1;
    }
    void share_memory_of(const Ref<Array>& other) { owner = other->owner ? other->owner : other; }
    /// Whether a write would be seen through this array alone.
    bool exclusive() const { return unique() && (!owner || owner->unique()); }

    static void* operator new(size_t bytes) { return allocate(bytes); }
    static void operator delete(void* block) { deallocate(block, sizeof(Array)); }
};

/// A contiguous array with uninitialised elements.
Ref<Array> new_array(const Shape& shape, DType dtype, Device device = {});

#if REEL_DEFINITIONS
REEL_DEFINE void destroy(Array* array) noexcept {
    if (array->owned_bytes) deallocate(array->view.data, array->owned_bytes);
    delete array;
}

REEL_DEFINE Ref<Array> new_array(const Shape& shape, DType dtype, Device device) {
    Ref<Array> array(new Array([&] { return View(shape, dtype, nullptr, device); }));
    array->allocate_elements();
    return array;
}
#endif

} // namespace reel::detail
