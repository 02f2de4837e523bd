// The loop planner: cuts views of any strides and dtypes into matching two-dimensional patches, shared among threads.
#pragma once

#include <reel/base/lean_span.hpp>
#include <reel/cpu/patch.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

class Walk {
public:
    /// Orders the axes as `out` lies in memory, and merges those that every operand steps through evenly.
    Walk(const View& out, detail::LeanSpan<const View* const> inputs) : count_(static_cast<int>(inputs.size()) + 1) {
        views_[0] = &out;
        std::copy(inputs.begin(), inputs.end(), views_ + 1);
        for (const int64_t axis : out.memory_order()) {
            Loop loop{out.shape[axis], {}};
            bool merges = depth_ > 0;
            for (int i = 0; i < count_; ++i) {
                loop.steps[i] = views_[i]->broadcast_stride(static_cast<int>(axis), out.rank());
                merges = merges && loop.steps[i] == loops_[depth_ - 1].steps[i] * loops_[depth_ - 1].size;
            }
            if (merges)
                loops_[depth_ - 1].size *= loop.size;
            else
                loops_[depth_++] = loop;
        }
        while (depth_ < 2) loops_[depth_++] = {1, {}};
        // Where the two innermost axes would make tiny patches, the rows run along a longer one.
        for (int level = 2;
             level < depth_ && loops_[row_level_].size < 16 && loops_[0].size * loops_[row_level_].size < 256; ++level)
            if (loops_[level].size > loops_[row_level_].size) row_level_ = level;
        // An input that is dense along another axis is read in squares of that axis and the innermost.
        for (int i = 1; i < count_ && !transposing_; ++i)
            for (int level = 1; level < depth_ && !transposing_; ++level) {
                transposing_ = std::abs(loops_[0].steps[i]) > 1 && loops_[level].steps[i] == 1;
                if (transposing_) row_level_ = level;
            }
    }

    int64_t row_length() const { return loops_[0].size; }

    /// Whether a loop that computes in `dtype` can use operand i where it lies.
    bool direct(int i, DType dtype) const { return views_[i]->dtype == dtype && loops_[0].steps[i] <= 1; }

    /// Whether the output is written in order, or in runs so long that their ends do not matter.
    bool writes_in_runs() const {
        const Loop &cols = loops_[0], &rows = loops_[row_level_];
        const bool adjoining = rows.steps[0] == cols.size;
        return cols.steps[0] == 1 && (transposing_ ? adjoining && cols.size <= 4 : adjoining || cols.size >= 512);
    }

    /// Calls `f(patch)` on patches that cover the output once. `buffered` keeps them within a Buffer.
    void run(bool buffered, int64_t grain, FunctionRef<Patch&> f, bool streams = false) const {
        const Loop &cols = loops_[0], &rows = loops_[row_level_];
        const int parts = parts_for(views_[0]->numel, grain);
        const bool prefetching = transposing_ && std::min(rows.size, cols.size) >= 16 && views_[0]->bytes() >= 2 << 20;
        static_assert(buffer_elements >= int64_t{32} * 32);
        const int64_t side = buffered || prefetching ? 32 : 64;
        // Narrow patches are written a column at a time, and rows along an outer axis leave gaps for later patches.
        const bool revisits = cols.size < 16 || row_level_ > 1;
        const int64_t area =
            buffered || transposing_ ? side * side : std::max(grain / 4, revisits ? 0 : views_[0]->numel / 16 / parts);
        int64_t extent[max_rank];
        std::fill_n(extent, max_rank, 1);
        extent[0] = std::min(cols.size, transposing_ ? area / std::min(rows.size, side) : area);
        // Short rows are taken 16 at a time, so that every patch starts on a cache line.
        extent[row_level_] = std::min(rows.size, area / extent[0] & (buffered && extent[0] < 16 ? -16 : -1));
        int64_t counts[max_rank], patches = 1;
        for (int level = 0; level < depth_; ++level)
            patches *= counts[level] = ceil_div(loops_[level].size, extent[level]);

        run_parts(parts, [&](int part) {
            const Range range = share(patches, part, parts);
            int64_t position[max_rank] = {};
            for (int64_t level = 0, rest = range.begin; rest > 0 && level < depth_; rest /= counts[level++])
                position[level] = rest % counts[level] * extent[level];
            for (int64_t index = range.begin; index < range.end; ++index) {
                Patch patch;
                patch.rows = std::min(extent[row_level_], rows.size - position[row_level_]);
                patch.cols = std::min(extent[0], cols.size - position[0]);
                for (int i = 0; i < count_; ++i) {
                    int64_t offset = 0;
                    for (int level = 0; level < depth_; ++level) offset += position[level] * loops_[level].steps[i];
                    const View& view = *views_[i];
                    patch.operands[i] = {view.data + offset * size_of(view.dtype), rows.steps[i], cols.steps[i],
                                         view.dtype};
                }
                if (prefetching) prefetch_next(patch, count_);
                f(patch);
                for (int level = 0; level < depth_ && (position[level] += extent[level]) >= loops_[level].size; ++level)
                    position[level] = 0;
            }
            if (streams) finish_streaming();
        });
    }

private:
    struct Loop {
        int64_t size, steps[max_operands];
    };

