// Trigonometric and hyperbolic functions, and their inverses. Integers give f32.
#pragma once

#include <reel/core/operand.hpp>

namespace reel {

[[nodiscard]] Tensor sin(const Tensor& x);
[[nodiscard]] Tensor cos(const Tensor& x);
[[nodiscard]] Tensor tan(const Tensor& x);
[[nodiscard]] Tensor asin(const Tensor& x);
[[nodiscard]] Tensor acos(const Tensor& x);
[[nodiscard]] Tensor atan(const Tensor& x);
/// The angle of the point (x, y), in [-pi, pi].
[[nodiscard]] Tensor atan2(const Operand& y, const Operand& x);

[[nodiscard]] Tensor sinh(const Tensor& x);
[[nodiscard]] Tensor cosh(const Tensor& x);
[[nodiscard]] Tensor tanh(const Tensor& x);
[[nodiscard]] Tensor asinh(const Tensor& x);
[[nodiscard]] Tensor acosh(const Tensor& x);
[[nodiscard]] Tensor atanh(const Tensor& x);

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/core/formula.hpp>
#include <reel/ops/arithmetic.hpp>
#include <reel/ops/compare.hpp>
#include <reel/ops/power.hpp>

namespace reel {
namespace detail {

struct Sin : Function<Sin, reads_first> {
    static constexpr const char* name = "sin";
    static auto value(auto x) { return sin(x); }
    static auto backward(const auto& upstream, const auto& x) { return upstream * cos(x); }
};

struct Cos : Function<Cos, reads_first> {
    static constexpr const char* name = "cos";
    static auto value(auto x) { return cos(x); }
    static auto backward(const auto& upstream, const auto& x) { return -upstream * sin(x); }
};

struct Tan : Function<Tan, reads_output> {
    static constexpr const char* name = "tan";
    static auto value(auto x) { return tan(x); }
    static auto backward(const auto& upstream, const auto& y) { return upstream * (1 + y * y); }
};

struct Asin : Function<Asin, reads_first> {
    static constexpr const char* name = "asin";
    static auto value(auto x) { return asin(x); }
    static auto backward(const auto& upstream, const auto& x) { return upstream * rsqrt(1 - x * x); }
};

struct Acos : Function<Acos, reads_first> {
    static constexpr const char* name = "acos";
    static auto value(auto x) { return acos(x); }
    static auto backward(const auto& upstream, const auto& x) { return -upstream * rsqrt(1 - x * x); }
};

struct Atan : Function<Atan, reads_first> {
    static constexpr const char* name = "atan";
    static auto value(auto x) { return atan(x); }
    static auto backward(const auto& upstream, const auto& x) { return upstream / (x * x + 1); }
};

struct Atan2 : Formula<Atan2, 2, Typing::floating> {
    static constexpr const char* name = "atan2";
    static constexpr int64_t cost = 8;
    static auto value(auto y, auto x) { return atan2(y, x); }
    static auto backward(First, const auto& upstream, const auto& y, const auto& x) {
        return upstream * x * inverse_square(y, x);
    }
    static auto backward(Second, const auto& upstream, const auto& y, const auto& x) {
        return -upstream * y * inverse_square(y, x);
    }
    /// Of the distance from the origin, and 0 at the origin.
    static auto inverse_square(const auto& y, const auto& x) {
        const auto squared = y * y + x * x;
        return where(squared == 0, 0, 1 / squared);
    }
};

struct Sinh : Function<Sinh, reads_first> {
    static constexpr const char* name = "sinh";
    static auto value(auto x) { return sinh(x); }
    static auto backward(const auto& upstream, const auto& x) { return upstream * cosh(x); }
};

struct Cosh : Function<Cosh, reads_first> {
    static constexpr const char* name = "cosh";
    static auto value(auto x) { return cosh(x); }
    static auto backward(const auto& upstream, const auto& x) { return upstream * sinh(x); }
};

struct Tanh : Function<Tanh, reads_output> {
    static constexpr const char* name = "tanh";
    static auto value(auto x) { return tanh(x); }
    static auto backward(const auto& upstream, const auto& y) { return upstream * (1 - y * y); }
};

struct Asinh : Function<Asinh, reads_first> {
    static constexpr const char* name = "asinh";
    static constexpr int64_t cost = 8;
    static auto value(auto x) { return asinh(x); }
    static auto backward(const auto& upstream, const auto& x) { return upstream * rsqrt(x * x + 1); }
};

struct Acosh : Function<Acosh, reads_first> {
    static constexpr const char* name = "acosh";
    static constexpr int64_t cost = 8;
    static auto value(auto x) { return acosh(x); }
    static auto backward(const auto& upstream, const auto& x) { return upstream * rsqrt(x * x - 1); }
};

struct Atanh : Function<Atanh, reads_first> {
    static constexpr const char* name = "atanh";
    static constexpr int64_t cost = 8;
    static auto value(auto x) { return atanh(x); }
    static auto backward(const auto& upstream, const auto& x) { return upstream / (1 - x * x); }
};

} // namespace detail

REEL_BEGIN_OPS(Trigonometry)
REEL_OP(Tensor) sin(const Tensor& x) { return detail::elementwise<detail::Sin>(&x); }
REEL_OP(Tensor) cos(const Tensor& x) { return detail::elementwise<detail::Cos>(&x); }
REEL_OP(Tensor) tan(const Tensor& x) { return detail::elementwise<detail::Tan>(&x); }
REEL_OP(Tensor) asin(const Tensor& x) { return detail::elementwise<detail::Asin>(&x); }
REEL_OP(Tensor) acos(const Tensor& x) { return detail::elementwise<detail::Acos>(&x); }
REEL_OP(Tensor) atan(const Tensor& x) { return detail::elementwise<detail::Atan>(&x); }
REEL_OP(Tensor) atan2(const Operand& y, const Operand& x) {
    return detail::elementwise<detail::Atan2>(y.get(), x.get());
}

REEL_OP(Tensor) sinh(const Tensor& x) { return detail::elementwise<detail::Sinh>(&x); }
REEL_OP(Tensor) cosh(const Tensor& x) { return detail::elementwise<detail::Cosh>(&x); }
REEL_OP(Tensor) tanh(const Tensor& x) { return detail::elementwise<detail::Tanh>(&x); }
REEL_OP(Tensor) asinh(const Tensor& x) { return detail::elementwise<detail::Asinh>(&x); }
REEL_OP(Tensor) acosh(const Tensor& x) { return detail::elementwise<detail::Acosh>(&x); }
REEL_OP(Tensor) atanh(const Tensor& x) { return detail::elementwise<detail::Atanh>(&x); }
REEL_END_OPS(Trigonometry)

} // namespace reel
#endif
