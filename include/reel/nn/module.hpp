#pragma once

#include <reel/base/function_ref.hpp>
#include <reel/core/variable.hpp>
#include <reel/nn/buffer.hpp>
#include <reel/nn/lineage.hpp>
#include <reel/nn/module_scope.hpp>

#include <concepts>
#include <memory>
#include <string>

namespace reel::nn {

/// The base of layers and models: a handle to named parameters, buffers and parts. Copies share them.
class Module {
public:
    Module();
    // There is no move, so that no handle is ever empty.
    Module(const Module&) = default;
    /// Throws for a handle that `add` returned, since its module would go on listing the old parameters.
    Module& operator=(const Module& other);

    /// Its own, then those of its parts; one that is shared comes once.
    std::vector<Variable> parameters() const;
    /// Named as in PyTorch's state_dict: "fc1.weight". One that is shared comes under each of its names.
    std::vector<std::pair<std::string, Variable>> named_parameters() const;
    /// The state that is not trained, named in the same way: "bn1.running_mean".
    std::vector<std::pair<std::string, Buffer>> named_buffers() const;
    void zero_grad() const;

    /// These reach all parts.
    void train(bool on = true) const;
    void eval() const { train(false); }
    /// Every parameter; see `Variable::freeze`. Running statistics and dropout follow `train` alone.
    void freeze(bool on = true) const {
        for (const Variable& parameter : parameters()) parameter.freeze(on);
    }
    void unfreeze() const { freeze(false); }
    /// Converts the parameters, and the buffers that are floating-point.
    void to(DType dtype) const;
    /// Optimizers that hold the parameters already follow them.
    void to(Device device) const;
    bool is_training() const { return static_cast<bool>(state_->training); }

    /// While the result lives, this thread's scope is named by the module's registered path, such as "block/fc1".
    /// Layers open theirs. A module of your own may begin its call with `const auto scope = name_scope();`.
    [[nodiscard]] ModuleScope name_scope() const& {
        note_use();
        return {*this, scope_name};
    }
    void name_scope() const&& = delete;
    /// Calls `f` in that scope, and gives its result, which `summary::table` then knows to be the module's.
    template <class F>
    auto in_scope(const F& f) const {
        const ModuleScope scope = name_scope();
        auto result = f();
        if (scope.span_.observed()) [[unlikely]]
            detail::show_outputs(result);
        return result;
    }

    /// For the authors of tools: calls `f(name, handle)` on each of its own parts.
    void for_each_part(detail::FunctionRef<const std::string&, const Module&> f) const {
        for (const auto& [name, part] : state_->parts) f(name, part);
    }
    /// The same for all handles to one module.
    const detail::Lineage& lineage() const { return *state_; }
    /// Tells apart the handles of a module that is registered several times.
    const detail::Membership& membership() const { return membership_; }

protected:
    /// A trace that is under way then serves only until the module is assigned to or gains a part.
    void note_use() const { state_->revision.note_use(); }

    /// Gives the module the name of a type, unless it has one.
    static Module typed(const Module& module, const char* type);

    /// Registers a part, a parameter or a buffer, and returns a handle to it.
    template <std::derived_from<Module> Part>
    Part add(const std::string& name, const Part& part) {
        Part handle = part;
        add_part(name, handle, detail::type_signature<Part>());
        return handle;
    }
    Variable add(const std::string& name, const Variable& parameter);
    Buffer add(const std::string& name, const Buffer& buffer);

private:
    struct State : detail::Lineage {
        template <class T>
        struct Named {
            std::string name;
            T value;
        };

        detail::LeanVector<Named<Variable>> parameters;
        detail::LeanVector<Named<Buffer>> buffers;
        detail::LeanVector<Named<Module>> parts;
        detail::Flag training{true};
        detail::Revision revision;
        detail::Ref<detail::Owner> owner{new detail::Owner};

        [[gnu::noinline]] ~State() {
            for (const auto& [name, part] : parts) part.state_->unlink(*this);
        }

        detail::Membership next_membership() const {
            return {owner, parameters.size() + buffers.size() + parts.size()};
        }

        /// Calls `f(state, prefix)` on this and all below it.
        void visit(detail::FunctionRef<State&, const std::string&> f, const std::string& prefix = "");
    };

    static std::string scope_name(const detail::Scope& scope);
    void add_part(const std::string& name, Module& part, const char* type);
    void claim_name(const std::string& name) const;

    detail::Membership membership_;
    std::shared_ptr<State> state_;
};

} // namespace reel::nn

