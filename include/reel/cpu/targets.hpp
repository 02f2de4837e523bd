// What a classifier should have said, checked and weighted for the losses.
#pragma once

#include <reel/cpu/walk.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

inline void require_class(const char* op, int64_t label, int64_t position, int64_t classes) {
    // The message takes copies, so that the caller's loop keeps these in registers.
    if (static_cast<uint64_t>(label) >= static_cast<uint64_t>(classes))
        detail::fail(op, "label ", +label, " (at position ", +position, ") is out of range for ", +classes, " classes");
}

/// Each row's target is `scale()` times the sum of `hot(row)` at its label and `spread()` times its `dense(row)`.
class Targets {
public:
    struct Options {
        int64_t ignored;
        /// Scales the rows so that the weights of their labels sum to one.
        bool mean;
        double smoothing;
    };

    /// `values` are labels, or rows of probabilities, which take no weights and no options. `weights` is null, or
    /// contiguous with one for each class. Smoothing needs weights.
    [[gnu::noinline]] Targets(const char* op, const View& values, const View* weights, int64_t classes, Options options)
        : values_(values, std::max(values.dtype, i64)), labelled_(!is_floating(values.dtype)), weights_(weights),
          classes_(classes), options_(options) {
        if (!labelled_) return;
        const int64_t kept = count_kept(op, values.numel);
        if (!options.mean || kept == 0) return;
        double total = weights ? 0 : static_cast<double>(kept);
        for (int64_t row = 0; weights && row < values.numel; ++row)
            if (!ignores(row)) total += weight(label(row));
        scale_ = 1 / total;
    }

    bool labelled() const { return labelled_; }
    double weight(int64_t label) const {
        if (!weights_) return 1;
        return weights_->dtype == f32 ? weights_->as<float>()[label] : weights_->as<double>()[label];
    }
    template <class T>
    const T* weights() const {
        return weights_ ? weights_->as<T>() : nullptr;
    }
    const int64_t* labels() const { return values_.as<int64_t>(); }
    int64_t ignored() const { return options_.ignored; }
    bool ignores(int64_t row) const { return labelled_ && label(row) == options_.ignored; }
    /// -1 for probabilities.
    int64_t label(int64_t row) const { return labelled_ ? values_.as<int64_t>()[row] : -1; }
    double hot(int64_t row) const { return labelled_ ? weight(label(row)) * (1 - options_.smoothing) : 0; }
    /// Null for plain labels.
    template <class T>
    const T* dense(int64_t row) const {
        return !labelled_ ? values_.as<T>() + row * classes_ : options_.smoothing > 0 ? weights_->as<T>() : nullptr;
    }
    double spread() const { return labelled_ ? options_.smoothing / static_cast<double>(classes_) : 1; }
    double scale() const { return scale_; }

private:
    /// Checks the labels, and counts those that are not ignored.
    int64_t count_kept(const char* op, int64_t rows) const {
        int64_t kept = rows;
        for (int64_t row = 0; row < rows; ++row) {
            if (labels()[row] == options_.ignored)
                --kept;
            else
                require_class(op, labels()[row], row, classes_);
        }
        return kept;
    }

    Contiguous values_;
    bool labelled_;
    const View* weights_;
    int64_t classes_;
    Options options_;
    double scale_ = 1;
};

} // namespace REEL_ARCH
} // namespace reel::cpu
