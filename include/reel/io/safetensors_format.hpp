// The safetensors format: a little-endian u64, a JSON header of that many bytes, then each tensor's row-major bytes.
#pragma once

#include <reel/base/dtype.hpp>

#include <bit>

namespace reel::detail::safetensors {

static_assert(std::endian::native == std::endian::little, "tensors are read and written as they lie in memory");

/// The header's one key that names no tensor. It holds a map of strings.
inline constexpr const char* metadata_key = "__metadata__";

/// Of what reel puts in a file. Other programs' files have none.
inline constexpr const char* version_key = "reel_format_version";
inline constexpr int format_version = 1;

/// The reference implementation refuses more.
inline constexpr uint64_t largest_header = 100'000'000;

struct DTypeName {
    DType dtype;
    const char* name;
};

/// Widest first: tensors written in this order are all aligned, for readers that map the file.
inline constexpr DTypeName dtype_names[] = {{f64, "F64"}, {i64, "I64"},   {f32, "F32"}, {i32, "I32"},
                                            {f16, "F16"}, {bf16, "BF16"}, {u8, "U8"},   {boolean, "BOOL"}};

} // namespace reel::detail::safetensors
