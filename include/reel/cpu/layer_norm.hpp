// Layer norm and RMS norm of contiguous rows. Each stage goes through a few rows, which stay in the first-level cache,
// so that the processor has other rows to work on while it waits for one row's sum.
#pragma once

#include <reel/base/epilogue.hpp>
#include <reel/cpu/lanes/basic.hpp>
#include <reel/cpu/run_sums.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// The elements of a weight or bias, or `fill` repeated if it is empty.
template <class T>
class OrFilled {
public:
    OrFilled(const View& given, int64_t length, T fill)
        : own_(given.numel > 0 ? 0 : length), data_(given.numel > 0 ? given.as<T>() : own_.data()) {
        for (int64_t i = 0; own_.data() && i < length; ++i) own_[i] = fill;
    }
    const T* data() const { return data_; }

private:
    Scratch<T> own_;
    const T* data_;
};

inline constexpr int64_t staged_rows = 16;

inline int64_t rows_at_once(int64_t length) { return std::clamp<int64_t>(2048 / length, 1, staged_rows); }

/// `statistics`, if not null, gets each row's mean and the inverse of its deviation.
template <class T>
void normalize_rows(T* y, const T* x, const T* weight, const T* bias, T* statistics, Range rows, int64_t length,
                    double eps, bool centres) {
    using V = Lanes<T>;
    const double share = 1 / static_cast<double>(length);
    for (int64_t first = rows.begin, stage = rows_at_once(length); first < rows.end; first += stage) {
        const int64_t count = std::min(stage, rows.end - first);
        T means[staged_rows] = {}, scales[staged_rows] = {};
        for (int64_t r = 0; centres && r < count; ++r) {
            const T* const row = x + (first + r) * length;
            const auto terms = [=](int64_t i, int64_t n) { return TwoSums<V>{V::load(row + i, n), 0}; };
            means[r] = static_cast<T>(sum_run<T>(length, terms).first * share);
        }
        for (int64_t r = 0; r < count; ++r) {
            const T* const row = x + (first + r) * length;
            const auto terms = [row, mean = V(means[r])](int64_t i, int64_t n) {
                const V centred = load_centred(row + i, n, mean);
                return TwoSums<V>{centred, centred};
            };
            const auto [plain, squares] = sum_run<T>(length, terms);
            const double miss = centres ? plain * share : 0; // the mean's rounding, which a constant row would magnify
            means[r] += static_cast<T>(miss);
            scales[r] = static_cast<T>(std::max(squares * share - miss * miss, 0.0) + eps);
        }
        for (int64_t r = 0; r < count; r += V::size) rsqrt(V::load(scales + r)).store(scales + r);
        for (int64_t r = 0; r < count; ++r) {
            const int64_t start = (first + r) * length;
            const V mean = means[r], scale = scales[r];
            for_vectors<T>(length, [=](int64_t i, int64_t n) {
                const V normal = (V::load(x + start + i, n) - mean) * scale;
                fma(normal, V::load(weight + i, n), V::load(bias + i, n)).store(y + start + i, n);
            });
            if (!statistics) continue;
            statistics[2 * (first + r)] = means[r];
            statistics[2 * (first + r) + 1] = scales[r];
        }
    }
}

