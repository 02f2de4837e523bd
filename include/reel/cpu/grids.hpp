#pragma once

#include <reel/cpu/fill.hpp>
#include <reel/cpu/targets.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// Evenly spaced numbers. Each is measured from the nearer end, so that both ends are exact.
class Spacing {
public:
    Spacing(double start, double end, int64_t count)
        : start_(start), end_(end), last_(static_cast<double>(count - 1)), step_(count > 1 ? (end - start) / last_ : 0),
          middle_(count > 1 ? std::floor((last_ + 1) / 2) : 1) {}

    Lanes<double> operator()(Lanes<double> i) const {
        return where(i < middle_, fma(i, step_, start_), fma(i - last_, step_, end_));
    }

private:
    double start_, end_, last_, step_, middle_;
};

REEL_ON_DEMAND void fill_powers(const View& out, double base, Spacing exponents) {
    const double logarithm = std::log(base);
    // In double, the error of exp(y log x) is far below that of rounding to f32.
    if (out.dtype == f32 && std::isfinite(logarithm) && base != 1)
        fill_by_position<double>(out, 8, [=](Lanes<double> i) { return exp(exponents(i) * logarithm); });
    else
        fill_by_position<double>(out, 8, [=](Lanes<double> i) { return pow(Lanes<double>(base), exponents(i)); });
}

inline void fill_identity(const View& out) {
    if (out.numel == 0) return;
    fill_zeros(out);
    alignas(8) std::byte one[8];
    const int64_t value = 1;
    store_run({{}, out.dtype, one}, 0, &value, i64, 1);
    copy(out.restrided(std::min(out.shape[0], out.shape[1]), out.shape[1] + 1), {{}, out.dtype, one});
}

inline void one_hot(const View& out, const View& labels) {
    const Contiguous numbers(labels, i64);
    const int64_t classes = out.shape.back(), group = ceil_div(buffer_elements, classes);
    parallel_for(labels.numel, 2 * grain_elements / classes, [&](Range range) {
        // The ones are written while their zeros are still in the cache.
        for (int64_t first = range.begin; first < range.end; first += group) {
            const int64_t last = std::min(range.end, first + group);
            std::memset(out.as<int64_t>() + first * classes, 0, (last - first) * classes * sizeof(int64_t));
            for (int64_t row = first; row < last; ++row) {
                const int64_t label = numbers.as<int64_t>()[row];
                require_class("one_hot", label, row, classes);
                out.as<int64_t>()[row * classes + label] = 1;
            }
        }
    });
}

} // namespace REEL_ARCH
} // namespace reel::cpu
