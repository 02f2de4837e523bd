// What kernels know of the processor. They live in an inline namespace named after it, so that translation units built
// with different -march do not mix their pieces. Plain data that an op hands to a kernel stays outside it: the linker
// may take the op from one unit and the kernel from another.
#pragma once

#include <reel/base/view.hpp>
#include <reel/runtime/memory.hpp>
#include <reel/runtime/threads.hpp>

// GCC 12's own AVX-512 intrinsics set off these warnings wherever they are inlined.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <xsimd/xsimd.hpp>
#pragma GCC diagnostic pop

#if XSIMD_WITH_AVX512F
#define REEL_ARCH avx512
#elif XSIMD_WITH_AVX2
#define REEL_ARCH avx2
#elif XSIMD_WITH_AVX
#define REEL_ARCH avx
#elif XSIMD_WITH_SSE2
#define REEL_ARCH sse
#elif XSIMD_WITH_NEON64
#define REEL_ARCH neon
#else
#error "reel's kernels need SSE2 or later on x86-64, or NEON on AArch64"
#endif

#define REEL_INLINE [[gnu::always_inline]] inline

namespace reel::cpu {
inline namespace REEL_ARCH {

using detail::ceil_div;
using detail::FunctionRef;
using detail::parallel_for;
using detail::parts_for;
using detail::Range;
using detail::round_up;
using detail::run_parts;
using detail::Scratch;
using detail::share;
using detail::Sizes;
using detail::View;

inline constexpr int vector_registers = XSIMD_WITH_AVX512F || XSIMD_WITH_NEON64 ? 32 : 16;
/// Whether loading part of a vector costs no more than loading all of it.
inline constexpr bool masks_are_free = XSIMD_WITH_AVX512F;

/// Elements of one cheap pass over memory that are worth a thread of their own.
inline constexpr int64_t grain_elements = 8192;

/// Treats denormal numbers as zero on this thread while it lives: many processors take 100 cycles for each.
class FlushDenormals {
public:
    FlushDenormals() { set_mode(saved_ | flush); }
    FlushDenormals(const FlushDenormals&) = delete;
    FlushDenormals& operator=(const FlushDenormals&) = delete;
    ~FlushDenormals() { set_mode(saved_); }

private:
#if XSIMD_WITH_SSE2
    static constexpr uint64_t flush = 0x8040; // MXCSR: flush to zero, denormals are zero
    static uint64_t mode() { return _mm_getcsr(); }
    static void set_mode(uint64_t bits) { _mm_setcsr(static_cast<unsigned>(bits)); }
#else
    static constexpr uint64_t flush = 1U << 24; // FPCR: flush to zero
    static uint64_t mode() {
        uint64_t bits = 0;
        asm volatile("mrs %0, fpcr" : "=r"(bits));
        return bits;
    }
    static void set_mode(uint64_t bits) { asm volatile("msr fpcr, %0" : : "r"(bits) : "memory"); }
#endif
    uint64_t saved_ = mode();
};

} // namespace REEL_ARCH
} // namespace reel::cpu
