// Other spellings of the operators of lanes, as Tensor has them.
#pragma once

#include <reel/cpu/lanes/vector.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

template <class A, class B, class V = ValueAmong<A, B>>
REEL_INLINE auto add(A a, B b) {
    return V(a) + b;
}
template <class A, class B, class V = ValueAmong<A, B>>
REEL_INLINE auto sub(A a, B b) {
    return V(a) - b;
}
template <class A, class B, class V = ValueAmong<A, B>>
REEL_INLINE auto mul(A a, B b) {
    return V(a) * b;
}
template <class A, class B, class V = ValueAmong<A, B>>
REEL_INLINE auto div(A a, B b) {
    return V(a) / b;
}
template <class A, class B, class V = ValueAmong<A, B>>
REEL_INLINE auto eq(A a, B b) {
    return V(a) == b;
}
template <class A, class B, class V = ValueAmong<A, B>>
REEL_INLINE auto ne(A a, B b) {
    return V(a) != b;
}
template <class A, class B, class V = ValueAmong<A, B>>
REEL_INLINE auto lt(A a, B b) {
    return V(a) < b;
}
template <class A, class B, class V = ValueAmong<A, B>>
REEL_INLINE auto le(A a, B b) {
    return V(a) <= b;
}
template <class A, class B, class V = ValueAmong<A, B>>
REEL_INLINE auto gt(A a, B b) {
    return V(a) > b;
}
template <class A, class B, class V = ValueAmong<A, B>>
REEL_INLINE auto ge(A a, B b) {
    return V(a) >= b;
}
template <Value V>
REEL_INLINE V neg(V x) {
    return -x;
}

template <Value V>
REEL_INLINE V& operator+=(V& x, Like<V> y) {
    return x = x + y;
}
template <Value V>
REEL_INLINE V& operator-=(V& x, Like<V> y) {
    return x = x - y;
}
template <Value V>
REEL_INLINE V& operator*=(V& x, Like<V> y) {
    return x = x * y;
}
template <Value V>
REEL_INLINE V& operator/=(V& x, Like<V> y) {
    return x = x / y;
}

} // namespace REEL_ARCH
} // namespace reel::cpu
