#pragma once

#include <reel/base/function_ref.hpp>
#include <reel/io/file.hpp>
#include <reel/runtime/memory.hpp>

#include <zlib.h>

namespace reel::detail {

/// Compresses one stream. The same bytes always give the same result: a gzip header holds no time and no name.
class Deflater {
public:
    /// zlib's window bits. A member of a zip archive is `bare`.
    enum class Format : std::int8_t { gzip = MAX_WBITS + 16, zlib = MAX_WBITS, bare = -MAX_WBITS };
    /// Takes the compressed bytes, a piece at a time.
    using Sink = FunctionRef<const void*, int64_t>;

    [[gnu::cold]] Deflater(FileName name, Format format, int level = Z_DEFAULT_COMPRESSION) : output_(block_bytes) {
        constexpr int memory_level = 8;
        if (deflateInit2(&stream_, level, Z_DEFLATED, static_cast<int>(format), memory_level, Z_DEFAULT_STRATEGY))
            name.fail("cannot start to deflate it at level ", level);
    }
    Deflater(const Deflater&) = delete;
    Deflater& operator=(const Deflater&) = delete;
    ~Deflater() { ::deflateEnd(&stream_); }

    void write(const void* from, int64_t bytes, Sink sink) {
        for (int64_t done = 0; done < bytes; done += largest_transfer) {
            stream_.next_in = static_cast<Bytef*>(const_cast<void*>(from)) + done;
            stream_.avail_in = std::min(bytes - done, largest_transfer);
            drain(Z_NO_FLUSH, sink);
        }
    }
    /// Gives the rest and the trailer.
    void finish(Sink sink) { drain(Z_FINISH, sink); }

private:
    static constexpr int64_t block_bytes = 128 << 10;

    void drain(int flush, Sink sink) {
        do {
            stream_.next_out = output_.data();
            stream_.avail_out = block_bytes;
            ::deflate(&stream_, flush);
            if (stream_.avail_out < block_bytes) sink(output_.data(), block_bytes - stream_.avail_out);
        } while (stream_.avail_out == 0);
    }

    Scratch<Bytef> output_;
    z_stream stream_{};
};

} // namespace reel::detail
