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

    /// Number i, for any value type.
    struct Formula {
        template <class V>
        V operator()(V i, V start, V end, V last, V step, V middle) const {
            return where(i < middle, fma(i, step, start), fma(i - last, step, end));
        }
    };

    /// Calls `f` with what the formula takes after i.
    auto with_numbers(const auto& f) const { return f(start_, end_, last_, step_, middle_); }

    Lanes<double> operator()(Lanes<double> i) const {
        return with_numbers([&](auto... numbers) { return Formula()(i, Lanes<double>(numbers)...); });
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
