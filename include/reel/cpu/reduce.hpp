// Reductions. Each pass shortens an axis by a bounded factor, so sums form a tree: rounding error grows with the
// logarithm of the length, and the result does not depend on the number of threads.
#pragma once

#include <reel/cpu/walk.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// Reduces a contiguous run; the result is in every lane.
template <class Reducer, class T>
REEL_INLINE Lanes<T> reduce_run(const T* x, int64_t count) {
    using V = Lanes<T>;
    const V identity = Reducer::template identity<T>;
    V total = identity;
    int64_t i = 0;
    for (; i + 4 * V::size <= count; i += 4 * V::size) {
        const V low = Reducer::combine(V::load(x + i), V::load(x + i + V::size));
        const V high = Reducer::combine(V::load(x + i + 2 * V::size), V::load(x + i + 3 * V::size));
        total = Reducer::combine(total, Reducer::combine(low, high));
    }
    for (; i < count; i += V::size) total = Reducer::combine(total, V::load(x + i, count - i, identity));
    return across<Reducer>(total);
}

/// Reduces `rows` rows, `step` apart, to one row of `cols` elements.
template <class Reducer, class T>
void reduce_rows(void* to, const void* from, int64_t rows, int64_t cols, int64_t step) {
    using V = Lanes<T>;
    const auto* in = static_cast<const T*>(from);
    auto* out = static_cast<T*>(to);
    if (step == 1) {
        *out = reduce_run<Reducer>(in, rows).first();
        return;
    }
    for (int64_t col = 0; col < cols; col += V::size) {
        const auto load = [&](int64_t row) { return V::load(in + row * step + col, cols - col); };
        V total = rows % 2 ? load(0) : V(Reducer::template identity<T>);
        for (int64_t row = rows % 2; row < rows; row += 2)
            total = Reducer::combine(total, Reducer::combine(load(row), load(row + 1)));
        total.store(out + col, cols - col);
    }
}

using ReduceRows = void (*)(void* to, const void* from, int64_t rows, int64_t cols, int64_t step);

/// Turns short rows into columns a buffer at a time, so that each lane has a row of its own.
inline void reduce_short_rows(ReduceRows reduce, DType dtype, std::byte* out, std::byte* in, int64_t rows,
                              int64_t length) {
    const int64_t element = size_of(dtype), group = buffer_elements / length / 16 * 16;
    parallel_for(rows, grain_elements / 16, [&](Range range) {
        Buffer columns;
        for (int64_t row = range.begin; row < range.end; row += group) {
            const int64_t count = std::min(group, range.end - row);
            transfer(columns.operand(dtype, group), {in + row * length * element, 1, length, dtype}, length, count);
            reduce(out + row * element, columns.bytes, length, count, group);
        }
    });
}

/// Reduces contiguous [outer, length, inner] to [outer, inner].
[[gnu::noinline]] inline void reduce_middle(ReduceRows reduce, DType dtype, std::byte* out, std::byte* in,
                                            int64_t outer, int64_t length, int64_t inner) {
    if (inner == 1 && length <= 16 && outer >= 16) return reduce_short_rows(reduce, dtype, out, in, outer, length);
    constexpr int64_t strip = 1024;
    const int64_t element = size_of(dtype);
    // Long rows are separate streams to the prefetcher, which follows only so many.
    const int64_t chunk = inner == 1 ? 4096 : inner < strip ? 128 : 16;
    const int64_t chunks = ceil_div(length, chunk), strips = ceil_div(inner, strip);
    const Scratch<std::byte> partial(chunks > 1 ? outer * chunks * inner * element : 0);
    std::byte* const to = chunks > 1 ? partial.data() : out;
    const int64_t piece = std::min(length, chunk) * std::min(inner, strip) + 32;
    parallel_for(outer * chunks * strips, grain_elements / piece, [&](Range range) {
        int64_t col = range.begin % strips * strip, slot = range.begin / strips;
        int64_t row = slot % chunks * chunk, first_row = slot / chunks * length;
        for (int64_t i = range.begin; i < range.end; ++i) {
            reduce(to + (slot * inner + col) * element, in + ((first_row + row) * inner + col) * element,
                   std::min(chunk, length - row), std::min(strip, inner - col), inner);
            col += strip;
            if (col < inner) continue;
            col = 0;
            ++slot;
            row += chunk;
            if (row < length) continue;
            row = 0;
            first_row += length;
        }
    });
    if (chunks > 1) reduce_middle(reduce, dtype, out, to, outer, chunks, inner);
}

