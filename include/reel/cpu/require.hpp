// Checks on values from inside a vector loop, which spares a pass of their own.
#pragma once

#include <reel/cpu/lanes.hpp>

#include <bit>

namespace reel::cpu {
inline namespace REEL_ARCH {

template <class T>
[[noreturn, gnu::cold, gnu::noinline]] void refuse_lane(Lanes<T> values, int lane, const char* op, const char* rule) {
    T numbers[Lanes<T>::size];
    values.store(numbers);
    detail::fail(op, rule, ", but one is ", numbers[lane]);
}

/// Throws, with the first of `values` that breaks the rule. Zero must keep it: it fills the lanes past a row's end.
template <class T>
REEL_INLINE void require_all(typename Lanes<T>::Mask holds, Lanes<T> values, const char* op, const char* rule) {
    if (!xsimd::all(holds.bits)) refuse_lane(values, std::countr_one(holds.bits.mask()), op, rule);
}

} // namespace REEL_ARCH
} // namespace reel::cpu
