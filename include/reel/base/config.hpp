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
// REEL_OP(result type), between these two marks. To their callers they are ordinary functions.
#ifdef REEL_BUILDING_LIBRARY
#define REEL_BEGIN_OPS(family) using OnDemand = void;
#define REEL_OP(result) REEL_DEFINE result
#define REEL_END_OPS(family)
#else
// clang-format off
#define REEL_BEGIN_OPS(family) template <class OnDemand> struct Defines##family##Ops {
// The result type is dependent because g++ 12 and 13 otherwise lose the local variables of such a friend.
#define REEL_OP(result) [[gnu::noinline]] friend std::conditional_t<true, result, OnDemand>
#define REEL_END_OPS(family) }; static_assert(std::is_empty_v<Defines##family##Ops<void>>);
// clang-format on
#endif

// The same for a helper that names an op or a kernel.
#define REEL_ON_DEMAND template <class = void>

/// Declarations that the host and CUDA kernels share: they are compiled here, and `name` is their text.
// NOLINTNEXTLINE(bugprone-macro-parentheses): a name and declarations
#define REEL_SHARED_SOURCE(name, ...) __VA_ARGS__ inline constexpr const char* name = #__VA_ARGS__

// Programs that are built without REEL_CUDA never see the arguments of these. The first gives a CUDA kernel in an op's
// descriptor. The second returns the expression if the device is a GPU.
#ifdef REEL_CUDA
#define REEL_IF_CUDA(...) __VA_ARGS__
#define REEL_ON_GPU(device, ...)                                                                                       \
    if ((device).is_cuda()) return __VA_ARGS__
#else
#define REEL_IF_CUDA(...) nullptr
#define REEL_ON_GPU(device, ...) static_cast<void>(device)
#endif

// All shared objects of a process must agree on reel's state, also those built with -fvisibility=hidden. The first
// marks a function that holds a static, or anything whose address tells it apart. The second defines a variable, even
// in a program that does not use it, so that the plugins which that opens find it there.
#define REEL_EXPORT [[gnu::visibility("default")]]
#define REEL_GLOBAL REEL_EXPORT [[gnu::used]] inline constinit

#if REEL_DEFINITIONS
#include <reel/base/strict_maths.hpp>
#endif

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace reel {

using std::int64_t;
using std::size_t;
using std::uint32_t;
using std::uint64_t;

namespace detail {

/// T, but not before it is needed. Compilers instantiate a class where an op names it, unless the name has `OnDemand`.
template <class T, class OnDemand>
using Deferred = std::conditional_t<true, T, OnDemand>;

} // namespace detail

} // namespace reel
