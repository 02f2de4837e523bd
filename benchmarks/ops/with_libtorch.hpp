// What the harness needs of libtorch, under reel's names. It is precompiled.
#ifndef REEL_BENCHMARKS_WITH_LIBTORCH // g++ does not honour `#pragma once` in a precompiled header
#define REEL_BENCHMARKS_WITH_LIBTORCH

#include <ATen/ATen.h>
#include <ATen/Parallel.h>
#include <c10/core/InferenceMode.h>
#include <torch/csrc/autograd/autograd.h>

#define EITHER(in_reel, in_libtorch) in_libtorch

namespace library {

using namespace at;
using Shape = std::vector<int64_t>;
using DType = ScalarType;
using ForwardOnly = c10::InferenceMode;

inline constexpr DType f32 = kFloat, f64 = kDouble, i64 = kLong, i32 = kInt, u8 = kByte, boolean = kBool;

template <class T>
Tensor copy_of(const std::vector<T>& values) {
    return tensor(ArrayRef<T>(values));
}
inline Tensor contiguous(const Tensor& x) { return x.contiguous(); }
inline Tensor trainable(const Tensor& x) { return x.detach().set_requires_grad(true); }
inline std::vector<Tensor> gradients(const Tensor& y, const std::vector<Tensor>& inputs, const Tensor& upstream,
                                     bool retain_graph) {
    return torch::autograd::grad({y}, inputs, {upstream}, retain_graph);
}

inline IntArrayRef shape_of(const Tensor& x) { return x.sizes(); }
inline IntArrayRef strides_of(const Tensor& x) { return x.strides(); }
inline DType type_of(const Tensor& x) { return x.scalar_type(); }
inline const void* address_of(const Tensor& x) { return x.const_data_ptr(); }

} // namespace library

#endif
