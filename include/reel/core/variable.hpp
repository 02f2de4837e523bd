#pragma once

#include <reel/core/membership.hpp>
#include <reel/core/tape.hpp>

namespace reel {
namespace detail {

/// Unless `surely`, a trace answers yes wherever that depends on the call.
inline bool has_gradient(Leaf& leaf, bool surely) {
    return is_traced_state(leaf) ? tracer->has_gradient(leaf, surely) : static_cast<bool>(leaf.gradient);
}

/// Converts the value and the gradient.
void convert(Leaf& leaf, DType dtype, Device device);

/// The hold of a Variable or a Buffer. Traces of the leaf are outdated when one is pointed elsewhere, or the last goes.
class LeafHandle : public Ref<Node> {
public:
    explicit LeafHandle(const Tensor& initial);
    explicit LeafHandle(Leaf& shared) : Ref<Node>(&shared) {
        shared.retain();
        ++shared.handles;
    }
    LeafHandle(const LeafHandle& other) : LeafHandle(other.leaf()) {}
    LeafHandle& operator=(LeafHandle other) {
        if (get() != other.get() && !tracer) ++leaf().version;
        std::swap<Ref<Node>>(*this, other);
        return *this;
    }
    ~LeafHandle() {
        if (--leaf().handles == 0) ++leaf().version;
    }

    Leaf& leaf() const { return static_cast<Leaf&>(**this); }
};

} // namespace detail

/// Trainable state, and the one thing that is shared and mutable: copies are handles to the same value and gradient.
class Variable {
public:
    explicit Variable(const Tensor& initial);
    // There is no move, so that no handle is ever empty.
    Variable(const Variable&) = default;
    Variable& operator=(const Variable&) & = default;
    [[gnu::noinline]] ~Variable() = default;

    /// The current value, tracked unless the variable is frozen. Later changes to the variable do not reach it.
    operator Tensor() const { return is_frozen() ? value() : Tensor(leaf().current_value(), node_); }
    /// The current value, not tracked.
    Tensor value() const { return Tensor(leaf().current_value()); }
    /// Replaces the value with one of the same shape, in the variable's dtype and on its device.
    void assign(const Tensor& value) const;
    /// Converts the value and the gradient.
    void to(DType dtype) const;
    void to(Device device) const;

    /// The sum of the gradients since `zero_grad()`; zeros if there were none.
    Tensor grad() const;
    bool has_grad() const { return detail::has_gradient(leaf(), true); }
    void set_grad(const Tensor& gradient) const;
    /// Forgets the gradient. Optimizers leave a variable that has none alone.
    void zero_grad() const { detail::write(leaf(), detail::Write::gradient, {}); }

    /// A frozen variable is a constant to ops: it has no gradient, and no work is done for one.
    void freeze(bool on = true) const {
        leaf().frozen.set(on);
        if (on) zero_grad();
    }
    void unfreeze() const { freeze(false); }
    bool is_frozen() const { return static_cast<bool>(leaf().frozen); }

    const Shape& shape() const { return node_->shape; }
    int rank() const { return shape().rank(); }
    int64_t size(int64_t axis) const { return value().size(axis); }
    DType dtype() const { return node_->dtype; }
    Device device() const { return leaf().value->view.device; }
    int64_t numel() const { return leaf().value->view.numel; }
    template <detail::Number T>
    T item() const {
        return value().item<T>();
    }

    REEL_ON_DEMAND [[nodiscard]] Tensor operator[](const TensorIndex& index) const { return Tensor(*this)[index]; }
    REEL_ON_DEMAND [[nodiscard]] Tensor operator[](std::initializer_list<TensorIndex> index) const {
        return Tensor(*this)[index];
    }
    REEL_ON_DEMAND [[nodiscard]] Tensor index(const std::vector<TensorIndex>& entries) const {
        return Tensor(*this).index(entries);
    }

    /// Whether both are handles to one variable.
    bool is(const Variable& other) const { return node_.get() == other.node_.get(); }
    /// For the authors of optimizers.
    detail::Leaf& leaf() const { return node_.leaf(); }
    explicit Variable(detail::Leaf& shared) : node_(shared) {}
    /// For the authors of modules: another handle, with that mark.
    Variable marked(const detail::Membership& membership) const {
        Variable handle = *this;
        handle.membership_.reset(membership);
        return handle;
    }

private:
    Tensor fitted(const char* what, const Tensor& tensor) const;

