#pragma once

#include <reel/core/tensor.hpp>

namespace reel::detail {

/// C++ that a trace runs on every call, in its place among the ops: an optimizer's step, the draw of a random key.
class Effect : public Counted {
public:
    enum class Variables : std::uint8_t {
        untouched,
        /// It may read variables, buffers and gradients, and change the first two.
        updated,
        /// Users' code, which may change gradients too.
        unknown
    };

    Effect(const char* what, Variables touches, const Lifeline* line = nullptr)
        : name(what), variables(touches), alive(line ? line->watch() : Ref<Bit>()) {}
    Effect(const Effect&) = delete;
    Effect& operator=(const Effect&) = delete;
    virtual ~Effect() = default;

    /// The inputs are real and untracked. The result is undefined, unless the trace was told of one.
    virtual Tensor run(LeanSpan<const Tensor> inputs) const = 0;

    const char* const name;
    const Variables variables;
    /// Null if it points to nothing that it does not own.
    const Ref<Bit> alive;
};

inline void destroy(Effect* effect) noexcept { delete effect; }

/// While tracing: has every call run `f(inputs)` at this place, with the inputs' real values. If `f` points to an
/// object, `line` is that object's. If `f` gives a tensor, that has the layout `result`, and so has the one given here.
template <class F>
auto run_on_every_call(const char* name, Effect::Variables variables, const Lifeline* line,
                       LeanSpan<const Tensor> inputs, F f, const View* result = nullptr) {
    using Result = decltype(f(inputs));
    struct Calling final : Effect {
        F function;

        Calling(const char* what, Variables touches, const Lifeline* watched, F called)
            : Effect(what, touches, watched), function(std::move(called)) {}
        Tensor run(LeanSpan<const Tensor> values) const override {
            if constexpr (std::is_same_v<Result, Tensor>)
                return function(values);
            else
                return function(values), Tensor();
        }
    };
    using Given = std::conditional_t<std::is_same_v<Result, Tensor>, Tensor, void>;
    return static_cast<Given>(
        tracer->add_effect(Ref<Effect>(new Calling(name, variables, line, std::move(f))), inputs, result));
}

} // namespace reel::detail
