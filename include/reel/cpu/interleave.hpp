// Fills a dense matrix whose rows are shorter than a vector, a whole vector at a time.
#pragma once

#include <reel/cpu/lanes.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// Whether `interleave` beats a copy row by row. Distinct columns cost a shuffle each for every vector.
template <class T>
constexpr bool interleaves(int64_t rows, int64_t cols, int64_t row_step, int64_t col_step) {
    constexpr int64_t size = Lanes<T>::size;
    return size >= 8 && rows >= size && cols > 1 && cols < size &&
           (row_step == 0 || (row_step == 1 && (col_step == 0 || cols <= 4)));
}

/// The source repeats one row, or has dense columns. A block of as many rows as a vector has lanes makes `cols`
/// vectors, and each of those has the same pattern in every block.
template <class T>
void interleave(T* to, const T* from, int64_t rows, int64_t cols, int64_t row_step, int64_t col_step) {
    using V = Lanes<T>;
    using Indices = Lanes<UnsignedFor<T>>;
    const auto inverse = static_cast<uint32_t>(65536 / cols + 1);
    for (int64_t vector = 0; vector < cols; ++vector) {
        const Indices position = Indices::positions() + vector * V::size;
        const Indices row = Indices::from_bits((position * inverse).native() >> 16);
        const auto col = (position - row * cols).native();
        const auto merged = [&](V values, int64_t own_col, V own) {
            return V::from_bits(col == Indices(own_col).native() ? own.native() : values.native());
        };
        const auto spread = [&](const T* column) { return V(xsimd::swizzle(V::load(column).batch, row.batch)); };
        V values = 0;
        for (int64_t c = 0; c < cols && row_step == 0; ++c)
            values = merged(values, c, V::load_first(from + c * col_step, 1).first());
        for (int64_t next = 0; next < rows; next += V::size) {
            const int64_t first = std::min(next, rows - V::size);
            if (row_step != 0) {
                values = spread(from + first);
                for (int64_t c = 1; c < cols && col_step != 0; ++c)
                    values = merged(values, c, spread(from + first + c * col_step));
            }
            values.store(to + first * cols + vector * V::size);
        }
    }
}

} // namespace REEL_ARCH
} // namespace reel::cpu