    /// First, so that a refused assignment changes nothing.
    detail::Membership membership_;
    detail::LeafHandle node_;
};

namespace detail {

/// A variable's tracked value for the length of one op. It takes no reference, so threads that run one model do not
/// fight over the counts.
class Lent {
public:
    explicit Lent(const Variable& variable) : Lent(variable.leaf(), !variable.is_frozen()) {}
    Lent(Leaf& leaf, bool tracked)
        : tensor(Ref<Array>(leaf.current_value().get()), Ref<Node>(tracked ? &leaf : nullptr)) {}
    Lent(const Lent&) = delete;
    Lent& operator=(const Lent&) = delete;
    ~Lent() {} // NOLINT(modernize-use-equals-default): must leave the member undestroyed

    union {
        const Tensor tensor;
    };
};

/// Each variable once, in order of first appearance.
std::vector<Variable> distinct(const std::vector<Variable>& variables);
/// The same values on a new node, whose gradient counts only the uses of the result. The tape must be recording.
Tensor tracked_afresh(const Tensor& x);

} // namespace detail
} // namespace reel

#if REEL_DEFINITIONS
#include <reel/core/creation.hpp>
#include <reel/core/primitives.hpp>

#include <reel/runtime/lean_vector.hpp>

namespace reel {

REEL_DEFINE std::vector<Variable> detail::distinct(const std::vector<Variable>& variables) {
    std::vector<Variable> result;
    // An open hash table, since std::set would add a twentieth of a second to every build.
    const LeanVector<const Leaf*> seen(2 * variables.size() + 1);
    for (const Variable& variable : variables) {
        const Leaf* const leaf = &variable.leaf();
        size_t at = leaf->sequence * 2654435761U % seen.size();
        while (seen[at] && seen[at] != leaf) at = (at + 1) % seen.size();
        if (!seen[at]) result.push_back(variable);
        seen[at] = leaf;
    }
    return result;
}

REEL_DEFINE Tensor detail::tracked_afresh(const Tensor& x) {
    return x.requires_grad() ? expand(x, x.shape()) : Tensor(Variable(x));
}

REEL_DEFINE detail::LeafHandle::LeafHandle(const Tensor& initial)
    : Ref<Node>(new Leaf(contiguous(initial.detach()).array())) {
    if (tracer) tracer->note_new(*this);
}

REEL_DEFINE Variable::Variable(const Tensor& initial) : node_(initial) {
    detail::require_floating("Variable", initial.layout());
}

REEL_DEFINE Tensor Variable::fitted(const char* what, const Tensor& tensor) const {
    if (tensor.shape() != shape())
        detail::fail(what, "the variable has shape ", shape(), " but the tensor has ", tensor.shape());
    return contiguous(tensor.detach().to(dtype()).to(device()));
}

REEL_DEFINE void Variable::assign(const Tensor& value) const {
    detail::write(leaf(), detail::Write::value, fitted("assign", value));
}

REEL_DEFINE void Variable::set_grad(const Tensor& gradient) const {
    detail::write(leaf(), detail::Write::gradient, fitted("set_grad", gradient));
}

REEL_DEFINE Tensor Variable::grad() const {
    if (detail::is_traced_state(leaf())) return detail::tracer->gradient(leaf());
    leaf().finish_gradient();
    return has_grad() ? Tensor(leaf().gradient) : zeros_like(value());
}

REEL_DEFINE void detail::convert(Leaf& leaf, DType dtype, Device device) {
    if (leaf.value->view.dtype == dtype && leaf.value->view.device == device) return;
    if (is_traced_state(leaf)) fail("to", "a trace cannot convert or move a variable; do it before the call");
    const auto converted = [&](const Ref<Array>& array) {
        return array ? Tensor(array).to(dtype).to(device).array() : array;
    };
    Ref<Array> value = converted(leaf.value);
    leaf.finish_gradient();
    leaf.gradient = converted(leaf.gradient);
    leaf.value = std::move(value);
    leaf.dtype = working_dtype(dtype);
    ++leaf.version;
}

REEL_DEFINE void Variable::to(Device device) const { detail::convert(leaf(), dtype(), device); }

REEL_DEFINE void Variable::to(DType dtype) const {
    if (dtype != f32 && dtype != f64) detail::fail("to", "a Variable must be f32 or f64, not ", dtype);
    detail::convert(leaf(), dtype, device());
}

} // namespace reel
#endif
