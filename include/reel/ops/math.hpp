// Functions of each element. Integers give f32, except in pow.
#pragma once

#include <reel/core/operand.hpp>

namespace reel {

[[nodiscard]] Tensor exp(const Tensor& x);
[[nodiscard]] Tensor expm1(const Tensor& x);
[[nodiscard]] Tensor log(const Tensor& x);
[[nodiscard]] Tensor log1p(const Tensor& x);
/// x log y, and 0 where x is 0.
[[nodiscard]] Tensor xlogy(const Operand& x, const Operand& y);
[[nodiscard]] Tensor sqrt(const Tensor& x);
[[nodiscard]] Tensor rsqrt(const Tensor& x);
[[nodiscard]] Tensor square(const Tensor& x);
[[nodiscard]] Tensor sin(const Tensor& x);
[[nodiscard]] Tensor cos(const Tensor& x);
[[nodiscard]] Tensor pow(const Operand& base, const Operand& exponent);

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/core/formula.hpp>
#include <reel/ops/arithmetic.hpp>
#include <reel/ops/compare.hpp>
#include <reel/ops/logic.hpp>

namespace reel {
namespace detail {

struct Exp : Function<Exp, reads_output> {
    static constexpr const char* name = "exp";
    static auto value(auto x) { return exp(x); }
    static auto backward(const auto& upstream, const auto& y) { return upstream * y; }
};

struct Log : Function<Log, reads_first> {
    static constexpr const char* name = "log";
    static auto value(auto x) { return log(x); }
    static auto backward(const auto& upstream, const auto& x) { return upstream / x; }
};

struct Sqrt : Function<Sqrt, reads_output> {
    static constexpr const char* name = "sqrt";
    static auto value(auto x) { return sqrt(x); }
    static auto backward(const auto& upstream, const auto& y) { return upstream / (2 * y); }
};

struct Expm1 : Function<Expm1, reads_output> {
    static constexpr const char* name = "expm1";
    static auto value(auto x) { return expm1(x); }
    static auto backward(const auto& upstream, const auto& y) { return upstream * (y + 1); }
};

struct Log1p : Function<Log1p, reads_first> {
    static constexpr const char* name = "log1p";
    static auto value(auto x) { return log1p(x); }
    static auto backward(const auto& upstream, const auto& x) { return upstream / (x + 1); }
};

struct Xlogy : Formula<Xlogy, 2, Typing::floating> {
    static constexpr const char* name = "xlogy";
    static constexpr int64_t cost = 4;
    static auto value(auto x, auto y) { return xlogy(x, y); }
    static auto backward(First, const auto& upstream, const auto& x, const auto& y) {
        return where((x == 0) & (y <= 0), 0, xlogy(upstream, y));
    }
    static auto backward(Second, const auto& upstream, const auto& x, const auto& y) { return upstream * x / y; }
};

struct Rsqrt : Function<Rsqrt, reads_output> {
    static constexpr const char* name = "rsqrt";
    static auto value(auto x) { return rsqrt(x); }
    static auto backward(const auto& upstream, const auto& y) { return -0.5 * upstream * (y * y * y); }
};

struct Square : Function<Square, reads_first, Typing::same> {
    static constexpr const char* name = "square";
    static constexpr int64_t cost = 1;
    static auto value(auto x) { return square(x); }
    static auto backward(const auto& upstream, const auto& x) { return upstream * (2 * x); }
};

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

struct Pow : Elementwise<2, Typing::same> {
    static constexpr const char* name = "pow";
    static constexpr int64_t cost = 32;
    static constexpr DType narrowest = i32;
    static auto value(auto base, auto exponent) { return pow(base, exponent); }
    static constexpr std::uint8_t reads[3] = {reads_first | reads_second, reads_first | reads_second | reads_output};
    /// x^0 is flat in x even at 0, and so is 0^y in y, where the plain formulas give NaN.
    static Tensor gradient(const Backward& b, int input) {
        const Tensor base = b.input(0), y = b.input(1);
        // A literal stays one unless it is copied, and the logarithm of a literal is f32.
        const Tensor x = base.layout().literal ? copy_as(base, b.upstream.dtype()) : base.to(b.upstream.dtype());
        if (input == 1) return b.upstream * where((x == 0) * (y >= 0), 0, b.output() * log(x));
        if (!y.layout().literal) return where(y == 0, 0, b.upstream * (y * pow(x, y.to(x.dtype()) - 1)));
        const auto power = y.item<double>();
        return power == 0 ? zeros(x.shape(), x.dtype()) : b.upstream * (power * pow(x, power - 1));
    }
};

/// The literal exponents that people use most, which need no logarithm.
struct SmallPow : Elementwise<2, Typing::floating> {
    static constexpr const char* name = "pow";
    static bool covers(double y) { return y == 0.5 || y == -0.5 || (y == std::floor(y) && y >= -2 && y <= 4); }
    template <class V>
    static V value(V x, V exponent) {
        const auto y = exponent.first();
        if (y == 2) return x * x;
        if (y == 1) return x;
        if (y == 0) return 1;
        if (y > 2) return y == 3 ? x * x * x : (x * x) * (x * x);
        if (y <= -1) return 1 / (y == -1 ? x : x * x);
        return y > 0 ? sqrt(x) : 1 / sqrt(x);
    }
    static constexpr auto& reads = Pow::reads;
    static constexpr auto gradient = Pow::gradient;
};

} // namespace detail

REEL_DEFINE Tensor exp(const Tensor& x) { return detail::elementwise<detail::Exp>(&x); }
REEL_DEFINE Tensor log(const Tensor& x) { return detail::elementwise<detail::Log>(&x); }
REEL_DEFINE Tensor sqrt(const Tensor& x) { return detail::elementwise<detail::Sqrt>(&x); }
REEL_DEFINE Tensor expm1(const Tensor& x) { return detail::elementwise<detail::Expm1>(&x); }
REEL_DEFINE Tensor log1p(const Tensor& x) { return detail::elementwise<detail::Log1p>(&x); }
REEL_DEFINE Tensor rsqrt(const Tensor& x) { return detail::elementwise<detail::Rsqrt>(&x); }
REEL_DEFINE Tensor xlogy(const Operand& x, const Operand& y) {
    return detail::elementwise<detail::Xlogy>(x.get(), y.get());
}
REEL_DEFINE Tensor square(const Tensor& x) {
    const Tensor base = x.dtype() == boolean ? x.to(i64) : x;
    return detail::elementwise<detail::Square>(&base);
}
REEL_DEFINE Tensor sin(const Tensor& x) { return detail::elementwise<detail::Sin>(&x); }
REEL_DEFINE Tensor cos(const Tensor& x) { return detail::elementwise<detail::Cos>(&x); }

REEL_DEFINE Tensor pow(const Operand& base, const Operand& exponent) {
    const Tensor &x = *base.get(), &y = *exponent.get();
    if (y.layout().literal) {
        const auto power = y.item<double>();
        const bool floating = is_floating(x.dtype()) || is_floating(y.dtype());
        if (floating && detail::SmallPow::covers(power)) return detail::elementwise<detail::SmallPow>(&x, &y);
        if (!floating && power < 0)
            detail::fail("pow", x.dtype(), " to the negative power ", power,
                         " is not an integer; convert with .to(f32)");
    }
    return detail::elementwise<detail::Pow>(&x, &y);
}

} // namespace reel
#endif
