// Copies that pad, rotate or blank parts of a tensor, each in one launch.
#pragma once
#ifdef REEL_CUDA

#include <reel/cpu/pad_rows.hpp>
#include <reel/cuda/word.hpp>

namespace reel::cuda {

// clang-format off
REEL_SHARED_SOURCE(rearrange_types,
    struct PadArguments {
        void* out;
        const void* in;
        int64_t numel;
        int rank;
        bool fills;
        uint64_t value[2];
        /// Of the output, the innermost first. `length` and `stride` are the input's, and the rest is `cpu::Margins`.
        struct Axis {
            Divisor size;
            int64_t length, stride, before, front, back, step;
        } axes[12];
    };
    struct TriangleArguments {
        void* out;
        const void* in;
        /// Through those two, and through the number of the column less that of the row.
        Walk<3> walk;
        int64_t edge;
        bool before;
    };
);
// clang-format on

inline constexpr Kernel pad_kernel{"pad", {walk_types, walk_source, rearrange_types}, R"cuda(
using Word = Pack<T, lanes>;

INLINE void run(const PadArguments& a) {
    for (int64_t i = thread_number(); i < a.numel; i += thread_count()) {
        int64_t rest = i, at = 0;
        bool inside = true;
        _Pragma("unroll 1")
        for (int k = 0; k < a.rank; ++k) {
            const PadArguments::Axis& axis = a.axes[k];
            const int64_t outer = k + 1 < a.rank ? rest / axis.size : 0, position = rest - outer * axis.size.value;
            int64_t shown = position - axis.before;
            if (uint64_t(shown) >= uint64_t(axis.length)) {
                shown = shown < 0 ? axis.front + position * axis.step : axis.back + (shown - axis.length) * axis.step;
                inside = false;
            }
            at += shown * axis.stride;
            rest = outer;
        }
        Word word;
        if (inside || !a.fills) word = static_cast<const Word*>(a.in)[at];
        else memcpy(&word, a.value, sizeof word);
        static_cast<Word*>(a.out)[i] = word;
    }
}
)cuda"};

/// `out` is dense, and may end early along any axis. The borders hold `*value`, a number on the host, if there is one.
[[gnu::noinline]] inline void pad(const View& out, const View& x, const cpu::Margins* margins, const View* value) {
    const int64_t size = size_of(out.dtype);
    PadArguments a{out.data, x.data, out.numel, 0, value != nullptr, {}, {}};
    for (int64_t at = 0; value && at < 16; at += size)
        std::memcpy(reinterpret_cast<char*>(a.value) + at, value->data, size);
    const auto is_plain = [](const PadArguments::Axis& axis) {
        return axis.before == 0 && axis.length == axis.size.value;
    };
    for (const int64_t axis : out.memory_order()) {
        const auto [before, after, front, back, step] = margins[axis];
        const PadArguments::Axis next{{out.shape[axis], 0}, x.shape[axis], x.strides[axis], before, front, back, step};
        PadArguments::Axis& last = a.axes[std::max(a.rank - 1, 0)];
        if (a.rank > 0 && is_plain(last) && is_plain(next) && next.stride == last.stride * last.length)
            last.length = last.size.value *= next.length;
        else
            a.axes[a.rank++] = next;
    }
    // An empty input may have been padded to a size of 1, along an axis that is not among those.
    if (x.numel == 0) a.axes[0] = {{out.numel, 0}, 0, 0, 0, 0, 0, 0}, a.rank = 1;

    uint64_t bits = a.rank > 0 && is_plain(a.axes[0]) && a.axes[0].stride == 1 ? a.axes[0].length : 1;
    for (int k = 1; k < a.rank; ++k) bits |= a.axes[k].stride;
    const Word word = Word::of_bytes(widest_word(bits * size | address_of(out.data) | address_of(x.data)));
    const int64_t together = word.bytes() / size;
    a.numel /= together;
    a.axes[0].size.value /= together;
    a.axes[0].length /= together;
    for (int k = 1; k < a.rank; ++k) a.axes[k].stride /= together;
    for (int k = 0; k < a.rank; ++k) a.axes[k].size = divisor(a.axes[k].size.value);
    pad_kernel.launch(out.device, grid_over(a.numel), a, {{"T", word.type}, {"lanes", word.lanes}});
}

/// As `cpu::roll`: the end of each axis is put before it, and what then sticks out is left off.
inline void roll(const View& out, const View& x, const Sizes& shifts) {
    cpu::Margins margins[max_rank];
    for (int axis = 0; axis < x.rank(); ++axis) margins[axis] = {shifts[axis], 0, x.shape[axis] - shifts[axis], 0, 1};
    pad(out, x, margins, nullptr);
}

inline constexpr Kernel triangle_kernel{"triangle", {walk_types, walk_source, rearrange_types}, R"cuda(
using Word = Pack<T, lanes>;

INLINE void run(const TriangleArguments& a) {
    for (int64_t i = thread_number(); i < a.walk.numel; i += thread_count()) {
        int64_t at[3];
        locate(a.walk, i, at);
        static_cast<Word*>(a.out)[at[0]] = (at[2] < a.edge) == a.before ? static_cast<const Word*>(a.in)[at[1]] : Word();
    }
}
)cuda"};

/// As `cpu::keep_triangle`.
inline void keep_triangle(const View& out, const View& x, int64_t edge, bool before) {
    View diagonals({x.shape[x.rank() - 2], x.shape.back()}, i64);
    diagonals.strides[0] = -1;
    const Word word = Word::of_bytes(size_of(x.dtype));
    triangle_kernel.launch(
        out.device, grid_over(out.numel),
        TriangleArguments{out.data, x.data, walk_over({&out, &x, &std::as_const(diagonals)}), edge, before},
        {{"T", word.type}, {"lanes", word.lanes}});
}

} // namespace reel::cuda

#endif
