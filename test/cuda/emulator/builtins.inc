// What NVRTC gives every kernel, for the host's compiler. It includes nothing, so that a kernel compiles quickly.
#define __global__
#define __device__
#define __forceinline__ inline
#define __noinline__
#define __grid_constant__
#define __launch_bounds__(...)
#define __restrict__ __restrict
// Blocks run one after the other, on one thread of the host.
#define __shared__ thread_local
#define memcpy __builtin_memcpy

struct Dim { unsigned x, y, z; };

extern "C" {
extern Dim threadIdx, blockIdx, blockDim, gridDim;
void emulated_block_barrier();
int emulated_lane();
void emulated_exchange(unsigned mask, unsigned long word, unsigned long* words);
void emulated_misalignment();
double emulated_erfinv(double);
// -fsanitize=alignment calls this.
void __ubsan_handle_type_mismatch_v1(void*, void*) { emulated_misalignment(); }
}

inline void __syncthreads() { emulated_block_barrier(); }
inline void __threadfence() {}
inline void __threadfence_system() {}

template <class T> T __shfl_sync(unsigned mask, T x, int lane, int width = 32) {
    unsigned long word = 0, words[32];
    memcpy(&word, &x, sizeof x);
    emulated_exchange(mask, word, words);
    memcpy(&x, &words[emulated_lane() / width * width + (lane & (width - 1))], sizeof x);
    return x;
}
template <class T> T __shfl_xor_sync(unsigned mask, T x, int bits) { return __shfl_sync(mask, x, emulated_lane() ^ bits); }
template <class T> T __shfl_up_sync(unsigned mask, T x, int by) {
    return __shfl_sync(mask, x, emulated_lane() >= by ? emulated_lane() - by : emulated_lane());
}
template <class T> T __shfl_down_sync(unsigned mask, T x, int by) {
    return __shfl_sync(mask, x, emulated_lane() + by < 32 ? emulated_lane() + by : emulated_lane());
}
inline unsigned __ballot_sync(unsigned mask, bool vote) {
    unsigned long words[32];
    emulated_exchange(mask, vote, words);
    unsigned votes = 0;
    for (int lane = 0; lane < 32; ++lane) votes |= unsigned(words[lane] == 1) << lane;
    return votes;
}
inline unsigned __match_any_sync(unsigned mask, unsigned x) {
    unsigned long words[32];
    emulated_exchange(mask, x, words);
    unsigned same = 0;
    for (int lane = 0; lane < 32; ++lane) same |= unsigned(words[lane] == x) << lane;
    return same;
}
inline void __syncwarp(unsigned mask = ~0u) { __ballot_sync(mask, false); }

template <class T, class U> T atomicAdd(T* at, U x) { const T old = *at; *at = old + x; return old; }
template <class T, class U> T atomicMax(T* at, U x) { const T old = *at; *at = old < x ? x : old; return old; }
template <class T, class U> T atomicMin(T* at, U x) { const T old = *at; *at = old > x ? x : old; return old; }
template <class T, class U> T atomicOr(T* at, U x) { const T old = *at; *at = old | x; return old; }
template <class T, class U> T atomicExch(T* at, U x) { const T old = *at; *at = x; return old; }
template <class T, class U> T atomicCAS(T* at, U expected, U x) { const T old = *at; if (old == expected) *at = x; return old; }

inline float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
inline float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
inline int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
inline unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
inline double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) { return __uint128_t(a) * b >> 64; }
inline unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline float from_f16(unsigned short bits) { return __builtin_bit_cast(_Float16, bits); }
inline unsigned short to_f16(float x) { return __builtin_bit_cast(unsigned short, _Float16(x)); }

#define UNARY(name) \
    inline float name(float x) { return __builtin_##name##f(x); } \
    inline double name(double x) { return __builtin_##name(x); }
#define BINARY(name) \
    inline float name(float a, float b) { return __builtin_##name##f(a, b); } \
    inline double name(double a, double b) { return __builtin_##name(a, b); }
UNARY(fabs) UNARY(sqrt) UNARY(floor) UNARY(ceil) UNARY(trunc) UNARY(rint) UNARY(exp) UNARY(exp2) UNARY(expm1)
UNARY(log) UNARY(log2) UNARY(log10) UNARY(log1p) UNARY(sin) UNARY(cos) UNARY(tan) UNARY(asin) UNARY(acos) UNARY(atan)
UNARY(sinh) UNARY(cosh) UNARY(tanh) UNARY(asinh) UNARY(acosh) UNARY(atanh) UNARY(erf) UNARY(erfc)
BINARY(atan2) BINARY(hypot) BINARY(fmod) BINARY(pow) BINARY(copysign) BINARY(fmin) BINARY(fmax)
#undef UNARY
#undef BINARY
inline float fma(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
inline double fma(double a, double b, double c) { return __builtin_fma(a, b, c); }
inline double frexp(double x, int* exponent) { return __builtin_frexp(x, exponent); }
inline double ldexp(double x, int exponent) { return __builtin_ldexp(x, exponent); }
template <class T> T rsqrt(T x) { return 1 / sqrt(x); }
template <class T> T erfinv(T x) { return emulated_erfinv(x); }
template <class T> T normcdf(T x) { return __builtin_erfcl(x * -0.707106781186547524400844362105L) / 2; }
