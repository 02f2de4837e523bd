#pragma once

#include <reel/base/config.hpp>

#include <array>

namespace reel::detail {

/// A list whose elements lie side by side and can be seen as T.
template <class List, class T>
concept ListOf = requires(List& list) {
    requires std::is_same_v<decltype(std::data(list)), T*> ||
                 std::is_same_v<decltype(std::data(list)), std::remove_const_t<T>*>;
};

/// A span for code that every program compiles. For each element type, std::span makes the compiler check the whole
/// tower of iterator concepts, which costs as much as a kernel.
template <class T>
class LeanSpan {
public:
    LeanSpan() = default;
    LeanSpan(T* data, size_t size) : data_(data), size_(size) {}
    template <ListOf<T> List>
    LeanSpan(List&& list) : LeanSpan(std::data(list), std::size(list)) {}

    size_t size() const { return size_; }
    bool empty() const { return size_ == 0; }
    T* data() const { return data_; }
    T* begin() const { return data_; }
    T* end() const { return data_ + size_; }
    T& operator[](size_t i) const { return data_[i]; }
    T& front() const { return data_[0]; }
    T& back() const { return data_[size_ - 1]; }

    LeanSpan first(size_t count) const { return {data_, count}; }
    LeanSpan subspan(size_t start) const { return {data_ + start, size_ - start}; }
    LeanSpan subspan(size_t start, size_t count) const { return {data_ + start, count}; }

private:
    T* data_ = nullptr;
    size_t size_ = 0;
};

} // namespace reel::detail
