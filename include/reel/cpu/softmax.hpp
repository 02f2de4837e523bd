// Softmax and its relatives along the last axis. A row is shifted by its maximum, so nothing overflows.
#pragma once

#include <reel/cpu/reduce.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// A row's maximum, and the sum of exp(x - maximum), in every lane.
template <class T>
struct RowScale {
    Lanes<T> top, total;
};

/// Also writes each exp(x - maximum) to `exps`, if that is not null.
template <class T>
RowScale<T> scale_of_row(const T* x, int64_t count, T* exps = nullptr) {
    using V = Lanes<T>;
    constexpr int64_t chunk = 64 * V::size; // two levels of sums keep a long row accurate
    const V top = reduce_run<Max>(x, count);
    V total = 0;
    for (int64_t start = 0; start < count; start += chunk) {
        V part = 0;
        for (int64_t i = start; i < std::min(count, start + chunk); i += V::size) {
            const V e = exp_of_negative(V::load(x + i, count - i, Max::identity<T>) - top);
            if (exps) e.store(exps + i, count - i);
            part = part + e;
        }
        total = total + part;
    }
    return {top, across<Sum>(total)};
}

/// Calls `f(range)` on shares of the rows.
template <class F>
void for_rows(int64_t rows, int64_t cols, const F& f) {
    parallel_for(rows, grain_elements / (4 * cols + 128), f);
}

template <bool logarithm>
void softmax(const View& out, const View& in) {
    const Contiguous input(in);
    const int64_t cols = in.rank() ? in.shape.back() : 1;
    detail::with_floating_type(in.dtype, [&]<class T>(T) {
        using V = Lanes<T>;
        for_rows(in.numel / cols, cols, [&](Range range) {
            for (int64_t row = range.begin; row < range.end; ++row) {
                const T* x = input.as<T>() + row * cols;
                T* y = out.as<T>() + row * cols;
                const auto [top, total] = scale_of_row(x, cols, logarithm ? nullptr : y);
                const V scale = logarithm ? std::log(total.first()) : 1 / total.first();
                for (int64_t i = 0; i < cols; i += V::size)
                    (logarithm ? V::load(x + i, cols - i) - top - scale : V::load(y + i, cols - i) * scale)
                        .store(y + i, cols - i);
            }
        });
    });
}

/// The class of each row, checked.
class Labels {
public:
    /// With `mean`, each row that is not ignored weighs one over their number.
    Labels(const View& labels, int64_t classes, int64_t ignored, bool mean) : labels_(labels, i64), ignored_(ignored) {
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

/// Each row's weighted loss.
inline void cross_entropy(const View& out, const View& logits, const Labels& labels) {
    const Contiguous input(logits);
    const int64_t cols = logits.shape.back();
    detail::with_floating_type(logits.dtype, [&]<class T>(T) {
        for_rows(out.numel, cols, [&](Range range) {
            for (int64_t row = range.begin; row < range.end; ++row) {
                T& loss = out.as<T>()[row] = 0;
                if (labels.ignores(row)) continue;
                const T* x = input.as<T>() + row * cols;
                const auto [top, total] = scale_of_row(x, cols);
                loss = static_cast<T>((top.first() - x[labels[row]] + std::log(total.first())) * labels.weight());
            }
        });
    });
}

/// (softmax - one hot) times each row's weight and upstream gradient.
inline void cross_entropy_gradient(const View& out, const View& logits, const Labels& labels, const View& upstream) {
    const Contiguous input(logits), row_gradients(upstream);
    const int64_t cols = logits.shape.back();
    detail::with_floating_type(logits.dtype, [&]<class T>(T) {
        using V = Lanes<T>;
        for_rows(upstream.numel, cols, [&](Range range) {
            const FlushDenormals flush; // a confident model would feed them to every matmul behind it
            for (int64_t row = range.begin; row < range.end; ++row) {
                T* y = out.as<T>() + row * cols;
                if (labels.ignores(row)) {
                    std::fill_n(y, cols, T{0});
                    continue;
                }
                const V total = scale_of_row(input.as<T>() + row * cols, cols, y).total;
                const auto weight = static_cast<T>(row_gradients.as<T>()[row] * labels.weight());
                for (int64_t i = 0; i < cols; i += V::size) {
                    const V hot(V::positions() == labels[row] - i);
                    ((V::load(y + i, cols - i) / total - hot) * weight).store(y + i, cols - i);
                }
            }
        });
    });
}

} // namespace REEL_ARCH
} // namespace reel::cpu
