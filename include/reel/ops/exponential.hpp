// Exponentials and logarithms. Integers give f32.
#pragma once

#include <reel/core/operand.hpp>

namespace reel {

[[nodiscard]] Tensor exp(const Tensor& x);
[[nodiscard]] Tensor exp2(const Tensor& x);
/// exp(x) - 1, precise near 0.
[[nodiscard]] Tensor expm1(const Tensor& x);

[[nodiscard]] Tensor log(const Tensor& x);
[[nodiscard]] Tensor log2(const Tensor& x);
[[nodiscard]] Tensor log10(const Tensor& x);
/// log(1 + x), precise near 0.
[[nodiscard]] Tensor log1p(const Tensor& x);
/// x log y, and 0 where x is 0.
[[nodiscard]] Tensor xlogy(const Operand& x, const Operand& y);
/// log(exp(a) + exp(b)), without overflow. Integers are an error.
[[nodiscard]] Tensor logaddexp(const Operand& a, const Operand& b);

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

struct Exp2 : Function<Exp2, reads_output> {
    static constexpr const char* name = "exp2";
    static auto value(auto x) { return exp2(x); }
    static auto backward(const auto& upstream, const auto& y) { return upstream * y * std::numbers::ln2; }
};

struct Expm1 : Function<Expm1, reads_output> {
    static constexpr const char* name = "expm1";
    static auto value(auto x) { return expm1(x); }
    static auto backward(const auto& upstream, const auto& y) { return upstream * (y + 1); }
};

struct Log : Function<Log, reads_first> {
    static constexpr const char* name = "log";
    static auto value(auto x) { return log(x); }
    static auto backward(const auto& upstream, const auto& x) { return upstream / x; }
};

struct Log2 : Function<Log2, reads_first> {
    static constexpr const char* name = "log2";
    static auto value(auto x) { return log2(x); }
    static auto backward(const auto& upstream, const auto& x) { return upstream / (x * std::numbers::ln2); }
};

struct Log10 : Function<Log10, reads_first> {
    static constexpr const char* name = "log10";
    static auto value(auto x) { return log10(x); }
    static auto backward(const auto& upstream, const auto& x) { return upstream / (x * std::numbers::ln10); }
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

struct Logaddexp : Formula<Logaddexp, 2, Typing::floating_only> {
    static constexpr const char* name = "logaddexp";
    static constexpr int64_t cost = 8;
    static auto value(auto a, auto b) { return logaddexp(a, b); }
    static auto backward(First, const auto& upstream, const auto& a, const auto& b) {
        return upstream / (1 + exp(b - a));
    }
    static constexpr bool symmetric = true;
};

} // namespace detail

REEL_BEGIN_OPS(Exponential)
REEL_OP(Tensor) exp(const Tensor& x) { return detail::elementwise<detail::Exp>(&x); }
REEL_OP(Tensor) exp2(const Tensor& x) { return detail::elementwise<detail::Exp2>(&x); }
REEL_OP(Tensor) expm1(const Tensor& x) { return detail::elementwise<detail::Expm1>(&x); }
REEL_OP(Tensor) log(const Tensor& x) { return detail::elementwise<detail::Log>(&x); }
REEL_OP(Tensor) log2(const Tensor& x) { return detail::elementwise<detail::Log2>(&x); }
REEL_OP(Tensor) log10(const Tensor& x) { return detail::elementwise<detail::Log10>(&x); }
REEL_OP(Tensor) log1p(const Tensor& x) { return detail::elementwise<detail::Log1p>(&x); }
REEL_OP(Tensor) xlogy(const Operand& x, const Operand& y) {
    return detail::elementwise<detail::Xlogy>(x.get(), y.get());
}
REEL_OP(Tensor) logaddexp(const Operand& a, const Operand& b) {
    return detail::elementwise<detail::Logaddexp>(a.get(), b.get());
}
REEL_END_OPS(Exponential)

} // namespace reel
#endif
