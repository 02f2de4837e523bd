// The functions of symbols. The elementary ones are CUDA's; those built on them are the CPU's own definitions.
#pragma once
#ifdef REEL_CUDA

#include <reel/cpu/lanes.hpp>
#include <reel/cuda/symbol.hpp>

namespace reel::cuda {

/// What a kernel with printed maths needs among its helpers.
inline constexpr const char* functions_source = R"cuda(
template <class T> INLINE T magnitude(T x) {
    if constexpr (floating<T>) return fabs(x);
    else return x < 0 ? T(0 - uint64_t(x)) : x;
}
template <class T> INLINE T times_sign_of(T source, T x) { return copysign(T(1), source) * x; }

template <class T> INLINE T integer_quotient(T a, T b) { return b == 0 ? a : b < 0 && b == T(-1) ? T(0 - uint64_t(a)) : a / b; }
template <class T> INLINE T leftover(T a, T b) {
    if constexpr (floating<T>) return fmod(a, b);
    else return T(uint64_t(a) - uint64_t(integer_quotient(a, b)) * uint64_t(b));
}
template <class T> INLINE T shifted_left(T x, T count) { return uint64_t(count) < 8 * sizeof(T) ? T(uint64_t(x) << count) : 0; }
template <class T> INLINE T shifted_right(T x, T count) { return uint64_t(count) < 8 * sizeof(T) ? x >> count : x < 0 ? -1 : 0; }

template <class T> INLINE T integer_pow(T x, T y) {
    uint64_t result = y < 0 && x != 1 && x != -1 ? 0 : 1, factor = x;
    for (T bits = y < 0 ? y & 1 : y; bits != 0; bits >>= 1, factor *= factor)
        if (bits & 1) result *= factor;
    return T(result);
}
)cuda";

#define REEL_UNARY(name, cuda_name)                                                                                    \
    template <class T>                                                                                                 \
    Symbol<T> name(Symbol<T> x) {                                                                                      \
        return Symbol<T>::of(#cuda_name "({})", x);                                                                    \
    }
#define REEL_BINARY(name, cuda_name)                                                                                   \
    template <class A, class B, class V = cpu::ValueAmong<A, B>>                                                       \
    V name(A a, B b) {                                                                                                 \
        const V first(a), second(b);                                                                                   \
        return V::of(#cuda_name "({}, {})", first, second);                                                            \
    }
// clang-format off
REEL_UNARY(abs, magnitude) REEL_UNARY(sqrt, sqrt)
REEL_UNARY(floor, floor) REEL_UNARY(ceil, ceil) REEL_UNARY(trunc, trunc) REEL_UNARY(round, rint)
REEL_UNARY(exp, exp) REEL_UNARY(exp_of_negative, exp) REEL_UNARY(exp2, exp2) REEL_UNARY(expm1, expm1)
REEL_UNARY(log, log) REEL_UNARY(log2, log2) REEL_UNARY(log10, log10)
REEL_UNARY(log1p, log1p) REEL_UNARY(log1p_of_fraction, log1p)
REEL_UNARY(sin, sin) REEL_UNARY(cos, cos) REEL_UNARY(tan, tan)
REEL_UNARY(asin, asin) REEL_UNARY(acos, acos) REEL_UNARY(atan, atan)
REEL_UNARY(sinh, sinh) REEL_UNARY(cosh, cosh) REEL_UNARY(tanh, tanh)
REEL_UNARY(asinh, asinh) REEL_UNARY(acosh, acosh) REEL_UNARY(atanh, atanh)
REEL_UNARY(erf, erf) REEL_UNARY(erfc, erfc) REEL_UNARY(erfinv, erfinv) REEL_UNARY(normal_cdf, normcdf)
REEL_BINARY(atan2, atan2) REEL_BINARY(hypot, hypot) REEL_BINARY(fmod, leftover)
REEL_BINARY(real_pow, pow) REEL_BINARY(integer_pow, integer_pow) REEL_BINARY(integer_quotient, integer_quotient)
REEL_BINARY(shifted_left, shifted_left) REEL_BINARY(shifted_right, shifted_right)
REEL_BINARY(at_least, maximum) REEL_BINARY(at_most, minimum) REEL_BINARY(times_sign_of, times_sign_of)
// clang-format on
#undef REEL_UNARY
#undef REEL_BINARY

                                                template <class T>
                                                Symbol<T> gaussian(Symbol<T> x, double rate) {
    return exp(-rate * x * x);
}

/// For an exponent that `cpu::is_small_power`.
template <class T>
Symbol<T> small_pow(Symbol<T> x, std::type_identity_t<Symbol<T>> y) {
    const Symbol<T> square = x * x, whole = where(y == 2, square, where(y == 3, square * x, square * square));
    const Symbol<T> positive = where(abs(y) == 1, x, where(abs(y) == 0.5, sqrt(x), where(y < 0, square, whole)));
    return where(y == 0, 1, where(y < 0, 1 / positive, positive));
}

/// Reports the first of `values` that breaks the rule, which is a text of reel's own.
template <class T>
void require_all(typename Symbol<T>::Mask holds, Symbol<T> values, const char* /*op*/, const char* rule) {
    Printer::statement(
        detail::joined("if (!{}) { const double found = {}; refuse(faults, \"", rule, ", but one is {}\", found); }"),
        {holds.variable, values.variable});
}

// NOLINTBEGIN(misc-unused-using-decls): found by their arguments
using cpu::add, cpu::sub, cpu::mul, cpu::div, cpu::neg, cpu::eq, cpu::ne, cpu::lt, cpu::le, cpu::gt, cpu::ge;
using cpu::elu, cpu::selu, cpu::gelu, cpu::mish, cpu::sigmoid, cpu::silu, cpu::log_sigmoid, cpu::softplus;
using cpu::floor_divide, cpu::remainder, cpu::pow, cpu::xlogy, cpu::logaddexp;
using cpu::isinf, cpu::isfinite, cpu::isclose, cpu::nan_to_num;
using cpu::operator+=, cpu::operator-=, cpu::operator*=, cpu::operator/=, cpu::operator%;
using cpu::relu, cpu::leaky_relu, cpu::hardtanh, cpu::relu6, cpu::hardsigmoid, cpu::hardswish;
using cpu::sign, cpu::square, cpu::rsqrt, cpu::reciprocal, cpu::clamp_min, cpu::clamp_max, cpu::lerp;
// NOLINTEND(misc-unused-using-decls)

} // namespace reel::cuda

#endif
