// Seeded draws. Each call takes the next key of the seed's stream, so a program repeats bit for bit.
#pragma once

#include <reel/core/tensor.hpp>

namespace reel {

/// Restarts all draws: tensors, layers' initial weights and shuffles. A program starts with seed 0.
void manual_seed(uint64_t seed);

/// Uniform in [0, 1).
[[nodiscard]] Tensor rand(const Shape& shape, DType dtype = f32);
/// Normal with mean 0 and variance 1.
[[nodiscard]] Tensor randn(const Shape& shape, DType dtype = f32);
/// Uniform i64 in [low, high).
[[nodiscard]] Tensor randint(int64_t low, int64_t high, const Shape& shape);
[[nodiscard]] inline Tensor randint(int64_t high, const Shape& shape) { return randint(0, high, shape); }

namespace detail {

/// The key of a new stream of `random_bits`.
uint64_t next_random_key();

} // namespace detail
} // namespace reel

#if REEL_DEFINITIONS
#include <reel/core/apply.hpp>
#include <reel/cpu/random.hpp>

namespace reel {
namespace detail {

inline constinit std::atomic<uint64_t> random_seed = 0, random_keys_taken = 0;

REEL_DEFINE uint64_t next_random_key() { return random_bits(random_seed, random_keys_taken++); }

inline Tensor draw_floating(const char* name, void (*fill)(const View&, uint64_t), const Shape& shape, DType dtype) {
    if (!is_floating(dtype)) fail(name, "draws f32 or f64, not ", dtype, "; for integers use randint");
    Tensor result(new_array(shape, dtype));
    fill(result.layout(), next_random_key());
    return result;
}

} // namespace detail

REEL_DEFINE void manual_seed(uint64_t seed) {
    detail::random_seed = seed;
    detail::random_keys_taken = 0;
}

REEL_DEFINE Tensor rand(const Shape& shape, DType dtype) {
    return detail::draw_floating("rand", cpu::fill_uniform, shape, dtype);
}
REEL_DEFINE Tensor randn(const Shape& shape, DType dtype) {
    return detail::draw_floating("randn", cpu::fill_normal, shape, dtype);
}

REEL_DEFINE Tensor randint(int64_t low, int64_t high, const Shape& shape) {
    if (low >= high) detail::fail("randint", "the range [", low, ", ", high, ") is empty");
    Tensor result(detail::new_array(shape, i64));
    cpu::fill_integers(result.layout(), detail::next_random_key(), low, high);
    return result;
}

} // namespace reel
#endif
