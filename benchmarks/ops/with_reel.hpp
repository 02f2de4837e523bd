// What the harness needs of reel. with_libtorch.hpp has the same names.
#pragma once

#include <reel/reel.hpp>

#define EITHER(in_reel, in_libtorch) in_reel

namespace library {

using namespace reel;
using ForwardOnly = NoGrad;

template <class T>
Tensor copy_of(const std::vector<T>& values) {
    return tensor(values);
}
inline Tensor trainable(const Tensor& x) { return Variable(x); }
inline std::vector<Tensor> gradients(const Tensor& y, const std::vector<Tensor>& inputs, const Tensor& upstream,
                                     bool retain_graph) {
    return grad(y, inputs, {.grad_output = upstream, .retain_graph = retain_graph});
}

inline const Shape& shape_of(const Tensor& x) { return x.shape(); }
inline const Shape& strides_of(const Tensor& x) { return x.layout().strides; }
inline DType type_of(const Tensor& x) { return x.dtype(); }
inline const void* address_of(const Tensor& x) { return x.layout().data; }

} // namespace library
