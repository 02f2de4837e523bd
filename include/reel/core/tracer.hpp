// What the rest of the library tells a trace. graph/recorder.hpp listens.
#pragma once

#include <reel/core/array.hpp>
#include <reel/core/op.hpp>

namespace reel::detail {

struct Node;
struct Leaf;
class Effect;

struct Bit : Counted {
    bool on = false;
};

inline void destroy(Bit* bit) noexcept { delete bit; }

/// `first`: the caller drops the first input next, and the kernel may be given that input's memory as its output.
enum class Overwrite : bool { nothing, first };

/// What is done to a variable.
enum class Write : std::uint8_t {
    value,
    /// With no tensor, the gradient is forgotten.
    gradient,
    /// Sets it if there is none.
    add_to_gradient,
    /// Does nothing if there is none.
    replace_gradient
};

class Tracer {
public:
    /// Whether an op on constants runs at once.
    bool folds_constants = true;

    /// Makes `result` and the by-products traced values, in place of running the kernel.
    virtual void add_op(const Op& op, LeanSpan<const Tensor* const> inputs, const Attributes& attributes,
                        Overwrite overwrite, const Tensor& result) = 0;
    /// Has every call run `effect` here. With a `result`, it gives a tensor of that layout.
    virtual Tensor add_effect(Ref<Effect> effect, LeanSpan<const Tensor> inputs, const View* result) = 0;

    /// What the trace uses in the place of `array`, which it then watches if that is a constant.
    virtual Ref<Array> stand_in_for(const Ref<Array>& array) = 0;
    /// Calls `apply` with those. Undefined if no input needs one.
    virtual Tensor apply_to_stand_ins(const Op& op, LeanSpan<const Tensor* const> inputs, const Attributes& attributes,
                                      Overwrite overwrite) = 0;
    /// A variable or buffer is made.
    virtual void note_new(const Ref<Node>& leaf) = 0;

    /// False for a variable that was made inside the trace, which simply holds traced values.
    virtual bool stands_in_for(const Leaf& leaf) = 0;
    virtual const Ref<Array>& value(Leaf& leaf) = 0;
    /// Zeros on a call that finds none.
    virtual Tensor gradient(Leaf& leaf) = 0;
    /// Unless `surely`, the answer is yes wherever it may be.
    virtual bool has_gradient(Leaf& leaf, bool surely) = 0;
    /// It happens only on calls where `condition`, if there is one, is true.
    virtual void write(Leaf& leaf, Write what, const Tensor& x, const Ref<Array>& condition = {}) = 0;

    virtual bool flag(const Ref<Bit>& bit) = 0;
    virtual void set_flag(const Ref<Bit>& bit, bool on) = 0;

    /// A backward pass is at `node`, or with null has ended.
    virtual void pass_at(const Node* node) = 0;
    /// Whether the pass may free `node` now. The other branch of a `cond` may still need it.
    virtual bool may_spend(const Ref<Node>& node) = 0;
    /// A gradient from a branch exists only on some calls. Each of these is a traced boolean that tells on which, or
    /// null for all: `total` takes in a gradient that exists if `upstream` and `edge` are both true.
    virtual void note_presence(Ref<Array>& total, bool is_first, const Ref<Array>& upstream,
                               const Ref<Array>& edge) = 0;
    /// Makes it zeros on the calls where it does not exist.
    virtual void mask(Tensor& gradient, const Ref<Array>& present) = 0;

    /// Ops are merged with equal ones only if this number was the same for both.
    uint32_t round = 0;
    /// How many calls, branches and loops it has recorded.
    size_t subgraphs = 0;

protected:
    ~Tracer() = default;
};

/// Set while this thread traces.
REEL_GLOBAL thread_local Tracer* tracer = nullptr;

class AssignmentWatch {
public:
    virtual void note_assignment(const Tensor& target, const Tensor& value) noexcept = 0;
    virtual void note_end(const Tensor& x) noexcept = 0;

protected:
    ~AssignmentWatch() = default;
};

/// Set while this thread traces a branch or a loop.
REEL_GLOBAL thread_local AssignmentWatch* assignment_watch = nullptr;

inline bool is_traced_state(const Leaf& leaf) { return tracer && tracer->stands_in_for(leaf); }

/// For what happens once, on the host, and so would be missing from every later call.
inline void refuse_in_trace(const char* what, const char* advice) {
    if (tracer) fail(what, "cannot be traced, since a trace would keep the value of its first call; ", advice);
}

} // namespace reel::detail
