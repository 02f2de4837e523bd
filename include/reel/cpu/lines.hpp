// The loop planner for work along an axis. It sees views of any strides as a set of lines, and shares bundles of
// neighbouring lines among threads.
#pragma once

#include <reel/cpu/walk.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// The axes longer than 1, innermost in memory first and broadcast ones last.
[[gnu::noinline]] inline Sizes walking_order(const View& view) {
    Sizes order = view.memory_order();
    for (int turns = order.rank(); turns > 0 && view.strides[order[0]] == 0; --turns) {
        const int64_t first = order[0];
        for (int i = 1; i < order.rank(); ++i) order[i - 1] = order[i];
        order.back() = first;
    }
    return order;
}

/// A dense layout whose axes lie in memory in the order of those of `model`.
[[gnu::noinline]] inline View laid_out_like(const View& model, const Sizes& shape, DType dtype) {
    View result(shape, dtype);
    if (model.contiguous) return result;
    int64_t step = 1;
    for (const int64_t axis : walking_order(model)) {
        if (shape[axis] > 1 && result.strides[axis] != step) {
            result.strides[axis] = step;
            result.contiguous = false;
        }
        step *= shape[axis];
    }
    return result;
}

inline constexpr int max_line_views = 3;

/// Elements [start, start + length) of `lines` neighbouring lines, of which the first is line number `line`.
struct Bundle {
    int64_t start, length, line, lines;
    /// In each view, in elements.
    int64_t offsets[max_line_views];
};

class Lines {
public:
    struct Loop {
        int64_t size, steps[max_line_views];
    };

    /// The lines run along the innermost axis marked in `axes`, and on through those that continue it in memory. They
    /// are numbered in the walking order of the first view, to which the others, unless null, broadcast.
    [[gnu::noinline]] Lines(std::initializer_list<const View*> views, uint32_t axes) {
        const View& first = **views.begin();
        others_[0] = along_;
        for (const int64_t axis : walking_order(first)) {
            Loop next{first.shape[axis], {}};
            int64_t* step = next.steps;
            for (const View* view : views)
                *step++ = view ? view->broadcast_stride(static_cast<int>(axis), first.rank()) : 0;
            if (axes >> axis & 1 && extend(along_, next)) {
                taken_ |= 1U << axis;
                follow_memory_ |= across().size == 1;
            } else if (!extend(others_[depth_ - 1], next)) {
                others_[depth_++] = next;
            }
        }
        for (int level = 0; level < depth_; ++level) count_ *= others_[level].size;
    }

    const Loop& along() const { return along_; }
    /// From a line to its neighbours.
    const Loop& across() const { return others_[0]; }
    int64_t count() const { return count_; }
    /// The axes that the lines run along.
    uint32_t taken() const { return taken_; }
    /// Whether a line's elements lie closer together than neighbouring lines do.
    bool follow_memory() const { return follow_memory_; }

    /// A bundle of view i, with a column for each line.
    Operand columns(const Bundle& bundle, int i, const View& view) const {
        return {view.data + bundle.offsets[i] * size_of(view.dtype), along_.steps[i], across().steps[i], view.dtype};
    }

    /// Calls `f` on bundles of up to `width` lines and `chunk` elements of each. `cost` is that of one element.
    [[gnu::noinline]] void run(int64_t chunk, int64_t width, int64_t cost, FunctionRef<const Bundle&> f) const {
        const int64_t chunks = ceil_div(along_.size, chunk), strips = ceil_div(across().size, width);
        const int64_t work = std::min(chunk, along_.size) * std::min(width, across().size) * cost + 32;
        const int64_t inner = follow_memory() ? chunks : strips, middle = follow_memory() ? strips : chunks;
        parallel_for(count_ / across().size * middle * inner, grain_elements / work, [&](Range range) {
            int64_t i = range.begin % inner, j = range.begin / inner % middle, slab = range.begin / inner / middle;
            for (int64_t left = range.size(); left > 0; --left) {
                f(bundle(slab, (follow_memory() ? i : j) * chunk, chunk, (follow_memory() ? j : i) * width, width));
                if (++i < inner) continue;
                i = 0;
                if (++j < middle) continue;
                j = 0;
                ++slab;
            }
        });
    }

private:
    /// Merges `outer` into `loop` if every view steps through the two evenly.
    static bool extend(Loop& loop, const Loop& outer) {
        if (loop.size == 1) {
            loop = outer;
            return true;
        }
        for (int i = 0; i < max_line_views; ++i)
            if (outer.steps[i] != loop.steps[i] * loop.size) return false;
        loop.size *= outer.size;
        return true;
    }

    Bundle bundle(int64_t slab, int64_t start, int64_t chunk, int64_t line, int64_t width) const {
        Bundle result{start,
                      std::min(chunk, along_.size - start),
                      slab * across().size + line,
                      std::min(width, across().size - line),
                      {}};
        const auto advance = [&](const Loop& loop, int64_t count) {
            for (int i = 0; i < max_line_views; ++i) result.offsets[i] += count * loop.steps[i];
        };
        advance(along_, start);
        advance(across(), line);
        for (int level = 1; level + 1 < depth_; slab /= others_[level++].size)
            advance(others_[level], slab % others_[level].size);
        advance(others_[depth_ - 1], slab);
        return result;
    }

    Loop along_{1, {}};
    /// Innermost first.
    Loop others_[max_rank];
    int depth_ = 1;
    uint32_t taken_ = 0;
    int64_t count_ = 1;
    bool follow_memory_ = false;
};

/// Cuts `count` lines into bundles of whole vectors and about equal width: one, or an even number for the threads.
inline int64_t even_width(int64_t count, int64_t most) {
    most = std::min(most, buffer_elements);
    return round_up(count <= most ? count : ceil_div(count, round_up(ceil_div(count, most), 2)), 16);
}

inline Operand transposed(const Operand& x) { return {x.data, x.col_step, x.row_step, x.dtype}; }

} // namespace REEL_ARCH
} // namespace reel::cpu
