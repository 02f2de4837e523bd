// Softmax and its relatives. A row is shifted by its maximum, so nothing overflows.
#pragma once

#include <reel/cpu/reduce.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// Quicker than Max, since it may lose a NaN; here the sum of the exponentials finds it.
struct LooseMax : Max {
    template <class T>
    REEL_INLINE static Lanes<T> combine(Lanes<T> a, Lanes<T> b) {
        return xsimd::max(a.batch, b.batch);
    }
};

/// A row's maximum, and the sum of exp(x - maximum).
template <class T>
struct RowScale {
    T top;
    /// With `exps`, which holds each exp(x - maximum), the sum; without, its logarithm.
    T total;
    const T* exps;
};

/// Calls `f(row, RowScale)` for each row of contiguous `x`. `spare`, if not null, has the size of `x` and asks for the
/// exponentials. Rows go through one stage at a time in groups, so that the processor can overlap short ones, each of
/// which is one long chain of dependent instructions.
template <class T>
void for_scaled_rows(const T* x, int64_t rows, int64_t cols, T* spare, FunctionRef<int64_t, RowScale<T>> f) {
    using V = Lanes<T>;
    constexpr int64_t most_rows = 32, chunk = 64 * V::size; // two levels of sums keep a long row accurate
    const int64_t padded = round_up(cols, V::size), group = std::clamp<int64_t>(buffer_elements / padded, 1, most_rows);
    parallel_for(rows, grain_elements / (4 * cols + 64), [&](Range range) {
        const FlushDenormals flush; // a confident model would feed them to every matmul behind it
        T tops[most_rows], totals[most_rows], buffer[buffer_elements];
        for (int64_t first = range.begin; first < range.end; first += group) {
            const int64_t count = std::min(group, range.end - first);
            // Reading a short row back from where its neighbour was just written would stall.
            T* const exps = !spare ? nullptr : group > 1 ? buffer : spare + first * cols;
            for (int64_t r = 0; r < count; ++r) tops[r] = reduce_run<LooseMax>(x + (first + r) * cols, cols).first();
            for (int64_t r = 0; r < count; ++r) {
                V total = 0;
                for (int64_t start = 0; start < cols; start += chunk) {
                    V part = 0;
                    for (int64_t i = start; i < std::min(cols, start + chunk); i += V::size) {
                        const V e =
                            exp_of_negative(V::load(x + (first + r) * cols + i, cols - i, Max::identity<T>) - tops[r]);
                        if (exps) e.store(exps + r * padded + i, (group > 1 ? padded : cols) - i);
                        part = part + e;
                    }
                    total = total + part;
                }
                totals[r] = across<Sum>(total).first();
            }
            for (int64_t r = 0; r < count && !exps; r += V::size) log(V::load(totals + r, count - r)).store(totals + r);
            for (int64_t r = 0; r < count; ++r) f(first + r, {tops[r], totals[r], exps ? exps + r * padded : nullptr});
        }
    });
}

/// Along the last axis.
template <bool logarithm>
void softmax(const View& out, const View& in) {
    const Contiguous input(in);
    const int64_t cols = in.rank() ? in.shape.back() : 1;
    detail::with_floating_type(in.dtype, [&]<class T>(T) {
        using V = Lanes<T>;
        const T* const x = input.as<T>();
        T* const y = out.as<T>();
        for_scaled_rows<T>(x, in.numel / cols, cols, logarithm ? nullptr : y, [&](int64_t row, RowScale<T> scale) {
            const V factor = logarithm ? 0 : 1 / scale.total;
            for (int64_t i = 0; i < cols; i += V::size) {
                const V value = logarithm ? V::load(x + row * cols + i, cols - i) - scale.top - scale.total
                                          : V::load(scale.exps + i, cols - i) * factor;
                value.store(y + row * cols + i, cols - i);
            }
        });
    });
}

} // namespace REEL_ARCH
} // namespace reel::cpu
