// Two sums in one pass, which is what norms and their gradients need.
#pragma once

#include <reel/cpu/lanes/across.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

template <class T>
struct TwoSums {
    T first, second;
};

/// So many terms still add up accurately in one lane. Longer sums go on in f64.
inline constexpr int64_t terms_in_a_lane = 32;

/// The sums of `a` and of `a * b` over a run. `factors(i, count)` gives a and b for `count` elements from i on, which
/// may be more than a vector's; `a` is zero in the other lanes.
template <class T, class Factors>
REEL_INLINE TwoSums<double> sum_run(int64_t length, const Factors& factors) {
    using V = Lanes<T>;
    TwoSums<double> total{0, 0};
    for (int64_t i = 0; i < length;) {
        const int64_t end = std::min(length, i + 2 * terms_in_a_lane * V::size);
        TwoSums<V> even{0, 0}, odd{0, 0};
        const auto add = [&](TwoSums<V>& sums, int64_t at, int64_t count) __attribute__((always_inline)) {
            const auto [a, b] = factors(at, count);
            sums = {sums.first + a, fma(a, b, sums.second)};
        };
        for (; i + 2 * V::size <= end; i += 2 * V::size) {
            add(even, i, V::size);
            add(odd, i + V::size, V::size);
        }
        for (; i < end; i += V::size) add(even, i, end - i);
        total.first += across<Sum>(even.first + odd.first).first();
        total.second += across<Sum>(even.second + odd.second).first();
    }
    return total;
}

/// Calls `f(i, count)` for each vector of a run, with a count that the compiler knows for all but the last.
template <class T, class F>
REEL_INLINE void for_vectors(int64_t length, const F& f) {
    constexpr int64_t size = Lanes<T>::size;
    int64_t i = 0;
    for (; i + size <= length; i += size) f(i, size);
    if (i < length) f(i, length - i);
}

/// `x - centre`, and zero in the lanes past `count`.
template <class T>
REEL_INLINE Lanes<T> load_centred(const T* x, int64_t count, Lanes<T> centre) {
    return Lanes<T>::load(x, count, centre) - centre;
}

} // namespace REEL_ARCH
} // namespace reel::cpu
