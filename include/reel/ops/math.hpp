// Functions of each element. Integers give f32, except in pow.
#pragma once

#include <reel/core/operand.hpp>

namespace reel {

[[nodiscard]] Tensor exp(const Tensor& x);
[[nodiscard]] Tensor log(const Tensor& x);
[[nodiscard]] Tensor sqrt(const Tensor& x);
[[nodiscard]] Tensor sin(const Tensor& x);
[[nodiscard]] Tensor cos(const Tensor& x);
[[nodiscard]] Tensor pow(const Operand& base, const Operand& exponent);

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/core/creation.hpp>
#include <reel/core/elementwise.hpp>
#include <reel/ops/arithmetic.hpp>
#include <reel/ops/compare.hpp>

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
