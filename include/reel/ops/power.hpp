// Powers and roots. Integers give f32, except in `square` and `pow`.
#pragma once

#include <reel/core/operand.hpp>

namespace reel {

[[nodiscard]] Tensor square(const Tensor& x);
[[nodiscard]] Tensor sqrt(const Tensor& x);
/// 1 / sqrt(x)
[[nodiscard]] Tensor rsqrt(const Tensor& x);
[[nodiscard]] Tensor reciprocal(const Tensor& x);
[[nodiscard]] Tensor pow(const Operand& base, const Operand& exponent);
/// sqrt(a^2 + b^2), without overflow. Integers are an error.
[[nodiscard]] Tensor hypot(const Operand& a, const Operand& b);

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/core/formula.hpp>
#include <reel/ops/arithmetic.hpp>
#include <reel/ops/compare.hpp>
#include <reel/ops/exponential.hpp>
#include <reel/ops/logic.hpp>

namespace reel {
namespace detail {

struct Square : Function<Square, reads_first, Typing::same> {
    static constexpr const char* name = "square";
    static constexpr int64_t cost = 1;
    static auto value(auto x) { return square(x); }
    static auto backward(const auto& upstream, const auto& x) { return upstream * (2 * x); }
};

struct Sqrt : Function<Sqrt, reads_output> {
    static constexpr const char* name = "sqrt";
    static constexpr int64_t cost = 2;
    static auto value(auto x) { return sqrt(x); }
    static auto backward(const auto& upstream, const auto& y) { return upstream / (2 * y); }
};

struct Rsqrt : Function<Rsqrt, reads_output> {
    static constexpr const char* name = "rsqrt";
    static constexpr int64_t cost = 2;
    static auto value(auto x) { return rsqrt(x); }
    static auto backward(const auto& upstream, const auto& y) { return -0.5 * upstream * (y * y * y); }
};

struct Reciprocal : Function<Reciprocal, reads_output> {
    static constexpr const char* name = "reciprocal";
    static constexpr int64_t cost = 2;
    static auto value(auto x) { return reciprocal(x); }
    static auto backward(const auto& upstream, const auto& y) { return -upstream * (y * y); }
};

struct Hypot : Formula<Hypot, 2, Typing::floating_only> {
    static constexpr const char* name = "hypot";
    static constexpr int64_t cost = 4;
    static auto value(auto a, auto b) { return hypot(a, b); }
    static auto backward(First, const auto& upstream, const auto& a, const auto& b) {
        return upstream * a / hypot(a, b);
    }
    static constexpr bool symmetric = true;
};

/// x^0 is flat in x even at 0, and so is 0^y in y, where the plain formulas give NaN.
struct Pow : Elementwise<2, Typing::same> {
    static constexpr const char* name = "pow";
    static constexpr int64_t cost = 16;
    static constexpr DType narrowest = i32;
    static auto value(auto base, auto exponent) { return pow(base, exponent); }
    static constexpr std::uint8_t reads[3] = {reads_first | reads_second, reads_first | reads_second | reads_output};
    REEL_ON_DEMAND static Tensor gradient(const Backward& b, int input);

    struct ByBase : Elementwise<3, Typing::floating> {
        static constexpr const char* name = Pow::name;
        static constexpr const char* variant = "gradient";
        static constexpr int64_t cost = Pow::cost;
        static auto value(const auto& upstream, const auto& x, const auto& y) {
            return where(y == 0, 0, upstream * (y * pow(x, y - 1)));
        }
    };
    struct ByExponent : Elementwise<4, Typing::floating> {
        static constexpr const char* name = Pow::name;
        static constexpr const char* variant = "gradient.second";
        static constexpr int64_t cost = 4;
        static auto value(const auto& upstream, const auto& x, const auto& y, const auto& result) {
            return upstream * where((x == 0) & (y >= 0), 0, result * log(x));
        }
    };
};

/// For a literal exponent that `is_small_power`.
struct SmallPow : Elementwise<2, Typing::floating> {
    static constexpr const char* name = "pow";
    static constexpr const char* variant = "small";
    static constexpr int64_t cost = 2;
    static auto value(auto x, auto y) { return small_pow(x, y.first()); }
    static constexpr auto& reads = Pow::reads;
    REEL_ON_DEMAND static Tensor gradient(const Backward& b, int input) { return Pow::gradient(b, input); }

    struct ByBase : Elementwise<3, Typing::floating> {
        static constexpr const char* name = SmallPow::name;
        static constexpr const char* variant = "small.gradient";
        static auto value(auto upstream, auto x, auto y) { return upstream * (y * SmallPow::value(x, y - 1)); }
    };
};

template <class>
Tensor Pow::gradient(const Backward& b, int input) {
    const Tensor x = settled(b.input(0), b.upstream.dtype()), y = b.input(1);
    if (input == 1) return fused<ByExponent>(b.upstream, x, y, b.output());
    if (!y.layout().literal) return fused<ByBase>(b.upstream, x, y.to(x.dtype()));
    const auto power = y.item<double>();
    if (power == 0) return flat_gradient(b, input);
    if (recording) return b.upstream * (power * pow(x, power - 1));
    return cpu::is_small_power(power - 1) ? elementwise<SmallPow::ByBase>(&b.upstream, &x, &y)
                                          : elementwise<ByBase>(&b.upstream, &x, &y);
}

REEL_ON_DEMAND inline constinit const Op pow_2_op = op_of<Square>("pow", "square");

} // namespace detail

REEL_BEGIN_OPS(Power)
REEL_OP(Tensor) square(const Tensor& x) {
    return x.dtype() == boolean ? x.to(i64) : detail::elementwise<detail::Square>(&x);
}
REEL_OP(Tensor) sqrt(const Tensor& x) { return detail::elementwise<detail::Sqrt>(&x); }
REEL_OP(Tensor) rsqrt(const Tensor& x) { return detail::elementwise<detail::Rsqrt>(&x); }
REEL_OP(Tensor) reciprocal(const Tensor& x) { return detail::elementwise<detail::Reciprocal>(&x); }
REEL_OP(Tensor) hypot(const Operand& a, const Operand& b) {
    return detail::elementwise<detail::Hypot>(a.get(), b.get());
}

REEL_OP(Tensor) pow(const Operand& base, const Operand& exponent) {
    const Tensor &x = *base.get(), &y = *exponent.get();
    if (y.layout().literal) {
        const auto power = y.item<double>();
        const bool floating = is_floating(x.dtype()) || is_floating(y.dtype());
        if (power == 2 && (is_floating(x.dtype()) || (!floating && x.dtype() != boolean)))
            return detail::apply(detail::pow_2_op<>, {&x});
        if (floating && cpu::is_small_power(power)) return detail::elementwise<detail::SmallPow>(&x, &y);
        if (!floating && power < 0)
            detail::fail("pow", x.dtype(), " to the negative power ", power,
                         " is not an integer; convert with .to(f32)");
    }
    return detail::elementwise<detail::Pow>(&x, &y);
}
REEL_END_OPS(Power)

} // namespace reel
#endif
