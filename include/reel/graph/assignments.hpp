// Both branches of a cond are traced, and a loop's body once, whatever a call then decides. So an assignment to a
// tensor that outlives them would hold on every call.
#pragma once

#include <reel/graph/lookup.hpp>

namespace reel::detail::ir {

REEL_ON_DEMAND class OuterAssignments final : AssignmentWatch {
public:
    /// Watches, while it lives, the branch or body whose trace has that number.
    explicit OuterAssignments(uint32_t trace) : trace_(trace) {}

    /// Once the function's own tensors have ended.
    void refuse_any(const char* op) const {
        if (!assigned_.empty())
            fail(op, "a traced branch or loop body assigns to a tensor that is declared outside it, which would hold "
                     "whether it runs or not; return the new value, or keep it in a Variable or an nn::Buffer");
    }

private:
    void note_assignment(const Tensor& target, const Tensor& value) noexcept override {
        if (target.array().get() == value.array().get() && target.node().get() == value.node().get()) return;
        // Any use of these outside is an error already.
        if (!value.defined() || value.array()->trace >= trace_) return note_end(target);
        const bool fills_a_cache = !target.defined() && !value.is_traced();
        if (!fills_a_cache) assigned_[key_of(&target)] = 0;
    }

    void note_end(const Tensor& x) noexcept override {
        assigned_.erase(key_of(&x));
        if (enclosing_) enclosing_->note_end(x);
    }

    uint32_t trace_;
    Index assigned_;
    AssignmentWatch* const enclosing_ = assignment_watch;
    const Setting<AssignmentWatch*> watching_{assignment_watch, this};
};

} // namespace reel::detail::ir
