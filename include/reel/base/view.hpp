#pragma once

#include <reel/base/device.hpp>
#include <reel/base/shape.hpp>

namespace reel::detail {

/// Counting an empty axis as one element. It keeps every count of bytes far from overflow.
inline constexpr int64_t max_elements = int64_t{1} << 56;

/// Of a counter that is read from a file. It leaves room to count on.
inline constexpr int64_t largest_counter = int64_t{1} << 62;

/// Lets a reader refuse the shape that a file claims, and name the file, before any count can overflow.
inline bool reaches_element_limit(const Shape& shape) {
    double extent = 1;
    for (const int64_t size : shape) extent *= static_cast<double>(size > 1 ? size : 1);
    return extent >= static_cast<double>(max_elements);
}

/// Typed, strided memory that someone else owns: all that a kernel knows of a tensor.
struct View {
    std::byte* data = nullptr;
    int64_t numel = 1;
    DType dtype;
    /// Row-major without gaps.
    bool contiguous = true;
    /// A C++ number in an expression. It takes the precision of the tensors that it meets.
    bool literal = false;
    /// Whose memory `data` points to.
    Device device;
    Sizes shape;
    /// In elements; 0 repeats one element along the axis.
    Sizes strides;

    /// A contiguous layout.
    [[gnu::noinline]] View(const Shape& sizes, DType type, std::byte* memory = nullptr, Device place = {})
        : data(memory), dtype(type), device(place), shape(sizes) {
        strides.resize(shape.rank());
        int64_t extent = 1;
        for (int axis = shape.rank(); axis-- > 0;) {
            const int64_t size = shape[axis];
            strides[axis] = extent;
            if (size < 0) fail("shape", sizes, " has a negative size");
            if (size > 0 && (__builtin_mul_overflow(extent, size, &extent) || extent > max_elements))
                fail("shape", sizes, " has too many elements; the limit is 2^56");
            numel *= size;
        }
    }

    /// The same memory seen with another layout, starting `offset` elements in.
    [[gnu::noinline]] View restrided(const Sizes& sizes, const Sizes& steps, int64_t offset = 0) const {
        View result(sizes, dtype, data, device);
        if (result.numel == 0) return result;
        result.data += offset * size_of(dtype);
        for (int axis = 0; axis < sizes.rank(); ++axis) {
            if (sizes[axis] == 1 || steps[axis] == result.strides[axis]) continue;
            result.strides[axis] = steps[axis];
            result.contiguous = false;
        }
        return result;
    }

    /// The part at `index` along `axis`, which goes away.
    View selected(int axis, int64_t index) const {
        return restrided(shape.erased(axis), strides.erased(axis), index * strides[axis]);
    }

    /// `count` positions along `axis`.
    View narrowed(int axis, int64_t start, int64_t count) const {
        Sizes sizes = shape;
        sizes[axis] = count;
        return restrided(sizes, strides, start * strides[axis]);
    }

    /// The step along `axis` of a shape of `wider_rank` axes that this view broadcasts to.
    int64_t broadcast_stride(int axis, int wider_rank) const {
        const int own = axis - (wider_rank - rank());
        return own < 0 || shape[own] == 1 ? 0 : strides[own];
    }

    /// The axes longer than 1, innermost in memory first.
    [[gnu::noinline]] Sizes memory_order() const {
        Sizes order;
        for (int axis = rank(); axis-- > 0;) {
            if (shape[axis] == 1) continue;
            int at = order.rank();
            order.push_back(axis);
            for (; at > 0 && strides[order[at - 1]] > strides[axis]; --at) order[at] = order[at - 1];
            order[at] = axis;
        }
        return order;
    }

    /// Whether the elements fill one block of memory, each once, in any order of the axes.
    bool dense() const {
        if (contiguous) return true;
        int64_t expected = 1;
        for (const int64_t axis : memory_order()) {
            if (strides[axis] != expected) return false;
            expected *= shape[axis];
        }
        return true;
    }

    int rank() const { return shape.rank(); }
    int64_t bytes() const { return numel * size_of(dtype); }
    template <class T>
    T* as() const {
        return reinterpret_cast<T*>(data);
    }
};

} // namespace reel::detail
