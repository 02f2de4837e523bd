#pragma once

#include <reel/core/effect.hpp>
#include <reel/core/state_archive.hpp>
#include <reel/core/tape.hpp>
#include <reel/core/variable.hpp>
#include <reel/runtime/lean_vector.hpp>

#include <optional>

namespace reel {
namespace detail {

double non_negative(const char* who, const char* option, double value);

inline void require_below_one(const char* who, const char* option, double value) {
    if (!(value >= 0 && value < 1)) fail(who, option, " must be in [0, 1), not ", value);
}

/// PyTorch's names for a slot's state, in order. Null where there is none.
struct StateNames {
    const char* of[3] = {};
};

/// A parameter, and what an optimizer remembers about it.
struct Slot {
    Variable parameter;
    /// Running averages, of the parameter's shape. Undefined until a step needs them.
    Tensor state[3] = {};
    int64_t steps = 0;

    bool is_due() const { return parameter.has_grad() && !parameter.is_frozen(); }
};

/// Parameters that share their options, and the two of those that can change.
struct Group {
    LeanVector<Slot> slots;
    double lr;
    std::optional<double> momentum;

    [[gnu::cold]] void exchange(StateArchive& archive) {
        archive.expect("size", slots.size());
        archive("lr", lr);
        non_negative("optimizer", "lr", lr);
        if (!momentum) return;
        archive("momentum", *momentum);
        non_negative("optimizer", "momentum", *momentum);
    }
};

struct OptimizerStep;

} // namespace detail

namespace optim {

/// What all optimizers share. A step leaves a parameter that is frozen or has no gradient alone, and changes no
/// gradient.
class Optimizer {
public:
    Optimizer(const Optimizer&) = default;
    Optimizer(Optimizer&&) = default;
    Optimizer& operator=(const Optimizer&) = default;
    Optimizer& operator=(Optimizer&&) = default;
    virtual ~Optimizer() = default;

    virtual void step() = 0;

    void zero_grad() {
        for (const detail::Group& group : groups_)
            for (const detail::Slot& slot : group.slots) slot.parameter.zero_grad();
    }
    /// zero_grad(), loss.backward() and step().
    void minimize(const Tensor& loss) {
        zero_grad();
        loss.backward();
        if (!step_is_traced()) step();
    }

    /// Those of all groups, each once.
    std::vector<Variable> parameters() const;
    /// Groups are numbered from 0, in the order in which they were given.
    size_t group_count() const { return groups_.size(); }

    double lr(size_t group = 0) const { return untraced_group("lr", group).lr; }
    void set_lr(double lr, size_t group) { untraced_group("set_lr", group).lr = detail::non_negative(name_, "lr", lr); }
    /// For every group.
    void set_lr(double lr) {
        for (size_t group = 0; group < group_count(); ++group) set_lr(lr, group);
    }
    /// The option of that name, or Adam's first beta. Empty if the optimizer has neither.
    std::optional<double> momentum(size_t group = 0) const { return untraced_group("momentum", group).momentum; }
    /// It must be in [0, 1).
    void set_momentum(double momentum, size_t group = 0);

    /// For checkpoints: each group's rate and momentum. An optimizer that has more state adds it.
    [[gnu::cold]] virtual void exchange(StateArchive& archive) {
        archive.expect("kind", std::string(name_));
        for (size_t i = 0; i < group_count(); ++i) archive(detail::joined("param_groups.", i), groups_[i]);
    }

protected:
    explicit Optimizer(const char* name) : name_(name) {}
    Optimizer(const char* name, const std::vector<Variable>& parameters, double lr) : name_(name) {
        append_group(parameters, lr, {});
        require_parameters();
    }

    void append_group(const std::vector<Variable>& parameters, double lr, std::optional<double> momentum);
    void require_parameters() const;
    detail::Group& group_at(size_t group) const;
    /// In a trace, has every call run `step()` here, and returns true. Start a `step()` of your own with it.
    bool step_is_traced();
    /// The same for `take`, which changes no gradient.
    void trace_step(void (*take)(Optimizer&));

private:
    friend struct detail::OptimizerStep;
    detail::Group& untraced_group(const char* what, size_t group) const;
    /// Whether `step()` is surely the library's.
    virtual bool is_stock() const { return false; }

