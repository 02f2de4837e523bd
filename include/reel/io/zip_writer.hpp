#pragma once

#include <reel/io/atomic_file.hpp>
#include <reel/io/zip_format.hpp>

namespace reel::detail::zip {

/// Writes an archive atomically. It holds no time, so the same members always give the same file.
class Writer {
public:
    explicit Writer(FileName name) : file_(name) {}

    /// Starts a member, whose `packed_size` bytes the caller then gives to `write`.
    [[gnu::cold]] void add(const Entry& entry) {
        const bool wide = std::max({entry.size, entry.packed_size, offset_}) >= full32;
        const auto append_common = [&](std::string& record, int64_t extra_bytes) {
            constexpr int64_t first_of_1980 = 1 << 5 | 1;
            append(record, 2, {wide ? zip64_version : base_version, utf8_flag, entry.method, 0, first_of_1980});
            append(record, 4, {entry.crc, wide ? full32 : entry.packed_size, wide ? full32 : entry.size});
            append(record, 2, {std::ssize(entry.name), wide ? extra_bytes : 0});
        };

        append(directory_.append(directory_mark), 2, {made_on_unix | zip64_version});
        append_common(directory_, 28);
        append(directory_, 2, {0, 0, 0});
        append(directory_, 4, {int64_t{S_IFREG | 0644} << 16, wide ? full32 : offset_});
        directory_ += entry.name;
        if (wide) append_zip64(directory_, {entry.size, entry.packed_size, offset_});
        ++count_;

        std::string local(local_mark);
        append_common(local, 20);
        local += entry.name;
        if (wide) append_zip64(local, {entry.size, entry.packed_size});
        write(local.data(), std::ssize(local));
    }

    void write(const void* from, int64_t bytes) {
        offset_ += bytes;
        if (std::ssize(waiting_) + bytes > buffer_bytes) flush();
        if (bytes > buffer_bytes) return file_.write(from, bytes);
        waiting_.append(static_cast<const char*>(from), bytes);
    }

    [[gnu::cold]] void commit() {
        const int64_t size = std::ssize(directory_);
        std::string& rest = directory_;
        if (count_ >= full16 || std::max(size, offset_) >= full32) {
            append(rest.append(end64_mark), 8, {end64_bytes - 12});
            append(rest, 2, {zip64_version, zip64_version});
            append(rest, 8, {0, count_, count_, size, offset_});
            append(rest.append(locator_mark), 4, {0});
            append(rest, 8, {offset_ + size});
            append(rest, 4, {1});
        }
        append(rest.append(end_mark), 2, {0, 0, std::min(count_, full16), std::min(count_, full16)});
        append(rest, 4, {std::min(size, full32), std::min(offset_, full32)});
        append(rest, 2, {0});
        write(rest.data(), std::ssize(rest));
        flush();
        file_.commit();
    }

private:
    static constexpr int64_t base_version = 20, zip64_version = 45, made_on_unix = 3 << 8, buffer_bytes = 128 << 10;

    static void append(std::string& record, int bytes_each, std::initializer_list<int64_t> numbers) {
        for (const int64_t& number : numbers) record.append(reinterpret_cast<const char*>(&number), bytes_each);
    }
    static void append_zip64(std::string& record, std::initializer_list<int64_t> numbers) {
        append(record, 2, {zip64_tag, 8 * std::ssize(numbers)});
        append(record, 8, numbers);
    }
    void flush() {
        file_.write(waiting_.data(), std::ssize(waiting_));
        waiting_.clear();
    }

    AtomicFile file_;
    std::string directory_, waiting_;
    int64_t offset_ = 0, count_ = 0;
};

} // namespace reel::detail::zip
