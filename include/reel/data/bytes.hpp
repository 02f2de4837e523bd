// Text and raw records are u8 tensors of one axis.
#pragma once

#include <reel/core/tensor.hpp>

#include <string>

namespace reel::data {

[[nodiscard]] Tensor bytes_of(std::string_view text);
[[nodiscard]] std::string text_of(const Tensor& bytes);

struct DecodeOptions {
    bool big_endian = false;
};

/// Reads the bytes along the last axis as elements of `dtype`.
[[nodiscard]] Tensor decode_raw(const Tensor& bytes, DType dtype, DecodeOptions options = {});

} // namespace reel::data

#if REEL_DEFINITIONS
#include <reel/core/primitives.hpp>
#include <reel/io/byte_order.hpp>

namespace reel::data {

REEL_DEFINE Tensor bytes_of(std::string_view text) {
    Tensor bytes(detail::new_array(text.size(), u8));
    text.copy(bytes.layout().as<char>(), text.size());
    return bytes;
}

REEL_DEFINE std::string text_of(const Tensor& bytes) {
    if (bytes.dtype() != u8 || bytes.rank() != 1)
        detail::fail("text_of", "text is u8 along one axis, not ", bytes.dtype(), " ", bytes.shape());
    return {detail::readable(bytes).layout().as<char>(), static_cast<size_t>(bytes.numel())};
}

REEL_DEFINE Tensor decode_raw(const Tensor& bytes, DType dtype, DecodeOptions options) {
    if (bytes.dtype() != u8 || bytes.rank() == 0)
        detail::fail("decode_raw", "needs u8 with at least one axis, not ", bytes.dtype(), " ", bytes.shape());
    detail::require_on_cpu("decode_raw", bytes);
    const int64_t size = size_of(dtype);
    if (size == 1) return bytes.to(dtype);
    detail::require_readable("decode_raw", bytes);
    Shape shape = bytes.shape();
    if (shape.back() % size != 0)
        detail::fail("decode_raw", shape.back(), " bytes are not a whole number of ", dtype, ", which take ", size);
    shape.back() /= size;
    Tensor result(detail::new_array(shape, dtype));
    cpu::copy(detail::View(bytes.shape(), u8, result.layout().data), bytes.layout());
    if (options.big_endian) detail::swap_byte_order(result.layout().data, result.numel(), size);
    return result;
}

} // namespace reel::data
#endif
