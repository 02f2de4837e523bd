// Cross-entropy of rows of logits and their targets, fused with the softmax.
#pragma once

#include <reel/cpu/softmax.hpp>
#include <reel/cpu/targets.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// Writes out the rows that labels stand for. Only higher gradients need it, so it is compiled for size.
[[gnu::cold]] inline void spell_out(const View& out, const Targets& targets) {
    fill_zeros(out);
    const int64_t cols = out.shape.back();
    const auto add = [&](int64_t at, double value) {
        if (out.dtype == f32)
            out.as<float>()[at] += static_cast<float>(value * targets.scale());
        else
            out.as<double>()[at] += value * targets.scale();
    };
    for (int64_t row = 0; row < out.numel / cols; ++row) {
        if (targets.ignores(row)) continue;
        for (int64_t i = 0; targets.spread() > 0 && i < cols; ++i)
            add(row * cols + i, targets.weight(i) * targets.spread());
        add(row * cols + targets.label(row), targets.hot(row));
    }
}

/// The sum of `weights`, each times its `-log_softmax(x)` unless `x` is null.
template <class T>
[[gnu::noinline]] double weigh_row(const T* weights, const T* x, RowScale<T> scale, int64_t cols) {
    using V = Lanes<T>;
    constexpr int64_t chunk = 64 * V::size;
    double total = 0;
    for (int64_t start = 0; start < cols; start += chunk) {
        V part = 0;
        for (int64_t i = start; i < std::min(cols, start + chunk); i += V::size)
            part = part + V::load(weights + i, cols - i) * (x ? scale.top - V::load(x + i, cols - i) + scale.total : 1);
        total += across<Sum>(part).first();
    }
    return total;
}

/// Each row's weighted loss.
inline void cross_entropy(const View& out, const View& logits, const Targets& targets) {
    const int64_t cols = logits.shape.back();
    if (cols == 0) return fill_zeros(out); // every label is ignored, or it would have been refused
    const Contiguous input(logits);
    detail::with_floating_type(logits.dtype, [&]<class T>(T) {
        for_scaled_rows<T>(input.as<T>(), out.numel, cols, nullptr, [&](int64_t row, RowScale<T> scale) {
            const T* const x = input.as<T>() + row * cols;
            double loss = 0;
            if (!targets.ignores(row)) {
                if (targets.labelled()) loss = (scale.top - x[targets.label(row)] + scale.total) * targets.hot(row);
                if (const T* const dense = targets.dense<T>(row))
                    loss += weigh_row(dense, x, scale, cols) * targets.spread();
                loss *= targets.scale();
            }
            out.as<T>()[row] = static_cast<T>(loss);
        });
    });
}

/// The softmax times the sum of the row's target, less that target, times the row's upstream gradient.
inline void cross_entropy_gradient(const View& out, const View& logits, const Targets& targets, const View& upstream) {
    const Contiguous input(logits), row_gradients(upstream);
    const int64_t cols = logits.shape.back();
    detail::with_floating_type(logits.dtype, [&]<class T>(T) {
        using V = Lanes<T>;
        for_scaled_rows<T>(input.as<T>(), upstream.numel, cols, out.as<T>(), [&](int64_t row, RowScale<T> scale) {
            T* const y = out.as<T>() + row * cols;
            if (targets.ignores(row)) return static_cast<void>(std::memset(y, 0, cols * sizeof(T)));
            const T* const dense = targets.dense<T>(row);
            const int64_t label = targets.label(row);
            const V hot = targets.hot(row), spread = dense ? targets.spread() : 0;
            const V mass = dense ? hot + spread * weigh_row<T>(dense, nullptr, scale, cols) : hot;
            const V factor = row_gradients.as<T>()[row] * targets.scale();
            for (int64_t i = 0; i < cols; i += V::size) {
                V target = where(V::positions() == label - i, hot, 0);
                if (dense) target = target + spread * V::load(dense + i, cols - i);
                ((V::load(scale.exps + i, cols - i) / scale.total * mass - target) * factor).store(y + i, cols - i);
            }
        });
    });
}

} // namespace REEL_ARCH
} // namespace reel::cpu
