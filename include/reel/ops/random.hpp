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
#include <reel/core/operand.hpp>
#include <reel/cpu/random.hpp>
#include <reel/cuda/random.hpp>

namespace reel {
namespace detail {

/// A draw's first input is its key, and any others are its parameters. The integers of its attributes are the shape,
/// and the reals are the dtype and the GPU's number, or -1.
inline View drawn_layout(const Call& call) {
    const auto [dtype, gpu] = call.attributes.reals;
    return {call.attributes.ints, static_cast<DType>(static_cast<int>(dtype)), nullptr,
            gpu < 0 ? Device::cpu() : Device::cuda(static_cast<int>(gpu))};
}

/// `kernel` chooses by the result's device.
constexpr Op drawing_op(const char* name, decltype(Op::cpu) kernel) {
    return on_any_device({.name = name, .rule = drawn_layout, .cpu = kernel, .placement = Placement::moves});
}

template <class... Tensors>
Tensor draw(const Op& op, const Shape& shape, DType dtype, Device device, const Generator& generator,
            const Tensors&... parameters) {
    const Attributes attributes{View(shape, dtype).shape,
                                {1.0 * static_cast<int>(dtype), device.is_cuda() ? device.index : -1.0}};
    require_available(device);
    const Tensor key = draw_key(generator); // last, so that a call that is refused draws nothing
    return apply(op, {&key, &parameters...}, attributes);
}

REEL_ON_DEMAND inline constinit const Op rand_op = drawing_op("rand", [](const Call& call, const View& out) {
    REEL_ON_GPU(out.device, cuda::fill_random(out, cuda::Distribution::uniform, key_in(call[0])));
    cpu::fill_uniform(out, key_in(call[0]));
});

REEL_ON_DEMAND inline constinit const Op randn_op = drawing_op("randn", [](const Call& call, const View& out) {
    REEL_ON_GPU(out.device, cuda::fill_random(out, cuda::Distribution::normal, key_in(call[0])));
    cpu::fill_normal(out, key_in(call[0]));
});

/// Its parameters are the two bounds.
REEL_ON_DEMAND inline constinit const Op randint_op = drawing_op("randint", [](const Call& call, const View& out) {
    const int64_t low = *call[1].as<int64_t>(), high = *call[2].as<int64_t>();
    REEL_ON_GPU(out.device, cuda::fill_random(out, cuda::Distribution::integers, key_in(call[0]), low, high));
    cpu::fill_integers(out, key_in(call[0]), low, high);
});

template <class... Tensors>
Tensor draw_floating(const char* name, const Op& op, const Shape& shape, DType dtype, Device device,
                     const Generator& generator, const Tensors&... parameters) {
    if (is_half(dtype)) refuse_half(name, dtype);
    if (!is_floating(dtype)) fail(name, "draws f32 or f64, not ", dtype, "; for integers use randint");
    return draw(op, shape, dtype, device, generator, parameters...);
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
    return draw(randint_op<>, shape, dtype, device, generator, *Operand(low).get(), *Operand(high).get());
}

} // namespace detail

REEL_BEGIN_OPS(Random)
REEL_OP(Tensor) rand(const Shape& shape, DType dtype, Device device, const Generator& generator) {
    return detail::draw_floating("rand", detail::rand_op<>, shape, dtype, device, generator);
}
REEL_OP(Tensor) randn(const Shape& shape, DType dtype, Device device, const Generator& generator) {
    return detail::draw_floating("randn", detail::randn_op<>, shape, dtype, device, generator);
}
REEL_OP(Tensor) randint(int64_t low, int64_t high, const Shape& shape, DType dtype, Device device,
                        const Generator& generator) {
    return detail::draw_integers("randint", low, high, shape, dtype, device, generator);
}

REEL_OP(Tensor) rand_like(const Tensor& x, std::optional<DType> dtype, const Generator& generator) {
    return detail::draw_floating("rand_like", detail::rand_op<>, x.shape(), dtype.value_or(x.dtype()), x.device(),
                                 generator);
}
REEL_OP(Tensor) randn_like(const Tensor& x, std::optional<DType> dtype, const Generator& generator) {
    return detail::draw_floating("randn_like", detail::randn_op<>, x.shape(), dtype.value_or(x.dtype()), x.device(),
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
