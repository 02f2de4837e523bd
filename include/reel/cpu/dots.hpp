// Inner products of matching rows, without the tensor of products in between.
#pragma once

#include <reel/cpu/reduce.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// Longer rows are cut into pieces, whose sums are added in a tree.
inline constexpr int64_t longest_dot = 256 * Lanes<float>::size;

template <class T>
REEL_INLINE T dot_run(const T* a, const T* b, int64_t count) {
    using V = Lanes<T>;
    V totals[4] = {0, 0, 0, 0};
    int64_t i = 0;
    for (; i + 4 * V::size <= count; i += 4 * V::size)
#pragma GCC unroll 4
        for (int j = 0; j < 4; ++j)
            totals[j] = fma(V::load(a + i + j * V::size), V::load(b + i + j * V::size), totals[j]);
    for (; i < count; i += V::size) totals[0] = fma(V::load(a + i, count - i), V::load(b + i, count - i), totals[0]);
    return across<Sum>((totals[0] + totals[1]) + (totals[2] + totals[3])).first();
}

/// Rows too short to fill vectors are multiplied end to end, and summed while the products are in the cache.
template <class T>
void short_dots(T* sums, const T* a, const T* b, int64_t rows, int64_t length) {
    using V = Lanes<T>;
    const int64_t group = buffer_elements / length / 16 * 16, lookahead = lookahead_for(rows * length * sizeof(T)) / 2;
    parallel_for(ceil_div(rows, group), grain_elements / buffer_elements / 2, [&](Range groups) {
        Buffer products, columns;
        for (int64_t first = groups.begin * group; first < groups.end * group; first += group) {
            const int64_t lines = std::min(group, rows - first), count = lines * length;
            const T *const x = a + first * length, *const y = b + first * length;
            for (int64_t i = 0; i < count; i += V::size) {
                prefetch_past(x + i, lookahead);
                prefetch_past(y + i, lookahead);
                (V::load(x + i, count - i) * V::load(y + i, count - i)).store(reinterpret_cast<T*>(products.bytes) + i);
            }
            transfer(columns.operand(dtype_of<T>, lines), transposed(products.operand(dtype_of<T>, length)), length,
                     lines);
            fold_loop<Sum, Itself, T>(
                {sums + first, products.bytes, columns.bytes, false, lines, length, lines, 0, 0, 0});
        }
    });
}

/// `a` and `b` are contiguous and floating point, and hold one row for each element of `out`.
inline void dots(const View& out, const View& a, const View& b) {
    const int64_t length = a.numel / out.numel, pieces = std::max<int64_t>(ceil_div(length, longest_dot), 1);
    const Scratch<std::byte> partial(pieces > 1 ? pieces * out.bytes() : 0);
    detail::with_floating_type(out.dtype, [&]<class T>(T) {
        if (length > 0 && length <= 12 && out.numel > 1)
            return short_dots(out.as<T>(), a.as<T>(), b.as<T>(), out.numel, length);
        T* const sums = pieces > 1 ? reinterpret_cast<T*>(partial.data()) : out.as<T>();
        parallel_for(out.numel * pieces, grain_elements / (length / pieces + 16), [&](Range range) {
            int64_t row = range.begin / pieces * length, start = range.begin % pieces * longest_dot;
            for (int64_t i = range.begin; i < range.end; ++i) {
                sums[i] =
                    dot_run(a.as<T>() + row + start, b.as<T>() + row + start, std::min(longest_dot, length - start));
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
