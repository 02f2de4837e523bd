#pragma once

#include <reel/io/file.hpp>
#include <reel/runtime/memory.hpp>

#include <zlib.h>

namespace reel::detail {

/// A file's content from start to end, inflated if the file is gzipped, whatever its name says.
class GzipFile {
public:
    [[gnu::cold]] explicit GzipFile(FileName name) : name_(name), file_(name) {
        Descriptor own(::fcntl(file_.descriptor(), F_DUPFD_CLOEXEC, 0));
        stream_ = ::gzdopen(own.number, "rb");
        if (!stream_) name.fail_with_errno("open it");
        own.number = -1;
        ::gzbuffer(stream_, buffer_bytes);
    }
    ~GzipFile() { ::gzclose(stream_); }

    /// The number of bytes read, which is less than `bytes` only at the end of the content.
    [[gnu::cold]] int64_t read(void* into, int64_t bytes) {
        int64_t done = 0;
        for (int got = 1; got > 0 && done < bytes; done += got) {
            got = ::gzread(stream_, static_cast<char*>(into) + done, std::min(bytes - done, largest_transfer));
            int status = Z_OK;
            ::gzerror(stream_, &status);
            if (status == Z_ERRNO) name_.fail_with_errno("read it");
            if (status != Z_OK)
                name_.fail("the gzip data is ", status == Z_BUF_ERROR ? "cut short" : "corrupt",
                           "; download it again?");
        }
        return done;
    }

    /// Whether the content is `bytes` long, which a caller asks before it allocates on a header's word. A gzip trailer
    /// that agrees settles it if the compression is ordinary; otherwise the content is inflated once and counted.
    [[gnu::cold]] bool has_size(int64_t bytes) {
        if (::gzdirect(stream_)) return file_.size() == bytes;
        unsigned char trailer[4] = {};
        file_.read(file_.size() - 4, trailer, 4);
        const uint32_t recorded = trailer[0] | trailer[1] << 8 | trailer[2] << 16 | uint32_t{trailer[3]} << 24;
        return (recorded == bytes && bytes / ordinary_ratio <= file_.size()) || size() == bytes;
    }

    /// The length of the content, by counting.
    [[gnu::cold]] int64_t size() const {
        GzipFile again(name_);
        const Scratch<char> discarded(buffer_bytes);
        int64_t total = 0;
        while (const int64_t got = again.read(discarded.data(), buffer_bytes)) total += got;
        return total;
    }

private:
    static constexpr int buffer_bytes = 256 << 10, ordinary_ratio = 16;

    FileName name_;
    InputFile file_;
    gzFile stream_ = nullptr;
};

} // namespace reel::detail
