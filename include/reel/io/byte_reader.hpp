// A file's content from start to end, inflated if it is compressed.
#pragma once

#include <reel/io/compression.hpp>
#include <reel/io/file.hpp>
#include <reel/runtime/memory.hpp>

#include <optional>
#include <utility>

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
        : path_(std::move(path)), name_{op, path_.c_str()}, file_(name_), begin_(begin), next_(begin), end_(end) {
        if (deflated) start_inflating(-MAX_WBITS);
    }

    ByteReader(const ByteReader&) = delete;
    ByteReader& operator=(const ByteReader&) = delete;
    [[gnu::cold, gnu::noinline]] ~ByteReader() {
        if (input_) ::inflateEnd(&stream_);
        release(input_, block_bytes);
        release(buffer_, capacity_);
    }

    /// For errors: `name().fail(...)` starts with the op and the path.
    const FileName& name() const { return name_; }
    /// Has errors start with this instead, whose strings must outlive the reader.
    void set_name(FileName name) { name_ = name; }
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
        int64_t done = std::min(bytes, std::ssize(peek(bytes < block_bytes ? bytes : 0)));
        std::copy_n(unread_.begin(), done, to);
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

    /// How much content is left, for a caller about to allocate `claimed` bytes on a header's word. Compressed content
    /// is believed to be that long if a fair share of it is there and no gzip trailer says otherwise, and else counted.
    [[gnu::cold]] int64_t count_remaining(int64_t claimed) {
        if (!input_) return end_ - begin_ - offset();
        const int64_t start = offset(), fair_share = claimed / 16;
        auto recorded = static_cast<uint32_t>(start + claimed);
        if (format_[0] == 'g' && end_ >= 4) file_.read(end_ - 4, &recorded, 4);
        const bool agrees = recorded == static_cast<uint32_t>(start + claimed);
        if (agrees && fair_share <= end_ - begin_) return claimed;
        const int64_t counted = skip(agrees ? fair_share : INT64_MAX);
        rewind();
        skip(start);
        return agrees && counted == fair_share ? claimed : counted;
    }

private:
    static constexpr int64_t block_bytes = 128 << 10;

    void rewind() {
        status_ = ::inflateReset(&stream_);
        stream_.avail_in = 0;
        next_ = begin_;
        produced_ = 0;
        unread_.remove_prefix(unread_.size());
    }

    [[gnu::cold]] void start_inflating(int window_bits) {
        input_ = static_cast<char*>(allocate(block_bytes));
        status_ = inflateInit2(&stream_, window_bits);
        format_ = window_bits > MAX_WBITS ? "gzip" : window_bits > 0 ? "zlib" : "deflate";
    }

    [[gnu::cold, gnu::noinline]] void fill(int64_t bytes) {
        for (int64_t got = 1; got > 0 && std::ssize(unread_) < bytes;) {
            const int64_t kept = std::ssize(unread_), wanted = std::max(2 * kept, block_bytes);
            char* const start = capacity_ < wanted ? static_cast<char*>(allocate(wanted)) : buffer_;
            if (kept > 0) std::memmove(start, unread_.data(), kept);
            if (start != buffer_) release(std::exchange(buffer_, start), std::exchange(capacity_, wanted));
            unread_ = {start, unread_.size()};
            got = produce(start + kept, capacity_ - kept);
            unread_ = {start, unread_.size() + got};
        }
    }

    static void release(char* block, int64_t bytes) {
        if (block) deallocate(block, bytes);
    }

    [[gnu::cold]] int64_t read_file(char* into, int64_t most) {
        const int64_t bytes = std::min(most, end_ - next_);
        file_.read(next_, into, bytes);
        next_ += bytes;
        return bytes;
    }

    /// Gives 0 only at the end.
    [[gnu::cold]] int64_t produce(char* into, int64_t most) {
        const int64_t got = input_ ? inflate_into(into, std::min(most, largest_transfer)) : read_file(into, most);
        produced_ += got;
        return got;
    }

    /// Sound content comes out before the error that follows it.
    [[gnu::cold]] int64_t inflate_into(char* into, int64_t most) {
        stream_.next_out = reinterpret_cast<Bytef*>(into);
        for (stream_.avail_out = most; stream_.avail_out == most;) {
            if (status_ != Z_OK && status_ != Z_STREAM_END)
                name_.fail("the ", format_, " data is ",
                           status_ == Z_BUF_ERROR   ? "cut short"
                           : status_ == Z_MEM_ERROR ? "denied memory"
                                                    : "corrupt",
                           " at offset ", next_ - stream_.avail_in, "; download it again?");
            if (stream_.avail_in == 0) {
                stream_.next_in = reinterpret_cast<Bytef*>(input_);
                stream_.avail_in = read_file(input_, block_bytes);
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
    /// In the file, of which [next_, end_) has not been read.
    int64_t begin_ = 0, next_ = 0, end_;
    /// Bytes of content so far, those in the buffer included.
    int64_t produced_ = 0;
    char* buffer_ = nullptr;
    int64_t capacity_ = 0;
    std::string_view unread_;

    /// Set if the content is compressed.
    char* input_ = nullptr;
    z_stream stream_{};
    int status_ = Z_OK;
    const char* format_ = "";
};

} // namespace reel::detail
