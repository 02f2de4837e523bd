// Winograd's transforms along one axis. A tile of outputs, the inputs that it reads and the weights each become values
// of a polynomial, between which the convolution is a plain product: six for F(4, 3) and F(2, 5), five for F(4, 2).
#pragma once

#include <reel/cpu/lanes.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {
namespace conv {

/// Along one axis the points are 0, ±low, ±high and infinity. These round half as badly as the usual ±1 and ±2.
inline constexpr float high = std::numbers::sqrt2_v<float>, low = high / 2;

struct FromInputs {
    static constexpr int from = 6, to = 6;
    template <class V>
    REEL_INLINE static void map(const V* d, V* p) {
        const V low_even = fma(d[2], -2, d[4]), low_odd = fma(d[1], -2, d[3]);
        const V high_even = fma(d[2], -0.5, d[4]), high_odd = fma(d[1], -0.5, d[3]);
        p[0] = fma(d[2], -2.5, d[0] + d[4]);
        p[1] = fma(low_odd, low, low_even);
        p[2] = fma(low_odd, -low, low_even);
        p[3] = fma(high_odd, high, high_even);
        p[4] = fma(high_odd, -high, high_even);
        p[5] = fma(d[3], -2.5, d[1] + d[5]);
    }
};

/// `point` to the power of `exponent`. For the weights it is divided by Lagrange's denominator.
constexpr float factor_at(float point, int exponent, bool of_weights) {
    const double square = point == low ? 0.5 : 2;
    double factor = !of_weights ? 1 : point == low ? -2. / 3 : 1. / 6;
    for (; exponent > 1; exponent -= 2) factor *= square;
    return static_cast<float>(exponent ? factor * point : factor);
}

/// Evaluates a polynomial of `terms` coefficients: an odd number of weights, or an even number of outputs.
template <int terms>
struct Evaluate {
    static constexpr int from = terms, to = 6;
    template <class V>
    REEL_INLINE static void map(const V* c, V* p) {
        p[0] = c[0];
        at_both_signs<false>(c, p + 1);
        at_both_signs<true>(c, p + 3);
        p[5] = c[terms - 1];
    }

    template <bool is_high, class V>
    REEL_INLINE static void at_both_signs(const V* c, V* p) {
        constexpr float point = is_high ? high : low, square = factor_at(point, 2, false);
        constexpr float even_factor = factor_at(point, 0, terms % 2), odd_factor = factor_at(point, 1, terms % 2);
        V sums[2] = {c[(terms - 1) / 2 * 2], c[terms / 2 * 2 - 1]};
#pragma GCC unroll 3
        for (int i = terms - 3; i >= 0; --i) sums[i % 2] = fma(sums[i % 2], square, c[i]);
        p[0] = fma(sums[1], odd_factor, sums[0] * even_factor);
        p[1] = fma(sums[1], -odd_factor, sums[0] * even_factor);
    }
};

/// Its transpose, which gives outputs or the gradient of weights.
template <int terms>
struct Collect {
    static constexpr int from = 6, to = terms;
    template <int i = 0, class V>
    REEL_INLINE static void map(const V* p, V* c) {
        constexpr float low_factor = factor_at(low, i, terms % 2), high_factor = factor_at(high, i, terms % 2);
        const V lows = i % 2 ? p[1] - p[2] : p[1] + p[2], highs = i % 2 ? p[3] - p[4] : p[3] + p[4];
        const V rest = i == 0 || i + 1 == terms ? fma(highs, high_factor, p[i == 0 ? 0 : 5]) : highs * high_factor;
        c[i] = fma(lows, low_factor, rest);
        if constexpr (i + 1 < terms) map<i + 1>(p, c);
    }
};

/// F(4, 2) does without the point -high.
struct FromFiveInputs {
    static constexpr int from = 5, to = 5;
    template <class V>
    REEL_INLINE static void map(const V* d, V* p) {
        V e[4];
#pragma GCC unroll 4
        for (int i = 0; i < 4; ++i) e[i] = fma(d[i], -high, d[i + 1]);
        p[0] = fma(e[0], -0.5, e[2]);
        p[1] = fma(e[1], low, e[2]);
        p[2] = fma(e[1], -low, e[2]);
        p[3] = fma(d[1], -0.5, d[3]);
        p[4] = fma(e[1], -0.5, e[3]);
    }
};

/// `Evaluate` at its five points, for two weights or four outputs.
template <int terms>
struct EvaluateAtFive {
    static constexpr int from = terms, to = 5;
    template <class V>
    REEL_INLINE static void map(const V* c, V* p) {
        if constexpr (terms == 2) {
            p[0] = c[0] * high;
            p[1] = fma(c[0], -high, -c[1]);
            p[2] = (c[1] - p[0]) * (1.F / 3);
            p[3] = fma(c[1], 2, p[0]) * (1.F / 3);
        } else {
            V six[6];
            Evaluate<4>::map(c, six);
            p[0] = six[0], p[1] = six[1], p[2] = six[2], p[3] = six[3];
        }
        p[4] = c[terms - 1];
    }
};

template <int terms>
struct CollectFromFive {
    static constexpr int from = 5, to = terms;
    template <class V>
    REEL_INLINE static void map(const V* p, V* c) {
        if constexpr (terms == 2) {
            c[0] = fma(p[3] - p[2], 1.F / 3, p[0] - p[1]) * high;
            c[1] = fma(fma(p[3], 2, p[2]), 1.F / 3, p[4] - p[1]);
        } else {
            const V even = p[1] + p[2], odd = p[1] - p[2];
            c[0] = p[0] + even + p[3];
            c[1] = fma(odd, low, p[3] * high);
            c[2] = fma(even, 0.5, p[3] + p[3]);
            c[3] = fma(odd, low / 2, fma(p[3], 2 * high, p[4]));
        }
    }
};

} // namespace conv
} // namespace REEL_ARCH
} // namespace reel::cpu
