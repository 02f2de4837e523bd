#pragma once

#include <reel/base/scalar.hpp>
#include <reel/core/variable.hpp>

namespace reel {

/// A parameter that takes a Tensor, a Variable or a C++ number. A number takes the precision of the tensors it meets.
class Operand {
public:
    Operand(const Tensor& tensor) : tensor_(&tensor) {}
    Operand(const Variable& variable) : own_(variable) {}
    Operand(Scalar number);
    template <detail::Number T>
    Operand(T number) : Operand(Scalar(number)) {}
    Operand(const Operand&) = delete;
    Operand& operator=(const Operand&) = delete;

    const Tensor* get() const { return tensor_; }

private:
    Tensor own_;
    const Tensor* tensor_ = &own_;
};

#if REEL_DEFINITIONS
REEL_DEFINE Operand::Operand(Scalar number) : own_(detail::new_array({}, number.dtype())) {
    detail::View& view = own_.array()->view;
    view.literal = true;
    if (number.dtype() == f64)
        *view.as<double>() = number.real();
    else if (number.dtype() == i64)
        *view.as<int64_t>() = number.integer();
    else
        *view.as<bool>() = number.integer() != 0;
}
#endif

} // namespace reel
