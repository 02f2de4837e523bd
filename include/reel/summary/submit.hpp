// When a summary is written, and with which step: at once, or on every call of the trace that is under way.
#pragma once

#include <reel/core/effect.hpp>
#include <reel/summary/log.hpp>

#include <cmath>

namespace reel::detail::board {

using Tensors = LeanSpan<const Tensor* const>;

template <class OnDemand>
Log<OnDemand>& log_of(const char* op, const Ref<Channel>& channel) {
    if (!channel) fail(op, "the writer was moved from");
    return static_cast<Log<OnDemand>&>(*channel);
}

/// That of the writer if the tensor is undefined.
template <class Log>
int64_t step_in(const char* op, const Tensor& step, Log& log) {
    if (!step.defined()) return log.step(op);
    if (is_floating(step.dtype()))
        if (const auto value = step.item<double>(); value != std::trunc(value) || !(std::abs(value) < 0x1p63))
            fail(op, "a step is a whole number, not ", value, "; the step comes after the value");
    return step.item<int64_t>();
}

template <class OnDemand, size_t count, class Write>
void submit_on_every_call(const char* op, const Target& target, const std::array<const Tensor*, count>& tensors,
                          const Write& write) {
    const Tensor& step = target.step.tensor;
    if (target.step.is_number || (step.defined() && !step.is_traced()))
        fail(op, "a trace would keep this step for all its calls; leave it out and call set_step(step) on the writer "
                 "before each, or make it a tensor argument of the traced function");
    // The step is the last. A node takes only those that are defined.
    std::array<bool, count + 1> defined{};
    LeanVector<Deferred<Tensor, OnDemand>> inputs;
    for (size_t i = 0; i <= count; ++i) {
        const Tensor& x = i < count ? *tensors[i] : step;
        defined[i] = x.defined();
        if (defined[i]) inputs.push_back(x);
    }
    const auto run = [op, defined, write, channel = target.link.channel,
                      tag = std::string(target.tag)](LeanSpan<const Tensor> values) {
        const Tensor absent, *next = values.begin();
        std::array<const Tensor*, count + 1> all{};
        for (size_t i = 0; i <= count; ++i) all[i] = defined[i] ? next++ : &absent;
        Log<OnDemand>& log = log_of<OnDemand>(op, channel);
        if (!log.is_mute) write(log, tag, step_in(op, *all[count], log), Tensors(all.data(), count));
    };
    run_on_every_call(op, Effect::Variables::untouched, &target.link.lifeline, inputs, run);
}

/// Calls `write(log, tag, step, tensors)`, which must own all else that it uses.
template <class OnDemand, class Write, class... Given>
void submit(const char* op, const Target& target, const Write& write, const Given&... given) {
    Log<OnDemand>& log = log_of<OnDemand>(op, target.link.channel);
    const std::array<const Tensor*, sizeof...(Given)> tensors{&given...};
    if (tracer) return submit_on_every_call<OnDemand>(op, target, tensors, write);
    if (log.is_mute) return;
    write(log, target.tag, target.step.is_number ? target.step.number : step_in(op, target.step.tensor, log), tensors);
}

} // namespace reel::detail::board
