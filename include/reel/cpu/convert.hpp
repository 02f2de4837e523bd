// Conversion between dtypes, over contiguous runs.
#pragma once

#include <reel/base/half.hpp>
#include <reel/cpu/lanes/vector.hpp>
#include <reel/cpu/stream.hpp>

#include <limits>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// As a C++ cast, but defined for every value: a float that the integer cannot hold gives its minimum, as on x86.
template <class To, class From>
To convert_one(From value) {
    if constexpr (detail::Integer<To> && std::is_floating_point_v<From>) {
        using Wide = std::conditional_t<sizeof(To) == 8, int64_t, std::int32_t>;
        constexpr auto lowest = static_cast<From>(std::numeric_limits<Wide>::min());
        return static_cast<To>(static_cast<Wide>(((value > lowest) & (value < -lowest)) ? value : lowest));
    } else if constexpr (std::is_class_v<To>) {
        return To::nearest(value);
    } else if constexpr (std::is_class_v<From>) {
        return value.widened();
    } else {
        return static_cast<To>(value);
    }
}

template <class To, class From>
void convert_run(To* __restrict to, const From* __restrict from, int64_t count) {
    const int64_t lookahead = lookahead_for(count * sizeof(From));
    if constexpr (std::is_same_v<To, bool>) {
        using V = Lanes<From>;
        for (int64_t i = 0; i < count; i += V::size) {
            prefetch_past(from + i, lookahead);
            (V::load(from + i, count - i) != 0).store(reinterpret_cast<std::uint8_t*>(to) + i, count - i);
        }
    } else {
        constexpr int64_t group = 32; // compilers vectorise a loop of fixed length even at -O2
        int64_t i = 0;
        for (; i + group <= count; i += group) {
#pragma GCC unroll 4
            for (int64_t at = 0; at < group * int64_t{sizeof(From)}; at += 64) prefetch_past(from + i, lookahead + at);
            for (int64_t j = 0; j < group; ++j) to[i + j] = convert_one<To>(from[i + j]);
        }
        for (; i < count; ++i) {
            asm(""); // vectorising the rest would double the code
            to[i] = convert_one<To>(from[i]);
        }
    }
}

/// The dtypes must differ.
inline void convert(void* to, DType to_dtype, const void* from, DType from_dtype, int64_t count);

/// To or from a 16-bit float. Other dtypes than f32 go through that, as in PyTorch.
[[gnu::noinline]] inline void convert_half(void* to, DType to_dtype, const void* from, DType from_dtype,
                                           int64_t count) {
    if (to_dtype == f32 || from_dtype == f32) {
        const auto run = [&]<class Half>(Half) {
            if (to_dtype == f32) return convert_run(static_cast<float*>(to), static_cast<const Half*>(from), count);
            convert_run(static_cast<Half*>(to), static_cast<const float*>(from), count);
        };
        return to_dtype == f16 || from_dtype == f16 ? run(detail::Float16{}) : run(detail::BFloat16{});
    }
    constexpr int64_t piece = 256;
    float floats[piece];
    for (int64_t first = 0; first < count; first += piece) {
        const int64_t size = std::min(piece, count - first);
        convert(floats, f32, static_cast<const std::byte*>(from) + first * size_of(from_dtype), from_dtype, size);
        convert(static_cast<std::byte*>(to) + first * size_of(to_dtype), to_dtype, floats, f32, size);
    }
}

inline void convert(void* to, DType to_dtype, const void* from, DType from_dtype, int64_t count) {
    if (is_half(to_dtype) || is_half(from_dtype)) return convert_half(to, to_dtype, from, from_dtype, count);
    if (from_dtype == boolean) from_dtype = u8; // the same bytes
    detail::with_type(to_dtype, [&]<class To>(To) {
        detail::with_type(from_dtype, [&]<class From>(From) {
            if constexpr (!std::is_same_v<From, bool> && (!std::is_same_v<From, To> || sizeof(To) == 1))
                convert_run(static_cast<To*>(to), static_cast<const From*>(from), count);
        });
    });
}

} // namespace REEL_ARCH
} // namespace reel::cpu
