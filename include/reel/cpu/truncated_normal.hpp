// Normal numbers within bounds, by rejection. Wherever the bounds lie, three proposals in ten or more are accepted.
#pragma once

#include <reel/cpu/random.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

REEL_ON_DEMAND class TruncatedNormal {
public:
    TruncatedNormal(double mean, double deviation, double low, double high) : low_(low), high_(high) {
        const double below = (low - mean) / deviation, above = (high - mean) / deviation;
        const auto beyond = [](double z) { return std::erfc(z / std::numbers::sqrt2) / 2; };
        plain_ = beyond(below) - beyond(above) > 0.3;
        if (plain_) {
            origin_ = mean, scale_ = deviation, least_ = below, most_ = above;
            return;
        }
        // Proposals fall off exponentially from the bound nearer to the mean, and are measured from it, which keeps
        // their digits in a far tail. The rate is Robert's ("Simulation of truncated normal variables", 1995), but no
        // steeper than the density in the middle of the interval.
        const bool mirrored = below + above < 0;
        const double start = mirrored ? -above : below, width = (high - low) / deviation;
        peak_ = std::min(2 / (start + std::hypot(start, 2.0)), width / 2);
        rate_ = std::clamp(start + peak_, 1e-20, 1e300);
        origin_ = mirrored ? high : low;
        scale_ = mirrored ? -deviation : deviation;
        mass_ = -std::expm1(-rate_ * width);
    }

    /// Fills `count` values from the stream `key`.
    void draw(uint64_t key, double* values, int64_t count) const {
        double kept[buffer_elements + run];
        for (int64_t filled = 0, counter = 0; filled < count; counter += 2 * run) {
            double proposals[run];
            plain_ ? propose_normal(key, counter, proposals) : propose_exponential(key, counter, proposals);
            for (const double proposal : proposals) {
                kept[filled] = proposal;
                filled += !std::isnan(proposal);
            }
        }
        for (int64_t i = 0; i < count; i += V::size) {
            const V value = origin_ + scale_ * V::load(kept + i, count - i);
            where(value < low_, low_, where(value > high_, high_, value)).store(values + i, count - i);
        }
    }

private:
    using V = Lanes<double>;
    static constexpr int64_t run = RandomRun::size;
    static constexpr double rejected = std::numeric_limits<double>::quiet_NaN();

    void propose_normal(uint64_t key, int64_t counter, double* proposals) const {
        RandomRun(key, counter).normal(proposals);
        for (int64_t i = 0; i < run; i += V::size) {
            const V z = V::load(proposals + i);
            where((z >= least_) & (z <= most_), z, rejected).store(proposals + i);
        }
    }

    void propose_exponential(uint64_t key, int64_t counter, double* proposals) const {
        double trials[run];
        RandomRun(key, counter).uniform(proposals);
        RandomRun(key, counter + run).uniform(trials);
        for (int64_t i = 0; i < run; i += V::size) {
            const V offset = log1p(V::load(proposals + i) * -mass_) / -rate_, miss = offset - peak_;
            where(V::load(trials + i) < exp_of_negative(miss * miss * -0.5), offset, rejected).store(proposals + i);
        }
    }

    double low_, high_;
    /// A value is `origin_ + scale_ * proposal`.
    double origin_, scale_;
    /// Whether plain normal numbers are proposed, and kept within [least_, most_].
    bool plain_;
    double least_ = 0, most_ = 0;
    /// Of the exponential: its rate, its mass within the bounds, and where it comes closest to the normal density.
    double rate_ = 0, mass_ = 0, peak_ = 0;
};

/// Each block has a stream of its own, since it takes an unknown number of draws.
REEL_ON_DEMAND void fill_truncated_normal(const View& out, uint64_t key, const TruncatedNormal<>& distribution) {
    fill_blocks<double>(out, 8, [&](Range block, double* values) {
        distribution.draw(detail::random_bits(key, block.begin), values, block.size());
    });
}

} // namespace REEL_ARCH
} // namespace reel::cpu