/// `in` is contiguous; bit i of `axes` marks axis i. Takes the first run of marked axes, then the rest.
[[gnu::noinline]] inline void reduce_marked(ReduceRows reduce, DType dtype, std::byte* out, std::byte* in, Shape shape,
                                            uint32_t axes) {
    const int first = std::countr_zero(axes), last = first + std::countr_one(axes >> first);
    const int64_t outer = shape.product(0, first), length = shape.product(first, last),
                  inner = shape.product(last, shape.rank());
    const uint32_t rest = axes >> last << last;
    const Scratch<std::byte> partial(rest ? outer * inner * size_of(dtype) : 0);
    reduce_middle(reduce, dtype, rest ? partial.data() : out, in, outer, length, inner);
    for (int axis = first; axis < last; ++axis) shape[axis] = 1;
    if (rest) reduce_marked(reduce, dtype, out, partial.data(), shape, rest);
}

/// Reduces the axes of `in` marked in `axes`, in `dtype`. `out` is contiguous, and `in` is not empty.
inline void reduce(ReduceRows loop, DType dtype, const View& out, const View& in, uint32_t axes) {
    if (in.contiguous && in.dtype == dtype && out.dtype == dtype && axes != 0)
        return reduce_marked(loop, dtype, out.data, in.data, in.shape, axes);

    // Take the input in the order of its memory, which saves the copy of a permuted one.
    Sizes out_strides = in.strides;
    for (int64_t axis = in.rank() - 1, step = 1; axis >= 0; --axis) {
        out_strides[axis] = step;
        if (!(axes >> axis & 1)) step *= in.shape[axis];
    }
    const Sizes order = in.memory_order();
    Sizes sizes, steps, kept_sizes, kept_steps;
    uint32_t marked = 0;
    for (int i = order.rank(); i-- > 0;) {
        const int64_t axis = order[i];
        const uint32_t reduced = axes >> axis & 1;
        marked |= reduced << sizes.rank();
        sizes.push_back(in.shape[axis]);
        steps.push_back(in.strides[axis]);
        kept_sizes.push_back(reduced ? 1 : in.shape[axis]);
        kept_steps.push_back(out_strides[axis]);
    }
    const View source = in.restrided(sizes, steps), target = out.restrided(kept_sizes, kept_steps);
    if (marked == 0) return copy(target, source);
    const Scratch<std::byte> result(out.numel * size_of(dtype));
    reduce_marked(loop, dtype, result.data(), Contiguous(source, dtype).as<std::byte>(), sizes, marked);
    copy(target, View(kept_sizes, dtype, result.data()));
}

/// The position of the first maximum, or first NaN, in each of `out.numel` equal runs of `in`.
inline void argmax(const View& out, const View& in) {
    const DType dtype = std::max(in.dtype, i32);
    const Contiguous rows(in, dtype);
    const int64_t length = in.numel / out.numel;
    detail::with_compute_type(dtype, [&]<class T>(T) {
        using V = Lanes<T>;
        parallel_for(out.numel, grain_elements / (2 * length + 32), [&](Range range) {
            for (int64_t row = range.begin; row < range.end; ++row) {
                const T* x = rows.as<T>() + row * length;
                const V top = reduce_run<Max>(x, length);
                int64_t i = 0;
                uint64_t hits = 0;
                for (; hits == 0; i += V::size) {
                    const V values = V::load(x + i, length - i);
                    hits = ((values == top) | isnan(values)).bits.mask();
                }
                out.as<int64_t>()[row] = i - V::size + std::countr_zero(hits);
            }
        });
    });
}

} // namespace REEL_ARCH
} // namespace reel::cpu
