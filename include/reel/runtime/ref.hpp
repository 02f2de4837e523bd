#pragma once

#include <atomic>
#include <utility>

namespace reel::detail {

/// The base of objects that Ref points to. A new object starts with one reference.
class Counted {
public:
    void retain() { references_.fetch_add(1, std::memory_order_relaxed); }
    /// Gives up one reference and tells whether it was the last. A sole owner needs no atomic write.
    bool release() { return unique() || references_.fetch_sub(1, std::memory_order_acq_rel) == 1; }
    bool unique() const { return references_.load(std::memory_order_acquire) == 1; }
    long references() const { return references_.load(std::memory_order_acquire); }

private:
    std::atomic<long> references_ = 1;
};

/// A one-word shared pointer. The last one to go calls `destroy(T*)`.
template <class T>
class Ref {
public:
    Ref() = default;
    /// Takes over a reference that the caller holds.
    explicit Ref(T* object) : object_(object) {}
    Ref(const Ref& other) : object_(other.object_) {
        if (object_) object_->retain();
    }
    Ref(Ref&& other) noexcept : object_(other.leak()) {}
    Ref& operator=(Ref other) noexcept {
        std::swap(object_, other.object_);
        return *this;
    }
    ~Ref() {
        if (object_) drop(object_);
    }

    T* get() const { return object_; }
    T* operator->() const { return object_; }
    T& operator*() const { return *object_; }
    explicit operator bool() const { return object_ != nullptr; }
    /// Hands the reference to the caller.
    T* leak() { return std::exchange(object_, nullptr); }

private:
    // Inlined, it would be compiled again for each way out of each function.
    [[gnu::noinline]] static void drop(T* object) noexcept {
        if (object->release()) destroy(object);
    }

    T* object_ = nullptr;
};

} // namespace reel::detail
