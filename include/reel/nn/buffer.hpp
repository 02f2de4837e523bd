#pragma once

#include <reel/core/membership.hpp>
#include <reel/core/tensor.hpp>

namespace reel {
namespace detail {

struct SharedTensor : Counted {
    Tensor value;
};

inline void destroy(SharedTensor* shared) noexcept { delete shared; }

} // namespace detail

namespace nn {

/// State that is not trained, of any dtype, such as a running mean. Copies are handles to the same value.
class Buffer {
public:
    explicit Buffer(const Tensor& initial);
    // There is no move, so that no handle is ever empty.
    Buffer(const Buffer&) = default;
    Buffer& operator=(const Buffer&) & = default;
    [[gnu::noinline]] ~Buffer() = default;

    /// The current value, never tracked. Later changes to the buffer do not reach it.
    operator Tensor() const { return shared_->value; }
    Tensor value() const { return shared_->value; }
    /// Replaces the value with one of the same shape, cast to the buffer's dtype.
    void assign(const Tensor& value) const;
    void to(DType dtype) const { shared_->value = shared_->value.to(dtype); }
    void to(Device device) const { shared_->value = shared_->value.to(device); }

    Shape shape() const { return shared_->value.shape(); }
    DType dtype() const { return shared_->value.dtype(); }
    Device device() const { return shared_->value.device(); }
    template <detail::Number T>
    T item() const {
        return shared_->value.item<T>();
    }

    /// Whether both are handles to one buffer.
    bool is(const Buffer& other) const { return shared_.get() == other.shared_.get(); }
    /// For the authors of layers: the value until the next change, with no reference taken.
    const Tensor& lent() const { return shared_->value; }
    /// For the authors of modules: another handle, with that mark.
    Buffer marked(const detail::Membership& membership) const {
        Buffer handle = *this;
        handle.membership_.reset(membership);
        return handle;
    }

private:
    /// First, so that a refused assignment changes nothing.
    detail::Membership membership_;
    detail::Ref<detail::SharedTensor> shared_;
};

} // namespace nn
} // namespace reel

#if REEL_DEFINITIONS
#include <reel/core/primitives.hpp>

namespace reel::nn {

REEL_DEFINE Buffer::Buffer(const Tensor& initial) : shared_(new detail::SharedTensor) {
    shared_->value = contiguous(initial.detach());
}

REEL_DEFINE void Buffer::assign(const Tensor& value) const {
    if (value.shape() != shape())
        detail::fail("assign", "the buffer has shape ", shape(), " but the tensor has ", value.shape());
    shared_->value = contiguous(value.detach().to(dtype()).to(device()));
}

} // namespace reel::nn
#endif
