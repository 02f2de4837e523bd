// Inner products of matching rows, without the tensor of products in between.
#pragma once

#include <reel/cpu/reduce.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// Longer rows are cut into pieces, whose sums are added in a tree.
inline constexpr int64_t longest_dot = 256 * Lanes<float>::size;

template <class T>
REEL_INLINE T dot_run(const T* a, const T* b, int64_t count, int64_t lookahead) {
    using V = Lanes<T>;
    V totals[4] = {0, 0, 0, 0};
    const auto add = [&](V& total, int64_t at, int64_t left) __attribute__((always_inline)) {
        prefetch_past(a + at, lookahead);
        prefetch_past(b + at, lookahead);
        total = fma(V::load(a + at, left), V::load(b + at, left), total);
    };
    int64_t i = 0;
    for (; i + 4 * V::size <= count; i += 4 * V::size)
#pragma GCC unroll 4
        for (int j = 0; j < 4; ++j) add(totals[j], i + j * V::size, V::size);
    for (; i < count; i += V::size) add(totals[0], i, count - i);
    return across<Sum>((totals[0] + totals[1]) + (totals[2] + totals[3])).first();
}

/// For rows of one vector at most. A sum starts from +0.
template <class T>
void short_dots(T* sums, const T* a, const T* b, int64_t rows, int64_t length, int64_t lookahead) {
    using V = Lanes<T>;
    parallel_for(rows, grain_elements / 8, [=](Range range) {
        for (int64_t row = range.begin, at = row * length; row < range.end; ++row, at += length) {
            prefetch_past(a + at, lookahead);
            prefetch_past(b + at, lookahead);
            sums[row] = across<Sum>(V::load_first(a + at, length) * V::load_first(b + at, length)).first() + T{0};
        }
    });
}

/// `a` and `b` are contiguous and floating point, and hold one row for each element of `out`.
REEL_ON_DEMAND void dots(const View& out, const View& a, const View& b) {
    const int64_t length = a.numel / out.numel, pieces = std::max<int64_t>(ceil_div(length, longest_dot), 1);
    const int64_t lookahead = lookahead_for(a.bytes()) / 2;
    const Scratch<std::byte> partial(pieces > 1 ? pieces * out.bytes() : 0);
    detail::with_floating_type(out.dtype, [&]<class T>(T) {
        if (length > 0 && length <= Lanes<T>::size)
            return short_dots(out.as<T>(), a.as<T>(), b.as<T>(), out.numel, length, lookahead);
        T* const sums = pieces > 1 ? reinterpret_cast<T*>(partial.data()) : out.as<T>();
        parallel_for(out.numel * pieces, grain_elements / (length / pieces + 16), [&](Range range) {
            int64_t row = range.begin / pieces * length, start = range.begin % pieces * longest_dot;
            for (int64_t i = range.begin; i < range.end; ++i) {
                sums[i] = dot_run(a.as<T>() + row + start, b.as<T>() + row + start,
                                  std::min(longest_dot, length - start), lookahead);
                start += longest_dot;
                if (start >= length) start = 0, row += length;
            }
        });
        if (pieces > 1)
            reduce(reduction_in<Sum, Itself>(T{}), out, View({out.numel, pieces}, out.dtype, partial.data()), 2);
    });
}

} // namespace REEL_ARCH
} // namespace reel::cpu
