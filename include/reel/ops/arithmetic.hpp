// Arithmetic, with broadcasting and PyTorch's type promotion. Either side may be a C++ number.
#pragma once

#include <reel/core/operand.hpp>

namespace reel {

[[nodiscard]] Tensor add(const Operand& a, const Operand& b);
[[nodiscard]] Tensor sub(const Operand& a, const Operand& b);
[[nodiscard]] Tensor mul(const Operand& a, const Operand& b);
/// True division: integers give f32.
[[nodiscard]] Tensor div(const Operand& a, const Operand& b);
[[nodiscard]] Tensor neg(const Tensor& x);

[[nodiscard]] inline Tensor operator+(const Operand& a, const Operand& b) { return add(a, b); }
[[nodiscard]] Tensor operator-(const Operand& a, const Operand& b);
[[nodiscard]] inline Tensor operator*(const Operand& a, const Operand& b) { return mul(a, b); }
[[nodiscard]] inline Tensor operator/(const Operand& a, const Operand& b) { return div(a, b); }
[[nodiscard]] Tensor operator-(const Tensor& x);

/// These rebind `x`, which keeps its shape and dtype. Other tensors that shared its memory do not change.
Tensor& operator+=(Tensor& x, const Operand& y);
Tensor& operator-=(Tensor& x, const Operand& y);
Tensor& operator*=(Tensor& x, const Operand& y);
Tensor& operator/=(Tensor& x, const Operand& y);

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/core/elementwise.hpp>
#include <reel/core/primitives.hpp>

namespace reel {
namespace detail {

struct Neg : Elementwise<1, Typing::same_but_not_boolean> {
    static constexpr const char* name = "neg";
    static auto value(auto x) { return -x; }
    REEL_ON_DEMAND static Tensor gradient(const Backward& b, int) { return -b.upstream; }
};

// Gradients multiply by -1, so that a program without `neg` need not compile its kernels.
struct Sub : Elementwise<2, Typing::same_but_not_boolean> {
    static constexpr const char* name = "sub";
    static auto value(auto a, auto b) { return a - b; }
    static Tensor gradient(const Backward& b, int input) { return input == 0 ? b.upstream : -1 * b.upstream; }
};

struct Mul : Elementwise<2, Typing::same> {
    static constexpr const char* name = "mul";
    static auto value(auto a, auto b) { return a * b; }
    static constexpr std::uint8_t reads[3] = {reads_second, reads_first};
    static Tensor gradient(const Backward& b, int input) { return b.upstream * b.input(1 - input); }
};

struct Div : Elementwise<2, Typing::floating> {
    static constexpr const char* name = "div";
    static auto value(auto a, auto b) { return a / b; }
    static constexpr std::uint8_t reads[3] = {reads_second, reads_second | reads_output};
    static Tensor gradient(const Backward& b, int input) {
        return input == 0 ? b.upstream / b.input(1) : -1 * b.upstream * (b.output() / b.input(1));
    }
};

inline Tensor& assign_result(const Op& op, Tensor& x, const Operand& y) {
    const View* const inputs[] = {&x.layout(), &y.get()->layout()};
    const View result = op.rule({op.name, inputs, no_attributes});
    if (result.shape != x.shape())
        fail(op.name, "the result has shape ", result.shape, ", which does not fit the left side's ", x.shape(),
             "; write x = ", op.name, "(x, y)");
    if (is_floating(result.dtype) != is_floating(x.dtype()) || (x.dtype() == boolean && result.dtype != boolean))
        fail(op.name, "the result is ", result.dtype, ", which does not fit the left side's ", x.dtype(),
             "; write x = ", op.name, "(x, y)");
    return x = apply(op, {&x, y.get()}, no_attributes, Overwrite::first).to(x.dtype());
}

} // namespace detail

REEL_BEGIN_OPS(Arithmetic)
REEL_OP(Tensor) add(const Operand& a, const Operand& b) { return detail::elementwise<detail::Add>(a.get(), b.get()); }
REEL_OP(Tensor) sub(const Operand& a, const Operand& b) { return detail::elementwise<detail::Sub>(a.get(), b.get()); }
REEL_OP(Tensor) mul(const Operand& a, const Operand& b) { return detail::elementwise<detail::Mul>(a.get(), b.get()); }
REEL_OP(Tensor) div(const Operand& a, const Operand& b) { return detail::elementwise<detail::Div>(a.get(), b.get()); }
REEL_OP(Tensor) neg(const Tensor& x) { return detail::elementwise<detail::Neg>(&x); }

REEL_OP(Tensor&) operator+=(Tensor& x, const Operand& y) {
    return assign_result(detail::elementwise_op<detail::Add>, x, y);
}
REEL_OP(Tensor&) operator-=(Tensor& x, const Operand& y) {
    return assign_result(detail::elementwise_op<detail::Sub>, x, y);
}
REEL_OP(Tensor&) operator*=(Tensor& x, const Operand& y) {
    return assign_result(detail::elementwise_op<detail::Mul>, x, y);
}
REEL_OP(Tensor&) operator/=(Tensor& x, const Operand& y) {
    return assign_result(detail::elementwise_op<detail::Div>, x, y);
}

REEL_OP(Tensor) operator-(const Operand& a, const Operand& b) { return sub(a, b); }
REEL_OP(Tensor) operator-(const Tensor& x) { return neg(x); }
REEL_END_OPS(Arithmetic)

} // namespace reel
#endif
