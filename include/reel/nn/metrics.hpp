// Running measures of a model. Every sample counts alike, whatever the size of its batch. The sums stay on the
// tensors' device, and nothing is read until `value` is called.
#pragma once

#include <reel/core/effect.hpp>
#include <reel/core/state_archive.hpp>

namespace reel {
namespace metrics {

struct LabelOptions {
    /// Samples with this label are not counted.
    int64_t ignore_index = -100;
};

} // namespace metrics

namespace detail {

/// A sum that is made by its first term, and so on that term's device.
struct RunningSum {
    Tensor total;
    Lifeline lifeline;

    /// Runs `f(inputs)` now or, in a trace, on every call.
    template <class F>
    void change(std::initializer_list<Tensor> inputs, const F& f) {
        const LeanSpan<const Tensor> list(inputs.begin(), inputs.size());
        tracer ? run_on_every_call("metric", Effect::Variables::untouched, &lifeline, list, f) : f(list);
    }
    REEL_ON_DEMAND void reset() {
        change({}, [this](auto) { total = {}; });
    }

    REEL_ON_DEMAND void exchange(StateArchive& archive, const Shape& shape, DType dtype) {
        archive.over_ranks("total", StateArchive::Spread::summed);
        total = archive.like("total", or_zeros(shape, dtype));
    }
    Tensor or_zeros(const Shape& shape, DType dtype) const {
        refuse_in_trace("a metric's value", "read it between calls");
        return total.defined() ? total : zeros(shape, dtype);
    }
};

void add_to_mean(RunningSum& sum, const Tensor& values, double weight);
/// Counts the misses, the hits, the ignored labels and those that are no class.
void count_hits(RunningSum& counts, const Tensor& scores, const Tensor& labels, int64_t k, int64_t ignored);
/// Counts each pair of label and prediction, then the ignored labels, then the pairs of which one is no class.
void count_pairs(RunningSum& counts, const Tensor& predictions, const Tensor& labels, int64_t classes, int64_t ignored);

inline void require_no_strays(const char* metric, int64_t strays) {
    if (strays > 0)
        fail(metric, strays, " of the samples had a class that is negative or not below the number of classes");
}

} // namespace detail

namespace metrics {

class Mean {
public:
    /// One value for each sample.
    REEL_ON_DEMAND void update(const Tensor& values) {
        if (values.rank() == 0) detail::fail("Mean", "a batch's mean needs its weight: update(loss, batch_size)");
        add(values, 1, static_cast<double>(values.numel()));
    }
    /// The mean of a batch of `samples`.
    REEL_ON_DEMAND void update(const Tensor& batch_mean, double samples) {
        if (batch_mean.numel() != 1) detail::fail("Mean", "a batch's mean is one number, not ", batch_mean.shape());
        if (!(samples >= 0)) detail::fail("Mean", "the weight must not be negative, but it is ", samples);
        if (samples > 0) add(batch_mean, samples, samples);
    }
    /// NaN if there were no samples.
    REEL_ON_DEMAND double value() const { return sum_.or_zeros({}, f64).item<double>() / weight_; }
    REEL_ON_DEMAND void reset() {
        sum_.change({}, [this](auto) {
            sum_.total = {};
            weight_ = 0;
        });
    }

    REEL_ON_DEMAND void exchange(StateArchive& archive) {
        sum_.exchange(archive, {}, f64);
        archive.over_ranks("weight", StateArchive::Spread::summed);
        archive("weight", weight_);
    }

private:
    REEL_ON_DEMAND void add(const Tensor& values, double factor, double weight) {
        sum_.change({values}, [=, this](auto given) {
            detail::add_to_mean(sum_, given[0], factor);
            weight_ += weight;
        });
    }

    detail::RunningSum sum_;
    double weight_ = 0;
};

/// The share of samples whose label is among the `k` highest scores. Of equal scores, the lower class is higher.
class Accuracy {
public:
    Accuracy() = default;
    explicit Accuracy(int64_t k, LabelOptions options = {}) : k_(k), options_(options) {
        if (k < 1) detail::fail("Accuracy", "k must be positive, but it is ", k);
    }

    /// Scores of [batch, classes, ...] and labels of [batch, ...], as for `cross_entropy`.
    REEL_ON_DEMAND void update(const Tensor& scores, const Tensor& labels) {
        counts_.change({scores, labels}, [this](auto given) {
            detail::count_hits(counts_, given[0], given[1], k_, options_.ignore_index);
        });
    }
    /// NaN if there were no samples. An error if a label was no class.
    REEL_ON_DEMAND double value() const {
        const auto counts = counts_.or_zeros(4, i64).to_vector<int64_t>();
        detail::require_no_strays("Accuracy", counts[3]);
        return static_cast<double>(counts[1]) / static_cast<double>(counts[0] + counts[1]);
    }
    REEL_ON_DEMAND void reset() { counts_.reset(); }

