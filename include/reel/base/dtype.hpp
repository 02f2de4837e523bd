#pragma once

#include <reel/base/error.hpp>

#include <ostream>
#include <type_traits>

namespace reel {

/// Element types, in order of promotion: mixing two gives the later one. The last two are only for storage: they can
/// be viewed, copied and converted, and mix with nothing.
enum class DType : std::uint8_t { boolean, u8, i32, i64, f32, f64, f16, bf16 };

inline constexpr DType boolean = DType::boolean, u8 = DType::u8, i32 = DType::i32, i64 = DType::i64, f32 = DType::f32,
                       f64 = DType::f64, f16 = DType::f16, bf16 = DType::bf16;

constexpr bool is_floating(DType dtype) { return dtype >= f32; }
constexpr bool is_half(DType dtype) { return dtype >= f16; }

/// Bytes in one element.
constexpr int64_t size_of(DType dtype) {
    // A digit for each dtype, the first at the right.
    return 0x22848411 >> 4 * static_cast<int>(dtype) & 15;
}

constexpr const char* name_of(DType dtype) {
    switch (dtype) {
    case boolean: return "boolean";
    case u8: return "u8";
    case i32: return "i32";
    case i64: return "i64";
    case f32: return "f32";
    case f64: return "f64";
    case f16: return "f16";
    case bf16: return "bf16";
    }
    return "unknown";
}

inline std::ostream& operator<<(std::ostream& out, DType dtype) { return out << name_of(dtype); }

namespace detail {

template <class T>
concept Number = std::is_arithmetic_v<T>;

template <class T>
concept Integer = std::is_integral_v<T> && !std::is_same_v<T, bool>;

/// The element type that holds values of the C++ type T.
template <Number T>
using Stored = std::conditional_t<
    std::is_same_v<T, bool> || std::is_same_v<T, std::uint8_t> || std::is_same_v<T, float>, T,
    std::conditional_t<std::is_floating_point_v<T>, double,
                       std::conditional_t<(sizeof(T) < 4 || std::is_same_v<T, std::int32_t>), std::int32_t, int64_t>>>;

[[noreturn, gnu::cold, gnu::noinline]] inline void refuse_half(const char* op, DType dtype) {
    fail(op, dtype, " is only for storage; work in f32, and convert with .to(f32) and .to(", dtype, ")");
}

/// The dtype in which values of `dtype` are worked on.
constexpr DType working_dtype(DType dtype) { return is_half(dtype) ? f32 : dtype; }

/// Calls `f(T{})` with the C++ type of f32 or f64.
template <class F>
decltype(auto) with_floating_type(DType dtype, F&& f) {
    if (is_half(dtype)) refuse_half("dtype", dtype);
    return dtype == f32 ? f(float{}) : f(double{});
}

/// The same for kernels that widen u8 and boolean to i32 first.
template <class F>
decltype(auto) with_compute_type(DType dtype, F&& f) {
    if (is_floating(dtype)) return with_floating_type(dtype, f);
    return dtype == i64 ? f(int64_t{}) : f(std::int32_t{});
}

/// The same for any dtype but f16 and bf16.
template <class F>
decltype(auto) with_type(DType dtype, F&& f) {
    if (dtype >= i32) return with_compute_type(dtype, f);
    return dtype == u8 ? f(std::uint8_t{}) : f(bool{});
}

} // namespace detail

/// The dtype that holds values of the C++ type T.
template <detail::Number T>
inline constexpr DType dtype_of = std::is_same_v<T, bool>           ? boolean
                                  : std::is_same_v<T, std::uint8_t> ? u8
                                  : std::is_floating_point_v<T>     ? (sizeof(T) == 4 ? f32 : f64)
                                  : sizeof(detail::Stored<T>) == 4  ? i32
                                                                    : i64;

} // namespace reel
