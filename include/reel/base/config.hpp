// The two ways to use reel. A header declares its functions, then defines them with REEL_DEFINE under
// `#if REEL_DEFINITIONS`, which is off for programs that link the compiled library.
#pragma once

#if defined(REEL_BUILDING_LIBRARY)
#define REEL_DEFINITIONS 1
#define REEL_DEFINE [[gnu::noinline]]
#elif defined(REEL_COMPILED)
#define REEL_DEFINITIONS 0
#else
#define REEL_DEFINITIONS 1
// Inlining these would gain little, and compile each of them many times.
#define REEL_DEFINE [[gnu::noinline]] inline
#endif

// A compiler instantiates every kernel that an inline function names, even if nothing calls that function. But it
// compiles a friend that is defined in a class template only when it is used. So ops are defined as such friends, with
// REEL_OP, between these two marks. To their callers they are ordinary functions.
#ifdef REEL_BUILDING_LIBRARY
#define REEL_BEGIN_OPS(family)
#define REEL_OP REEL_DEFINE
#define REEL_END_OPS(family)
#else
// clang-format off
#define REEL_BEGIN_OPS(family) template <class> struct Defines##family##Ops {
#define REEL_OP [[gnu::noinline]] friend
#define REEL_END_OPS(family) }; static_assert(alignof(Defines##family##Ops<void>) == 1);
// clang-format on
#endif

#if REEL_DEFINITIONS && defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
#error "reel needs NaN and infinity: drop -ffast-math and -Ofast, or link the compiled library (-DREEL_COMPILED)"
#endif

#include <cstddef>
#include <cstdint>

namespace reel {

using std::int64_t;
using std::size_t;
using std::uint32_t;
using std::uint64_t;

} // namespace reel
