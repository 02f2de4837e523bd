// The one function that an elementwise op instantiates for each dtype.
#pragma once

#include <reel/cpu/walk.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// Takes a patch whose rows are dense or, in an input, one repeated element.
using ElementwiseLoop = void (*)(const Patch&);

/// One row of an input, as values of type V: lanes or a mask.
template <class V>
class RowReader {
public:
    RowReader() = default;
    /// A repeated element is spread over a vector in memory, which is read again and again.
    REEL_INLINE RowReader(const Operand& input, int64_t row, void* spread)
        : data_(reinterpret_cast<const Element*>(input.data) + row * input.row_step), step_(input.col_step * V::size) {
        if (step_) return;
        Lanes<Element>(*data_).store(static_cast<Element*>(spread));
        data_ = static_cast<Element*>(spread);
    }
    /// Given how many elements are left.
    REEL_INLINE V read(int64_t count) const { return V::load(data_, count); }
    REEL_INLINE void advance() { data_ += step_; }

private:
    using Element = typename V::Element;
    const Element* data_;
    int64_t step_;
};

/// The arguments are lanes or masks of one size, and so is the result. `other` counts the inputs after the first.
template <class Maths, class First, class Other, size_t... other>
void elementwise_loop(const Patch& patch) {
    using Result = decltype(Maths::value(First(), (static_cast<void>(other), Other())...));
    const int64_t cols = patch.cols;
    Other spread[1 + sizeof...(other)];
    for (int64_t row = 0; row < patch.rows; ++row) {
        RowReader<First> first(patch.operands[1], row, spread);
        [[maybe_unused]] RowReader<Other> others[max_operands - 2] = {
            {patch.operands[other + 2], row, spread + other + 1}...};
        auto* out =
            reinterpret_cast<typename Result::Element*>(patch.operands[0].data) + row * patch.operands[0].row_step;
        for (int64_t left = cols;; left -= Other::size, out += Other::size) {
            Maths::value(first.read(left), others[other].read(left)...).store(out, left);
            if (left <= Other::size) break;
            first.advance();
            (others[other].advance(), ...);
        }
    }
}

} // namespace REEL_ARCH
} // namespace reel::cpu
