// Runs elementwise maths. An op instantiates only `elementwise_loop`; strides, dtypes and threads are dealt with once.
#pragma once

#include <reel/cpu/walk.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// Takes a patch of one dtype whose rows are dense or, in an input, one repeated element.
using ElementwiseLoop = void (*)(const Patch&);

template <class Maths, class T, size_t... input>
void elementwise_loop(const Patch& patch) {
    using V = Lanes<T>;
    const auto row_of = [&](size_t i, int64_t row) {
        return reinterpret_cast<T*>(patch.operands[i].data) + row * patch.operands[i].row_step;
    };
    // A repeated element is spread over a vector in memory, and its column is masked to zero.
    const int64_t cols = patch.cols, col_mask[] = {-patch.operands[input + 1].col_step...};
    T spread[sizeof...(input)][V::size];
    const auto start_of = [&](size_t i, int64_t row) -> const T* {
        if (col_mask[i]) return row_of(i + 1, row);
        V(*row_of(i + 1, row)).store(spread[i]);
        return spread[i];
    };
    for (int64_t row = 0; row < patch.rows; ++row) {
        const T* const in[] = {start_of(input, row)...};
        T* const out = row_of(0, row);
        for (int64_t col = 0; col < cols; col += V::size)
            V(Maths::value(V::load(in[input] + (col & col_mask[input]), cols - col)...)).store(out + col, cols - col);
    }
}

inline void run_strided(ElementwiseLoop loop, DType dtype, int64_t grain, const View& out,
                        std::span<const View* const> inputs) {
    const Walk walk(out, inputs);
    const int count = static_cast<int>(inputs.size()) + 1;
    bool buffered = false;
    for (int i = 0; i < count; ++i) buffered |= !walk.direct(i, dtype);
    walk.run(buffered, grain, [&](Patch& patch) {
        Buffer buffers[max_operands];
        for (int i = 1; i < count; ++i) {
            if (walk.direct(i, dtype)) continue;
            Operand& input = patch.operands[i];
            const int64_t rows = input.row_step ? patch.rows : 1, cols = input.col_step ? patch.cols : 1;
            transfer(buffers[i].operand(dtype, cols), input, rows, cols);
            input = {buffers[i].bytes, input.row_step ? cols : 0, input.col_step ? 1 : 0, dtype};
        }
        if (walk.direct(0, dtype)) return loop(patch);
        const Operand target = std::exchange(patch.operands[0], buffers[0].operand(dtype, patch.cols));
        loop(patch);
        transfer(target, patch.operands[0], patch.rows, patch.cols);
    });
}

/// Computes `out` from broadcast `inputs` with a loop that works in `dtype`.
inline void run_elementwise(ElementwiseLoop loop, DType dtype, int64_t grain, const View& out,
                            std::span<const View* const> inputs) {
    // Small and flat is the common case, and there planning would take longer than the work.
    if (!out.contiguous || out.dtype != dtype || out.numel >= 2 * grain)
        return run_strided(loop, dtype, grain, out, inputs);
    Patch patch;
    patch.rows = 1;
    patch.cols = out.numel;
    patch.operands[0] = {out.data, 0, 1, dtype};
    alignas(8) std::byte converted[max_operands][8];
    for (size_t i = 0; i < inputs.size(); ++i) {
        const View& input = *inputs[i];
        Operand& operand = patch.operands[i + 1];
        operand = {input.data, 0, input.numel > 1, dtype};
        if (input.numel == 1 && input.dtype != dtype)
            convert(operand.data = converted[i], dtype, input.data, input.dtype, 1);
        else if (input.numel > 1 && (input.numel != out.numel || !input.contiguous || input.dtype != dtype))
            return run_strided(loop, dtype, grain, out, inputs);
    }
    loop(patch);
}

} // namespace REEL_ARCH
} // namespace reel::cpu
