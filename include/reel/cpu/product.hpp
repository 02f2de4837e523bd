// A matrix product as the methods see it.
#pragma once

#include <reel/base/epilogue.hpp>
#include <reel/cpu/tile.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// `length` positions from `first`, or as many as lie before `end`.
inline Range up_to(int64_t end, int64_t first, int64_t length) { return {first, std::min(end, first + length)}; }

template <class T>
struct Product;

/// The functions that compute. All else only moves elements, so integers pass through it as floating-point numbers of
/// their size, and add little code.
template <class T>
struct Arithmetic {
    bool integer;
    void (*tile)(const Tile<T>&);
    void (*dots)(const Product<T>&);
};

/// c = bias + a b. The bias may repeat along rows or columns, with a step of 0; its data is null if there is none.
template <class T>
struct Product {
    Matrix<T> c, a, b, bias;
    const Arithmetic<T>* arithmetic;
    const detail::Epilogue* epilogue = nullptr;

    Product transposed() const {
        return {c.transposed(), b.transposed(), a.transposed(), bias.transposed(), arithmetic, epilogue};
    }
    /// The bias goes with the start of the depth, and the epilogue with its end.
    [[gnu::noinline]] Product part(Range rows, Range cols, Range depth) const {
        return {c.block(rows, cols),  a.block(rows, depth),
                b.block(depth, cols), bias.data && depth.begin == 0 ? bias.block(rows, cols) : Matrix<T>{},
                arithmetic,           depth.end == a.cols ? epilogue : nullptr};
    }
    Product block(Range rows, Range cols) const { return part(rows, cols, {0, a.cols}); }
    /// The same c, from a part of the sum.
    Product within(Range depth) const { return part({0, c.rows}, {0, c.cols}, depth); }
    /// Hands a block of c to the epilogue, if there is one.
    void finish(const Matrix<T>& block) const {
        if (!epilogue) return;
        const Matrix<T> m = block.by_memory();
        epilogue->run({reinterpret_cast<std::byte*>(m.data), m.rows, m.cols, m.row_step});
    }
};

} // namespace REEL_ARCH
} // namespace reel::cpu
