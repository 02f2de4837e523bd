// A file's content from start to end, inflated if it is compressed.
#pragma once

#include <reel/io/compression.hpp>
#include <reel/io/file.hpp>
#include <reel/runtime/memory.hpp>

#include <optional>

#include <zlib.h>

namespace reel::detail {

class ByteReader {
public:
    [[gnu::cold]] ByteReader(const char* op, std::string path, io::Compression compression = io::Compression::detect)
        : path_(std::move(path)), name_{op, path_.c_str()}, file_(name_), end_(file_.size()) {
        if (compression == io::Compression::detect) {
            // The signature, the one method, and flags whose reserved bits are clear.
            unsigned char start[4] = {};
            file_.read(0, start, std::min<int64_t>(end_, 4));
            const bool gzip = start[0] == 0x1F && start[1] == 0x8B && (end_ < 3 || start[2] == 8) && start[3] < 0x20;
            compression = gzip ? io::Compression::gzip : io::Compression::none;
        }
        if (compression != io::Compression::none)
            start_inflating(MAX_WBITS + 16 * (compression == io::Compression::gzip));
    }

    /// The bytes [begin, end) of a file, as they are or as a bare deflate stream: a member of a zip archive.
    [[gnu::cold]] ByteReader(const char* op, std::string path, int64_t begin, int64_t end, bool deflated)
        : path_(std::move(path)), name_{op, path_.c_str()}, file_(name_), next_(begin), end_(end) {
        if (deflated) start_inflating(-MAX_WBITS);
    }

    ByteReader(const ByteReader&) = delete;
    ByteReader& operator=(const ByteReader&) = delete;
    ~ByteReader() {
        if (input_) ::inflateEnd(&stream_);
    }

    /// For errors: `name().fail(...)` starts with the op and the path.
    const FileName& name() const { return name_; }
    const InputFile& file() const { return file_; }
    /// Of the next byte, in the content.
    int64_t offset() const { return produced_ - std::ssize(unread_); }
    /// How much content is left; unknown if it is compressed.
    std::optional<int64_t> remaining() const {
        return input_ ? std::nullopt : std::optional(end_ - next_ + std::ssize(unread_));
    }

    /// The next bytes, valid until the next `peek`, `read` or `skip`: at least `bytes` of them unless the content ends,
    /// and often many more. The buffer grows only as content arrives, so a length that lies costs no memory.
    std::string_view peek(int64_t bytes = 1) {
        if (std::ssize(unread_) < bytes) fill(bytes);
        return unread_;
    }
    /// Passes over bytes that `peek` has shown.
    void consume(int64_t bytes) { unread_.remove_prefix(bytes); }

    /// The number of bytes read, which is less than `bytes` only at the end of the content.
    int64_t read(void* into, int64_t bytes) {
        char* const to = static_cast<char*>(into);
        int64_t done = std::min(bytes, std::ssize(bytes < block_bytes ? peek(bytes) : unread_));
        std::copy_n(unread_.data(), done, to);
        consume(done);
        for (int64_t got = 1; got > 0 && done < bytes; done += got) got = produce(to + done, bytes - done);
        return done;
    }

    /// The same without keeping them.
    [[gnu::cold]] int64_t skip(int64_t bytes) {
        for (int64_t done = 0;;) {
            const int64_t shown = std::min(bytes - done, std::ssize(unread_));
            const int64_t jumped = input_ ? 0 : std::min(bytes - done - shown, end_ - next_);
            consume(shown);
            next_ += jumped;
            produced_ += jumped;
            done += shown + jumped;
            if (done == bytes || peek().empty()) return done;
        }
    }

private:
    static constexpr int64_t block_bytes = 128 << 10;

    void start_inflating(int window_bits) {
        input_.emplace(block_bytes);
        if (inflateInit2(&stream_, window_bits) != Z_OK) name_.fail("cannot start to inflate it: out of memory");
        format_ = window_bits > MAX_WBITS ? "gzip" : window_bits > 0 ? "zlib" : "deflate";
    }

    [[gnu::noinline]] void fill(int64_t bytes) {
        for (int64_t got = 1; got > 0 && std::ssize(unread_) < bytes;) {
            const int64_t kept = std::ssize(unread_);
            if (std::ssize(buffer_) < std::max(2 * kept, block_bytes)) {
                std::string larger(std::max(2 * kept, block_bytes), '\0');
                unread_.copy(larger.data(), kept);
                buffer_.swap(larger);
            } else {
                std::memmove(buffer_.data(), unread_.data(), kept);
            }
            unread_ = {buffer_.data(), unread_.size()};
            got = produce(buffer_.data() + kept, std::ssize(buffer_) - kept);
            unread_ = {buffer_.data(), unread_.size() + got};
        }
    }

    int64_t read_file(char* into, int64_t most) {
        const int64_t bytes = std::min(most, end_ - next_);
        file_.read(next_, into, bytes);
        next_ += bytes;
        return bytes;
    }

    /// Gives 0 only at the end.
    int64_t produce(char* into, int64_t most) {
        const int64_t got = input_ ? inflate_into(into, std::min(most, largest_transfer)) : read_file(into, most);
        produced_ += got;
        return got;
    }

    /// Sound content comes out before the error that follows it.
    [[gnu::noinline]] int64_t inflate_into(char* into, int64_t most) {
        stream_.next_out = reinterpret_cast<Bytef*>(into);
        for (stream_.avail_out = most; stream_.avail_out == most;) {
            if (status_ != Z_OK && status_ != Z_STREAM_END)
                name_.fail("the ", format_, " data is ", status_ == Z_BUF_ERROR ? "cut short" : "corrupt",
                           " at offset ", next_ - stream_.avail_in, "; download it again?");
            if (stream_.avail_in == 0) {
                stream_.next_in = reinterpret_cast<Bytef*>(input_->data());
                stream_.avail_in = read_file(input_->data(), block_bytes);
            }
            if (status_ == Z_STREAM_END) {
                // Another member may follow, or the zeros that some tools pad with.
                if (stream_.avail_in == 0) return 0;
                for (; stream_.avail_in > 0 && *stream_.next_in == 0; --stream_.avail_in) ++stream_.next_in;
                if (stream_.avail_in == 0) continue;
                ::inflateReset(&stream_);
            }
            status_ = ::inflate(&stream_, Z_NO_FLUSH);
        }
        return most - stream_.avail_out;
    }

    std::string path_;
    FileName name_;
    InputFile file_;
    /// The part of the file that has not been read.
    int64_t next_ = 0, end_;
    /// Bytes of content so far, those in the buffer included.
    int64_t produced_ = 0;
    std::string buffer_;
    std::string_view unread_;

    /// Set if the content is compressed.
    std::optional<Scratch<char>> input_;
    z_stream stream_{};
    int status_ = Z_OK;
    const char* format_ = "";
};

} // namespace reel::detail
