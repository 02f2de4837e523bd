// Cross-entropy and nll_loss, with their sum or mean, in one launch; and their gradients in another.
#pragma once
#ifdef REEL_CUDA

#include <reel/cuda/labels.hpp>
#include <reel/cuda/softmax_lines.hpp>

namespace reel::cuda {

// clang-format off
REEL_SHARED_SOURCE(class_loss_types,
    struct ClassLossArguments {
        Faults faults;
        void *scores, *out, *weights;
        /// The factor of a mean and, for logits, two numbers a row: its maximum, and what its exponentials are scaled by.
        void* saved;
        Elements targets, upstream;
        /// From row to row in the scores, `out`, the targets and `upstream`; from class to class in the first three.
        Walk<4> rows;
        int64_t steps[3];
        LineSharing sharing;
        int64_t classes, ignored;
        double smoothing;
        int labelled, mean;
        /// Null unless the rows are summed. Three numbers for each block, and how many blocks have written theirs.
        double* partial_sums;
        unsigned* finished;
    };
);
// clang-format on

inline constexpr const char* class_target_source = R"cuda(
// As cpu::Targets: `hot` at the label, plus `spread` times the row `dense`, if there is one.
template <class T> struct RowTarget {
    int64_t label = -1, step = 1;
    const T* dense = nullptr;
    double weight = 0, hot = 0, spread = 1;
    bool counts = false;

    INLINE RowTarget(const ClassLossArguments& a, int64_t row, int64_t at, bool reports) {
        if (row >= a.rows.numel) return;
        if (!a.labelled) {
            counts = true, dense = static_cast<const T*>(a.targets.data) + at, step = a.steps[2];
            return;
        }
        label = load<int64_t>(a.targets, at);
        if (label == a.ignored || !is_class(a.faults, label, row, a.classes, reports)) return;
        counts = true;
        weight = a.weights ? static_cast<const T*>(a.weights)[label] : 1;
        hot = weight * (1 - a.smoothing);
        if (a.smoothing > 0) dense = static_cast<const T*>(a.weights), spread = a.smoothing / a.classes;
    }
};
)cuda";

/// Without `logits`, the scores are log-probabilities. If `dense`, the classes are neighbours in the scores and `out`.
inline constexpr Kernel class_loss_kernel{"class_loss",
                                          {walk_types, walk_source, softmax_line_types, softmax_line_source,
                                           label_source, class_loss_types, class_target_source},
                                          R"cuda(
// The block that finishes last adds up those of all, in an order that does not depend on which it is.
INLINE void finish(const ClassLossArguments& a, double (&sums)[3]) {
    __shared__ bool last;
    for (double& sum : sums) sum = across_block(sum, Plus());
    if (gridDim.x > 1) {
        volatile double* const partial = a.partial_sums;
        if (threadIdx.x == 0) {
            for (int k = 0; k < 3; ++k) partial[int64_t(k) * gridDim.x + blockIdx.x] = sums[k];
            __threadfence();
            last = atomicAdd(a.finished, 1u) == gridDim.x - 1;
            __threadfence();
        }
        __syncthreads();
        if (!last) return;
        for (double& sum : sums) sum = 0;
        for (int64_t block = threadIdx.x; block < gridDim.x; block += blockDim.x)
            for (int k = 0; k < 3; ++k) sums[k] += partial[int64_t(k) * gridDim.x + block];
        for (double& sum : sums) sum = across_block(sum, Plus());
    }
    if (threadIdx.x != 0) return;
    const double factor = a.mean && a.labelled && sums[2] > 0 ? 1 / sums[1] : 1;
    *static_cast<T*>(a.out) = T(sums[0] * factor);
    *static_cast<T*>(a.saved) = T(factor);
    *a.finished = 0;
}

INLINE void run(const ClassLossArguments& a) {
    LineShare share(a.sharing, a.rows.numel);
    int64_t at[3];
    locate(a.rows, share.line, at);
    const RowTarget<T> target(a, share.line, at[2], share.first == 0);
    if (!target.counts) share.length = 0;
    const T* const x = static_cast<const T*>(a.scores) + at[0];
    const int64_t step = dense ? 1 : a.steps[0];
    const bool leads = share.first == 0 && target.counts;
    const T at_label = leads && a.labelled ? x[target.label * step] : 0;
    double loss = -at_label * target.hot;
    if constexpr (logits) {
        const LineScale<T> scale(share, x, step);
        const T logarithm = log(scale.total);
        double mass = target.hot;
        loss = a.labelled ? (scale.top - at_label + logarithm) * target.hot : 0;
        if (!a.labelled || a.smoothing > 0) {
            double weighed = 0, weights = 0;
            for (int64_t i = share.first; i < share.length; i += share.batch()) {
                const auto v = share.load(x, step, i, scale.top), w = share.load(target.dense, target.step, i, T(0));
                T part = 0, weight = 0;
                for (int j = 0; j < at_once; ++j) part += w.at[j] * (scale.top - v.at[j] + logarithm), weight += w.at[j];
                weighed += part, weights += weight;
            }
            loss += share.across(weighed, Plus()) * target.spread;
            mass += share.across(weights, Plus()) * target.spread;
        }
        T* const saved = static_cast<T*>(a.saved) + 1 + 2 * share.line;
        if (leads) saved[0] = scale.top, saved[1] = T(mass) / scale.total;
    }
    double sums[3] = {leads ? loss : 0, leads ? target.weight : 0, double(leads)};
    if (a.finished) return finish(a, sums);
    if (share.first == 0 && share.line < a.rows.numel) static_cast<T*>(a.out)[share.line] = T(sums[0]);
    if (thread_number() == 0) *static_cast<T*>(a.saved) = 1;
}
)cuda",
                                          most_line_sharers};