    const char* name_;
    detail::Lifeline lifeline_;
    detail::LeanVector<detail::Group> groups_;
};

} // namespace optim

/// It reads the rate, the momentum and the step counts when it runs.
struct detail::OptimizerStep final : Effect {
    optim::Optimizer& optimizer;
    /// If not null, what runs in the place of its `step()`.
    void (*const take)(optim::Optimizer&);
    /// In a loaded graph, what holds the optimizer.
    Ref<Array> owner;

    explicit OptimizerStep(optim::Optimizer& stepped, void (*own)(optim::Optimizer&) = nullptr)
        : Effect(stepped.name_, own || stepped.is_stock() ? Variables::updated : Variables::unknown,
                 &stepped.lifeline_),
          optimizer(stepped), take(own) {}
    Tensor run(LeanSpan<const Tensor>) const override {
        take ? take(optimizer) : optimizer.step();
        return {};
    }
};

} // namespace reel

#if REEL_DEFINITIONS
#include <cmath>

namespace reel {

REEL_DEFINE double detail::non_negative(const char* who, const char* option, double value) {
    if (!(value >= 0) || std::isinf(value)) fail(who, option, " must be finite and not negative, but it is ", value);
    return value;
}

namespace optim {

[[gnu::cold]] REEL_DEFINE std::vector<Variable> Optimizer::parameters() const {
    std::vector<Variable> all;
    for (const detail::Group& group : groups_)
        for (const detail::Slot& slot : group.slots) all.push_back(slot.parameter);
    return all;
}

REEL_DEFINE void Optimizer::set_momentum(double momentum, size_t group) {
    if (!untraced_group("set_momentum", group).momentum) detail::fail(name_, "has no momentum to set");
    detail::require_below_one(name_, "a new momentum", momentum);
    group_at(group).momentum = momentum;
}

[[gnu::cold]] REEL_DEFINE void Optimizer::append_group(const std::vector<Variable>& parameters, double lr,
                                                       std::optional<double> momentum) {
    detail::Group group{{}, detail::non_negative(name_, "lr", lr), momentum};
    std::vector<Variable> all = this->parameters();
    for (const Variable& parameter : detail::distinct(parameters)) {
        group.slots.push_back({parameter});
        all.push_back(parameter);
    }
    if (const size_t repeated = all.size() - detail::distinct(all).size())
        detail::fail(name_, "a parameter can be in one group only, but group ", group_count(), " repeats ", repeated,
                     " of the earlier groups'; are weights tied?");
    groups_.push_back(std::move(group));
    lifeline_.cut();
}

[[gnu::cold]] REEL_DEFINE void Optimizer::require_parameters() const {
    if (parameters().empty())
        detail::fail(name_, "there are no parameters; a module lists only those registered with add()");
}

REEL_DEFINE detail::Group& Optimizer::group_at(size_t group) const {
    if (group >= group_count()) detail::fail(name_, "there is no group ", group, ": it has ", group_count());
    return groups_[group];
}

REEL_DEFINE detail::Group& Optimizer::untraced_group(const char* what, size_t group) const {
    detail::refuse_in_trace(what, "call it between steps, or step a scheduler; start an optimizer's own step() with "
                                  "`if (step_is_traced()) return;`");
    return group_at(group);
}

REEL_DEFINE bool Optimizer::step_is_traced() {
    if (!detail::tracer) return false;
    trace_step(nullptr);
    return true;
}

REEL_DEFINE void Optimizer::trace_step(void (*take)(Optimizer&)) {
    detail::tracer->add_effect(detail::Ref<detail::Effect>(new detail::OptimizerStep(*this, take)), {}, nullptr);
}

} // namespace optim
} // namespace reel
#endif
