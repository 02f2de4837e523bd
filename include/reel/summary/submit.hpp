// When a summary is written, and with which step.
#pragma once

#include <reel/summary/log.hpp>

#include <cmath>

namespace reel::detail::board {

template <class OnDemand>
Log<OnDemand>& log_of(const char* op, const Ref<Channel>& channel) {
    if (!channel) fail(op, "the writer was moved from");
    return static_cast<Log<OnDemand>&>(*channel);
}

REEL_ON_DEMAND int64_t step_in(const char* op, const Tensor& step) {
    if (is_floating(step.dtype()))
        if (const auto value = step.item<double>(); value != std::trunc(value) || !(std::abs(value) < 0x1p63))
            fail(op, "a step is a whole number, not ", value, "; the step comes after the value");
    return step.item<int64_t>();
}

/// Calls `write(log, tag, step, tensors)`.
template <class OnDemand, class Write>
void submit(const char* op, const Target& target, LeanSpan<const Tensor* const> tensors, const Write& write) {
    Log<OnDemand>& log = log_of<OnDemand>(op, target.channel);
    const summary::Step& step = target.step;
    write(log, target.tag,
          step.is_number          ? step.number
          : step.tensor.defined() ? step_in<OnDemand>(op, step.tensor)
                                  : log.step(op),
          tensors);
}

} // namespace reel::detail::board