#if REEL_DEFINITIONS
namespace reel::nn {

[[gnu::cold]] REEL_DEFINE void Module::State::visit(detail::FunctionRef<State&, const std::string&> f,
                                                    const std::string& prefix) {
    revision.note_use();
    f(*this, prefix);
    for (const auto& [name, part] : parts) part.state_->visit(f, prefix + name + '.');
}

[[gnu::cold]] REEL_DEFINE Module::Module() : state_(std::make_shared<State>()) {}

[[gnu::cold]] REEL_DEFINE Module Module::typed(const Module& module, const char* type) {
    if (!module.state_->type) module.state_->type = type;
    return module;
}

[[gnu::cold]] REEL_DEFINE std::string Module::scope_name(const detail::Scope& scope) {
    const Module& module = ModuleScope::module_of(scope);
    return module.state_->path_within(scope.outer(), module.membership_, [](const detail::Scope& other) {
        return other.of_module ? &ModuleScope::module_of(other).lineage() : nullptr;
    });
}

// NOLINTNEXTLINE(bugprone-unhandled-self-assignment): every member's is safe
[[gnu::cold]] REEL_DEFINE Module& Module::operator=(const Module& other) {
    membership_ = other.membership_;
    state_->owner->successor = other.state_->owner.get();
    if (state_ != other.state_) state_->revision.note_change();
    state_ = other.state_;
    return *this;
}

[[gnu::cold]] REEL_DEFINE std::vector<std::pair<std::string, Variable>> Module::named_parameters() const {
    std::vector<std::pair<std::string, Variable>> named;
    state_->visit([&](const State& state, const std::string& prefix) {
        for (const auto& [name, parameter] : state.parameters) named.emplace_back(prefix + name, parameter);
    });
    return named;
}

[[gnu::cold]] REEL_DEFINE std::vector<std::pair<std::string, Buffer>> Module::named_buffers() const {
    std::vector<std::pair<std::string, Buffer>> named;
    state_->visit([&](const State& state, const std::string& prefix) {
        for (const auto& [name, buffer] : state.buffers) named.emplace_back(prefix + name, buffer);
    });
    return named;
}

[[gnu::cold]] REEL_DEFINE std::vector<Variable> Module::parameters() const {
    std::vector<Variable> all;
    for (const auto& [name, parameter] : named_parameters()) all.push_back(parameter);
    return detail::distinct(all);
}

REEL_DEFINE void Module::zero_grad() const {
    for (const Variable& parameter : parameters()) parameter.zero_grad();
}

[[gnu::cold]] REEL_DEFINE void Module::train(bool on) const {
    state_->visit([on](State& state, const std::string&) { state.training.set(on); });
}

[[gnu::cold]] REEL_DEFINE void Module::to(DType dtype) const {
    if (dtype != f32 && dtype != f64)
        detail::fail("to", "a module must be f32 or f64, not ", dtype, "; io::save can narrow its weights in a file");
    for (const Variable& parameter : parameters()) parameter.to(dtype);
    state_->visit([dtype](const State& state, const std::string&) {
        for (const auto& [name, buffer] : state.buffers)
            if (is_floating(buffer.dtype())) buffer.to(dtype);
    });
}

[[gnu::cold]] REEL_DEFINE void Module::to(Device device) const {
    detail::require_available(device);
    for (const Variable& parameter : parameters()) parameter.to(device);
    state_->visit([device](const State& state, const std::string&) {
        for (const auto& [name, buffer] : state.buffers) buffer.to(device);
    });
}

[[gnu::cold]] REEL_DEFINE Variable Module::add(const std::string& name, const Variable& parameter) {
    claim_name(name);
    state_->parameters.push_back({name, parameter.marked({})});
    return parameter.marked(state_->next_membership());
}

[[gnu::cold]] REEL_DEFINE Buffer Module::add(const std::string& name, const Buffer& buffer) {
    claim_name(name);
    state_->buffers.push_back({name, buffer.marked({})});
    return buffer.marked(state_->next_membership());
}

[[gnu::cold]] REEL_DEFINE void Module::add_part(const std::string& name, Module& part, const char* type) {
    claim_name(name);
    part.state_->visit([&](const State& state, const std::string&) {
        if (&state == state_.get()) detail::fail("add", "\"", name, "\" would make a module a part of itself");
    });
    state_->parts.push_back({name, typed(part, type)});
    part.membership_.reset(state_->next_membership());
    state_->parts.back().value.membership_.reset(part.membership_);
    part.state_->link(*state_, name, part.membership_);
}

[[gnu::cold]] REEL_DEFINE void Module::claim_name(const std::string& name) const {
    if (name.empty() || name.find('.') != std::string::npos)
        detail::fail("add", "\"", name, "\" is no name for a part: it must not be empty or hold a dot");
    bool taken = false;
    for (const auto& entry : state_->parameters) taken |= entry.name == name;
    for (const auto& entry : state_->buffers) taken |= entry.name == name;
    for (const auto& entry : state_->parts) taken |= entry.name == name;
    if (taken) detail::fail("add", "the module already has a part or parameter named \"", name, "\"");
    state_->revision.note_change();
}

} // namespace reel::nn
#endif
