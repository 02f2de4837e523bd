// The weighted entry at each label of [batch, classes, positions], and its transpose.
#pragma once

#include <reel/cpu/stream.hpp>
#include <reel/cpu/targets.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// Calls `f(row, offset in scores, factor)` for each of `rows` whose label is not ignored.
template <class T, class F>
REEL_INLINE void for_labelled_scores(const View& scores, const Targets& targets, Range rows, F f) {
    const int64_t positions = scores.shape[2], class_step = scores.strides[1], position_step = scores.strides[2];
    const int64_t sample_step = scores.strides[0], ignored = targets.ignored(), *const labels = targets.labels();
    const auto scale = static_cast<T>(-targets.scale());
    const T* const weights = targets.weights<T>();
    const auto visit = [&](int64_t row, int64_t start) __attribute__((always_inline)) {
        const int64_t label = labels[row];
        if (label != ignored) f(row, start + label * class_step, weights ? weights[label] * scale : scale);
    };
    if (positions == 1) {
        for (int64_t row = rows.begin; row < rows.end; ++row) visit(row, row * sample_step);
        return;
    }
    for (int64_t row = rows.begin, sample = row / positions; row < rows.end; ++sample)
        for (const int64_t first = sample * positions; row < std::min(rows.end, first + positions); ++row)
            visit(row, sample * sample_step + (row - first) * position_step);
}

REEL_ON_DEMAND void nll_loss(const View& out, const View& scores, const Targets& targets) {
    detail::with_floating_type(out.dtype, [&]<class T>(T) {
        parallel_for(out.numel, grain_elements / 8, [&](Range rows) {
            std::memset(out.as<T>() + rows.begin, 0, rows.size() * sizeof(T));
            for_labelled_scores<T>(scores, targets, rows,
                                   [y = out.as<T>(), x = scores.as<T>()](int64_t row, int64_t offset, T factor) {
                                       y[row] = x[offset] * factor;
                                   });
        });
    });
}

REEL_ON_DEMAND void nll_loss_gradient(const View& out, const View& upstream, const Targets& targets) {
    const int64_t positions = out.shape[2], sample_size = out.shape[1] * positions;
    // With many classes the zeros are nearly all the work, and the C library writes one long run of them fastest.
    const bool sparse = out.shape[1] >= 512 && out.bytes() >= streamed_bytes;
    const int64_t group = sparse ? out.shape[0] : ceil_div(4 * buffer_elements, sample_size);
    // A sum hands back one number, repeated.
    const bool repeated = upstream.strides[0] == 0 && (positions == 1 || upstream.strides[1] == 0);
    const Contiguous gradients(repeated ? upstream.restrided({}, {}) : upstream);
    detail::with_floating_type(out.dtype, [&]<class T>(T) {
        const auto put = [y = out.as<T>(), g = gradients.as<T>(), repeated](int64_t row, int64_t offset, T factor) {
            y[offset] = g[repeated ? 0 : row] * factor;
        };
        parallel_for(out.shape[0], 2 * grain_elements / sample_size, [&](Range samples) {
            // In a small group, the entries are written while their zeros are still in the cache.
            for (int64_t first = samples.begin; first < samples.end; first += group) {
                const int64_t last = std::min(samples.end, first + group);
                std::memset(out.as<T>() + first * sample_size, 0, (last - first) * sample_size * sizeof(T));
                for_labelled_scores<T>(out, targets, {first * positions, last * positions}, put);
            }
        });
    });
}

} // namespace REEL_ARCH
} // namespace reel::cpu