/// Adds the rows' shares of the weight's and the bias's gradients to `sums`, which holds one after the other.
template <class T>
void normalize_rows_gradient(T* dx, const T* upstream, const T* x, const T* weight, const T* statistics, T* sums,
                             Range rows, int64_t length, bool centres, const detail::Epilogue* epilogue) {
    using V = Lanes<T>;
    const double share = 1 / static_cast<double>(length);
    for (int64_t first = rows.begin, stage = rows_at_once(length); first < rows.end; first += stage) {
        const int64_t count = std::min(stage, rows.end - first);
        TwoSums<T> means[staged_rows];
        const auto normal = [=](int64_t row, int64_t i, int64_t n) {
            return load_centred(x + row * length + i, n, V(statistics[2 * row])) * statistics[2 * row + 1];
        };
        for (int64_t row = first; row < first + count; ++row) {
            const auto [plain, along] = sum_run<T>(length, [=](int64_t i, int64_t n) {
                return TwoSums<V>{V::load(upstream + row * length + i, n) * V::load(weight + i, n), normal(row, i, n)};
            });
            means[row - first] = {static_cast<T>(centres ? plain * share : 0), static_cast<T>(along * share)};
        }
        for_vectors<T>(length, [&](int64_t i, int64_t n) __attribute__((always_inline)) {
            const V factor = V::load(weight + i, n);
            V of_weight = 0, of_bias = 0;
            for (int64_t row = first; row < first + count; ++row) {
                const V g = V::load(upstream + row * length + i, n), z = normal(row, i, n);
                const auto [plain, along] = means[row - first];
                ((g * factor - plain - z * along) * statistics[2 * row + 1]).store(dx + row * length + i, n);
                of_weight = fma(g, z, of_weight);
                of_bias = of_bias + g;
            }
            (V::load(sums + i, n) + of_weight).store(sums + i, n);
            (V::load(sums + length + i, n) + of_bias).store(sums + length + i, n);
        });
        detail::finish(epilogue, dx + first * length, count * length);
    }
}

/// Any of `weight`, `bias` and `statistics` may be empty.
REEL_ON_DEMAND void layer_norm(const View& out, const View& x, const View& weight, const View& bias,
                               const View& statistics, int64_t length, double eps, bool centres) {
    detail::with_floating_type(out.dtype, [&]<class T>(T) {
        const OrFilled<T> factors(weight, length, 1), offsets(bias, length, 0);
        parallel_for(out.numel / length, ceil_div(grain_elements, length), [&](Range rows) {
            normalize_rows(out.as<T>(), x.as<T>(), factors.data(), offsets.data(),
                           statistics.numel > 0 ? statistics.as<T>() : nullptr, rows, length, eps, centres);
        });
    });
}

/// Any of `weight` and the gradients of weight and bias may be empty.
REEL_ON_DEMAND void layer_norm_gradient(const View& out, const View& upstream, const View& x, const View& weight,
                                        const View& statistics, const View& of_weight, const View& of_bias,
                                        int64_t length, bool centres, const detail::Epilogue* epilogue) {
    detail::with_floating_type(out.dtype, [&]<class T>(T) {
        const OrFilled<T> factors(weight, length, 1);
        const int64_t rows = out.numel / length, pitch = round_up(2 * length, 8);
        const int parts = parts_for(rows, ceil_div(grain_elements, length));
        const Scratch<double> totals(parts * pitch);
        run_parts(parts, [&](int part) {
            const Range own = share(rows, part, parts);
            const Scratch<T> sums(2 * length);
            double* const total = totals.data() + part * pitch;
            std::memset(total, 0, pitch * sizeof(double));
            const int64_t chunk = terms_in_a_lane * rows_at_once(length);
            for (int64_t first = own.begin; first < own.end; first += chunk) {
                std::memset(sums.data(), 0, 2 * length * sizeof(T));
                normalize_rows_gradient(out.as<T>(), upstream.as<T>(), x.as<T>(), factors.data(), statistics.as<T>(),
                                        sums.data(), {first, std::min(first + chunk, own.end)}, length, centres,
                                        epilogue);
                for (int64_t i = 0; i < 2 * length; ++i) total[i] += sums[i];
            }
        });
        for (int part = 1; part < parts; ++part)
            for (int64_t i = 0; i < 2 * length; ++i) totals[i] += totals[part * pitch + i];
        for (int64_t i = 0; i < of_weight.numel; ++i) of_weight.as<T>()[i] = static_cast<T>(totals[i]);
        for (int64_t i = 0; i < of_bias.numel; ++i) of_bias.as<T>()[i] = static_cast<T>(totals[length + i]);
    });
}

} // namespace REEL_ARCH
} // namespace reel::cpu
