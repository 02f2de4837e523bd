#pragma once

#include <reel/base/scalar.hpp>
#include <reel/core/tensor.hpp>

#include <optional>

namespace reel {

/// Without a dtype: f32 for a floating-point value, i64 for an integer, boolean for a bool.
[[nodiscard]] Tensor full(const Shape& shape, Scalar value, std::optional<DType> dtype = {}, Device device = {});
[[nodiscard]] inline Tensor zeros(const Shape& shape, DType dtype = f32, Device device = {}) {
    return full(shape, 0, dtype, device);
}
[[nodiscard]] inline Tensor ones(const Shape& shape, DType dtype = f32, Device device = {}) {
    return full(shape, 1, dtype, device);
}

/// With the shape and device of `x` and, unless another is named, its dtype.
[[nodiscard]] Tensor full_like(const Tensor& x, Scalar value, std::optional<DType> dtype = {});
[[nodiscard]] inline Tensor zeros_like(const Tensor& x, std::optional<DType> dtype = {}) {
    return full_like(x, 0, dtype);
}
[[nodiscard]] inline Tensor ones_like(const Tensor& x, std::optional<DType> dtype = {}) {
    return full_like(x, 1, dtype);
}

/// start, start + step, ... up to but not including `stop`. Without a dtype: i64 if all three are integers, else f32.
[[nodiscard]] Tensor arange(Scalar start, Scalar stop, Scalar step = 1, std::optional<DType> dtype = {},
                            Device device = {});
[[nodiscard]] inline Tensor arange(Scalar stop, std::optional<DType> dtype = {}, Device device = {}) {
    return arange(0, stop, 1, dtype, device);
}
[[nodiscard]] inline Tensor arange(Scalar start, Scalar stop, DType dtype, Device device = {}) {
    return arange(start, stop, 1, dtype, device);
}

namespace detail {

Tensor copy_of(const void* elements, size_t count, DType dtype, const Shape& shape);
void require_representable(const char* op, Scalar value, DType type);

/// Literals such as 3 are ints to C++, but PyTorch makes them i64.
template <Number T>
using Literal = std::conditional_t<std::is_same_v<T, int>, int64_t, Stored<T>>;

template <class Element, class Values>
Tensor copy_converted(const Values& values, const Shape& shape) {
    const Scratch<Element> elements(std::ssize(values));
    Element* next = elements.data();
    for (const auto value : values) *next++ = static_cast<Element>(value);
    return copy_of(elements.data(), values.size(), dtype_of<Element>, shape);
}

} // namespace detail

/// A copy of `values`, in row-major order. The dtype is that of the C++ type: float gives f32 and double f64.
template <detail::Number T>
[[nodiscard]] Tensor tensor(const std::vector<T>& values, const Shape& shape) {
    if constexpr (std::is_same_v<T, detail::Stored<T>> && !std::is_same_v<T, bool>)
        return detail::copy_of(values.data(), values.size(), dtype_of<T>, shape);
    else
        return detail::copy_converted<detail::Stored<T>>(values, shape);
}
template <detail::Number T>
[[nodiscard]] Tensor tensor(const std::vector<T>& values) {
    return tensor(values, values.size());
}

/// The same for literals, where an int gives i64.
template <detail::Number T>
[[nodiscard]] Tensor tensor(std::initializer_list<T> values, const Shape& shape) {
    return detail::copy_converted<detail::Literal<T>>(values, shape);
}
template <detail::Number T>
[[nodiscard]] Tensor tensor(std::initializer_list<T> values) {
    return tensor(values, values.size());
}
template <detail::Number T>
[[nodiscard]] Tensor tensor(T value) {
    return tensor({value}, Shape{});
}

/// The same, converted to `dtype`.
template <detail::Number T>
[[nodiscard]] Tensor tensor(std::initializer_list<T> values, DType dtype) {
    return tensor(values).to(dtype);
}
template <class Values>
[[nodiscard]] Tensor tensor(const Values& values, DType dtype) {
    return tensor(values).to(dtype);
}

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/core/primitives.hpp>
#include <reel/cpu/fill.hpp>
#include <reel/cuda/fill.hpp>

namespace reel {
namespace detail {

template <class T>
void fill_progression(const View& out, T start, T step) {
    constexpr auto term = [](auto i, auto first, auto difference) { return first + i * difference; };
    REEL_ON_GPU(out.device, cuda::fill_by_position<T>(out, term, start, step));
    cpu::fill_by_position<T>(out, 1, [=](auto i) { return term(i, start, step); });
}

} // namespace detail

REEL_DEFINE Tensor detail::copy_of(const void* elements, size_t count, DType dtype, const Shape& shape) {
    const View from(shape, dtype, static_cast<std::byte*>(const_cast<void*>(elements)));
    if (static_cast<size_t>(from.numel) != count)
        fail("tensor", count, " values do not fill the shape ", shape, ", which needs ", from.numel);
    Tensor result(new_array(shape, dtype));
    cpu::copy(result.layout(), from);
    return result;
}

REEL_DEFINE void detail::require_representable(const char* op, Scalar value, DType type) {
    const double limit = type == u8 ? 0x1p8 : type == i32 ? 0x1p31 : 0x1p63, lowest = type == u8 ? 0 : -limit;
    const bool exact = type == i64 && value.dtype() == i64;
    if (type != boolean && !is_floating(type) && !exact && !(value.real() >= lowest && value.real() < limit))
        fail(op, value.real(), " does not fit in ", type);
}

REEL_DEFINE Tensor full(const Shape& shape, Scalar value, std::optional<DType> dtype, Device device) {
    const DType type = dtype.value_or(value.default_dtype());
    detail::require_representable("full", value, type);
    double real = value.real();
    int64_t integer = value.integer();
    void* const number = value.dtype() == f64 ? static_cast<void*>(&real) : &integer;
    alignas(8) std::byte element[8];
    cpu::copy({{}, type, element}, {{}, std::max(value.dtype(), i64), static_cast<std::byte*>(number)});
    Tensor result(detail::new_array(shape, type, device));
    detail::copy_elements(result.layout(), {{}, type, element});
    return result;
}

REEL_DEFINE Tensor full_like(const Tensor& x, Scalar value, std::optional<DType> dtype) {
    detail::require_representable("full_like", value, dtype.value_or(x.dtype()));
    return full(x.shape(), value, dtype.value_or(x.dtype()), x.device());
}

REEL_DEFINE Tensor arange(Scalar start, Scalar stop, Scalar step, std::optional<DType> dtype, Device device) {
    const bool integers = start.dtype() != f64 && stop.dtype() != f64 && step.dtype() != f64;
    const double steps =
        integers && step.integer() != 0
            ? static_cast<double>(static_cast<__int128_t>(stop.integer()) - start.integer()) / step.real()
            : (stop.real() - start.real()) / step.real();
    if (!(steps >= 0 && steps <= static_cast<double>(detail::max_elements)))
        detail::fail("arange", "a step of ", step.real(), " does not lead from ", start.real(), " to ", stop.real(),
                     " within 2^56 elements");
    Tensor result(
        detail::new_array(static_cast<int64_t>(std::ceil(steps)), dtype.value_or(integers ? i64 : f32), device));
    // Where doubles hold the integers exactly, an f64 result then needs no conversion.
    const bool exact = result.dtype() == f64 && std::abs(start.real()) + std::abs(stop.real()) < 0x1p53;
    if (integers && !exact)
        detail::fill_progression(result.layout(), start.integer(), step.integer());
    else
        detail::fill_progression(result.layout(), start.real(), step.real());
    return result;
}

} // namespace reel
#endif
