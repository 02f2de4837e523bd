// The weighted entry at each label of [batch, classes, positions], and its transpose.
#pragma once

#include <reel/cpu/targets.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// Calls `f(row, offset in scores, factor)` for each label that is not ignored.
template <class F>
void for_labelled_scores(const View& scores, const Targets& targets, const F& f) {
    const int64_t positions = scores.shape[2];
    parallel_for(scores.shape[0] * positions, grain_elements / 4, [&](Range rows) {
        int64_t sample = rows.begin / positions, position = rows.begin % positions;
        for (int64_t row = rows.begin; row < rows.end; ++row) {
            if (!targets.ignores(row))
                f(row,
                  sample * scores.strides[0] + targets.label(row) * scores.strides[1] + position * scores.strides[2],
                  -targets.hot(row) * targets.scale());
            if (++position == positions) position = 0, ++sample;
        }
    });
}

inline void nll_loss(const View& out, const View& scores, const Targets& targets) {
    fill_zeros(out);
    detail::with_floating_type(out.dtype, [&]<class T>(T) {
        for_labelled_scores(scores, targets, [&](int64_t row, int64_t offset, double factor) {
            out.as<T>()[row] = static_cast<T>(scores.as<T>()[offset] * factor);
        });
    });
}

inline void nll_loss_gradient(const View& out, const View& upstream, const Targets& targets) {
    fill_zeros(out);
    const Contiguous gradients(upstream);
    detail::with_floating_type(out.dtype, [&]<class T>(T) {
        for_labelled_scores(out, targets, [&](int64_t row, int64_t offset, double factor) {
            out.as<T>()[offset] = static_cast<T>(gradients.as<T>()[row] * factor);
        });
    });
}

} // namespace REEL_ARCH
} // namespace reel::cpu
