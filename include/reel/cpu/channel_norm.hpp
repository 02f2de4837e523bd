// Batch norm and group norm, each way in one pass for sums and one for the result.
#pragma once

#include <reel/base/channel_norm.hpp>
#include <reel/cpu/channel_passes.hpp>
#include <reel/cpu/lanes/basic.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

using detail::ChannelNorm;

/// Whole groups of one slice, which fill a stretch of memory. Large ones share their rows among the threads.
template <class T>
class NormBlock {
public:
    NormBlock(const ChannelNorm& plan, int64_t group_count, bool threaded)
        : groups(group_count), width(plan.width()), channels(groups * width), plan_(plan),
          parts_(threaded ? parts_for(plan.rows, ceil_div(2 * grain_elements, channels * plan.run)) : 1),
          passes_(channels, plan.run, plan.rows / parts_), pitch_(round_up(2 * channels, 8)), sums_(parts_ * pitch_),
          coefficients_(4 * channels) {}

    const int64_t groups, width, channels;

    T* centres() const { return coefficients_.data(); }
    T* slopes() const { return centres() + channels; }
    T* offsets() const { return centres() + 2 * channels; }
    T* gains() const { return centres() + 3 * channels; }

    /// As those of ChannelPasses.
    template <bool has_g>
    const double* sum(const T* x, const T* g, int64_t rows) const {
        const int parts = rows == plan_.rows ? parts_ : 1;
        for_parts(rows, parts, [&](int part, int64_t at, int64_t count) {
            std::memset(&sums_[part * pitch_], 0, pitch_ * sizeof(double));
            passes_.template sum<has_g>(&sums_[part * pitch_], x + at, has_g ? g + at : g, centres(), count);
        });
        for (int part = 1; part < parts; ++part)
            for (int64_t i = 0; i < 2 * channels; ++i) sums_[i] += sums_[part * pitch_ + i];
        return sums_.data();
    }

    template <bool has_g>
    void map(T* y, const T* x, const T* g) const {
        for_parts(plan_.rows, parts_, [&](int, int64_t at, int64_t count) {
            const int64_t row = channels * plan_.run;
            const int64_t most = plan_.epilogue ? round_up(ceil_div(finished_at_once, row), row < 256 ? 16 : 1) : count;
            for (int64_t rows = 0; count > 0; count -= rows, at += rows * row) {
                rows = std::min(most, count);
                passes_.template map<has_g>(y + at, x + at, has_g ? g + at : g, centres(), channels, rows);
                detail::finish(plan_.epilogue, y + at, rows * row);
            }
        });
    }

    /// Sums of squares lose digits unless they are taken near the mean. The first rows give a guess at it, and if
    /// that turns out poor, the pass is made again.
    void measure(const T* x, T* means, T* variances) const {
        std::memset(centres(), 0, channels * sizeof(T));
        for (int turn = 0; turn < 3; ++turn) {
            const int64_t rows = turn > 0 ? plan_.rows : std::min(plan_.rows, ceil_div(32, width * plan_.run));
            const double* const sums = sum<false>(x, nullptr, rows);
            const double share = 1 / static_cast<double>(rows * width * plan_.run);
            bool near = turn > 0;
            for (int64_t group = 0, first = 0; group < groups; ++group, first += width) {
                double plain = 0, squares = 0;
                for (int64_t c = first; c < first + width; ++c) plain += sums[c], squares += sums[channels + c];
                const double miss = plain * share, variance = std::max(squares * share - miss * miss, 0.0);
                const T mean = means[group] = static_cast<T>(centres()[first] + miss);
                variances[group] = static_cast<T>(variance);
                near = near && !(miss * miss > 4 * (variance + plan_.eps));
                for (int64_t c = first; c < first + width; ++c) centres()[c] = std::isfinite(mean) ? mean : 0;
            }
            if (near) return;
        }
    }

    /// Sets the centres to the means, and the slopes to the inverses of the deviations.
    void standardize(const T* means, const T* variances) const {
        using V = Lanes<T>;
        for_vectors<T>(groups, [&](int64_t i, int64_t n) {
            V::load(means + i, n).store(centres() + i, n);
            rsqrt(V::load(variances + i, n) + plan_.eps).store(slopes() + i, n);
        });
        for (int64_t group = groups; width > 1 && group-- > 0;)
            for (int64_t c = (group + 1) * width; c-- > group * width;)
                centres()[c] = centres()[group], slopes()[c] = slopes()[group];
    }

private:
    /// Elements that stay in the first-level cache for an epilogue.
    static constexpr int64_t finished_at_once = 2048;

    void for_parts(int64_t rows, int parts, FunctionRef<int, int64_t, int64_t> f) const {
        run_parts(parts, [&](int part) {
            const Range own = share(rows, part, parts);
            f(part, own.begin * channels * plan_.run, own.size());
        });
    }

    const ChannelNorm& plan_;
    int parts_;
    ChannelPasses<T> passes_;
    int64_t pitch_;
    Scratch<double> sums_;
    Scratch<T> coefficients_;
};

/// Calls `f(block, start, group)` with each block's first element and first group, both counted over all slices.
template <class T>
void for_norm_blocks(const ChannelNorm& plan, FunctionRef<const NormBlock<T>&, int64_t, int64_t> f) {
    // With one row a group is a stretch of memory, and a large one is best finished while it is in the cache.
    const int64_t groups = plan.rows == 1 && plan.count() >= 2048 ? 1 : plan.groups;
    const int64_t blocks = plan.slices * plan.groups / groups, size = groups * plan.count();
    const bool few = plan.rows > 1 && blocks < get_num_threads();
    parallel_for(blocks, few ? blocks : ceil_div(2 * grain_elements, size), [&](Range range) {
        const NormBlock<T> block(plan, groups, few);
        for (int64_t i = range.begin; i < range.end; ++i) f(block, i * size, i * groups);
    });
}

