#pragma once

#include <reel/core/tape.hpp>
#include <reel/core/variable.hpp>
#include <reel/runtime/lean_vector.hpp>

namespace reel::optim {

/// What all optimizers share. A step leaves a parameter that has no gradient alone, and changes no gradient.
class Optimizer {
public:
    Optimizer(const Optimizer&) = default;
    Optimizer(Optimizer&&) = default;
    Optimizer& operator=(const Optimizer&) = default;
    Optimizer& operator=(Optimizer&&) = default;
    virtual ~Optimizer() = default;

    /// reel's overrides are defined in their class: otherwise every header-only program would compile all of them.
    virtual void step() = 0;

    void zero_grad() {
        for (const Slot& slot : slots_) slot.parameter.zero_grad();
    }
    /// zero_grad(), loss.backward() and step().
    void minimize(const Tensor& loss) {
        zero_grad();
        loss.backward();
        step();
    }

    double lr() const { return lr_; }
    void set_lr(double lr) { lr_ = non_negative("lr", lr); }

protected:
    struct Slot {
        Variable parameter;
        /// Running averages, of the parameter's shape.
        Tensor state[2] = {};
        int64_t steps = 0;
    };

    Optimizer(const char* name, const std::vector<Variable>& parameters, double lr);

    double non_negative(const char* option, double value) const;

    /// Applies the rule `rule_for(step)`, with steps counted from 1, to each parameter that has a gradient.
    template <class Rule, class F>
    void update(const F& rule_for);

private:
    /// Gives the slot's value and first `states` tensors memory that only it holds, so that they can be overwritten.
    static void make_writable(Slot& slot, int states);

    const char* name_;
    detail::LeanVector<Slot> slots_;
    double lr_ = 0;
};

} // namespace reel::optim

#if REEL_DEFINITIONS
#include <reel/core/creation.hpp>
#include <reel/core/primitives.hpp>
#include <reel/cpu/update.hpp>

namespace reel::optim {

REEL_DEFINE Optimizer::Optimizer(const char* name, const std::vector<Variable>& parameters, double lr) : name_(name) {
    if (parameters.empty())
        detail::fail(name, "there are no parameters; a module lists only those registered with add()");
    set_lr(lr);
    for (const Variable& parameter : detail::distinct(parameters)) slots_.push_back({parameter});
}

REEL_DEFINE double Optimizer::non_negative(const char* option, double value) const {
    if (!(value >= 0) || std::isinf(value))
        detail::fail(name_, option, " must be finite and not negative, but it is ", value);
    return value;
}

REEL_DEFINE void Optimizer::make_writable(Slot& slot, int states) {
    detail::Leaf& leaf = slot.parameter.leaf();
    if (!leaf.value->exclusive()) leaf.value = detail::copy_as(slot.parameter.value(), leaf.dtype).array();
    for (Tensor& state : std::span(slot.state, states)) {
        if (!state.defined())
            state = zeros(leaf.shape, leaf.dtype);
        else if (state.dtype() != leaf.dtype || !state.array()->exclusive())
            state = detail::copy_as(state, leaf.dtype);
    }
}

template <class Rule, class F>
void Optimizer::update(const F& rule_for) {
    for (Slot& slot : slots_)
        if (slot.parameter.has_grad()) make_writable(slot, Rule::states);
    const detail::Scratch<cpu::Update<Rule>> updates(std::ssize(slots_));
    int64_t count = 0, rule_step = 0;
    Rule rule{};
    for (Slot& slot : slots_) {
        if (!slot.parameter.has_grad()) continue;
        if (++slot.steps != rule_step) rule = rule_for(rule_step = slot.steps);
        const detail::Leaf& leaf = slot.parameter.leaf();
        const detail::View& value = leaf.value->view;
        updates[count] = {rule, value.dtype, value.numel, value.data, leaf.gradient->view.data, {}};
        for (int i = 0; i < Rule::states; ++i) updates[count].state[i] = slot.state[i].layout().data;
        ++count;
    }
    cpu::run_updates<Rule>({updates.data(), static_cast<size_t>(count)});
}

} // namespace reel::optim
#endif
