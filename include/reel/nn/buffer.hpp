#pragma once

#include <reel/core/variable.hpp>

namespace reel::nn {

/// State that is not trained, of any dtype, such as a running mean. Copies are handles to the same value.
class Buffer {
public:
    explicit Buffer(const Tensor& initial) : shared_(initial) { leaf().is_buffer = true; }
    // There is no move, so that no handle is ever empty.
    Buffer(const Buffer&) = default;
    Buffer& operator=(const Buffer&) & = default;
    [[gnu::noinline]] ~Buffer() = default;

    /// The current value, never tracked. Later changes to the buffer do not reach it.
    operator Tensor() const { return value(); }
    Tensor value() const { return Tensor(leaf().current_value()); }
    /// Replaces the value with one of the same shape, cast to the buffer's dtype.
    void assign(const Tensor& value) const;
    void to(DType dtype) const { detail::convert(leaf(), dtype, device()); }
    void to(Device device) const { detail::convert(leaf(), dtype(), device); }

    Shape shape() const { return shared_->shape; }
    DType dtype() const { return leaf().value->view.dtype; }
    Device device() const { return leaf().value->view.device; }
    template <detail::Number T>
    T item() const {
        return value().item<T>();
    }

    /// Whether both are handles to one buffer.
    bool is(const Buffer& other) const { return shared_.get() == other.shared_.get(); }
    /// For the authors of layers.
    detail::Leaf& leaf() const { return shared_.leaf(); }
    explicit Buffer(detail::Leaf& shared) : shared_(shared) {}
    /// For the authors of modules: another handle, with that mark.
    Buffer marked(const detail::Membership& membership) const {
        Buffer handle = *this;
        handle.membership_.reset(membership);
        return handle;
    }

private:
    /// First, so that a refused assignment changes nothing.
    detail::Membership membership_;
    detail::LeafHandle shared_;
};

} // namespace reel::nn

#if REEL_DEFINITIONS
#include <reel/core/primitives.hpp>

namespace reel::nn {

REEL_DEFINE void Buffer::assign(const Tensor& value) const {
    if (value.shape() != shape())
        detail::fail("assign", "the buffer has shape ", shape(), " but the tensor has ", value.shape());
    detail::write(leaf(), detail::Write::value, contiguous(value.detach().to(dtype()).to(device())));
}

} // namespace reel::nn
#endif
