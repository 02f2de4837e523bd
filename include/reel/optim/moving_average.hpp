#pragma once

#include <reel/core/effect.hpp>
#include <reel/ops/lerp.hpp>
#include <reel/optim/optimizer.hpp>

namespace reel::optim {

struct MovingAverageOptions {
    /// How much of the average each update keeps. Without one, all updates count alike.
    std::optional<double> decay = 0.999;
};

/// An average of the values that parameters have had, as PyTorch's AveragedModel. The first update starts it;
/// until then it is the parameters themselves.
class MovingAverage {
    struct Entry {
        Variable parameter;
        Tensor value;
    };

public:
    /// While one lives, the parameters hold their averages.
    class [[nodiscard]] Applied {
    public:
        Applied(const Applied&) = delete;
        Applied& operator=(const Applied&) = delete;
        ~Applied() {
            for (const auto& [parameter, value] : before_) parameter.assign(value);
        }

    private:
        friend MovingAverage;
        REEL_ON_DEMAND explicit Applied(const MovingAverage& average) {
            for (const Entry& entry : average.entries_) before_.push_back({entry.parameter, entry.parameter.value()});
            average.copy_to_parameters();
        }

        detail::LeanVector<Entry> before_;
    };

    explicit MovingAverage(const std::vector<Variable>& parameters, const MovingAverageOptions& options = {})
        : decay_(options.decay) {
        if (decay_) detail::fraction("MovingAverage", "decay", *decay_);
        for (const Variable& parameter : detail::distinct(parameters))
            entries_.push_back({parameter, parameter.value()});
    }

    /// Takes in the parameters' current values. Call it after each step.
    REEL_ON_DEMAND void update() {
        if (detail::tracer)
            return detail::run_on_every_call("MovingAverage", updated, &lifeline_, {}, [this](auto) { update(); });
        const double weight = decay_ ? 1 - *decay_ : 1 / static_cast<double>(updates_ + 1);
        for (auto& [parameter, average] : entries_) {
            const Tensor now = parameter.value();
            average = updates_ == 0 ? now : lerp(average.to(now.device()).to(now.dtype()), now, weight);
        }
        ++updates_;
    }

    /// In the order of the parameters, each of which comes once.
    REEL_ON_DEMAND std::vector<Tensor> values() const {
        std::vector<Tensor> averages;
        for (const Entry& entry : entries_) averages.push_back(average_of(entry));
        return averages;
    }
    /// `const auto averaged = average.applied();`, then evaluate or save.
    REEL_ON_DEMAND Applied applied() const { return Applied(*this); }
    /// The same for good.
    REEL_ON_DEMAND void copy_to_parameters() const {
        for (const Entry& entry : entries_) entry.parameter.assign(average_of(entry));
    }

    REEL_ON_DEMAND void exchange(StateArchive& archive) {
        archive.counter("updates", updates_);
        for (size_t i = 0; i < entries_.size(); ++i) {
            auto& [parameter, average] = entries_[i];
            average = archive.like(std::to_string(i), archive.loading() ? parameter.value() : average);
        }
    }

private:
    static constexpr auto updated = detail::Effect::Variables::updated;

    REEL_ON_DEMAND Tensor average_of(const Entry& entry) const {
        if (!detail::tracer) return updates_ == 0 ? entry.parameter.value() : entry.value;
        const Tensor like = entry.parameter.value();
        const auto read = [this, &entry, dtype = like.dtype(), device = like.device()](auto) {
            return contiguous(average_of(entry).to(device).to(dtype));
        };
        return detail::run_on_every_call("MovingAverage", updated, &lifeline_, {}, read, &like.layout());
    }

    detail::LeanVector<Entry> entries_;
    std::optional<double> decay_;
    int64_t updates_ = 0;
    detail::Lifeline lifeline_;
};

} // namespace reel::optim
