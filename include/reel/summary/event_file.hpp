// A run's newest event file, and the records that wait to go into it.
#pragma once

#include <reel/io/folder.hpp>

#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <mutex>

namespace reel::detail::board {

inline constexpr const char* writer_name = "summary::Writer";

/// A template only so that other programs do not compile it. Its mutexes are recursive, because an exception that
/// nothing catches unwinds nothing, and the file is flushed after one.
template <class OnDemand>
class EventFile {
public:
    /// Makes a file whose name sorts after all others in the folder, which is the order that loaders read them in.
    [[gnu::cold]] EventFile(const std::string& folder, std::string_view first_record) : pending_(first_record) {
        long long stamp = std::time(nullptr);
        for_each_entry({writer_name, folder.c_str()}, [&](const dirent& entry) {
            const std::string_view name = entry.d_name;
            has_older_ = has_older_ || name.find("tfevents") != std::string_view::npos;
            if (!name.starts_with(prefix)) return;
            const long long taken = std::strtoll(entry.d_name + prefix.size(), nullptr, 10);
            if (taken >= stamp && taken < last_stamp) stamp = taken + 1;
        });
        char host[64] = {};
        ::gethostname(host, sizeof host - 1);
        for (int counter = 0; file_.number < 0; ++counter) {
            char digits[24];
            std::snprintf(digits, sizeof digits, "%010lld", stamp);
            path_ = joined(folder, "/", prefix, std::string_view(digits), ".", std::string_view(host), ".", ::getpid(),
                           ".", counter);
            file_.number = ::open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
            if (file_.number < 0 && errno != EEXIST)
                FileName{writer_name, folder.c_str()}.fail_with_errno("create a file in it");
        }
        flush();
    }

    /// Whether the folder had events before this file.
    bool has_older() const { return has_older_; }
    bool is_in(std::string_view folder) const {
        return std::string_view(path_).substr(0, path_.rfind('/')) == folder && is_file(path_.c_str());
    }

    /// While the disk refuses earlier records, it throws and takes no more.
    void append(std::string_view records) {
        std::unique_lock lock(pending_mutex_);
        if (refused_ || pending_.size() >= most_pending) {
            lock.unlock();
            flush();
            lock.lock();
        }
        pending_.append(records);
    }

    void flush() {
        errno = try_flush();
        if (errno != 0) FileName{writer_name, path_.c_str()}.fail_with_errno("write it");
    }

    /// For where nothing may throw.
    void flush_or_report() noexcept {
        if (const int error = try_flush())
            std::fprintf(stderr, "reel: %s: %s: cannot write it: %s; its last summaries are lost\n", writer_name,
                         path_.c_str(), std::strerror(error));
    }

    /// Gives errno or 0. What the disk refuses is kept, so the file is whole again once there is room.
    int try_flush() noexcept {
        const std::lock_guard one_at_a_time(file_mutex_);
        int error = write_out();
        if (error == 0) {
            {
                const std::lock_guard lock(pending_mutex_);
                pending_.swap(leaving_);
            }
            error = write_out();
        }
        const std::lock_guard lock(pending_mutex_);
        refused_ = error != 0;
        return error;
    }

private:
    static constexpr std::string_view prefix = "events.out.tfevents.";
    static constexpr long long last_stamp = 9'999'999'999;
    static constexpr size_t most_pending = 1 << 20;

    int write_out() {
        leaving_.erase(0, write_fully(file_, leaving_.data(), std::ssize(leaving_)));
        return leaving_.empty() ? 0 : errno;
    }

    using Mutex = Deferred<std::recursive_mutex, OnDemand>;

    std::string path_;
    bool has_older_ = false;
    /// Two, so that a thread that logs does not wait for the disk.
    Mutex pending_mutex_, file_mutex_;
    std::string pending_;
    bool refused_ = false;
    std::string leaving_;
    Descriptor file_;
};

} // namespace reel::detail::board
