// Runs elementwise maths. An op instantiates only `elementwise_loop`; strides, dtypes and threads are dealt with once.
#pragma once

#include <reel/cpu/walk.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// Takes a patch whose rows are dense or, in an input, one repeated element.
using ElementwiseLoop = void (*)(const Patch&);

/// A loop and the dtypes that it writes and reads. Operands of other dtypes are converted on the way.
struct ElementwiseKernel {
    ElementwiseLoop loop;
    DType out, first_input, other_inputs;
    int64_t grain;

    /// The dtype in which the loop takes `view` as operand i; the output is operand 0.
    DType dtype_for(size_t i, const View& view) const {
        if (i == 0) return out;
        const DType dtype = i == 1 ? first_input : other_inputs;
        return dtype == u8 && view.dtype == boolean ? boolean : dtype; // the same bytes
    }
};

/// One row of an input, as values of type V: lanes or a mask.
template <class V>
class RowReader {
public:
    RowReader() = default;
    /// A repeated element is spread over a vector in memory, and its column is masked to zero.
    REEL_INLINE RowReader(const Operand& input, int64_t row, void* spread)
        : data_(reinterpret_cast<const Element*>(input.data) + row * input.row_step), col_mask_(-input.col_step) {
        if (col_mask_) return;
        Lanes<Element>(*data_).store(static_cast<Element*>(spread));
        data_ = static_cast<Element*>(spread);
    }
    REEL_INLINE V load(int64_t col, int64_t count) const { return V::load(data_ + (col & col_mask_), count); }

private:
    using Element = typename V::Element;
    const Element* data_;
    int64_t col_mask_;
};

/// The arguments are lanes or masks of one size, and so is the result. `other` counts the inputs after the first.
template <class Maths, class First, class Other, size_t... other>
void elementwise_loop(const Patch& patch) {
    using Result = decltype(Maths::value(First(), (static_cast<void>(other), Other())...));
    const int64_t cols = patch.cols;
    Other spread[1 + sizeof...(other)];
    for (int64_t row = 0; row < patch.rows; ++row) {
        const RowReader<First> first(patch.operands[1], row, spread);
        [[maybe_unused]] const RowReader<Other> others[max_operands - 2] = {
            {patch.operands[other + 2], row, spread + other + 1}...};
        auto* const out =
            reinterpret_cast<typename Result::Element*>(patch.operands[0].data) + row * patch.operands[0].row_step;
        for (int64_t col = 0; col < cols; col += Other::size)
            Maths::value(first.load(col, cols - col), others[other].load(col, cols - col)...)
                .store(out + col, cols - col);
    }
}

inline void run_strided(const ElementwiseKernel& kernel, const View& out, std::span<const View* const> inputs) {
    const Walk walk(out, inputs);
    const int count = static_cast<int>(inputs.size()) + 1;
    DType dtypes[max_operands];
    bool buffered = false;
    for (int i = 0; i < count; ++i) {
        dtypes[i] = kernel.dtype_for(i, i ? *inputs[i - 1] : out);
        buffered |= !walk.direct(i, dtypes[i]);
    }
    walk.run(buffered, kernel.grain, [&](Patch& patch) {
        Buffer buffers[max_operands];
        for (int i = 1; i < count; ++i) {
            if (walk.direct(i, dtypes[i])) continue;
            Operand& input = patch.operands[i];
            const int64_t rows = input.row_step ? patch.rows : 1, cols = input.col_step ? patch.cols : 1;
            transfer(buffers[i].operand(dtypes[i], cols), input, rows, cols);
            input = {buffers[i].bytes, input.row_step ? cols : 0, input.col_step ? 1 : 0, dtypes[i]};
        }
        if (walk.direct(0, kernel.out)) return kernel.loop(patch);
        const Operand target = std::exchange(patch.operands[0], buffers[0].operand(kernel.out, patch.cols));
        kernel.loop(patch);
        transfer(target, patch.operands[0], patch.rows, patch.cols);
    });
}

/// Computes `out` from broadcast `inputs`.
inline void run_elementwise(const ElementwiseKernel& kernel, const View& out, std::span<const View* const> inputs) {
    // Small and flat is the common case, and there planning would take longer than the work.
    if (!out.contiguous || out.dtype != kernel.out || out.numel >= 2 * kernel.grain)
        return run_strided(kernel, out, inputs);
    Patch patch;
    patch.rows = 1;
    patch.cols = out.numel;
    patch.operands[0] = {out.data, 0, 1, out.dtype};
    alignas(8) std::byte converted[max_operands][8];
    for (size_t i = 0; i < inputs.size(); ++i) {
        const View& input = *inputs[i];
        const DType dtype = kernel.dtype_for(i + 1, input);
        Operand& operand = patch.operands[i + 1];
        operand = {input.data, 0, input.numel > 1, dtype};
        if (input.numel == 1 && input.dtype != dtype)
            convert(operand.data = converted[i], dtype, input.data, input.dtype, 1);
        else if (input.numel > 1 && (input.numel != out.numel || !input.contiguous || input.dtype != dtype))
            return run_strided(kernel, out, inputs);
    }
    kernel.loop(patch);
}

} // namespace REEL_ARCH
} // namespace reel::cpu