/// The softmax scaled to the sum of the row's target, if there are `logits`, less that target; times the upstream.
inline constexpr Kernel class_loss_gradient_kernel{"class_loss_gradient",
                                                   {walk_types, walk_source, softmax_line_types, softmax_line_source,
                                                    label_source, class_loss_types, class_target_source},
                                                   R"cuda(
INLINE void run(const ClassLossArguments& a) {
    const LineShare share(a.sharing, a.rows.numel);
    if (share.length == 0) return;
    int64_t at[4];
    locate(a.rows, share.line, at);
    const RowTarget<T> target(a, share.line, at[2], false);
    const T *const x = static_cast<const T*>(a.scores) + at[0], *const saved = static_cast<const T*>(a.saved);
    T* const y = static_cast<T*>(a.out) + at[1];
    const int64_t x_step = dense ? 1 : a.steps[0], y_step = dense ? 1 : a.steps[1];
    const T factor = load<T>(a.upstream, at[3]) * saved[0], hot = T(target.hot), spread = T(target.spread);
    T top = 0, scale = 0;
    if (logits && target.counts) top = saved[1 + 2 * share.line], scale = saved[2 + 2 * share.line];
    for (int64_t i = share.first; i < share.length; i += share.batch()) {
        Pack<T, at_once> v = {}, w = {};
        if (logits && target.counts) v = share.load(x, x_step, i, T(0));
        if (target.dense) w = share.load(target.dense, target.step, i, T(0));
        const int to_label = uint64_t(target.label) - i < share.batch() ? int(target.label - i) : -1;
        share.store(y, y_step, i, [&](int j) {
            const bool is_label = j * share.sharers == to_label;
            const T wanted = (is_label ? hot : 0) + spread * w.at[j];
            const T slope = ((logits ? exp(v.at[j] - top) * scale : 0) - wanted) * factor;
            return target.counts && (logits || is_label || target.dense) ? slope : T(0);
        });
    }
}
)cuda",
                                                   most_line_sharers};

/// A count that is zero between kernels.
struct FinishedBlocks : ScratchView {
    explicit FinishedBlocks(Device place) : ScratchView({}, i32, place) {
        // At once, since other threads use it too.
        REEL_DRIVER(cuMemsetD8Async, address_of(data), 0, bytes(), context(place).stream());
    }
};

/// Scores with their classes on the last axis, and their targets as `cpu::Targets` takes them.
struct ClassLoss {
    const char* op;
    const View &scores, &targets;
    const View* weights;
    /// Of `saved_count` elements, which `losses` writes and `gradient` reads.
    const View& saved;
    int64_t ignored;
    double smoothing;
    bool mean, logits;

    static int64_t saved_count(int64_t rows, bool logits) { return 1 + (logits ? 2 * rows : 0); }

    /// Each row's, or if `out` is a scalar, their sum.
    [[gnu::noinline]] void losses(const View& out) const {
        ClassLossArguments a = arguments(out, nullptr, nullptr);
        if (!logits) a.sharing.length = 1;
        const Grid grid = share_lines(a.sharing, a.rows, a.steps[0], !a.labelled || smoothing > 0, out.device);
        const bool sums = out.rank() == 0;
        const ScratchView partial_sums(sums && grid.blocks[0] > 1 ? 3 * grid.blocks[0] : 0, f64, out.device);
        a.partial_sums = partial_sums.as<double>();
        if (sums) a.finished = one_for<FinishedBlocks>(out.device).as<unsigned>();
        class_loss_kernel.launch(out.device, grid, a,
                                 {{"T", out.dtype}, {"logits", logits}, {"dense", logits && a.steps[0] == 1}});
    }

    /// `upstream` broadcasts to the rows, and may be a number on the host.
    [[gnu::noinline]] void gradient(const View& out, const View& upstream) const {
        ClassLossArguments a = arguments(out, &out, &upstream);
        a.upstream = elements_of(upstream, out.dtype);
        const Grid grid = share_lines(a.sharing, a.rows, a.steps[0], false, out.device);
        class_loss_gradient_kernel.launch(
            out.device, grid, a, {{"T", out.dtype}, {"logits", logits}, {"dense", a.steps[0] == 1 && a.steps[1] == 1}});
    }

private:
    ClassLossArguments arguments(const View& out, const View* gradient, const View* upstream) const {
        const int last = scores.rank() - 1;
        ClassLossArguments a{};
        a.faults = faults(out.device, op);
        a.scores = scores.data, a.out = out.data, a.weights = weights ? weights->data : nullptr, a.saved = saved.data;
        a.targets = elements_of(targets);
        a.sharing.length = a.classes = scores.shape[last];
        a.ignored = ignored, a.smoothing = smoothing, a.labelled = !is_floating(targets.dtype), a.mean = mean;

        const View& written = gradient ? *gradient : scores;
        const View score_rows = scores.selected(last, 0), written_rows = written.selected(last, 0);
        const View target_rows = a.labelled ? targets : targets.selected(last, 0);
        const View* const views[] = {&score_rows, &written_rows, &target_rows, upstream};
        Sizes row_major;
        for (int axis = last; axis-- > 0;) row_major.push_back(axis);
        a.rows = walk_over<4>(score_rows.shape, row_major, views);
        a.steps[0] = scores.strides[last], a.steps[1] = written.strides[last];
        a.steps[2] = a.labelled ? 0 : targets.strides[last];
        return a;
    }
};

} // namespace reel::cuda

#endif