    const View* views_[max_operands];
    /// Innermost first.
    Loop loops_[max_rank];
    int count_, depth_ = 0, row_level_ = 1;
    bool transposing_ = false;
};

inline bool worth_streaming(const View& result) { return can_stream && result.bytes() >= streamed_bytes; }

/// Writes `from`, broadcast and converted as needed, to `to`. Here alone, an input's strides may be negative.
/// With `streams` the stores go past the caches, if the layout suits that.
[[gnu::noinline]] inline void copy(const View& to, const View& from, bool streams) {
    if (to.numel == 0) return;
    if (to.contiguous && to.numel <= buffer_elements &&
        (from.numel == 1 || (from.contiguous && from.numel == to.numel)))
        return transfer({to.data, 0, 1, to.dtype}, {from.data, 0, from.numel > 1, from.dtype}, 1, to.numel);
    if (to.dtype != from.dtype && !streams && to.shape == from.shape && to.strides == from.strides && to.dense()) {
        return parallel_for(to.numel, grain_elements, [&](Range range) {
            convert(to.data + range.begin * size_of(to.dtype), to.dtype, from.data + range.begin * size_of(from.dtype),
                    from.dtype, range.size());
        });
    }
    const View* const inputs[] = {&from};
    const Walk walk(to, inputs);
    streams = streams && walk.writes_in_runs();
    const auto copy_patch = [streams](const Patch& patch) {
        (streams ? transfer_streamed : transfer)(patch.operands[0], patch.operands[1], patch.rows, patch.cols);
    };
    walk.run(to.dtype != from.dtype && !streams, grain_elements, copy_patch, streams);
}

/// Streaming pays where the stores compete with loads from memory, so not for a fill or a wide broadcast.
[[gnu::noinline]] inline void copy(const View& to, const View& from) {
    if (!worth_streaming(to)) return copy(to, from, false);
    int64_t distinct = 1;
    for (int axis = 0; axis < from.rank(); ++axis) distinct *= from.strides[axis] ? from.shape[axis] : 1;
    copy(to, from, distinct >= to.numel / 8);
}

/// `out` is dense.
inline void fill_zeros(const View& out) {
    parallel_for(out.bytes(), 8 * grain_elements,
                 [&](Range range) { std::memset(out.data + range.begin, 0, range.size()); });
}

/// A view's elements in row-major order and in `dtype`: the view itself if it is so already, else a copy.
class Contiguous {
public:
    [[gnu::noinline]] Contiguous(const View& view, DType dtype)
        : copy_(view.contiguous && view.dtype == dtype ? 0 : view.numel * size_of(dtype)),
          data_(copy_.data() ? copy_.data() : view.data) {
        if (copy_.data()) copy(View(view.shape, dtype, data_), view);
    }
    explicit Contiguous(const View& view) : Contiguous(view, view.dtype) {}
    template <class T>
    T* as() const {
        return reinterpret_cast<T*>(data_);
    }

private:
    Scratch<std::byte> copy_;
    std::byte* data_;
};

} // namespace REEL_ARCH
} // namespace reel::cpu
