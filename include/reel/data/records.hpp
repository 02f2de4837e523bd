#pragma once

#include <reel/data/files.hpp>
#include <reel/io/compression.hpp>

namespace reel::data {

struct RecordOptions {
    /// Left out of each file.
    int64_t header_bytes = 0, footer_bytes = 0;
    io::Compression compression = io::Compression::detect;
};

/// The records of each file in turn, as u8 [record_bytes]. A plain file that does not hold a whole number of them is an
/// error before its first record, and a compressed one after its last.
[[nodiscard]] Dataset<1> fixed_length_records(const Files& files, int64_t record_bytes,
                                              const RecordOptions& options = {});

} // namespace reel::data

#if REEL_DEFINITIONS
#include <reel/io/byte_reader.hpp>

namespace reel {
namespace detail::pipeline {

class FixedRecords final : public FileReader {
public:
    FixedRecords(const char* op, const std::string& path, int64_t record_bytes, const data::RecordOptions& options)
        : file_(op, path, options.compression), record_bytes_(record_bytes), options_(options) {
        const std::optional<int64_t> size = file_.remaining();
        if (size) check_size(*size);
        if (file_.skip(options.header_bytes) < options.header_bytes) check_size(file_.offset());
    }

    /// Empty at the end.
    std::string_view next_bytes() {
        const std::string_view ahead = file_.peek(record_bytes_ + options_.footer_bytes);
        if (std::ssize(ahead) < record_bytes_ + options_.footer_bytes)
            return check_size(file_.offset() + std::ssize(ahead)), std::string_view();
        file_.consume(record_bytes_);
        return ahead.substr(0, record_bytes_);
    }

    bool next(Element& element) override {
        const std::string_view record = next_bytes();
        if (!record.empty()) element = element_from("fixed_length_records", data::bytes_of(record));
        return !record.empty();
    }

    void skip(int64_t count) override { file_.skip(std::min(count, INT64_MAX / record_bytes_) * record_bytes_); }
    const ByteReader& file() const { return file_; }

private:
    void check_size(int64_t size) const {
        const int64_t body = size - options_.header_bytes - options_.footer_bytes;
        if (body < 0)
            file_.name().fail("ends at offset ", size, ", inside its header of ", options_.header_bytes,
                              " bytes or its footer of ", options_.footer_bytes);
        if (const int64_t rest = body % record_bytes_)
            file_.name().fail("the record at offset ", options_.header_bytes + body - rest, " has ", rest, " of its ",
                              record_bytes_, " bytes; is the file cut short, or of another format?");
    }

    ByteReader file_;
    int64_t record_bytes_;
    data::RecordOptions options_;
};

} // namespace detail::pipeline

namespace data {

REEL_BEGIN_OPS(Records)
REEL_OP(Dataset<1>) fixed_length_records(const Files& files, int64_t record_bytes, const RecordOptions& options) {
    using namespace detail::pipeline;
    static constexpr const char* name = "fixed_length_records";
    detail::require_positive(name, "the record size", record_bytes);
    for (const int64_t bytes : {record_bytes, options.header_bytes, options.footer_bytes})
        if (bytes < 0 || bytes > detail::max_elements) detail::fail(name, "a size must be in [0, 2^56], not ", bytes);
    const auto open = [=](const std::string& path) {
        return std::make_unique<FixedRecords>(name, path, record_bytes, options);
    };
    return Dataset<1>(read_files(name, {record_bytes, options.header_bytes, options.footer_bytes}, files, open));
}
REEL_END_OPS(Records)

} // namespace data
} // namespace reel
#endif
