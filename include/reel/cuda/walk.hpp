// How a kernel finds its elements in strided memory of any dtype.
#pragma once
#ifdef REEL_CUDA

#include <reel/base/lean_span.hpp>
#include <reel/cpu/walk.hpp>
#include <reel/cuda/launch.hpp>

namespace reel::cuda {

// clang-format off
REEL_SHARED_SOURCE(walk_types,
    /// With its reciprocal, since a GPU has no instruction that divides.
    struct Divisor {
        int64_t value;
        uint64_t reciprocal;
    };
    /// Axes that `count` views share, the innermost first. There is one at least.
    template <int count>
    struct Walk {
        int64_t numel;
        int rank;
        struct Axis {
            Divisor size;
            int64_t steps[count];
        } axes[12];
    };
    /// Elements of any dtype or, if `data` is null, one number from the host, already in the kernel's type.
    struct Elements {
        void* data;
        DType dtype;
        uint64_t bits;
    };
);
// clang-format on
static_assert(max_rank == 12);

inline constexpr const char* walk_source = R"cuda(
// Neither is negative.
INLINE int64_t operator/(int64_t x, const Divisor& by) {
    return by.value == 1 ? x : x >> 32 ? x / by.value : int64_t(__umul64hi(uint32_t(x), by.reciprocal));
}

// Where element `i` of the walk is in its first `count` views.
template <int count, int most> INLINE void locate(const Walk<most>& walk, int64_t i, int64_t (&offsets)[count]) {
    for (int k = 0; k < count; ++k) offsets[k] = 0;
    const int last = walk.rank - 1;
    _Pragma("unroll 1")
    for (int axis = 0; axis < last; ++axis) {
        const int64_t outer = i / walk.axes[axis].size, index = i - outer * walk.axes[axis].size.value;
        for (int k = 0; k < count; ++k) offsets[k] += index * walk.axes[axis].steps[k];
        i = outer;
    }
    for (int k = 0; k < count; ++k) offsets[k] += i * walk.axes[last].steps[k];
}

#ifdef __CUDACC_RTC__
INLINE float from_f16(uint16_t bits) { float x; asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits)); return x; }
INLINE uint16_t to_f16(float x) { uint16_t bits; asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x)); return bits; }
#endif
INLINE float from_bf16(uint16_t bits) { return __uint_as_float(uint32_t(bits) << 16); }
INLINE uint16_t to_bf16(float x) {
    const uint32_t bits = __float_as_uint(x);
    return x != x ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

template <class T> __device__ __noinline__ T load_converted(const void* data, DType dtype, int64_t at) {
    switch (dtype) {
    case DType::boolean: case DType::u8: return convert<T>(static_cast<const uint8_t*>(data)[at]);
    case DType::i32: return convert<T>(static_cast<const int32_t*>(data)[at]);
    case DType::i64: return convert<T>(static_cast<const int64_t*>(data)[at]);
    case DType::f32: return convert<T>(static_cast<const float*>(data)[at]);
    case DType::f64: return convert<T>(static_cast<const double*>(data)[at]);
    case DType::f16: return convert<T>(from_f16(static_cast<const uint16_t*>(data)[at]));
    default: return convert<T>(from_bf16(static_cast<const uint16_t*>(data)[at]));
    }
}

template <class T> __device__ __noinline__ void store_converted(void* data, DType dtype, int64_t at, T x) {
    switch (dtype) {
    case DType::boolean: static_cast<bool*>(data)[at] = convert<bool>(x); return;
    case DType::u8: static_cast<uint8_t*>(data)[at] = convert<uint8_t>(x); return;
    case DType::i32: static_cast<int32_t*>(data)[at] = convert<int32_t>(x); return;
    case DType::i64: static_cast<int64_t*>(data)[at] = convert<int64_t>(x); return;
    case DType::f32: static_cast<float*>(data)[at] = convert<float>(x); return;
    case DType::f64: static_cast<double*>(data)[at] = convert<double>(x); return;
    case DType::f16: static_cast<uint16_t*>(data)[at] = to_f16(float(x)); return;
    default: static_cast<uint16_t*>(data)[at] = to_bf16(float(x));
    }
}

template <class T> INLINE T load(const Elements& from, int64_t at) {
    if (!from.data) {
        T number;
        memcpy(&number, &from.bits, sizeof(T));
        return number;
    }
    return from.dtype == dtype_of<T> ? static_cast<const T*>(from.data)[at] : load_converted<T>(from.data, from.dtype, at);
}

template <class T> INLINE void store(const Elements& to, int64_t at, T x) {
    if (to.dtype == dtype_of<T>) static_cast<T*>(to.data)[at] = x;
    else store_converted(to.data, to.dtype, at, x);
}
)cuda";

inline Divisor divisor(int64_t value) { return {value, value > 1 ? UINT64_MAX / static_cast<uint64_t>(value) + 1 : 0}; }

/// A walk over the axes of `shape` that `order` lists, innermost first. The views broadcast to `shape`; a null one has
/// steps of zero. Neighbouring axes are merged where every view allows.
template <int count>
Walk<count> walk_over(const Sizes& shape, const Sizes& order, detail::LeanSpan<const View* const> views) {
    Walk<count> walk{};
    walk.numel = 1;
    for (const int64_t axis : order) {
        if (shape[axis] == 1) continue;
        walk.numel *= shape[axis];
        auto& next = walk.axes[walk.rank];
        bool merges = walk.rank > 0;
        for (size_t i = 0; i < views.size(); ++i) {
            next.steps[i] = views[i] ? views[i]->broadcast_stride(static_cast<int>(axis), shape.rank()) : 0;
            merges = merges && next.steps[i] == walk.axes[walk.rank - 1].steps[i] * walk.axes[walk.rank - 1].size.value;
        }
        if (merges)
            walk.axes[walk.rank - 1].size.value *= shape[axis];
        else
            walk.axes[walk.rank++].size.value = shape[axis];
    }
    if (walk.rank == 0) walk.axes[walk.rank++].size.value = 1;
    for (int axis = 0; axis < walk.rank; ++axis) walk.axes[axis].size = divisor(walk.axes[axis].size.value);
    return walk;
}

/// Over all of the first view, in the order of its memory.
template <int count>
Walk<count> walk_over(const View* const (&views)[count]) {
    return walk_over<count>(views[0]->shape, views[0]->memory_order(), views);
}

/// For a kernel that loads them as `dtype`. A view on the host must have one element.
inline Elements elements_of(const View& view, DType dtype) {
    if (view.device.is_cuda()) return {view.data, view.dtype, 0};
    Elements number{nullptr, dtype, 0};
    cpu::copy(View({}, dtype, reinterpret_cast<std::byte*>(&number.bits)), View({}, view.dtype, view.data));
    return number;
}

inline Elements elements_of(const View& view) { return elements_of(view, view.dtype); }

} // namespace reel::cuda

#endif
