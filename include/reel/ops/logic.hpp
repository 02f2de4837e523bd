// Logic on truth values, and on the bits of integers.
#pragma once

#include <reel/core/operand.hpp>

namespace reel {

/// These take any dtype, in which all but zero is true, and give boolean.
[[nodiscard]] Tensor logical_and(const Operand& a, const Operand& b);
[[nodiscard]] Tensor logical_or(const Operand& a, const Operand& b);
[[nodiscard]] Tensor logical_xor(const Operand& a, const Operand& b);
[[nodiscard]] Tensor logical_not(const Tensor& x);

/// These take integers and booleans.
[[nodiscard]] Tensor bitwise_and(const Operand& a, const Operand& b);
[[nodiscard]] Tensor bitwise_or(const Operand& a, const Operand& b);
[[nodiscard]] Tensor bitwise_xor(const Operand& a, const Operand& b);
[[nodiscard]] Tensor bitwise_not(const Tensor& x);
/// A count that is negative or past the dtype's width shifts all bits out. A shift to the right keeps the sign.
[[nodiscard]] Tensor bitwise_left_shift(const Operand& x, const Operand& count);
[[nodiscard]] Tensor bitwise_right_shift(const Operand& x, const Operand& count);

[[nodiscard]] Tensor operator&(const Operand& a, const Operand& b);
[[nodiscard]] Tensor operator|(const Operand& a, const Operand& b);
[[nodiscard]] Tensor operator^(const Operand& a, const Operand& b);
[[nodiscard]] Tensor operator~(const Tensor& x);
[[nodiscard]] Tensor operator!(const Tensor& x);

Tensor& operator&=(Tensor& x, const Operand& y);
Tensor& operator|=(Tensor& x, const Operand& y);
Tensor& operator^=(Tensor& x, const Operand& y);

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/core/elementwise.hpp>
#include <reel/ops/arithmetic.hpp>

namespace reel {
namespace detail {

struct LogicalAnd : Elementwise<2, Typing::logical> {
    static constexpr const char* name = "logical_and";
    static auto value(auto a, auto b) { return a & b; }
};

struct LogicalOr : Elementwise<2, Typing::logical> {
    static constexpr const char* name = "logical_or";
    static auto value(auto a, auto b) { return a | b; }
};

struct LogicalXor : Elementwise<2, Typing::logical> {
    static constexpr const char* name = "logical_xor";
    static auto value(auto a, auto b) { return a ^ b; }
};

struct LogicalNot : Elementwise<1, Typing::logical> {
    static constexpr const char* name = "logical_not";
    static auto value(auto x) { return x ^ 1; }
};

struct BitwiseAnd : Elementwise<2, Typing::integral> {
    static constexpr const char* name = "bitwise_and";
    static auto value(auto a, auto b) { return a & b; }
};

struct BitwiseOr : Elementwise<2, Typing::integral> {
    static constexpr const char* name = "bitwise_or";
    static auto value(auto a, auto b) { return a | b; }
};

struct BitwiseXor : Elementwise<2, Typing::integral> {
    static constexpr const char* name = "bitwise_xor";
    static auto value(auto a, auto b) { return a ^ b; }
};

struct BitwiseNot : Elementwise<1, Typing::integral> {
    static constexpr const char* name = "bitwise_not";
    static auto value(auto x) { return ~x; }
};

struct LeftShift : Elementwise<2, Typing::integral_but_not_boolean> {
    static constexpr const char* name = "bitwise_left_shift";
    static auto value(auto a, auto b) { return shifted_left(a, b); }
};

struct RightShift : Elementwise<2, Typing::integral_but_not_boolean> {
    static constexpr const char* name = "bitwise_right_shift";
    static auto value(auto a, auto b) { return shifted_right(a, b); }
};

} // namespace detail

REEL_BEGIN_OPS(Logic)
REEL_OP(Tensor) logical_and(const Operand& a, const Operand& b) {
    return detail::elementwise<detail::LogicalAnd>(a.get(), b.get());
}
REEL_OP(Tensor) logical_or(const Operand& a, const Operand& b) {
    return detail::elementwise<detail::LogicalOr>(a.get(), b.get());
}
REEL_OP(Tensor) logical_xor(const Operand& a, const Operand& b) {
    return detail::elementwise<detail::LogicalXor>(a.get(), b.get());
}
REEL_OP(Tensor) logical_not(const Tensor& x) { return detail::elementwise<detail::LogicalNot>(&x); }

REEL_OP(Tensor) bitwise_and(const Operand& a, const Operand& b) {
    return detail::elementwise<detail::BitwiseAnd>(a.get(), b.get());
}
REEL_OP(Tensor) bitwise_or(const Operand& a, const Operand& b) {
    return detail::elementwise<detail::BitwiseOr>(a.get(), b.get());
}
REEL_OP(Tensor) bitwise_xor(const Operand& a, const Operand& b) {
    return detail::elementwise<detail::BitwiseXor>(a.get(), b.get());
}
REEL_OP(Tensor) bitwise_not(const Tensor& x) {
    return x.dtype() == boolean ? logical_not(x) : detail::elementwise<detail::BitwiseNot>(&x);
}
REEL_OP(Tensor) bitwise_left_shift(const Operand& x, const Operand& count) {
    return detail::elementwise<detail::LeftShift>(x.get(), count.get());
}
REEL_OP(Tensor) bitwise_right_shift(const Operand& x, const Operand& count) {
    return detail::elementwise<detail::RightShift>(x.get(), count.get());
}

REEL_OP(Tensor&) operator&=(Tensor& x, const Operand& y) {
    return assign_result(detail::elementwise_op<detail::BitwiseAnd>, x, y);
}
REEL_OP(Tensor&) operator|=(Tensor& x, const Operand& y) {
    return assign_result(detail::elementwise_op<detail::BitwiseOr>, x, y);
}
REEL_OP(Tensor&) operator^=(Tensor& x, const Operand& y) {
    return assign_result(detail::elementwise_op<detail::BitwiseXor>, x, y);
}

REEL_OP(Tensor) operator&(const Operand& a, const Operand& b) { return bitwise_and(a, b); }
REEL_OP(Tensor) operator|(const Operand& a, const Operand& b) { return bitwise_or(a, b); }
REEL_OP(Tensor) operator^(const Operand& a, const Operand& b) { return bitwise_xor(a, b); }
REEL_OP(Tensor) operator~(const Tensor& x) { return bitwise_not(x); }
REEL_OP(Tensor) operator!(const Tensor& x) { return logical_not(x); }
REEL_END_OPS(Logic)

} // namespace reel
#endif
