// Whole quotients, remainders and shifts of lanes.
#pragma once

#include <reel/cpu/lanes/rounding.hpp>
#include <reel/cpu/lanes/toolkit.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

template <class Exact, class T>
REEL_INLINE Lanes<T> quotient_in(Lanes<T> a, Lanes<T> b) {
    T values[Lanes<T>::size], divisors[Lanes<T>::size];
    a.store(values);
    b.store(divisors);
    for (int i = 0; i < Lanes<T>::size; ++i)
        values[i] = static_cast<T>(static_cast<Exact>(values[i]) / static_cast<Exact>(divisors[i]));
    return Lanes<T>::load(values);
}

/// Rounded toward zero. Nothing traps: a divisor of 0 acts as 1, and the least integer over -1 wraps around.
template <detail::Integer T>
Lanes<T> integer_quotient(Lanes<T> a, Lanes<T> b) {
    const auto negates = (b < 0) & (b == -1);
    b = where((b == 0) | negates, 1, b);
    // Processors divide vectors only in floating point, which is exact while it holds the dividend.
    if constexpr (sizeof(T) == 8) {
        constexpr T limit = T{1} << 53;
        if (!((a < limit) & (a > -limit)).all()) return where(negates, -a, quotient_in<T>(a, b));
    }
    return where(negates, -a, quotient_in<std::conditional_t<sizeof(T) == 1, float, double>>(a, b));
}

/// With the sign of `a`, and exact.
template <class A, class B, class V = LanesAmong<A, B>>
REEL_INLINE V fmod(A a, B b) {
    using T = typename V::Element;
    if constexpr (std::is_integral_v<T>) {
        return a - integer_quotient(V(a), V(b)) * b;
    } else {
        // The rounded quotient is right or one too large, as long as it holds every whole number.
        const V size = abs(V(a)), divisor = abs(V(b)), quotient = trunc(size / divisor),
                rest = fma(-quotient, divisor, size);
        const V result = times_sign_of(V(a), where(rest < 0, rest + divisor, rest));
        // Unused lanes hold 0 / 0, which must not count as hard.
        const auto hard = (divisor > 0) & ((quotient >= (has_fma ? rounder<T> : 0)) | isinf(divisor));
        return hard.any() ? redone(result, hard, [](T x, T y) { return std::fmod(x, y); }, V(a), V(b)) : result;
    }
}

/// Whether a quotient that was rounded toward zero, leaving `rest`, lies above the true one.
template <Value V>
REEL_INLINE auto rounded_up(V rest, Like<V> divisor) {
    return (rest != 0) & ((rest < 0) ^ (divisor < 0));
}

/// With the sign of `b`.
template <class A, class B, class V = ValueAmong<A, B>>
REEL_INLINE V remainder(A a, B b) {
    const V rest = fmod(a, b);
    return where(rounded_up(rest, b), rest + b, rest);
}

template <class A, class B, class V = ValueAmong<A, B>>
REEL_INLINE V operator%(A a, B b) {
    return remainder(a, b);
}

/// The quotient that goes with `remainder`: 9 for 1 and 0.1, as in Python, although 1 / 0.1 rounds to 10.
template <class A, class B, class V = ValueAmong<A, B>>
REEL_INLINE V floor_divide(A a, B b) {
    if constexpr (std::is_integral_v<typename V::Element>) {
        const V quotient = integer_quotient(V(a), V(b));
        return quotient - V(rounded_up(a - quotient * b, b));
    } else {
        const V plain = a / b, rest = fmod(a, b), nearly = (a - rest) / b - V(rounded_up(rest, b)),
                below = floor(nearly);
        return where(V(b) == 0, plain, where(nearly == 0, times_sign_of(plain, 0), below + V(nearly - below > 0.5)));
    }
}

/// The last bit that a count can name.
template <class T>
inline constexpr int top_bit = 8 * sizeof(T) - 1;

/// A count outside [0, top_bit] shifts all bits out.
template <class T>
REEL_INLINE Lanes<T> shifted_left(Lanes<T> x, Lanes<T> count) {
    using Words = Lanes<std::make_unsigned_t<T>>;
    const Lanes<T> valid = count & top_bit<T>;
    const auto bits = Words::from_bits(x.native()).native() << Words::from_bits(valid.native()).native();
    return where(count == valid, Lanes<T>::from_bits(bits), 0);
}

template <class T>
REEL_INLINE Lanes<T> shifted_right(Lanes<T> x, Lanes<T> count) {
    const Lanes<T> valid = count & top_bit<T>;
    return where(count == valid, Lanes<T>::from_bits(x.native() >> valid.native()), where(x < 0, -1, 0));
}

} // namespace REEL_ARCH
} // namespace reel::cpu
