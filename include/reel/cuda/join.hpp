// Lays tensors side by side, many in one launch.
#pragma once
#ifdef REEL_CUDA

#include <reel/cpu/join.hpp>
#include <reel/cuda/elementwise.hpp>
#include <reel/cuda/word.hpp>

namespace reel::cuda {

// clang-format off
REEL_SHARED_SOURCE(join_types,
    /// Each input is some columns of a matrix. `cols` counts words, and all else bytes.
    struct JoinArguments {
        char* out;
        int64_t rows, row_step;
        Divisor cols;
        int count;
        struct Input {
            const char* data;
            int64_t start, row_step;
        } inputs[64];
    };
);
// clang-format on

/// Threads follow the output, so that narrow inputs are written together.
inline constexpr Kernel join_kernel{"join", {walk_types, walk_source, join_types}, R"cuda(
using Word = Pack<T, lanes>;

INLINE void run(const JoinArguments& a) {
    for (int64_t i = thread_number(); i < a.rows * a.cols.value; i += thread_count()) {
        const int64_t row = i / a.cols, col = (i - row * a.cols.value) * sizeof(Word);
        int first = 0;
        for (int left = a.count; left > 1; left -= left / 2)
            if (a.inputs[first + left / 2].start <= col) first += left / 2;
        const JoinArguments::Input& from = a.inputs[first];
        *reinterpret_cast<Word*>(a.out + row * a.row_step + col) =
            *reinterpret_cast<const Word*>(from.data + row * from.row_step + (col - from.start));
    }
}
)cuda"};

/// As `cpu::join`. An input that needs conversion, or whose rows are not dense, takes a launch of its own.
[[gnu::noinline]] inline void join(const View& out, int axis, detail::LeanSpan<const View* const> inputs) {
    const int64_t rows = out.shape.product(0, axis), size = size_of(out.dtype);
    JoinArguments a{};
    a.rows = rows;
    a.row_step = out.bytes() / rows;
    int64_t start = 0, waiting_bytes = 0;
    uint64_t bits = 0;
    const auto launch_waiting = [&] {
        if (a.count == 0) return;
        a.out = out.as<char>() + start * size - waiting_bytes;
        const Word word = Word::of_bytes(widest_word(bits | address_of(a.out) | a.row_step));
        a.cols = divisor(waiting_bytes / word.bytes());
        join_kernel.launch(out.device, grid_over(rows * a.cols.value), a, {{"T", word.type}, {"lanes", word.lanes}});
        bits = waiting_bytes = a.count = 0;
    };
    for (const View* x : inputs) {
        const int64_t width = x->numel / rows;
        if (width == 0) continue;
        const int64_t row_step = cpu::row_step_of(*x, axis, width);
        const bool plain = row_step >= 0 && x->dtype == out.dtype;
        if (!plain || a.count == std::ssize(a.inputs)) launch_waiting();
        if (plain) {
            a.inputs[a.count++] = {x->as<char>(), waiting_bytes, row_step * size};
            waiting_bytes += width * size;
            bits |= address_of(x->data) | waiting_bytes | row_step * size;
        } else {
            copy(cpu::place_in_join(out, axis, *x, start), *x);
        }
        start += width;
    }
    launch_waiting();
}

} // namespace reel::cuda

#endif
