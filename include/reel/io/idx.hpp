#pragma once

#include <reel/core/tensor.hpp>
#include <reel/io/path.hpp>

namespace reel::io {

/// The array in an IDX file, the format of MNIST, gzipped or not. i8 and i16 become i32.
[[nodiscard]] Tensor read_idx(const Path& path);

} // namespace reel::io

#if REEL_DEFINITIONS
#include <reel/io/array_reader.hpp>
#include <reel/io/idx_header.hpp>

namespace reel::io {

REEL_BEGIN_OPS(Idx)
REEL_OP(Tensor) read_idx(const Path& path) {
    detail::ByteReader file("read_idx", path.c_str());
    return detail::ArrayReader<>(file, detail::peek_idx_header(file)).read_all();
}
REEL_END_OPS(Idx)

} // namespace reel::io
#endif
