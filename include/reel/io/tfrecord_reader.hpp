#pragma once

#include <reel/io/byte_reader.hpp>
#include <reel/io/tfrecord_format.hpp>

namespace reel::detail::tfrecord {

/// A length may look like either signature, so its checksum decides first.
[[gnu::cold]] inline io::Compression compression_of(FileName name) {
    const InputFile file(name);
    char start[header_bytes] = {};
    file.read(0, start, std::min(file.size(), header_bytes));
    if (is_intact({start, length_bytes})) return io::Compression::none;
    const unsigned signature = static_cast<std::uint8_t>(start[0]) << 8 | static_cast<std::uint8_t>(start[1]);
    // The method is deflate, with no preset dictionary, and the two bytes are a multiple of 31.
    const bool zlib = (signature & 0x8F20) == 0x0800 && signature % 31 == 0;
    return zlib ? io::Compression::zlib : io::Compression::detect;
}

/// The payloads of one file, verified.
class Reader {
public:
    [[gnu::cold]] Reader(const char* op, const std::string& path, io::Compression compression)
        : file_(op, path, compression == io::Compression::detect ? compression_of({op, path.c_str()}) : compression) {}

    /// False at the end. The payload is valid until the next call.
    bool next(std::string_view& payload) {
        offset_ = file_.offset();
        std::string_view ahead = file_.peek(header_bytes);
        if (ahead.empty()) return false;
        if (std::ssize(ahead) < header_bytes) refuse_cut("header", std::ssize(ahead), header_bytes);
        if (!is_intact(ahead.substr(0, length_bytes)))
            fail("its length does not match its checksum; ",
                 offset_ == 0 ? "is this a TFRecord file?" : "the file is corrupt");
        uint64_t length = 0;
        std::memcpy(&length, ahead.data(), sizeof length);
        if (length > longest_payload) fail("it claims ", length, " bytes, but a record must be under 2 GiB");

        const int64_t total = header_bytes + static_cast<int64_t>(length) + checksum_bytes;
        if (std::ssize(ahead) < total) {
            if (const int64_t left = file_.remaining().value_or(total); left < total) refuse_cut("frame", left, total);
            ahead = file_.peek(total);
            if (std::ssize(ahead) < total) refuse_cut("frame", std::ssize(ahead), total);
        }
        payload = ahead.substr(header_bytes, length);
        if (!is_intact(payload)) fail("its data does not match its checksum; the file is corrupt");
        file_.consume(total);
        return true;
    }

    /// An error about the latest record.
    template <class... Parts>
    [[noreturn, gnu::cold, gnu::noinline]] void fail(const Parts&... parts) const {
        throw_about_record({parts...});
    }

private:
    [[noreturn]] void throw_about_record(std::initializer_list<MessagePart> parts) const {
        const FileName& name = file_.name();
        throw_error(name.op, {name.path, ": the record at offset ", offset_,
                              file_.remaining() ? ": " : " of the inflated data: ", join_parts(parts)});
    }
    [[noreturn]] void refuse_cut(const char* part, int64_t present, int64_t needed) const {
        throw_about_record({"its ", part, " has ", present, " of ", needed, " bytes; is the file cut short?"});
    }

    ByteReader file_;
    int64_t offset_ = 0;
};

} // namespace reel::detail::tfrecord
