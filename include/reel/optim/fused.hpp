// Optimizers whose step is one elementwise rule over a parameter, its gradient and its state.
//
// A rule is a flat struct of `Number`s, which are doubles on the host. `With<Other>` is the same rule over another kind
// of number, `states` counts its state tensors, and `rule(value, gradient, state...)` works on any value type. It never
// branches on its numbers, so that it can also be printed as the source of a kernel.
#pragma once

#include <reel/core/observer.hpp>
#include <reel/optim/optimizer.hpp>

#include <typeinfo>

namespace reel::optim {

/// `Method` has a `name`, its `Options`, `check(options)`, `state_names(options)` and `update(options, group)`. Being a
/// template, an optimizer is compiled only by the programs that use it. `Self` is the class that users name.
template <class Method, class Self>
class Fused : public Optimizer {
public:
    using Options = typename Method::Options;
    struct Group {
        std::vector<Variable> parameters;
        Options options;
    };

    // NOLINTNEXTLINE(bugprone-crtp-constructor-accessibility): `Self` inherits it
    explicit Fused(const std::vector<Variable>& parameters, const Options& options = {}) : Optimizer(Method::name) {
        add_group(parameters, options);
        require_parameters();
    }
    /// `{{body.parameters(), {.lr = 1e-4}}, {head.parameters(), {.lr = 1e-2}}}`
    template <std::same_as<Group> G = Group>
    explicit Fused(const std::vector<G>& groups) : Optimizer(Method::name) {
        for (const Group& group : groups) add_group(group.parameters, group.options);
        require_parameters();
    }

    /// More parameters, with options of their own.
    void add_group(const std::vector<Variable>& parameters, const Options& options) {
        Method::check(options);
        options_.reserve(group_count() + 1);
        if constexpr (requires { options.betas; })
            append_group(parameters, options.lr, options.betas.first);
        else if constexpr (requires { options.momentum; })
            append_group(parameters, options.lr, options.momentum);
        else
            append_group(parameters, options.lr, {});
        options_.push_back(options);
    }

    /// With the options as they were given: `lr()` and `momentum()` tell what those two are now.
    std::vector<Group> groups() const {
        std::vector<Group> all;
        for (size_t group = 0; group < group_count(); ++group) {
            all.push_back({{}, options_[group]});
            for (const detail::Slot& slot : group_at(group).slots) all.back().parameters.push_back(slot.parameter);
        }
        return all;
    }

    void step() override {
        // An override that calls this is being traced itself, and must not run again.
        if (detail::tracer) return trace_step([](Optimizer& self) { static_cast<Fused&>(self).Fused::step(); });
        const detail::Span span(detail::Activity::optimizer, Method::name);
        for (size_t group = 0; group < group_count(); ++group) Method::update(options_[group], group_at(group));
    }

    [[gnu::cold]] void exchange(StateArchive& archive) override {
        Optimizer::exchange(archive);
        for (size_t group = 0, index = 0; group < group_count(); ++group)
            for (detail::Slot& slot : group_at(group).slots)
                exchange_slot(archive, detail::joined("state.", index++, "."), slot, group);
    }

private:
    bool is_stock() const override { return typeid(*this) == typeid(Self); }

    [[gnu::cold]] void exchange_slot(StateArchive& archive, const std::string& prefix, detail::Slot& slot,
                                     size_t group) const {
        archive.counter(prefix + "step", slot.steps);
        const detail::StateNames names = Method::state_names(options_[group]);
        for (size_t i = 0; i < std::size(slot.state) && names.of[i]; ++i) {
            const std::string name = prefix + names.of[i];
            Tensor& state = slot.state[i];
            const bool idle = name.ends_with("momentum_buffer") && momentum(group) == 0;
            if (slot.steps == 0 || (idle && !archive.present(name, state.defined()))) {
                state = {};
            } else if (archive.loading()) {
                state = archive.like(name, slot.parameter.value());
            } else {
                // A momentum that was 0 until now has no buffer yet.
                archive.like(name, state.defined() ? state : zeros_like(slot.parameter.value()));
            }
        }
    }

