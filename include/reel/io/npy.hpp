// One array in NumPy's own format.
#pragma once

#include <reel/core/tensor.hpp>
#include <reel/io/path.hpp>

namespace reel::io {

/// The file may be gzipped. Types that reel lacks widen exactly: i8, i16 and u16 to i32, u32 and u64 to i64, and f16 to
/// f32. A u64 that does not fit, or any other type, is an error.
[[nodiscard]] Tensor read_npy(const Path& path);

/// Atomic and durable, and gzipped if the name ends in `.gz`.
void write_npy(const Path& path, const Tensor& tensor);

} // namespace reel::io

#if REEL_DEFINITIONS
#include <reel/core/primitives.hpp>
#include <reel/io/array_reader.hpp>
#include <reel/io/atomic_file.hpp>
#include <reel/io/deflate.hpp>
#include <reel/io/npy_header.hpp>

namespace reel {
namespace detail::npy {

/// The content of a file, in two pieces so that the elements need no copy.
struct Content {
    Tensor row_major;
    std::string header = header_of(row_major.layout());

    explicit Content(const Tensor& tensor) : row_major(readable(tensor)) {}

    void write_to(Deflater::Sink sink) const {
        sink(header.data(), std::ssize(header));
        if (row_major.numel() > 0) sink(row_major.layout().data, row_major.layout().bytes());
    }
    void deflate_to(Deflater::Sink sink, FileName name, Deflater::Format format) const {
        Deflater deflater(name, format);
        write_to([&](const void* from, int64_t bytes) { deflater.write(from, bytes, sink); });
        deflater.finish(sink);
    }
};

} // namespace detail::npy

namespace io {

REEL_BEGIN_OPS(Npy)
REEL_OP(Tensor) read_npy(const Path& path) {
    detail::ByteReader file("read_npy", path.c_str());
    return detail::ArrayReader<>(file, detail::npy::peek_header(file)).read_all();
}

REEL_OP(void) write_npy(const Path& path, const Tensor& tensor) {
    const detail::FileName name{"write_npy", path.c_str()};
    if (!tensor.defined()) name.fail("the tensor is undefined; give it a value");
    const detail::npy::Content content(tensor);
    detail::AtomicFile file(name);
    const auto to_file = [&](const void* from, int64_t bytes) { file.write(from, bytes); };
    if (std::string_view(name.path).ends_with(".gz"))
        content.deflate_to(to_file, name, detail::Deflater::Format::gzip);
    else
        content.write_to(to_file);
    file.commit();
}
REEL_END_OPS(Npy)

} // namespace io
} // namespace reel
#endif
