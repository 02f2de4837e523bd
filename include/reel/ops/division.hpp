// Whole quotients and what they leave. Integers stay integers, and dividing them by zero is an error.
#pragma once

#include <reel/core/operand.hpp>

namespace reel {

/// Rounded down. The gradient is zero.
[[nodiscard]] Tensor floor_divide(const Operand& a, const Operand& b);
/// With the sign of `b`, as `%` in Python.
[[nodiscard]] Tensor remainder(const Operand& a, const Operand& b);
/// With the sign of `a`, as `%` in C++.
[[nodiscard]] Tensor fmod(const Operand& a, const Operand& b);

[[nodiscard]] Tensor operator%(const Operand& a, const Operand& b);
Tensor& operator%=(Tensor& x, const Operand& y);

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/core/formula.hpp>
#include <reel/ops/arithmetic.hpp>
#include <reel/ops/compare.hpp>

namespace reel {
namespace detail {

struct FloorDivide : Elementwise<2, Typing::same_but_not_boolean> {
    static constexpr const char* name = "floor_divide";
    static constexpr int64_t cost = 8;
    static auto value(auto a, auto b) { return floor_divide(a, b); }
    static constexpr auto gradient = flat_gradient;
};

template <class Maths>
// NOLINTNEXTLINE(bugprone-crtp-constructor-accessibility): all static
struct Leftover : Formula<Maths, 2, Typing::same_but_not_boolean, Bending::piecewise_linear> {
    static constexpr int64_t cost = 8;
    static constexpr std::uint8_t reads[3] = {reads_nothing, reads_first | reads_second};
    REEL_ON_DEMAND static Tensor gradient(const Backward& b, int input) {
        return input == 0 ? b.upstream : Maths::template gradient_for<Second>(b);
    }
};

struct Remainder : Leftover<Remainder> {
    static constexpr const char* name = "remainder";
    static auto value(auto a, auto b) { return remainder(a, b); }
    static auto backward(Second, auto upstream, auto a, auto b) { return -upstream * floor_divide(a, b); }
};

struct Fmod : Leftover<Fmod> {
    static constexpr const char* name = "fmod";
    static auto value(auto a, auto b) { return fmod(a, b); }
    static auto backward(Second, auto upstream, auto a, auto b) { return -upstream * trunc(a / b); }
};

/// The divisor counts as it is in the result's dtype, where 256 is the u8 0.
REEL_ON_DEMAND void require_no_zero_divisor(const Call& call, const View& out) {
    if (is_floating(out.dtype)) return;
    const Tensor zero = zeros({}, out.dtype), is_zero(new_array(call[1].shape, boolean));
    const View* const inputs[] = {&call[1], &zero.layout()};
    cpu::run_elementwise({loop_for<Equal>(out.dtype), boolean, out.dtype, out.dtype, cpu::grain_elements},
                         is_zero.layout(), inputs);
    if (contains(call.name, is_zero, true))
        fail(call.name, "integer division by zero: the divisor of shape ", call[1].shape, " has a 0 in ", out.dtype,
             "; convert with .to(f32) for NaN or infinity");
}

/// A GPU checks the divisor as it goes.
template <class Maths>
struct CheckedDivision : Maths {
    template <class V>
    static V value(V a, V b) {
        if constexpr (std::is_integral_v<typename V::Element>)
            require_all(b != 0, b, Maths::name, "integer division by zero: no divisor may be 0");
        return Maths::value(a, b);
    }
};

template <class Maths>
inline constinit const Op division_op = [] {
    Op op = op_of<Maths>();
    op.cuda = REEL_IF_CUDA([](const Call& call, const View& out) {
        elementwise_on_gpu<CheckedDivision<Maths>>(call, out, out.dtype, false, false);
    });
    op.cpu = [](const Call& call, const View& out) {
        require_no_zero_divisor(call, out);
        elementwise_kernel<Maths>(call, out);
    };
    return op;
}();

} // namespace detail

REEL_BEGIN_OPS(Division)
REEL_OP(Tensor) floor_divide(const Operand& a, const Operand& b) {
    return detail::apply(detail::division_op<detail::FloorDivide>, {a.get(), b.get()});
}
REEL_OP(Tensor) remainder(const Operand& a, const Operand& b) {
    return detail::apply(detail::division_op<detail::Remainder>, {a.get(), b.get()});
}
REEL_OP(Tensor) fmod(const Operand& a, const Operand& b) {
    return detail::apply(detail::division_op<detail::Fmod>, {a.get(), b.get()});
}
REEL_OP(Tensor&) operator%=(Tensor& x, const Operand& y) {
    return assign_result(detail::division_op<detail::Remainder>, x, y);
}

REEL_OP(Tensor) operator%(const Operand& a, const Operand& b) { return remainder(a, b); }
REEL_END_OPS(Division)

} // namespace reel
#endif
