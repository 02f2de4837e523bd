// The one function that an elementwise op instantiates for each dtype.
#pragma once

#include <reel/cpu/walk.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// Takes a patch whose rows are dense or, in an input, one repeated element. With `streams`, the output's rows
/// start on cache lines, and numbers are stored past the caches.
using ElementwiseLoop = void (*)(const Patch&, bool streams);

/// Reads the rows of an input as values of type V: lanes or a mask. `eager` keeps GCC from merging a load with a later
/// `where`, which would make it wait for the loads that the condition needs.
template <class V, bool eager>
class RowReader {
public:
    RowReader() = default;
    REEL_INLINE explicit RowReader(const Operand& input)
        : row_(reinterpret_cast<const Element*>(input.data)), row_step_(input.row_step), repeats_(!input.col_step) {}

    REEL_INLINE void start_row() { first_ = V::repeated(*row_); }
    REEL_INLINE void end_row() { row_ += row_step_; }
    /// Given how many elements are left.
    REEL_INLINE V read(int64_t col, int64_t left) const {
        bool repeats = repeats_;
        asm volatile("" : "+r"(repeats)); // or GCC copies the loop for each answer
        if (repeats) return first_;
        V values = __builtin_expect(left > V::size, 1) ? V::load(row_ + col, V::size) : V::load_first(row_ + col, left);
#if XSIMD_WITH_AVX512F
        if constexpr (eager && requires { values.batch; }) asm("" : "+v"(values.batch.data));
#endif
        return values;
    }

private:
    using Element = typename V::Element;
    const Element* row_;
    int64_t row_step_;
    bool repeats_;
    V first_;
};

/// The arguments are lanes or masks of one size, and so is the result. `other` counts the inputs after the first.
template <class Maths, class First, class Other, size_t... other>
void elementwise_loop(const Patch& patch, bool streams) {
    using Result = decltype(Maths::value(First(), (static_cast<void>(other), Other())...));
    constexpr int64_t size = Other::size;
    const int64_t cols = patch.cols, out_step = patch.operands[0].row_step;
    // One comparison then sets both the end of a row and streaming apart from the usual store.
    const int64_t usual = streams && std::is_same_v<Result, Other> ? cols : size;
    auto* out = reinterpret_cast<typename Result::Element*>(patch.operands[0].data);
    constexpr bool eager = sizeof...(other) > 1;
    RowReader<First, eager> first(patch.operands[1]);
    [[maybe_unused]] RowReader<Other, eager> others[max_operands - 2] = {
        RowReader<Other, eager>(patch.operands[other + 2])...};
    for (int64_t rows = patch.rows;;) {
        first.start_row();
        (others[other].start_row(), ...);
        for (int64_t col = 0, left = cols;; col += size, left -= size) {
            const Result result = Maths::value(first.read(col, left), others[other].read(col, left)...);
            if (__builtin_expect(left > usual, 1)) {
                result.store(out + col, size);
            } else if (left <= size) {
                result.store_first(out + col, left);
                break;
            } else if constexpr (std::is_same_v<Result, Other>) {
                result.stream(out + col);
            }
        }
        if (--rows == 0) return;
        out += out_step;
        first.end_row();
        (others[other].end_row(), ...);
    }
}

} // namespace REEL_ARCH
} // namespace reel::cpu
