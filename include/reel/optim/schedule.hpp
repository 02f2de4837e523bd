#pragma once

#include <reel/core/effect.hpp>
#include <reel/optim/curves.hpp>

namespace reel::optim {

/// Sets an optimizer's rates from a curve, at once and at each `step`. The optimizer must outlive it. If something else
/// changes a rate, the curve's peak is scaled with it, so schedules combine.
class Schedule {
public:
    REEL_ON_DEMAND Schedule(Optimizer& optimizer, Curve curve) : optimizer_(&optimizer), curve_(std::move(curve)) {
        if (!curve_) detail::fail("Schedule", "the curve is empty");
        go_to(0);
    }

    /// Call it after the optimizer's step, or after each epoch if the curve counts epochs.
    REEL_ON_DEMAND void step() {
        if (!detail::tracer) return go_to(steps_ + 1);
        detail::run_on_every_call("Schedule", detail::Effect::Variables::untouched, &lifeline_, {},
                                  [this](auto) { go_to(steps_ + 1); });
    }
    int64_t steps() const {
        detail::refuse_in_trace("Schedule::steps", "read it between calls");
        return steps_;
    }

    REEL_ON_DEMAND void exchange(StateArchive& archive) {
        archive.counter("steps", steps_);
        for (size_t group = 0; group < optimizer_->group_count(); ++group) {
            const std::string prefix = detail::joined(group, ".");
            double lr = optimizer_->lr(group);
            archive(prefix + "peak", track(group).peak);
            archive(prefix + "given", track(group).given);
            archive(prefix + "lr", lr);
            optimizer_->set_lr(lr, group);
        }
    }

private:
    struct Track {
        double peak, given;
    };

    /// A group that was added to the optimizer later starts from the rate that it has.
    REEL_ON_DEMAND Track& track(size_t group) {
        if (group == tracks_.size()) tracks_.push_back({optimizer_->lr(group), optimizer_->lr(group)});
        return tracks_[group];
    }

    /// The peak, after something else has changed the rate from `given` to `now`.
    REEL_ON_DEMAND double rescaled(double peak, double given, double now) const {
        if (given > 0) return peak * (now / given);
        if (peak > 0) return peak;
        // A peak that a rate of zero has erased comes back with the rate.
        const double share = curve_(steps_, 1).lr;
        return share > 0 ? now / share : now;
    }

    REEL_ON_DEMAND void go_to(int64_t step) {
        for (size_t group = 0; group < optimizer_->group_count(); ++group) {
            auto& [peak, given] = track(group);
            peak = rescaled(peak, given, optimizer_->lr(group));
            const Rates rates = curve_(step, peak);
            optimizer_->set_lr(rates.lr, group);
            given = rates.lr;
            if (rates.momentum && optimizer_->momentum(group)) optimizer_->set_momentum(*rates.momentum, group);
        }
        steps_ = step;
    }

    Optimizer* optimizer_;
    Curve curve_;
    int64_t steps_ = 0;
    detail::LeanVector<Track> tracks_;
    detail::Lifeline lifeline_;
};

} // namespace reel::optim
