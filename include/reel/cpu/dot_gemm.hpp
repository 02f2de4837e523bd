// A matrix product of very few columns, where the rows of A and the columns of B are dense: vectors run along the depth.
#pragma once

#include <reel/cpu/product.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// Lane i of the result is the sum of the lanes of `vectors[i]`. Sharing shuffles, it costs little more than one sum.
template <int count, class T, int distance = 1>
REEL_INLINE Lanes<T> sum_each(Lanes<T>* vectors) {
    using V = Lanes<T>;
    if constexpr (distance == V::size) {
        return vectors[0];
    } else {
#pragma GCC unroll 2
        for (int i = 0; i < count; i += 2) {
            const V even = vectors[i], odd = vectors[std::min(i + 1, count - 1)];
            vectors[i / 2] = V::template shuffle<Trade<V::size, distance, false>>(even, odd) +
                             V::template shuffle<Trade<V::size, distance, true>>(even, odd);
        }
        return sum_each<std::max(count / 2, 1), T, 2 * distance>(vectors);
    }
}

/// The rows that are multiplied at once.
template <class T>
inline constexpr int dot_rows = std::min<int>(4, Lanes<T>::size);

template <class T>
REEL_INLINE Lanes<T> dots_of_rows(const T* a, int64_t row_step, const T* b, int64_t depth) {
    using V = Lanes<T>;
    V sums[4] = {0, 0, 0, 0};
    // Short rows are one stream of memory, which the hardware fails to see. It follows long ones by itself.
    const int64_t lead = std::max(lookahead<T>, row_step <= lookahead<T> ? dot_rows<T> * row_step : 0);
    const auto add = [&](int64_t k, int64_t count) __attribute__((always_inline)) {
        const V column = V::load(b + k, count);
#pragma GCC unroll 4
        for (int r = 0; r < dot_rows<T>; ++r) {
            prefetch(a + r * row_step + k + lead);
            sums[r] = multiply_add(V::load(a + r * row_step + k, count), column, sums[r]);
        }
    };
    int64_t k = 0;
    for (; k + V::size < depth; k += V::size) add(k, V::size);
    add(k, depth - k);
    return sum_each<dot_rows<T>>(sums);
}

template <class T>
REEL_INLINE T dot_of_row(const T* a, const T* b, int64_t depth) {
    using V = Lanes<T>;
    V sums[4] = {0, 0, 0, 0};
    int64_t k = 0;
    while (k + 4 * V::size <= depth)
#pragma GCC unroll 4
        for (V& sum : sums) {
            sum = multiply_add(V::load(a + k), V::load(b + k), sum);
            k += V::size;
        }
    for (; k < depth; k += V::size) sums[0] = multiply_add(V::load(a + k, depth - k), V::load(b + k, depth - k), sums[0]);
    return across<Sum>((sums[0] + sums[1]) + (sums[2] + sums[3])).first();
}

template <class T>
void gemm_by_dots(const Product<T>& p) {
    constexpr int64_t chunk = 512 * Lanes<T>::size; // two levels of sums keep a long product accurate
    const Matrix<T> c = p.c, a = p.a, b = p.b;
    Matrix<T> start = p.bias;
    for (int64_t k = 0; k < a.cols; k += chunk, start = c) {
        const int64_t depth = std::min(chunk, a.cols - k);
        const auto put = [&](int64_t row, int64_t col, T sum) __attribute__((always_inline)) {
            *c.at(row, col) = start.data ? sum + *start.at(row, col) : sum;
        };
        int64_t row = 0;
        for (; row + dot_rows<T> <= c.rows; row += dot_rows<T>)
            for (int64_t col = 0; col < c.cols; ++col) {
                T sums[Lanes<T>::size];
                dots_of_rows(a.at(row, k), a.row_step, b.at(k, col), depth).store(sums);
#pragma GCC unroll 4
                for (int r = 0; r < dot_rows<T>; ++r) put(row + r, col, sums[r]);
            }
        for (; row < c.rows; ++row)
            for (int64_t col = 0; col < c.cols; ++col) put(row, col, dot_of_row(a.at(row, k), b.at(k, col), depth));
    }
}

} // namespace REEL_ARCH
} // namespace reel::cpu
