#pragma once

#include <reel/core/tensor.hpp>

namespace reel::detail {

/// While tracing: has every call run `f(inputs)` at this place, with the inputs' real values. If `f` points to an
/// object, `line` is that object's.
template <class F>
void run_on_every_call(const char* name, Effect::Variables variables, const Lifeline* line,
                       LeanSpan<const Tensor> inputs, F f) {
    struct Calling final : Effect {
        F function;

        Calling(const char* what, Variables touches, const Lifeline* watched, F called)
            : Effect(what, touches, watched), function(std::move(called)) {}
        Tensor run(LeanSpan<const Tensor> values) const override {
            function(values);
            return {};
        }
    };
    tracer->add_effect(Ref<Effect>(new Calling(name, variables, line, std::move(f))), inputs, nullptr);
}

} // namespace reel::detail
