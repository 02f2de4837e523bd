// Softmax and its gradient along any axis. Each is a few sweeps over a tile of lines, which stays in cache meanwhile.
#pragma once

#include <reel/cpu/softmax.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// Whole lines, laid out alike in every operand, as in `Fold`.
struct LineTile {
    static constexpr int64_t longest = 16 * buffer_elements;

    int64_t offset, length, lines, step;
    bool dense_lines;

    /// Too long for one vector loop to sum accurately.
    bool is_long() const { return length > (dense_lines ? longest : longest / 16); }

    /// One result for each line.
    void fold(const Reduction& how, void* to, const View& x, void* side = nullptr) const {
        std::byte* const from = x.data + offset * size_of(x.dtype);
        if (!is_long()) return how.first({to, side ? side : to, from, dense_lines, step, length, lines, 0, 0, 0});
        const View sides(lines, x.dtype, static_cast<std::byte*>(side));
        const View in = x.restrided({length, lines}, dense_lines ? Sizes{1, step} : Sizes{step, 1}, offset);
        reduce({how.dtype, how.first, how.later, how.cost, side ? &sides : nullptr},
               View(lines, x.dtype, static_cast<std::byte*>(to)), in, 1);
    }

    /// out = f(a, b, p, q), where p and q have one number for each line.
    template <class T, class F>
    void map(const View& out, const View& a, const View& b, T* p, T* q, F f) const {
        using V = Lanes<T>;
        parallel_for(length, is_long() ? grain_elements / lines : length, [&](Range along) {
            const FlushDenormals flush; // a confident model would feed them to every matmul behind it
            const bool dense = dense_lines;
            const int64_t stride = step, start = offset + along.begin * (dense ? 1 : step);
            const int64_t rows = dense ? lines : along.size(), cols = dense ? along.size() : lines;
            const T *x = a.as<T>() + start, *y = b.as<T>() + start, *const ps = p, *const qs = q;
            T* const to = out.as<T>() + start;
            for (int64_t row = 0; row < rows; ++row)
                for (int64_t col = 0, i = row * stride; col < cols; col += V::size, i += V::size)
                    f(V::load(x + i, cols - col), V::load(y + i, cols - col), dense ? ps[row] : V::load(ps + col),
                      dense ? qs[row] : V::load(qs + col))
                        .store(to + i, cols - col);
        });
    }
};

/// Shares the lines of the dense `x` among threads, up to `buffer_elements` at a time.
[[gnu::noinline]] inline void for_line_tiles(const View& x, int axis, FunctionRef<const LineTile&> f) {
    const Lines lines({&x}, 1U << axis);
    const int64_t length = lines.along().size, neighbours = lines.across().size;
    const bool dense = lines.follow_memory();
    int64_t width = std::clamp<int64_t>(4 * buffer_elements / length, 1, buffer_elements);
    if (!dense) // narrow tiles would fit the cache, but defeat the prefetcher
        width =
            even_width(neighbours, length > buffer_elements ? buffer_elements : std::max<int64_t>(65536 / length, 128));
    const int64_t step = (dense ? lines.across() : lines.along()).steps[0];
    lines.run(length, width, 4,
              [&](const Bundle& bundle) { f({bundle.offsets[0], length, bundle.lines, step, dense}); });
}

/// `x`, or if it is not laid out as `spare` is, that with a copy of it.
inline View aligned_with(const View& spare, const View& x) {
    if (x.strides == spare.strides) return x;
    copy(spare, x);
    return spare;
}

struct ShiftedExp {
    REEL_INLINE static auto value(auto x, auto top, auto) { return exp_of_negative(x - top); }
};

/// `out` is dense.
template <bool logarithm>
void softmax_along(const View& out, const View& in, int axis) {
    const int64_t length = out.rank() ? out.shape[axis] : 1;
    if (length > 4 && length <= LineTile::longest && out.strides[axis] == 1 && in.strides == out.strides) {
        const Shape rows{out.numel / length, length};
        return softmax<logarithm>(View(rows, out.dtype, out.data), View(rows, in.dtype, in.data));
    }
    const View x = aligned_with(out, in);
    detail::with_floating_type(out.dtype, [&]<class T>(T type) {
        using V = Lanes<T>;
        for_line_tiles(out, axis, [&](const LineTile& tile) {
            alignas(64) T tops[buffer_elements], totals[buffer_elements];
            tile.fold(reduction_in<LooseMax, Itself>(type), tops, x);
            tile.fold(reduction_in<Sum, ShiftedExp>(type, nullptr, 4), totals, x, tops);
            for (int64_t i = 0; i < tile.lines; i += V::size) {
                const V total = V::load(totals + i, tile.lines - i, 1);
                (logarithm ? log(total) : 1 / total).store(totals + i);
            }
            // Computing the exponentials again is quicker than reading them back.
            tile.map(out, x, x, tops, totals, [](V value, V, V top, V scale) {
                return logarithm ? value - top - scale : exp_of_negative(value - top) * scale;
            });
        });
    });
}

/// `out` is laid out as the forward result `y` is.
template <bool logarithm>
void softmax_gradient(const View& out, const View& y, const View& upstream, int axis) {
    const Scratch<std::byte> memory(upstream.strides == out.strides ? 0 : out.bytes());
    View spare = out;
    spare.data = memory.data();
    const View g = aligned_with(spare, upstream);
    detail::with_floating_type(out.dtype, [&]<class T>(T type) {
        using V = Lanes<T>;
        for_line_tiles(out, axis, [&](const LineTile& tile) {
            alignas(64) T totals[buffer_elements];
            if constexpr (!logarithm) tile.map(out, g, y, totals, totals, [](V a, V b, V, V) { return a * b; });
            tile.fold(reduction_in<Sum, Itself>(type), totals, logarithm ? g : out);
            tile.map(out, g, y, totals, totals, [](V slope, V value, V total, V) {
                return logarithm ? slope - exp_of_negative(value) * total : value * (slope - total);
            });
        });
    });
}

} // namespace REEL_ARCH
} // namespace reel::cpu
