#pragma once

#include <reel/core/tensor.hpp>
#include <reel/io/compression.hpp>
#include <reel/io/path.hpp>

namespace reel {
namespace io {

struct TFRecordOptions {
    /// With `detect`, a reader goes by the content, and a writer gzips if the name ends in ".gz".
    Compression compression = Compression::detect;
};

} // namespace io

namespace detail::tfrecord {

struct Output : Counted {
    virtual ~Output() = default;
    virtual void write(std::string_view payload) = 0;
    virtual void write(const Tensor& payload) = 0;
    virtual void close() = 0;
    virtual void discard() = 0;
    friend void destroy(Output* output) noexcept { delete output; }
};

Ref<Output> open_output(const char* op, const io::Path& path, const io::TFRecordOptions& options);

} // namespace detail::tfrecord

namespace io {

/// Writes a TFRecord file, which takes its name only when it is closed. The destructor closes it, unless an exception
/// is passing: then the path keeps what it had. A destructor that leaves records unwritten says so on standard error.
class TFRecordWriter {
public:
    // A template, so that only programs that write compile the writer.
    template <class Text = Path>
    explicit TFRecordWriter(const Text& path, const TFRecordOptions& options = {})
        : output_(detail::tfrecord::open_output("TFRecordWriter", path, options)) {}
    TFRecordWriter(TFRecordWriter&&) = default;
    TFRecordWriter& operator=(TFRecordWriter&&) = default;

    void write(std::string_view record) { output().write(record); }
    /// u8 along one axis, as `serialize_example` gives.
    void write(const Tensor& record) { output().write(record); }
    /// Unlike the destructor, it throws if the file cannot be completed.
    void close() { output().close(); }
    /// Drops the records, and leaves the path as it was.
    void discard() { output().discard(); }

private:
    detail::tfrecord::Output& output() const {
        if (!output_) detail::fail("TFRecordWriter", "was moved from");
        return *output_;
    }

    detail::Ref<detail::tfrecord::Output> output_;
};

} // namespace io
} // namespace reel

#if REEL_DEFINITIONS
#include <reel/core/primitives.hpp>
#include <reel/io/atomic_file.hpp>
#include <reel/io/deflate.hpp>
#include <reel/io/tfrecord_format.hpp>

#include <optional>

namespace reel::detail::tfrecord {

/// A template only so that other programs do not compile it.
template <class File, class Compressor>
class FileOutput final : public Output {
public:
    FileOutput(const char* op, std::string path, io::Compression compression)
        : path_(std::move(path)), name_{op, path_.c_str()}, file_(name_) {
        using enum io::Compression;
        if (compression == detect) compression = path_.ends_with(".gz") ? gzip : none;
        if (compression != none)
            compressor_.emplace(name_, compression == gzip ? Deflater::Format::gzip : Deflater::Format::zlib);
    }

    ~FileOutput() override {
        if (!file_) return;
        try {
            if (std::uncaught_exceptions() <= exceptions_at_start_)
                close();
            else if (records_ > 0)
                name_.fail("an exception came before close()");
        } catch (const std::exception& error) {
            std::fprintf(stderr, "reel: %s; %lld records are not written\n", error.what(), records_);
        }
    }

    void write(std::string_view payload) override {
        if (std::ssize(payload) > longest_payload)
            name_.fail("a record must be under 2 GiB, but this has ", payload.size(), " bytes; split it");
        change_file([&] { frame(payload, [&](std::string_view piece) { buffer(piece); }); });
        ++records_;
    }

    void write(const Tensor& payload) override {
        if (payload.dtype() != u8 || payload.rank() != 1)
            name_.fail("a record is u8 along one axis, not ", payload.dtype(), " ", payload.shape(),
                       "; make one with serialize_example");
        write(std::string_view(readable(payload).layout().template as<char>(), payload.numel()));
    }

    void close() override {
        if (closed_) return;
        change_file([&] {
            send(pending_);
            if (compressor_) compressor_->finish(to_file());
            file_->commit();
        });
        closed_ = true;
        discard();
    }

    void discard() override {
        file_.reset();
        compressor_.reset();
    }

private:
    static constexpr size_t block_bytes = 256 << 10;

    /// A failure leaves part of a record, so the file must never be completed after one.
    template <class Change>
    void change_file(const Change& change) {
        if (!file_) name_.fail(closed_ ? "is closed" : "was discarded, by discard() or after an error; write it anew");
        try {
            change();
        } catch (...) {
            discard();
            throw;
        }
    }

    void buffer(std::string_view piece) {
        if (pending_.size() + piece.size() > block_bytes) {
            send(pending_);
            pending_.clear();
        }
        if (piece.size() > block_bytes) return send(piece);
        pending_.append(piece);
    }

    auto to_file() {
        return [this](const void* from, int64_t bytes) { file_->write(from, bytes); };
    }
    void send(std::string_view bytes) {
        if (compressor_) return compressor_->write(bytes.data(), std::ssize(bytes), to_file());
        file_->write(bytes.data(), std::ssize(bytes));
    }

    std::string path_, pending_;
    FileName name_;
    /// Empty once it is closed or discarded.
    std::optional<File> file_;
    std::optional<Compressor> compressor_;
    long long records_ = 0;
    bool closed_ = false;
    int exceptions_at_start_ = std::uncaught_exceptions();
};

REEL_BEGIN_OPS(Output)
REEL_OP(Ref<Output>) open_output(const char* op, const io::Path& path, const io::TFRecordOptions& options) {
    return Ref<Output>(new FileOutput<Deferred<AtomicFile, OnDemand>, Deflater>(op, path.c_str(), options.compression));
}
REEL_END_OPS(Output)

} // namespace reel::detail::tfrecord
#endif
