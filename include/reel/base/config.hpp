// The two ways to use reel. A header declares its functions with REEL_API and defines them under REEL_DEFINITIONS.
#pragma once

#if defined(REEL_BUILDING_LIBRARY)
#define REEL_API
#define REEL_DEFINITIONS 1
#elif defined(REEL_COMPILED)
#define REEL_API
#define REEL_DEFINITIONS 0
#else
#define REEL_API inline
#define REEL_DEFINITIONS 1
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
