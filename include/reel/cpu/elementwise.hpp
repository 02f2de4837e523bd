// Runs an elementwise loop. Strides, dtypes and threads are dealt with here, once for all ops.
#pragma once

#include <reel/cpu/elementwise_loop.hpp>
#include <reel/cpu/stream.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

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

class ElementwiseRun {
public:
    ElementwiseRun(const ElementwiseKernel& kernel, const View& out, detail::LeanSpan<const View* const> inputs)
        : loop_(kernel.loop), count_(static_cast<int>(inputs.size()) + 1),
          flat_(out.dtype == kernel.out && out.dense()), streams_(can_stream && out.bytes() >= streamed_bytes) {
        int64_t traffic = out.bytes();
        whole_.rows = 1;
        whole_.cols = out.numel;
        whole_.operands[0] = {out.data, 0, 1, kernel.out};
        for (int i = 1; i < count_; ++i) {
            const View& input = *inputs[i - 1];
            Operand& operand = whole_.operands[i];
            operand = {input.data, 0, input.numel > 1, kernel.dtype_for(i, input)};
            streams_ &= input.data != out.data; // in place, the lines are in the cache already
            traffic += input.bytes();
            if (input.numel > 1)
                flat_ &= input.dtype == operand.dtype && lie_alike(input, out);
            else if (input.dtype != operand.dtype)
                convert(operand.data = singles_[i], operand.dtype, input.data, input.dtype, 1);
        }
        streams_ &= traffic >= streamed_traffic;
    }

    /// Whether the output is dense, and every input is a single element, or lies in memory as the output does and needs
    /// no conversion.
    bool flat() const { return flat_; }

    void run_flat(int64_t grain) const {
        const int parts = parts_for(whole_.cols, grain);
        if (parts == 1) return run_patch(whole_);
        run_parts(parts, [this, parts](int part) { run_patch(piece(whole_, 0, share(whole_.cols, part, parts, 64))); });
    }

    void run_strided(int64_t grain, const View& out, detail::LeanSpan<const View* const> inputs) const {
        const Walk walk(out, inputs);
        // Rows that leave most of a vector idle are laid end to end.
        const int64_t element = size_of(whole_.operands[count_ - 1].dtype);
        const bool joins =
            walk.row_length() < (element == 1 ? 5 : static_cast<int64_t>(sizeof(Lanes<float>)) / element) &&
            out.numel >= 256;
        bool buffered = joins;
        for (int i = 0; i < count_; ++i) buffered |= !single(i) && !walk.direct(i, whole_.operands[i].dtype);
        walk.run(
            buffered, grain,
            [this, buffered, joins](Patch& patch) {
                for (int i = 1; i < count_; ++i)
                    if (single(i)) patch.operands[i] = whole_.operands[i];
                buffered ? run_buffered(patch, joins) : run_patch(patch);
            },
            streams_);
    }

private:
    static bool lie_alike(const View& input, const View& out) {
        if (input.numel != out.numel) return false;
        return out.contiguous ? input.contiguous : input.shape == out.shape && input.strides == out.strides;
    }

    bool single(int i) const { return whole_.operands[i].col_step == 0; }

    Patch piece(const Patch& patch, int64_t row, Range cols) const {
        Patch result;
        result.rows = 1;
        result.cols = cols.size();
        for (int i = 0; i < count_; ++i) result.operands[i] = patch.operands[i].moved(row, cols.begin);
        return result;
    }

    void run_patch(const Patch& patch) const {
        if (!streams_ || patch.cols < buffer_elements / 4) return loop_(patch, false);
        run_streamed(patch);
    }

    [[gnu::noinline]] void run_streamed(const Patch& patch) const {
        const int64_t element = size_of(patch.operands[0].dtype);
        for (int64_t row = 0; row < patch.rows; ++row) {
            const std::byte* const start = patch.operands[0].data + row * patch.operands[0].row_step * element;
            const int64_t head = (-offset_in_line(start) & 63) / element;
            if (head > 0) loop_(piece(patch, row, {0, head}), false);
            loop_(piece(patch, row, {head, patch.cols}), true);
        }
        finish_streaming();
    }

    void run_buffered(Patch& patch, bool joins) const {
        const auto usable = [&](int i) {
            const Operand& operand = patch.operands[i];
            if (operand.dtype != whole_.operands[i].dtype) return false;
            if (!joins || (operand.row_step == 0 && operand.col_step == 0)) return operand.col_step <= 1;
            return operand.col_step == 1 && operand.row_step == patch.cols;
        };
        const int64_t rows = patch.rows, cols = patch.cols;
        Buffer buffers[max_operands];
        for (int i = 1; i < count_; ++i) {
            if (usable(i)) continue;
            Operand& input = patch.operands[i];
            const bool all_rows = joins || input.row_step, all_cols = joins || input.col_step;
            const Operand copy = buffers[i].operand(whole_.operands[i].dtype, all_cols ? cols : 1);
            transfer(copy, input, all_rows ? rows : 1, copy.row_step);
            input = {copy.data, all_rows ? copy.row_step : 0, all_cols, copy.dtype};
        }
        const Operand target = patch.operands[0];
        const bool in_place = usable(0);
        if (!in_place) patch.operands[0] = buffers[0].operand(whole_.operands[0].dtype, cols);
        if (joins) patch.cols *= std::exchange(patch.rows, 1);
        loop_(patch, streams_ && in_place && patch.rows == 1 && offset_in_line(target.data) == 0);
        if (!in_place) transfer(target, patch.operands[0], rows, cols);
    }

    ElementwiseLoop loop_;
    int count_;
    bool flat_, streams_;
    /// The inputs of one element, converted.
    alignas(8) std::byte singles_[max_operands][8];
    /// The dtypes that the loop takes and, if the run is flat, all of it as one row.
    Patch whole_;
};

/// Computes `out` from broadcast `inputs`.
[[gnu::noinline]] inline void run_elementwise(const ElementwiseKernel& kernel, const View& out,
                                              detail::LeanSpan<const View* const> inputs) {
    const ElementwiseRun run(kernel, out, inputs);
    run.flat() ? run.run_flat(kernel.grain) : run.run_strided(kernel.grain, out, inputs);
}

} // namespace REEL_ARCH
} // namespace reel::cpu
