// Lets integers through the floating-point products. They are computed unsigned, so sums wrap around as in PyTorch.
#pragma once

#include <reel/cpu/matmul.hpp>

#include <bit>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// The type as which the methods move a T.
template <class T>
using Word = std::conditional_t<sizeof(T) == 4, float, double>;

template <class T>
void multiply_integers(const Tile<Word<T>>& words) {
    auto tile = std::bit_cast<Tile<T>>(words);
    for (int64_t left = words.rows; left > 0; left -= 2) {
        tile.rows = std::min<int64_t>(2, left);
        multiply(tile);
        if (left <= 2) break;
        tile.a += 2 * tile.a_row_step;
        tile.c += 2 * tile.c_row_step;
        tile.addend += 2 * tile.addend_row_step;
    }
}

template <detail::Integer T>
inline constexpr Arithmetic<Word<T>> arithmetic_of<T>{
    true, multiply_integers<T>, [](const Product<Word<T>>& p) { gemm_by_dots(std::bit_cast<Product<T>>(p)); }};

} // namespace REEL_ARCH
} // namespace reel::cpu
