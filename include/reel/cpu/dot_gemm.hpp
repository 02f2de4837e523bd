// A matrix product of very few columns, where the rows of A and the columns of B are dense: vectors run along the
// depth.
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
    const int64_t lead = lead_of<T>(dot_rows<T>, row_step);
    const auto add = [&](int64_t k, auto load) __attribute__((always_inline)) {
        const V column = load(b + k);
#pragma GCC unroll 4
        for (int r = 0; r < dot_rows<T>; ++r) {
            __builtin_prefetch(a + r * row_step + k + lead);
            sums[r] = multiply_add(load(a + r * row_step + k), column, sums[r]);
        }
    };
    const int64_t last = (depth - 1) / V::size * V::size;
    for (int64_t k = 0; k < last; k += V::size) add(k, [](const T* from) { return V::load(from); });
    add(last, [&](const T* from) { return V::load_first(from, depth - last); });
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
    for (; k < depth; k += V::size)
        sums[0] = multiply_add(V::load(a + k, depth - k), V::load(b + k, depth - k), sums[0]);
    return across<Sum>((sums[0] + sums[1]) + (sums[2] + sums[3])).first();
}

/// c = start + a b for one column. `start` always has data.
template <class T>
[[gnu::noinline]] void multiply_column(const Matrix<T>& c, const Matrix<T>& a, const T* b, const Matrix<T>& start) {
    const int64_t depth = a.cols, a_step = a.row_step, c_step = c.row_step, start_step = start.row_step;
    const T *row = a.data, *addend = start.data;
    T* result = c.data;
    const auto put = [&](T sum) __attribute__((always_inline)) {
        *result = sum + *addend;
        result += c_step;
        addend += start_step;
    };
    int64_t left = c.rows;
    for (; left >= dot_rows<T>; left -= dot_rows<T>, row += dot_rows<T> * a_step) {
        T sums[Lanes<T>::size];
        dots_of_rows(row, a_step, b, depth).store(sums);
#pragma GCC unroll 4
        for (int r = 0; r < dot_rows<T>; ++r) put(sums[r]);
    }
    for (; left > 0; --left, row += a_step) put(dot_of_row(row, b, depth));
}

template <class T>
void gemm_by_dots(const Product<T>& p) {
    constexpr int64_t chunk = 512 * Lanes<T>::size; // two levels of sums keep a long product accurate
    constexpr int64_t cached_elements = 4096 / sizeof(T);
    const int64_t rows = p.c.rows, depth = p.a.cols;
    // So many rows stay in cache from one column to the next.
    const int64_t band = p.c.cols == 1 ? rows : round_up(cached_elements / depth + 1, dot_rows<T>);
    T zero = 0;
    Matrix<T> start = p.bias.data ? p.bias : Matrix<T>{&zero, rows, p.c.cols, 0, 0};
    for (int64_t k = 0; k < depth; k += chunk, start = p.c)
        for (int64_t row = 0; row < rows; row += band)
            for (int64_t col = 0; col < p.c.cols; ++col) {
                const Range some = up_to(rows, row, band), one{col, col + 1};
                multiply_column(p.c.block(some, one), p.a.block(some, up_to(depth, k, chunk)), p.b.at(k, col),
                                start.block(some, one));
            }
    p.finish(p.c);
}

} // namespace REEL_ARCH
} // namespace reel::cpu