    REEL_ON_DEMAND void exchange(StateArchive& archive) { counts_.exchange(archive, 4, i64); }

private:
    detail::RunningSum counts_;
    int64_t k_ = 1;
    LabelOptions options_;
};

class ConfusionMatrix {
public:
    explicit ConfusionMatrix(int64_t classes, LabelOptions options = {}) : classes_(classes), options_(options) {
        if (classes < 1 || classes > INT32_MAX)
            detail::fail("ConfusionMatrix", "there cannot be ", classes, " classes");
    }

    /// Scores as for Accuracy, or predicted classes of the labels' shape.
    REEL_ON_DEMAND void update(const Tensor& predictions, const Tensor& labels) {
        counts_.change({predictions, labels}, [this](auto given) {
            detail::count_pairs(counts_, given[0], given[1], classes_, options_.ignore_index);
        });
    }
    /// Counts in i64, on the CPU: a row for each label, and a column for each prediction.
    REEL_ON_DEMAND Tensor value() const {
        auto counts = counts_.or_zeros(bins(), i64).to_vector<int64_t>();
        detail::require_no_strays("ConfusionMatrix", counts.back());
        counts.resize(classes_ * classes_);
        return tensor(counts, {classes_, classes_});
    }
    REEL_ON_DEMAND void reset() { counts_.reset(); }

    REEL_ON_DEMAND void exchange(StateArchive& archive) { counts_.exchange(archive, bins(), i64); }

private:
    int64_t bins() const { return classes_ * classes_ + 2; }

    detail::RunningSum counts_;
    int64_t classes_;
    LabelOptions options_;
};

} // namespace metrics
} // namespace reel

#if REEL_DEFINITIONS
#include <reel/ops/compare.hpp>
#include <reel/ops/logic.hpp>
#include <reel/ops/sort.hpp>

namespace reel::detail {

REEL_ON_DEMAND Tensor as_classes(const char* metric, const Tensor& classes) {
    if (is_floating(classes.dtype())) fail(metric, "classes must be integers, not ", classes.dtype());
    return classes.to(i64);
}

REEL_ON_DEMAND void require_scores(const char* metric, const Tensor& scores, const Tensor& labels) {
    if (scores.rank() < 2 || scores.shape().erased(1) != labels.shape() || scores.size(1) < 2)
        fail(metric,
             "needs scores of [batch, classes, ...] for two classes or more, and labels of [batch, ...], but they are ",
             scores.shape(), " and ", labels.shape());
}

/// Adds one to each of `bins`. The last two of `size` take the labels that are ignored, and those that are no class.
REEL_ON_DEMAND void count_bins(RunningSum& counts, int64_t size, const Tensor& bins, const Tensor& labels,
                               int64_t classes, int64_t ignored) {
    const Tensor index =
        flatten(where(labels == ignored, size - 2, where((labels >= 0) & (labels < classes), bins, size - 1)));
    const Tensor before = counts.total.defined() ? counts.total.to(bins.device()) : zeros(size, i64, bins.device());
    counts.total = scatter_add(before, 0, index, 1);
}

REEL_BEGIN_OPS(Metrics)
REEL_OP(void) add_to_mean(RunningSum& running, const Tensor& values, double weight) {
    const Tensor term = sum(values.detach().to(f64)) * weight;
    running.total = running.total.defined() ? running.total.to(term.device()) + term : term;
}

REEL_OP(void) count_hits(RunningSum& counts, const Tensor& scores, const Tensor& labels, int64_t k, int64_t ignored) {
    require_scores("Accuracy", scores, labels);
    if (k > scores.size(1)) fail("Accuracy", "k is ", k, ", but there are only ", scores.size(1), " classes");
    const Tensor truth = as_classes("Accuracy", labels);
    const Tensor best = k == 1 ? argmax(scores.detach(), 1, true) : topk(scores.detach(), k, 1).indices;
    count_bins(counts, 4, sum(best == unsqueeze(truth, 1), 1), truth, scores.size(1), ignored);
}

REEL_OP(void) count_pairs(RunningSum& counts, const Tensor& predictions, const Tensor& labels, int64_t classes,
                          int64_t ignored) {
    constexpr const char* name = "ConfusionMatrix";
    const bool scored = predictions.shape() != labels.shape();
    if (scored) require_scores(name, predictions, labels);
    if (scored && predictions.size(1) != classes)
        fail(name, "it has ", classes, " classes, but the scores are ", predictions.shape());
    const Tensor truth = as_classes(name, labels);
    const Tensor guess = scored ? argmax(predictions.detach(), 1) : as_classes(name, predictions);
    const int64_t size = classes * classes + 2;
    count_bins(counts, size, where((guess >= 0) & (guess < classes), truth * classes + guess, size - 1), truth, classes,
               ignored);
}
REEL_END_OPS(Metrics)

} // namespace reel::detail
#endif
