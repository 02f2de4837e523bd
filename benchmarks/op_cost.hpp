// The cost of one small op, written once for reel and for libtorch.
#pragma once

#include "timing.hpp"

#include <cstdio>

/// `a` and `b` are plain tensors and `w` is trainable; each has 16 floats.
template <class Tensor, class Parameter>
void report_op_costs(const Tensor& a, const Tensor& b, const Parameter& w) {
    constexpr int chain = 100;
    const double add = timing::per_call(0.5, [&](int64_t) { const Tensor c = a + b; });
    const double tracked = timing::per_call(0.5, [&](int64_t) { const Tensor c = w * a; });
    const double both_ways = timing::per_call(0.5, [&](int64_t) {
        Tensor x = w;
        for (int i = 0; i < chain; ++i) x = x * a;
        sum(x).backward();
    });
    std::printf("{\"add\": %.1f, \"tracked multiply\": %.1f, \"forward and backward\": %.1f}\n", add * 1e9,
                tracked * 1e9, both_ways / chain * 1e9);
}
