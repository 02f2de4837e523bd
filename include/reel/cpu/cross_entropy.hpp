// Cross-entropy of rows of logits and their labels, fused with the softmax.
#pragma once

#include <reel/cpu/softmax.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// The class of each row, checked.
class Labels {
public:
    /// With `mean`, each row that is not ignored weighs one over their number.
    [[gnu::noinline]] Labels(const View& labels, int64_t classes, int64_t ignored, bool mean)
        : labels_(labels, i64), ignored_(ignored) {
        int64_t kept = 0;
        for (int64_t row = 0; row < labels.numel; ++row) {
            const int64_t label = (*this)[row];
            if (label == ignored) continue;
            if (label < 0 || label >= classes)
                detail::fail("cross_entropy", "label ", label, " (at position ", row, ") is out of range for ", classes,
                             " classes");
            ++kept;
        }
        weight_ = mean && kept > 0 ? 1.0 / static_cast<double>(kept) : 1.0;
    }
    int64_t operator[](int64_t row) const { return labels_.as<int64_t>()[row]; }
    bool ignores(int64_t row) const { return (*this)[row] == ignored_; }
    double weight() const { return weight_; }

private:
    Contiguous labels_;
    int64_t ignored_;
    double weight_;
};

inline void weighted_one_hot(const View& out, const Labels& labels) {
    fill_zeros(out);
    const int64_t cols = out.shape.back();
    detail::with_floating_type(out.dtype, [&]<class T>(T) {
        for (int64_t row = 0; row < out.numel / cols; ++row)
            if (!labels.ignores(row)) out.as<T>()[row * cols + labels[row]] = static_cast<T>(labels.weight());
    });
}

/// Each row's weighted loss.
inline void cross_entropy(const View& out, const View& logits, const Labels& labels) {
    const int64_t cols = logits.shape.back();
    if (cols == 0) return fill_zeros(out); // every label is ignored, or it would have been refused
    const Contiguous input(logits);
    detail::with_floating_type(logits.dtype, [&]<class T>(T) {
        const T* const x = input.as<T>();
        for_scaled_rows<T>(x, out.numel, cols, nullptr, [&](int64_t row, RowScale<T> scale) {
            out.as<T>()[row] =
                labels.ignores(row)
                    ? 0
                    : static_cast<T>((scale.top - x[row * cols + labels[row]] + scale.total) * labels.weight());
        });
    });
}

/// (softmax - one hot) times each row's weight and upstream gradient.
inline void cross_entropy_gradient(const View& out, const View& logits, const Labels& labels, const View& upstream) {
    const Contiguous input(logits), row_gradients(upstream);
    const int64_t cols = logits.shape.back();
    detail::with_floating_type(logits.dtype, [&]<class T>(T) {
        using V = Lanes<T>;
        for_scaled_rows<T>(input.as<T>(), upstream.numel, cols, out.as<T>(), [&](int64_t row, RowScale<T> scale) {
            T* const y = out.as<T>() + row * cols;
            const auto weight = static_cast<T>(row_gradients.as<T>()[row] * labels.weight());
            for (int64_t i = 0; i < cols; i += V::size) {
                const V hot(V::positions() == labels[row] - i);
                (labels.ignores(row) ? V(0) : (V::load(scale.exps + i, cols - i) / scale.total - hot) * weight)
                    .store(y + i, cols - i);
            }
        });
    });
}

} // namespace REEL_ARCH
} // namespace reel::cpu
