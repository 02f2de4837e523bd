#pragma once

#include <reel/io/npy_header.hpp>
#include <reel/io/zip_format.hpp>

#include <cstdio>
#include <memory>
#include <vector>

namespace reel::detail::zip {

/// The directory of an archive. It is all that counts: sizes in local headers and data descriptors are left unread.
/// A template only so that programs that read no archive compile none of it.
template <class OnDemand = void>
class Reader {
public:
    Reader(const char* op, std::string path) : path_(std::move(path)), name_{op, path_.c_str()} {
        ByteReader content(op, path_);
        if (const std::string_view start = content.peek(2); !start.empty() && !start.starts_with("PK"))
            npy::refuse_other(name_, "npz", start);
        if (!content.remaining()) unpack(content);
        file_.emplace(FileName{op, seekable_path_.c_str()});
        read_directory();
    }

    const FileName& name() const { return name_; }
    /// Of a file with the archive's bytes, not gzipped.
    const std::string& seekable_path() const { return seekable_path_; }
    /// In the order of the file.
    const auto& entries() const { return entries_; }

    /// Where the member's packed bytes start, if they can be read. `member` names it in errors.
    int64_t locate(const Entry& entry, const FileName& member) const {
        if (entry.flags & encrypted_flag) member.fail("is encrypted; unpack it first");
        if (entry.method != stored && entry.method != deflated)
            member.fail("is packed by method ", entry.method, ", not stored or deflated; save it with numpy.savez");
        const std::string local = read(entry.offset, local_bytes + std::ssize(entry.name));
        if (!local.starts_with(local_mark) || field(local, 26, 2) != std::ssize(entry.name) ||
            !local.ends_with(entry.name))
            corrupt("a member's header does not match the directory", entry.offset);
        const int64_t begin = entry.offset + std::ssize(local) + field(local, 28, 2);
        // Members that overlap could unpack to far more than deflate's thousandfold.
        if (entry.packed_size > entry.limit - begin) corrupt("a member runs into what follows it", entry.offset);
        return begin;
    }

private:
    /// The directory comes last and points back, which gzip cannot follow. The copy has no name, so nothing stays
    /// behind.
    void unpack(ByteReader& content) {
        unpacked_.reset(std::tmpfile());
        bool sound = unpacked_ != nullptr;
        for (std::string_view ahead; sound && !(ahead = content.peek()).empty(); content.consume(std::ssize(ahead)))
            sound = std::fwrite(ahead.data(), ahead.size(), 1, unpacked_.get()) == 1;
        if (!sound || std::fflush(unpacked_.get()) != 0) name_.fail_with_errno("unpack it into a temporary file");
        seekable_path_ = joined("/dev/fd/", ::fileno(unpacked_.get()));
    }

    void read_directory() {
        const int64_t tail_at = std::max<int64_t>(file_->size() - end_bytes - full16, 0);
        const std::string tail = read(tail_at, file_->size() - tail_at);
        // A comment follows the end record, and may hold anything.
        int64_t at = std::ssize(tail) - end_bytes;
        while (at >= 0 &&
               (tail.compare(at, 4, end_mark) != 0 || field(tail, at + 20, 2) > std::ssize(tail) - at - end_bytes))
            --at;
        if (at < 0) name_.fail("is cut short: it ends at offset ", file_->size(), " without a zip directory");
        int64_t count = field(tail, at + 10, 2), size = field(tail, at + 12, 4), offset = field(tail, at + 16, 4);
        int64_t end = tail_at + at;
        if (const std::string locator = read(std::max(end - locator_bytes, int64_t{0}), locator_bytes);
            locator.starts_with(locator_mark)) {
            const std::string record = read(end = field(locator, 8, 8), end64_bytes);
            if (!record.starts_with(end64_mark)) corrupt("the zip64 end record is missing", end);
            count = field(record, 32, 8), size = field(record, 40, 8), offset = field(record, 48, 8);
        }
        if (size != end - offset) corrupt("the directory does not end where its end record starts", end);

        ByteReader directory(name_.op, seekable_path_, offset, end, false);
        while (!directory.peek().empty()) entries_.push_back(read_entry(directory, offset + directory.offset()));
        if (((std::ssize(entries_) - count) & full16) != 0) corrupt("the count of members is wrong", end);
        std::sort(entries_.begin(), entries_.end(), [](const auto& a, const auto& b) { return a.offset < b.offset; });
        for (size_t i = entries_.size(); i-- > 0; offset = std::min(offset, entries_[i].offset))
            entries_[i].limit = offset;
    }

    Entry read_entry(ByteReader& directory, int64_t at) const {
        std::string_view record = directory.peek(directory_bytes);
        if (std::ssize(record) < directory_bytes || !record.starts_with(directory_mark))
            corrupt("no entry of the directory starts", at);
        const int64_t name_bytes = field(record, 28, 2), extra_bytes = field(record, 30, 2),
                      bytes = directory_bytes + name_bytes + extra_bytes + field(record, 32, 2);
        record = directory.peek(bytes);
        if (std::ssize(record) < bytes) corrupt("an entry runs past the directory", at);
        Entry entry{.name = std::string(record.substr(directory_bytes, name_bytes)),
                    .flags = field(record, 8, 2),
                    .method = field(record, 10, 2),
                    .crc = static_cast<uint32_t>(field(record, 16, 4)),
                    .size = field(record, 24, 4),
                    .packed_size = field(record, 20, 4),
                    .offset = field(record, 42, 4)};
        std::string_view extra = record.substr(directory_bytes + name_bytes, extra_bytes);
        while (extra.size() >= 4 && field(extra, 0, 2) != zip64_tag)
            extra.remove_prefix(std::min(4 + field(extra, 2, 2), std::ssize(extra)));
        int64_t next = 4;
        for (int64_t* const number : {&entry.size, &entry.packed_size, &entry.offset})
            if (*number == full32 && next + 8 <= std::ssize(extra)) *number = field(extra, next, 8), next += 8;
        directory.consume(bytes);
        return entry;
    }

    /// Numbers past any file's size are cut down, so that sums of them cannot overflow.
    static int64_t field(std::string_view record, int64_t at, int bytes) {
        uint64_t number = 0;
        std::memcpy(&number, record.data() + at, bytes);
        return std::min(number, uint64_t{1} << 61);
    }

    std::string read(int64_t offset, int64_t bytes) const {
        if (offset + bytes > file_->size()) corrupt("a record lies past the end", offset);
        std::string record(bytes, '\0');
        file_->read(offset, record.data(), bytes);
        return record;
    }

    [[noreturn]] void corrupt(const char* fault, int64_t offset) const {
        name_.fail("is corrupt: ", fault, " at offset ", offset, "; download it again?");
    }

    struct Close {
        void operator()(std::FILE* file) const { std::fclose(file); }
    };

    std::string path_, seekable_path_ = path_;
    FileName name_;
    std::unique_ptr<std::FILE, Close> unpacked_;
    std::optional<InputFile> file_;
    std::vector<Entry> entries_;
};

} // namespace reel::detail::zip