    detail::LeanVector<Options> options_;
};

} // namespace reel::optim

#if REEL_DEFINITIONS
#include <reel/core/creation.hpp>
#include <reel/core/primitives.hpp>
#include <reel/cpu/update.hpp>
#include <reel/cuda/update.hpp>

namespace reel::detail {

/// Calls `f` with the flag as a constant, which chooses among rules.
template <class F>
void with_flag(bool flag, const F& f) {
    flag ? f(std::true_type{}) : f(std::false_type{});
}

/// 1 to descend, -1 to climb.
inline double direction_of(const auto& options) { return options.maximize ? -1 : 1; }

/// The gradient that a rule follows. Without decay, an infinite value must not make it NaN.
template <class V, class Number>
REEL_INLINE V steered(const V& gradient, const V& value, const Number& direction, const Number& decay) {
    const V turned = direction * gradient;
    return where(V(decay) == 0, turned, turned + decay * value);
}

/// Gives the slot's value and first `states` tensors memory that only it holds, so that they can be overwritten.
REEL_ON_DEMAND void make_writable(Slot& slot, int states, double initial_state) {
    Leaf& leaf = slot.parameter.leaf();
    const Device device = slot.parameter.device();
    if (!leaf.value->exclusive()) leaf.value = copy_as(slot.parameter.value(), leaf.dtype).array();
    for (Tensor& state : LeanSpan(slot.state, states)) {
        if (!state.defined())
            state = full(leaf.shape, initial_state, leaf.dtype, device);
        else if (state.dtype() != leaf.dtype || state.device() != device || !state.array()->exclusive())
            state = copy_as(state.to(device), leaf.dtype);
    }
}

/// All the updates are on `device`.
template <class Rule>
void run_updates_on(Device device, LeanSpan<const cpu::Update<Rule>> updates) {
    REEL_ON_GPU(device, cuda::run_updates<Rule>(device, updates));
    cpu::run_updates<Rule>(updates);
}

/// Applies the rule `rule_for(step)`, with steps counted from 1, to each parameter that is due.
template <class F>
void update_group(Group& group, const F& rule_for, double initial_state = 0) {
    using Rule = decltype(rule_for(1.0));
    for (Slot& slot : group.slots)
        if (slot.is_due()) make_writable(slot, Rule::states, initial_state);
    const Scratch<cpu::Update<Rule>> updates(std::ssize(group.slots));
    size_t count = 0;
    int64_t rule_step = 0;
    Rule rule{};
    Device device;
    const auto flush = [&] {
        if (count > 0) run_updates_on<Rule>(device, {updates.data(), std::exchange(count, 0)});
    };
    // The last layers first: the factors of their pending gradients are still in cache.
    for (size_t index = group.slots.size(); index-- > 0;) {
        Slot& slot = group.slots[index];
        if (!slot.is_due()) continue;
        if (++slot.steps != rule_step) rule = rule_for(static_cast<double>(rule_step = slot.steps));
        Leaf& leaf = slot.parameter.leaf();
        const View& value = leaf.value->view;
        if (value.device != device) flush();
        device = value.device;
        cpu::Update<Rule>& update = updates.data()[count++];
        update = {rule, value.dtype, value.numel, value.data, leaf.gradient->view.data, {}};
        for (int i = 0; i < Rule::states; ++i) update.state[i] = slot.state[i].layout().data;
        if (!leaf.pending) continue;
        const auto update_block = [&](const Finished& block) { cpu::update_block(update, block); };
        // It claims no time, so it runs on the threads that the products use, and the weight stays in their caches.
        const Epilogue epilogue{.run = update_block, .companions = 1 + Rule::states, .streams = true};
        leaf.finish_gradient(&epilogue);
        --count;
    }
    flush();
}

} // namespace reel::detail
#endif
