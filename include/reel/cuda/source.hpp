// The source that every kernel starts with. NVRTC has no standard library, so this includes nothing.
#pragma once
#ifdef REEL_CUDA

#include <reel/base/dtype.hpp>

namespace reel::cuda {

constexpr const char* type_name(DType dtype) {
    if (is_half(dtype)) detail::refuse_half("dtype", dtype);
    constexpr const char* names[] = {"bool", "uint8_t", "int32_t", "int64_t", "float", "double"};
    return names[static_cast<int>(dtype)];
}

// clang-format off
REEL_SHARED_SOURCE(fault_source,
    /// The first bad value that a kernel met. It is in the host's memory. Each {} in the text stands for a number.
    struct Fault {
        const char* op;
        double numbers[3];
        char text[220];
        int written;
    };
    /// Where a kernel of `op` reports one.
    struct Faults {
        const char* op;
        int* raised;
        Fault* fault;
    };
);
// clang-format on

inline constexpr const char* types_source = R"cuda(
using uint8_t = unsigned char;
using uint16_t = unsigned short;
using int32_t = int;
using uint32_t = unsigned;
using int64_t = long long;
using uint64_t = unsigned long long;
enum class DType : uint8_t { boolean, u8, i32, i64, f32, f64, f16, bf16 };
)cuda";

inline constexpr const char* prelude_source = R"cuda(
#define INLINE __device__ __forceinline__

template <class T> constexpr bool floating = T(0.5) != T(0) && sizeof(T) > 1;
template <class T> constexpr DType dtype_of = T(2) == T(1) ? DType::boolean : sizeof(T) == 1 ? DType::u8
    : floating<T> ? (sizeof(T) == 4 ? DType::f32 : DType::f64) : sizeof(T) == 4 ? DType::i32 : DType::i64;
template <class T> INLINE T infinity() { return T(__int_as_float(0x7f800000)); }
template <class T> INLINE T not_a_number() { return T(__int_as_float(0x7fc00000)); }

// NaN if either is.
template <class T> INLINE T maximum(T a, T b) { return a != a || a > b ? a : b; }
template <class T> INLINE T minimum(T a, T b) { return a != a || a < b ? a : b; }

// As on the CPU, a float that the integer cannot hold gives its minimum.
template <class To, class From> INLINE To convert(From x) {
    if constexpr (floating<From> && !floating<To> && dtype_of<To> != DType::boolean) {
        constexpr From limit = sizeof(To) == 8 ? 0x1p63 : 0x1p31;
        const From held = x > -limit && x < limit ? x : -limit;
        return sizeof(To) == 8 ? To(int64_t(held)) : To(int32_t(held));
    } else {
        return To(x);
    }
}

// Elements that are loaded and stored at once.
template <class T, int count> struct alignas(sizeof(T) * count > 16 ? 16 : sizeof(T) * count) Pack { T at[count]; };

INLINE int64_t thread_number() { return int64_t(blockIdx.x) * blockDim.x + threadIdx.x; }
INLINE int64_t thread_count() { return int64_t(gridDim.x) * blockDim.x; }

// As many bytes as the launch asked for.
extern __shared__ Pack<double, 2> dynamic_shared[];

// Combines the values of `width` neighbouring threads, a power of two up to 32. The whole warp must call it.
template <class T, class F> INLINE T across_warp(T x, F combine, int width = 32) {
    for (int distance = width / 2; distance > 0; distance /= 2) x = combine(x, T(__shfl_xor_sync(~0u, x, distance)));
    return x;
}

// The same for all threads of a block of whole warps, in one row.
template <class T, class F> INLINE T across_block(T x, F combine) {
    __shared__ T of_warps[32];
    x = across_warp(x, combine);
    __syncthreads();
    if (threadIdx.x % 32 == 0) of_warps[threadIdx.x / 32] = x;
    __syncthreads();
    x = of_warps[0];
    for (int warp = 1; warp < blockDim.x / 32; ++warp) x = combine(x, of_warps[warp]);
    return x;
}

struct Plus { template <class T> INLINE T operator()(T a, T b) const { return a + b; } };
struct Larger { template <class T> INLINE T operator()(T a, T b) const { return maximum(a, b); } };

// The host throws this when it next waits for the device. The kernel goes on, and must stay within its memory.
inline __device__ __noinline__ void refuse(const Faults& faults, const char* text, double a = 0, double b = 0, double c = 0) {
    if (atomicCAS(faults.raised, 0, 1) != 0) return;
    volatile Fault& fault = *faults.fault;
    fault.op = faults.op;
    fault.numbers[0] = a;
    fault.numbers[1] = b;
    fault.numbers[2] = c;
    for (int i = 0; i < sizeof(fault.text) - 1 && (fault.text[i] = text[i], text[i]); ++i) {}
    __threadfence_system();
    fault.written = 1;
}

template <class Arguments> Arguments arguments_of(void (*)(const Arguments&));
)cuda";

} // namespace reel::cuda

#endif
