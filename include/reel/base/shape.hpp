#pragma once

#include <reel/base/dtype.hpp>
#include <reel/base/error.hpp>

namespace reel {

inline constexpr int max_rank = 12;

/// A tensor's sizes: a short list of integers that never allocates. Also holds strides and lists of axes.
class Shape {
public:
    using value_type = int64_t;

    constexpr Shape() = default;
    template <detail::Integer... Integers>
        requires(sizeof...(Integers) > 0)
    Shape(Integers... sizes) {
        (push_back(static_cast<int64_t>(sizes)), ...);
    }
    /// From a vector, an array or the like.
    template <class List>
        requires detail::Integer<typename List::value_type> && (!std::is_base_of_v<Shape, List>) &&
                 requires(const List& sizes) { sizes.begin(); }
    Shape(const List& sizes) {
        for (const auto size : sizes) push_back(static_cast<int64_t>(size));
    }

    size_t size() const { return rank_; }
    int rank() const { return rank_; }
    bool empty() const { return rank_ == 0; }
    /// A negative position counts from the end.
    int64_t& operator[](int64_t i) { return sizes_[position(i)]; }
    int64_t operator[](int64_t i) const { return sizes_[position(i)]; }
    int64_t& back() { return (*this)[rank_ - 1]; }
    int64_t back() const { return (*this)[rank_ - 1]; }
    const int64_t* begin() const { return sizes_; }
    const int64_t* end() const { return sizes_ + rank_; }

    void push_back(int64_t size) {
        if (rank_ >= max_rank) refuse_more();
        sizes_[rank_++] = size;
    }
    /// Keeps the first `rank` entries, or adds zeros.
    void resize(int rank) {
        while (rank_ < rank) push_back(0);
        rank_ = rank;
    }
    /// A copy with `size` put in front of entry `position`.
    Shape inserted(int position, int64_t size) const {
        Shape result;
        for (int i = 0; i <= rank_; ++i) result.push_back(i == position ? size : sizes_[i - (i > position)]);
        return result;
    }
    /// A copy without entry `position`.
    Shape erased(int position) const {
        Shape result;
        for (int i = 0; i < rank_; ++i)
            if (i != position) result.push_back(sizes_[i]);
        return result;
    }
    /// The product of the entries in [first, last).
    int64_t product(int first, int last) const {
        int64_t result = 1;
        for (int i = first; i < last; ++i) result *= sizes_[i];
        return result;
    }

    friend bool operator==(const Shape& a, const Shape& b) {
        if (a.rank_ != b.rank_) return false;
        for (int i = 0; i < a.rank_; ++i)
            if (a.sizes_[i] != b.sizes_[i]) return false;
        return true;
    }
    friend std::ostream& operator<<(std::ostream& out, const Shape& shape) {
        out << '[';
        for (int i = 0; i < shape.rank_; ++i) out << (i ? ", " : "") << shape[i];
        return out << ']';
    }

private:
    [[noreturn, gnu::cold, gnu::noinline]] static void refuse_more() {
        detail::fail("shape", "a tensor has at most ", max_rank, " axes");
    }
    int64_t position(int64_t i) const {
        return static_cast<uint64_t>(i) < static_cast<uint64_t>(rank_) ? i : from_end(i);
    }
    [[gnu::cold, gnu::noinline]] int64_t from_end(int64_t i) const {
        if (i >= 0 || i < -rank_) detail::fail("shape", "position ", i, " is out of range for ", *this);
        return i + rank_;
    }

protected:
    int64_t sizes_[max_rank] = {};
    int rank_ = 0;
};

/// One axis or several: `1`, `{0, -1}`. A negative axis counts from the end.
using Axes = Shape;

namespace detail {

/// A Shape whose positions are not checked, for the library's own loops: checks there would slow every build.
struct Sizes : Shape {
    using Shape::Shape;
    constexpr Sizes() = default;
    Sizes(const Shape& shape) : Shape(shape) {}
    // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method)
    int64_t& operator[](int64_t i) { return sizes_[i]; }
    int64_t operator[](int64_t i) const { return sizes_[i]; }
    int64_t& back() { return sizes_[rank_ - 1]; }
    int64_t back() const { return sizes_[rank_ - 1]; }
    // NOLINTEND(bugprone-derived-method-shadowing-base-method)
};

/// `axis` as a position in [0, rank). As in PyTorch, a scalar accepts 0 and -1.
inline int wrap_axis(const char* op, int64_t axis, int rank) {
    const int limit = rank > 0 ? rank : 1;
    if (axis < -limit || axis >= limit)
        fail(op, "axis ", axis, " is out of range for ", rank, " axes; it must be in [", -limit, ", ", limit - 1, "]");
    return static_cast<int>(axis < 0 ? axis + limit : axis);
}

/// The same for ops that index along the axis, which a scalar lacks.
inline int wrap_real_axis(const char* op, int64_t axis, int rank) {
    if (rank == 0) fail(op, "a scalar has no axes");
    return wrap_axis(op, axis, rank);
}

/// A bit for each of `axes`.
inline uint32_t axis_bits(const char* op, const Axes& axes, int rank) {
    uint32_t bits = 0;
    for (const int64_t axis : axes) {
        const uint32_t bit = 1U << wrap_axis(op, axis, rank);
        if (bits & bit) fail(op, axes, " names an axis twice");
        bits |= bit;
    }
    return bits;
}

/// The shape that `a` and `b` broadcast to, by NumPy's rule.
inline Shape broadcast_shapes(const char* op, const Sizes& a, const Sizes& b) {
    const bool a_longer = a.rank() >= b.rank();
    const Sizes& shorter = a_longer ? b : a;
    Sizes result = a_longer ? a : b;
    for (int i = 0, at = result.rank() - shorter.rank(); i < shorter.rank(); ++i, ++at) {
        if (result[at] == 1)
            result[at] = shorter[i];
        else if (shorter[i] != 1 && shorter[i] != result[at])
            fail(op, "shapes ", a, " and ", b, " do not broadcast; from the right, sizes must be equal or 1");
    }
    return result;
}

/// Whether `from` broadcasts to exactly `to`.
inline bool broadcasts_to(const Shape& from, const Shape& to) {
    bool fits = from.rank() <= to.rank();
    for (int back = 1; fits && back <= from.rank(); ++back) {
        const int64_t size = from[from.rank() - back];
        fits = size == 1 || size == to[to.rank() - back];
    }
    return fits;
}

/// With ones in front, up to `rank` entries.
inline Shape after_ones(Shape sizes, int rank) {
    while (sizes.rank() < rank) sizes = sizes.inserted(0, 1);
    return sizes;
}

inline Sizes chained(Sizes first, const Sizes& second) {
    for (const int64_t entry : second) first.push_back(entry);
    return first;
}

constexpr int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t round_up(int64_t a, int64_t b) { return ceil_div(a, b) * b; }

} // namespace detail
} // namespace reel
