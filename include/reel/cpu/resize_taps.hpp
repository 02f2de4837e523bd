// Which source pixels make each pixel of a resized axis, and with what weights.
#pragma once

#include <reel/cpu/arch.hpp>

#include <cmath>

namespace reel::cpu {
inline namespace REEL_ARCH {

enum class Filter : std::uint8_t { nearest, nearest_exact, linear, antialiased };

/// `length` source pixels become `resized`. They cover `extent` of the source, which may end inside its last pixel.
struct Stretch {
    int64_t length, resized;
    Filter filter;
    double extent = static_cast<double>(length);

    double scale() const { return extent / static_cast<double>(resized); }
    double radius() const { return filter == Filter::antialiased ? std::max(scale(), 1.0) : 1; }
    double centre(int64_t i) const { return (static_cast<double>(i) + 0.5) * scale(); }

    /// The source pixels with a weight in pixel i. Neither end falls as i rises.
    Range sources(int64_t i) const {
        if (filter >= Filter::linear) {
            const auto begin = static_cast<int64_t>(std::floor(centre(i) - radius() + 0.5));
            const auto end = static_cast<int64_t>(std::ceil(centre(i) + radius() - 0.5));
            return {std::max<int64_t>(begin, 0), std::min(end, length)};
        }
        // In f32, as PyTorch rounds it.
        const float position = (static_cast<float>(i) + (filter == Filter::nearest ? 0.F : 0.5F)) *
                               (static_cast<float>(length) / static_cast<float>(resized));
        const int64_t nearest = std::min(static_cast<int64_t>(position), length - 1);
        return {nearest, nearest + 1};
    }
};

/// A banded matrix: result i is the sum over the sources in `range(i)`, each times its weight.
template <class T>
class Taps {
public:
    /// The `adjoint` is the transposed matrix, which gives the gradient.
    Taps(const Stretch& stretch, bool adjoint)
        : count_(adjoint ? stretch.length : stretch.resized), ranges_(count_), most_(find_ranges(stretch, adjoint)),
          weights_(count_ * most_) {
        const double slope = 1 / stretch.radius();
        for (int64_t i = 0; i < stretch.resized; ++i) {
            const Range sources = adjoint ? stretch.sources(i) : ranges_[i];
            const double centre = stretch.centre(i) - 0.5;
            const auto weight = [&](int64_t j) {
                return sources.size() == 1 ? 1 : 1 - std::abs(static_cast<double>(j) - centre) * slope;
            };
            double total = 0;
            for (int64_t j = sources.begin; j < sources.end; ++j) total += weight(j);
            const double share = 1 / total;
            for (int64_t j = sources.begin; j < sources.end; ++j) {
                const int64_t result = adjoint ? j : i, source = adjoint ? i : j;
                weights_[result * most_ + source - ranges_[result].begin] = static_cast<T>(weight(j) * share);
            }
        }
    }

    Range range(int64_t i) const { return ranges_[i]; }
    const T* weights(int64_t i) const { return weights_.data() + i * most_; }

private:
    /// Gives the size of the largest.
    int64_t find_ranges(const Stretch& stretch, bool adjoint) const {
        std::fill_n(ranges_.data(), count_, Range{0, 0});
        for (int64_t i = 0; i < stretch.resized; ++i) {
            const Range sources = stretch.sources(i);
            if (!adjoint) ranges_[i] = sources;
            for (int64_t j = sources.begin; adjoint && j < sources.end; ++j)
                ranges_[j] = {ranges_[j].size() ? ranges_[j].begin : i, i + 1};
        }
        int64_t most = 1;
        for (int64_t i = 0; i < count_; ++i) most = std::max(most, ranges_[i].size());
        return most;
    }

    int64_t count_;
    Scratch<Range> ranges_;
    int64_t most_;
    Scratch<T> weights_;
};

} // namespace REEL_ARCH
} // namespace reel::cpu