REEL_ON_DEMAND void update_running(const detail::RunningUpdate& update, const View& means, const View& variances,
                                   int64_t count) {
    double share = update.momentum;
    if (update.batches.numel > 0) {
        // A file may have set the count to anything.
        const int64_t batches = std::min(*update.batches.as<int64_t>(), INT64_MAX - 1) + 1;
        *update.new_batches.as<int64_t>() = batches;
        if (share < 0) share = 1 / static_cast<double>(batches);
    }
    detail::with_floating_type(means.dtype, [&]<class T>(T) {
        using V = Lanes<T>;
        const auto blend = [share](const View& to, const View& old, const View& fresh, double factor) {
            for_vectors<T>(old.numel, [&](int64_t i, int64_t n) {
                const V kept = V::load(old.as<T>() + i, n) * (1 - share);
                fma(V::load(fresh.as<T>() + i, n), share * factor, kept).store(to.as<T>() + i, n);
            });
        };
        blend(update.new_mean, update.mean, means, 1);
        blend(update.new_variance, update.variance, variances,
              static_cast<double>(count) / static_cast<double>(count - 1));
    });
}

/// Fills `means` and `variances` unless they are fixed. `weight` and `bias` may be empty, and `update` null.
REEL_ON_DEMAND void channel_norm(const View& out, const View& x, const View& weight, const View& bias,
                                 const View& means, const View& variances, const ChannelNorm& plan,
                                 const detail::RunningUpdate* update) {
    detail::with_floating_type(out.dtype, [&]<class T>(T) {
        using V = Lanes<T>;
        for_norm_blocks<T>(plan, [&](const NormBlock<T>& block, int64_t start, int64_t group) {
            if (!plan.fixed) block.measure(x.as<T>() + start, means.as<T>() + group, variances.as<T>() + group);
            block.standardize(means.as<T>() + group, variances.as<T>() + group);
            const int64_t first = group % plan.groups * block.width;
            for_vectors<T>(block.channels, [&](int64_t i, int64_t n) {
                const V factor = weight.numel > 0 ? V::load(weight.as<T>() + first + i, n) : 1;
                (V::load(block.slopes() + i, n) * factor).store(block.slopes() + i, n);
                (bias.numel > 0 ? V::load(bias.as<T>() + first + i, n) : 0).store(block.offsets() + i, n);
            });
            block.template map<false>(out.as<T>() + start, x.as<T>() + start, nullptr);
        });
    });
    if (update) update_running(*update, means, variances, plan.count());
}

/// Any of `weight` and the gradients of weight and bias may be empty.
REEL_ON_DEMAND void channel_norm_gradient(const View& out, const View& upstream, const View& x, const View& weight,
                                          const View& means, const View& variances, const View& of_weight,
                                          const View& of_bias, const ChannelNorm& plan) {
    detail::with_floating_type(out.dtype, [&]<class T>(T) {
        const Scratch<TwoSums<double>> shares(plan.slices * plan.channels);
        const double share = 1 / static_cast<double>(plan.count());
        for_norm_blocks<T>(plan, [&](const NormBlock<T>& block, int64_t start, int64_t group) {
            const T *const input = x.as<T>() + start, *const g = upstream.as<T>() + start;
            const T* const factors = weight.numel > 0 ? weight.as<T>() + group % plan.groups * block.width : nullptr;
            block.standardize(means.as<T>() + group, variances.as<T>() + group);
            const double* const sums = block.template sum<true>(input, g, plan.rows);
            for (int64_t first = 0; first < block.channels; first += block.width) {
                const double scale = block.slopes()[first];
                double plain = 0, along = 0;
                for (int64_t c = first; c < first + block.width; ++c) {
                    const double factor = factors ? factors[c] : 1, normal = sums[block.channels + c] * scale;
                    shares[group * block.width + c] = {normal, sums[c]};
                    block.gains()[c] = static_cast<T>(factor * scale);
                    plain += factor * sums[c];
                    along += factor * normal;
                }
                for (int64_t c = first; c < first + block.width; ++c) {
                    block.slopes()[c] = plan.fixed ? block.gains()[c] : static_cast<T>(-along * share * scale * scale);
                    block.offsets()[c] = plan.fixed ? 0 : static_cast<T>(-plain * share * scale);
                    if (plan.fixed) block.centres()[c] = 0;
                }
            }
            if (plan.fixed)
                block.template map<false>(out.as<T>() + start, g, nullptr);
            else
                block.template map<true>(out.as<T>() + start, input, g);
        });
        for (int64_t at = plan.channels; at < plan.slices * plan.channels; at += plan.channels)
            for (int64_t c = 0; c < plan.channels; ++c)
                shares[c] = {shares[c].first + shares[at + c].first, shares[c].second + shares[at + c].second};
        for (int64_t c = 0; c < of_weight.numel; ++c) of_weight.as<T>()[c] = static_cast<T>(shares[c].first);
        for (int64_t c = 0; c < of_bias.numel; ++c) of_bias.as<T>()[c] = static_cast<T>(shares[c].second);
    });
}

} // namespace REEL_ARCH
} // namespace reel::cpu
