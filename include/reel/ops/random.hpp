// Uniform and normal numbers, and uniform integers.
#pragma once

#include <reel/core/tensor.hpp>
#include <reel/ops/generator.hpp>

#include <optional>

namespace reel {

/// Uniform in [0, 1).
[[nodiscard]] Tensor rand(const Shape& shape, DType dtype = f32, const Generator& generator = default_generator());
/// Normal with mean 0 and variance 1.
[[nodiscard]] Tensor randn(const Shape& shape, DType dtype = f32, const Generator& generator = default_generator());
/// Uniform integers in [low, high), all of which the dtype must hold exactly. Without a dtype: i64.
[[nodiscard]] Tensor randint(int64_t low, int64_t high, const Shape& shape, std::optional<DType> dtype = {},
                             const Generator& generator = default_generator());
[[nodiscard]] Tensor randint(int64_t high, const Shape& shape, std::optional<DType> dtype = {},
                             const Generator& generator = default_generator());

// The same on a device, where a seed gives the CPU's draws.
[[nodiscard]] Tensor rand(const Shape& shape, DType dtype, Device device,
                          const Generator& generator = default_generator());
[[nodiscard]] Tensor randn(const Shape& shape, DType dtype, Device device,
                           const Generator& generator = default_generator());
[[nodiscard]] Tensor randint(int64_t low, int64_t high, const Shape& shape, DType dtype, Device device,
                             const Generator& generator = default_generator());
[[nodiscard]] Tensor randint(int64_t high, const Shape& shape, DType dtype, Device device,
                             const Generator& generator = default_generator());

/// With the shape and device of `x` and, unless another is named, its dtype.
[[nodiscard]] Tensor rand_like(const Tensor& x, std::optional<DType> dtype = {},
                               const Generator& generator = default_generator());
[[nodiscard]] Tensor randn_like(const Tensor& x, std::optional<DType> dtype = {},
                                const Generator& generator = default_generator());
[[nodiscard]] Tensor randint_like(const Tensor& x, int64_t low, int64_t high, std::optional<DType> dtype = {},
                                  const Generator& generator = default_generator());
[[nodiscard]] Tensor randint_like(const Tensor& x, int64_t high, std::optional<DType> dtype = {},
                                  const Generator& generator = default_generator());

// The same, with a generator and no dtype.
[[nodiscard]] Tensor rand(const Shape& shape, const Generator& generator);
[[nodiscard]] Tensor randn(const Shape& shape, const Generator& generator);
[[nodiscard]] Tensor randint(int64_t low, int64_t high, const Shape& shape, const Generator& generator);
[[nodiscard]] Tensor randint(int64_t high, const Shape& shape, const Generator& generator);
[[nodiscard]] Tensor rand_like(const Tensor& x, const Generator& generator);
[[nodiscard]] Tensor randn_like(const Tensor& x, const Generator& generator);
[[nodiscard]] Tensor randint_like(const Tensor& x, int64_t low, int64_t high, const Generator& generator);
[[nodiscard]] Tensor randint_like(const Tensor& x, int64_t high, const Generator& generator);

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/core/apply.hpp>
#include <reel/cpu/random.hpp>
#include <reel/cuda/random.hpp>

namespace reel {
namespace detail {

inline void fill_uniform(const View& out, uint64_t key) {
    REEL_ON_GPU(out.device, cuda::fill_random(out, cuda::Distribution::uniform, key));
    cpu::fill_uniform(out, key);
}

REEL_ON_DEMAND void fill_normal(const View& out, uint64_t key) {
    REEL_ON_GPU(out.device, cuda::fill_random(out, cuda::Distribution::normal, key));
    cpu::fill_normal(out, key);
}

REEL_ON_DEMAND void fill_integers(const View& out, uint64_t key, int64_t low, int64_t high) {
    REEL_ON_GPU(out.device, cuda::fill_random(out, cuda::Distribution::integers, key, low, high));
    cpu::fill_integers(out, key, low, high);
}

/// `fill(view, key)` gives the values.
template <class Fill>
Tensor draw_floating(const char* op, const Fill& fill, const Shape& shape, DType dtype, Device device,
                     const Generator& generator) {
    if (is_half(dtype)) refuse_half(op, dtype);
    if (!is_floating(dtype)) fail(op, "draws f32 or f64, not ", dtype, "; for integers use randint");
    Tensor result(new_array(shape, dtype, device));
    fill(result.layout(), generator.next_key());
    return result;
}

/// That every integer from `least` to `most` is a value of `dtype`.
inline void require_exact(const char* op, int64_t least, int64_t most, DType dtype) {
    if (is_half(dtype)) refuse_half(op, dtype);
    if (dtype == i64) return;
    const int digits = dtype == boolean ? 1 : dtype == u8 ? 8 : dtype == i32 ? 31 : dtype == f32 ? 24 : 53;
    const int64_t limit = int64_t{1} << digits;
    if (least < (dtype <= u8 ? 0 : -limit) || most > (is_floating(dtype) ? limit : limit - 1))
        fail(op, dtype, " does not hold every integer from ", least, " to ", most, "; ask for i64");
}

REEL_ON_DEMAND Tensor draw_integers(const char* op, int64_t low, int64_t high, const Shape& shape, DType dtype,
                                    Device device, const Generator& generator) {
    if (low >= high) fail(op, "the range [", low, ", ", high, ") is empty");
    require_exact(op, low, high - 1, dtype);
    Tensor result(new_array(shape, dtype, device));
    fill_integers(result.layout(), generator.next_key(), low, high);
    return result;
}

} // namespace detail

REEL_BEGIN_OPS(Random)
REEL_OP(Tensor) rand(const Shape& shape, DType dtype, Device device, const Generator& generator) {
    return detail::draw_floating("rand", detail::fill_uniform, shape, dtype, device, generator);
}
REEL_OP(Tensor) randn(const Shape& shape, DType dtype, Device device, const Generator& generator) {
    return detail::draw_floating("randn", detail::fill_normal<>, shape, dtype, device, generator);
}
REEL_OP(Tensor) randint(int64_t low, int64_t high, const Shape& shape, DType dtype, Device device,
                        const Generator& generator) {
    return detail::draw_integers("randint", low, high, shape, dtype, device, generator);
}

REEL_OP(Tensor) rand_like(const Tensor& x, std::optional<DType> dtype, const Generator& generator) {
    return detail::draw_floating("rand_like", detail::fill_uniform, x.shape(), dtype.value_or(x.dtype()), x.device(),
                                 generator);
}
REEL_OP(Tensor) randn_like(const Tensor& x, std::optional<DType> dtype, const Generator& generator) {
    return detail::draw_floating("randn_like", detail::fill_normal<>, x.shape(), dtype.value_or(x.dtype()), x.device(),
                                 generator);
}
REEL_OP(Tensor) randint_like(const Tensor& x, int64_t low, int64_t high, std::optional<DType> dtype,
                             const Generator& generator) {
    return detail::draw_integers("randint_like", low, high, x.shape(), dtype.value_or(x.dtype()), x.device(),
                                 generator);
}

REEL_OP(Tensor) rand(const Shape& shape, DType dtype, const Generator& generator) {
    return rand(shape, dtype, Device::cpu(), generator);
}
REEL_OP(Tensor) randn(const Shape& shape, DType dtype, const Generator& generator) {
    return randn(shape, dtype, Device::cpu(), generator);
}
REEL_OP(Tensor) randint(int64_t low, int64_t high, const Shape& shape, std::optional<DType> dtype,
                        const Generator& generator) {
    return randint(low, high, shape, dtype.value_or(i64), Device::cpu(), generator);
}
REEL_OP(Tensor) randint(int64_t high, const Shape& shape, DType dtype, Device device, const Generator& generator) {
    return randint(0, high, shape, dtype, device, generator);
}
REEL_OP(Tensor) randint(int64_t high, const Shape& shape, std::optional<DType> dtype, const Generator& generator) {
    return randint(0, high, shape, dtype, generator);
}
REEL_OP(Tensor) randint_like(const Tensor& x, int64_t high, std::optional<DType> dtype, const Generator& generator) {
    return randint_like(x, 0, high, dtype, generator);
}
REEL_OP(Tensor) rand(const Shape& shape, const Generator& generator) { return rand(shape, f32, generator); }
REEL_OP(Tensor) randn(const Shape& shape, const Generator& generator) { return randn(shape, f32, generator); }
REEL_OP(Tensor) randint(int64_t low, int64_t high, const Shape& shape, const Generator& generator) {
    return randint(low, high, shape, i64, generator);
}
REEL_OP(Tensor) randint(int64_t high, const Shape& shape, const Generator& generator) {
    return randint(0, high, shape, i64, generator);
}
REEL_OP(Tensor) rand_like(const Tensor& x, const Generator& generator) { return rand_like(x, x.dtype(), generator); }
REEL_OP(Tensor) randn_like(const Tensor& x, const Generator& generator) { return randn_like(x, x.dtype(), generator); }
REEL_OP(Tensor) randint_like(const Tensor& x, int64_t low, int64_t high, const Generator& generator) {
    return randint_like(x, low, high, x.dtype(), generator);
}
REEL_OP(Tensor) randint_like(const Tensor& x, int64_t high, const Generator& generator) {
    return randint_like(x, 0, high, x.dtype(), generator);
}
REEL_END_OPS(Random)

} // namespace reel
#endif
