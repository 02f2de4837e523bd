#pragma once

#include <reel/core/node.hpp>

#include <vector>

namespace reel {

class Operand;
struct TensorIndex;

struct BackwardOptions {
    /// Keeps the saved tensors, so that another pass can go through the same ops.
    bool retain_graph = false;
};

/// An n-dimensional array of numbers, and a value: copies and views share memory, but no tensor ever changes because
/// another did. One computed from a Variable is tracked: it carries its part of the tape.
class Tensor {
public:
    /// An undefined tensor: it can be assigned to, and any other use is an error.
    Tensor() = default;
    Tensor(const Tensor&) = default;
    Tensor(Tensor&&) = default;
    // Inlined, it would be a third of the code that users and gradients compile.
    [[gnu::noinline]] ~Tensor() {
        if (detail::assignment_watch) [[unlikely]]
            detail::assignment_watch->note_end(*this);
    }
    // Assigning to a temporary view would do nothing, so it does not compile.
    [[gnu::noinline]] Tensor& operator=(const Tensor& other) & { return *this = Tensor(other); }
    [[gnu::noinline]] Tensor& operator=(Tensor&& other) & noexcept {
        if (detail::assignment_watch) [[unlikely]]
            detail::assignment_watch->note_assignment(*this, other);
        array_ = std::move(other.array_);
        node_ = std::move(other.node_);
        return *this;
    }

    bool defined() const { return static_cast<bool>(array_); }
    const Shape& shape() const& { return layout().shape; }
    Shape shape() const&& { return layout().shape; }
    int rank() const { return layout().rank(); }
    int64_t size(int64_t axis) const { return shape()[detail::wrap_real_axis("size", axis, rank())]; }
    int64_t numel() const { return layout().numel; }
    DType dtype() const { return layout().dtype; }
    Device device() const { return layout().device; }
    bool requires_grad() const { return static_cast<bool>(node_); }

    /// Whether it stands for a value of a graph that is being traced. It then has no elements to read.
    bool is_traced() const { return array_ && array_->trace; }

    /// The only element, converted to T.
    template <detail::Number T>
    T item() const {
        if (numel() != 1)
            detail::fail("item", "needs exactly one element, but the shape is ", shape(),
                         "; reduce it or use to_vector");
        detail::Stored<T> value{};
        read(&value, dtype_of<T>);
        return static_cast<T>(value);
    }

    /// The elements in row-major order, converted to T.
    template <detail::Number T>
    std::vector<T> to_vector() const {
        using Element = std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, detail::Stored<T>>;
        std::vector<Element> values(numel());
        read(values.data(), dtype_of<T>);
        if constexpr (std::is_same_v<T, Element>)
            return values;
        else
            return std::vector<T>(values.begin(), values.end());
    }

    /// Differentiable between floating-point dtypes. Defined in primitives.hpp.
    [[nodiscard]] Tensor to(DType dtype) const;
    /// Differentiable too. Only a copy to the CPU waits for the GPU.
    [[nodiscard]] Tensor to(Device device) const;
    /// The same values, off the tape.
    [[nodiscard]] Tensor detach() const { return Tensor(array_); }

    /// NumPy's indexing: `x[0]`, `x[mask]`, `x[{1, Slice(1, none, 2), ellipsis, indices}]`. Defined in ops/index.hpp.
    REEL_ON_DEMAND [[nodiscard]] Tensor operator[](const TensorIndex& index) const;
    REEL_ON_DEMAND [[nodiscard]] Tensor operator[](std::initializer_list<TensorIndex> index) const;
    REEL_ON_DEMAND [[nodiscard]] Tensor index(const std::vector<TensorIndex>& entries) const;
    /// Rebinds this tensor to one with `value`, broadcast, at `index`. It writes in place if nothing else can see that.
    REEL_ON_DEMAND void set(const TensorIndex& index, const Operand& value) &;
    REEL_ON_DEMAND void set(std::initializer_list<TensorIndex> index, const Operand& value) &;
    REEL_ON_DEMAND void set(const std::vector<TensorIndex>& index, const Operand& value) &;

    /// Adds the gradient of this single number to `grad()` of every Variable that it depends on. In tape.hpp.
    void backward(BackwardOptions options = {}) const;
    /// The same for a tensor of any shape, given the gradient that flows into it.
    void backward(const Tensor& upstream, BackwardOptions options = {}) const;

    // For the authors of ops.
    explicit Tensor(detail::Ref<detail::Array> array, detail::Ref<detail::Node> node = {})
        : array_(std::move(array)), node_(std::move(node)) {}
    const detail::Ref<detail::Array>& array() const { return array_; }
    const detail::Ref<detail::Node>& node() const { return node_; }
    const detail::View& layout() const {
        if (!array_)
            detail::fail("tensor", "is undefined: it was default-constructed or moved from; assign it a value first");
        return array_->view;
    }

private:
    void read(void* elements, DType dtype) const;

    detail::Ref<detail::Array> array_;
    detail::Ref<detail::Node> node_;
};

[[nodiscard]] inline Tensor detach(const Tensor& x) { return x.detach(); }

namespace detail {

[[noreturn, gnu::cold]] inline void refuse_escaped(const char* op) {
    fail(op, "a tensor was used outside the traced function, branch or loop body that computed it; return it, or keep "
             "it in a Variable or an nn::Buffer");
}

/// Such a copy has a seed, a `NoGrad` and an order of the tape of its own, so results would be wrong.
[[noreturn, gnu::cold]] inline void refuse_other_copy(const char* op) {
    fail(op, "a tensor comes from a shared object that has its own copy of reel's state; link the program with "
             "-rdynamic, or open its plugins with RTLD_GLOBAL, and do not hide reel's symbols at link time");
}

/// For code that reads the elements on the host.
inline void require_readable(const char* op, const Tensor& x) {
    if (x.defined() && x.array()->made_by != &this_copy) refuse_other_copy(op);
    if (tracer && x.defined()) tracer->stand_in_for(x.array());
    if (!x.is_traced()) return;
    if (!tracer) refuse_escaped(op);
    fail(op, "cannot read a traced value on the host, since it changes from call to call; branch with cond or where, "
             "loop with while_loop, or return the tensor and read it outside");
}

} // namespace detail

} // namespace reel
