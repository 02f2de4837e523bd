#pragma once

#include <reel/optim/optimizer.hpp>

#include <limits>

namespace reel::optim {

struct PlateauOptions {
    /// Whether a higher metric is better, as for an accuracy.
    bool maximize = false;
    double factor = 0.1;
    /// How many steps without improvement are borne.
    int64_t patience = 10;
    /// The least change that counts: a share of the best value so far or, if not `relative`, an amount.
    double threshold = 1e-4;
    bool relative = true;
    /// Steps after a reduction that are not counted.
    int64_t cooldown = 0;
    double min_lr = 0;
    /// A smaller reduction is not made.
    double eps = 1e-8;
};

/// Lowers an optimizer's rates when a metric stops improving. The optimizer must outlive it.
class ReduceLROnPlateau {
public:
    explicit ReduceLROnPlateau(Optimizer& optimizer, const PlateauOptions& options = {});

    /// Says whether it lowered a rate. NaN is no improvement.
    bool step(double metric);

    REEL_ON_DEMAND void exchange(StateArchive& archive) {
        archive("best", best_);
        archive.counter("num_bad_epochs", bad_steps_);
        archive("cooldown_counter", cooling_);
    }

private:
    bool improves(double metric) const;

    Optimizer* optimizer_;
    PlateauOptions options_;
    double best_;
    int64_t bad_steps_ = 0, cooling_ = 0;
};

#if REEL_DEFINITIONS
REEL_DEFINE ReduceLROnPlateau::ReduceLROnPlateau(Optimizer& optimizer, const PlateauOptions& options)
    : optimizer_(&optimizer), options_(options),
      best_((options.maximize ? -1 : 1) * std::numeric_limits<double>::infinity()) {
    constexpr const char* name = "ReduceLROnPlateau";
    detail::require_below_one(name, "factor", options.factor);
    detail::non_negative(name, "patience", static_cast<double>(options.patience));
    detail::non_negative(name, "cooldown", static_cast<double>(options.cooldown));
    detail::non_negative(name, "threshold", options.threshold);
    detail::non_negative(name, "min_lr", options.min_lr);
    detail::non_negative(name, "eps", options.eps);
}

REEL_DEFINE bool ReduceLROnPlateau::improves(double metric) const {
    // The size of the best value, so that a negative metric too must get better.
    const double margin = options_.threshold * (options_.relative && !std::isinf(best_) ? std::abs(best_) : 1);
    return options_.maximize ? metric > best_ + margin : metric < best_ - margin;
}

REEL_DEFINE bool ReduceLROnPlateau::step(double metric) {
    detail::refuse_in_trace("ReduceLROnPlateau", "return the metric, and step between calls");
    const bool better = improves(metric);
    if (better) best_ = metric;
    bad_steps_ = better || cooling_ > 0 ? 0 : bad_steps_ + 1;
    if (cooling_ > 0) --cooling_;
    if (bad_steps_ <= options_.patience) return false;

    bad_steps_ = 0;
    cooling_ = options_.cooldown;
    bool lowered = false;
    for (size_t group = 0; group < optimizer_->group_count(); ++group) {
        const double lr = optimizer_->lr(group), lower = std::max(lr * options_.factor, options_.min_lr);
        if (lr - lower <= options_.eps) continue;
        optimizer_->set_lr(lower, group);
        lowered = true;
    }
    return lowered;
}
#endif

} // namespace reel::optim
