// Rates as functions of the count of steps, for a Schedule. The optimizer's own rate is each curve's peak.
#pragma once

#include <reel/optim/optimizer.hpp>

#include <functional>

namespace reel::optim {

/// What a curve asks of a group at one step.
struct Rates {
    double lr;
    std::optional<double> momentum = {};
};

/// The rates after `step` steps, for a group whose own rate is `peak`.
using Curve = std::function<Rates(int64_t step, double peak)>;

/// Multiplies the rate by `gamma` every `step_size` steps.
[[nodiscard]] Curve step_lr(int64_t step_size, double gamma = 0.1);
/// Half a cosine, down to `eta_min` after `steps` steps. It stays there.
[[nodiscard]] Curve cosine_lr(int64_t steps, double eta_min = 0);
/// The rate times `factor(step)`.
[[nodiscard]] Curve lambda_lr(std::function<double(int64_t)> factor);

struct WarmupOptions {
    /// The first step's share of the rate. By default 1 / (steps + 1), as if the line began at zero a step earlier.
    std::optional<double> start_factor = {};
};

/// A straight rise over `steps` steps. Then `after` begins at its step 0; without one the rate stays.
[[nodiscard]] Curve warmup_lr(int64_t steps, Curve after = {}, const WarmupOptions& options = {});

enum class Anneal : bool { cos, linear };

struct OneCycleOptions {
    /// The share of the steps that rise.
    double pct_start = 0.3;
    Anneal anneal_strategy = Anneal::cos;
    /// The momentum falls to its base while the rate rises, and comes back, in an optimizer that has one.
    bool cycle_momentum = true;
    double base_momentum = 0.85;
    double max_momentum = 0.95;
    /// The peak over the first rate, and the first rate over the last.
    double div_factor = 25;
    double final_div_factor = 1e4;
    /// Falls as it rose, and only then goes to the last rate.
    bool three_phase = false;
};

/// Up to the optimizer's rate and down again (Smith and Topin). It stays at its last rate.
[[nodiscard]] Curve one_cycle_lr(int64_t total_steps, const OneCycleOptions& options = {});

} // namespace reel::optim

#if REEL_DEFINITIONS
#include <numbers>

namespace reel {
namespace detail {

inline void require_steps(const char* curve, const char* option, int64_t steps, int64_t least) {
    if (steps < least) fail(curve, option, " must be at least ", least, ", but it is ", steps);
}

/// The value at `step` on the way from `from` to `to`, which takes `length` steps.
inline double annealed(double from, double to, double step, double length, optim::Anneal way) {
    if (step >= length) return to;
    const double part = step / length;
    return to + (from - to) * (way == optim::Anneal::linear ? 1 - part : (1 + std::cos(std::numbers::pi * part)) / 2);
}

inline optim::Rates one_cycle_rates(double step, double peak, double total, const optim::OneCycleOptions& options) {
    const double first = peak / options.div_factor, high = options.max_momentum;
    const double top = options.pct_start * total - 1;
    // The lines between these corners are the phases.
    struct Corner {
        double step, lr, momentum;
    } const start{0, first, high}, summit{top, peak, options.base_momentum}, foot{2 * top, first, high},
        end{total - 1, first / options.final_div_factor, high};
    const auto between = [&](const Corner& a, const Corner& b) {
        const auto of = [&](double Corner::* field) {
            return annealed(a.*field, b.*field, step - a.step, b.step - a.step, options.anneal_strategy);
        };
        return options.cycle_momentum ? optim::Rates{of(&Corner::lr), of(&Corner::momentum)}
                                      : optim::Rates{of(&Corner::lr)};
    };
    if (step <= summit.step) return between(start, summit);
    if (!options.three_phase) return between(summit, end);
    return step <= foot.step ? between(summit, foot) : between(foot, end);
}

} // namespace detail

namespace optim {

REEL_BEGIN_OPS(Curve)
REEL_OP(Curve) step_lr(int64_t step_size, double gamma) {
    detail::require_steps("step_lr", "step_size", step_size, 1);
    detail::non_negative("step_lr", "gamma", gamma);
    return [=](int64_t step, double peak) {
        const int64_t drops = step / step_size;
        return Rates{peak * std::pow(gamma, static_cast<double>(drops))};
    };
}

REEL_OP(Curve) cosine_lr(int64_t steps, double eta_min) {
    detail::require_steps("cosine_lr", "steps", steps, 1);
    detail::non_negative("cosine_lr", "eta_min", eta_min);
    return [=](int64_t step, double peak) { return Rates{detail::annealed(peak, eta_min, step, steps, Anneal::cos)}; };
}

REEL_OP(Curve) lambda_lr(std::function<double(int64_t)> factor) {
    if (!factor) detail::fail("lambda_lr", "the function is empty");
    return [factor = std::move(factor)](int64_t step, double peak) { return Rates{peak * factor(step)}; };
}

REEL_OP(Curve) warmup_lr(int64_t steps, Curve after, const WarmupOptions& options) {
    detail::require_steps("warmup_lr", "steps", steps, 0);
    const double start =
        detail::fraction("warmup_lr", "start_factor", options.start_factor.value_or(1 / (steps + 1.0)));
    return [=, after = std::move(after)](int64_t step, double peak) {
        Rates rates = after ? after(std::max<int64_t>(step - steps, 0), peak) : Rates{peak};
        rates.lr *= detail::annealed(start, 1, step, steps, Anneal::linear);
        return rates;
    };
}

REEL_OP(Curve) one_cycle_lr(int64_t total_steps, const OneCycleOptions& options) {
    detail::require_steps("one_cycle_lr", "total_steps", total_steps, 1);
    detail::fraction("one_cycle_lr", "pct_start", options.pct_start);
    for (const double momentum : {options.base_momentum, options.max_momentum})
        detail::require_below_one("one_cycle_lr", "a momentum", momentum);
    for (const double divisor : {options.div_factor, options.final_div_factor})
        if (!(divisor > 0)) detail::fail("one_cycle_lr", "a div_factor must be positive, not ", divisor);
    return [=](int64_t step, double peak) { return detail::one_cycle_rates(step, peak, total_steps, options); };
}
REEL_END_OPS(Curve)

} // namespace optim
} // namespace reel
#endif
