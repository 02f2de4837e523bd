#pragma once

#include <reel/base/error.hpp>
#include <reel/runtime/ref.hpp>

namespace reel::detail {

/// Stands for one module in the handles that it has registered.
struct Owner : Counted {
    /// The module last assigned to this one, whose members are then assigned in turn. Only compared.
    std::atomic<const Owner*> successor = nullptr;
};

inline void destroy(Owner* owner) noexcept { delete owner; }

/// Marks a handle that a module has registered. Pointing it elsewhere would leave the module with the old parameters,
/// and the new ones would silently never train, so assignment throws unless the whole module is being assigned.
class Membership {
public:
    Membership() = default;
    Membership(Ref<Owner> owner, size_t position) : owner_(std::move(owner)), position_(position) {}
    Membership(const Membership&) = default;

    Membership& operator=(const Membership& other) { // NOLINT(bugprone-unhandled-self-assignment): Ref's is safe
        const Owner* const theirs = other.owner_.get();
        if (owner_ &&
            !(theirs && position_ == other.position_ && (theirs == owner_.get() || theirs == owner_->successor)))
            fail("assignment", "cannot replace a layer or parameter that a module has registered; change values with "
                               "assign(), or build a new module from the parts that you want");
        reset(other);
        return *this;
    }

    bool is(const Membership& other) const {
        return owner_.get() == other.owner_.get() && position_ == other.position_;
    }

    /// Replaces the mark without asking.
    void reset(const Membership& other) {
        owner_ = other.owner_;
        position_ = other.position_;
    }

private:
    Ref<Owner> owner_;
    size_t position_ = 0;
};

} // namespace reel::detail
