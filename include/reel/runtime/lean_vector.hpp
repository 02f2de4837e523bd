#pragma once

#include <reel/runtime/memory.hpp>

#include <new>

namespace reel::detail {

/// A vector on the caching allocator, for code that every program compiles. For each element type, std::vector makes
/// the compiler build about a hundred functions, and this a dozen.
template <class T>
class LeanVector {
public:
    LeanVector() = default;
    explicit LeanVector(size_t size) : LeanVector() { resize(size); }
    LeanVector(const LeanVector& other) : LeanVector() {
        for (const T& value : other) push_back(value);
    }
    LeanVector(LeanVector&& other) noexcept { swap(other); }
    LeanVector& operator=(LeanVector other) noexcept {
        swap(other);
        return *this;
    }
    [[gnu::noinline]] ~LeanVector() {
        while (size_ > 0) pop_back();
        if (data_) deallocate(static_cast<void*>(data_), capacity_ * sizeof(T));
    }

    size_t size() const { return size_; }
    bool empty() const { return size_ == 0; }
    T* data() const { return data_; }
    T* begin() const { return data_; }
    T* end() const { return data_ + size_; }
    T& operator[](size_t i) const { return data_[i]; }
    T& back() const { return data_[size_ - 1]; }

    void push_back(T value) {
        if (size_ == capacity_) reserve(2 * size_ + 1);
        new (static_cast<void*>(end())) T(static_cast<T&&>(value));
        ++size_;
    }
    void pop_back() { data_[--size_].~T(); }

    void resize(size_t size) {
        reserve(size);
        while (size_ > size) pop_back();
        for (; size_ < size; ++size_) new (static_cast<void*>(end())) T();
    }

    [[gnu::noinline]] void reserve(size_t capacity) {
        if (capacity <= capacity_) return;
        LeanVector larger;
        larger.data_ = static_cast<T*>(allocate(capacity * sizeof(T)));
        larger.capacity_ = capacity;
        for (; larger.size_ < size_; ++larger.size_)
            new (static_cast<void*>(larger.end())) T(static_cast<T&&>(data_[larger.size_]));
        swap(larger);
    }

private:
    void swap(LeanVector& other) noexcept {
        T* const data = data_;
        data_ = other.data_;
        other.data_ = data;
        std::swap(size_, other.size_);
        std::swap(capacity_, other.capacity_);
    }

    T* data_ = nullptr;
    size_t size_ = 0, capacity_ = 0;
};

} // namespace reel::detail
